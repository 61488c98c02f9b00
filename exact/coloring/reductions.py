"""Removes the vertices that cannot make a graph harder to color, and splits what is left."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gapless.core.arrays import packed, starts_of
from gapless.core.budget import Budget
from gapless.core.compiled import kernel, lowest_bit, popcount, should_stop
from gapless.core.data import Codes, Ints, Words
from gapless.exact.coloring.bracket import MAX_DENSE_ORDER, Bracket
from gapless.exact.turns import Work, until
from gapless.heuristics.coloring.hint import first_fit
from gapless.problems.coloring.graph import ConflictGraph

_ONE = np.uint64(1)


class Forest(NamedTuple):
    """A breadth-first search. `visited` lists the vertices component by component."""

    visited: Ints
    parent: Ints
    depth: Ints

    @classmethod
    def of(cls, graph: ConflictGraph) -> "Forest":
        forest = cls(*np.full((3, graph.order), -1))
        _explore(*graph, *forest)
        return forest


def core(bracket: Bracket, budget: Budget) -> Bracket:
    """The subgraph that needs more than `lower` colors if the graph does.

    A vertex goes if it has fewer than `lower` neighbors, or if another vertex is adjacent to all
    of them. Put back in reverse order, it finds a free color among those in use or below `lower`.
    """
    graph, degrees = bracket.graph, bracket.graph.degrees
    removed = np.empty(graph.order, np.int64)
    count = _peel(*graph, bracket.lower, degrees, removed)
    kept = np.flatnonzero(degrees >= bracket.lower)
    if 0 < len(kept) <= MAX_DENSE_ORDER:
        bits, gone = packed(graph.induced(kept).dense()), np.empty(len(kept), np.int64)
        alive, others = packed(np.ones((2, len(kept)), np.bool_))
        gone = gone[: _drop_dominated(bits, bracket.lower, alive, others, gone, budget.flag)]
        removed[count : count + len(gone)] = kept[gone]
        count, kept = count + len(gone), np.delete(kept, gone)

    def lift(core_colors: Codes) -> None:
        colors = np.full(graph.order, -1, np.int32)
        colors[kept] = core_colors
        first_fit(graph, removed[:count][::-1].copy(), colors)
        bracket.offer(colors)

    reduced = bracket.part(graph.induced(kept), kept, lift)
    lift(reduced.colors)
    return reduced


def by_component(bracket: Bracket, method: Callable[[Bracket], Work]) -> Work:
    """Run a method on each component that has more than `lower` colors, the worst first."""
    visited, _, depth = Forest.of(bracket.graph)
    ends = [*np.flatnonzero(depth[visited] == 0).tolist(), len(visited)]
    if len(ends) <= 2:
        yield from until(bracket.closed, method(bracket))
        return
    starts, neighbors = bracket.graph.induced(visited)
    colors, spans = bracket.colors.copy(), list(pairwise(ends))
    counts = np.maximum.reduceat(colors[visited], ends[:-1]) + 1
    for index in np.argsort(-counts, kind="stable").tolist():
        if counts[index] <= bracket.lower:
            return
        first, end = spans[index]

        def merge(found: Codes, index: int = index) -> None:
            colors[visited[slice(*spans[index])]], counts[index] = found, found.max() + 1
            if counts.max() < bracket.upper:
                bracket.offer(colors)

        graph = ConflictGraph(
            starts_of(np.diff(starts[first : end + 1])),
            neighbors[starts[first] : starts[end]] - np.int32(first),
        )
        part = bracket.part(graph, visited[first:end], merge)
        merge(part.colors)
        yield from until(part.closed, method(part))


@kernel
def _explore(starts: Ints, neighbors: Codes, visited: Ints, parent: Ints, depth: Ints) -> None:
    done, count = 0, 0
    for root in range(len(depth)):
        if depth[root] < 0:
            visited[count], depth[root] = root, 0
            count += 1
        while done < count:
            vertex = visited[done]
            done += 1
            for arc in range(starts[vertex], starts[vertex + 1]):
                other = neighbors[arc]
                if depth[other] < 0:
                    visited[count], parent[other], depth[other] = other, vertex, depth[vertex] + 1
                    count += 1


@kernel
def _peel(starts: Ints, neighbors: Codes, k: int, degrees: Ints, removed: Ints) -> int:
    """List the vertices outside the k-core in the order of their removal, and count them."""
    done, count = 0, 0
    for vertex in range(len(degrees)):
        if degrees[vertex] < k:
            removed[count] = vertex
            count += 1
    while done < count:
        for arc in range(starts[removed[done]], starts[removed[done] + 1]):
            degrees[neighbors[arc]] -= 1
            if degrees[neighbors[arc]] == k - 1:
                removed[count] = neighbors[arc]
                count += 1
        done += 1
    return count


@kernel
def _drop_dominated(
    bits: Words, k: int, alive: Words, others: Words, removed: Ints, flag: Ints
) -> int:
    """Remove dominated vertices and those of degree below k, until none is left. Counts them.

    `others` narrows to the vertices adjacent to all neighbors of the one under test.
    """
    count, before = 0, -1
    while count > before and not should_stop(flag):
        before = count
        for vertex in range(len(bits)):
            own = _ONE << np.uint64(vertex & 63)
            if not alive[vertex >> 6] & own:
                continue
            alive[vertex >> 6] ^= own
            degree, dominated = 0, _ONE
            for index in range(len(alive)):
                others[index] = alive[index]
                degree += popcount(bits[vertex, index] & alive[index])
            for index in range(len(alive)):
                word = bits[vertex, index] & alive[index]
                while word and dominated and degree >= k:
                    neighbor = 64 * index + lowest_bit(word)
                    word &= word - _ONE
                    dominated = np.uint64(0)
                    for other in range(len(alive)):
                        others[other] &= bits[neighbor, other]
                        dominated |= others[other]
            if degree < k or dominated:
                removed[count] = vertex
                count += 1
            else:
                alive[vertex >> 6] ^= own
    return count
