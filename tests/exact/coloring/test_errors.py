from functools import cache

import networkx as nx
import pytest
from brute_force.coloring import examples, fewest_errors, pose, small_records

import gapless
from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.errors.reduction import ReducedMatrix
from gapless.exact.coloring.errors.russian_dolls import by_dolls
from gapless.instances.generators.coloring import planted_matrix
from gapless.solving.solve import solve

SOLVERS = ["auto", "search", "cpsat"]


@cache
def case(seed):
    records, k = small_records(seed, noisy=True), 1 + seed % 4
    return pose(records, colors=k), fewest_errors(examples(records), k)


def solved(problem, exact, **limits):
    with Budget(**{"workers": 1, **limits}) as budget:
        return solve(problem, budget, "none", exact)


@pytest.mark.parametrize("exact", SOLVERS)
def test_solvers_agree_with_brute_force(exact):
    for seed in range(40):
        problem, optimum = case(seed)
        result = solved(problem, exact)
        assert (result.status, result.value) == ("optimal", optimum)


@pytest.mark.parametrize("exact", SOLVERS)
@pytest.mark.parametrize("workers", [1, 2])
def test_a_stopped_solver_brackets_the_optimum(exact, workers):
    for seed in range(12):
        problem, optimum = case(seed)
        for polls in (0, 12, 25, 60):
            result = solved(problem, exact, max_polls=polls, workers=workers)
            assert result.exact.bound <= optimum <= result.value


def test_one_color_needs_no_time():
    result = solved(pose(nx.petersen_graph(), colors=1), "auto", time_limit=0)
    assert (result.status, result.value) == ("optimal", 15)


@pytest.mark.parametrize("exact", SOLVERS)
def test_on_a_graph_the_errors_are_the_edges_within_a_color(exact):
    assert solved(pose(nx.petersen_graph(), colors=2), exact).value == 3


@pytest.mark.parametrize("exact", SOLVERS)
@pytest.mark.parametrize(("graph", "k"), [(nx.empty_graph(3), 1), (nx.complete_graph(4), 10**30)])
def test_enough_colors_make_no_errors(exact, graph, k):
    result = gapless.color(graph, colors=k, exact=exact)
    assert (result.status, result.heuristic.value) == ("optimal", 0)


def test_bounds_from_several_blocks_stay_below_the_optimum():
    problem = pose(planted_matrix(rows=30, cols=27, colors=9, share=0.25, seed=1), colors=3)
    best = Incumbent(problem)
    bounds = [best.bound for _ in by_dolls(ReducedMatrix.started(problem, best), best, Budget())]
    assert len(bounds) > 3 * problem.size, "one block should not be enough at first"
    assert best.closed
    assert max(bounds) <= best.value == solved(problem, "auto").value


@pytest.mark.parametrize("k", [3, 4])
def test_a_wide_sparse_matrix_gets_the_same_answer_from_auto_and_cpsat(k):
    problem = pose(planted_matrix(rows=20, cols=70, colors=5, share=0.15), colors=k)
    one, other = solved(problem, "auto"), solved(problem, "cpsat")
    assert (one.status, one.value) == (other.status, other.value) == ("optimal", one.exact.bound)
