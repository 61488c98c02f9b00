"""The exact solvers for mdl against brute force, to the end and stopped."""

from functools import cache

import numpy as np
import pytest
from brute_force.grouping import table_of
from brute_force.mdl import optimum, planted_counts, random_problem, trend_problem

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.mdl import both_sides, choosing, clustering, cutting, pricing
from gapless.exact.grouping.mdl import search as searching
from gapless.exact.grouping.mdl.exhaustive import exhaustive
from gapless.exact.grouping.mdl.search import exceeds, search
from gapless.exact.grouping.mdl.sides import Side
from gapless.heuristics.grouping.mdl import trend
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.side import Rules
from gapless.testing import check_solver

LONG_ROWS = Side, "is_tabulated", property(lambda side: side.core.flipped)
LONG_COLS = Side, "is_tabulated", property(lambda side: not side.core.flipped)
# Each makes a small table take the way of a hard one.
WAYS = {
    "diagrams": [],
    "divided listings": [(both_sides, "MOST_EDGES", 7), (both_sides, "_COSTLY_CHOOSING", 0)],
    "branching": [(choosing, "_RIDGE", 1e9), (both_sides, "STALLED", 1e-9)],
    "dolls and counted cuts": [LONG_ROWS, (pricing, "ALWAYS_BOXED", 0)],
    "boxes and priced cuts": [
        LONG_COLS,
        (pricing, "ALWAYS_BOXED", 2),
        (cutting, "FIRST_COUNTED", 1),
        (cutting, "MOST_PLAIN_ROUNDING", 0),
    ],
}


@pytest.fixture(autouse=True)
def _no_local_search(monkeypatch):
    """It would find the optimum, and hide a bound that is too tight."""
    monkeypatch.setattr(searching, "FEW_CATEGORIES", 10**9)


@pytest.fixture(params=WAYS)
def way(request, monkeypatch):
    for change in WAYS[request.param]:
        monkeypatch.setattr(*change)


@cache
def solved(seed):
    problem = random_problem(seed)
    return problem, optimum(problem)


def run(solver, problem, cutoff=None, **limits):
    best = Incumbent(problem, cutoff=cutoff)
    solver(problem, best, Budget(workers=1, **limits))
    return best


def assert_proves(best, expected):
    assert best.closed
    assert best.infeasible == (expected is None)
    assert best.value == pytest.approx(expected, abs=1e-7)


def assert_valid(best, expected):
    if expected is not None:
        assert not best.infeasible
        assert best.bound >= expected - 1e-7


def planted(seed, rows, cols, cases, ordinal=False, **constraints):
    counts = 1 + planted_counts(np.random.default_rng(seed), rows, cols, cases)
    sides = Rules(ordinal=ordinal, fewest=1), Rules(fewest=1)
    return MdlProblem(table_of(counts), "mdl", *sides, **constraints)


@pytest.mark.usefixtures("way")
def test_search_proves_the_optimum():
    for seed in range(25):
        problem, expected = solved(seed)
        assert_proves(run(search, problem), expected)


@pytest.mark.usefixtures("way")
def test_no_bound_cuts_off_an_optimum_that_barely_wins():
    for seed in range(45):
        problem, expected = solved(seed)
        if expected is not None:
            assert_proves(run(search, problem, cutoff=expected - 1e-5), expected)


@pytest.mark.usefixtures("way")
def test_a_stopped_search_has_a_valid_bound():
    for seed in range(7):
        problem, expected = solved(seed)
        for polls in (0, 5, 15, 40):
            assert_valid(run(search, problem, max_polls=polls, effort=100_000), expected)


@pytest.mark.parametrize("way", ["branching", "dolls and counted cuts"], indirect=True)
@pytest.mark.usefixtures("way")
def test_the_contract_holds_on_two_workers_and_from_checkpoints():
    problem = planted(1, 5, 3, 300)
    check_solver(problem, "exact", search, optimum(problem), stops=(3, 20))


@pytest.mark.parametrize("seed", range(6))
def test_a_long_side_agrees_with_the_diagrams(seed, monkeypatch):
    ordinal = seed % 3 == 2
    problem = planted(
        seed, 40 if ordinal else 13, 2 + seed % 2, 900, ordinal, min_cell=seed // 3 * 30
    )
    expected = run(search, problem).value
    for change in (LONG_ROWS, *WAYS["boxes and priced cuts"][1:]):
        monkeypatch.setattr(*change)
    assert_proves(run(search, problem), expected)


@pytest.mark.parametrize("long_line", [1000, 2])
def test_a_trend_is_proven_with_or_without_a_coarse_start(long_line, monkeypatch):
    monkeypatch.setattr(trend, "LONG_LINE", long_line)
    monkeypatch.setattr(trend, "COARSE_LINE", 3)
    for seed in range(20):
        expected = optimum(problem := trend_problem(seed, size=6))
        assert_proves(run(search, problem), expected)
        assert_valid(run(search, problem, max_polls=seed % 5), expected)


def test_a_long_line_under_a_trend_has_a_good_answer_early():
    halves = np.arange(5000) // 2500
    counts = 1 + 2 * np.eye(2)[halves]
    problem = MdlProblem(
        table_of(counts), "mdl", Rules(ordinal=True, fewest=1), Rules(fewest=1), trend="rising"
    )
    best = run(search, problem, max_polls=20)
    assert not best.closed
    assert best.value == pytest.approx(problem.score((halves, [0, 1])))


def test_a_listing_that_gives_up_leaves_its_bound(monkeypatch):
    problem = planted(0, 6, 2, 400)
    monkeypatch.setattr(*LONG_ROWS)
    monkeypatch.setattr(clustering, "MOST_LISTED_CELLS", 0)
    best = run(search, problem)
    assert not best.closed
    assert_valid(best, optimum(problem))


def test_two_long_sides_get_a_better_bound_than_with_no_time(monkeypatch):
    monkeypatch.setattr(Side, "is_tabulated", False)
    improved = 0
    for seed in range(0, 36, 3):
        problem, expected = solved(seed)
        best = run(search, problem, cutoff=expected - 1e-5)
        assert_valid(best, expected)
        improved += best.bound < run(search, problem, max_polls=0).bound - 0.1
    assert improved >= 3


def test_a_large_table_has_a_bound_with_no_time():
    problem = planted(0, 400, 30, 100_000)
    best = run(search, problem, max_polls=0)
    assert best.value == 0 < best.bound < problem.cases * np.log2(30)


def test_exhaustive_proves_the_optimum_or_a_bound():
    for seed in range(10):
        problem, expected = solved(seed)
        assert_proves(run(exhaustive, problem), expected)
        assert_valid(run(exhaustive, problem, max_polls=2), expected)


def test_exceeds_tells_whether_a_value_is_beaten():
    for seed in range(15):
        problem, expected = solved(seed)
        for value in (-3.0, 0.5) if expected is None else (expected - 1e-6, expected + 1e-6):
            is_beaten = expected is not None and expected > value
            assert exceeds(problem, value, Budget(workers=1), 60) is is_beaten


def test_more_categories_apart_than_groups_take_no_search():
    counts = 1 + planted_counts(np.random.default_rng(0), 40, 2, 3000)
    problem = MdlProblem(table_of(counts), "mdl", Rules(apart=[[0, 1, 2]], most=2))
    assert run(search, problem, max_polls=0).infeasible


@pytest.mark.parametrize("ordinal", [False, True])
def test_a_long_side_tells_near_ties_apart_among_a_trillion_cases(ordinal, monkeypatch):
    """The middle row suits either end, to within less than the plain terms' last digit."""
    monkeypatch.setattr(*LONG_ROWS)
    for lean in range(-40, 41, 10):
        leans = np.array([3e6, 3e6, lean, -3e6, -3e6])
        counts = 9e10 + np.column_stack([leans, -leans])
        problem = MdlProblem(table_of(counts), "mdl", Rules(ordinal=ordinal, most=2))
        rivals = [problem.score(([0, 0, middle, 1, 1], [0, 1])) for middle in (0, 1)]
        assert_proves(run(search, problem), max(rivals))


@pytest.mark.filterwarnings("error")
def test_a_long_side_takes_a_row_that_vanishes_in_the_running_sums(monkeypatch):
    monkeypatch.setattr(*LONG_ROWS)
    counts = np.array([[9e10, 1e10], [1e-7, 1e-7], [1e10, 9e10]])
    problem = MdlProblem(table_of(counts), "mdl", Rules(ordinal=True))
    assert run(search, problem).closed
