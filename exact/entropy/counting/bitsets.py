"""A faster engine for small sets of two-valued attributes: cells as bitsets, counted by popcount.

Each size of the current set has its own tables, so nothing is undone on the way back.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import starts_of
from gapless.core.compiled import inlined, kernel, lean_kernel, lowest_bit, popcount
from gapless.core.data import Bools, Codes, Floats, Ints, Words
from gapless.exact.entropy.counting.partition import split_gain, term
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.patterns import TIE

# Past these sizes the partition takes over, which keeps the tables small.
_MOST_CELLS = 512
_MOST_LEVELS = 24
# The 64-bit words of one cache line, and of the widest vector register.
_VECTOR_WORDS = 8
# The most 8-byte entries in one table.
_ROOM = 1 << 24
# In processor cycles: one row in the partition, and one cell here besides its words.
_ROW_COST, _CELL_COST, _WORD_COST = 8, 12, 1 / 8
# In nanoseconds, as measured: one cell, and one word of an overlap.
_CELL_EFFORT, _WORD_EFFORT = 4, 0.15


class Columns(NamedTuple):
    """`bits[a]` marks the rows that hold attribute a's rarer value.

    A row is there once for each binary digit of its weight, in a word whose `shift` is that
    digit's place. `most_cells` is where the partition gets cheaper, and 0 if it always is.
    """

    bits: Words
    shift: Ints
    most_cells: int


class Bitsets(NamedTuple):
    """Level d is the partition by the first d attributes of the current set.

    Its cells keep their numbers at the next level, where those that split add new ones.
    """

    bits: Words
    shift: Ints
    # For each level: its cell count, or 0 if it has too many, and the attribute that made it.
    cell_count: Ints
    splitter: Ints
    # Each cell's weight at each level, and the cell that it split from.
    mass: Ints
    origin: Ints
    # ones[level, a, cell] is the weight of a's rarer value in a cell.
    ones: Ints
    # A cell's rows are `pool[slot[level, cell]]`. Most levels have no next one and never need
    # them, so they are `drawn` late.
    pool: Words
    slot: Ints
    drawn: Bools
    both: Words
    # Past the last level, a few cells still give a bound: their rows and their weights.
    large: Words
    large_mass: Ints


def aligned_zeros(rows: int, words: int, dtype: type) -> NDArray[Any]:
    """Zeros whose rows start on cache lines. A vector load across two lines costs double."""
    line = 8 * _VECTOR_WORDS // np.dtype(dtype).itemsize
    room: NDArray[Any] = np.zeros(rows * words + line, dtype=dtype)
    skipped = -room.ctypes.data // room.itemsize % line
    return room[skipped : skipped + rows * words].reshape(rows, words)


def pack_columns(data: Attributes) -> Columns:
    unused = Columns(np.zeros((1, 1), dtype=np.uint64), np.zeros(1, dtype=np.int64), 0)
    if (np.diff(data.first_item) > 1).any():
        return unused
    digits = range(int(data.weights.max()).bit_length())
    # Whole vector registers of words slack the processor a slow tail.
    words = [math.ceil((data.weights >> digit & 1).sum() / 64) for digit in digits]
    words[-1] += -sum(words) % _VECTOR_WORDS
    shift = aligned_zeros(1, sum(words), np.int64)[0]
    shift[:] = np.repeat(digits, words)
    typical_rows = np.sort(np.diff(data.first_row[data.first_item]))[len(data) // 2]
    cells = int(_ROW_COST * typical_rows / (_CELL_COST + _WORD_COST * len(shift)))
    cells = min(cells, _MOST_CELLS, _ROOM // (2 * len(shift)), _ROOM // (_MOST_LEVELS * len(data)))
    if cells < 4 or len(data) * len(shift) > _ROOM:
        return unused
    bits = aligned_zeros(len(data), len(shift), np.uint64)
    first_row = data.first_row[data.first_item]
    _set_bits(first_row, data.rows, data.weights, 64 * starts_of(words), bits)
    return Columns(bits, shift, cells)


@kernel
def _set_bits(first_row: Ints, rows: Codes, weights: Ints, next_place: Ints, bits: Words) -> None:
    """Each row gets a place for each binary digit of its weight, from that digit's `next_place`."""
    first_place = np.zeros(len(weights) + 1, dtype=np.uint32)
    places, count = np.empty(next_place[-1], dtype=np.uint32), 0
    for row in range(len(weights)):
        digits = weights[row]
        while digits:
            digit = lowest_bit(digits)
            places[count] = next_place[digit]
            next_place[digit] += 1
            count, digits = count + 1, digits & (digits - 1)
        first_place[row + 1] = count
    for attribute in range(len(bits)):
        for row in rows[first_row[attribute] : first_row[attribute + 1]]:
            for index in range(first_place[row], first_place[row + 1]):
                bits[attribute, places[index] >> 6] |= np.uint64(1) << np.uint64(places[index] & 63)


def new_bitsets(data: Attributes, columns: Columns) -> Bitsets:
    cells = max(columns.most_cells, 1)
    bitsets = Bitsets(
        columns.bits,
        columns.shift,
        cell_count=np.zeros(len(data) + 1, dtype=np.int64),
        splitter=np.zeros(_MOST_LEVELS, dtype=np.int64),
        mass=np.full((_MOST_LEVELS, cells), data.total),
        origin=np.zeros(cells, dtype=np.int64),
        ones=np.empty((_MOST_LEVELS, len(columns.bits), cells), dtype=np.int64),
        pool=aligned_zeros(2 * cells, len(columns.shift), np.uint64),
        slot=np.zeros((_MOST_LEVELS, cells), dtype=np.int64),
        drawn=np.ones(_MOST_LEVELS, dtype=bool),
        both=aligned_zeros(1, len(columns.shift), np.uint64)[0],
        large=aligned_zeros(_MOST_LEVELS, len(columns.shift), np.uint64),
        large_mass=np.zeros(_MOST_LEVELS, dtype=np.int64),
    )
    if columns.most_cells:
        bitsets.cell_count[0] = 1
        bitsets.pool[0] = ~np.uint64(0)
        bitsets.ones[0, :, 0] = data.total - data.default_weights
    return bitsets


@inlined
def _draw_cells(bitsets: Bitsets, level: int) -> None:
    pool, slot, column = bitsets.pool, bitsets.slot, bitsets.bits[bitsets.splitter[level]]
    older = bitsets.cell_count[level - 1]
    for cell in range(older):
        slot[level, cell] = slot[level - 1, cell]
    # Each new cell owns two rows of the pool: for what stays in its origin, and for what leaves.
    for cell in range(older, bitsets.cell_count[level]):
        origin = bitsets.origin[cell]
        whole, stays, leaves = pool[slot[level, origin]], pool[2 * cell - 1], pool[2 * cell]
        for word in range(len(column)):
            stays[word] = whole[word] & ~column[word]
        for word in range(len(column)):
            leaves[word] = whole[word] & column[word]
        slot[level, origin], slot[level, cell] = 2 * cell - 1, 2 * cell
    bitsets.drawn[level] = True


@lean_kernel
def split_cells(bitsets: Bitsets, level: int, attribute: int) -> bool:
    """Make the next level by splitting this one's cells, unless the partition is cheaper."""
    mass, older = bitsets.mass, bitsets.cell_count[level]
    bitsets.cell_count[level + 1] = 0
    if older == 0 or level + 1 == len(mass):
        return False
    cells = older
    for cell in range(older):
        ones, mass[level + 1, cell] = bitsets.ones[level, attribute, cell], mass[level, cell]
        if 0 < ones < mass[level, cell]:
            if cells == mass.shape[1]:
                return False
            mass[level + 1, cell] -= ones
            mass[level + 1, cells], bitsets.origin[cells] = ones, cell
            cells += 1
    if not bitsets.drawn[level]:
        _draw_cells(bitsets, level)
    bitsets.cell_count[level + 1], bitsets.splitter[level + 1] = cells, attribute
    bitsets.drawn[level + 1] = False
    return True


@inlined
def _weigh_overlap(first: Words, second: Words, shift: Ints) -> int:
    weight = 0
    for word in range(len(shift)):
        weight += popcount(first[word] & second[word]) << shift[word]
    return weight


@inlined
def overlap_effort(bitsets: Bitsets) -> float:
    return _CELL_EFFORT + _WORD_EFFORT * len(bitsets.shift)


@inlined
def counting_effort(bitsets: Bitsets, level: int) -> float:
    """What `entropy_with` takes."""
    older, cells = bitsets.cell_count[level - 1], bitsets.cell_count[level]
    return _CELL_EFFORT * older + (cells - older + 1) * overlap_effort(bitsets)  # type: ignore[no-any-return]


@lean_kernel
def draw_large_cells(bitsets: Bitsets, path: Ints, length: int) -> int:
    """Draw the cells in which at most one of `path[:length]` has its rarer value, and count them.

    In sparse data they hold most rows.
    """
    large, twice, shift = bitsets.large, bitsets.both, bitsets.shift
    once, cells = large[0], min(length + 1, len(large))
    for word in range(len(shift)):
        once[word] = twice[word] = 0
    for position in range(length):
        column = bitsets.bits[path[position]]
        for word in range(len(shift)):
            twice[word] |= once[word] & column[word]
            once[word] |= column[word]
    bitsets.large_mass[0] = bitsets.mass[0, 0] - _weigh_overlap(once, once, shift)
    for word in range(len(shift)):
        once[word] = ~once[word]
    for cell in range(1, cells):
        rows, column = large[cell], bitsets.bits[path[cell - 1]]
        for word in range(len(shift)):
            rows[word] = column[word] & ~twice[word]
        bitsets.large_mass[cell] = _weigh_overlap(rows, rows, shift)
    return cells


@lean_kernel
def must_exceed(
    bitsets: Bitsets, cells: int, attribute: int, slack: float, terms: Floats, total: int
) -> bool:
    """Whether the large cells alone show that H(attribute | the set) is above `slack`.

    That entropy is a sum over all the set's cells, and no cell's part of it is negative.
    """
    for cell in range(cells):
        ones = _weigh_overlap(bitsets.large[cell], bitsets.bits[attribute], bitsets.shift)
        slack -= split_gain(terms, total, bitsets.large_mass[cell], ones)
        if slack < -TIE:
            return True
    return False


@lean_kernel
def entropy_with(bitsets: Bitsets, level: int, attribute: int, terms: Floats, total: int) -> float:
    """H(the set of the newest level + attribute). Only new cells are counted; the rest subtract."""
    before, ones = bitsets.ones[level - 1, attribute], bitsets.ones[level, attribute]
    older, cells = bitsets.cell_count[level - 1], bitsets.cell_count[level]
    column, splitter = bitsets.bits[attribute], bitsets.bits[bitsets.splitter[level]]
    both, mass = bitsets.both, bitsets.mass[level]
    for word in range(len(both)):
        both[word] = column[word] & splitter[word]
    for cell in range(older):
        ones[cell] = before[cell]
    for cell in range(older, cells):
        origin, overlap = bitsets.origin[cell], 0
        if ones[origin]:
            overlap = _weigh_overlap(
                bitsets.pool[bitsets.slot[level - 1, origin]], both, bitsets.shift
            )
        ones[cell] = overlap
        ones[origin] -= overlap
    entropy = 0.0
    for cell in range(cells):
        entropy += term(terms, total, ones[cell]) + term(terms, total, mass[cell] - ones[cell])
    return entropy
