"""Looks for a coloring with k colors by letting vertices evict their neighbors.

A vertex without a color takes the one whose holders among its neighbors weigh least, and they
lose it. Each eviction makes a vertex heavier, so the hard ones come to stay. This suits graphs
with structure, such as large cliques, on which tabu search drifts.
"""

from collections.abc import Generator

import numpy as np

from gapless.core.compiled import kernel
from gapless.core.data import Codes, Ints
from gapless.heuristics.coloring.tabu import draw
from gapless.problems.coloring.graph import ConflictGraph

_STEPS_AT_A_TIME = 300_000
_MOVES_PER_VERTEX = 10
_RANDOM, _HEAD, _TAIL = range(3)


class Eviction:
    """The state of the search. `weights` also tell which vertices are hard to color."""

    def __init__(self, graph: ConflictGraph, start: Codes, k: int, seed: int) -> None:
        self.graph = graph
        self.colors: Codes = np.minimum(start, k)
        self.weights = np.ones(graph.order, np.int64)
        waiting = np.flatnonzero(self.colors == k)
        self._costs = np.empty(k + 1, np.int64)
        self._queue: Ints = np.resize(waiting, graph.order)
        self._counters = np.array([seed, 0, len(waiting)])

    @property
    def finished(self) -> bool:
        return bool(self._counters[_HEAD] == self._counters[_TAIL])

    def advance(self, moves_per_vertex: int) -> Generator[int, None, None]:
        """Yield the steps taken, now and then."""
        end = self._counters[_HEAD] + moves_per_vertex * self.graph.order
        while not self.finished and self._counters[_HEAD] < end:
            yield _evict(
                *self.graph, self.colors, self.weights, self._costs, self._queue, self._counters
            )


def evict(graph: ConflictGraph, start: Codes, k: int, seed: int) -> Generator[int, None, Codes]:
    """Yield the steps taken, now and then, until there is a coloring to return."""
    search = Eviction(graph, start, k, seed)
    while not search.finished:
        yield from search.advance(_MOVES_PER_VERTEX)
        # Weights fade, as large ones no longer respond to an eviction.
        search.weights[:] = search.weights * 4 // 5 + 1
    return search.colors


@kernel
def _evict(
    starts: Ints,
    neighbors: Codes,
    colors: Codes,
    weights: Ints,
    costs: Ints,
    queue: Ints,
    counters: Ints,
) -> int:
    """The vertices without a color have color k, and wait in the ring `queue`."""
    k, steps = len(costs) - 1, 0
    while counters[_HEAD] < counters[_TAIL] and steps < _STEPS_AT_A_TIME:
        vertex = queue[counters[_HEAD] % len(queue)]
        counters[_HEAD] += 1
        for color in range(k + 1):
            costs[color] = 0
        for arc in range(starts[vertex], starts[vertex + 1]):
            other = np.uint32(neighbors[arc])
            costs[np.uint32(colors[other])] += weights[other]
        chosen, ties = 0, 1  # The cheapest color, ties at random.
        for color in range(1, k):
            if costs[color] <= costs[chosen]:
                ties = ties + 1 if costs[color] == costs[chosen] else 1
                if draw(counters, ties) == 0:
                    chosen = color
        colors[vertex] = chosen
        steps += starts[vertex + 1] - starts[vertex] + k + 10
        if costs[chosen] == 0:  # No neighbor has that color.
            continue
        for arc in range(starts[vertex], starts[vertex + 1]):
            other = np.uint32(neighbors[arc])
            if colors[other] == chosen:
                colors[other] = k
                weights[other] += 1
                queue[counters[_TAIL] % len(queue)] = other
                counters[_TAIL] += 1
    return steps
