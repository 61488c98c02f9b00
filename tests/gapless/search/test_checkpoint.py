"""Checkpoints and first solutions, as users meet them."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest
from knapsack import DepthFirst, Knapsack, Packings, Prefix, count, solver

import gapless
from gapless.search.checkpoint import Checkpoint
from gapless.search.encoding import decoded, encoded
from gapless.search.fingerprint import fingerprint

TESTS = str(Path(__file__).parents[2])
TABLE = "noise:rows=6,cols=6,seed=1"
SLOW_COUNT = """
import sys
import gapless
from knapsack import Packings, count
exact = {"name": count, "parameters": {"seconds": 0.02}}
workers = int(sys.argv[1])
result = gapless.solve(Packings(10, 0), exact=exact, checkpoint="count.json", workers=workers)
print(result.to_json())
"""


def python(code, *arguments, **options):
    paths = os.pathsep.join([TESTS, *sys.path])
    environment = os.environ | {"PYTHONPATH": paths} | options.pop("environment", {})
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)


def test_a_killed_run_goes_on_with_other_workers_and_counts_exactly(tmp_path):
    path = tmp_path / "count.json"
    with python(SLOW_COUNT, "1", cwd=tmp_path) as killed:
        while not path.exists() and killed.poll() is None:
            time.sleep(0.01)
        killed.kill()
    assert killed.returncode == -9
    result = json.loads(python(SLOW_COUNT, "2", cwd=tmp_path).communicate()[0])
    problem = Packings(10, 0)
    assert (result["status"], result["exact"]["value"]) == ("optimal", problem.optimum())
    assert result["count"] == len(problem.solutions())
    assert result["exact"]["earlier"]["tasks"] > 0
    assert result["exact"]["earlier"]["tasks"] + result["exact"]["tasks"] == 2**8 - 1


@pytest.mark.parametrize(
    "line",
    [
        f"group {TABLE}",
        f"group {TABLE} --frontier --max-shape 3x3 --permutations 5",
        "group lenses --rows age,astigmatism --cols contact-lenses",
        "induce lenses",
        "color random_graph:vertices=30,seed=1",
        "color max_min --bound x1,x2 --colors 2",
        "decompose lenses",
        "sets lenses --threshold 3",
        "trees lenses --threshold 3 --kind u-tree",
        "lowest lenses --size 3 --top 3",
    ],
)
def test_every_command_goes_on_from_a_checkpoint_and_starts_from_a_result(cli, file, line):
    def essence(result):
        parts = [essence(part) for part in result.get("parts", [])]
        return result["status"], result["exact"]["value"], result.get("count"), parts

    words, path = [*line.split(), "--json"], file("", "checkpoint.json")
    whole = cli(*words)
    assert cli(*words, "--checkpoint", path, "--time-limit", 0).status == 0
    for workers in (2, 1):
        again = cli(*words, "--checkpoint", path, "--workers", workers).json()
        assert essence(again) == essence(whole.json())
        assert again["exact"]["earlier"]
    assert "checkpoint" not in again["options"]
    assert cli("verify", file(json.dumps(again), "again.json"), line.split()[1]).status == 0

    started = cli(*words, "--start", file(whole.out, "result.json"), "--heuristic", "none").json()
    assert essence(started) == essence(whole.json())
    assert started["exact"]["trace"][0][:2] == [0, whole.json()["exact"]["value"]]


@pytest.mark.parametrize(
    "other",
    [
        "group noise:rows=6,cols=6,seed=2",
        f"group {TABLE} --shape 3x3",
        f"group {TABLE} --measure cramer",
        f"group {TABLE} --exact exhaustive",
        f"group {TABLE} --seed 1",
        "decompose lenses",
    ],
)
def test_a_checkpoint_of_another_question_is_refused_and_kept(cli, tmp_path, other):
    path = tmp_path / "checkpoint.json"
    cli("group", TABLE, "--checkpoint", path)
    written = path.read_text()
    refused = cli(*other.split(), "--checkpoint", path)
    assert (refused.status, path.read_text()) == (2, written)
    assert "belongs to another input" in refused.err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "a,b\n1,2\n", "is no checkpoint"),
        (lambda text: text[:-200], "damaged"),
        (lambda text: text.replace('"infeasible": false', '"infeasible": true'), "edited"),
    ],
)
def test_a_file_that_is_no_whole_checkpoint_is_refused_and_kept(tmp_path, spoil, cause):
    path = tmp_path / "checkpoint.json"
    gapless.group(TABLE, checkpoint=path)
    path.write_text(spoiled := spoil(path.read_text()))
    with pytest.raises(gapless.InputError, match=cause):
        gapless.group(TABLE, checkpoint=path)
    assert path.read_text() == spoiled


def test_a_checkpoint_of_other_solver_code_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "checkpoint.json"
    gapless.group(TABLE, checkpoint=path)
    monkeypatch.setattr("gapless.search.checkpoint.solver_code_hash", lambda: "later")
    with pytest.raises(gapless.InputError, match="other solver code"):
        gapless.group(TABLE, checkpoint=path)


def test_an_edit_to_a_users_search_is_noticed(tmp_path, monkeypatch):
    options = {"exact": solver(DepthFirst), "checkpoint": tmp_path / "checkpoint.json"}
    gapless.solve(Knapsack(6, 0), **options)
    assert gapless.solve(Knapsack(6, 0), **options).exact.earlier
    monkeypatch.setattr(DepthFirst, "roots", lambda self: [])
    with pytest.raises(gapless.InputError, match="another solver"):
        gapless.solve(Knapsack(6, 0), **options)


def test_a_problem_that_cannot_be_looked_into_gets_no_checkpoint(tmp_path):
    problem = Knapsack(6, 0)
    problem.more_items = (weight for weight in (1, 2))
    with pytest.raises(gapless.InputError, match="holds a generator"):
        gapless.solve(problem, exact=solver(DepthFirst), checkpoint=tmp_path / "checkpoint.json")


def test_a_checkpoint_that_cannot_be_written_does_not_cost_the_result(tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()

    def removing(problem, best, budget):
        folder.rmdir()
        count(problem, best, budget)

    with pytest.raises(OSError, match="cannot write") as fault:
        gapless.solve(Packings(5, 0), exact=removing, checkpoint=folder / "checkpoint.json")
    assert fault.value.result.status == "optimal"


def test_a_write_that_fails_is_told_of_while_the_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("gapless.search.checkpoint._INTERVAL_SECONDS", 0.001)
    notices, faults = SimpleQueue(), []
    with Checkpoint().kept_in(tmp_path / "gone" / "checkpoint.json", faults.append, notices.put):
        assert "cannot write" in notices.get(timeout=60)
    assert (notices.qsize(), len(faults)) == (0, 1)


def test_a_place_that_cannot_keep_a_checkpoint_is_refused_before_the_run(tmp_path, monkeypatch):
    with pytest.raises(gapless.InputError, match="regular file"):
        gapless.group(TABLE, checkpoint=os.devnull)
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    with pytest.raises(gapless.InputError, match="read-only"):
        gapless.group(TABLE, checkpoint=tmp_path / "checkpoint.json")


@pytest.mark.parametrize("other", ["--checkpoint", "--start", "--dot"])
def test_two_options_cannot_share_a_file(cli, file, other):
    path = file("kept", "model.json")
    refused = cli("induce", "lenses", "--save", path, other, path)
    assert (refused.status, Path(path).read_text()) == (2, "kept")
    assert "need a file each" in refused.err


def test_a_start_does_not_replace_the_heuristic():
    best = gapless.group("mobility_erikson_ew")
    started = gapless.group("mobility_erikson_ew", start=best, time_limit=0)
    assert started.exact.value == best.value > started.heuristic.value


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"group {TABLE} --shape 5x5", "does not fit"),
        ("group hair_eye", "does not fit"),
        ("decompose lenses", "does not fit"),
        (f"group {TABLE} --exact none", "--exact is none"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(cli, file, line, cause):
    result = file(gapless.group(TABLE).to_json(), "result.json")
    refused = cli(*line.split(), "--start", result)
    assert refused.status == 2
    assert cause in refused.err


@pytest.mark.parametrize("content", ["", "a,b\n1,2", '{"format": 2}', "[]"])
def test_a_start_that_is_no_result_is_refused(cli, file, content):
    refused = cli("group", TABLE, "--start", file(content, "result.json"))
    assert refused.status == 2
    assert "result.json" in refused.err


def test_plain_data_comes_back_with_its_types():
    arrays = [np.arange(6, dtype=np.int32).reshape(2, 3).T, np.zeros((0, 2)), np.uint64(2**63)]
    others = [Prefix((1, None)), {(1, "a"): {2.5}}, frozenset(), b"\xff", -math.inf, 2**80, True]
    assert decoded(json.loads(json.dumps(encoded(-1 << 20_000)))) == -1 << 20_000
    back = decoded(json.loads(json.dumps(encoded(arrays + others), allow_nan=False)))
    assert repr(back) == repr(arrays + others)


@pytest.mark.parametrize("name", ["os:system", "builtins:dict", "antigravity:geohash"])
def test_loading_builds_nothing_but_named_tuples(name):
    with pytest.raises((ValueError, KeyError)):
        decoded({name: []})


def test_a_fingerprint_is_the_same_in_every_process():
    code = """
from knapsack import *
from gapless.search.fingerprint import fingerprint
problem = Knapsack(5, 0)
problem.tags = set("abcdefgh")
print(fingerprint([problem, solver(Racing), gapless.group("hair_eye").instance]))
"""
    first, second = (python(code, environment={"PYTHONHASHSEED": seed}) for seed in "12")
    assert first.communicate()[0] == second.communicate()[0] != ""


def test_a_fingerprint_tells_apart_all_that_differs():
    def scaled(factor):
        return lambda x: factor * x

    values = [
        1,
        1.0,
        "1",
        [1],
        (1,),
        {1},
        {1: 1},
        [[1], 2],
        [[1, 2]],
        np.array([1]),
        np.array([1.0]),
    ]
    values += [np.array([[1]]), Knapsack(5, 0), Knapsack(5, 1), Packings(5, 0), Prefix(1)]
    values += [scaled(1), scaled(2), lambda x: x + 1, lambda x: x + 2, min, max, np.min, np.max]
    values += [Knapsack(5, 0).score, Knapsack(5, 1).score, Knapsack(5, 1).weight, np.add, np.sin]
    assert len(set(map(fingerprint, values))) == len(values)
