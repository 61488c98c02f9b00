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


class CliqueSearch:
    """Finds the maximal cliques of `min_size` vertices or more, a few steps at a time.

    With `rising`, each clique found raises `min_size`, so that the last one is a largest.
    """

    def __init__(self, adjacent: Bools, min_size: int, *, rising: bool) -> None:
        degrees = adjacent.sum(axis=1)
        self._by_degree = np.argsort(-degrees, kind="stable").astype(np.int32)
        self._bits = packed(adjacent[self._by_degree][:, self._by_degree])
        self._rising = rising
        words = self._bits.shape[1]
        self._found = np.empty((_CLIQUES_AT_A_TIME, words), np.uint64)
        clique, common, candidates, branches = np.zeros((4, degrees.max() + 3, words), np.uint64)
        common[0] = candidates[0] = branches[0] = packed(np.ones((1, len(adjacent)), np.bool_))
        scratch, counters = np.empty(words, np.uint64), np.array([0, min_size, 0])
        self._stack = _Stack(clique, common, candidates, branches, scratch, counters)

    @property
    def finished(self) -> bool:
        return bool(self._stack.counters[_DEPTH] < 0)

    def advance(self, steps: int, flag: Ints) -> tuple[Ints, Codes, int]:
        """The sizes of the new cliques, their vertices one after another, and the steps taken."""
        taken = _search(self._bits, self._stack, self._found, self._rising, steps, flag)
        starts, members = unpacked(self._found[: self._stack.counters[_FOUND]])
        return np.diff(starts), self._by_degree[members], taken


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
