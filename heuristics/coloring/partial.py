"""Looks for a coloring with k colors by tabu search on partial colorings with weighted vertices.

The moves are those of Blöchliger and Zufferey's PartialCol: a vertex takes a color, and its
neighbors lose it. Where no move lowers the weight without a color, one such vertex gets heavier. A
move costs more than an eviction, but is the best of all, which pays on large graphs with structure.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Codes, Ints
from gapless.heuristics.coloring.tabu import LEAST_STEPS_PER_SETUP, draw
from gapless.problems.coloring.graph import ConflictGraph

# Mean tenures, which take turns. Dense graphs did best near 10 and sparse ones near 50.
_TENURES, _MOVES_PER_TENURE = (50, 12, 50, 25), 50_000
# Weights are halved past this sum, so that sums of them fit in 32 bits.
_MOST_WEIGHT = 2**30
_RANDOM, _MOVES, _FEWEST = range(3)


class PartialSearch(NamedTuple):
    """A state of the search. Vertices without a color have color k."""

    k: int
    colors: Codes
    best: Codes  # the coloring that left out the fewest vertices so far
    weights: Codes
    counters: Ints

    @classmethod
    def start(cls, colors: Codes, k: int, seed: int) -> "PartialSearch":
        counters = np.array([seed, 0, np.count_nonzero(colors >= k)])
        partial = np.minimum(colors, k)
        return cls(k, partial, partial, np.ones(len(colors), np.int32), counters)

    @property
    def found(self) -> Codes | None:
        return None if self.counters[_FEWEST] else self.best

    def advanced(
        self, graph: ConflictGraph, steps: float, budget: Budget
    ) -> tuple["PartialSearch", int]:
        """The state after about so many steps, and the steps taken."""
        colors, best = self.colors.copy(), self.best.copy()
        weights, counters = self.weights.copy(), self.counters.copy()
        if weights.sum() > _MOST_WEIGHT:
            weights = weights // 2 + 1
        costs = np.zeros((graph.order, self.k), np.int32)
        tabu_until, uncolored = np.zeros(costs.shape, np.int64), np.empty(graph.order, np.int32)
        setup = len(graph.neighbors) + costs.size
        allowed = max(int(steps), LEAST_STEPS_PER_SETUP * setup)
        state = colors, best, weights, counters, costs, tabu_until, uncolored
        taken = _search(graph.starts, graph.neighbors, *state, allowed, budget.flag)
        return PartialSearch(self.k, colors, best, weights, counters), setup + taken


@inlined
def _spread(
    starts: Ints, neighbors: Codes, costs: Codes, vertex: int, color: int, weight: int
) -> int:
    """Add a weight to what a color costs the vertex's neighbors. Returns the steps."""
    for arc in range(np.uint64(starts[vertex]), np.uint64(starts[vertex + 1])):
        costs[np.uint32(neighbors[arc]), np.uint32(color)] += weight
    return int(starts[vertex + 1] - starts[vertex])


@kernel
def _search(
    starts: Ints,
    neighbors: Codes,
    colors: Codes,
    best: Codes,
    weights: Codes,
    counters: Ints,
    costs: Codes,
    tabu_until: Ints,
    uncolored: Codes,
    allowed: int,
    flag: Ints,
) -> int:
    """Invariant: `costs[v, c]` is the weight of v's neighbors of color c, and `uncolored[:count]`
    lists the vertices without a color."""
    k, count, steps = costs.shape[1], 0, 0
    for vertex in range(len(colors)):
        if colors[vertex] < k:
            _spread(starts, neighbors, costs, vertex, colors[vertex], weights[vertex])
        else:
            uncolored[count] = vertex
            count += 1
    while count and steps < allowed and not should_stop(flag):
        counters[_MOVES] += 1
        clock = counters[_MOVES]
        # Take the move that adds the least weight to the uncolored vertices, ties at random.
        place, color, change, ties = -1, 0, 2 * _MOST_WEIGHT, 0
        for index in range(count):
            candidate = np.uint32(uncolored[index])
            weight = weights[candidate]
            for option in range(k):
                delta = costs[candidate, option] - weight
                if delta <= change and tabu_until[candidate, option] <= clock:
                    ties = ties + 1 if delta == change else 1
                    if draw(counters, ties) == 0:
                        place, color, change = index, option, delta
        steps += count * k // 3 + 20
        if place < 0:
            continue
        count -= 1
        mover, uncolored[place] = uncolored[place], uncolored[count]
        colors[mover] = color
        steps += _spread(starts, neighbors, costs, mover, color, weights[mover])
        tenure = _TENURES[clock // _MOVES_PER_TENURE % len(_TENURES)]
        for arc in range(np.uint64(starts[mover]), np.uint64(starts[mover + 1])):
            other = np.uint32(neighbors[arc])
            if colors[other] == color:
                colors[other], uncolored[count] = k, other
                count += 1
                steps += _spread(starts, neighbors, costs, neighbors[arc], color, -weights[other])
                tabu_until[other, color] = clock + 1 + tenure // 2 + draw(counters, tenure)
        if change >= 0:
            weights[uncolored[draw(counters, count)]] += 1
        if count < counters[_FEWEST]:
            counters[_FEWEST] = count
            for each in range(len(colors)):
                best[each] = colors[each]
            steps += len(colors) // 8
    return steps
