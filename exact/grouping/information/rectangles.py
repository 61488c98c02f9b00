"""The most mutual information of k row groups over fixed column groups, for many rows.

This is rectangular branch and bound on the groups' profiles. Within a box for each, chords make
the information linear, so that every row chooses its group alone. The rows' constraints are left
out. See docs/methods/information.md, "Grouping the rows".
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.information.columns import first_highest
from gapless.exact.grouping.information.x_log_x import multiply_add, x_log_x
from gapless.heuristics.grouping.shared.shape_bounds import column_gains

# A chord spans at least this part of its upper end, or rounding would spoil its slope.
_LEAST_SPAN = 1e-7
# What rounding may move the sum of a profile by.
_SUM_ERROR = 1e-13
# A search returns once its stack has grown by so many nodes.
_ROOM = 200
_LOW, _HIGH = 0, 1


class Rectangles(NamedTuple):
    """A node is an array [low or high, row group, column group] of limits on the profiles.

    The row groups are numbered by their share of the column group `leading`.
    """

    cells: Floats  # [column group, row]
    mass: Floats  # [row]
    leading: int
    col_entropy: float
    stack: Floats
    # Scratch space, of the node at hand:
    slopes: Floats  # [row group, column group]
    intercepts: Floats
    sums: Floats  # [row group, column group], of the rows that choose it
    credits: Floats  # [row]: what it gets from the row group at hand
    best: Floats  # [row]: the most that it gets from any
    choice: Ints  # [row]: which one that is


def rectangles_for(cells: Floats, nodes: Floats) -> Rectangles:
    mass, col_mass = cells.sum(0), cells.sum(1)
    leading = first_highest(column_gains(cells, mass))
    stack = np.empty((len(nodes) + _ROOM, *nodes.shape[1:]))
    stack[: len(nodes)] = nodes
    col_entropy = float(-col_mass @ np.log(col_mass))
    slopes, intercepts, sums = np.empty((3, *nodes.shape[2:]))
    credits, best = np.empty((2, len(mass)))
    choice = np.empty(len(mass), dtype=np.int64)
    return Rectangles(
        cells, mass, leading, col_entropy, stack, slopes, intercepts, sums, credits, best, choice
    )


def root(cells: Floats, groups: int) -> Floats:
    """A stack of one node. A group's profile is a mean of its rows' profiles."""
    profiles = cells / cells.sum(0)
    limits = np.array([profiles.min(1), profiles.max(1)])
    return limits[None, :, None, :].repeat(groups, axis=2)


@lean_kernel
def _narrow(node: Floats, leading: int) -> bool:
    """Use that the groups are in order and that profiles sum to 1. Whether anything is left."""
    _, groups, width = node.shape
    for group in range(1, groups):
        node[_LOW, group, leading] = max(node[_LOW, group, leading], node[_LOW, group - 1, leading])
    for group in range(groups - 2, -1, -1):
        following = node[_HIGH, group + 1, leading]
        node[_HIGH, group, leading] = min(node[_HIGH, group, leading], following)
    for group in range(groups):
        room, excess = 1 + _SUM_ERROR, _SUM_ERROR - 1
        for col in range(width):
            room -= node[_LOW, group, col]
            excess += node[_HIGH, group, col]
        for col in range(width):
            low, high = node[_LOW, group, col], node[_HIGH, group, col]
            node[_LOW, group, col] = max(low, high - excess)
            node[_HIGH, group, col] = min(high, low + room)
            if node[_LOW, group, col] > node[_HIGH, group, col]:
                return False
    return True


@lean_kernel
def _relax(search: Rectangles, node: Floats) -> float:
    """Let each row choose its group by the chords. Returns the bound."""
    cells, credits, best, choice = search.cells, search.credits, search.best, search.choice
    _, groups, width = node.shape
    for group in range(groups):
        for col in range(width):
            high = node[_HIGH, group, col] + 1e-300
            low = min(node[_LOW, group, col], high * (1 - _LEAST_SPAN))
            at_low = x_log_x(low)
            search.slopes[group, col] = (x_log_x(high) - at_low) / (high - low)
            search.intercepts[group, col] = at_low - search.slopes[group, col] * low
    for group in range(groups):
        intercept = 0.0
        for col in range(width):
            intercept += search.intercepts[group, col]
        for row in range(len(best)):
            credits[row] = intercept * search.mass[row]
        for col in range(width):
            slope = search.slopes[group, col]
            for row in range(len(best)):
                credits[row] = multiply_add(slope, cells[col, row], credits[row])
        for row in range(len(best)):
            is_better = (group == 0) | (credits[row] > best[row])
            choice[row] = group if is_better else choice[row]
            best[row] = credits[row] if is_better else best[row]
    bound = search.col_entropy
    for row in range(len(best)):
        bound = multiply_add(1.0, best[row], bound)
    return bound


@lean_kernel
def _overstated(search: Rectangles) -> tuple[float, int, int]:
    """What the chords add to the information of the rows' choice, and where they add most."""
    sums = search.sums
    groups, width = sums.shape
    for group in range(groups):
        for col in range(width):
            sums[group, col] = 0.0
    for row in range(len(search.choice)):
        for col in range(width):
            sums[search.choice[row], col] += search.cells[col, row]
    total, most, worst_group, worst_col = 0.0, -np.inf, 0, 0
    for group in range(groups):
        mass = 0.0
        for col in range(width):
            mass += sums[group, col]
        for col in range(width if mass else 0):
            share = sums[group, col] / mass
            chord = search.intercepts[group, col] + search.slopes[group, col] * share
            error = mass * (chord - x_log_x(share))
            total += error
            if error > most:
                most, worst_group, worst_col = error, group, col
    return total, worst_group, worst_col


@lean_kernel
def next_choice(
    search: Rectangles, size: int, cutoff: float, rounding: float, limit: int
) -> tuple[int, bool, int]:
    """Work off a stack of `size` nodes, until the rows' `choice` may exceed the cutoff.

    Returns the size that is left, which still holds that node; whether it does; and the effort.
    """
    stack, effort = search.stack, 0
    _, _, groups, width = stack.shape
    while 0 < size < len(stack) and effort < limit:
        node = stack[size - 1]
        effort += 100 + groups * width * (20 + len(search.mass) // 2)
        bound = _relax(search, node) if _narrow(node, search.leading) else -np.inf
        if bound + rounding <= cutoff:
            size -= 1
            continue
        error, group, col = _overstated(search)
        low, high = node[_LOW, group, col], node[_HIGH, group, col]
        if bound - error + 2 * rounding > cutoff or low >= high * (1 - 4 * _LEAST_SPAN):
            return size, True, effort
        for each in range(groups):
            for other in range(width):
                stack[size, _LOW, each, other] = node[_LOW, each, other]
                stack[size, _HIGH, each, other] = node[_HIGH, each, other]
        # A chord's error grows with the distance between the square roots of its ends.
        middle = ((math.sqrt(low) + math.sqrt(high)) / 2) ** 2
        node[_LOW, group, col] = stack[size, _HIGH, group, col] = middle
        size += 1
    return size, False, effort
