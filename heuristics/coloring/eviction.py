"""Looks for a coloring with k colors by letting vertices evict their neighbors.

A vertex without a color takes the one whose holders among its neighbors weigh least, and they
lose it. Each eviction makes a vertex heavier, so the hard ones come to stay. This suits graphs
with structure, such as large cliques, on which tabu search drifts.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import kernel
from gapless.core.data import Codes, Ints
from gapless.heuristics.coloring.tabu import draw
from gapless.problems.coloring.graph import ConflictGraph

_STEPS_AT_A_TIME = 300_000
# Weights fade after so many moves, as large ones no longer respond to an eviction.
_MOVES_PER_VERTEX = 10
_RANDOM, _HEAD, _TAIL, _FADED_AT = range(4)


class Eviction(NamedTuple):
    """A state of the search. `weights` also tell which vertices are hard to color."""

    k: int
    fades: bool
    colors: Codes
    weights: Ints
    queue: Ints
    counters: Ints

    @classmethod
    def start(cls, colors: Codes, k: int, seed: int, fades: bool = True) -> "Eviction":
        waiting = np.flatnonzero(colors >= k)
        weights, queue = np.ones(len(colors), np.int64), np.resize(waiting, len(colors))
        counters = np.array([seed, 0, len(waiting), 0])
        return cls(k, fades, np.minimum(colors, k), weights, queue, counters)

    @property
    def moves(self) -> int:
        return int(self.counters[_HEAD])

    @property
    def found(self) -> Codes | None:
        return self.colors if self.moves == self.counters[_TAIL] else None

    def advanced(
        self, graph: ConflictGraph, steps: float, budget: Budget
    ) -> tuple["Eviction", int]:
        """The state after about so many steps, and the steps taken."""
        colors, weights = self.colors.copy(), self.weights.copy()
        queue, counters = self.queue.copy(), self.counters.copy()
        after = Eviction(self.k, self.fades, colors, weights, queue, counters)
        taken, costs = 0, np.empty(self.k + 1, np.int64)
        while taken < max(steps, 1) and after.found is None and not budget.expired():
            taken += _evict(*graph, colors, weights, costs, queue, counters)
            if self.fades and after.moves >= counters[_FADED_AT] + _MOVES_PER_VERTEX * graph.order:
                weights[:], counters[_FADED_AT] = weights * 4 // 5 + 1, after.moves
        return after, taken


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
