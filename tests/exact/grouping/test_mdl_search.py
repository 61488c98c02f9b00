"""The exact solvers for mdl against brute force, to the end and stopped."""

from functools import cache

import pytest
from brute_force.mdl import optimum, random_problem

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.mdl import search as searching
from gapless.exact.grouping.mdl.exhaustive import exhaustive
from gapless.exact.grouping.mdl.search import search


@cache
def solved(seed):
    problem = random_problem(seed)
    return problem, optimum(problem)


def run(solver, problem, **limits):
    best = Incumbent(problem)
    solver(problem, best, Budget(workers=1, **limits))
    return best


def assert_proves(best, expected):
    assert best.closed
    assert best.infeasible == (expected is None)
    assert best.value == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", range(120))
def test_search_proves_the_optimum(seed):
    problem, expected = solved(seed)
    assert_proves(run(search, problem), expected)


@pytest.mark.parametrize("seed", range(12))
def test_exhaustive_proves_the_optimum(seed):
    problem, expected = solved(seed)
    assert_proves(run(exhaustive, problem), expected)
