"""Sums over row groups, among them the information value, and trends under every measure."""

import functools
import itertools
import math

import numpy as np
import pytest
from brute_force.grouping import (
    MEASURES,
    RANKED_MEASURES,
    TRENDS,
    groupings,
    measure,
    random_counts,
    random_rules,
    table_of,
    trends_of,
)
from outcomes import assert_proves

from gapless.core.budget import Budget
from gapless.core.errors import InputError, InvalidSolutionError
from gapless.exact.grouping.one_side import search
from gapless.heuristics.grouping import binning, divisive, uncompiled
from gapless.heuristics.grouping.shared import interval_dp
from gapless.heuristics.grouping.shared.interval_dp import IntervalDP
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.solving.solve import solve

IV = "information-value"
ORDINAL = Rules(ordinal=True)


def _squares(counts, totals):
    return (counts**2 / totals).sum(1) / counts.sum(1) - 0.03


def _waves(counts, totals):
    return np.where(counts.max(1) % 5 == 4, -np.inf, np.sin((counts**2).sum(1) + totals.max()) - 1)


def _block(share, row_share, col_share):
    return share**2 / row_share - col_share / 50


def _corner(table):
    return math.sin(sum(max(row) ** 2 for row in np.asarray(table).tolist()))


OWN = {
    "squares": Measure("squares", group=_squares, convex=True),
    "waves": Measure("waves", group=_waves, divisor=lambda k, _: 1 + k % 3),
    "blocks": Measure("blocks", block=_block, divisor=lambda k, n: k + 2 * n, vectorized=True),
    "corner": Measure("corner", _corner),
}


def value(name, table):
    if name not in OWN:
        return measure(name, table)
    counts = np.array(table)
    (k, n), total = counts.shape, counts.sum()
    found = {
        "squares": lambda: _squares(counts, counts.sum(0)).sum(),
        "waves": lambda: _waves(counts, counts.sum(0)).sum() / (1 + k % 3),
        "blocks": lambda: (
            _block(counts / total, counts.sum(1)[:, None] / total, counts.sum(0) / total).sum()
            / (k + 2 * n)
        ),
        "corner": lambda: _corner(table),
    }[name]()
    return None if found == -np.inf else found


@functools.cache
def solved(seed, name, has_trend):
    """A third have no constraints but the order. Under a trend, a quarter are transposed."""
    random = np.random.default_rng([seed, *name.encode()])
    width = 2 if has_trend or seed % 4 else 3
    counts = random_counts(random, int(random.integers(4, 8 if width == 2 else 6)), width)
    rows = Rules(ordinal=has_trend or bool(random.random() < 0.4))
    cols = Rules(ordinal=name in RANKED_MEASURES or bool(random.random() < 0.3))
    limits = {}
    if seed % 3:
        rows = random_rules(random, len(counts), rows.ordinal)
        if cols.ordinal and name not in RANKED_MEASURES:
            cols = Rules(ordinal=True, floating=[0])
        limits = {"min_share": random.choice([0, 0.1, 0.2]), "min_cell": random.choice([0, 0, 2])}
    if has_trend:
        limits["trend"] = TRENDS[seed % 5]
        if seed % 4 == 3 and not (name == IV and (rows.fewest > 2 or rows.unmerged)):
            counts, rows, cols = counts.T, cols, rows
    problem = GroupingProblem(table_of(counts), OWN.get(name, name), rows, cols, **limits)
    return problem, optimum(problem)


def optimum(problem, **options):
    return max((each for *_, each in groupings(problem, measure=value, **options)), default=None)


def run(problem, exact="search", heuristic="none", **limits):
    with Budget(workers=1, **limits) as budget:
        return solve(problem, budget, heuristic, exact)


def assert_brackets(result, best):
    if best is None:
        assert result.value is None
    else:
        assert result.status != "infeasible"
        assert result.value is None or result.value <= best + 1e-9
        assert result.exact.bound is None or best <= result.exact.bound + 1e-9


CASES = [(name, False) for name in (IV, "squares", "waves")]
CASES += [(name, True) for name in (*MEASURES, IV, *OWN)]


@pytest.mark.parametrize(("name", "has_trend"), CASES)
def test_solvers_match_brute_force(name, has_trend):
    for seed in range(60 if name == IV else 20):
        problem, best = solved(seed, name, has_trend)
        assert_proves(run(problem), best)
        if seed < (12 if name == IV else 8):
            assert_proves(run(problem, "exhaustive"), best)
        if seed < 8 and not has_trend:
            assert_proves(run(problem, "cpsat"), best)


@pytest.mark.parametrize(("name", "has_trend"), CASES)
def test_a_stopped_solver_brackets_the_optimum(name, has_trend, monkeypatch):
    monkeypatch.setattr(interval_dp, "_BATCH", 8)
    monkeypatch.setattr(interval_dp, "_FEW_GROUPS", 0)
    monkeypatch.setattr(search, "FEW_ROWS", 0)
    for seed in range(8):
        problem, best = solved(seed, name, has_trend)
        assert_proves(run(problem), best)
        for exact, polls in [("search", 0), ("search", 3), ("search", 9), ("exhaustive", 2)]:
            assert_brackets(run(problem, exact, max_polls=polls), best)


@pytest.mark.parametrize(("name", "has_trend"), CASES)
@pytest.mark.parametrize("heuristic", ["greedy", "divisive", "local"])
def test_heuristics_keep_the_rules(name, has_trend, heuristic, monkeypatch):
    monkeypatch.setattr(uncompiled, "_RESTARTS", 0)
    monkeypatch.setattr(binning, "_MOST_SHAKES", 4)
    for seed in range(10 if name == IV else 4 if name in MEASURES else 2):
        problem, best = solved(seed, name, has_trend)
        found = run(problem, "none", heuristic).value
        assert (found is None) == (best is None)
        assert found is None or found <= best + 1e-9


def test_the_solution_names_the_narrowest_trend():
    for seed in range(30):
        problem, best = solved(seed, IV, True)
        if best is not None:
            solution = run(problem).solution
            holding = trends_of(problem, solution["rows"], solution["cols"])
            assert solution["trend"] == (problem.trend if seed % 5 < 2 else holding[0])
            assert problem.allows(problem.parse(solution))
            with pytest.raises(InvalidSolutionError, match="trend"):
                problem.parse(solution | {"trend": "best"})


def test_equal_rates_fit_any_trend():
    table = table_of(np.array([[1, 2], [3, 6], [7, 14], [5, 1]]) / 7)
    problem = GroupingProblem(table, IV, Rules(ordinal=True, unmerged=True), trend="falling")
    assert run(problem).status == "optimal"


@pytest.mark.parametrize(
    ("width", "rows", "options", "cause"),
    [
        (2, Rules(), {"trend": "rising"}, "--ordinal rows"),
        (3, ORDINAL, {"trend": "rising"}, "two classes"),
        (2, ORDINAL, {"trend": "up"}, "one of"),
        (3, ORDINAL, {"cols": Rules(unmerged=True)}, "needs 2 column groups"),
    ],
)
def test_a_request_that_cannot_be_met_names_its_cause(width, rows, options, cause):
    with pytest.raises(InputError, match=cause):
        GroupingProblem(table_of(np.ones((4, width))), IV, rows, **options)


def test_a_least_share_does_not_rule_out_a_rare_class():
    problem = GroupingProblem(table_of([[400, 1], [300, 2], [300, 9]]), IV, min_share=0.2)
    assert run(problem).status == "optimal"


def test_cpsat_refuses_a_trend():
    with pytest.raises(InputError, match="no model of --trend"):
        run(solved(0, "cramer", True)[0], "cpsat")


@pytest.mark.parametrize(
    ("group", "cause"),
    [
        (lambda counts, _: counts, "gave the shape"),
        (lambda counts, _: counts[:, 0] * np.nan, "gave nan"),
        (lambda counts, _: counts[:, 9], "raised IndexError"),
    ],
)
def test_a_faulty_term_is_reported(group, cause):
    with pytest.raises(InputError, match=cause):
        run(GroupingProblem(table_of(np.ones((4, 2))), Measure("mine", group=group)))


def test_the_unmerged_table_bounds_nothing_with_too_many_columns():
    def first_two(counts, totals):
        return _squares(counts[:, :2] + 1e-300, totals[:2]) + 0.03

    own = Measure("two", group=first_two, columns=2, monotone=True)
    problem = GroupingProblem(table_of([[5, 5, 0], [5, 5, 9]]), own)
    assert_proves(run(problem), own.of(np.array([[10.0, 0], [10, 9]])))


def test_a_promised_bound_cannot_change_the_table():
    own = Measure("squares", group=_squares, bound=lambda counts: counts.fill(9) or 9)
    problem = GroupingProblem(table_of([[5, 1], [2, 7]]), own)
    assert_proves(run(problem), value("squares", [[5, 1], [2, 7]]))


def test_each_table_of_a_batch_has_its_own_totals():
    tables = np.array([[[5.0, 1], [2, 7]], [[1, 5], [1, 8]]])
    values = OWN["squares"].of_each(tables / 15, tables[0])
    assert values == pytest.approx([value("squares", table) for table in tables])


def test_divisive_splits_the_columns_that_the_measure_needs(monkeypatch):
    monkeypatch.delattr(divisive, "any_feasible")
    problem = GroupingProblem(table_of([[9, 1, 8], [2, 7, 1], [5, 5, 4]]), IV)
    assert run(problem, "none", "divisive").value == pytest.approx(optimum(problem))


def test_a_note_says_what_is_amiss_with_the_classes():
    assert "swap" in run(GroupingProblem(table_of(np.ones((2, 4))), IV)).notes[-1]
    result = run(GroupingProblem(table_of([[3, 0], [0, 4], [0, 2]]), IV))
    assert result.status == "infeasible"
    assert result.notes == ["every group needs both classes, but 0 is in only 1 row"]


def test_local_keeps_a_trend_along_the_columns_under_constraints():
    table = table_of([[9, 13, 26, 11, 27, 23], [18, 1, 14, 1, 35, 24]])
    problem = GroupingProblem(table, "tschuprow", cols=ORDINAL, min_cell=8, trend="rising")
    assert run(problem, "none", "local").value == pytest.approx(optimum(problem))


@pytest.mark.parametrize(
    ("name", "sizes", "cells"),
    [("gamma", [8, 6, 1, 1], [6, 1]), ("somers-d", [8, 5, 2, 2], [2, 5])],
)
def test_rounding_in_equal_rates_does_not_hide_a_tiny_group(name, sizes, cells):
    table = table_of([*np.outer(sizes, cells) / 7, [1e-17, 0]])
    problem = GroupingProblem(table, name, ORDINAL, ORDINAL, trend="best")
    assert_proves(run(problem), max(each for *_, each in groupings(problem, exact=True)))


def long_line(rows, seed=0):
    random = np.random.default_rng(seed)
    cases = 1 + random.poisson(8, rows)
    second = random.binomial(cases, 0.35 + 0.2 * np.sin(np.linspace(0, 4, rows)))
    return np.column_stack([cases - second, second])


@pytest.mark.parametrize("trend", [None, *TRENDS])
def test_a_longer_line_matches_exhaustion(trend):
    rules = Rules(ordinal=True, floating=[3], most=4)
    problem = GroupingProblem(table_of(long_line(22)), IV, rules, min_share=0.1, trend=trend)
    assert_proves(run(problem), run(problem, "exhaustive").value)


@pytest.mark.parametrize("trend", TRENDS)
def test_the_fronts_keep_every_cut_that_may_win(trend):
    """With terms at random and odds that are close, the best cut of a prefix seldom goes on."""
    for seed in range(15):
        random = np.random.default_rng(seed)
        counts, terms = random.integers(80, 88, (8, 2)), random.normal(1, 1, (9, 9))
        problem, best = GroupingProblem(table_of(counts), IV, ORDINAL), -np.inf
        for chosen in itertools.product([False, True], repeat=7):
            ends = list(itertools.pairwise([0, *(1 + np.flatnonzero(chosen)), 8]))
            total = sum(terms[each] for each in ends)
            if total > best and trend in trends_of(problem, [range(*each) for each in ends], None):
                best = total
        program = IntervalDP(counts, 8, lambda each, terms=terms: terms[each.start, each.end])
        assert program.best(trend).value == pytest.approx(best)


def test_the_chords_of_tau_b_are_refined():
    for seed in range(25):
        counts = np.random.default_rng(seed).integers(1, 7, (7, 2)) ** 3
        problem = GroupingProblem(table_of(counts), "tau-b", ORDINAL, ORDINAL, trend="best")
        assert_proves(run(problem), run(problem, "exhaustive").value)


def test_the_heuristics_come_close_on_a_long_line(monkeypatch):
    monkeypatch.setattr(binning, "_COARSE_CUTS", 48)
    problem = GroupingProblem(table_of(long_line(400)), IV, ORDINAL, min_share=0.05, trend="best")
    best = run(problem).value
    assert 0.8 * best < run(problem, "none", "greedy").value <= best + 1e-9
    assert 0.99 * best < run(problem, "none", "local").value <= best + 1e-9


def test_rows_that_lack_a_class_take_the_smallest_anchor(monkeypatch):
    """The best first group skips the row with the next odds, so it is no interval."""
    monkeypatch.setattr(search, "FEW_ROWS", 0)
    counts = [[900, 0], [500, 20], [3, 1], [40, 40], [1, 4], [8, 300], [0, 70]]
    problem = GroupingProblem(table_of(counts), IV, Rules(most=4))
    assert_proves(result := run(problem), optimum(problem))
    assert [0, 2] in result.solution["rows"]
