from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from brute_force.coloring import (
    conflict_graph,
    errors,
    examples,
    expected_error,
    fewest_errors,
    pose,
    small_graph,
    small_records,
)

from gapless.core.budget import Budget
from gapless.heuristics.coloring import merging
from gapless.heuristics.coloring.annealing import Annealing
from gapless.heuristics.coloring.dsatur import dsatur
from gapless.heuristics.coloring.eviction import Eviction
from gapless.heuristics.coloring.evolution import Evolution
from gapless.heuristics.coloring.hint import hint
from gapless.heuristics.coloring.partial import PartialSearch
from gapless.instances.generators.coloring import planted_graph, planted_matrix
from gapless.problems.coloring.problem import FewestColors
from gapless.search.encoding import encoded


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("heuristic", "strategy"), [(hint, "largest_first"), (dsatur, "DSATUR")])
def test_on_a_graph_the_heuristics_are_the_classic_ones(heuristic, strategy, seed):
    graph = small_graph(seed)
    expected = nx.greedy_color(graph, strategy)
    assert heuristic(pose(graph), Budget()).tolist() == [expected[vertex] for vertex in graph]


@pytest.mark.parametrize("seed", range(12))
def test_hint_gives_each_column_the_color_that_agrees_most(seed):
    records = planted_matrix(rows=6, cols=20, colors=6, share=0.5, seed=seed)
    cases = examples(records)
    graph, groups = conflict_graph(cases), []
    known = {each: {(row, y) for row, column, y in cases if column == each} for each in graph}
    for column in sorted(graph, key=lambda column: -graph.degree(column)):
        allowed = [group for group in groups if not set(group) & set(graph[column])]
        if not allowed:
            groups.append([column])
            continue
        agreement = [sum(len(known[column] & known[each]) for each in group) for group in allowed]
        allowed[np.argmax(agreement)].append(column)
    colors = hint(pose(records), Budget())
    assert [set(colors[group]) for group in groups] == [{color} for color in range(len(groups))]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("m", [0, 2.5])
def test_each_merge_is_the_one_with_the_least_expected_error(m, seed):
    records = small_records(seed, noisy=True)
    cases, matrix = examples(records), pose(records, colors=1).matrix
    before = np.arange(matrix.width)
    for k in range(matrix.width - 1, 0, -1):
        after = merging.merge_columns(matrix, Budget(), m=m, colors=k)
        merges = [np.where(before == a, b, before) for a, b in combinations(range(k + 1), 2)]
        least = min(expected_error(cases, colors, m) for colors in merges)
        assert expected_error(cases, after, m) == pytest.approx(least)
        assert merging.expected_error(matrix.merged(after), m) == pytest.approx(least)
        assert (merging.hint(pose(records, colors=k), Budget(), m=m) == after).all()
        before = after


def test_merging_stops_at_the_planted_colors_despite_noise():
    records = planted_matrix(rows=200, cols=12, colors=3, share=1, noise=0.05)
    colors = merging.merge_columns(pose(records).matrix, Budget(), m=2)
    assert np.bincount(colors).tolist() == [4, 4, 4]


def test_stopped_merging_keeps_to_the_colors_allowed():
    assert merging.hint(pose(small_graph(0), colors=2), Budget(max_polls=1)).max() == 1


@pytest.mark.parametrize("kind", [Eviction, Evolution, PartialSearch])
def test_local_search_finds_a_planted_coloring_that_dsatur_misses(kind):
    problem = FewestColors(planted_graph(vertices=150, colors=8, density=0.5))
    start = dsatur(problem, Budget())
    search = kind.start(start, 8, seed=0)
    for _ in range(10_000):
        if search.found is None:
            search, _ = search.advanced(problem.graph, 1, Budget())
    assert problem.score(search.found) == 8 < problem.score(start)


@pytest.mark.parametrize("kind", [Eviction, Evolution, PartialSearch])
def test_a_local_search_leaves_its_earlier_state_as_it_was(kind):
    problem = FewestColors(planted_graph(vertices=60, colors=8, density=0.5))
    search = kind.start(dsatur(problem, Budget()), 4, seed=0)
    for _ in range(3):
        before = encoded(search)
        later, steps = search.advanced(problem.graph, 2_000_000, Budget())
        assert steps >= 2_000_000
        assert encoded(search) == before != encoded(later)
        search = later


def test_a_partial_coloring_has_no_conflict_even_as_its_weights_are_halved():
    problem = FewestColors(planted_graph(vertices=60, colors=8, density=0.5))
    search = PartialSearch.start(dsatur(problem, Budget()), 4, seed=0)
    search, _ = search._replace(weights=search.weights << 25).advanced(problem.graph, 1, Budget())
    assert search.weights.max() < 1 << 25
    for one, other in (
        search.colors[problem.graph.edges()].T,
        search.best[problem.graph.edges()].T,
    ):
        assert ((one != other) | (one == 4)).all()


@pytest.mark.parametrize("seed", range(5))
def test_annealing_finds_the_fewest_errors_of_a_small_matrix(seed):
    records = small_records(seed, noisy=True)
    matrix = pose(records, colors=3).matrix
    run = Annealing.start(np.zeros(matrix.width, np.int32), 3.0, 300, seed)
    _, colors = run.advanced(matrix, 3, 300, Budget().flag)
    assert errors(examples(records), colors) == fewest_errors(examples(records), 3)
