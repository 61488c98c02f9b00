import numpy as np
import pandas as pd
import pytest
from brute_force.crossed import Case

from gapless.commands.group import Group
from gapless.core.budget import Budget
from gapless.heuristics.grouping.crossed import greedy
from gapless.heuristics.grouping.shared.posing import axes_of
from gapless.heuristics.grouping.walk import walk


@pytest.mark.parametrize("seed", range(40))
def test_greedy_follows_its_definition(seed):
    case = Case(seed, constrained=False)
    problem = case.problem()
    assert problem.score(greedy(problem, Budget())) == pytest.approx(case.greedy())


def test_greedy_meets_the_constraints_when_they_can_be_met():
    for case in map(Case, range(60)):
        if case.optimum() is not None:
            problem = case.problem()
            assert problem.allows(greedy(problem, Budget()))


@pytest.mark.parametrize("seed", range(12))
def test_the_walk_finds_only_what_is_feasible(seed):
    case = Case(seed)
    problem = case.problem()
    contradictory = any(axis.fewest > axis.most for axis in axes_of(problem))
    if contradictory or (found := walk(problem, Budget())) is None:
        assert case.optimum() is None
    else:
        assert problem.score(found) <= case.optimum() + 1e-9


def test_a_stop_long_before_the_shape_is_reached_leaves_a_solution():
    codes = np.random.default_rng(0).integers([100, 100, 3], size=(30_000, 3))
    command = Group.from_options({"rows": "a,b", "cols": "y", "shape": "4x2"})
    problem = command.pose(pd.DataFrame(codes, columns=["a", "b", "y"]))
    assert problem.allows(greedy(problem, Budget(max_polls=1000)))
