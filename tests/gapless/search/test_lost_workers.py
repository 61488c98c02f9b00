"""Workers and schedulers that die, all of them on this machine."""

import os
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest
from distributed import LocalCluster
from knapsack import Counting, Packings, count

import gapless
from gapless.search.cluster import connected
from gapless.solving.solve import solve

PROBLEM = Packings(8, 0)
# In the middle of a task that has been paused, and has counted some packings.
KILLED_AT = (0, 1, 0, 0, 1), 5
QUIET = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}


def counted(cluster=None, workers=2, **parameters):
    with gapless.Budget(100, workers=workers, effort=3_000_000) as budget:
        budget.cluster = cluster
        return solve(PROBLEM, budget, "none", {"name": count, "parameters": parameters})


def assert_exact(result):
    assert (result.status, result.value) == ("optimal", PROBLEM.optimum())
    assert result.count == len(PROBLEM.solutions())


def test_a_killed_process_costs_only_its_tasks(tmp_path):
    assert_exact(counted(killed_at=KILLED_AT, flag=str(tmp_path / "killed")))
    assert int((tmp_path / "killed").read_text()) != os.getpid()


def test_a_killed_dask_worker_costs_only_its_tasks(tmp_path):
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **QUIET) as dask,
        connected(dask.scheduler_address, print) as cluster,
    ):
        assert_exact(counted(cluster, killed_at=KILLED_AT, flag=str(tmp_path / "killed")))
        assert cluster.fault is None
    assert int((tmp_path / "killed").read_text()) != os.getpid()


def test_a_silent_worker_does_not_hold_up_the_others(monkeypatch):
    monkeypatch.setattr("gapless.search.dask_workers._OVERDUE_SECONDS", 0.05)
    over, expand = threading.Event(), Counting.expand
    first_to_come = threading.Lock()

    def expand_or_hang(self, chosen, turn):
        if len(chosen) == 3 and first_to_come.acquire(blocking=False):
            over.wait()
        return expand(self, chosen, turn)

    # The workers are threads of this process, and find the patch in a module that is not sent.
    monkeypatch.setattr(time, "expand_or_hang", expand_or_hang, raising=False)
    monkeypatch.setattr(Counting, "expand", lambda *arguments: time.expand_or_hang(*arguments))
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=False, protocol="tcp", **QUIET
        ) as dask,
        connected(dask.scheduler_address, print) as cluster,
    ):
        try:
            assert_exact(counted(cluster))
        finally:
            over.set()
    assert first_to_come.locked()


def test_a_scheduler_that_is_not_there_is_awaited_no_longer_than_the_limit(monkeypatch):
    monkeypatch.setattr("gapless.search.cluster._LEAST_CONNECT_SECONDS", 0)
    with socket.socket() as unheeded:
        unheeded.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheeded.getsockname()[1]}"
        with pytest.raises(gapless.InputError, match=r"cannot reach .* after 0\.2 s"):
            gapless.group("hair_eye", scheduler=address, time_limit=0.2)


def test_a_run_that_loses_its_scheduler_goes_on_here(monkeypatch):
    notices, expand = [], Counting.expand
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, processes=False, protocol="tcp", **QUIET
        ) as dask,
        connected(dask.scheduler_address, notices.append) as cluster,
    ):
        submit, submitted = cluster.submit, []

        def submit_until_closed(*arguments, **options):
            submitted.append(submit(*arguments, **options))
            if len(submitted) == 10:
                dask.close()
            return submitted[-1]

        monkeypatch.setattr(cluster, "submit", submit_until_closed)
        assert_exact(counted(cluster))
    assert Counting.expand is expand  # Workers in this process leave the user's classes alone.
    assert len(notices) == 1
    assert "lost the scheduler" in notices[0]


def test_a_cluster_without_workers_is_awaited_until_the_limit():
    with (
        LocalCluster(n_workers=0, **QUIET) as dask,
        pytest.warns(UserWarning, match="Waiting for a worker"),
    ):
        result = gapless.solve(PROBLEM, exact=count, scheduler=dask.scheduler_address, time_limit=1)
    assert (result.status, result.stopped) == ("feasible", "time")
    assert 0 < result.count < len(PROBLEM.solutions())


def test_processes_end_with_a_coordinator_that_is_killed():
    code = "from knapsack import *; gapless.solve(Packings(30, 0), exact=count, workers=3)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", code], env=environment) as coordinator:
        while len(children := psutil.Process(coordinator.pid).children()) < 2:
            assert coordinator.poll() is None
            time.sleep(0.05)
        coordinator.kill()

    def is_over(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    deadline = time.monotonic() + 60
    while not all(map(is_over, children)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
