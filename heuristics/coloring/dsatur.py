"""Brelaz's DSATUR: always color the vertex whose neighbors have the most colors."""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import kernel
from gapless.core.data import Codes, Ints, Words
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.problem import FewestColors


def dsatur(problem: FewestColors, budget: Budget) -> Codes:
    if problem.complete:
        return problem.vertex_of.codes
    return dsatur_colors(problem.distinct_graph).take(problem.vertex_of.codes)


def dsatur_colors(graph: ConflictGraph) -> Codes:
    """Ties go to the highest degree, then to the first vertex."""
    by_degree = graph.by_degree()[::-1].copy()
    # Any two colors of a greedy coloring meet in an edge.
    most_colors = math.isqrt(len(graph.neighbors)) + 2
    seen = np.zeros((most_colors // 64 + 1, graph.order), np.uint64)
    colors = np.full(graph.order, -1, np.int32)
    _saturate(*graph, by_degree, np.zeros(2 * graph.order, np.int64), seen, colors)
    return colors


@kernel
def _saturate(
    starts: Ints, neighbors: Codes, by_degree: Ints, keys: Ints, seen: Words, colors: Codes
) -> None:
    """`keys` is a tournament tree whose leaf `order + v` holds saturation * order + rank."""
    order = len(colors)
    for rank in range(order):
        keys[order + by_degree[rank]] = rank
    for node in range(order - 1, 0, -1):
        keys[node] = max(keys[2 * node], keys[2 * node + 1])
    for _ in range(order):
        vertex, color = by_degree[keys[1] % order], 0
        while seen[color >> 6, vertex] >> np.uint64(color & 63) & np.uint64(1):
            color += 1
        colors[vertex] = color
        node = order + vertex
        keys[node] = -1
        while node > 1:
            node >>= 1
            keys[node] = max(keys[2 * node], keys[2 * node + 1])
        bit = np.uint64(1) << np.uint64(color & 63)
        for arc in range(starts[vertex], starts[vertex + 1]):
            other = neighbors[arc]
            if colors[other] < 0 and not seen[color >> 6, other] & bit:
                seen[color >> 6, other] |= bit
                node = order + other
                key = keys[node] + order
                while node and keys[node] < key:
                    keys[node] = key
                    node >>= 1
