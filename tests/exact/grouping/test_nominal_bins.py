"""Nominal rows against two columns: the sorted lines, and the search on the Lorenz curve."""

import functools

import numpy as np
import pytest
from brute_force.grouping import groupings, measure, random_rules, table_of, wide_counts
from outcomes import assert_proves
from scipy.special import xlogy

from gapless.core.budget import Budget
from gapless.exact.grouping.one_side import branch_and_bound, lorenz_bound, search
from gapless.heuristics.grouping.binning import binning_lines, coarse_bins
from gapless.heuristics.grouping.shared.one_side import OneSide
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.solving.solve import solve
from gapless.testing import check_solver

IV = "information-value"


def _likelihood(counts, totals):
    return xlogy(counts, counts / counts.sum(1, keepdims=True)).sum(1) / totals.sum() - 0.004


LIKELIHOOD = Measure("likelihood", group=_likelihood, convex=True)


def value(name, table):
    return measure(name, table) if name == IV else _likelihood(np.array(table), np.sum(table)).sum()


def categories(random, rows, cases):
    """Skewed sizes. With few cases, many rows lack a class, and many are alike."""
    while True:
        weights = random.lognormal(0, 1.2, rows)
        sizes = 1 + random.multinomial(cases, weights / weights.sum())
        odds = np.exp(random.normal(random.choice([0, -1]), random.choice([0.5, 2.5]), rows))
        second = random.binomial(sizes, odds / (1 + odds))
        if second.any() and (sizes - second).any():
            return np.column_stack([sizes - second, second])


@functools.cache
def solved(seed):
    """With the best value, and its groups, for each number of groups."""
    random = np.random.default_rng(seed)
    counts = categories(random, 7, random.choice([15, 80, 2000])) * random.choice([1, 1, 0.37])
    rules = random_rules(random, 7, False) if seed % 3 == 0 else Rules(most=2 + seed % 4)
    limits = {"min_share": random.choice([0, 0.05, 0.15]), "min_cell": random.choice([0, 0, 0, 2])}
    problem = GroupingProblem(table_of(counts), IV if seed % 5 else LIKELIHOOD, rules, **limits)
    ranked = sorted(groupings(problem, measure=value), key=lambda each: each[2])
    rows_by_count = {len(rows): rows for rows, _, _ in ranked}
    return problem, {len(rows): found for rows, _, found in ranked}, rows_by_count


def run(problem, **limits):
    with Budget(workers=1, **limits) as budget:
        return solve(problem, budget, "none", "search")


def force_branching(monkeypatch):
    """Even a few rows go to the branch and bound, which must find the optimum itself."""
    monkeypatch.setattr(search, "MOST_TABLED_ROWS", 0)
    monkeypatch.setattr(search, "FEW_ROWS", 0)
    monkeypatch.setattr(search, "improved_bins", lambda *_: ())


@pytest.fixture(params=["corners", "tangents"])
def branching(request, monkeypatch):
    force_branching(monkeypatch)
    if request.param == "tangents":
        monkeypatch.setattr(lorenz_bound, "_MOST_CORNERS", 0)
        monkeypatch.setattr(lorenz_bound, "_LEAST_TANGENTS", 4)


def test_branching_matches_brute_force(branching):
    for seed in range(40):
        problem, best, _ = solved(seed)
        if problem.rows.fewest < 5:
            assert_proves(run(problem), max(best.values(), default=None))


def test_stopped_branching_brackets_the_optimum(branching):
    for seed in range(12):
        problem, best, _ = solved(seed)
        for polls in (8, 20) if best else ():
            result = run(problem, max_polls=polls, effort=2000)
            assert result.value is None or result.value <= max(best.values()) + 1e-9
            assert result.exact.bound is None or result.exact.bound >= max(best.values()) - 1e-9


def test_branching_keeps_the_contract_when_resumed_and_shared_out(monkeypatch):
    counts = categories(np.random.default_rng(4), 10, 3000)
    problem = GroupingProblem(table_of(counts), IV, Rules(most=4), min_share=0.15)
    best = run(problem).value
    force_branching(monkeypatch)
    assert run(problem).exact.tasks
    check_solver(problem, "exact", "search", best, (3, 12))


def test_no_grouping_exceeds_the_bounds(branching):
    for seed in range(40):
        problem, best, rows = solved(seed)
        for count, found in best.items():
            assert found <= (problem.plain_bound() or np.inf) + 1e-9
            bound = lorenz_bound.LorenzBound(OneSide(problem, core_of(problem)))
            lowest, windows = np.zeros(len(bound.mass), int), np.tile([0, np.inf], (count + 1, 1))
            relaxed = bound.relax(lowest, lowest + count - 1, windows, found - 1e-9)
            cells = np.array([problem.table.counts[group].sum(0) for group in rows[count]])
            masses = cells.sum(1)[np.argsort(cells[:, 1] / cells.sum(1))].cumsum()
            assert (relaxed.windows[1:, 0] - 1e-9 <= masses).all()
            assert (masses <= relaxed.windows[1:, 1] + 1e-9).all()


def test_the_bound_holds_for_a_rare_class():
    counts = np.array([[4e9, 9], [1e6, 1], [1e6, 2]])
    problem = GroupingProblem(table_of(counts), IV)
    bound, labels = lorenz_bound.LorenzBound(OneSide(problem, core_of(problem))), np.arange(3)
    relaxed = bound.relax(labels, labels, np.tile([0, np.inf], (4, 1)), -np.inf)
    assert relaxed.bound >= measure(IV, counts.tolist())


@pytest.mark.parametrize("needed", [0, 1])
def test_a_measure_may_need_only_one_class(needed, monkeypatch):
    def divergence(counts, totals):
        p, q = ((counts / totals)[:, column] for column in (1 - needed, needed))
        return np.where(q > 0, xlogy(p, p / q), -np.inf)

    counts = np.array([[0, 1], [23, 0], [0, 1], [1, 0], [0, 1], [0, 1], [14, 0], [1, 2], [1, 0]])
    table = table_of(counts[:, ::-1] if needed else counts)
    own = Measure("divergence", group=divergence, convex=True)
    problem = GroupingProblem(table, own, Rules(fewest=4, most=4), min_share=0.05)
    best = run(problem).value
    force_branching(monkeypatch)
    assert_proves(run(problem), best)


def test_each_group_needs_a_row_that_holds_the_rare_class():
    counts = [[size, size % 5 == 0] for size in range(20, 40)]
    problem = GroupingProblem(table_of(counts), IV, Rules(fewest=5, most=5))
    assert_proves(run(problem, max_polls=300), None)
    rows = branch_and_bound._Rows(OneSide(problem, core_of(problem)))
    lowest = np.zeros(20, int)
    assert rows._may_fill(lowest, lowest + 3, 4)


def test_the_sorted_lines_hold_an_optimum():
    """Without the promise `convex`, the same terms go to the table of all sets."""
    for seed in range(80):
        random = np.random.default_rng(seed)
        counts = categories(random, 9, random.choice([30, 300, 3000]))
        counts[random.choice(9, 4, replace=False), [0, 0, 1, 1]] = 0
        rules = Rules(most=2 + seed % 5)
        unsorted = Measure(IV, group=GroupingProblem(table_of(counts), IV).measure.group)
        best = run(GroupingProblem(table_of(counts), unsorted, rules)).value
        assert_proves(run(GroupingProblem(table_of(counts), IV, rules)), best)


def test_local_trades_rows_that_sorting_keeps_apart():
    counts = categories(np.random.default_rng(4), 12, 3000)
    problem = GroupingProblem(table_of(counts), IV, min_share=0.12)
    lines = binning_lines(problem)
    found = solve(problem, Budget(workers=1), "local", "search")
    assert problem.score(coarse_bins(lines)) + 1e-6 < found.heuristic.value
    assert found.heuristic.value == pytest.approx(found.value)


def test_hundreds_of_rows_are_proven_under_a_least_share():
    counts = categories(np.random.default_rng(1), 300, 5000)
    result = run(
        GroupingProblem(table_of(counts), IV, Rules(most=4), min_share=0.1), max_polls=3000
    )
    assert result.status == "optimal"


@pytest.mark.parametrize("ordinal", [False, True])
def test_counts_of_every_magnitude_keep_their_precision(ordinal, monkeypatch):
    monkeypatch.setattr(search, "FEW_ROWS", 0)
    for seed in range(12):
        counts = wide_counts(np.random.default_rng(seed), 5, 2, 1e18)
        problem = GroupingProblem(table_of(counts), IV, Rules(ordinal=ordinal, most=3))
        best = max((each for *_, each in groupings(problem, exact=True)), default=None)
        assert_proves(run(problem), best)
