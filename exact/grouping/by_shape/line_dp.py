"""The best way to cut a line of rows into groups, by dynamic programming.

An ordinal side is such a line. A nominal side becomes one when there is a single dimension: its
best groups are then intervals in the order of the rows' rates.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import block_gain

# Fitted to timings: the work grows with this power of the number of sets of floating rows.
_FLOATING_EXPONENT = 1.6
# Up to this gap, the Shell sort ends with an insertion sort.
_LAST_GAP = 8
# A poll for a stop costs as much as a short line's start.
_STARTS_PER_POLL = 64


class Line(NamedTuple):
    """The rows over some column groups, and the program's table.

    Floating rows come after the line's end, and a set of them has a bit for each.
    """

    cells: Floats  # [row, column group]
    col_mass: Floats
    order: Ints  # the row at each place of the line
    rates: Floats  # scratch: the keys by which nominal rows are sorted
    sums: Floats  # scratch: the cells of the group at hand
    best: Floats  # [end, floating set, k]: the most gain from k groups of that set and order[:end]
    origin: Ints  # the same indices: the last group's start * sets + its floating set
    flag: Ints


def line_for(core: Core, width: int, most: int, flag: Ints) -> Line:
    atoms, size = len(core.p), table_shape(core, most)
    return Line(
        np.empty((atoms, width)),
        np.empty(width),
        np.arange(atoms),
        np.empty(atoms),
        np.empty(width),
        np.empty(size),
        np.empty(size, dtype=np.int64),
        flag,
    )


def table_shape(core: Core, most: int) -> tuple[int, int, int]:
    length = core.rows.ordinals or len(core.p)
    return length + 1, 1 << (len(core.p) - length), most + 1


def cut_effort(core: Core, width: int, most: int) -> int:
    ends, sets, groups = table_shape(core, most)
    return int(ends**2 * sets**_FLOATING_EXPONENT * (width + (most > 2) * (2 * width + groups / 2)))


@lean_kernel
def sort_by_rate(line: Line, mass: Floats) -> None:
    """A Shell sort, since NumPy's sorts take seconds to compile.

    Two columns are sorted by their odds, which stay apart where rates would round to 1.
    """
    order, rates, cells = line.order, line.rates, line.cells
    for i in range(len(order)):
        order[i] = i
        rates[i] = cells[i, 0] / (cells[i, 1] if cells.shape[1] == 2 else mass[i])
    gap = len(order)
    while gap > 1:
        gap = gap // 3 + 1 if gap > _LAST_GAP else 1
        for i in range(gap, len(order)):
            moving, at = order[i], i
            while at >= gap and rates[order[at - gap]] > rates[moving]:
                order[at] = order[at - gap]
                at -= gap
            order[at] = moving


@lean_kernel
def cut_line(core: Core, line: Line) -> None:
    """Fill `line.best`. For a nominal side under constraints it is a bound on up to k groups."""
    best, order, sums = line.best, line.order, line.sums
    length, sets, most = best.shape[0] - 1, best.shape[1], best.shape[2] - 1
    cells, row_mass, cannot_link = line.cells, core.rows.mass, core.rows.cannot_link
    ordinal = core.rows.ordinals > 0
    if not ordinal:
        sort_by_rate(line, row_mass)
    for end in range(length + 1):
        for held in range(sets):
            for k in range(most + 1):
                best[end, held, k] = -np.inf
    best[0, 0, 0] = 0.0
    # A group is the interval order[start:end] with the floating set `joining`, and
    #     best[end, held | joining, k + 1] = max of best[start, held, k] + the group's gain.
    for start in range(length + 1):
        if (start + 1) % _STARTS_PER_POLL == 0 and should_stop(line.flag):
            return
        for joining in range(sets):
            mass = 0.0
            for col in range(len(sums)):
                sums[col] = 0.0
            for atom in range(length, len(order)):
                if joining >> (atom - length) & 1:
                    mass += row_mass[atom]
                    _add(sums, cells, atom)
            # Groups of floating rows alone come after the line's end.
            may_be_empty = start == length and joining != 0
            for end in range(start if may_be_empty else start + 1, length + 1):
                if end > start:
                    mass += row_mass[order[end - 1]]
                    _add(sums, cells, order[end - 1])
                if most == 2 and start > 0 and end < length:
                    continue  # of two groups, each touches an end
                lacking = core.min_row_share - mass
                if lacking > 0 and (
                    ordinal or lacking > _neighbors_mass(row_mass, order, start, end)
                ):
                    continue
                gain, feasible = 0.0, True
                for col in range(len(sums)):
                    gain += block_gain(core.traits, False, sums[col], mass, line.col_mass[col])
                    feasible &= sums[col] >= core.min_cell
                for pair in range(len(cannot_link)):
                    first = _holds(cannot_link[pair, 0], start, end, length, joining)
                    second = _holds(cannot_link[pair, 1], start, end, length, joining)
                    feasible &= not (first and second)
                # A nominal side's best feasible groups need not be intervals, so it ignores these.
                if ordinal and not feasible:
                    continue
                for held in range(sets):
                    if held & joining:
                        continue  # a floating row joins one group only
                    # There are no more groups than rows before the start.
                    for k in range(min(most, start + sets)):
                        total = best[start, held, k] + gain
                        if total > best[end, held | joining, k + 1]:
                            best[end, held | joining, k + 1] = total
                            line.origin[end, held | joining, k + 1] = start * sets + joining


@lean_kernel
def _add(sums: Floats, cells: Floats, row: int) -> None:
    for col in range(len(sums)):
        sums[col] += cells[row, col]


@lean_kernel
def _neighbors_mass(mass: Floats, order: Ints, start: int, end: int) -> float:
    """What an interval of nominal rows may add to its own mass, toward the least share.

    If rows could be divided, the best groups with the least share would be intervals of the line.
    The gain is convex in each cut, so one way of rounding the cuts to whole rows loses nothing.
    """
    before: float = mass[order[start - 1]] if start > 0 else 0.0
    after: float = mass[order[end]] if end < len(order) else 0.0
    return before + after


@lean_kernel
def _holds(atom: int, start: int, end: int, length: int, joining: int) -> bool:
    """Whether an ordinal or floating row is in a group."""
    return start <= atom < end or (atom >= length and joining >> (atom - length) & 1 == 1)


def groups_of(line: Line, count: int) -> Ints:
    """The rows' groups in the best cut into `count`."""
    length, sets = line.best.shape[0] - 1, line.best.shape[1]
    groups = np.empty(len(line.order), dtype=np.int64)
    end, held = length, sets - 1
    for group in reversed(range(count)):
        start, joining = divmod(int(line.origin[end, held, group + 1]), sets)
        groups[line.order[start:end]] = group
        groups[length:][joining >> np.arange(len(groups) - length) & 1 == 1] = group
        end, held = start, held ^ joining
    return groups
