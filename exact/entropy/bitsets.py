"""A faster engine for small sets of two-valued attributes: cells as bitsets, counted by popcount.

Each size of the current set has its own tables, so nothing is undone on the way back.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.problems.compiled import inlined, lean_kernel, popcount
from gapless.problems.data import Codes, Floats, Ints, Words
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.partition import term
from gapless.problems.entropy.segments import starts_of

_MOST_CELLS = 512
_MOST_LEVELS = 24
_VECTOR_WORDS = 8
# The most 8-byte entries in one table.
_ROOM = 1 << 24
# In processor cycles: one row in the partition, and one cell here besides its words.
_ROW_COST, _CELL_COST, _WORD_COST = 8, 12, 1 / 8


class Columns(NamedTuple):
    """`bits[a]` marks the rows that hold attribute a's rarer value.

    A row is there once for each binary digit of its weight, in a word whose `shift` is that
    digit's place. `most_cells` is where the partition gets cheaper, and 0 if it always is.
    """

    bits: Words
    shift: Ints
    most_cells: int


class Bitsets(NamedTuple):
    bits: Words
    shift: Ints
    # The cells' rows, of which the first `in_use[level]` belong to that level or those before.
    pool: Words
    in_use: Ints
    # For each level: its cell count, or 0 if it has too many, and each cell's weight and rows.
    cell_count: Ints
    mass: Ints
    slot: Ints
    # The cell that a new cell split from.
    origin: Ints
    # ones[level, a, cell] is the weight of a's rarer value in a cell.
    ones: Ints


def pack_columns(data: Attributes) -> Columns:
    unused = Columns(np.zeros((1, 1), dtype=np.uint64), np.zeros(1, dtype=np.int64), 0)
    if (np.diff(data.first_item) > 1).any():
        return unused
    digits = range(int(data.weights.max()).bit_length())
    # Whole vector registers of words spare the processor a slow tail.
    words = [math.ceil((data.weights >> digit & 1).sum() / 64) for digit in digits]
    words[-1] += -sum(words) % _VECTOR_WORDS
    shift = np.repeat(digits, words)
    typical_rows = np.sort(np.diff(data.first_row[data.first_item]))[len(data) // 2]
    cells = int(_ROW_COST * typical_rows / (_CELL_COST + _WORD_COST * len(shift)))
    cells = min(cells, _MOST_CELLS, _ROOM // (2 * len(shift)), _ROOM // (_MOST_LEVELS * len(data)))
    if cells < 4 or len(data) * len(shift) > _ROOM:
        return unused
    bits = np.zeros((len(data), len(shift)), dtype=np.uint64)
    for digit, first_word in zip(digits, starts_of(words), strict=False):
        present = data.weights >> digit & 1
        places = np.where(present, 64 * first_word + np.cumsum(present) - 1, -1)
        _set_bits(data.first_row[data.first_item], data.rows, places, bits)
    return Columns(bits, shift, cells)


@lean_kernel
def _set_bits(starts: Ints, rows: Codes, places: Ints, bits: Words) -> None:
    for attribute in range(len(bits)):
        for index in range(starts[attribute], starts[attribute + 1]):
            place = places[rows[index]]
            if place >= 0:
                bits[attribute, place >> 6] |= np.uint64(1) << np.uint64(place & 63)


def new_bitsets(data: Attributes, columns: Columns) -> Bitsets:
    cells = max(columns.most_cells, 1)
    bitsets = Bitsets(
        columns.bits,
        columns.shift,
        pool=np.empty((2 * cells, len(columns.shift)), dtype=np.uint64),
        in_use=np.ones(_MOST_LEVELS, dtype=np.int64),
        cell_count=np.zeros(len(data) + 1, dtype=np.int64),
        mass=np.full((_MOST_LEVELS, cells), data.total),
        slot=np.zeros((_MOST_LEVELS, cells), dtype=np.int64),
        origin=np.zeros(cells, dtype=np.int64),
        ones=np.empty((_MOST_LEVELS, len(columns.bits), cells), dtype=np.int64),
    )
    if columns.most_cells:
        bitsets.cell_count[0] = 1
        bitsets.pool[0] = ~np.uint64(0)
        bitsets.ones[0, :, 0] = data.total - data.default_weights
    return bitsets


@lean_kernel
def split_cells(bitsets: Bitsets, level: int, attribute: int) -> bool:
    """Make the next level by splitting this one's cells, unless the partition is cheaper."""
    pool, mass, slot, bits = bitsets.pool, bitsets.mass, bitsets.slot, bitsets.bits
    older = bitsets.cell_count[level]
    bitsets.cell_count[level + 1] = 0
    if older == 0 or level + 1 == len(mass):
        return False
    cells, free = older, bitsets.in_use[level]
    for cell in range(older):
        ones, source = bitsets.ones[level, attribute, cell], slot[level, cell]
        mass[level + 1, cell], slot[level + 1, cell] = mass[level, cell], source
        if 0 < ones < mass[level, cell]:
            if cells == mass.shape[1]:
                return False
            whole, stays, leaves, column = pool[source], pool[free], pool[free + 1], bits[attribute]
            for word in range(len(column)):
                stays[word] = whole[word] & ~column[word]
                leaves[word] = whole[word] & column[word]
            mass[level + 1, cell] -= ones
            mass[level + 1, cells] = ones
            slot[level + 1, cell], slot[level + 1, cells] = free, free + 1
            bitsets.origin[cells] = cell
            cells, free = cells + 1, free + 2
    bitsets.cell_count[level + 1], bitsets.in_use[level + 1] = cells, free
    return True


@inlined
def _weigh_overlap(first: Words, second: Words, shift: Ints) -> int:
    weight = 0
    for word in range(len(shift)):
        weight += popcount(first[word] & second[word]) << shift[word]
    return weight


@lean_kernel
def entropy_with(bitsets: Bitsets, level: int, attribute: int, terms: Floats, total: int) -> float:
    """H(the set of the newest level + attribute). Only new cells are counted; the rest subtract."""
    before, ones = bitsets.ones[level - 1, attribute], bitsets.ones[level, attribute]
    older, cells = bitsets.cell_count[level - 1], bitsets.cell_count[level]
    column, mass = bitsets.bits[attribute], bitsets.mass[level]
    for cell in range(older):
        ones[cell] = before[cell]
    for cell in range(older, cells):
        origin, overlap = bitsets.origin[cell], 0
        if ones[origin] == mass[origin] + mass[cell]:
            overlap = mass[cell]
        elif ones[origin]:
            overlap = _weigh_overlap(bitsets.pool[bitsets.slot[level, cell]], column, bitsets.shift)
        ones[cell] = overlap
        ones[origin] -= overlap
    entropy = 0.0
    for cell in range(cells):
        entropy += term(terms, total, ones[cell]) + term(terms, total, mass[cell] - ones[cell])
    return entropy
