"""Tabu search for a coloring with k colors (Hertz and de Werra's TabuCol)."""

from typing import NamedTuple

import numpy as np

from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.compiled import inlined, kernel, should_stop
from gapless.problems.data import Codes, Ints

_RANDOM, _CLOCK, _CLASHES, _FEWEST, _CLASHING = range(5)
_TENURE = 10


class Walk(NamedTuple):
    """A walk through colorings in which some edges clash. It can be resumed."""

    colors: Codes
    best: Codes  # the coloring with the fewest clashes so far
    around: Codes  # how many neighbors of each vertex have each color
    barred_until: Ints  # by vertex and color
    clashing: Codes  # the vertices in a clash, in no order
    place: Codes  # each vertex's place in `clashing`, or -1
    counters: Ints

    @classmethod
    def start(cls, graph: ConflictGraph, colors: Codes, k: int, seed: int) -> "Walk":
        """Vertices whose color is not below k get one that clashes least."""
        shape = (graph.order, k)
        counters = np.zeros(5, np.int64)
        counters[_RANDOM] = seed
        clashing, place = np.full((2, graph.order), -1, np.int32)
        around, barred_until = np.zeros(shape, np.int32), np.zeros(shape, np.int64)
        walk = cls(colors.copy(), colors.copy(), around, barred_until, clashing, place, counters)
        _prepare(*graph, walk)
        return walk

    @property
    def fewest_clashes(self) -> int:
        return int(self.counters[_FEWEST])

    @property
    def moves(self) -> int:
        return int(self.counters[_CLOCK])

    def advance(self, graph: ConflictGraph, steps: int, flag: Ints) -> int:
        """Walk until nothing clashes, or for about `steps` inner steps. Returns the steps taken."""
        return _advance(*graph, self, steps, flag)


@inlined
def draw(state: Ints, below: int) -> int:
    """A random number from a linear congruential generator whose state is `state[0]`."""
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return int((state[0] >> 32 & 0x7FFFFFFF) * below >> 31)


@kernel
def _prepare(starts: Ints, neighbors: Codes, walk: Walk) -> None:
    colors, best, around, _, clashing, place, counters = walk
    k = around.shape[1]
    for late in range(2):
        for vertex in range(len(colors)):
            if (best[vertex] >= k) != late:
                continue
            if late:
                colors[vertex] = draw(counters, k)
                for color in range(k):
                    if around[vertex, color] < around[vertex, colors[vertex]]:
                        colors[vertex] = color
            counters[_CLASHES] += around[vertex, colors[vertex]]
            for arc in range(starts[vertex], starts[vertex + 1]):
                around[neighbors[arc], colors[vertex]] += 1
    counters[_FEWEST] = counters[_CLASHES]
    for vertex in range(len(colors)):
        best[vertex] = colors[vertex]
        if around[vertex, colors[vertex]]:
            clashing[counters[_CLASHING]], place[vertex] = vertex, counters[_CLASHING]
            counters[_CLASHING] += 1


@kernel
def _advance(starts: Ints, neighbors: Codes, walk: Walk, steps: int, flag: Ints) -> int:
    colors, best, around, barred_until, clashing, place, counters = walk
    taken = 0
    while counters[_FEWEST] and taken < steps and not should_stop(flag):
        counters[_CLOCK] += 1
        clock, count = counters[_CLOCK], counters[_CLASHING]
        # A barred move is allowed if it sets a record.
        record = counters[_FEWEST] - counters[_CLASHES]
        mover, target, change, ties = -1, 0, len(colors), 0
        for index in range(count):
            vertex = clashing[index]
            now = around[vertex, colors[vertex]]
            for color in range(around.shape[1]):
                delta = around[vertex, color] - now
                if delta > change or color == colors[vertex]:
                    continue
                if barred_until[vertex, color] <= clock or delta < record:
                    ties = ties + 1 if delta == change else 1
                    if draw(counters, ties) == 0:
                        mover, target, change = vertex, color, delta
        taken += count * around.shape[1] + 20
        if mover < 0:
            continue
        source, colors[mover] = colors[mover], target
        barred_until[mover, source] = clock + 1 + draw(counters, _TENURE) + count * 3 // 5
        for arc in range(starts[mover], starts[mover + 1] + 1):
            vertex = mover
            if arc < starts[mover + 1]:
                vertex = neighbors[arc]
                around[vertex, source] -= 1
                around[vertex, target] += 1
                if colors[vertex] != source and colors[vertex] != target:
                    continue
            if place[vertex] < 0 and around[vertex, colors[vertex]]:
                clashing[count], place[vertex] = vertex, count
                count += 1
            elif place[vertex] >= 0 and not around[vertex, colors[vertex]]:
                count -= 1
                clashing[place[vertex]], place[clashing[count]] = clashing[count], place[vertex]
                place[vertex] = -1
        taken += starts[mover + 1] - starts[mover]
        counters[_CLASHING] = count
        counters[_CLASHES] += change
        if change < record:
            counters[_FEWEST] = counters[_CLASHES]
            for vertex in range(len(colors)):
                best[vertex] = colors[vertex]
            taken += len(colors) // 8
    return taken
