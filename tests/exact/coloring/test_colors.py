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
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring import extraction, set_cover
from gapless.exact.coloring.auto import ByHardPart, Narrow, exact_colors
from gapless.exact.coloring.clique_search import Bitsets, CliqueSearch
from gapless.exact.coloring.cnf import Formula
from gapless.exact.coloring.colorers import ColumnColorer, solve_with, start
from gapless.exact.coloring.reductions import Core
from gapless.exact.coloring.sat import BySat
from gapless.exact.coloring.set_cover import ByCover
from gapless.exact.coloring.subgraph_bounds import LargestClique, Mycielski
from gapless.exact.sat import new_solver
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.instances.generators.coloring import planted_graph, random_graph
from gapless.problems.coloring.problem import FewestColors
from gapless.search.checkpoint import Checkpoint
from gapless.search.coordinator import run_search
from gapless.solving.solve import solve
from gapless.testing import check_solver

SOLVERS = ["auto", "sat", "cpsat"]


@cache
def case(seed):
    """A problem with its optimum. Every fourth is a matrix."""
    if seed % 4:
        graph = small_graph(seed - seed // 4)
        return pose(graph), chromatic_number(graph)
    records = small_records(seed)
    return pose(records), chromatic_number(conflict_graph(examples(records)))


def alone(job, problem, lower=1, **limits):
    """What one job makes of the worst coloring and a bound."""
    best = Incumbent(problem)
    start(problem, best)
    best.prove(min(lower, problem.size), "the test")
    with Budget(**{"workers": 1, **limits}) as budget:
        run_search(ColumnColorer(problem, job), best, budget)
    return best


def solver_of(job):
    return lambda problem, best, budget: solve_with(job, problem, best, budget)


# It splits every cube that takes a second slice, and then hands back all that are open.
IN_CUBES = BySat(solver_life=1)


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


@pytest.mark.parametrize("job", [ByCover(), BySat()])
@pytest.mark.parametrize("effort", [None, 1])
def test_each_complete_method_finds_the_optimum_alone(job, effort):
    for seed in range(48):
        problem, optimum = case(seed)
        best = alone(job, problem, effort=effort)
        assert best.bound == best.value == optimum


@pytest.mark.parametrize("seed", range(8))
def test_set_cover_agrees_with_sat_where_it_must_branch(seed):
    problem = FewestColors(random_graph(vertices=42, density=0.3 + seed / 14, seed=seed))
    best = alone(ByCover(), problem, effort=1)
    assert best.bound == best.value == solved(problem, "sat").value


@pytest.mark.parametrize("seed", [1, 3, 5, 8, 10])
def test_set_cover_finds_a_cover_that_its_first_dive_misses(seed):
    problem = FewestColors(random_graph(vertices=55, density=0.5, seed=seed))
    best = alone(ByCover(), problem, effort=1)
    assert best.bound == best.value == solved(problem, "sat").value


def test_set_cover_is_complete_where_it_spreads_its_branches(monkeypatch):
    monkeypatch.setattr(set_cover, "_DIVING", 0)
    problem = FewestColors(random_graph(vertices=55, density=0.5, seed=1))
    best = alone(ByCover(), problem, effort=1)
    assert best.bound == best.value == solved(problem, "sat").value


def test_set_cover_never_rules_out_a_planted_coloring():
    best = alone(ByCover(), FewestColors(planted_graph(vertices=110, colors=15, density=0.6)))
    assert best.bound == best.value <= 15


def test_extraction_finds_planted_colors_and_goes_on_after_stops(monkeypatch):
    monkeypatch.setattr(extraction, "_LEAST_ORDER", 0)
    problem = FewestColors(planted_graph(vertices=160, colors=10, density=0.5))
    assert alone(extraction.ByExtraction(), problem).value == 10
    result, texts = in_slices(problem, extraction.ByExtraction(), (2**n for n in range(30)))
    assert result.value == 10
    assert len(texts) > 5


def test_cubes_never_rule_out_a_planted_coloring():
    tasks = 0
    for seed in range(6):
        # At this density it is about the only one, and takes SAT some search.
        problem = FewestColors(planted_graph(vertices=110, colors=5, density=0.18, seed=seed))
        best = alone(IN_CUBES, problem, lower=5, effort=100_000)
        assert best.bound == best.value == 5
        tasks += best.tasks
    assert tasks > 50


@pytest.mark.parametrize("seed", range(6))
def test_cubes_share_out_the_models(seed):
    graph = pose(nx.gnp_random_graph(6, 0.5, seed)).graph
    formula = Formula(graph, 4, greedy_clique(graph))
    cubes = [()]
    for _ in range(3):
        cubes = [child for cube in cubes for child in formula.split(cube)]
    with new_solver() as solver:
        solver.append_formula(clause for batch in formula.batches() for clause in batch)
        models = [set(model) for model in solver.enum_models()]
    assert len(models) > 1
    assert all(sum(model.issuperset(cube) for cube in cubes) == 1 for model in models)


def test_the_core_needs_as_many_colors_as_the_graph():
    for seed in range(1, 48, 2):
        problem, optimum = case(seed)
        for k in (1, optimum - 1, optimum):
            core = Core.of(problem.graph, k, Budget().flag)
            inner = nx.from_numpy_array(problem.graph.induced(core.vertices).dense())
            colors = np.asarray(solved(pose(inner)).best if inner else [], np.int32)
            assert problem.score(core.extended(colors, problem.graph)) == optimum


@pytest.mark.parametrize("effort", [None, 1])
def test_each_component_is_colored_with_the_fewest_colors(effort):
    for first in range(1, 40, 3):
        graphs = [small_graph(seed) for seed in range(first, first + 4)]
        problem = pose(nx.disjoint_union_all([*graphs, queens(6), nx.mycielski_graph(4)][::-1]))
        best = alone(Narrow(), problem, effort=effort)
        assert best.bound == best.value == max(7, *map(chromatic_number, graphs))


def test_mycielski_bounds_are_valid():
    for seed in range(48):
        problem, optimum = case(seed)
        assert alone(Mycielski(), problem).bound <= optimum


def cone(graph, levels):
    """The generalized Mycielskian, with so many levels of copies between a graph and the apex."""
    found = nx.Graph(((0, u), (0, v)) for u, v in graph.edges)
    for level in range(levels):
        found.add_edges_from(((level, u), (level + 1, v)) for u, v in graph.to_directed().edges)
    found.add_edges_from(("apex", (levels, v)) for v in graph)
    return nx.convert_node_labels_to_integers(found)


def test_generalized_mycielski_layers_are_found_in_any_numbering():
    graph = cone(cone(cone(nx.cycle_graph(7), 2), 3), 2)
    names = np.random.default_rng(0).permutation(len(graph)).tolist()
    problem = pose(nx.Graph(sorted((names[u], names[v]) for u, v in graph.edges)))
    result = solved(problem)
    assert (result.status, result.value) == ("optimal", 6)
    assert problem.witnessed_bound(result.exact.witness) == 6


def test_a_generalized_mycielskian_that_lacks_an_edge_needs_no_further_color():
    graph = cone(nx.cycle_graph(5), 3)
    assert alone(Mycielski(), pose(graph)).bound == 4
    for edge in graph.edges:
        problem = pose(nx.restricted_view(graph, [], [edge]).copy())
        assert alone(Mycielski(), problem).bound <= solved(problem, "sat").value == 3


def test_a_tall_layer_counts_only_around_what_topology_bounds():
    # The complement of a 7-cycle needs 4 colors, and so does this cone over it.
    problem = pose(cone(nx.complement(nx.cycle_graph(7)), 2))
    assert alone(Mycielski(), problem).bound == solved(problem, "sat").value == 4


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("in_pieces", [False, True])
def test_the_clique_search_lists_the_large_maximal_cliques(seed, in_pieces):
    graph, need = nx.gnp_random_graph(70, 0.3, seed), seed + 1
    expected = sorted(sorted(each) for each in nx.find_cliques(graph) if len(each) >= need)
    bitsets, found = Bitsets.of(pose(graph).graph.dense()), []
    searches = [CliqueSearch(bitsets, need, rising=False)]
    while searches:
        search = searches.pop()
        sizes, members, _ = search.advance(500, Budget().flag)
        found += [sorted(clique.tolist()) for clique in np.split(members, sizes.cumsum())[:-1]]
        if in_pieces:
            searches += [
                CliqueSearch(bitsets, need, rising=False, piece=p) for p in search.pieces()
            ]
        elif not search.finished:
            searches.append(search)
    assert sorted(found) == expected


@pytest.mark.parametrize("seed", range(8))
def test_a_split_search_finds_a_largest_clique(seed):
    graph = nx.gnp_random_graph(70, 0.5, seed)
    best = alone(LargestClique(), pose(graph), effort=1)
    greedy = len(greedy_clique(pose(graph).graph))
    assert max(best.bound, greedy) == max(map(len, nx.find_cliques(graph)))


@pytest.mark.parametrize("job", [Narrow(), ByCover(), IN_CUBES])
def test_each_method_is_split_stopped_and_resumed(job):
    check_solver(pose(queens(6)), "exact", solver_of(job), 7, stops=(2, 9, 30))


def test_cubes_on_three_workers():
    best = alone(IN_CUBES, pose(nx.mycielski_graph(5)), workers=3, effort=100_000)
    assert best.bound == best.value == 5


def test_a_lone_sat_solver_splits_its_formula_for_a_second_worker():
    problem, job = pose(nx.mycielski_graph(6)), BySat(solver_life=40_000_000, has_rivals=False)
    one, two = (alone(job, problem, workers=workers) for workers in (1, 2))
    assert one.bound == two.bound == 6
    assert two.tasks > one.tasks + 2


def test_parts_of_a_graph_on_a_cluster(scheduler):
    graph = nx.disjoint_union_all([nx.path_graph(4), queens(6), nx.mycielski_graph(4)])
    check_solver(pose(graph), "exact", "auto", 7, stops=(40,), scheduler=scheduler)


def in_slices(problem, job, polls, **limits):
    """The last result and all checkpoints of runs that each go on from the one before."""
    texts = [""]
    for each in polls:
        with Budget(workers=1, max_polls=each, **limits) as budget:
            budget.checkpoint = Checkpoint(texts[-1])
            result = solve(problem, budget, "none", solver_of(job))
        texts.append(budget.checkpoint.text())
        if not budget.stopped:
            break
    return result, texts


def test_a_lone_sat_solver_turns_to_cubes_once_a_stop_has_lost_its_work():
    problem, job = pose(nx.mycielski_graph(6)), BySat(solver_life=4_000_000)
    whole, _ = in_slices(problem, job, [None])
    sliced, _ = in_slices(problem, job, range(15, 200, 3))
    assert (sliced.status, sliced.value) == (whole.status, whole.value)
    assert sliced.exact.earlier.tasks > 2 * whole.exact.tasks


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
    assert alone(ByHardPart(), pose(graph), lower=3, effort=1).bound == 4


def test_a_hard_part_is_stopped_and_resumed():
    problem = pose(nx.compose(nx.grid_2d_graph(20, 20), nx.mycielski_graph(4)))
    result, texts = in_slices(problem, ByHardPart(), range(2, 200), effort=1)
    assert result.exact.bound == 4
    assert sum("hard part" in text for text in texts) > 2


@pytest.mark.parametrize("exact", ["sat", "cpsat"])
def test_a_model_past_its_limit_is_refused(exact):
    problem = FewestColors(random_graph(vertices=1200, density=0.9))
    with pytest.raises(InputError, match="too large"):
        solved(problem, exact)


def test_a_run_repeats():
    problem = FewestColors(random_graph(vertices=70))
    assert solved(problem, seed=3).solution == solved(problem, seed=3).solution
