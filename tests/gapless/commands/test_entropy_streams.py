"""Files and iterators of patterns, with checkpoints, clusters and slow readers."""

import errno
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest

import gapless
from gapless import InputError
from gapless.commands.sets import Sets
from gapless.core.budget import Budget
from gapless.core.errors import OutputError
from gapless.exact.entropy.collector import Collector
from gapless.render.entropy_journal import ResumableFile
from gapless.search.checkpoint import Checkpoint

ONES = np.ones((1, 12))
ALL = 2**12 - 1


@pytest.fixture
def files(tmp_path):
    return {"out": tmp_path / "sets.csv", "checkpoint": tmp_path / "checkpoint.json"}


@pytest.fixture
def begun(files, monkeypatch):
    """The options of a run that was stopped midway."""
    with monkeypatch.context() as patch:
        patch.setattr(Sets, "budget", lambda _: Budget(max_polls=3000, workers=1, effort=300_000))
        assert 100 < gapless.sets(ONES, threshold=0, **files).count < ALL
    return files | {"threshold": 0}


def assert_each_once(path, count=ALL):
    header, *lines = path.read_text().splitlines()
    assert header.startswith("size,")
    assert len(lines) == len(set(lines)) == count
    assert sorted(each.name for each in path.parent.glob("sets*")) == [path.name]


def test_a_finished_listing_is_left_as_it_is(begun):
    assert gapless.sets(ONES, **begun).count == ALL
    assert_each_once(begun["out"])
    whole = begun["out"].read_bytes()
    again = gapless.sets(ONES, **begun)
    assert (again.count, again.complete, again.exact.tasks) == (ALL, True, 0)
    assert begun["out"].read_bytes() == whole


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: None, "is missing"),
        (lambda text: text[:-1], "has changed"),
        (lambda text: text.replace(b"0.000", b"0.001", 1), "has changed"),
        (lambda text: text + b"my notes\n", "has grown"),
    ],
)
def test_a_file_that_is_not_as_it_was_left_is_refused_and_kept(begun, change, cause):
    out = begun["out"]
    changed = change(left := out.read_bytes())
    out.unlink() if changed is None else out.write_bytes(changed)
    with pytest.raises(InputError, match=f"sets.csv {cause}"):
        gapless.sets(ONES, **begun)
    assert (out.read_bytes() if out.exists() else None) == changed
    out.write_bytes(left)
    assert gapless.sets(ONES, **begun).count == ALL
    assert_each_once(out)


def test_a_checkpoint_goes_on_only_with_its_own_kind_of_output(begun, tmp_path):
    with pytest.raises(InputError, match="written with --out"):
        gapless.sets(ONES, **begun | {"out": None})
    other_format = begun["out"].rename(tmp_path / "sets.jsonl")
    with pytest.raises(InputError, match="has changed"):
        gapless.sets(ONES, **begun | {"out": other_format})
    begun["checkpoint"].unlink()
    gapless.sets(ONES, **begun | {"out": None})
    with pytest.raises(InputError, match="written without --out"):
        gapless.sets(ONES, **begun)
    assert not begun["out"].exists()
    with pytest.raises(InputError, match="a file each"):
        gapless.sets(ONES, threshold=0, out=other_format, checkpoint=other_format)


def test_an_empty_listing_replaces_an_older_file(files):
    files["out"].write_text("old")
    assert gapless.sets([[0], [1]], threshold=0, **files).complete
    assert_each_once(files["out"], 0)


def test_a_full_disk_stops_the_run_and_loses_nothing(begun, monkeypatch):
    def full(file, chunks, patterns):
        file._file.write(b"half a li")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="make room"):  # noqa: PT012
        patch.setattr(ResumableFile, "_append", full)
        gapless.sets(ONES, **begun)
    assert gapless.sets(ONES, **begun).count == ALL
    assert_each_once(begun["out"])


# It is killed in the middle of a line, some batches after its last checkpoint.
KILLED = """
import os, signal, sys
import numpy as np
import gapless
from gapless.commands.sets import Sets
from gapless.core.budget import Budget
from gapless.render.entropy_journal import ResumableFile

budget, write, batches = Budget(workers=2, effort=200_000), ResumableFile.__call__, []

def write_and_die(file, batch):
    write(file, batch)
    batches.append(batch)
    if len(batches) == 3:
        budget.checkpoint.save()
    if len(batches) == 6:
        file._append([b"half a li"], 0)
        os.kill(os.getpid(), signal.SIGKILL)

Sets.budget, ResumableFile.__call__ = lambda _: budget, write_and_die
gapless.sets(np.ones((1, 12)), threshold=0, out=sys.argv[1], checkpoint=sys.argv[2])
"""


def test_a_killed_run_keeps_the_older_file_and_goes_on(files):
    files["out"].write_text("old")
    assert (
        subprocess.run([sys.executable, "-c", KILLED, *files.values()], check=False).returncode
        == -9
    )
    assert files["out"].read_text() == "old"
    result = gapless.sets(ONES, threshold=0, **files)
    assert (result.count, result.exact.earlier.tasks > 0) == (ALL, True)
    assert_each_once(files["out"])


def test_the_checkpoint_is_up_to_date_before_the_file_appears(begun, monkeypatch):
    solve, stored = Sets.solve, []

    def solve_and_look(*given):
        result = solve(*given)
        stored.append(begun["checkpoint"].read_bytes())
        return result

    monkeypatch.setattr(Sets, "solve", solve_and_look)
    gapless.sets(ONES, **begun)
    begun["checkpoint"].write_bytes(stored[0])  # As if it had been killed there.
    assert gapless.sets(ONES, **begun).count == ALL
    assert_each_once(begun["out"])


def test_a_slow_reader_holds_up_the_search_but_not_the_incumbent():
    problem, seen = Sets(threshold=0).pose(ONES), []

    def read(batch):
        # This is what the thread that writes checkpoints does.
        with ThreadPoolExecutor(1) as other:
            seen.append(json.loads(other.submit(budget.checkpoint.text).result(timeout=30)))

    with Budget(workers=2, effort=500_000) as budget:
        budget.checkpoint = Checkpoint()
        assert Sets(threshold=0).stream(problem, budget, read).count == ALL
    assert len(seen) > 1


def test_an_iterator_stays_only_a_little_ahead_of_its_reader(monkeypatch):
    enter, entered = Collector.enter, []
    monkeypatch.setattr(Collector, "enter", lambda *given: entered.append(enter(*given)))
    stream = gapless.iter_sets(np.ones((1, 40)), threshold=0, workers=2)
    first = list(islice(stream, 10))
    time.sleep(0.2)
    assert len(entered) <= 3
    stream.close()
    assert first == list(islice(gapless.iter_sets(np.ones((1, 40)), threshold=0, workers=2), 10))


def test_an_iterator_takes_a_cluster_and_a_start_but_no_checkpoint(files, scheduler):
    rows = np.ones((1, 16))
    stream = gapless.iter_sets(rows, threshold=0, scheduler=scheduler)
    sets = [frozenset(each["attributes"]) for each in stream]
    assert len(sets) == len(set(sets)) == 2**16 - 1
    with pytest.raises(InputError, match="--start"):
        next(gapless.iter_sets(ONES, threshold=0, start=gapless.sets(rows, threshold=0)))
    with pytest.raises(InputError, match="out="):
        gapless.iter_sets(ONES, threshold=0, checkpoint=files["checkpoint"])
