"""Stopped rankings and listings claim no more than they know, and no less than they show."""

import threading
from itertools import product

import numpy as np
import pytest
from brute_force.entropy import Truth, key

import gapless
from gapless.commands.lowest import Lowest
from gapless.commands.sets import Sets
from gapless.commands.trees import Trees
from gapless.core.budget import Budget
from gapless.core.errors import SolverError
from gapless.exact.entropy.collector import Collector
from gapless.problems.entropy.patterns import Pattern

ROWS = np.random.default_rng(1).random((60, 6)) < np.linspace(0.1, 0.4, 6)


def stopped(command, rows, polls, workers):
    with Budget(max_polls=polls, workers=workers) as budget:
        return command.solve(command.pose(rows), budget)


def with_equal_rare_columns():
    rows = ROWS.copy()
    rows[:, :2] = (np.arange(len(rows)) == 0)[:, None]
    return rows


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    "options",
    [
        {"size": 2},
        {"size": 4},
        {"size": 3, "highest": True},
        {"size": 2, "kind": "d-tree", "exact": "cpsat"},
        {"size": 4, "kind": "d-tree"},
        {"size": 4, "kind": "u-tree"},
    ],
)
def test_every_rank_of_a_stopped_run_is_true(options, workers):
    rows, command = with_equal_rare_columns(), Lowest(top=5, **options)
    sign = -1 if command.highest else 1
    costs = sorted(sign * each for each in Truth(rows).scores(command.kind, command.size).values())
    statuses = set()
    for polls in [*range(0, 16, 3), *range(16, 200, 15), 10**6][:: 1 + 2 * ("exact" in options)]:
        result = stopped(command, rows, polls, workers)
        statuses.add(result.status)
        assert (result.status, bool(result.stopped)) in [("optimal", False), ("feasible", True)]
        if result.status == "optimal":
            assert [part.status for part in result.parts] == ["optimal"] * 5
        assert len({key(command.kind, part.solution) for part in result.parts}) == len(result.parts)
        for part, cost in [(result, costs[0]), *zip(result.parts, costs, strict=False)]:
            assert sign * part.exact.bound - 1e-9 <= cost <= sign * part.value + 1e-9
            assert (part.status == "optimal") == (part.stopped is None)
    assert statuses == {"optimal", "feasible"}


def test_a_first_rank_that_meets_the_plain_bound_does_not_close_the_run():
    result = gapless.lowest(with_equal_rare_columns(), size=2, top=5, time_limit=0)
    assert (result.status, result.stopped) == ("feasible", "time")
    assert result.exact.bound == pytest.approx(result.value, abs=1e-12)
    assert result.parts[0].status == "optimal"
    assert "top" not in result.details


def test_a_solver_that_ranks_nothing_proves_only_the_first_rank():
    def first_only(problem, best, budget):
        best.prove_exhausted("a claim about the first rank")

    result = gapless.lowest(with_equal_rare_columns(), size=2, top=5, exact=first_only)
    assert (result.status, [part.status for part in result.parts]) == ("feasible", ["optimal"])


def test_fewer_patterns_than_ranks_make_a_whole_ranking():
    result = gapless.lowest(ROWS[:, :3], size=2, top=5)
    assert (result.status, len(result.parts)) == ("optimal", 3)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("method", ["search", "levelwise", "sat"])
@pytest.mark.parametrize("kind", ["set", "d-tree", "u-tree"])
def test_a_stopped_listing_counts_what_it_shows_and_no_more_than_there_is(kind, method, workers):
    low = Truth(ROWS).low(kind, 2.2, 4)
    sizes = [len(nodes) for nodes, _ in low]
    for count, polls in product([False, True], [0, 2, 4, 7, 12, 20, 35, 60]):
        options = {"threshold": 2.2, "max_size": 4, "exact": method, "count": count}
        command = Sets(**options) if kind == "set" else Trees(kind=kind, **options)
        result = stopped(command, ROWS, polls, workers)
        shown = [result.solution, result.heuristic.solution, *result.details.get("best", [])]
        assert len({key(kind, each) for each in shown}) <= result.count <= len(low)
        assert result.value <= max(sizes) <= result.exact.bound
        counts = {int(size): number for size, number in result.details["counts"].items()}
        assert (sum(counts.values()), max(counts)) == (result.count, result.value)
        assert all(number <= sizes.count(size) for size, number in counts.items())
        if not count:
            listed = {key(kind, each) for each in result.patterns}
            assert len(listed) == result.count
            assert listed <= set(low)


def test_no_time_at_all_counts_the_attributes_that_qualify_alone():
    result = gapless.trees(ROWS, kind="u", threshold=2.2, count=True, time_limit=0)
    assert (result.count, result.complete) == (6, False)


@pytest.mark.parametrize("exact", ["none", lambda problem, best, budget: None])
def test_a_listing_that_no_solver_counts_has_the_pattern_that_it_shows(exact):
    options = {"threshold": 2.2, "exact": exact}
    for result in (gapless.sets(ROWS, **options), gapless.trees(ROWS, kind="d", **options)):
        assert (result.count, result.complete, result.notes) == (1, False, [])
    assert gapless.sets(ROWS, maximal=True, **options).count == 1
    assert gapless.sets(ROWS, minimal_high=True, **options).count == 0
    assert gapless.sets(ROWS, threshold=0, exact=exact).count == 0


@pytest.mark.parametrize("method", ["search", "levelwise"])
@pytest.mark.parametrize("kind", ["set", "u-tree"])
def test_a_solver_that_is_left_behind_keeps_its_counts(kind, method, monkeypatch):
    options = {"threshold": 3, "exact": method, "heuristic": "none"}
    command = Sets(**options) if kind == "set" else Trees(kind=kind, **options)
    whole, flush = command.run(ROWS), Collector.flush
    released, shown = threading.Event(), []

    def flush_and_hang(collector):
        flush(collector)
        shown[:] = [score for batch in collector.saved().kept for score in batch.scores]
        if len(shown) > 10:
            collector.budget.stop("time")
            released.wait()

    monkeypatch.setattr(Collector, "flush", flush_and_hang)
    result = stopped(command, ROWS, None, workers=1)
    found = len(shown)
    released.set()
    assert not result.complete
    assert 10 < found == len(result.patterns) == result.count <= whole.count
    assert sum(result.details["counts"].values()) == result.count


def test_a_users_solver_streams_beside_a_users_heuristic(tmp_path):
    def singles(problem, best, budget):
        problem.stream([Pattern((attribute,)) for attribute in range(problem.size)])
        best.listing.count, best.listing.complete = problem.size, True

    options = {"threshold": 1, "max_size": 1, "exact": singles}
    assert list(gapless.iter_sets(ROWS, **options)) == [
        gapless.sets(ROWS, **options).instance.describe(Pattern((each,))) for each in range(6)
    ]
    out = tmp_path / "sets.jsonl"
    result = gapless.sets(ROWS, out=out, heuristic=lambda problem: Pattern((0,)), **options)
    assert (result.status, result.count, len(out.read_text().splitlines())) == ("optimal", 6, 6)
    assert result.instance.sink is None


def test_a_solver_that_streams_nothing_does_not_pass_for_an_empty_listing(tmp_path):
    options = {"threshold": 1, "exact": lambda problem, best, budget: None}
    result = gapless.sets(ROWS, out=tmp_path / "sets.csv", **options)
    assert result.notes == ["the solver streamed only 0 patterns"]
    with pytest.raises(SolverError, match="did not complete"):
        list(gapless.iter_sets(ROWS, **options))
