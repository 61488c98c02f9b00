"""Grouping over the whole range of counts, against exact arithmetic."""

import functools
import itertools

import numpy as np
import pytest
from brute_force.crossed import Case
from brute_force.exact import exactly
from brute_force.grouping import (
    BLOCK_MEASURES,
    MEASURES,
    measure,
    optimum,
    table_of,
    wide_counts,
    wide_problem,
)
from outcomes import assert_proves

import gapless
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.precision import MOST_RATIO
from gapless.exact.grouping import search
from gapless.exact.grouping.by_shape import completion, group_scores, peeling, plans
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.solving.solve import solve

LIMITS = {"workers": 1}


@functools.cache
def solved(seed, name):
    problem = wide_problem(seed, name, MOST_RATIO, (4, 4) if seed % 4 else (5, 3))
    return problem, optimum(problem, exact=True)


@functools.cache
def crossed(seed):
    case = Case(seed, constrained=seed % 2).widened(seed, MOST_RATIO)
    return case.problem(), case.optimum()


def run(problem, exact="search", heuristic="none", **limits):
    with Budget(**LIMITS | limits) as budget:
        return solve(problem, budget, heuristic, exact)


def assert_brackets(result, best):
    if best is None:
        assert result.value is None
    else:
        assert (result.value or 0) - 1e-9 <= best <= result.exact.bound + 1e-9
    assert (result.status in ("optimal", "infeasible")) == (result.stopped is None)


@pytest.fixture
def in_tiny_steps(monkeypatch):
    """Makes small tables take the paths of large ones, with no help from the local search."""
    monkeypatch.setattr(search, "_climb", lambda *_: iter(()))
    monkeypatch.setitem(LIMITS, "effort", 2000)
    monkeypatch.setattr(group_scores, "_FEW_ROWS", 0)
    monkeypatch.setattr(plans, "_FEW_PARTITIONS", 0.5)


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize(("exact", "count"), [("search", 24), ("exhaustive", 12), ("cpsat", 6)])
def test_solvers_match_exact_arithmetic(name, exact, count):
    if exact == "cpsat" and name in BLOCK_MEASURES:
        count = 24
    for seed in range(count):
        problem, best = solved(seed, name)
        assert_proves(run(problem, exact), best)


@pytest.mark.parametrize("name", BLOCK_MEASURES)
@pytest.mark.parametrize("path", ["tabled", "peeled", "priced", "bounded"])
@pytest.mark.usefixtures("in_tiny_steps")
def test_every_path_matches_exact_arithmetic(name, path, monkeypatch):
    monkeypatch.setattr(search, "MOST_GRID_BLOCKS", 0)
    if path in ("peeled", "priced"):
        monkeypatch.setattr(plans, "FEW_COLUMNS", 0)
    if path == "priced":
        monkeypatch.setattr(peeling, "PRICED_ATOMS", range(99))
        monkeypatch.setattr(peeling, "TRIAL_EFFORT", 0)
    if path == "bounded" and name in ("tschuprow", "cramer"):
        monkeypatch.setattr(completion.Completion, "_patience", lambda _: 1)
    for seed in range(24):
        problem, best = solved(seed, name)
        assert_proves(run(problem), best)


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize("heuristic", ["greedy", "divisive", "local"])
def test_a_heuristics_value_is_that_of_its_groups(name, heuristic):
    for seed in range(12):
        problem, _ = solved(seed, name)
        if (result := run(problem, "none", heuristic)).best is not None:
            merged = exactly(problem.merged(result.best)).tolist()
            assert result.value == pytest.approx(float(measure(name, merged)), abs=1e-12)


@pytest.mark.parametrize("name", ["gk-tau", "theil-u", "gamma", "tau-b", "somers-d"])
def test_the_greedy_stops_only_where_no_merge_helps(name):
    ordinal = Rules(ordinal=True)
    for seed in range(20):
        counts = wide_counts(np.random.default_rng(seed), 4, 4, MOST_RATIO)
        problem = GroupingProblem(table_of(counts), name, ordinal, ordinal)
        result = run(problem, "none", "greedy")
        groups = problem.numbered(result.best)
        for side, each in enumerate(groups):
            for cut in range(each.max() if each.max() > 1 else 0):
                merged = groups._replace(**{groups._fields[side]: each - (each > cut)})
                assert problem.score(merged) <= result.value + 1e-8


@pytest.mark.parametrize("seed", range(24))
def test_crossed_predictors_match_exact_arithmetic(seed):
    problem, best = crossed(seed)
    for heuristic in ("none", "greedy"):
        assert_proves(run(problem, heuristic=heuristic), best)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.usefixtures("in_tiny_steps")
def test_a_stopped_search_brackets_the_optimum(name, workers):
    for seed, polls in itertools.product(range(8), (0, 2, 5, 11, 30)):
        problem, best = solved(seed, name)
        assert_brackets(run(problem, workers=workers, max_polls=polls), best)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("in_tiny_steps")
def test_a_stopped_crossed_search_brackets_the_optimum(workers):
    for seed, polls in itertools.product(range(8), (0, 3, 12, 50, 200)):
        problem, best = crossed(seed)
        assert_brackets(run(problem, workers=workers, max_polls=polls), best)


@pytest.mark.parametrize("name", BLOCK_MEASURES)
def test_the_order_of_rows_and_columns_changes_no_optimum(name):
    for seed in range(12):
        random = np.random.default_rng(seed)
        counts = wide_counts(random, 12, 2 + seed % 3, MOST_RATIO)
        tables = counts, counts[random.permutation(12), ::-1]
        first, second = (run(GroupingProblem(table_of(t), name, Rules(most=3))) for t in tables)
        assert_proves(second, first.value)


@pytest.mark.parametrize("step", [1, -1])
def test_rows_whose_rates_all_round_to_one(step):
    counts = np.array([[6e15, 3], [1e15, 2], [9e15, 1], [8e15, 2], [3e15, 0]])[:, ::step]
    result = gapless.group(counts, measure="theil-u", max_shape="3x2")
    assert (result.status, result.value) == ("optimal", pytest.approx(0.0118502, abs=5e-8))


@pytest.mark.parametrize("name", ["gk-tau", "theil-u"])
@pytest.mark.usefixtures("in_tiny_steps")
def test_a_rare_class_on_either_side(name):
    for seed in range(20):
        random = np.random.default_rng(seed)
        common = random.integers(1, 10, 6) * 10.0 ** random.integers(12, 19)
        counts = np.column_stack([common, random.integers(1, 5, 6)])[:, :: (-1) ** seed]
        problem = GroupingProblem(table_of(counts), name, Rules(most=3))
        assert_proves(run(problem), optimum(problem, exact=True))


def nearly_independent(random):
    """Two rows tell the columns apart. Once they merge, only a few cases in 10^9 do."""
    return np.array([[3, 0], [0, 3], [1, 1], [2, 2], [1, 1]]) * 2e8 + random.integers(1, 9, (5, 2))


@pytest.mark.parametrize("exact", ["search", "exhaustive", "cpsat"])
@pytest.mark.usefixtures("in_tiny_steps")
def test_a_tiny_optimum_that_is_left_of_a_large_gain(exact):
    rows = Rules(most=2, apart=[[0, 2], [1, 2]])
    for seed in range(12):
        counts = nearly_independent(np.random.default_rng(seed))
        problem = GroupingProblem(table_of(counts), "cramer", rows)
        assert_proves(run(problem, exact), optimum(problem, exact=True))


def test_a_tiny_optimum_of_crossed_predictors():
    for seed in range(12):
        case, random = Case(seed, constrained=False), np.random.default_rng(seed)
        case.measure, case.shape, case.exact = "cramer", Rules(most=2), True
        case.rows = np.array(list(np.ndindex(5, 2, 2)))
        case.values = [list(range(size)) for size in (5, 2, 2)]
        case.weights = np.stack([nearly_independent(random) for _ in range(2)], axis=1).ravel()
        case.rules = [Rules(apart=[[0, 2], [1, 2]]), Rules(), Rules()]
        assert_proves(run(case.problem()), case.optimum())


@pytest.mark.parametrize("name", ["gk-tau", "theil-u"])
def test_rows_that_a_running_sum_loses_do_not_swamp_a_rare_column(name):
    counts = np.zeros((5000, 2))
    counts[:, 0] = 5000
    counts[0], counts[1] = (4.9e19, 0), (0, 1)
    counts[2, 1] = 1
    result = run(GroupingProblem(table_of(counts), name, Rules(ordinal=True, most=3)))
    cells = exactly(counts)
    best = [cells[0], cells[1], cells[2:].sum(0)], [cells[0], cells[1:3].sum(0), cells[3:].sum(0)]
    assert_proves(result, max(float(measure(name, table)) for table in best))


@pytest.mark.parametrize(
    ("counts", "what"),
    [
        ([[5, 3, 2], [5e40, 2, 2], [4e40, 3, 1], [8e40, 7, 4], [3, 0, 4]], "row"),
        ([[1, 1e21], [2, 1e21]], "column"),
        ([[1e-300, 1e-300], [1e300, 1e300]], "row"),
    ],
)
def test_a_table_past_the_range_is_refused(counts, what):
    with pytest.raises(InputError, match=f"^a {what} holds less than 1e-20 of the total"):
        gapless.group(counts, measure="theil-u", ordinal="rows", max_shape="2x2")


def test_crossed_predictors_past_the_range_are_refused():
    case = Case(0, constrained=False)
    case.weights[0] = 1e30
    with pytest.raises(InputError, match="holds less than 1e-20 of the total"):
        case.problem()


def test_single_cells_and_the_scale_have_no_limit():
    counts = np.array([[3, 1e-200, 1], [1, 5, 2], [1e-90, 2, 7]])
    for scale in (1e-100, 1, 1e307):
        problem = GroupingProblem(table_of(counts * scale), "theil-u")
        assert_proves(run(problem), optimum(problem, exact=True))
