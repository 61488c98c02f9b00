"""A search that finds a largest clique, or lists the large maximal ones.

It is Bron and Kerbosch's on bitsets. Far from the size that it needs it branches by a greedy
coloring, and otherwise by a pivot.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.arrays import packed
from gapless.core.compiled import inlined, kernel, lowest_bit, popcount, should_stop
from gapless.core.data import Bools, Codes, Ints, Words
from gapless.problems.coloring.graph import unpacked

_DEPTH, _MIN_SIZE, _FOUND = range(3)
_CLIQUE, _COMMON, _CANDIDATES, _BRANCHES = range(4)
_CLIQUES_AT_A_TIME = 4096
_ONE = np.uint64(1)


class _Stack(NamedTuple):
    """Sets of vertices for each depth of the search, at which the clique has that many."""

    clique: Words
    common: Words  # adjacent to the whole clique
    candidates: Words  # those of `common` that no earlier branch has dealt with
    branches: Words  # the candidates that are still to be branched on
    scratch: Words
    counters: Ints


class Bitsets(NamedTuple):
    """A graph's adjacency matrix, with the vertices by falling degree."""

    rows: Words
    by_degree: Codes
    most_neighbors: int

    @classmethod
    def of(cls, adjacent: Bools) -> "Bitsets":
        degrees = adjacent.sum(axis=1)
        by_degree = np.argsort(-degrees, kind="stable").astype(np.int32)
        return cls(packed(adjacent[by_degree][:, by_degree]), by_degree, int(degrees.max()))


class Piece(NamedTuple):
    """What is left of a search at some depths: the four sets of the stack, from `depth` on."""

    depth: int
    sets: Words


class CliqueSearch:
    """Finds the maximal cliques of `min_size` vertices or more, a few steps at a time.

    With `rising`, each clique found raises `min_size`, so that the last one is a largest.
    """

    def __init__(
        self, graph: Bitsets, min_size: int, *, rising: bool, piece: Piece | None = None
    ) -> None:
        self._graph, self._rising = graph, rising
        order, words = graph.rows.shape
        self._found = np.empty((_CLIQUES_AT_A_TIME, words), np.uint64)
        self._sets = np.zeros((4, graph.most_neighbors + 3, words), np.uint64)
        if piece is None:
            depth = 0
            self._sets[_COMMON:, 0] = packed(np.ones((1, order), np.bool_))
        else:
            depth = piece.depth + piece.sets.shape[1] - 1
            self._sets[:, piece.depth : depth + 1] = piece.sets
        clique, common, candidates, branches = self._sets
        scratch, counters = np.empty(words, np.uint64), np.array([depth, min_size, 0])
        self._stack = _Stack(clique, common, candidates, branches, scratch, counters)

    @property
    def finished(self) -> bool:
        return bool(self._stack.counters[_DEPTH] < 0)

    def advance(self, steps: float, flag: Ints) -> tuple[Ints, Codes, int]:
        """The sizes of the new cliques, their vertices one after another, and the steps taken."""
        rows, stack = self._graph.rows, self._stack
        taken = _search(rows, stack, self._found, self._rising, max(int(steps), 1), flag)
        starts, members = unpacked(self._found[: stack.counters[_FOUND]])
        return np.diff(starts), self._graph.by_degree[members], taken

    def largest(self, steps: float, flag: Ints) -> tuple[Ints, int]:
        """The last clique that a rising search finds in so many steps, if any, and those taken."""
        sizes, members, taken = self.advance(steps, flag)
        return np.sort(members[sizes[:-1].sum() :]).astype(np.int64), taken

    def pieces(self) -> list[Piece]:
        """All that is left: the branch under way, and the shallowest open branches in halves."""
        end = self._stack.counters[_DEPTH] + 1
        open_depths = np.flatnonzero(self._stack.branches[:end].any(axis=1)).tolist()
        if not open_depths:
            return []
        top, *deeper = open_depths
        pieces = [Piece(depth, self._sets[:, depth:end].copy()) for depth in deeper[:1]]
        first, second = self._sets[:, top : top + 1].copy(), self._sets[:, top : top + 1].copy()
        branches = np.unpackbits(first[_BRANCHES].view(np.uint8), axis=1, bitorder="little")
        # The kernel would take the vertices of low degree first.
        branches[0, np.flatnonzero(branches)[: branches.sum() // 2]] = 0
        first[_BRANCHES] = packed(branches.view(np.bool_))
        second[_CANDIDATES] &= ~first[_BRANCHES]
        second[_BRANCHES] &= ~first[_BRANCHES]
        return pieces + [Piece(top, half) for half in (first, second) if half[_BRANCHES].any()]


@inlined
def _branch_by_pivot(bits: Words, common: Words, candidates: Words, branches: Words) -> int:
    """A maximal clique holds a vertex not adjacent to the pivot, or the pivot could join it."""
    pivot, most, looked = 0, -1, 0
    for index in range(len(common)):
        word = common[index]
        while word:
            vertex = 64 * index + lowest_bit(word)
            word &= word - _ONE
            shared = 0
            for other in range(len(common)):
                shared += popcount(candidates[other] & bits[vertex, other])
            if shared > most:
                pivot, most = vertex, shared
            looked += 1
    for index in range(len(common)):
        branches[index] = candidates[index] & ~bits[pivot, index]
    return looked


@inlined
def _branch_by_coloring(bits: Words, missing: int, branches: Words, free: Words) -> int:
    """Take `missing` - 1 independent sets out of `branches`. A clique has at most one vertex in
    each, so it needs one of the vertices that remain."""
    looked = 0
    for _ in range(missing - 1):
        before = looked
        for index in range(len(free)):
            free[index] = branches[index]
        for index in range(len(free)):
            while free[index]:
                bit = lowest_bit(free[index])
                free[index] &= free[index] - _ONE
                branches[index] ^= _ONE << np.uint64(bit)
                for other in range(index, len(free)):
                    free[other] &= ~bits[64 * index + bit, other]
                looked += 1
        if looked == before:
            break
    return looked


@kernel
def _search(bits: Words, stack: _Stack, found: Words, rising: bool, steps: int, flag: Ints) -> int:
    """Go on for about `steps` word operations, writing cliques to `found`. Returns the steps."""
    clique, common, candidates, branches, scratch, counters = stack
    depth, words = counters[_DEPTH], len(scratch)
    taken, count = 0, 0
    while depth >= 0 and taken < steps and count < len(found) and not should_stop(flag):
        # Take a branch from the last word that has one, where degrees are lowest, or backtrack.
        last = words - 1
        while last >= 0 and not branches[depth, last]:
            last -= 1
        if last < 0:
            depth -= 1
            continue
        bit = lowest_bit(branches[depth, last])
        vertex, mask = 64 * last + bit, _ONE << np.uint64(bit)
        branches[depth, last] ^= mask
        candidates[depth, last] ^= mask
        depth += 1
        extendable = np.uint64(0)
        for index in range(words):
            clique[depth, index] = clique[depth - 1, index]
            common[depth, index] = common[depth - 1, index] & bits[vertex, index]
            candidates[depth, index] = candidates[depth - 1, index] & bits[vertex, index]
            branches[depth, index] = candidates[depth, index]
            extendable |= common[depth, index]
        clique[depth, last] |= mask
        missing, looked = counters[_MIN_SIZE] - depth, 0
        if not extendable and missing <= 0:
            for index in range(words):
                found[count, index] = clique[depth, index]
            count += 1
            if rising:
                counters[_MIN_SIZE] = depth + 1
        elif missing > 1:
            looked = _branch_by_coloring(bits, missing, branches[depth], scratch)
        else:
            looked = _branch_by_pivot(bits, common[depth], candidates[depth], branches[depth])
        taken += (looked + 4) * (words + 4)
    counters[_DEPTH], counters[_FOUND] = depth, count
    return taken
