"""The entropy engine: the rows, partitioned by their values on a stack of attributes.

Adding an attribute touches only the rows that depart from its default. What stays behind in a
cell follows by subtraction.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Codes, Floats, Ints
from gapless.problems.entropy.attributes import Attributes, entropy_terms

# Entropy terms are looked up for counts below this, and computed for larger ones.
_TABLED_COUNTS = 1 << 16
# Gains are summed in runs of this many. Millions of equal ones, each added to the whole sum, would
# all be rounded the same way, and together by more than the tolerance.
_RUN = 1 << 14
# In nanoseconds, as measured: a call of `gain`, and each row that it touches.
_CALL_EFFORT, _ROW_EFFORT = 20, 1.0
# Pushing an attribute and popping it again take as long as this many gains.
GAINS_A_PUSH = 3


class Partition(NamedTuple):
    """One thread's view of `Attributes`, whose rows must all have weight."""

    first_item: Ints
    first_row: Ints
    rows: Codes
    weights: Ints
    total: int
    terms: Floats
    cell_of: Codes
    # For each cell: its weight, the cell that it split from, and scratch space.
    mass: Ints
    origin: Codes
    moving: Ints
    destination: Codes
    # The cells that an attribute touches, with the weight that leaves each.
    touched: Codes
    taken: Ints
    # The stack: its height, its attributes, and at each height the cell count and the entropy.
    height: Ints
    stack: Ints
    cell_count: Ints
    entropy: Floats


@lru_cache(maxsize=1)
def _tabled_terms(total: int) -> Floats:
    return entropy_terms(np.arange(min(total + 1, _TABLED_COUNTS)) / total)


def new_partition(data: Attributes) -> Partition:
    length, levels = len(data.weights), len(data) + 1
    mass = np.zeros(length, dtype=np.int64)
    mass[0] = data.total
    return Partition(
        data.first_item,
        data.first_row,
        data.rows,
        data.weights,
        data.total,
        terms=_tabled_terms(data.total),
        cell_of=np.zeros(length, dtype=np.int32),
        mass=mass,
        origin=np.zeros(length, dtype=np.int32),
        moving=np.zeros(length, dtype=np.int64),
        destination=np.zeros(length, dtype=np.int32),
        touched=np.zeros(length + 1, dtype=np.int32),
        taken=np.zeros(length, dtype=np.int64),
        height=np.zeros(1, dtype=np.int64),
        stack=np.zeros(levels, dtype=np.int64),
        cell_count=np.ones(levels, dtype=np.int64),
        entropy=np.zeros(levels),
    )


def stacked(partition: Partition, path: Sequence[int] | Ints) -> Floats:
    """Stack these attributes, and return the entropy at each height from 0 up."""
    seek(partition, np.asarray(path, dtype=np.int64), len(path))
    return partition.entropy[: len(path) + 1].copy()


def extensions(partition: Partition, base: Sequence[int] | Ints, others: Ints) -> Floats:
    """H(base + c) for each c of `others`."""
    found = np.empty(len(others))
    entropy = float(stacked(partition, base)[-1])
    _fill_gains(partition, others, found)
    return found + entropy


def joint_entropies(partition: Partition, sets: Ints, flag: Ints) -> tuple[Floats, Floats]:
    """For each row of `sets`, H(all but its last) and H(all); infinite past a stop.

    Neighbors that start alike share the work.
    """
    before, after = np.full((2, len(sets)), np.inf)
    _fill_joint(partition, np.ascontiguousarray(sets, dtype=np.int64), before, after, flag)
    return before, after


def gain_efforts(data: Attributes) -> Floats:
    """What `gain` takes for each attribute."""
    return _CALL_EFFORT + _ROW_EFFORT * np.diff(data.first_row[data.first_item])


@lean_kernel
def term(terms: Floats, total: int, count: int) -> float:
    """-p log2 p for p = count / total."""
    if count < len(terms):
        return terms[np.uint64(count)]  # type: ignore[no-any-return]
    return count / total * math.log2(total / count)


@inlined
def _collect(partition: Partition, item: int, logged: int) -> int:
    """Sum an item's weight by cell into `moving`, and append those cells to `touched`."""
    rows, cell_of, weights = partition.rows, partition.cell_of, partition.weights
    moving, touched = partition.moving, partition.touched
    # Unsigned indices spare numba's check for negative ones, here in the hottest loop.
    for place in range(partition.first_row[item], partition.first_row[item + 1]):
        row = np.uint32(rows[np.uint64(place)])
        cell = np.uint32(cell_of[row])
        touched[np.uint64(logged)] = cell
        logged += moving[cell] == 0
        moving[cell] += weights[row]
    return logged


@lean_kernel
def split_gain(terms: Floats, total: int, mass: int, part: int) -> float:
    """The entropy that is added when `part` of a cell's `mass` leaves it."""
    # The two large terms go first, as their difference is exact when little leaves.
    lost = term(terms, total, mass) - term(terms, total, mass - part)
    return term(terms, total, part) - lost


@inlined
def refinement(partition: Partition, attribute: int) -> tuple[float, int]:
    """H(attribute | the stack), and the number of cells that the attribute would add."""
    mass, moving, touched = partition.mass, partition.moving, partition.touched
    gained, run, logged, added = 0.0, 0.0, 0, 0
    for item in range(partition.first_item[attribute], partition.first_item[attribute + 1]):
        start, logged = logged, _collect(partition, item, logged)
        for entry in range(start, logged):
            cell = touched[entry]
            run += split_gain(partition.terms, partition.total, mass[cell], moving[cell])
            if entry & (_RUN - 1) == _RUN - 1:
                gained, run = gained + run, 0.0
            partition.taken[entry] = moving[cell]
            mass[cell] -= moving[cell]
            added += mass[cell] > 0
            moving[cell] = 0
    for entry in range(logged):
        mass[touched[entry]] += partition.taken[entry]
    return gained + run, added


@lean_kernel
def gain(partition: Partition, attribute: int) -> float:
    """H(attribute | the stack)."""
    return refinement(partition, attribute)[0]


@lean_kernel
def push(partition: Partition, attribute: int) -> None:
    mass, moving, cell_of = partition.mass, partition.moving, partition.cell_of
    height = partition.height[0]
    cells, entropy = partition.cell_count[height], partition.entropy[height]
    run = 0.0
    for item in range(partition.first_item[attribute], partition.first_item[attribute + 1]):
        for entry in range(_collect(partition, item, np.int64(0))):  # type: ignore[arg-type]
            cell = partition.touched[entry]
            partition.destination[cell] = cell
            if moving[cell] < mass[cell]:
                run += split_gain(partition.terms, partition.total, mass[cell], moving[cell])
                if cells & (_RUN - 1) == 0:
                    entropy, run = entropy + run, 0.0
                partition.destination[cell], partition.origin[cells] = cells, cell
                mass[cells] = moving[cell]
                mass[cell] -= moving[cell]
                cells += 1
            moving[cell] = 0
        for place in range(partition.first_row[item], partition.first_row[item + 1]):
            row = np.uint32(partition.rows[np.uint64(place)])
            cell_of[row] = partition.destination[np.uint32(cell_of[row])]
    partition.stack[height] = attribute
    partition.cell_count[height + 1], partition.entropy[height + 1] = cells, entropy + run
    partition.height[0] = height + 1


@inlined
def _pop(partition: Partition) -> None:
    height = partition.height[0] - 1
    attribute, older = partition.stack[height], partition.cell_count[height]
    first_row, first_item, origin = partition.first_row, partition.first_item, partition.origin
    for place in range(first_row[first_item[attribute]], first_row[first_item[attribute + 1]]):
        row = np.uint32(partition.rows[np.uint64(place)])
        cell = partition.cell_of[row]
        came_from = origin[np.uint32(cell)]
        partition.cell_of[row] = came_from if cell >= older else cell
    for cell in range(older, partition.cell_count[height + 1]):
        partition.mass[origin[cell]] += partition.mass[cell]
    partition.height[0] = height


@lean_kernel
def seek(partition: Partition, path: Ints, length: int) -> None:
    """Make the stack `path[:length]`, keeping the part of it that already is."""
    shared = 0
    while shared < min(length, partition.height[0]) and partition.stack[shared] == path[shared]:
        shared += 1
    while partition.height[0] > shared:
        _pop(partition)
    for height in range(shared, length):
        push(partition, path[height])


@lean_kernel
def _fill_gains(partition: Partition, attributes: Ints, gains: Floats) -> None:
    for index in range(len(attributes)):
        gains[index] = gain(partition, attributes[index])


@lean_kernel
def _fill_joint(
    partition: Partition, sets: Ints, before: Floats, after: Floats, flag: Ints
) -> None:
    last = sets.shape[1] - 1
    for index in range(len(sets)):
        if should_stop(flag):
            return
        seek(partition, sets[index], last)
        before[index] = partition.entropy[last]
        after[index] = before[index] + gain(partition, sets[index, last])
