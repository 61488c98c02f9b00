import importlib
import json
import subprocess
import sys

import pytest

import gapless

METHODS = ("fork", "spawn", "forkserver")
POOLS = """
from concurrent.futures import ProcessPoolExecutor
from functools import partial

class Group:
    def __init__(self, number):
        self.number = number

def set_middle(value):
    global middle
    middle = value

def group_of(category):
    return Group(int(category >= middle))

def in_pools(method, problem):
    context = multiprocessing.get_context(method)
    with context.Pool(1, set_middle, [2]) as pool:
        rows = pool.map(group_of, range(4))
    with ProcessPoolExecutor(1, context, set_middle, [2]) as pool:
        cols = list(pool.map(group_of, range(4)))
    assert all(isinstance(group, Group) for group in rows + cols)
    return [group.number for group in rows], [group.number for group in cols]

fork, spawn, forkserver = (partial(in_pools, m) for m in ("fork", "spawn", "forkserver"))
"""
READS_DATA = """
import json, pathlib

HERE = pathlib.Path(__file__).resolve().parent
ROWS = json.loads((HERE / "data" / f"rows{1}.json").read_text())

def stored(problem):
    with open(HERE / "calls.log", "a+") as log:
        log.write("called")
    return ROWS, HALVES[1]
"""
LEAVES_CHILDREN = """
def start_children():
    forked = multiprocessing.get_context("fork").Process(target=time.sleep, args=[600])
    forked.start()
    program = subprocess.Popen(["sleep", "600"])
    note_processes(os.getpid(), forked.pid, program.pid)

def dies(problem):
    start_children()
    os._exit(3)

def hangs(problem):
    start_children()
    note_processes(subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
    time.sleep(600)

def returns(problem):
    start_children()
    return HALVES
"""
HALVES = gapless.group("hair_eye", heuristic=lambda _: ([0, 0, 1, 1],) * 2, exact="none").value


@pytest.mark.parametrize(
    ("name", "method"),
    [*(("mine.py", method) for method in METHODS), ("json.py", "spawn"), ("v1.2.py", "fork")],
)
def test_pools_work_on_the_command_line(study, name, method):
    study.plug_in(POOLS, name)
    command = ["group", "hair_eye", "--exact", "none", "--json", "--heuristic"]
    done = subprocess.run(
        [sys.executable, "-m", "gapless", *command, f"{study.home / name}:{method}"],
        capture_output=True,
    )
    assert done.stderr == b""
    assert json.loads(done.stdout)["heuristic"]["value"] == HALVES


def test_pools_work_in_python_for_two_files_of_one_name(study):
    for folder in "ab":
        study.plug_in(POOLS, f"{folder}/mine.py")
        heuristic = f"{study.home / folder}/mine.py:spawn"
        assert gapless.group("hair_eye", heuristic=heuristic, exact="none").value == HALVES


def test_pools_work_in_a_study_for_files_and_callables(study, monkeypatch):
    study.plug_in(POOLS, "pools.py")
    study.ask(*(f"pools.py:{method}" for method in METHODS))
    study.plug_in(POOLS, "imported/own_pools.py")
    monkeypatch.syspath_prepend(study.home / "imported")
    callables = [getattr(importlib.import_module("own_pools"), method) for method in METHODS]
    gapless.bench(study.suite, study.out, heuristic=callables, workers=1)
    assert [line["error"] for line in study.lines()] == [None] * 6
    assert {line["result"]["heuristic"]["value"] for line in study.lines()} == {HALVES}


def test_two_plug_ins_each_get_their_own_neighbor(study):
    source = "def answer(problem):\n    import helper\n    return helper.ROWS, HALVES[1]\n"
    for folder, rows in {"a": [0, 0, 1, 1], "b": [0, 1, 1, 1]}.items():
        study.plug_in(source + "again = answer\n", f"{folder}/mine.py")
        study.plug_in(f"ROWS = {rows}", f"{folder}/helper.py")
    study.ask("a/mine.py:answer", "b/mine.py:answer", "a/mine.py:again")
    gapless.bench(study.suite, study.out, workers=1)
    first, second, third = (line["result"]["heuristic"]["value"] for line in study.lines())
    assert first == third == HALVES != second


def test_an_edit_to_a_data_file_makes_new_runs_and_a_log_does_not(study):
    study.plug_in(READS_DATA)
    study.ask("greedy", "mine.py:stored")
    (study.home / "data").mkdir()
    (study.home / "data/rows1.json").write_text("[0, 1, 1, 1]")
    assert gapless.bench(study.suite, study.out, workers=1) == (2, 0, 0)
    assert list(study.lines()[-1]["data_files"]) == ["data/rows1.json"]
    (study.home / "calls.log").write_text("edited")
    assert gapless.bench(study.suite, study.out) == (0, 2, 0)

    def interrupt(done, total):
        raise KeyboardInterrupt

    (study.home / "data/rows1.json").write_text("[0, 0, 1, 1]")
    with pytest.raises(KeyboardInterrupt):
        gapless.bench(study.suite, study.out, on_progress=interrupt)
    assert "1 run still to do" in str(gapless.report(study.out))
    assert gapless.bench(study.suite, study.out, workers=1) == (1, 1, 0)
    assert study.lines()[-1]["result"]["heuristic"]["value"] == HALVES
    assert "still to do" not in str(gapless.report(study.out))


def test_a_worker_without_the_folder_runs_a_copy_and_says_why_data_is_missing(study):
    study.plug_in(READS_DATA, "away/reads.py")
    study.plug_in("def plain(problem):\n    return HALVES\n", "away/plain.py")
    (study.home / "away/data").mkdir()
    (study.home / "away/data/rows1.json").write_text("[0, 0, 1, 1]")
    study.ask("away/plain.py:plain", "away/reads.py:stored")

    def move_folder(done, total):
        if not done:
            (study.home / "away").rename(study.home / "moved")

    gapless.bench(study.suite, study.out, workers=1, on_progress=move_folder)
    plain, reads = study.lines()
    assert (plain["outcome"], reads["outcome"]) == ("finished", "crashed")
    assert "a disk that the workers share" in reads["error"]


def test_a_child_that_prints_and_reads_does_not_disturb_the_worker(study):
    study.plug_in(
        "def chatty(problem):\n"
        "    subprocess.run('echo from the child; cat', shell=True, check=True)\n"
        "    os.write(1, b'raw bytes')\n"
        "    assert sys.stdin.read() == ''\n"
        "    return HALVES\n"
    )
    study.ask("mine.py:chatty", "greedy")
    process = study.start("--workers", "1", stdout=subprocess.PIPE)
    out, err = process.communicate()
    assert out == "Runs: 2 made, 0 reused, 0 failed.\n"
    assert "from the child" in err


def test_no_child_outlives_a_run_that_died_or_hung_or_the_study(study):
    study.plug_in(LEAVES_CHILDREN)
    study.ask("mine.py:dies", "mine.py:hangs", "mine.py:returns", limits="time_limit = 2")
    assert study.start("--workers", "1").wait() == 0
    expected = {"dies": "crashed", "hangs": "hung", "returns": "finished"}
    assert study.outcomes() == {f"mine.py:{name}": expected[name] for name in expected}
    study.assert_nothing_left()


def test_a_childs_memory_counts_toward_the_limit(study):
    hoard = "import time; hoard = b'x' * 500_000_000; time.sleep(600)"
    study.plug_in(f"def hoards(problem):\n    subprocess.run([sys.executable, '-c', {hoard!r}])\n")
    study.ask("mine.py:hoards", limits='memory_limit = "400MB"')
    gapless.bench(study.suite, study.out)
    assert study.outcomes() == {"mine.py:hoards": "memory"}
