"""The best way to cut a line of rows into groups, by dynamic programming.

An ordinal side is such a line. A nominal side becomes one when there is a single dimension: its
best groups are then intervals in the order of the rows' rates.
"""

from typing import NamedTuple

import numpy as np

from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import block_gain
from gapless.problems.compiled import lean_kernel, should_stop
from gapless.problems.data import Floats, Ints


class Line(NamedTuple):
    """The rows over some column groups, and the program's table.

    `best[end, floating, k]` is the most gain from k groups that hold the first `end` rows of
    `order` and a set of floating rows. `origin` packs the last group's start and floating rows.
    """

    cells: Floats
    col_mass: Floats
    order: Ints
    rates: Floats
    sums: Floats
    best: Floats
    origin: Ints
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
    length = core.rows.scale or len(core.p)
    return length + 1, 1 << (len(core.p) - length), most + 1


def cut_effort(core: Core, width: int, most: int) -> int:
    ends, sets, groups = table_shape(core, most)
    return int(ends**2 * sets**1.6 * (width + (most > 2) * (2 * width + groups / 2)))


@lean_kernel
def _sort_by_rate(line: Line, mass: Floats) -> None:
    """A Shell sort, since NumPy's sorts take seconds to compile.

    Two columns are sorted by their odds, which stay apart where rates would round to 1.
    """
    order, rates, cells = line.order, line.rates, line.cells
    for i in range(len(order)):
        order[i], rates[i] = i, cells[i, 0] / (cells[i, 1] if cells.shape[1] == 2 else mass[i])
    gap = len(order)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 8 else 1
        for i in range(gap, len(order)):
            moving, at = order[i], i
            while at >= gap and rates[order[at - gap]] > rates[moving]:
                order[at] = order[at - gap]
                at -= gap
            order[at] = moving


@lean_kernel
def cut_line(core: Core, line: Line) -> None:
    """Fill `line.best`. For a nominal side under constraints it is a bound on up to k groups.

    If rows could be divided, the best groups with the least share would be stretches of the line.
    The gain is convex in each cut, so one way of rounding the cuts to whole rows loses nothing.
    Hence a nominal group needs its share only together with its two neighbors.
    """
    best, origin, order, sums = line.best, line.origin, line.order, line.sums
    cells, col_mass, row_mass, apart = line.cells, line.col_mass, core.rows.mass, core.rows.apart
    length, sets, most = best.shape[0] - 1, best.shape[1], best.shape[2] - 1
    ordinal = core.rows.scale > 0
    if not ordinal:
        _sort_by_rate(line, row_mass)
    for end in range(length + 1):
        for held in range(sets):
            for k in range(most + 1):
                best[end, held, k] = -np.inf
    best[0, 0, 0] = 0.0
    for start in range(length + 1):
        if start % 64 == 63 and should_stop(line.flag):
            return
        for joining in range(sets):
            mass = 0.0
            for col in range(len(sums)):
                sums[col] = 0.0
            for atom in range(length, len(order)):
                if joining >> (atom - length) & 1:
                    mass += row_mass[atom]
                    for col in range(len(sums)):
                        sums[col] += cells[atom, col]
            # Groups of floating rows alone come after the line's end.
            for end in range(start + (start < length or joining == 0), length + 1):
                if end > start:
                    mass += row_mass[order[end - 1]]
                    for col in range(len(sums)):
                        sums[col] += cells[order[end - 1], col]
                if most == 2 and start > 0 and end < length:
                    continue
                reach = mass
                if not ordinal and mass < core.min_row_share:
                    reach += row_mass[order[max(start - 1, 0)]] * (start > 0)
                    reach += row_mass[order[min(end, length - 1)]] * (end < length)
                if reach < core.min_row_share:
                    continue
                gain, feasible = 0.0, True
                for col in range(len(sums)):
                    gain += block_gain(core.traits, False, sums[col], mass, col_mass[col])
                    feasible &= sums[col] >= core.min_cell
                for pair in range(len(apart)):
                    feasible &= not (
                        _holds(apart[pair, 0], start, end, length, joining)
                        and _holds(apart[pair, 1], start, end, length, joining)
                    )
                for held in range(sets if feasible or not ordinal else 0):
                    for k in range(0 if held & joining else min(most, start + sets)):
                        total = best[start, held, k] + gain
                        if total > best[end, held | joining, k + 1]:
                            best[end, held | joining, k + 1] = total
                            origin[end, held | joining, k + 1] = start * sets + joining


@lean_kernel
def _holds(atom: int, start: int, end: int, length: int, joining: int) -> bool:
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
