"""Signals, limits and full disks, met by the real program in a process of its own."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import pytest

import gapless
from gapless.core import supervise
from gapless.core.polling import poll

PROGRAM = [sys.executable, "-m", "gapless"]
WAITING = """
import sys, time

def waiting(problem, budget):
    print("working", file=sys.stderr, flush=True)
    while not budget.expired():
        time.sleep(0.005)
"""


def started(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([str(word) for word in command], **pipes | options)


def await_work(process):
    assert any("working" in line for line in process.stderr)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_gives_the_result_and_leaves_no_draft(number, file, tmp_path):
    plugin = file(WAITING, "plugin.py")
    (out := tmp_path / "out").mkdir()
    line = f"sets vote --threshold 3 --json --heuristic {plugin}:waiting --out {out}/sets.csv"
    process = started(*PROGRAM, *line.split(), preexec_fn=default_signals)
    await_work(process)
    process.send_signal(number)
    if number != signal.SIGINT:
        process.send_signal(number)  # As `timeout` does.
    assert json.loads(process.communicate()[0])["stopped"] == "interrupt"
    assert (process.returncode, [path.name for path in out.iterdir()]) == (0, ["sets.csv"])


def default_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def python_loop(then):
    loop = f"""
import gapless
for _ in range(4):
    print(gapless.group("hair_eye", heuristic=waiting, exact="none").stopped, flush=True)
    {then}
"""
    return started(sys.executable, "-c", WAITING + loop, preexec_fn=default_signals)


def test_a_second_ctrl_c_ends_a_loop_of_calls():
    process = python_loop("time.sleep(0.1)")
    for _ in range(2):
        await_work(process)
        process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    assert (out, "KeyboardInterrupt" in err) == ("interrupt\n", True)


@pytest.mark.parametrize(("then", "status"), [("pass", 143), ("time.sleep(600)", -signal.SIGTERM)])
def test_a_terminated_program_gets_its_result_and_still_ends(then, status):
    process = python_loop(then)
    await_work(process)
    process.terminate()
    assert (process.communicate()[0], process.returncode) == ("interrupt\n", status)


def test_a_heuristic_cannot_starve_the_exact_side():
    def endless(problem, budget):
        while not budget.expired():
            time.sleep(0.005)

    gapless.group("mobility_erikson_ew")  # Imports count toward the limit.
    result = gapless.group("mobility_erikson_ew", heuristic=endless, time_limit=2)
    assert (result.status, result.stopped) == ("optimal", None)
    assert "endless was stopped" in result.notes[-1]


def test_a_heuristic_that_heeds_no_stop_may_use_the_whole_time(monkeypatch):
    proven = []

    def exact(problem, best, budget):
        proven.append(best.value)

    def slow(problem):
        while not proven:
            time.sleep(0.005)
        return [0, 0, 0, 1], [0, 1, 0, 1]

    monkeypatch.setattr("gapless.solving.solve.HEURISTIC_SHARE", 0)
    result = gapless.group("hair_eye", heuristic=slow, exact=exact)
    assert proven == [None]
    assert result.value == result.heuristic.value > 0


def test_reading_heeds_the_time_limit(monkeypatch):
    def endless(*_):
        while True:
            poll()

    monkeypatch.setattr(supervise, "_SMALL_INPUT_SECONDS", 0)
    monkeypatch.setattr("gapless.commands.group.Group.read", endless)
    result = gapless.group("hair_eye", time_limit=0.01)
    assert (result.status, result.stopped, result.sense) == ("unknown", "time", "max")
    assert "reading needs a higher --time-limit" in str(result)


def test_an_input_that_never_arrives_ends_at_the_time_limit():
    with started(*PROGRAM, "group", "-", "--time-limit", 0, "--json", stdin=subprocess.PIPE) as run:
        assert json.loads(run.stdout.read())["stopped"] == "time"


def small_disk():
    """No file can grow past 2 kB."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("sets vote --threshold 4 --out sets.csv", "sets.csv"),
        ("sets vote --threshold 2.2 --out sets.jsonl", "sets.jsonl"),
        ("color random_graph:vertices=30 --proof .", "cannot write"),
        ("color random_graph:vertices=30 --export model.cnf", "model.cnf"),
        ("color random_graph:vertices=30 --export model.pbtxt", "model.pbtxt"),
        ("color random_graph:vertices=10 --export model.pbtxt", "model.pbtxt"),
    ],
)
def test_a_full_disk_costs_the_file_but_not_the_result(cli, tmp_path, monkeypatch, line, named):
    monkeypatch.chdir(tmp_path)
    whole = cli(*line.split(), "--json").json()  # This also compiles.
    (full := tmp_path / "full").mkdir()
    process = started(*PROGRAM, *line.split(), "--json", cwd=full, preexec_fn=small_disk)
    out, err = process.communicate()
    result = json.loads(out)
    assert (result["status"], result.get("count")) == ("optimal", whole.get("count"))
    assert (process.returncode, list(full.iterdir())) == (1, [])
    assert named in err.splitlines()[-1]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")  # noqa: PTH110
def test_in_python_the_error_of_a_full_disk_carries_the_result():
    with pytest.raises(OSError, match=r"/dev/full.*make room") as raised:
        gapless.induce("lenses", dot="/dev/full")
    assert raised.value.result.status == "optimal"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")  # noqa: PTH110
def test_a_result_that_standard_output_cannot_take_goes_to_standard_error():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        process = started(*PROGRAM, "group", "hair_eye", "--json", stdout=full)
    *_, result, complaint = process.communicate()[1].splitlines()
    assert (json.loads(result)["status"], process.returncode) == ("optimal", 1)
    assert "cannot write standard output" in complaint


def test_what_a_plug_ins_children_print_stays_out_of_the_json(file):
    plugin = file("import os\ndef chatty(problem):\n    os.system('echo hello')\n", "plugin.py")
    process = started(*PROGRAM, "group", "hair_eye", "--json", "--heuristic", f"{plugin}:chatty")
    out, err = process.communicate()
    assert (json.loads(out)["status"], "hello" in err) == ("optimal", True)
