"""The conflict graph, in the form that kernels read."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.problems.compiled import kernel, lowest_bit
from gapless.problems.data import Bools, Codes, Ints, Words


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
    def from_bits(cls, bits: Words) -> "ConflictGraph":
        """The inverse of `bits`."""
        starts = starts_of(np.bitwise_count(bits).sum(axis=1))
        neighbors = np.empty(starts[-1], np.int32)
        _list_bits(bits, neighbors)
        return cls(starts, neighbors)

    @property
    def order(self) -> int:
        """The number of vertices."""
        return len(self.starts) - 1

    @property
    def degrees(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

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

    def bits(self) -> Words:
        """The adjacency matrix with 64 vertices to a word."""
        return packed(self.dense())

    def induced(self, vertices: NDArray[Any]) -> "ConflictGraph":
        """The subgraph on some distinct vertices, numbered in the order given."""
        renamed = np.full(self.order, -1, np.int32)
        renamed[vertices] = np.arange(len(vertices))
        heads = renamed[self.neighbors[spans(self.starts, vertices)]]
        kept_before = starts_of(heads >= 0)
        return ConflictGraph(kept_before[starts_of(self.degrees[vertices])], heads[heads >= 0])


def starts_of(lengths: NDArray[Any]) -> Ints:
    """Where each of some consecutive lists starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def spans(starts: Ints, chosen: NDArray[Any]) -> Ints:
    """The positions of all items of the chosen lists."""
    lengths = starts[chosen + 1] - starts[chosen]
    new_starts = starts_of(lengths)
    return np.repeat(starts[chosen] - new_starts[:-1], lengths) + np.arange(new_starts[-1])


def packed(rows: Bools) -> Words:
    """Rows of truth values with 64 to a word, the first in the lowest bit."""
    words = np.zeros((len(rows), (rows.shape[1] + 63) // 64), np.uint64)
    octets = np.packbits(rows, axis=1, bitorder="little")
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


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
