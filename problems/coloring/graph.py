"""The conflict graph, in the form that kernels read."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import starts_of
from gapless.core.compiled import kernel, lowest_bit
from gapless.core.data import Bools, Codes, Ints, Words


class ConflictGraph(NamedTuple):
    """Vertex v is adjacent to `neighbors[starts[v]:starts[v + 1]]`."""

    starts: Ints
    neighbors: Codes

    @classmethod
    def from_edges(cls, order: int, edges: NDArray[Any]) -> "ConflictGraph":
        """Build from pairs of vertex indices that list each edge once."""
        tails = np.concatenate([edges[:, 0], edges[:, 1]]).astype(np.int64)
        heads = np.concatenate([edges[:, 1], edges[:, 0]])
        arcs = np.sort(tails * order + heads) % max(order, 1)
        return cls(starts_of(np.bincount(tails, minlength=order)), arcs.astype(np.int32))

    @classmethod
    def from_dense(cls, adjacent: Bools) -> "ConflictGraph":
        return cls(starts_of(adjacent.sum(axis=1)), adjacent.nonzero()[1].astype(np.int32))

    @property
    def order(self) -> int:
        """The number of vertices."""
        return len(self.starts) - 1

    @property
    def degrees(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def by_degree(self) -> Ints:
        """The vertices by falling degree, ties to the first."""
        return np.argsort(-self.degrees, kind="stable")

    def adjacent(self, vertex: int) -> Codes:
        return self.neighbors[self.starts[vertex] : self.starts[vertex + 1]]

    def tails(self) -> Codes:
        """The vertex that each item of `neighbors` is a neighbor of."""
        return np.repeat(np.arange(self.order, dtype=np.int32), self.degrees)

    def edges(self) -> Codes:
        """Each edge once, the lower vertex first."""
        tails = self.tails()
        forward = tails < self.neighbors
        return np.stack([tails[forward], self.neighbors[forward]], axis=1)

    def dense(self) -> Bools:
        """The adjacency matrix."""
        adjacent = np.zeros((self.order, self.order), np.bool_)
        adjacent[self.tails(), self.neighbors] = True
        return adjacent

    def induced(self, vertices: Ints) -> "ConflictGraph":
        """The subgraph on some distinct vertices, numbered in the order given."""
        renamed = np.full(self.order, -1, np.int32)
        renamed[vertices] = np.arange(len(vertices))
        return ConflictGraph(*sublists(self.starts, self.neighbors, vertices, renamed))


def sublists(
    starts: Ints, items: Codes, chosen: Ints | Codes, renamed: Codes
) -> tuple[Ints, Codes]:
    """The starts and items of the chosen lists. Items are renamed, and dropped if that gives -1."""
    new_starts, kept = np.zeros(len(chosen) + 1, np.int64), np.empty(len(items) + 1, np.int32)
    _copy_lists(starts, items, np.ascontiguousarray(chosen, np.int64), renamed, new_starts, kept)
    return new_starts, kept[: new_starts[-1]]


def unpacked(bits: Words) -> tuple[Ints, Codes]:
    """The starts and items of lists that hold the positions of each row's set bits."""
    starts = starts_of(np.bitwise_count(bits).sum(axis=1))
    positions = np.empty(starts[-1], np.int32)
    _list_bits(bits, positions)
    return starts, positions


@kernel
def _list_bits(bits: Words, positions: Codes) -> None:
    found = 0
    for row in range(len(bits)):
        for index in range(bits.shape[1]):
            word = bits[row, index]
            while word:
                positions[found] = 64 * index + lowest_bit(word)
                found += 1
                word &= word - np.uint64(1)


@kernel
def _copy_lists(
    starts: Ints, items: Codes, chosen: Ints, renamed: Codes, new_starts: Ints, kept: Codes
) -> None:
    count = 0
    for index in range(len(chosen)):
        for place in range(starts[chosen[index]], starts[chosen[index] + 1]):
            kept[count] = renamed[items[place]]
            count += kept[count] >= 0
        new_starts[index + 1] = count
