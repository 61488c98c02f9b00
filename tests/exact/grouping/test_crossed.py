import pytest
from brute_force.crossed import Case

from gapless.core.budget import Budget
from gapless.exact.grouping.crossed import search
from gapless.solving.solve import solve


def solved(case, exact="search", **limits):
    with Budget(workers=1, **limits) as budget:
        return solve(case.problem(), budget, "none", exact)


def assert_matches(result, optimum):
    if optimum is None:
        assert result.status == "infeasible"
    else:
        assert (result.status, result.exact.value) == ("optimal", pytest.approx(optimum, abs=1e-9))


@pytest.mark.parametrize("seed", range(100))
def test_search_matches_brute_force(seed):
    case = Case(seed, constrained=seed >= 25)
    assert_matches(solved(case), case.optimum())


@pytest.mark.parametrize("seed", range(15, 45))
def test_exhaustion_matches_brute_force(seed):
    case = Case(seed, constrained=seed >= 25)
    assert_matches(solved(case, "exhaustive"), case.optimum())


@pytest.mark.parametrize("seed", range(100, 120))
@pytest.mark.parametrize("threshold", ["_TWO_WAY_COST", "_MANY_CELLS"])
def test_the_paths_for_large_inputs_match_brute_force(seed, threshold, monkeypatch):
    monkeypatch.setattr(search, threshold, 1e-9)
    case = Case(seed)
    assert_matches(solved(case), case.optimum())


@pytest.mark.parametrize("seed", range(200, 210))
def test_a_stopped_search_brackets_the_optimum(seed):
    case = Case(seed, constrained=False)
    optimum = case.optimum()
    for polls in (1, 5, 12, 25, 50, 100, 300):
        exact = solved(case, max_polls=polls).exact
        assert (exact.value or 0) - 1e-9 <= optimum <= exact.bound + 1e-9
