"""Tabu search for a coloring with k colors (Hertz and de Werra's TabuCol)."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Codes, Ints
from gapless.problems.coloring.graph import ConflictGraph

_RANDOM, _CLOCK, _CONFLICTS, _FEWEST, _CONFLICTING = range(5)
# Galinier and Hao's tenure: a random number below 10, plus 0.6 for each vertex in conflict.
_RANDOM_TENURE, _TENURE_TENTHS = 10, 6
# A stored state has no tables, so a search goes on for so many times what they take to build.
LEAST_STEPS_PER_SETUP = 10


class TabuSearch(NamedTuple):
    """Moves among colorings with conflicts, which are edges within a color. It can be resumed."""

    colors: Codes
    best: Codes  # the coloring with the fewest conflicts so far
    around: Codes  # how many neighbors of each vertex have each color
    tabu_until: Ints  # by vertex and color
    conflicting: Codes  # the vertices in a conflict, in no order
    place: Codes  # each vertex's place in `conflicting`, or -1
    counters: Ints

    @classmethod
    def start(cls, graph: ConflictGraph, colors: Codes, k: int, seed: int) -> "TabuSearch":
        """Vertices whose color is not below k get the one with the fewest conflicts."""
        shape = (graph.order, k)
        counters = np.zeros(5, np.int64)
        counters[_RANDOM] = seed
        conflicting, place = np.full((2, graph.order), -1, np.int32)
        around, tabu_until = np.zeros(shape, np.int32), np.zeros(shape, np.int64)
        search = cls(colors.copy(), colors.copy(), around, tabu_until, conflicting, place, counters)
        _prepare(*graph, search)
        return search

    @property
    def fewest_conflicts(self) -> int:
        return int(self.counters[_FEWEST])

    @property
    def moves(self) -> int:
        return int(self.counters[_CLOCK])

    def advance(self, graph: ConflictGraph, steps: int, flag: Ints) -> int:
        """Move until no conflict is left, or for about `steps` steps. Returns the steps taken."""
        return _advance(*graph, self, steps, flag)


@inlined
def draw(state: Ints, below: int) -> int:
    """A random number from a linear congruential generator whose state is `state[0]`."""
    # The multiplier and the increment are those of Knuth's MMIX.
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return int((state[0] >> 32 & 0x7FFFFFFF) * below >> 31)


@kernel
def _prepare(starts: Ints, neighbors: Codes, search: TabuSearch) -> None:
    colors, best, around, _, conflicting, place, counters = search
    k = around.shape[1]
    # The vertices that have a color go first, so that the others can avoid their colors.
    for uncolored in (False, True):
        for vertex in range(len(colors)):
            if (best[vertex] >= k) != uncolored:
                continue
            if uncolored:
                colors[vertex] = draw(counters, k)
                for color in range(k):
                    if around[vertex, color] < around[vertex, colors[vertex]]:
                        colors[vertex] = color
            counters[_CONFLICTS] += around[vertex, colors[vertex]]
            for arc in range(starts[vertex], starts[vertex + 1]):
                around[neighbors[arc], colors[vertex]] += 1
    counters[_FEWEST] = counters[_CONFLICTS]
    for vertex in range(len(colors)):
        best[vertex] = colors[vertex]
        if around[vertex, colors[vertex]]:
            conflicting[counters[_CONFLICTING]], place[vertex] = vertex, counters[_CONFLICTING]
            counters[_CONFLICTING] += 1


@kernel
def _advance(starts: Ints, neighbors: Codes, search: TabuSearch, steps: int, flag: Ints) -> int:
    colors, best, around, tabu_until, conflicting, place, counters = search
    taken = 0
    while counters[_FEWEST] and taken < steps and not should_stop(flag):
        counters[_CLOCK] += 1
        clock, count = counters[_CLOCK], counters[_CONFLICTING]
        # Take the best move, ties at random. Aspiration: a tabu move may set a record.
        record = counters[_FEWEST] - counters[_CONFLICTS]
        mover, target, change, ties = -1, 0, len(colors), 0
        for index in range(count):
            vertex = conflicting[index]
            now = around[vertex, colors[vertex]]
            for color in range(around.shape[1]):
                delta = around[vertex, color] - now
                if delta > change or color == colors[vertex]:
                    continue
                if tabu_until[vertex, color] <= clock or delta < record:
                    ties = ties + 1 if delta == change else 1
                    if draw(counters, ties) == 0:
                        mover, target, change = vertex, color, delta
        taken += count * around.shape[1] + 20
        if mover < 0:
            continue
        source, colors[mover] = colors[mover], target
        tenure = draw(counters, _RANDOM_TENURE) + count * _TENURE_TENTHS // 10
        tabu_until[mover, source] = clock + 1 + tenure
        # Update the conflicts of the mover's neighbors and, in one more round, its own.
        for arc in range(starts[mover], starts[mover + 1] + 1):
            vertex = mover
            if arc < starts[mover + 1]:
                vertex = neighbors[arc]
                around[vertex, source] -= 1
                around[vertex, target] += 1
                if colors[vertex] != source and colors[vertex] != target:
                    continue
            if place[vertex] < 0 and around[vertex, colors[vertex]]:
                conflicting[count], place[vertex] = vertex, count
                count += 1
            elif place[vertex] >= 0 and not around[vertex, colors[vertex]]:
                count -= 1
                conflicting[place[vertex]], place[conflicting[count]] = (
                    conflicting[count],
                    place[vertex],
                )
                place[vertex] = -1
        taken += starts[mover + 1] - starts[mover]
        counters[_CONFLICTING] = count
        counters[_CONFLICTS] += change
        if change < record:
            counters[_FEWEST] = counters[_CONFLICTS]
            for vertex in range(len(colors)):
                best[vertex] = colors[vertex]
            taken += len(colors) // 8
    return taken
