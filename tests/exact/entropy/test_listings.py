"""Every method lists what brute force lists."""

from collections import Counter

import numpy as np
import pytest
from brute_force.entropy import Truth, key, random_data

import gapless
from gapless.commands.sets import Sets
from gapless.commands.trees import Trees
from gapless.core.budget import Budget
from gapless.exact.entropy import collector
from gapless.exact.entropy.counting import bitsets
from gapless.exact.entropy.counting.bitsets import pack_columns
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.sets import auto as set_auto
from gapless.exact.entropy.sets import frames
from gapless.exact.entropy.sets import sat as set_sat
from gapless.exact.entropy.trees import branch_table, branches
from gapless.exact.entropy.trees import search as tree_search
from gapless.solving.solve import solve

METHODS = ["search", "levelwise", "sat"]


def question(seed, width, kind):
    """Random data and options. Half of the thresholds are exactly some pattern's score."""
    rows, weights = random_data(seed, width)
    truth, random = Truth(rows, weights), np.random.default_rng(seed)
    max_size = [None, None, 1, 2, 3, 4][random.integers(6)]
    threshold = abs(random.choice(list(truth.up_to(kind, 4).values()))) * random.choice([1, 1.1])
    options = {"threshold": threshold, "max_size": max_size, "weight": weights}
    return rows, truth, options | {"heuristic": "none", "workers": 1 + seed % 3}


def assert_lists(result, kind, expected, largest):
    listed = {key(kind, pattern): pattern["score"] for pattern in result.patterns}
    assert listed == pytest.approx(expected, abs=1e-10)
    assert len(result.patterns) == len(expected)
    assert_counts(result, expected, largest)


def assert_counts(result, expected, largest):
    assert (result.count, result.complete, result.value) == (len(expected), True, largest)
    assert result.details["counts"] == Counter(str(len(nodes)) for nodes, _ in expected)
    assert result.status == ("optimal" if largest else "infeasible")


def largest_of(patterns):
    return max((len(nodes) for nodes, _ in patterns), default=None)


@pytest.mark.parametrize("seed", range(20))
def test_sets_and_both_borders(seed):
    rows, truth, options = question(seed, 8, "set")
    limits = options["threshold"], options["max_size"]
    low = truth.low("set", *limits)
    for border, expected in [
        ({}, low),
        ({"maximal": True}, truth.maximal(*limits)),
        ({"minimal_high": True}, truth.minimal_high(*limits)),
    ]:
        for method in METHODS:
            asked = options | border | {"exact": method}
            assert_lists(gapless.sets(rows, **asked), "set", expected, largest_of(low))
            assert_counts(gapless.sets(rows, **asked, count=True), expected, largest_of(low))


@pytest.mark.parametrize("kind", ["d-tree", "u-tree"])
@pytest.mark.parametrize("seed", range(10))
def test_trees(seed, kind):
    rows, truth, options = question(seed, 5, kind)
    low = truth.low(kind, options["threshold"], options["max_size"])
    for method in METHODS:
        result = gapless.trees(rows, kind=kind, exact=method, **options)
        assert_lists(result, kind, low, largest_of(low))
    assert_counts(gapless.trees(rows, kind=kind, count=True, **options), low, largest_of(low))


@pytest.mark.parametrize("seed", range(6))
def test_u_trees_listed_in_rounds(seed, monkeypatch):
    monkeypatch.setattr(tree_search, "_MANY_BRANCHES", 0)
    rows, truth, options = question(seed, 5, "u-tree")
    low = truth.low("u-tree", options["threshold"], options["max_size"])
    assert_lists(gapless.trees(rows, kind="u", **options), "u-tree", low, largest_of(low))


@pytest.mark.parametrize("kind", ["d-tree", "u-tree"])
@pytest.mark.parametrize("seed", range(6))
def test_branches_in_many_small_blocks(seed, kind, monkeypatch):
    monkeypatch.setattr(branches, "_BLOCK", 3)
    monkeypatch.setattr(branch_table, "_BLOCK", 3)
    rows, truth, options = question(seed, 5, kind)
    low = truth.low(kind, options["threshold"], options["max_size"])
    assert_lists(gapless.trees(rows, kind=kind, **options), kind, low, largest_of(low))
    lowest = gapless.lowest(
        rows, kind=kind, size=4, top=3, weight=options["weight"], heuristic="none"
    )
    expected = sorted(truth.scores(kind, 4).values())[:3]
    assert [part.value for part in lowest.parts] == pytest.approx(expected, abs=1e-9)


def test_a_table_of_branches_that_would_not_fit_stops_for_memory(monkeypatch):
    monkeypatch.setattr(branch_table, "_BLOCK", 3)
    budget = Budget(memory_limit=1)
    result = solve(Trees(threshold=0, kind="u").pose([[1] * 5]), budget, "none")
    assert (result.stopped, result.complete) == ("memory", False)


def test_a_listing_too_large_to_keep_is_still_counted(monkeypatch):
    monkeypatch.setattr(collector, "_MOST_KEPT_BYTES", 10_000)
    result = gapless.sets([[1] * 40], threshold=0)
    assert (result.count, result.status, result.patterns) == (2**40 - 1, "optimal", None)
    assert "iter_sets" in result.notes[0]
    assert len(gapless.sets([[1] * 12], threshold=0, memory_limit="99GB").patterns) == 4095


def test_sat_with_a_long_size_limit(monkeypatch):
    options = {"threshold": 0, "max_size": 10, "maximal": True}
    assert gapless.sets([[1] * 12], exact="sat", **options).count == 66
    monkeypatch.setattr(set_sat, "MAX_COUNTED_ATTRIBUTES", 11)
    with pytest.raises(gapless.InputError, match="--exact search"):
        gapless.sets([[1] * 12], exact="sat", **options)
    assert gapless.sets([[1] * 27], threshold=0, max_size=26, maximal=True).count == 27


def test_search_changes_from_bitsets_to_the_partition_on_the_way_down():
    random = np.random.default_rng(0)
    rows = (random.random((300, 9)) < random.uniform(0.1, 0.5, 9)).astype(int)
    weights = random.integers(1, 9, 300)
    result = gapless.sets(rows, threshold=6.5, weight=weights)
    assert 4 <= pack_columns(relevant(result.instance).data).most_cells < 64
    low = Truth(rows, weights).low("set", 6.5)
    assert_lists(result, "set", low, largest_of(low))


@pytest.mark.parametrize("seed", range(4))
def test_the_large_cells_of_sparse_data_rule_out_only_high_sets(seed, monkeypatch):
    monkeypatch.setattr(bitsets, "_MOST_CELLS", 4)
    random = np.random.default_rng(seed)
    rows = (random.random((400, 8)) < random.uniform(0.03, 0.12, 8)).astype(int)
    weights = random.integers(1, 4, 400) if seed % 2 else None
    monkeypatch.setattr(bitsets, "_ROW_COST", 1000)
    truth, options = Truth(rows, weights), {"weight": weights, "heuristic": "none"}
    fives = sorted(truth.scores("set", 5).values())
    low = truth.low("set", fives[20])
    result = gapless.sets(rows, threshold=fives[20], **options)
    assert pack_columns(relevant(result.instance).data).most_cells == 4
    assert_lists(result, "set", low, largest_of(low))
    maximal = gapless.sets(rows, threshold=fives[20], maximal=True, **options)
    assert_lists(maximal, "set", truth.maximal(fives[20], None), largest_of(low))
    lowest = gapless.lowest(rows, size=5, top=21, **options)
    assert [part.value for part in lowest.parts] == pytest.approx(fives[:21], abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_a_listing_that_is_not_kept_has_the_same_counts_and_best_few(seed):
    rows, _, options = question(seed, 10, "set")
    kept, passed = (Sets(**options).run(rows, keep_patterns=keep) for keep in (True, False))
    assert passed.patterns is None
    assert passed.details["counts"] == kept.details["counts"]
    most_saved = sorted(kept.patterns.saved, reverse=True)[:10]
    assert [each["saved"] for each in passed.details["best"]] == pytest.approx(most_saved, abs=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("command", "kind"),
    [
        (Sets(threshold=2.2), "set"),
        (Sets(threshold=2.2, maximal=True), "set"),
        (Sets(threshold=2.2, minimal_high=True), "set"),
        (Trees(threshold=2.4, kind="d"), "d-tree"),
        (Trees(threshold=2.4, kind="u"), "u-tree"),
    ],
)
def test_a_stopped_listing_is_a_true_part_and_says_so(command, kind, method):
    rows = np.random.default_rng(1).random((40, 6)) < 0.2
    problem = command.pose(rows)
    whole = command.run(rows)
    expected = {key(kind, pattern) for pattern in whole.patterns}
    ends = set()
    for polls in [0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 10**6]:
        with Budget(max_polls=polls, workers=1) as budget:
            result = solve(problem, budget, "none", method)
        listed = [key(kind, pattern) for pattern in result.patterns]
        assert result.count == len(listed) == len(set(listed))
        assert set(listed) == expected if result.complete else set(listed) <= expected
        assert (result.status == "optimal") == result.complete == (result.stopped is None)
        assert (result.value or 0) <= whole.value <= result.exact.bound
        ends.add(result.complete)
    assert ends == {True, False}


@pytest.mark.parametrize("method", ["auto", "search", "sat"])
def test_few_maximal_sets_among_more_than_2_to_the_40_low_ones(method):
    fair_bits = np.arange(512)[:, None] >> np.arange(3) & 1
    rows = np.hstack([np.eye(512, 45, dtype=int), fair_bits])
    result = gapless.sets(rows, threshold=1, maximal=True, exact=method)
    assert (sorted(result.patterns.sizes), result.status) == ([1, 1, 1, 45], "optimal")
    assert gapless.sets(rows, threshold=1, count=True, exact=method).count == 2**45 - 1 + 3


def test_auto_leaves_a_large_border_to_the_search(monkeypatch):
    rows = np.eye(512, 30, dtype=int)
    options = {"threshold": Truth(rows).entropy(frozenset(range(29))), "maximal": True}
    by_sat = gapless.sets(rows, **options)
    monkeypatch.setattr(set_auto, "_MOST_SAT_CALLS", 3)
    by_search = gapless.sets(rows, **options)
    assert (by_sat.exact.proof, by_search.exact.proof) == ("UNSAT", "exhaustive search")
    assert by_sat.count == by_search.count == 30


def test_a_search_that_outgrows_its_stack_stops_for_memory(monkeypatch):
    monkeypatch.setattr(frames, "_ROOM", 40)
    result = gapless.sets([[1] * 10], threshold=0)
    assert (result.stopped, result.complete) == ("memory", False)
