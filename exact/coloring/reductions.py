"""Removes the vertices that cannot make a graph harder to color, and splits what is left."""

from typing import NamedTuple

import numpy as np

from gapless.core.arrays import gather_segments, packed
from gapless.core.compiled import kernel, lowest_bit, popcount, should_stop
from gapless.core.data import Codes, Ints, Words
from gapless.exact.coloring.bracket import MAX_DENSE_ORDER, Bracket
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


class Core(NamedTuple):
    """The subgraph that needs more than k colors if the graph does.

    A vertex goes if it has fewer than k neighbors, or if another vertex is adjacent to all of
    them. Put back in reverse order, it finds a free color among those in use or below k.
    """

    vertices: Ints
    removed: Ints

    @classmethod
    def of(cls, graph: ConflictGraph, k: int, flag: Ints) -> "Core":
        degrees, removed = graph.degrees, np.empty(graph.order, np.int64)
        count = _peel(*graph, k, degrees, removed)
        kept = np.flatnonzero(degrees >= k)
        if 0 < len(kept) <= MAX_DENSE_ORDER:
            bits, gone = packed(graph.induced(kept).dense()), np.empty(len(kept), np.int64)
            alive, others = packed(np.ones((2, len(kept)), np.bool_))
            gone = gone[: _drop_dominated(bits, k, alive, others, gone, flag)]
            removed[count : count + len(gone)] = kept[gone]
            count, kept = count + len(gone), np.delete(kept, gone)
        return cls(kept, removed[:count])

    def extended(self, colors: Codes, graph: ConflictGraph) -> Codes:
        """A coloring of the core, with the other vertices put back."""
        whole = np.full(graph.order, -1, np.int32)
        whole[self.vertices] = colors
        first_fit(graph, self.removed[::-1].copy(), whole)
        return whole

    def lift(self, colors: Codes, parent: Bracket) -> None:
        parent.offer(self.extended(colors, parent.graph))


def core(bracket: Bracket) -> Bracket:
    """The core for the lower bound, which may be the part itself."""
    found = Core.of(bracket.graph, bracket.lower, bracket.turn.budget.flag)
    return bracket.part("core", bracket.lower, found) if len(found.removed) else bracket


class Components(NamedTuple):
    """The components by falling `counts`, the number of `colors` that each had at first.

    The one of rank r has `vertices[starts[r]:starts[r + 1]]`.
    """

    vertices: Ints
    starts: Ints
    colors: Codes
    counts: Ints

    @classmethod
    def of(cls, graph: ConflictGraph, colors: Codes) -> "Components | None":
        """None if the graph is connected."""
        visited, _, depth = Forest.of(graph)
        firsts = np.flatnonzero(depth[visited] == 0)
        if len(firsts) < 2:
            return None
        counts = np.maximum.reduceat(colors[visited], firsts).astype(np.int64) + 1
        by_count = np.argsort(-counts, kind="stable")
        places, starts = gather_segments(np.append(firsts, graph.order), by_count)
        return cls(visited[places], starts, colors, counts[by_count])

    def part(self, rank: int, parent: Bracket) -> Bracket:
        vertices = self.vertices[self.starts[rank] : self.starts[rank + 1]]
        return parent.part("component", rank, _Component(vertices, rank))


class _Component(NamedTuple):
    """Those of lower rank are closed, and those of higher rank are as they were at first."""

    vertices: Ints
    rank: int

    def lift(self, colors: Codes, parent: Bracket) -> None:
        components: Components = parent.known("components")
        still_to_come = components.counts[self.rank + 1 : self.rank + 2]
        if still_to_come.max(initial=colors.max() + 1) < parent.upper:
            whole = components.colors.copy()
            for part in (parent.part("component", rank) for rank in range(self.rank + 1)):
                whole[part.subgraph.vertices] = part.colors
            parent.offer(whole)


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
