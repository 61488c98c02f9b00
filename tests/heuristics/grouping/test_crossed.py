import pytest
from brute_force.crossed import Case

from gapless.heuristics.grouping.crossed import greedy
from gapless.problems.budget import Budget


@pytest.mark.parametrize("seed", range(40))
def test_greedy_follows_its_definition(seed):
    case = Case(seed, constrained=False)
    problem = case.problem()
    assert problem.score(greedy(problem, Budget())) == pytest.approx(case.greedy())


def test_greedy_honors_constraints_and_nearly_always_meets_them():
    cases = [case for case in map(Case, range(60)) if case.optimum() is not None]
    found = [(case.problem(), greedy(case.problem(), Budget())) for case in cases]
    assert sum(solution is not None for _, solution in found) >= 0.9 * len(cases)
    assert all(problem.allows(solution) for problem, solution in found if solution)
