import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from brute_force.coloring import chromatic_number, pose, small_graph, small_records

from gapless.core.errors import InvalidSolutionError
from gapless.problems.coloring.step import DecompositionStep

WHEEL = nx.wheel_graph(6)
HUB = {"apex": 0, "vertices": [1, 2, 3, 4, 5], "shadows": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize("source", [small_graph(0), small_records(0), nx.grid_2d_graph(2, 2)])
def test_a_solution_survives_json(source):
    problem = pose(source)
    colors = np.arange(problem.size)
    described = json.loads(json.dumps(problem.describe(colors)))
    assert problem.parse(described).tolist() == colors.tolist()


@pytest.mark.parametrize(
    "groups", [[[0, 1], [2]], [[0], [1]], [[0, 2], [1, 2]], [[0, 2], [1, 7]], [0, 1, 2], None]
)
def test_a_wrong_coloring_is_refused(groups):
    problem = pose(nx.path_graph(3))
    with pytest.raises(InvalidSolutionError):
        problem.score(problem.parse({"colors": groups}))


def test_too_many_colors_are_refused():
    with pytest.raises(InvalidSolutionError, match="more than the 2"):
        pose(nx.path_graph(3), colors=2).score([5, 6, 7])


@pytest.mark.parametrize(
    ("witness", "bound"),
    [
        ({"clique": [0, 1, 2]}, 3),
        ({"odd_cycle": [1, 2, 3, 4, 5]}, 3),
        ({"odd_cycle": [1, 2, 3, 4, 5], "mycielski": [HUB]}, 4),
        ({"odd_cycle": [1, 2, 3, 4, 5], "mycielski": [HUB | {"between": [[1, 2, 3, 4, 5]]}]}, 4),
    ],
)
def test_a_true_witness_gives_its_bound(witness, bound):
    assert pose(WHEEL).witnessed_bound(witness) == bound


@pytest.mark.parametrize(
    "witness",
    [
        {},
        {"clique": 3},
        {"clique": [0, 1, 3]},
        {"clique": [0, 1, 1]},
        {"clique": [0, 9]},
        {"odd_cycle": [0, 1, 2, 3]},
        {"odd_cycle": [1, 2, 3]},
        {"odd_cycle": [1]},
        {"clique": [0, 1, 2], "mycielski": [HUB]},
        {"clique": [1, 2], "mycielski": [HUB, HUB]},
        {"clique": [1, 2], "mycielski": [HUB | {"apex": 1}]},
        {"clique": [1, 2], "mycielski": [HUB | {"shadows": [1]}]},
        {"clique": [1, 2], "mycielski": [{"apex": 0}]},
        {"clique": [1, 2], "mycielski": [HUB | {"between": [[1]]}]},
        {"clique": [1, 2], "mycielski": [HUB | {"between": [[2, 1, 3, 4, 5]]}]},
        {"clique": [1, 2], "mycielski": [HUB | {"between": [1, 2, 3, 4, 5]}]},
        {"clique": [1, 2], "mycielski": [HUB | {"between": 1}]},
        {"clique": [1, 2], "mycielski": [3]},
    ],
)
def test_a_false_witness_is_refused(witness):
    with pytest.raises(InvalidSolutionError):
        pose(WHEEL).witnessed_bound(witness)


def test_no_accepted_witness_claims_too_much():
    random, accepted = np.random.default_rng(0), 0
    for seed in range(20):
        graph = nx.gnp_random_graph(6, 0.7, seed)
        problem, optimum = pose(graph), chromatic_number(graph)
        for _ in range(40):
            layers = [
                {
                    "apex": apex,
                    "vertices": random.integers(6, size=7).tolist(),
                    "shadows": random.choice([*graph[apex]] or [0], 7).tolist(),
                }
                for apex in random.integers(6, size=random.integers(1, 3)).tolist()
            ]
            clique = random.permutation(6)[: random.integers(4)].tolist()
            try:
                bound = problem.witnessed_bound({"clique": clique, "mycielski": layers})
            except InvalidSolutionError:
                continue
            accepted += 1
            assert bound <= optimum
    assert accepted > 10


def test_weights_are_not_ignored_in_silence():
    records = small_records(0)
    weighted = replace(records, weights=np.full(len(records), 2.5))
    bound = records.names[:1]
    assert "weights are ignored" in DecompositionStep(weighted, bound).notes[-1]
    assert DecompositionStep(records, bound).notes == records.notes
