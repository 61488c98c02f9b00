from itertools import product

import pytest
from gapless_maxcut.problem import MaxCut

import gapless
from gapless.testing import check_solvers


@pytest.mark.parametrize(("seed", "least_side"), [(0, 0), (1, 3), (2, 4)])
def test_every_solver_keeps_the_contract(seed, least_side):
    problem = MaxCut(gapless.read(f"planted_cut:vertices=7,seed={seed}", "graph"), least_side)
    allowed = [sides for sides in product((0, 1), repeat=7) if problem.allows(sum(sides))]
    check_solvers(problem, optimum=max(map(problem.score, allowed), default=None))
