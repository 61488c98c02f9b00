"""Searches that are split everywhere, stopped and resumed still find what brute force finds."""

import json
from collections import Counter
from functools import cache
from itertools import count

import numpy as np
import pytest
from brute_force.entropy import Truth, key, random_data

import gapless
from gapless.commands.lowest import Lowest
from gapless.commands.sets import Sets
from gapless.commands.trees import Trees
from gapless.core.budget import Budget
from gapless.core.errors import SolverError
from gapless.exact.entropy import gatherer
from gapless.exact.entropy.counting import bitsets
from gapless.exact.entropy.sets import auto as set_auto
from gapless.exact.entropy.sets import search as set_search
from gapless.exact.entropy.tasks import PatternSearch, cut
from gapless.exact.entropy.trees import branches, stack
from gapless.exact.entropy.trees import search as tree_search
from gapless.search.checkpoint import Checkpoint
from gapless.search.cluster import connected

LISTINGS = ["low", "maximal", "minimal_high", "d-tree", "u-tree"]
RANKINGS = [("set", False), ("set", True), ("d-tree", False), ("u-tree", False)]


@pytest.fixture(autouse=True)
def _free_hand_backs(monkeypatch):
    """A turn then ends after a few branches, at any depth."""
    monkeypatch.setattr(gatherer, "_WORK_A_RESTORE", 0)
    monkeypatch.setattr(PatternSearch, "node_effort", 1)
    monkeypatch.setattr(stack, "_ROOT_EFFORT", 1)
    monkeypatch.setattr(branches, "_STEP_EFFORT", 1)
    # Bitsets serve the first levels, and the partition the others.
    monkeypatch.setattr(bitsets, "_ROW_COST", 1000)
    monkeypatch.setattr(bitsets, "_MOST_CELLS", 8)


@cache
def data(seed, width):
    """Two-valued rows for an even seed, which bitsets can count."""
    if seed % 2:
        rows = np.vstack([random_data(seed + 100 * each, width)[0] for each in range(3)])
    else:
        random = np.random.default_rng(seed)
        rows = (random.random((80, width)) < random.uniform(0.03, 0.4, width)).astype(int)
    return rows, Truth(rows)


@cache
def listing(what, seed):
    """A command's class and options, the rows, the kind of pattern, and the whole listing."""
    kind = what if what.endswith("tree") else "set"
    rows, truth = data(seed, 8 if kind == "set" else 5)
    scores = sorted(truth.scores(kind, 4).values())
    options = {"threshold": scores[len(scores) * 2 // 3], "heuristic": "none"}
    if kind != "set":
        return Trees, options | {"kind": kind}, rows, kind, truth.low(kind, options["threshold"])
    if what == "low":
        return Sets, options, rows, kind, truth.low(kind, options["threshold"])
    return Sets, options | {what: True}, rows, kind, getattr(truth, what)(options["threshold"])


def solved(command, rows, checkpoint=None, cluster=None, keep=True, **limits):
    problem = command.pose(rows)
    problem.keep_patterns = keep
    with Budget(**limits) as budget:
        budget.checkpoint, budget.cluster = checkpoint, cluster
        return command.solve(problem, budget)


def slices(command, rows, polls, **limits):
    """Each run's result, with other workers each time, up to one that finishes."""
    text = ""
    for number in count():
        checkpoint, workers = Checkpoint(text), 1 + number % 3
        stop = polls + number * number
        yield (
            result := solved(command, rows, checkpoint, workers=workers, max_polls=stop, **limits)
        )
        if not result.stopped:
            assert number > 1
            return
        text = checkpoint.text()


def listed(kind, patterns):
    return Counter(key(kind, each) for each in patterns)


def assert_whole(result, kind, expected):
    assert (result.count, result.complete) == (len(expected), True)
    assert result.details["counts"] == Counter(str(len(nodes)) for nodes, _ in expected)
    if result.patterns is not None:
        assert listed(kind, result.patterns) == Counter(list(expected))
        scores = {key(kind, each): each["score"] for each in result.patterns}
        assert scores == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("pieces", [1, 2, 3, 5, 50])
@pytest.mark.parametrize("left", [[4], [0, 3], [2, 0, 7], [1, 1, 1, 1], [3, 2, 0]])
def test_a_cut_covers_each_branch_once_and_in_order(left, pieces):
    deep, cuts = cut(range(len(left)), left.__getitem__, pieces)
    ranges = [(level, 0, left[level]) for level in reversed(deep)] + cuts
    covered = [(level, each) for level, start, stop in ranges for each in range(start, stop)]
    assert covered == [(at, each) for at in reversed(range(len(left))) for each in range(left[at])]
    assert bool(deep) + len(cuts) <= pieces


@pytest.mark.parametrize("what", LISTINGS)
@pytest.mark.parametrize(("seed", "workers", "effort"), [(0, 1, 2), (1, 2, 300), (2, 3, 2000)])
def test_a_split_listing_is_whole_and_repeats(what, seed, workers, effort, monkeypatch):
    monkeypatch.setattr(tree_search, "_MANY_BRANCHES", 0 if seed % 2 else 10**6)
    command, options, rows, kind, expected = listing(what, seed)
    limits = {"workers": workers, "effort": effort}
    kept, again = (solved(command(**options), rows, **limits) for _ in range(2))
    assert kept.exact.tasks > 3
    assert_whole(kept, kind, expected)
    assert list(kept.patterns) == list(again.patterns)
    assert kept.value == command(**options).run(rows).value
    assert_whole(solved(command(**options, count=True), rows, **limits), kind, expected)
    ranked = solved(command(**options), rows, keep=False, **limits)
    assert_whole(ranked, kind, expected)
    most_saved = sorted(kept.patterns.saved, reverse=True)[:10]
    assert [each["saved"] for each in ranked.details["best"]] == pytest.approx(most_saved, abs=1e-9)


@pytest.mark.parametrize("what", LISTINGS)
@pytest.mark.parametrize("mode", ["kept", "count", "out"])
def test_a_listing_in_slices_has_each_pattern_once(what, mode, tmp_path):
    command, options, rows, kind, expected = listing(what, 2)
    out = tmp_path / "patterns.jsonl"
    options = options | {"heuristic": "greedy", "count": mode == "count"}
    options["out"] = out if mode == "out" else None
    for result in slices(command(**options), rows, 10, effort=500):
        assert result.count <= len(expected)
        if mode != "count":
            lines = (
                result.patterns if mode == "kept" else map(json.loads, out.read_text().splitlines())
            )
            found = listed(kind, lines)
            assert found.total() == result.count
            assert found <= Counter(list(expected))
    assert_whole(result, kind, expected)


@pytest.mark.parametrize("method", ["levelwise", "sat"])
@pytest.mark.parametrize("what", ["minimal_high", "u-tree"])
def test_a_method_without_tasks_starts_again_and_lists_once(what, method, tmp_path):
    command, options, rows, kind, expected = listing(what, 2)
    command, text = command(**options, exact=method, out=tmp_path / "all.csv"), ""
    for polls in (3, None, None):
        result = solved(command, rows, checkpoint := Checkpoint(text), max_polls=polls)
        assert len((tmp_path / "all.csv").read_text().splitlines()) == 1 + result.count
        assert result.complete == (polls is None)
        text = checkpoint.text()
    assert_whole(result, kind, expected)


def test_sat_does_not_replace_the_file_of_a_search_that_goes_on(monkeypatch, tmp_path):
    monkeypatch.setattr(set_auto, "_LONG_SET", 2)
    monkeypatch.setattr(set_auto, "_MOST_SAT_CALLS", 3)
    command, options, rows, _, expected = listing("maximal", 2)
    command, text, counts = command(**options, out=tmp_path / "all.csv"), "", []
    for polls in (150, 0, None):
        limits = {"max_polls": polls, "workers": 1, "effort": 500}
        solved(command, rows, checkpoint := Checkpoint(text), **limits)
        counts.append(len((tmp_path / "all.csv").read_text().splitlines()) - 1)
        text = checkpoint.text()
    assert 3 < counts[0] == counts[1] < counts[2] == len(expected)


@pytest.mark.parametrize(("kind", "highest"), RANKINGS)
@pytest.mark.parametrize(("seed", "workers", "effort"), [(0, 1, 2), (1, 2, 300), (2, 3, 2000)])
def test_a_split_ranking_is_that_of_brute_force(kind, highest, seed, workers, effort, monkeypatch):
    monkeypatch.setattr("gapless.exact.entropy.top_patterns.grow", lambda *_: [])
    rows, truth = data(seed, 8 if kind == "set" else 5)
    expected = sorted(truth.scores(kind, 4).values(), reverse=highest)
    # With more ranks than patterns, no branch may be lost.
    for top in (1, 7, len(expected) + 1):
        command = Lowest(kind=kind, size=4, highest=highest, top=top, heuristic="none")
        result = solved(command, rows, workers=workers, effort=effort)
        assert result.status == "optimal"
        assert [part.value for part in result.parts] == pytest.approx(expected[:top], abs=1e-9)
    assert result.exact.tasks > 3


@pytest.mark.parametrize(("kind", "highest"), RANKINGS)
def test_every_slice_of_a_ranking_brackets_each_rank(kind, highest, monkeypatch):
    monkeypatch.setattr("gapless.exact.entropy.top_patterns.grow", lambda *_: [])
    (rows, truth), sign = data(2, 8 if kind == "set" else 5), -1 if highest else 1
    costs = sorted(sign * each for each in truth.scores(kind, 4).values())[:12]
    command = Lowest(kind=kind, size=4, highest=highest, top=12, heuristic="none")
    for result in slices(command, rows, 10, effort=500):
        assert sign * result.exact.bound <= costs[0] + 1e-9
        for part, cost in zip(result.parts, costs, strict=False):
            assert sign * part.exact.bound - 1e-9 <= cost <= sign * part.value + 1e-9
    assert [sign * part.value for part in result.parts] == pytest.approx(costs, abs=1e-9)


@pytest.mark.parametrize("what", ["low", "u-tree"])
def test_a_cluster_lists_each_pattern_once(what, scheduler, monkeypatch):
    monkeypatch.undo()
    command, options, rows, kind, expected = listing(what, 2)
    with connected(scheduler, pytest.fail) as cluster:
        result = solved(command(**options), rows, cluster=cluster, effort=105_000)
    assert result.exact.tasks > 3
    assert_whole(result, kind, expected)


def test_tasks_from_a_machine_that_sorts_differently_are_refused(monkeypatch):
    command, options, rows, *_ = listing("low", 2)
    solved(
        command(**options), rows, checkpoint := Checkpoint(), max_polls=40, workers=1, effort=500
    )
    monkeypatch.setattr(set_search, "checksum", lambda _: 0)
    with pytest.raises(SolverError, match="round entropies differently"):
        solved(command(**options), rows, Checkpoint(checkpoint.text()))


def test_a_lone_workers_order_is_that_of_one_long_turn():
    command, options, rows, *_ = listing("low", 2)
    split = solved(command(**options), rows, workers=1, effort=300)
    assert list(split.patterns) == list(gapless.sets(rows, **options, workers=1).patterns)
