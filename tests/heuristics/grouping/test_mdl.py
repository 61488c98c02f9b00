import itertools

import numpy as np
import pytest
from brute_force import mdl
from brute_force.grouping import table_of

from gapless.core.budget import Budget
from gapless.heuristics.grouping.mdl.board import board_for, load
from gapless.heuristics.grouping.mdl.greedy import greedy
from gapless.heuristics.grouping.mdl.local import best_found
from gapless.heuristics.grouping.mdl.trend import trend_cuts
from gapless.heuristics.grouping.mdl.twins import move_twins
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.side import Rules


def value(problem, solution):
    return None if solution is None else problem.score(solution)


def merges(groups, rules):
    floating = set(rules.floating or ())
    scale = [group for group in groups if set(group) - floating]
    scale.sort(key=lambda group: min(set(group) - floating))
    for first, second in itertools.combinations(groups, 2):
        are_in_order = rules.ordinal and first in scale and second in scale
        if len(groups) > 2 and not (
            are_in_order and abs(scale.index(first) - scale.index(second)) > 1
        ):
            yield [first + second, *(each for each in groups if each not in (first, second))]


def greedy_by_definition(problem):
    rows, cols = ([[item] for item in side.kept] for side in (problem.rows, problem.cols))
    values = [0.0, mdl.bits_saved(problem, rows, cols)]
    while len(rows) + len(cols) > 4:
        trials = [(each, cols) for each in merges(rows, problem.rules[0])]
        trials += [(rows, each) for each in merges(cols, problem.rules[1])]
        rows, cols = max(trials, key=lambda trial: mdl.bits_saved(problem, *trial))
        values.append(mdl.bits_saved(problem, rows, cols))
    return max(values)


@pytest.mark.parametrize("seed", range(24))
def test_greedy_makes_the_best_merge_at_every_step(seed):
    random = np.random.default_rng(seed)
    counts = mdl.planted_counts(random, 7, 6, random.choice([150, 1500]))
    # Fractions leave no ties.
    counts = (counts + np.eye(7, 6, -1) + np.eye(7, 6)) * random.uniform(0.9, 1.1, (7, 6))
    rules = [
        Rules(fewest=1, ordinal=kind > 0, floating=[1, 4] if kind == 2 else None)
        for kind in (seed % 3, seed // 3 % 3)
    ]
    problem = MdlProblem(table_of(counts), "mdl", *rules)
    assert value(problem, greedy(problem, Budget())) == pytest.approx(greedy_by_definition(problem))


@pytest.mark.parametrize("seed", range(90))
def test_on_small_tables_greedy_is_feasible_and_local_is_optimal(seed):
    problem = mdl.random_problem(seed)
    optimum = mdl.optimum(problem)
    quick, better = (value(problem, each(problem, Budget())) for each in (greedy, best_found))
    if optimum is None:
        assert quick is better is None
    else:
        assert quick <= better + 1e-9
        assert better == pytest.approx(optimum, abs=1e-6)


@pytest.mark.parametrize("polls", [0, 1, 5, 12, 30, 100])
def test_a_stop_leaves_a_feasible_grouping(polls):
    for seed in range(12):
        problem = mdl.random_problem(seed)
        is_feasible = greedy(problem, Budget()) is not None
        for heuristic in (greedy, best_found):
            found = heuristic(problem, Budget(max_polls=polls))
            assert (found is not None and problem.allows(found)) == is_feasible


def test_a_row_moves_with_the_column_of_its_heavy_cell():
    counts = np.array([[90, 30, 5, 5], [30, 400, 5, 5], [5, 5, 400, 90], [5, 5, 90, 90]])
    counts[1, 2:] = counts[2:, 1] = 120
    rules = Rules(most=2)
    problem = MdlProblem(table_of(counts), "mdl", rules, rules)
    board, sides = board_for(problem, np.random.default_rng(0))
    twins, cells = np.array([[1, 1]]), np.array([400.0])
    for start in itertools.product([0, 1], repeat=2):
        for side, group in zip(sides, start, strict=True):
            side.group[:] = 0, group, 1, 1
        load(board, sides)
        move_twins(board, sides, twins, cells, 0.0, Budget().flag)
        values = [problem.score(([0, g, 1, 1], [0, h, 1, 1])) for g in (0, 1) for h in (0, 1)]
        assert problem.score([side.group for side in sides]) == max(values)
        blocks = board.blocks.copy()
        load(board, sides)
        assert np.array_equal(blocks, board.blocks)


@pytest.mark.parametrize("ordinal", [False, True])
def test_local_finds_blocks_in_a_table_too_sparse_for_greedy(ordinal):
    planted = np.arange(300) // 100
    counts = np.random.default_rng(0).poisson(0.01 + 0.1 * (planted[:, None] == planted))
    rules = Rules(fewest=1, ordinal=ordinal)
    problem = MdlProblem(table_of(counts), "mdl", rules, rules)
    truth = problem.score((planted[problem.rows.kept], planted[problem.cols.kept]))
    assert value(problem, best_found(problem, Budget(max_polls=100_000))) >= truth > 0


@pytest.mark.parametrize("seed", range(80))
def test_under_a_trend_greedy_is_feasible_and_the_cuts_hold_the_optimum(seed):
    problem = mdl.trend_problem(seed)
    optimum = mdl.optimum(problem)
    found = [*trend_cuts(problem, Budget()), *filter(None, [problem.unassociated])]
    quick, better = (value(problem, each(problem, Budget())) for each in (greedy, best_found))
    if optimum is None:
        assert (found, quick, better) == ([], None, None)
    else:
        assert max(map(problem.score, found)) == pytest.approx(optimum, abs=1e-8)
        assert quick <= better == pytest.approx(optimum, abs=1e-8)


def test_under_a_trend_no_number_of_groups_is_ruled_out_by_a_hair():
    """As the cases grow, each further group starts to pay at some point, and by very little."""
    rates = np.linspace(0.02, 0.98, 40)
    for cases in np.geomspace(8, 60, 60):
        table = table_of(np.column_stack([1 - rates, rates]) * cases)
        problem = MdlProblem(table, "mdl", Rules(fewest=1, ordinal=True), trend="rising")
        best = max(trend_cuts(problem, Budget()), key=problem.score)
        for count in (best.rows.max(), best.rows.max() + 2):
            other = next(trend_cuts(problem.with_shape(count, 2), Budget()))
            assert problem.score(other) <= problem.score(best) + 1e-9
