"""The lowest and highest patterns, and the bounds behind them, against brute force."""

import re
from itertools import combinations, permutations, product

import numpy as np
import pytest
from brute_force.entropy import Truth, key, random_data
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform

import gapless
from gapless.commands.lowest import Lowest
from gapless.core.budget import Budget
from gapless.exact.entropy.counting.conditional_bounds import (
    information_caps,
    least_conditional_entropies,
)
from gapless.exact.entropy.counting.projection import project
from gapless.exact.entropy.trees.completion_bounds import link
from gapless.exact.entropy.trees.cpsat import exported_model
from gapless.exact.entropy.trees.pruning import edge_ranks, is_outranked, new_pruning
from gapless.solving.solve import solve

CASES = [
    ("set", False, "search", 9),
    ("set", True, "search", 9),
    ("d-tree", False, "search", 6),
    ("d-tree", False, "cpsat", 5),
    ("u-tree", False, "search", 6),
    ("set", False, "levelwise", 7),
    ("set", True, "levelwise", 7),
    ("d-tree", False, "levelwise", 5),
    ("u-tree", False, "levelwise", 5),
]


@pytest.mark.parametrize(("kind", "highest", "method", "width"), CASES)
@pytest.mark.parametrize("seed", range(14))
def test_the_best_few_match_brute_force(seed, kind, highest, method, width):
    rows, weights = random_data(seed, width)
    size = 1 + seed % (7 if kind == "set" else 5)
    scores = Truth(rows, weights).scores(kind, size)
    expected = sorted(scores.values(), reverse=highest)
    options = {"kind": kind, "size": size, "highest": highest, "exact": method, "weight": weights}
    for top, heuristic in [(1, "none"), (1, "greedy"), (3 if method == "cpsat" else 12, "none")]:
        result = gapless.lowest(rows, top=top, heuristic=heuristic, workers=1 + seed % 2, **options)
        assert result.status == "optimal"
        assert [part.value for part in result.parts] == pytest.approx(expected[:top], abs=1e-9)
        found = {key(kind, part.solution): part.value for part in result.parts}
        assert len(found) == len(result.parts)
        assert found == pytest.approx({each: scores[each] for each in found}, abs=1e-9)


@pytest.mark.parametrize(("kind", "highest", "method", "width"), CASES)
@pytest.mark.parametrize("top", [1, 3])
def test_a_stopped_search_brackets_the_optimum(kind, highest, method, width, top):
    rows = np.random.default_rng(top).random((200, width)) < np.linspace(0.05, 0.3, width)
    scores = Truth(rows).scores(kind, 4).values()
    optimum, sign = (max(scores), -1) if highest else (min(scores), 1)
    problem = Lowest(kind=kind, size=4, highest=highest, top=top).pose(rows)
    statuses = set()
    for polls in [*range(12), *range(12, 400, 23), 10**6][:: 4 if method == "cpsat" else 1]:
        with Budget(max_polls=polls, workers=1) as budget:
            result = solve(problem, budget, "none", method)
        assert result.value is None or sign * result.value >= sign * optimum - 1e-9
        assert sign * result.exact.bound <= sign * optimum + 1e-9
        assert result.status == "optimal" or result.stopped
        statuses.add(result.status)
    assert {"optimal"} < statuses


@pytest.mark.parametrize("seed", range(20))
def test_lower_bounds_never_exceed_a_conditional_entropy(seed):
    rows, weights = random_data(seed, 6)
    data, original = project(Lowest(size=1, weight=weights).pose(rows).data)
    truth = Truth(rows, weights)
    for place, node in enumerate(original):
        caps, places = information_caps(data, place), set(range(6)) - {place}
        for given in range(4):
            lower_bound = least_conditional_entropies(data, given, Budget())[place]
            for others in map(list, combinations(places, given)):
                left = truth.given(node, original[others]) + 1e-12
                assert max(lower_bound, data.entropies[place] - caps[others].sum()) <= left


def test_the_exported_model_has_the_optimum_by_itself():
    from gapless.exact.cpsat import run_cpsat

    rows, _ = random_data(4, 5)
    model = exported_model(Lowest(kind="d-tree", size=3).pose(rows), None)
    optimum = min(Truth(rows).scores("d-tree", 3).values())
    assert run_cpsat(model, Budget(workers=1)).bound / 2**40 == pytest.approx(optimum, abs=1e-9)


@pytest.mark.parametrize(("offset", "confirmed"), [(0, True), (1e-6, False)])
def test_the_exported_model_says_which_outcome_confirms_a_value(offset, confirmed):
    from gapless.exact.cpsat import run_cpsat

    rows, _ = random_data(4, 5)
    value = min(Truth(rows).scores("d-tree", 3).values()) + offset
    model = exported_model(Lowest(kind="d-tree", size=3).pose(rows), value)
    least = int(re.search(r"objective of (\d+) or more confirms", model.name)[1])
    assert (run_cpsat(model, Budget(workers=1)).bound >= least) == confirmed


def test_places_that_constant_attributes_fill_need_no_search():
    result = gapless.lowest([[1] * 40], kind="u-tree", size=12, top=3)
    assert (result.status, [part.value for part in result.parts]) == ("optimal", [0, 0, 0])


@pytest.mark.parametrize("top", [1, 2, 3, 5])
def test_the_swap_rule_drops_only_trees_with_enough_better_ones(top):
    weights = np.random.default_rng(top).random((5, 5))
    weights += weights.T
    pruning = new_pruning(weights, np.ones(5), np.arange(5), edge_ranks(weights), weights, top)
    dropped = {}
    for order, places in product(permutations(range(5)), product(*map(range, range(1, 5)))):
        nodes, parents = np.array(order), np.array([-1, *places])
        edges = frozenset(frozenset(nodes[[child, parents[child]]]) for child in range(1, 5))
        verdicts = [is_outranked(pruning, nodes, parents, size) for size in range(2, 6)]
        dropped[edges] = dropped.get(edges, False) or any(verdicts)
    ranked = sorted(dropped, key=lambda edges: -sum(weights[tuple(edge)] for edge in edges))
    assert len(ranked) == 5**3
    assert not any(dropped[tree] for tree in ranked[:top])
    assert dropped[ranked[-1]]


@pytest.mark.parametrize("seed", range(10))
def test_the_clusters_are_scipys_single_linkage(seed):
    distances = np.random.default_rng(seed).integers(1, 6 + 10 * seed, 66).astype(float)
    found = link(100 - squareform(distances), np.arange(12), 1)
    clusters, merged_at = [[member] for member in range(12)], np.zeros((12, 12))
    for (left, right), level in zip(found.merged, found.level, strict=True):
        merged_at[np.ix_(clusters[left], clusters[right])] = 100 - level
        clusters.append(clusters[left] + clusters[right])
    assert (squareform(merged_at + merged_at.T) == cophenet(linkage(distances, "single"))).all()
