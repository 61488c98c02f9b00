"""The arrays that a search fills with patterns, and returns to have emptied."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined
from gapless.core.data import Codes, Floats, Ints
from gapless.problems.entropy.listing import Batch

# Room is made for patterns of this size. Longer ones only fill a buffer sooner.
NODES_A_PATTERN = 16
# For patterns that are kept, an outlet allocates this many times what it has handed out. At the
# most, that is enough for NumPy to ask for huge pages, which are faster to fill.
_GROWTH, _MOST_SPARE = 8, 1 << 21


class Buffer(NamedTuple):
    """A `Batch` with room to spare, of which `filled[0]` patterns are in use."""

    filled: Ints
    starts: Ints
    nodes: Codes
    parents: Codes
    scores: Floats
    saved: Floats


class Outlet:
    """Cuts buffers off larger arrays, so that a batch needs no copy and wastes no room."""

    def __init__(self, *, trees: bool) -> None:
        self._trees, self._handed_out = trees, 0
        self._spare = self._allocated(0, 0)

    def buffer(self, patterns: int, longest: int, *, kept: bool) -> Buffer:
        """An empty one, which is good until the next is asked for."""
        room = _room(patterns, longest)
        if len(self._spare.scores) < patterns or len(self._spare.nodes) < room:
            spare = max(patterns, min(_GROWTH * self._handed_out, _MOST_SPARE) if kept else 0)
            self._spare = self._allocated(spare, _room(spare, longest))
        return Buffer(np.zeros(1, dtype=np.int64), *_head(self._spare, patterns, room))

    def drain(self, buffer: Buffer) -> Batch:
        count = int(buffer.filled[0])
        used = buffer.starts[count]
        batch = _head(self._spare, count, used)
        starts, nodes, parents, scores, saved = self._spare
        # A batch has one more start than patterns, so each array moves on by that many.
        rest = slice(count + 1, None)
        self._spare = Batch(starts[rest], nodes[used:], parents[used:], scores[rest], saved[rest])
        self._handed_out += count
        return batch

    def _allocated(self, patterns: int, room: int) -> Batch:
        return Batch(
            starts=np.zeros(patterns + 1, dtype=np.int64),
            nodes=np.empty(room, dtype=np.int32),
            parents=np.empty(room if self._trees else 0, dtype=np.int32),
            scores=np.empty(patterns),
            saved=np.empty(patterns),
        )


def _room(patterns: int, longest: int) -> int:
    return patterns * min(longest, NODES_A_PATTERN) + longest


def _head(arrays: Batch, patterns: int, room: int) -> Batch:
    starts, nodes, parents, scores, saved = arrays
    first = slice(patterns)
    return Batch(starts[: patterns + 1], nodes[:room], parents[:room], scores[first], saved[first])


@inlined
def is_full(buffer: Buffer, longest: int) -> bool:
    filled = buffer.filled[0]
    return filled == len(buffer.scores) or buffer.starts[filled] + longest > len(buffer.nodes)  # type: ignore[no-any-return]


@inlined
def emit(buffer: Buffer, nodes: Ints, size: int, original: Ints, score: float, saved: float) -> int:
    """Append a pattern under the problem's own indices, and return where they start."""
    filled = buffer.filled[0]
    start = buffer.starts[filled]
    for position in range(size):
        buffer.nodes[np.uint64(start + position)] = original[np.uint64(nodes[position])]
    buffer.starts[filled + 1] = start + size
    buffer.scores[filled], buffer.saved[filled] = score, max(saved, 0.0)
    buffer.filled[0] = filled + 1
    return start  # type: ignore[no-any-return]
