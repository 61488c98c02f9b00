import json
import os
import signal
import subprocess
import sys
import time

import pytest

import gapless

SUITE = """
[[group]]
instances = ["table.csv", "noise:rows=4,cols=4"]
seeds = 6
heuristics = ["greedy", "mine.py:halves"]
"""
HALVES = """
import time

def halves(problem):
    time.sleep({pause})
    return [[i % 2 for i in range(size)] for size in problem.counts.shape]
"""
FAULTY = """
import os, time

def wrong(problem):
    return {"rows": [["Black"]], "cols": []}

def raises(problem):
    print("plug-ins may print")
    raise KeyError("oops")

def dies(problem):
    os._exit(3)

def hangs(problem):
    time.sleep(600)

def hoards(problem):
    raise MemoryError
"""


@pytest.fixture
def suite(file):
    file(",a,b,c\nx,9,1,3\ny,2,8,1\nz,4,4,7\n", "table.csv")
    file(HALVES.format(pause=0.05), "mine.py")
    return file(SUITE, "suite.toml")


def lines(folder):
    return [json.loads(line) for line in (folder / "runs.jsonl").read_text().splitlines()]


def values(folder):
    return sorted(
        (line["instance"], line["solver"], round(line["result"][line["side"]]["value"], 9))
        for line in lines(folder)
    )


def start(suite, out):
    return subprocess.Popen([sys.executable, "-m", "gapless", "bench", suite, "--out", out])


def wait_for_a_line(folder):
    deadline = time.monotonic() + 200
    while not (folder / "runs.jsonl").exists() or not (folder / "runs.jsonl").stat().st_size:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_only_what_changed_runs_again(suite, file, tmp_path):
    out = tmp_path / "study"
    assert gapless.bench(suite, out, workers=1) == (21, 0, 0)
    first = lines(out)[0]
    assert first["result"]["status"] == "optimal"
    assert {"hash", "limits", "environment"} <= first.keys()
    assert gapless.bench(suite, out) == (0, 21, 0)
    file(HALVES.format(pause=0), "mine.py")
    file(",a,b,c\nx,9,1,3\ny,2,8,1\nz,4,4,8\n", "table.csv")
    assert gapless.bench(suite, out, workers=1) == (6 + 3, 12, 0)
    assert "9 runs with earlier settings" in str(gapless.report(out))
    file(SUITE + 'options = { ordinal = "both" }\nexact = "none"\n', "suite.toml")
    assert gapless.bench(suite, out, workers=1).reused == 0


def test_a_killed_study_resumes_to_the_same_results(suite, tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    gapless.bench(suite, whole, workers=1)
    process = start(suite, broken)
    wait_for_a_line(broken)
    process.send_signal(signal.SIGKILL)
    process.wait()
    with (broken / "runs.jsonl").open("a") as runs:
        runs.write('{"format": 1, "key": "half a li')
    with pytest.warns(UserWarning, match="1 damaged line"):
        tally = gapless.bench(suite, broken, workers=1)
    assert tally.ran > 0
    assert tally.reused > 0
    assert values(broken) == values(whole)


def test_two_commands_on_one_folder_make_each_run_once(suite, tmp_path):
    process = start(suite, tmp_path / "study")
    wait_for_a_line(tmp_path / "study")
    assert gapless.bench(suite, tmp_path / "study").ran == 0
    assert process.wait() == 0
    assert len(lines(tmp_path / "study")) == 21


def test_faulty_heuristics_are_recorded_and_the_rest_go_on(file, tmp_path):
    plugin = file(FAULTY, "faulty.py")
    suite = file('time_limit = 0.3\n[group]\ninstances = "hair_eye"\nexact = []\n', "suite.toml")

    def from_python(problem):
        return [0, 0, 0, 1], [0, 1, 0, 1]

    outcomes = {"wrong": "invalid", "raises": "crashed", "dies": "crashed"}
    outcomes |= {"hangs": "hung", "hoards": "memory"}
    added = [*(f"{plugin}:{name}" for name in outcomes), from_python]
    assert gapless.bench(suite, tmp_path / "study", heuristic=added).failed == 5
    found = {line["solver"].split(":")[-1]: line["outcome"] for line in lines(tmp_path / "study")}
    assert found == outcomes | {"greedy": "finished", "from_python": "finished"}


def test_a_cluster_that_loses_a_worker_gives_the_same_values(suite, tmp_path):
    from distributed import LocalCluster

    gapless.bench(suite, tmp_path / "local", workers=1)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        victim = next(iter(cluster.workers.values())).process.process

        def kill_one(done, total):
            if done == 3:
                os.kill(victim.pid, signal.SIGKILL)

        tally = gapless.bench(
            suite, tmp_path / "remote", scheduler=cluster.scheduler_address, on_progress=kill_one
        )
        assert not victim.is_alive()
    assert tally == (21, 0, 0)
    assert values(tmp_path / "remote") == values(tmp_path / "local")


def test_a_workers_first_run_does_not_pay_for_loading_the_readers(study):
    study.plug_in(
        "import sys\nREADY = 'gapless.instances.load' in sys.modules\n"
        "def first(problem):\n    assert READY\n"
    )
    study.ask("mine.py:first")
    assert gapless.bench(study.suite, study.out, workers=1) == (1, 0, 0)
