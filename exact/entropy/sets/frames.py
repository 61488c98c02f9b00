"""The stack of a depth-first search over sets: at each depth, what may join the set next."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.counting.bitsets import (
    Bitsets,
    Columns,
    counting_effort,
    draw_large_cells,
    entropy_with,
    must_exceed,
    new_bitsets,
    overlap_effort,
    split_cells,
)
from gapless.exact.entropy.counting.partition import (
    GAINS_A_PUSH,
    Partition,
    gain,
    gain_efforts,
    new_partition,
    seek,
)
from gapless.problems.entropy.attributes import Attributes

# The most entries in one table. A search that goes deeper than this allows is out of memory.
_ROOM = 1 << 24
# In nanoseconds, as measured: taking a branch, and copying and sorting one candidate.
BRANCH_EFFORT, _CANDIDATE_EFFORT = 20, 4


class Frames(NamedTuple):
    """Frame d belongs to the set `path[:d]`.

    It has `width[d]` candidates with their `gains`, H(candidate | set). Those before `first[d]`
    had their turn higher up. The others are sorted by falling gain. The search branches on those
    from `cursor[d]` up to `end[d]`, which is -1 until it has looked at the frame. A task
    has the frames from `base[0]` up to `depth[0]`.
    """

    base: Ints
    depth: Ints
    path: Ints
    # The set's entropy, and the sum of its attributes' own entropies.
    entropy: Floats
    independent: Floats
    width: Ints
    first: Ints
    cursor: Ints
    end: Ints
    candidates: Ints
    gains: Floats
    # In a branch and bound: a lower bound on the cost of the sets in each branch.
    costs: Floats
    # Each attribute's own entropy, the gain that counts as none, and the two counting engines.
    own_entropy: Floats
    negligible: float
    partition: Partition
    bitsets: Bitsets
    gain_effort: Floats


def new_frames(data: Attributes, columns: Columns, most: int, *, bounded: bool) -> Frames:
    """The root frame of attributes that are sorted by falling entropy."""
    levels = min(most, max(2, _ROOM // len(data))) + 1
    frames = Frames(
        base=np.zeros(1, dtype=np.int64),
        depth=np.zeros(1, dtype=np.int64),
        path=np.zeros(levels, dtype=np.int64),
        entropy=np.zeros(levels),
        independent=np.zeros(levels),
        width=np.zeros(levels, dtype=np.int64),
        first=np.zeros(levels, dtype=np.int64),
        cursor=np.zeros(levels, dtype=np.int64),
        end=np.full(levels, -1),
        candidates=np.empty((levels, len(data)), dtype=np.int64),
        gains=np.empty((levels, len(data))),
        costs=np.empty((levels, len(data) if bounded else 0)),
        own_entropy=data.entropies,
        negligible=data.negligible,
        partition=new_partition(data),
        bitsets=new_bitsets(data, columns),
        gain_effort=gain_efforts(data),
    )
    frames.width[0] = len(data)
    gains = np.where(data.entropies > data.negligible, data.entropies, 0)
    # Only one worker's kernel sorts this frame, so it must find nothing to do.
    frames.candidates[0] = np.argsort(-gains, kind="stable")
    frames.gains[0] = gains[frames.candidates[0]]
    return frames


@inlined
def extend(frames: Frames, depth: int, chosen: int) -> None:
    """Make the next set: that of this frame with its candidate at position `chosen`."""
    attribute = frames.candidates[depth, chosen]
    frames.path[depth] = attribute
    frames.entropy[depth + 1] = frames.entropy[depth] + frames.gains[depth, chosen]
    frames.independent[depth + 1] = frames.independent[depth] + frames.own_entropy[attribute]


@lean_kernel
def open_frame(
    frames: Frames, depth: int, chosen: int, start: int, limit: float, effort: Floats
) -> None:
    """Fill the next frame with this one's candidates from `start` on that stay within `limit`.

    The one at position `chosen` has joined the set. A gain never rises as the set grows, and an
    attribute without gain changes no other's, so a gain is counted again only if both have one.
    That is done in the cheapest way that applies, each of which is prepared at its first use:

    1. by bitsets, while the set has few cells;
    2. not at all, if the set's large cells alone put the candidate past the limit;
    3. by the partition of the rows.

    It counts `effort[0]` down.
    """
    candidates, gains, child = frames.candidates, frames.gains, depth + 1
    partition, bitsets = frames.partition, frames.bitsets
    terms, total, has_bitsets = partition.terms, partition.total, bitsets.cell_count[0] > 0
    entropy = frames.entropy[child]
    slack = limit - entropy
    tried_bitsets = by_bitsets = partition_is_ready = False
    width = first = large_cells = 0
    effort[0] -= _CANDIDATE_EFFORT * (frames.width[depth] - start)
    for position in range(start, frames.width[depth]):
        if position == chosen:
            first = width
            continue
        attribute, gained = candidates[depth, position], gains[depth, position]
        if gained > 0 and gains[depth, chosen] > 0:
            if not tried_bitsets:
                by_bitsets = split_cells(bitsets, depth, frames.path[depth])
                tried_bitsets = True
            if by_bitsets:
                gained = entropy_with(bitsets, child, attribute, terms, total) - entropy
                effort[0] -= counting_effort(bitsets, child)
            else:
                if has_bitsets and gained > slack:
                    if large_cells == 0:
                        large_cells = draw_large_cells(bitsets, frames.path, child)
                    effort[0] -= large_cells * overlap_effort(bitsets)
                    if must_exceed(bitsets, large_cells, attribute, slack, terms, total):
                        continue
                if not partition_is_ready:
                    seek(partition, frames.path, child)
                    partition_is_ready = True
                    effort[0] -= GAINS_A_PUSH * frames.gain_effort[frames.path[depth]]
                effort[0] -= frames.gain_effort[attribute]
                gained = gain(partition, attribute)
        candidates[child, width] = attribute
        gains[child, width] = gained if gained > frames.negligible else 0.0
        if entropy + gained <= limit:
            width += 1
    frames.width[child], frames.end[child] = width, -1
    frames.first[child] = frames.cursor[child] = first


@lean_kernel
def sort_frame(frames: Frames, depth: int) -> None:
    """Shell's sort, which is quick on the nearly sorted order that a frame inherits."""
    candidates, gains = frames.candidates[depth], frames.gains[depth]
    first, count = frames.first[depth], frames.width[depth]
    step = 1  # Knuth's steps: 1, 4, 13, 40 and so on.
    while 9 * step < count - first:
        step = 3 * step + 1
    while step:
        for position in range(first + step, count):
            attribute, gained, place = candidates[position], gains[position], position
            while place >= first + step and gains[place - step] < gained:
                candidates[place], gains[place] = candidates[place - step], gains[place - step]
                place -= step
            candidates[place], gains[place] = attribute, gained
        step //= 3
