"""The stack of a depth-first search over sets: at each depth, what may join the set next."""

from typing import NamedTuple

import numpy as np

from gapless.exact.entropy.bitsets import (
    Bitsets,
    draw_large_cells,
    entropy_with,
    must_exceed,
    split_cells,
)
from gapless.problems.compiled import inlined, lean_kernel
from gapless.problems.data import Floats, Ints
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.partition import Partition, gain, seek

# The most entries in one table. A search that goes deeper than this allows is out of memory.
_ROOM = 1 << 24
# Below this many attributes, workers share out pairs, as single attributes would split unevenly.
_FEW_ATTRIBUTES = 200


class Frames(NamedTuple):
    """Frame d belongs to the set `path[:d]`, whose entropy is `entropy[d]`.

    It has `width[d]` candidates with their `gains`, H(candidate | set). Those before `first[d]`
    had their turn higher up. The others are sorted by falling gain, and `cursor[d]` is the next.
    """

    depth: Ints
    path: Ints
    entropy: Floats
    width: Ints
    first: Ints
    cursor: Ints
    candidates: Ints
    gains: Floats
    negligible: float


class Share(NamedTuple):
    """Every worker walks the sets of up to `depth` attributes, and owns them in turn."""

    worker: int
    workers: int
    depth: int
    turn: Ints


def new_frames(data: Attributes, most: int) -> Frames:
    """The root frame of attributes that are sorted by falling entropy."""
    levels = min(most, max(2, _ROOM // len(data))) + 1
    frames = Frames(
        depth=np.zeros(1, dtype=np.int64),
        path=np.zeros(levels, dtype=np.int64),
        entropy=np.zeros(levels),
        width=np.zeros(levels, dtype=np.int64),
        first=np.zeros(levels, dtype=np.int64),
        cursor=np.zeros(levels, dtype=np.int64),
        candidates=np.empty((levels, len(data)), dtype=np.int64),
        gains=np.empty((levels, len(data))),
        negligible=data.negligible,
    )
    frames.width[0] = len(data)
    frames.candidates[0] = np.arange(len(data))
    frames.gains[0] = np.where(data.entropies > data.negligible, data.entropies, 0)
    return frames


def new_share(worker: int, workers: int, attributes: int, most: int) -> Share:
    depth = 2 if attributes < _FEW_ATTRIBUTES and most > 2 else 1
    return Share(worker, workers, depth if workers > 1 else 0, np.zeros(1, dtype=np.int64))


@inlined
def owns(share: Share, size: int) -> bool:
    """Whether the next set, of this size, is this worker's. Ask once for each."""
    if size > share.depth:
        return True
    share.turn[0] += 1
    return share.turn[0] % share.workers == share.worker  # type: ignore[no-any-return]


@lean_kernel
def open_frame(
    frames: Frames,
    partition: Partition,
    bitsets: Bitsets,
    depth: int,
    chosen: int,
    start: int,
    limit: float,
) -> None:
    """Fill the next frame with this one's candidates from `start` on that stay within `limit`.

    The one at position `chosen` has joined the set. What it determines costs no counting: a gain
    never rises as the set grows, and an attribute without gain changes no other's.
    """
    candidates, gains, child = frames.candidates, frames.gains, depth + 1
    entropy, prepared, by_bits, stacked = frames.entropy[child], False, False, False
    terms, total, has_bits = partition.terms, partition.total, bitsets.cell_count[0] > 0
    spare = limit - entropy
    count = first = large = 0
    for position in range(start, frames.width[depth]):
        if position == chosen:
            first = count
            continue
        attribute, gained = candidates[depth, position], gains[depth, position]
        if gained > 0 and gains[depth, chosen] > 0:
            if not prepared:
                prepared, by_bits = True, split_cells(bitsets, depth, frames.path[depth])
            if by_bits:
                gained = entropy_with(bitsets, child, attribute, terms, total) - entropy
            else:
                if has_bits and gained > spare:
                    large = large or draw_large_cells(bitsets, frames.path, child)
                    if must_exceed(bitsets, large, attribute, spare, terms, total):
                        continue
                if not stacked:
                    stacked = True
                    seek(partition, frames.path, child)
                gained = gain(partition, attribute)
        candidates[child, count] = attribute
        gains[child, count] = gained if gained > frames.negligible else 0.0
        count += entropy + gained <= limit
    frames.width[child], frames.first[child], frames.cursor[child] = count, first, first


@lean_kernel
def sort_frame(frames: Frames, depth: int) -> None:
    """Shell's sort, which is quick on the nearly sorted order that a frame inherits."""
    candidates, gains = frames.candidates[depth], frames.gains[depth]
    first, count = frames.first[depth], frames.width[depth]
    step = 1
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
