"""The arrays that a search fills with patterns, and returns to have emptied."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined
from gapless.core.data import Codes, Floats, Ints
from gapless.problems.entropy.listing import Batch

# The first batches are small, so that the cutoff for the patterns worth keeping rises early.
_FIRST_PATTERNS = 64
# Room is made for patterns of this size. Longer ones only fill a buffer sooner.
_NODES_A_PATTERN = 16
# Each buffer holds this many times the patterns of the last, so that few are needed.
_GROWTH = 8


class Buffer(NamedTuple):
    """A `Batch` with room to spare, of which `filled[0]` patterns are in use."""

    filled: Ints
    starts: Ints
    nodes: Codes
    parents: Codes
    scores: Floats
    saved: Floats


def new_buffer(patterns: int, longest: int, *, trees: bool) -> Buffer:
    room = patterns * min(longest, _NODES_A_PATTERN) + longest
    return Buffer(
        filled=np.zeros(1, dtype=np.int64),
        starts=np.zeros(patterns + 1, dtype=np.int64),
        nodes=np.empty(room, dtype=np.int32),
        parents=np.empty(room if trees else 0, dtype=np.int32),
        scores=np.empty(patterns),
        saved=np.empty(patterns),
    )


class Outlet:
    """A buffer that grows with the listing, up to `most` patterns."""

    def __init__(self, longest: int, *, trees: bool, most: int) -> None:
        self.longest, self.trees, self.most = longest, trees, most
        self.buffer = new_buffer(min(most, _FIRST_PATTERNS), longest, trees=trees)

    def drain(self) -> Batch:
        filled, starts, nodes, parents, scores, saved = self.buffer
        count, end = filled[0], starts[filled[0]]
        used = starts[: count + 1], nodes[:end], parents[:end], scores[:count], saved[:count]
        wanted = min(_GROWTH * int(count), self.most)
        if 2 * count < len(scores) and 2 * end < len(nodes):
            batch = Batch(*(array.copy() for array in used))  # type: ignore[arg-type]
            filled[0] = 0
        else:
            # Arrays that are mostly full are handed over as they are, which saves a copy.
            batch = Batch(*used)
            self.buffer = new_buffer(wanted, self.longest, trees=self.trees)
        return batch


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
