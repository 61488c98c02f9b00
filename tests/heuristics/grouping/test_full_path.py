import itertools

import numpy as np
import pytest
from brute_force.grouping import measure

from gapless.core.budget import Budget
from gapless.heuristics.grouping.greedy import greedy
from gapless.instances.generators.grouping import noise
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules


def merged_tables(table, ordinal):
    for axis in (0, 1):
        lines = table.swapaxes(0, axis)
        for a, b in itertools.combinations(range(len(lines)), 2):
            if len(lines) > 2 and (b == a + 1 or not ordinal):
                merged = lines.copy()
                merged[a] += merged[b]
                yield np.delete(merged, b, 0).swapaxes(0, axis)


@pytest.mark.parametrize("ordinal", [False, True])
def test_the_full_path_gives_the_best_table_on_the_way_to_2x2(ordinal):
    def value(table):
        return measure("tschuprow", table.tolist())

    gains = 0
    for seed in range(12):
        table = noise(rows=7, cols=6, seed=seed)
        path = [table.counts]
        while merged := list(merged_tables(path[-1], ordinal)):
            path.append(max(merged, key=value))
        problem = GroupingProblem(table, "tschuprow", *[Rules(ordinal=ordinal)] * 2)
        found = problem.score(greedy(problem, Budget(), full_path=True))
        assert found == pytest.approx(max(map(value, path)))
        gains += found > problem.score(greedy(problem, Budget())) + 1e-9
    assert gains


def test_the_full_path_keeps_the_constraints():
    for seed in range(6):
        table = noise(rows=8, cols=7, seed=seed)
        problem = GroupingProblem(table, rows=Rules(fewest=3), min_share=0.15)
        found = greedy(problem, Budget(), full_path=True)
        assert problem.allows(found)
        assert problem.score(found) >= problem.score(greedy(problem, Budget())) - 1e-9
