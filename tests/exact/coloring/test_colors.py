from functools import cache

import networkx as nx
import numpy as np
import pytest
from brute_force.coloring import (
    chromatic_number,
    conflict_graph,
    examples,
    pose,
    small_graph,
    small_records,
)

from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.exact.coloring.auto import by_hard_part, exact_colors
from gapless.exact.coloring.bracket import Bracket
from gapless.exact.coloring.clique_search import CliqueSearch
from gapless.exact.coloring.reductions import core
from gapless.exact.coloring.sat import by_sat
from gapless.exact.coloring.set_cover import by_cover
from gapless.exact.coloring.subgraph_bounds import mycielski
from gapless.exact.turns import run
from gapless.instances.generators.coloring import planted_graph, random_graph
from gapless.problems.coloring.problem import FewestColors
from gapless.solving.solve import solve

SOLVERS = ["auto", "sat", "cpsat"]


@cache
def case(seed):
    """A problem with its optimum. Every fourth is a matrix."""
    if seed % 4:
        graph = small_graph(seed - seed // 4)
        return pose(graph), chromatic_number(graph)
    records = small_records(seed)
    return pose(records), chromatic_number(conflict_graph(examples(records)))


def worst_start(problem, lower=0):
    return Bracket(problem.graph, np.arange(problem.size), lower)


def solved(problem, exact="auto", **limits):
    with Budget(**{"workers": 1, **limits}) as budget:
        return solve(problem, budget, "none", exact)


@pytest.mark.parametrize("exact", SOLVERS)
def test_solvers_agree_with_brute_force(exact):
    for seed in range(48):
        problem, optimum = case(seed)
        result = solved(problem, exact)
        assert (result.status, result.value) == ("optimal", optimum)
        if result.exact.witness:
            assert problem.witnessed_bound(result.exact.witness) == optimum


@pytest.mark.parametrize("exact", SOLVERS)
@pytest.mark.parametrize("workers", [1, 2])
def test_a_stopped_solver_brackets_the_optimum(exact, workers):
    stopped = 0
    for seed in range(16):
        problem, optimum = case(seed)
        for polls in (0, 2, 7, 25):
            result = solved(problem, exact, max_polls=polls, workers=workers)
            assert min(optimum, 2) <= result.exact.bound
            assert result.exact.bound <= optimum <= result.value
            stopped += result.status == "feasible"
    assert stopped > 5


@pytest.mark.parametrize("exact", SOLVERS)
def test_no_time_at_all_leaves_a_clique(exact):
    problem = pose(nx.complete_graph(5))
    result = solved(problem, exact, time_limit=0)
    assert result.exact.bound == problem.witnessed_bound(result.exact.witness) == 5


def test_a_conflict_needs_two_colors_whatever_the_solver_does():
    for seed in range(16):
        problem, optimum = case(seed)
        exact = solved(problem, lambda *_: None).exact
        assert exact.bound == min(optimum, 2)
        assert not optimum or problem.witnessed_bound(exact.witness) == exact.bound


@pytest.mark.parametrize("method", [by_cover, by_sat])
def test_each_complete_method_finds_the_optimum_alone(method):
    for seed in range(48):
        problem, optimum = case(seed)
        bracket = worst_start(problem, lower=1)
        run(method(bracket, Budget()), Budget())
        assert bracket.lower == problem.score(bracket.colors) == optimum


@pytest.mark.parametrize("seed", range(8))
def test_set_cover_agrees_with_sat_where_it_must_branch(seed):
    problem = FewestColors(random_graph(vertices=42, density=0.3 + seed / 14, seed=seed))
    covered = worst_start(problem, lower=1)
    run(by_cover(covered, Budget()), Budget())
    assert covered.lower == problem.score(covered.colors) == solved(problem, "sat").value


def test_set_cover_never_rules_out_a_planted_coloring():
    problem = FewestColors(planted_graph(vertices=110, colors=15, density=0.6))
    bracket = worst_start(problem, lower=1)
    run(by_cover(bracket, Budget()), Budget())
    assert bracket.lower == problem.score(bracket.colors) <= 15


def test_the_core_needs_as_many_colors_as_the_graph():
    for seed in range(48):
        problem, optimum = case(seed)
        for lower in (1, optimum - 1, optimum):
            bracket = worst_start(problem, lower)
            reduced = core(bracket, Budget())
            run(by_sat(reduced, Budget()), Budget())
            assert bracket.lower == problem.score(bracket.colors) == optimum


def test_mycielski_bounds_are_valid():
    for seed in range(48):
        problem, optimum = case(seed)
        bracket = worst_start(problem)
        run(mycielski(bracket), Budget())
        assert bracket.lower <= optimum


@pytest.mark.parametrize("seed", range(6))
def test_the_clique_search_lists_the_large_maximal_cliques(seed):
    graph, need = nx.gnp_random_graph(70, 0.3, seed), seed + 1
    expected = sorted(sorted(each) for each in nx.find_cliques(graph) if len(each) >= need)
    search, found = CliqueSearch(pose(graph).graph.dense(), need, rising=False), []
    while not search.finished:
        sizes, members, _ = search.advance(500, Budget().flag)
        found += [sorted(clique.tolist()) for clique in np.split(members, sizes.cumsum())[:-1]]
    assert sorted(found) == expected


def test_exact_colors_of_a_matrix_are_the_fewest():
    for seed in range(0, 48, 4):
        problem, optimum = case(seed)
        colors = exact_colors(problem.matrix, Budget())
        assert problem.score(colors) == colors.max() + 1 == optimum


def queens(side):
    squares = [divmod(square, side) for square in range(side * side)]
    lines = [{(0, a), (1, b), (2, a + b), (3, a - b)} for a, b in squares]
    return nx.Graph((u, v) for u in range(side * side) for v in range(u) if lines[u] & lines[v])


@pytest.mark.parametrize(
    ("graph", "optimum", "proof"),
    [
        (nx.mycielski_graph(8), 8, "Mycielski"),
        (nx.mycielskian(nx.complete_graph(6), 4), 10, "Mycielski"),
        (queens(9), 10, "set cover"),
        (nx.disjoint_union_all([nx.cycle_graph(7), nx.mycielski_graph(6), queens(5)]), 6, "Myc"),
    ],
)
def test_graphs_that_are_hard_for_sat(graph, optimum, proof):
    problem = pose(graph)
    result = solved(problem)
    assert (result.status, result.value) == ("optimal", optimum)
    assert proof in result.exact.proof
    assert not result.exact.witness or problem.witnessed_bound(result.exact.witness) == optimum


def test_a_small_hard_part_of_a_large_graph_gives_the_bound():
    graph = nx.compose(nx.grid_2d_graph(20, 20), nx.mycielski_graph(4))
    bracket = worst_start(pose(graph), lower=3)
    run(by_hard_part(bracket, Budget()), Budget())
    assert bracket.lower == 4


@pytest.mark.parametrize("exact", ["sat", "cpsat"])
def test_a_model_past_its_limit_is_refused(exact):
    problem = FewestColors(random_graph(vertices=1200, density=0.9))
    with pytest.raises(InputError, match="too large"):
        solved(problem, exact)


def test_a_run_repeats():
    problem = FewestColors(random_graph(vertices=70))
    assert solved(problem, seed=3).solution == solved(problem, seed=3).solution
