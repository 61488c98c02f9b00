import itertools

import numpy as np
import pytest
from brute_force.grouping import MEASURES, RANKED_MEASURES, groupings, measure, random_problem

from gapless.core.budget import Budget
from gapless.heuristics.grouping.divisive import divisive
from gapless.heuristics.grouping.greedy import greedy
from gapless.heuristics.grouping.local import local as improving
from gapless.instances.generators.grouping import noise
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules


def local(problem, budget):
    *_, last = improving(problem, budget)
    return last


def plain_greedy(problem, feasible):
    """The definition, with reachability read off the list of all feasible groupings."""
    counts = problem.table.counts

    def value(sides):
        merged = [[counts[np.ix_(r, c)].sum() for c in sides[1]] for r in sides[0]]
        return measure(problem.measure.name, merged)

    def refines(sides, goal):
        pairs = zip(sides, goal, strict=True)
        return all(any({*g} <= {*h} for h in coarse) for fine, coarse in pairs for g in fine)

    def merges(sides):
        for side, groups in enumerate(sides):
            for a, b in itertools.combinations(range(len(groups)), 2):
                merged = [*groups[:a], groups[a] + groups[b], *groups[a + 1 : b], *groups[b + 1 :]]
                after = [merged, sides[1]] if side == 0 else [sides[0], merged]
                if (b == a + 1 or not problem.rules[side].ordinal) and any(
                    refines(after, goal) for goal in feasible
                ):
                    yield after

    sides = [[[index] for index in side.kept] for side in (problem.rows, problem.cols)]
    while best := max(merges(sides), key=lambda after: round(value(after), 10), default=None):
        holds = any(refines(sides, goal) and refines(goal, sides) for goal in feasible)
        if holds and value(best) < value(sides) - 1e-10:
            break
        sides = best
    return value(sides)


@pytest.mark.parametrize("name", MEASURES)
def test_heuristics_on_random_constrained_problems(name):
    for seed in range(100, 114):
        problem = random_problem(seed, name)
        feasible = list(groupings(problem))
        found = [each(problem, Budget(workers=1)) for each in (greedy, divisive, local)]
        if not feasible:
            assert found == [None] * 3
            continue
        by_greedy, by_divisive, by_local = map(problem.score, found)
        best = max(value for *_, value in feasible)
        assert by_divisive <= best + 1e-9
        assert by_local == pytest.approx(best, abs=1e-9)
        if not any(rules.together or rules.floating for rules in problem.rules):
            expected = plain_greedy(problem, [each[:2] for each in feasible])
            assert by_greedy == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("heuristic", [greedy, divisive, local])
@pytest.mark.parametrize("name", ["tschuprow", RANKED_MEASURES[1]])
def test_a_stopped_heuristic_returns_a_feasible_grouping(heuristic, name):
    rules = Rules(ordinal=name != "tschuprow", fewest=3, most=3)
    problem = GroupingProblem(noise(rows=9, cols=8), name, rules, rules, min_share=0.15)
    for polls in (0, 3, 20):
        assert problem.allows(heuristic(problem, Budget(max_polls=polls)))


def test_divisive_recovers_planted_blocks():
    table = noise(rows=9, cols=6, cases=300)
    table.counts[np.arange(9)[:, None] % 3 == np.arange(6) % 3] += 100
    problem = GroupingProblem(table, "tschuprow", Rules(fewest=3), Rules(fewest=3))
    rows, cols = problem.numbered(divisive(problem, Budget()))
    assert (rows.tolist(), cols.tolist()) == ([0, 1, 2] * 3, [0, 1, 2] * 2)


def test_local_repeats_for_a_seed():
    problem = GroupingProblem(noise(rows=12, cols=10))
    first, second = (problem.describe(local(problem, Budget(seed=5))) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("heuristic", [greedy, divisive, local])
@pytest.mark.parametrize("polls", [0, 3, 700])
def test_a_stop_on_a_large_table_leaves_a_feasible_grouping(heuristic, polls):
    table = noise(rows=270, cols=210)
    problem = GroupingProblem(table, rows=Rules(fewest=3, most=3), min_share=0.1)
    assert problem.allows(heuristic(problem, Budget(max_polls=polls)))
