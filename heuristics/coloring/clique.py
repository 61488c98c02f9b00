"""A large clique, found greedily. Its size is a lower bound on the colors."""

import numpy as np

from gapless.core.compiled import kernel
from gapless.core.data import Codes, Ints
from gapless.problems.coloring.graph import ConflictGraph


def greedy_clique(graph: ConflictGraph) -> Ints:
    """The largest of the cliques that grow, by highest degree, from the vertices of high degree."""
    by_degree = graph.by_degree()
    best, clique, candidates, marks = np.full((4, graph.order), -1)
    # A few passes over the edges keep it about as quick as a greedy coloring.
    steps = 8 * len(graph.neighbors) + 100_000
    size = _grow_cliques(*graph, by_degree, steps, best, clique, candidates, marks)
    return np.array(best[:size])


@kernel
def _grow_cliques(
    starts: Ints,
    neighbors: Codes,
    by_degree: Ints,
    steps: int,
    best: Ints,
    clique: Ints,
    candidates: Ints,
    marks: Ints,
) -> int:
    """Invariant: `candidates[:count]` are adjacent to all of `clique[:size]`."""
    largest = 0
    for vertex in by_degree:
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
