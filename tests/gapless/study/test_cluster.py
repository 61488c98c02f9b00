"""Faults of Dask clusters, each of which runs on this machine's loopback address."""

import json
import signal
import socket
import subprocess
import sys

import dask
import psutil
import pytest
from distributed import LocalCluster

import gapless

PLUG_INS = """
def kills_dask_worker(problem):
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(600)

def waits(problem):
    note_processes(os.getpid(), subprocess.Popen(["sleep", "600"]).pid)
    time.sleep(600)

def halves(problem):
    return HALVES
"""
RESUMES = "Finished runs are kept, and the same command resumes"


def local_cluster(**settings):
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    return LocalCluster(**{"n_workers": 1, "threads_per_worker": 1} | quiet | settings)


@pytest.fixture
def cluster_processes(study, monkeypatch):
    """The address, scheduler and worker of a cluster whose processes can be killed."""
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "10s")
    monkeypatch.setenv("TMPDIR", str(study.temporary))
    contact = study.home / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", contact]
    roles = [["scheduler", "--port", "0"], ["worker", "--no-nanny", "--nthreads", "1"]]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *role, *shared], stderr=subprocess.DEVNULL)
        for role in roles
    ]
    try:
        study.wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        yield json.loads(contact.read_text())["address"], *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def start_waiting(study, address):
    """A command that has finished one run, and waits in the second."""
    study.plug_in(PLUG_INS)
    study.ask("mine.py:waits", limits="time_limit = 600")
    study.suite.write_text(
        '[[color]]\ninstances = "random_graph:vertices=4"\nexact = []\n' + study.suite.read_text()
    )
    process = study.start("--scheduler", address)
    study.wait_until(lambda: study.pids() and study.lines())
    return process


def last_words(study, process):
    lines = process.communicate()[1].splitlines()
    (line,) = (line for line in lines if not line.startswith("Waiting for a worker"))
    assert RESUMES in line
    assert list(study.outcomes().values()) == ["finished"]
    return line


def test_a_run_that_kills_each_worker_is_crashed_and_those_in_line_are_not(study):
    study.plug_in(PLUG_INS)
    study.ask("mine.py:kills_dask_worker", "mine.py:halves", "greedy")
    # With one failure allowed in place of three, fewer workers have to start.
    with dask.config.set({"distributed.scheduler.allowed-failures": 1}), local_cluster() as cluster:
        assert (
            gapless.bench(study.suite, study.out, scheduler=cluster.scheduler_address).failed == 1
        )
    assert study.outcomes()["mine.py:kills_dask_worker"] == "crashed"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_scheduler_that_goes_away_gives_one_line(study, cluster_processes, number):
    address, scheduler, _ = cluster_processes
    process = start_waiting(study, address)
    scheduler.send_signal(number)
    assert f"lost the scheduler at {address}" in last_words(study, process)
    assert process.returncode == 1


def test_a_cluster_that_loses_all_workers_gives_one_line(study, cluster_processes, monkeypatch):
    address, _, worker = cluster_processes
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT", "1s")
    process = start_waiting(study, address)
    worker.kill()
    assert "lost all its workers" in last_words(study, process)
    study.assert_nothing_left()


def test_a_signal_ends_the_runs_on_the_cluster_too(study, cluster_processes):
    address, _, worker = cluster_processes
    process = start_waiting(study, address)
    process.terminate()
    assert last_words(study, process).startswith("Stopped.")
    study.assert_nothing_left()
    assert not psutil.Process(worker.pid).children()


def test_a_scheduler_that_was_never_there_gives_one_line(study, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.5s")
    study.ask("greedy")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        process = study.start("--scheduler", f"127.0.0.1:{unanswered.getsockname()[1]}")
        (line,) = process.communicate()[1].splitlines()
    assert process.returncode == 2
    assert "cannot reach a scheduler" in line
    assert RESUMES in line


def test_threads_share_a_workers_memory_and_each_study_reads_data_afresh(study):
    study.plug_in(
        "ROWS = open(os.path.join(os.path.dirname(__file__), 'rows.txt')).read()\n"
        "def stored(problem):\n    return list(map(int, ROWS)), HALVES[1]\n"
    )
    study.ask("mine.py:stored")
    with local_cluster(threads_per_worker=2, memory_limit=2e9) as cluster:
        for rows in ("0011", "0111"):
            (study.home / "rows.txt").write_text(rows)
            gapless.bench(study.suite, study.out, scheduler=cluster.scheduler_address)
    first, second = (line["result"] for line in study.lines())
    assert first["heuristic"]["value"] != second["heuristic"]["value"]
    assert first["options"]["memory_limit"] == 0.8e9
