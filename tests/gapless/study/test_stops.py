"""Signals, full disks and memory caps during a study."""

import errno
import os
import resource
import signal
import time
from contextlib import suppress

import pytest

import gapless

WAITS = """
def waits(problem, budget):
    if not os.path.exists({go!r}):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            child = subprocess.Popen(["sleep", "600"])
            note_processes(child.pid, pool.apply(os.getpid), os.getpid())
            while child.poll() is None and not budget.expired():
                time.sleep(0.01)
            assert child.poll() is None
    return HALVES

def stops_itself(problem):
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(600)
"""
RESUMES = "Finished runs are kept, and the same command resumes"


@pytest.fixture
def waiting(study):
    """A command that has finished one run, and waits in the second."""
    study.plug_in(WAITS.format(go=str(study.home / "go")))
    study.ask("greedy", "mine.py:waits", limits="time_limit = 600")
    process = study.start("--workers", "1")
    study.wait_until(lambda: study.pids() and study.lines())
    return process


def to_the_command(process, pids, number):
    process.send_signal(number)


def twice_to_its_group(process, pids, number):
    os.killpg(process.pid, number)
    time.sleep(0.001)
    os.killpg(process.pid, number)


def to_every_process_children_first(process, pids, number):
    for pid in [*pids, process.pid]:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
        time.sleep(0.03)


@pytest.mark.parametrize(
    ("send", "number"),
    [
        (to_the_command, signal.SIGHUP),
        (twice_to_its_group, signal.SIGTERM),
        (to_every_process_children_first, signal.SIGTERM),
        (to_every_process_children_first, signal.SIGINT),
    ],
)
def test_a_signal_keeps_finished_runs_and_records_no_other(study, waiting, send, number):
    send(waiting, study.pids(), number)
    assert waiting.wait() == 130
    study.assert_nothing_left()
    assert waiting.stderr.read().endswith(f"Stopped. {RESUMES}.\n")
    assert study.outcomes() == {"greedy": "finished"}


def test_the_workers_of_a_killed_command_clean_up(study, waiting):
    waiting.kill()
    study.assert_nothing_left()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_whose_worker_alone_is_signalled_starts_again(study, waiting, number):
    (study.home / "go").touch()
    os.kill(study.pids()[-1], number)
    assert waiting.wait() == 0
    last = study.lines()[-1]
    assert (last["outcome"], last["result"]["stopped"]) == ("finished", None)
    study.assert_nothing_left()


def test_a_run_that_always_signals_itself_does_not_hold_up_the_study(study):
    study.plug_in(WAITS.format(go=""))
    study.ask("mine.py:stops_itself", "greedy")
    assert gapless.bench(study.suite, study.out, workers=1) == (2, 0, 1)


def start_with_files_limited_to(study, size):
    """Past the limit, a write fails part way, as on a full disk."""
    process = study.start(
        *("--workers", "1"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    (line,) = process.communicate()[1].splitlines()
    assert process.returncode == 1
    assert RESUMES in line
    assert not list(study.temporary.iterdir())
    assert not list(study.out.rglob(".draft-*"))
    return line


@pytest.mark.parametrize(("size", "name"), [(100, "suite.json"), (4000, "runs.jsonl")])
def test_a_full_disk_names_the_file_and_leaves_the_folder_sound(study, size, name):
    study.suite.write_text('[group]\ninstances = "noise:rows=3,cols=3"\nseeds = 6\nexact = []')
    assert name in start_with_files_limited_to(study, size)
    kept = len(study.lines())
    assert bool(kept) == (name == "runs.jsonl")
    assert gapless.bench(study.suite, study.out, workers=1) == (6 - kept, kept, 0)


def test_a_full_scratch_folder_is_no_fault_of_the_run(study):
    (study.home / "big.csv").write_text(",a,b\n" + "".join(f"r{i},1,2\n" for i in range(600)))
    study.suite.write_text('[group]\ninstances = "big.csv"\nexact = []')
    line = start_with_files_limited_to(study, 2000)
    assert str(study.temporary) in line
    assert "big.csv" in line
    assert study.lines() == []


def test_a_full_disk_under_a_plug_in_is_no_fault_of_the_run(study):
    full = f"OSError({errno.ENOSPC}, 'No space left on device', 'model.lp')"
    study.plug_in(f"def writes(problem):\n    raise {full}\n")
    study.ask("greedy", "mine.py:writes")
    with pytest.raises(OSError, match=r"model\.lp"):
        gapless.bench(study.suite, study.out, workers=1)
    assert study.outcomes() == {"greedy": "finished"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")  # noqa: PTH110
def test_a_report_on_a_full_disk_is_printed_and_names_the_file(study, cli):
    study.ask("greedy")
    gapless.bench(study.suite, study.out)
    (study.out / "report").mkdir()
    (study.out / "report/gaps.csv").symlink_to("/dev/full")
    outcome = cli("report", study.out)
    (line,) = outcome.err.splitlines()
    assert (outcome.status, "greedy" in outcome.out) == (1, True)
    assert "gaps.csv" in line
    assert "report again" in line


@pytest.mark.parametrize(("workers", "share"), [(None, 0.4), (1, 0.8)])
def test_runs_share_a_memory_cap_and_are_no_more_than_fit(study, monkeypatch, workers, share):
    from gapless.core import budget

    cap = 1500 * 2**20
    monkeypatch.setattr(budget, "memory_cap", lambda: cap)
    monkeypatch.setattr("gapless.study.bench.available_cores", lambda: 64)
    budget.default_memory_limit.cache_clear()
    study.ask("greedy")
    try:
        gapless.bench(study.suite, study.out, workers=workers)
    finally:
        budget.default_memory_limit.cache_clear()
    assert study.lines()[0]["result"]["options"]["memory_limit"] == pytest.approx(share * cap)
