"""A user's measures, friendly and hostile, under every solver and against brute force."""

import copy
import functools
import math

import numpy as np
import pandas as pd
import pytest
from brute_force import crossed
from brute_force.grouping import groupings, random_problem, table_of
from outcomes import assert_proves

import gapless
from gapless.commands.group_frontier import solve_shapes
from gapless.commands.group_permutations import permutation_test
from gapless.commands.induce import Induce
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.by_blocks import own_measure
from gapless.exact.grouping.search import exceeds
from gapless.instances.generators.grouping import noise
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.problems.grouping.solution import Grouping
from gapless.problems.induction.problem import InductionProblem
from gapless.solving.solve import solve


def information(p, row, col):
    return p * math.log2(p / (row * col)) if p else 0.0


def information_value(counts):
    if counts.shape[1] != 2 or not counts.all():
        return None
    p, q = (counts / counts.sum(0)).T
    return ((p - q) * np.log(p / q)).sum()


TSCHUPROW = Measure(
    "own t",
    block=lambda p, row, col: (p - row * col) ** 2 / (row * col),
    divisor=lambda rows, cols: math.sqrt((rows - 1) * (cols - 1)),
    transform=math.sqrt,
    monotone=True,
)
SUMS = [
    TSCHUPROW,
    Measure("information", block=information, monotone=True),
    Measure("negative", block=lambda p, row, col: -5 - information(p, row, col)),
    Measure(
        "wavy",
        block=lambda p, row, col: 1e4 * math.sin(40 * p + 9 * row) * col,
        divisor=lambda rows, cols: 1 + (rows + 2 * cols) % 3,
    ),
    Measure(
        "picky",
        block=lambda p, row, col: p / row - 2 * col if p and row < 0.8125 else None,
        transform=lambda total: total**3 - 7,
    ),
    Measure("flat", block=lambda p, row, col: p),
]
FUNCTIONS = [
    Measure("information value", information_value),
    Measure("range", lambda counts: np.ptp(counts.sum(1)) - 30 * counts.max() / len(counts)),
]
each_measure = pytest.mark.parametrize("measure", SUMS + FUNCTIONS, ids=lambda each: each.name)
SEEDS = range(20)


def by_definition(measure, table):
    counts = np.array(table, dtype=float)
    if measure.function:
        return measure.function(counts)
    total, rows, cols = counts.sum(), counts.sum(1), counts.sum(0)
    terms = [
        measure.block(count / total, rows[i] / total, cols[j] / total)
        for (i, j), count in np.ndenumerate(counts)
    ]
    if None in terms:
        return None
    quotient = sum(terms) / (measure.divisor(*counts.shape) if measure.divisor else 1)
    return measure.transform(quotient) if measure.transform else quotient


@functools.cache
def solved(seed, measure):
    like = random_problem(seed, "tschuprow")
    limits = {"min_share": like.min_share, "min_cell": like.min_cell}
    problem = GroupingProblem(like.table, measure, *like.rules, **limits)
    every = groupings(problem, measure=lambda _, table: by_definition(measure, table))
    return problem, max((value for *_, value in every), default=None)


def run(problem, heuristic="none", exact="none", **limits):
    with Budget(workers=1, **limits) as budget:
        return solve(problem, budget, heuristic, exact)


@each_measure
@pytest.mark.parametrize(("exact", "count"), [("auto", 20), ("exhaustive", 8), ("cpsat", 6)])
def test_solvers_match_brute_force(measure, exact, count):
    if exact == "cpsat" and measure.function:
        with pytest.raises(InputError, match="use --exact search or exhaustive"):
            run(solved(0, measure)[0], exact=exact)
        return
    for seed in SEEDS[:count]:
        problem, optimum = solved(seed, measure)
        assert_proves(run(problem, exact=exact), optimum)


@pytest.mark.parametrize("measure", SUMS, ids=lambda each: each.name)
def test_short_turns_match_brute_force(measure):
    for seed in SEEDS:
        problem, optimum = solved(seed, measure)
        budget = Budget(workers=1 + seed % 3, effort=1000)
        assert_proves(solve(problem, budget, "none", "search"), optimum)


@each_measure
def test_a_stopped_solver_brackets_the_optimum(measure):
    for seed in SEEDS[:8]:
        problem, optimum = solved(seed, measure)
        for exact in ("search", "cpsat")[: 1 + bool(measure.block and seed < 2)]:
            for polls in (0, 3, 5, 8, 13, 40):
                found = run(problem, exact=exact, max_polls=polls).exact
                assert found.value is None or found.value <= optimum + 1e-9
                assert found.bound is None or optimum is None or optimum <= found.bound + 1e-9


@each_measure
@pytest.mark.parametrize("heuristic", ["greedy", "divisive", "local"])
def test_heuristics_find_a_feasible_grouping(measure, heuristic):
    for seed in SEEDS[: 1 if heuristic == "local" else 10]:
        problem, optimum = solved(seed, measure)
        value = run(problem, heuristic).value
        assert value is None if optimum is None else value <= optimum + 1e-9
        if heuristic == "local" and optimum is not None:
            assert value >= run(problem, "greedy").value - 1e-9


@pytest.mark.parametrize("heuristic", ["greedy", "divisive"])
def test_a_built_in_measure_written_anew_gives_the_same_grouping(heuristic):
    for seed in range(4):
        table = noise(rows=6, cols=5, seed=seed)
        own, known = (GroupingProblem(table, each) for each in (TSCHUPROW, "tschuprow"))
        assert run(own, heuristic).solution == run(known, heuristic).solution


@pytest.mark.parametrize(("size", "ordinal"), [(8, False), (14, True)])
def test_a_sum_is_proven_past_the_reach_of_exhaustion(size, ordinal):
    table, rules = noise(rows=size, cols=size), [Rules(ordinal=ordinal)] * 2
    own, known = (GroupingProblem(table, each, *rules) for each in (TSCHUPROW, "tschuprow"))
    optimum = run(known, exact="search").value
    assert_proves(run(own, exact="search"), optimum)
    assert optimum <= run(own, exact="search", max_polls=0).exact.bound < 1


def test_a_sum_with_too_many_blocks_is_exhausted(monkeypatch):
    monkeypatch.setattr(own_measure, "MOST_CALLS", 0)
    problem, optimum = solved(0, TSCHUPROW)
    assert_proves(run(problem, exact="search"), optimum)


@each_measure
def test_crossed_predictors(measure, monkeypatch):
    monkeypatch.setattr(crossed, "measure_of", by_definition)
    for seed in (1, 2, 6):
        case = crossed.Case(seed)
        case.measure = measure
        optimum, result = case.optimum(), run(case.problem(), "greedy", "auto")
        assert_proves(result, optimum)
        assert (result.heuristic.value is None) == (optimum is None)


def test_the_frontier_and_the_permutation_test_agree_with_the_built_in_measure():
    def outcomes(measure):
        problem, budget = GroupingProblem(noise(rows=4, cols=4), measure), Budget(workers=1)
        parts = solve_shapes(problem, [(2, 3), (3, 2)], solve, budget)
        test = permutation_test(problem, solve(problem, budget), 9, budget, solve)
        return [round(part.value, 9) for part in parts], test

    assert outcomes(TSCHUPROW) == outcomes("tschuprow")


@each_measure
def test_exceeds_tells_the_sides_of_the_optimum_apart(measure):
    problem, optimum = solved(0, measure)
    assert exceeds(problem, optimum - 1e-6, Budget(workers=1), np.inf) is True
    assert exceeds(problem, optimum + 1e-6, Budget(workers=1), np.inf) is False


def test_a_result_is_copied_printed_and_drawn():
    from gapless.render.grouping import figure

    problem = GroupingProblem(table_of([[9, 0], [5, 5], [1, 10], [0, 3]]), FUNCTIONS[0])
    result = run(copy.deepcopy(problem), "greedy", "auto")
    assert "information value" in str(result)
    assert "infeasible" in figure(result).axes[0].get_title()


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"function": lambda counts: math.nan}, "gave nan"),
        ({"function": lambda counts: 1 // 0}, "raised ZeroDivisionError"),
        ({"block": information, "divisor": lambda rows, cols: rows - 2}, "not positive for 2x2"),
        ({}, "either a function or a block"),
    ],
)
def test_a_faulty_measure_is_named(definition, message):
    with pytest.raises(InputError, match=message):
        run(GroupingProblem(noise(rows=3, cols=3), Measure("mine", **definition)), exact="auto")


def test_a_cutoff_is_no_solution():
    problem = GroupingProblem(table_of([[9, 1], [5, 5], [0, 10]]))
    best = Incumbent(problem, cutoff=0.99)
    assert not best.offer(Grouping(np.array([0, 0, 1]), np.arange(2)))
    best.prove_exhausted("a search")
    assert (best.value, best.bound, best.closed, best.infeasible) == (None, 0.99, True, False)


@each_measure
def test_a_tree_takes_the_best_split_of_any_predictor(measure):
    frame = pd.DataFrame(np.random.default_rng(0).choice([*"pqr"], (60, 3)), columns=[*"aby"])
    command = Induce.from_options({"target": "y", "max_depth": 1})
    problem = InductionProblem(command.read(frame), measure, charge=False)
    tables = (table_of(pd.crosstab(frame[name], frame.y)) for name in "ab")
    optimum = max(run(GroupingProblem(each, measure), exact="exhaustive").value for each in tables)
    with Budget(workers=1) as budget:
        assert_proves(command.solve(problem, budget), optimum)


def test_a_monotone_function_is_bounded_by_its_unmerged_table_and_no_less():
    def phi2(counts):
        return (counts**2 / np.outer(counts.sum(1), counts.sum(0))).sum() - 1

    counts = np.random.default_rng(0).integers(1, 50, (4, 4))
    problem = gapless.group(counts, measure=gapless.Measure("phi2", phi2, monotone=True)).instance
    with Budget(max_polls=0) as budget:
        assert solve(problem, budget, "none").exact.bound == pytest.approx(phi2(counts))
