import warnings
from functools import cache
from itertools import product

import networkx as nx
import numpy as np
import pytest
from brute_force.coloring import errors, examples, fewest_errors, pose, small_records

import gapless
from gapless.core.budget import Budget
from gapless.exact.coloring.bracket import NEVER_DONE
from gapless.exact.coloring.errors.class_search import ClassSearch, Columns
from gapless.exact.coloring.errors.doll_search import DollSearch
from gapless.exact.coloring.errors.reduction import ReducedMatrix
from gapless.exact.coloring.errors.russian_dolls import ByDolls, RussianDolls
from gapless.exact.coloring.errors.set_partitioning import ByPartitioning
from gapless.heuristics.coloring.annealing import TableG
from gapless.instances.generators.coloring import planted_matrix
from gapless.search.checkpoint import Checkpoint
from gapless.search.cluster import connected
from gapless.solving.solve import solve
from gapless.testing import check_solver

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


class SmallBlocks(RussianDolls):
    """Gives up on all but the smallest dolls at first."""

    def roots(self):
        return [gapless.Task(ByDolls(first_steps=0)), NEVER_DONE]


def in_small_blocks(problem, best, budget):
    gapless.run_search(SmallBlocks(problem, ReducedMatrix.started(problem, best)), best, budget)


@cache
def wide_case(seed):
    records = planted_matrix(rows=12, cols=9, colors=7, classes=3, share=0.7, noise=0.3, seed=seed)
    return pose(records, colors=3), fewest_errors(examples(records), 3)


@pytest.mark.parametrize("exact", ["search", in_small_blocks])
@pytest.mark.parametrize("workers", [1, 2, 3])
def test_dolls_that_are_split_everywhere_agree_with_brute_force(exact, workers):
    for problem, optimum in map(wide_case, range(6)):
        result = solved(problem, exact, workers=workers, effort=1)
        assert (result.status, result.value) == ("optimal", optimum)
        assert max(bound for *_, bound in result.exact.trace) == optimum
        assert result.exact.tasks > 5 * problem.size


@pytest.mark.parametrize("most", [1, 2, 100])
def test_the_pieces_of_a_doll_hold_its_best_coloring(most):
    for problem, optimum in map(wide_case, range(6)):
        matrix, pieces, cutoff = problem.matrix, [None], np.inf
        table, entries = TableG.empty(matrix, 3), matrix.by_column()
        while pieces:
            search = DollSearch(table, entries, 0, np.zeros(8), cutoff, pieces.pop())
            search.advance(0, Budget().flag)
            assert search.cutoff == cutoff or search.cutoff == problem.score(search.best)
            assert not table.counts.any()
            # The least promising piece goes next, so that the best coloring is met late.
            pieces, cutoff = pieces + search.pieces(most), search.cutoff
        assert cutoff == optimum


class Partitioning(RussianDolls):
    def roots(self):
        return [gapless.Task(ByPartitioning()), NEVER_DONE]


def by_partitioning(problem, best, budget):
    gapless.run_search(Partitioning(problem, ReducedMatrix.started(problem, best)), best, budget)


@pytest.mark.parametrize("limits", [{}, {"effort": 1}, {"effort": 40_000, "workers": 2}])
def test_set_partitioning_agrees_with_brute_force(limits):
    for problem, optimum in [*map(case, range(24)), *map(wide_case, range(6))]:
        result = solved(problem, by_partitioning, **limits)
        assert (result.status, result.value) == ("optimal", optimum)
        assert max(bound for *_, bound in result.exact.trace if bound is not None) == optimum


def test_the_class_search_finds_the_optimum_with_any_multipliers_and_no_room_to_spare():
    random = np.random.default_rng(0)
    for problem, optimum in [*map(case, range(40)), *map(wide_case, range(6))]:
        matrix, k = problem.matrix, problem.colors
        for highest in (2, 6, 12, 24, 48) * 4 if k > 1 else ():
            multipliers = random.integers(-1, highest, matrix.width) / 4
            given = TableG.empty(matrix, k), Columns.of(matrix), multipliers
            search = ClassSearch(*given, optimum + 1, ClassSearch.root(matrix))
            search.advance(10**9, Budget().flag)
            assert search.cutoff == optimum == problem.score(search.best)


def test_the_bound_on_a_class_is_at_most_the_least_reduced_cost():
    random = np.random.default_rng(0)
    for seed in range(12):
        records = planted_matrix(rows=2, cols=7, colors=7, classes=2, share=1, noise=0.3, seed=seed)
        matrix, subsets = pose(records, colors=2).matrix, np.array([*product((0, 1), repeat=7)])
        costs = [
            errors([each for each in examples(records) if subset[each[1]]], subset)
            for subset in subsets
        ]
        for multipliers in random.integers(16, size=(10, 7)) / 4:
            bound = multipliers.sum() + 2 * (costs - subsets @ multipliers).min()
            given = TableG.empty(matrix, 2), Columns.of(matrix), multipliers
            search = ClassSearch(*given, bound + 1, ClassSearch.root(matrix))
            search.advance(0, Budget().flag)
            assert len(search.nodes)


def test_set_partitioning_proves_a_sparse_matrix_that_the_dolls_cannot():
    result = gapless.color(
        "nursery_tenth", bound="parents,form,housing", colors=4, exact=by_partitioning, workers=1
    )
    assert (result.status, result.value) == ("optimal", 25)


@pytest.mark.parametrize("exact", ["auto", in_small_blocks, by_partitioning])
def test_each_method_is_split_stopped_and_resumed(exact):
    problem, optimum = wide_case(0)
    check_solver(problem, "exact", exact, optimum, stops=(3, 40, 200))


def test_all_methods_on_a_cluster(scheduler):
    problem, optimum = wide_case(1)
    with connected(scheduler, warnings.warn) as cluster, Budget(effort=50_000) as budget:
        budget.cluster = cluster
        result = solve(problem, budget, "none", "auto")
    assert (result.status, result.value) == ("optimal", optimum)


def test_bounds_from_several_blocks_stay_below_the_optimum():
    problem = pose(planted_matrix(rows=30, cols=27, colors=9, share=0.25, seed=1), colors=3)
    result = solved(problem, in_small_blocks)
    assert result.status == "optimal"
    assert max(bound for *_, bound in result.exact.trace) == solved(problem, "auto").value


def test_all_methods_go_on_from_checkpoints():
    problem = pose(planted_matrix(rows=20, cols=70, colors=5, share=0.15), colors=3)
    text = ""
    for doublings in range(30):
        with Budget(workers=1, max_polls=2**doublings) as budget:
            budget.checkpoint = Checkpoint(text)
            result = solve(problem, budget, "none", "auto")
        text = budget.checkpoint.text()
        if not result.stopped:
            break
    assert (result.status, result.value) == ("optimal", solved(problem, "cpsat").value)


@pytest.mark.parametrize("k", [3, 4])
def test_a_wide_sparse_matrix_gets_the_same_answer_from_auto_and_cpsat(k):
    problem = pose(planted_matrix(rows=20, cols=70, colors=5, share=0.15), colors=k)
    one, other = solved(problem, "auto"), solved(problem, "cpsat")
    assert (one.status, one.value) == (other.status, other.value) == ("optimal", one.exact.bound)
