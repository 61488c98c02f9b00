"""Two-valued attributes as bit columns, whose rows are sorted by the cells of the current set.

Each cell is a run of words, so one pass over a column counts it in all cells.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import inlined, lean_kernel, popcount
from gapless.core.data import Bools, Floats, Ints, Words
from gapless.exact.entropy.counting.bitsets import aligned_zeros
from gapless.exact.entropy.packed.lanes import (
    Singles,
    extract_bits,
    overlaps,
    store,
)
from gapless.exact.entropy.packed.policy import LANES, packed_shape
from gapless.problems.entropy.attributes import Attributes, entropy_terms

# In nanoseconds, as measured: moving a word of one lane and preparing that for all lanes.
_MOVE_EFFORT, _PLAN_EFFORT = 1.1, 6.0


class Cells(NamedTuple):
    """Level d has the cells of the first d attributes of the current set, but for single rows.

    It holds `width[d]` columns, one to a lane. The one in a lane is `column[d, lane]`.
    """

    width: Ints
    column: Ints
    # The lanes of the level before that its own come from, and the one that split its cells.
    source_lane: NDArray[np.uint32]
    splitter: Ints
    # bits[d, word, lane] marks the rows that hold the rarer value. A cell ends with clear bits.
    bits: Words
    all_set: Words
    # How many cells it has, and how many of those are packed. Many levels never need the others.
    cell_count: Ints
    packed: Ints
    # For each cell: the one that it comes from, and whether it has the splitter's rarer value.
    origin: Ints
    is_rare: Bools
    first_word: Ints
    mass: Ints
    # ones[d, cell, lane] counts the rarer value.
    ones: Singles
    # -p log2 p, by the count of rows.
    terms: Floats


def bit_columns(data: Attributes) -> Words:
    """`[word, attribute]`, for the rows as they come."""
    packed = np.zeros((len(data), 8 * math.ceil(data.total / 64)), dtype=np.uint8)
    for attribute in range(len(data)):
        held = np.packbits(np.repeat(data.codes(attribute) > 0, data.weights), bitorder="little")
        packed[attribute, : len(held)] = held
    return packed.view("<u8").T


def new_cells(data: Attributes, columns: Words, levels: int) -> Cells:
    """Level 0 has one cell, and attribute a in lane a."""
    most, words, lanes = packed_shape(data, levels)
    cells = Cells(
        width=np.full(levels, len(data)),
        column=np.tile(np.arange(lanes), (levels, 1)),
        source_lane=np.zeros((levels, lanes), dtype=np.uint32),
        splitter=np.zeros(levels, dtype=np.int64),
        bits=aligned_zeros(levels * words, lanes, np.uint64).reshape(levels, words, lanes),
        all_set=np.full(words, ~np.uint64(0)),
        cell_count=np.ones(levels, dtype=np.int64),
        packed=np.ones(levels, dtype=np.int64),
        origin=np.zeros((levels, most), dtype=np.int64),
        is_rare=np.zeros((levels, most), dtype=bool),
        first_word=np.zeros((levels, most + 1), dtype=np.int64),
        mass=np.full((levels, most), data.total),
        ones=aligned_zeros(levels * most, lanes, np.float32).reshape(levels, most, lanes),
        terms=entropy_terms(np.arange(data.total + 1) / data.total),
    )
    cells.bits[0, : len(columns), : len(data)], cells.first_word[0, 1] = columns, len(columns)
    cells.ones[0, 0, : len(data)] = data.total - data.default_weights
    return cells


@lean_kernel
def pack(cells: Cells, level: int, count: int) -> float:
    """Give the first `count` cells their `bits` and `ones`. It returns its effort."""
    if count <= cells.packed[level]:
        return 0.0
    source, target, width = cells.bits[level - 1], cells.bits[level], cells.width[level]
    source_lane, splitter, moved = cells.source_lane[level], cells.splitter[level], 0
    for cell in range(cells.packed[level], count):
        start, stop = cells.first_word[level, cell], cells.first_word[level, cell + 1]
        origin, place = cells.origin[level, cell], np.uint64(64 * start)
        flipped = np.uint64(0) if cells.is_rare[level, cell] else ~np.uint64(0)
        first, last = cells.first_word[level - 1, origin], cells.first_word[level - 1, origin + 1]
        for lane in range(width):
            target[start, lane] = 0
        for word in range(np.uint64(first), np.uint64(last)):
            words, row, shift = source[word], place >> np.uint64(6), place & np.uint64(63)
            mask, begun, following = (
                words[splitter] ^ flipped,
                target[row],
                target[row + np.uint64(1)],
            )
            place += np.uint64(popcount(mask))
            if place >> np.uint64(6) == row:
                for lane in range(width):
                    begun[lane] |= extract_bits(words[source_lane[lane]], mask) << shift
                continue
            for lane in range(width):
                taken = extract_bits(words[source_lane[lane]], mask)
                begun[lane] |= taken << shift
                # A shift by all 64 bits at once is undefined.
                following[lane] = taken >> np.uint64(1) >> (np.uint64(63) - shift)
        for lane in range(0, width, LANES):
            store(cells.ones[level, cell], lane, overlaps(target, cells.all_set, start, stop, lane))
        moved += last - first
    cells.packed[level] = count
    return moved * (_PLAN_EFFORT + _MOVE_EFFORT * width)  # type: ignore[no-any-return]


@lean_kernel
def split(cells: Cells, level: int, splitter: int, kept: Ints) -> None:
    """Lay out the next level by the splitter's lane, with the `kept` lanes. This one is packed.

    The default value's cells come first, so cell 0 has the rows with defaults throughout. It stays
    even if it is empty.
    """
    child, count = level + 1, 0
    cells.width[child], cells.splitter[child] = len(kept), splitter
    for lane in range(len(kept)):
        cells.source_lane[child, lane] = kept[lane]
        cells.column[child, lane] = cells.column[level, kept[lane]]
    for is_rare in (False, True):
        for cell in range(cells.cell_count[level]):
            ones = int(cells.ones[level, cell, splitter])
            mass = ones if is_rare else cells.mass[level, cell] - ones
            if mass > 1 or count == 0:
                cells.origin[child, count], cells.is_rare[child, count] = cell, is_rare
                cells.mass[child, count] = mass
                cells.first_word[child, count + 1] = cells.first_word[child, count] + (
                    mass + 63 >> 6
                )
                count += 1
    cells.cell_count[child], cells.packed[child] = count, 0


@inlined
def pack_all(cells: Cells, level: int) -> float:
    return pack(cells, level, cells.cell_count[level])


@inlined
def cell_gain(terms: Floats, mass: int, ones: int) -> float:
    """A cell's part of a conditional entropy."""
    return terms[np.uint64(ones)] + (terms[np.uint64(mass - ones)] - terms[np.uint64(mass)])  # type: ignore[no-any-return]


@inlined
def exact_gain(cells: Cells, level: int, lane: int) -> float:
    """H(the lane | the level's set)."""
    gained = 0.0
    for cell in range(cells.cell_count[level]):
        gained += cell_gain(
            cells.terms, cells.mass[level, cell], int(cells.ones[level, cell, lane])
        )
    return gained
