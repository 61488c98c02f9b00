"""A large clique, found greedily. Its size is a lower bound on the colors."""

import numpy as np

from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.compiled import kernel
from gapless.problems.data import Codes, Ints


def greedy_clique(graph: ConflictGraph) -> Ints:
    """The largest of the cliques that grow, by highest degree, from the vertices of high degree."""
    ranked = np.argsort(-graph.degrees, kind="stable")
    best, clique, candidates, marks = np.full((4, graph.order), -1)
    steps = 8 * len(graph.neighbors) + 100_000
    size = _grow_cliques(*graph, ranked, steps, best, clique, candidates, marks)
    return np.array(best[:size])


@kernel
def _grow_cliques(
    starts: Ints,
    neighbors: Codes,
    ranked: Ints,
    steps: int,
    best: Ints,
    clique: Ints,
    candidates: Ints,
    marks: Ints,
) -> int:
    largest = 0
    for vertex in ranked:
        size, count = 0, starts[vertex + 1] - starts[vertex]
        if steps < 0 or count < largest:
            break
        for index in range(count):
            candidates[index] = neighbors[starts[vertex] + index]
        while vertex >= 0 and size + count >= largest:
            clique[size] = vertex
            size += 1
            for arc in range(starts[vertex], starts[vertex + 1]):
                marks[neighbors[arc]] = vertex
            steps -= starts[vertex + 1] - starts[vertex]
            kept, following, degree = 0, -1, 0
            for index in range(count):
                other = candidates[index]
                if marks[other] == vertex:
                    candidates[kept] = other
                    kept += 1
                    if starts[other + 1] - starts[other] > degree:
                        following, degree = other, starts[other + 1] - starts[other]
            vertex, count = following, kept
        if size > largest:
            largest = size
            for index in range(size):
                best[index] = clique[index]
    return largest
