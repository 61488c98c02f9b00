from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from brute_force.crossed import Case

import gapless
from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping import search as two_way
from gapless.exact.grouping.by_shape import plans
from gapless.exact.grouping.crossed import search, targets
from gapless.exact.grouping.partitions import partitions_of
from gapless.solving.solve import solve
from gapless.testing import check_solver


def solved(case, exact="search", **limits):
    with Budget(**{"workers": 1} | limits) as budget:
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


@pytest.mark.parametrize("seed", range(30, 54))
def test_short_turns_match_brute_force(seed, monkeypatch):
    """The two-way problems take the paths of large ones, and so are split too."""
    monkeypatch.setattr(plans, "_FEW_PARTITIONS", 0.5)
    monkeypatch.setattr(two_way, "_TIGHTENING_DELAY", 0)
    if seed % 4 == 0:
        monkeypatch.setattr(search, "_TWO_WAY_COST", 1e-9)
    case = Case(seed, constrained=seed % 2)
    assert_matches(solved(case, workers=1 + seed % 3, effort=300), case.optimum())


@pytest.mark.parametrize("measure", ["mutual-information", "information-value"])
def test_the_measures_without_a_divisor_match_brute_force(measure):
    for seed in range(20):
        case = Case(seed, constrained=seed >= 3)
        case.measure = measure
        if measure == "information-value":
            case.rules[-1] = replace(case.rules[-1], fewest=2, most=None, unmerged=False)
        optimum = case.optimum()
        assert_matches(solved(case), optimum)
        for polls in () if optimum is None else (1, 12):
            exact = solved(case, max_polls=polls).exact
            assert (exact.value or 0) - 1e-9 <= optimum <= exact.bound + 1e-9


def records(*sizes, **options):
    codes = np.random.default_rng(0).integers(sizes, size=(400, len(sizes)))
    frame = pd.DataFrame(codes, columns=[*"abc"[: len(sizes) - 1], "y"]).astype(str)
    return gapless.group(frame, rows=list(frame)[:-1], cols="y", exact="none", **options).instance


@pytest.mark.parametrize(
    ("sizes", "options", "two_way_cost"),
    [
        ((3, 4, 3), {}, 100),
        ((3, 3, 5), {"measure": "theil-u", "max_shape": "4x3"}, 100),
        ((2, 3, 5), {"shape": "4x3"}, 1e-9),
    ],
)
def test_each_stage_keeps_the_contract(sizes, options, two_way_cost, monkeypatch):
    monkeypatch.setattr(plans, "_FEW_PARTITIONS", 0.5)
    monkeypatch.setattr(search, "_TWO_WAY_COST", two_way_cost)
    problem = records(*sizes, **options)
    optimum = solve(problem, Budget(workers=1), "none", "exhaustive").value
    check_solver(problem, "exact", "search", optimum)


def test_a_cluster_keeps_the_contract(scheduler):
    case = Case(3, constrained=False)
    check_solver(case.problem(), "exact", "search", case.optimum(), (10,), scheduler)


@pytest.mark.parametrize("ordinal", ["none", "rows"])
def test_the_tasks_hold_each_branch_once(ordinal, monkeypatch):
    """Under a cutoff that nothing beats, the kernel does the same work however it is split."""
    problem, efforts, kernel = records(3, 3, 4, 4, ordinal=ordinal), [], targets.search_targets
    optimum = solve(problem, Budget(workers=1), "none", "search").value

    def counted(space, goal, batch, tables, path, limit):
        outcome = kernel(space, goal, batch, tables, path, limit)
        efforts.append(path.effort[0])
        return outcome

    def total(effort):
        efforts.clear()
        best = Incumbent(problem, cutoff=optimum + 1e-6)
        search.search(problem, best, Budget(workers=1, effort=effort))
        return sum(efforts), len(efforts)

    monkeypatch.setattr(targets, "search_targets", counted)
    (whole, calls), (split, more_calls) = total(None), total(3000)
    assert split == whole
    assert more_calls > 10 * calls


@pytest.mark.parametrize("ordinals", [0, 4, 6])
def test_a_listing_of_partitions_goes_on_after_any_prefix(ordinals):
    every = list(partitions_of(6, ordinals, 3, 6))
    for place, last in enumerate(every):
        for length, fixed in ((6, 0), (4, 2), (5, 4)):
            later = [each for each in every[place:] if each[:length] != last[:length]]
            expected = [each for each in later if each[:fixed] == last[:fixed]]
            assert list(partitions_of(6, ordinals, 3, 6, last[:length], fixed)) == expected
