"""The most that one column group gains over nominal rows, where the gain is a sum of squares.

This is one-dimensional k-means: the best row groups are intervals of the rows, sorted by their
rates. Peeling spends much of its time here, so unlike `line_dp` it keeps only the value.
"""

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats
from gapless.exact.grouping.by_shape.line_dp import Line, sort_by_rate
from gapless.heuristics.grouping.shared.atoms import Core


def k_means_1d_effort(rows: int, most: int) -> int:
    """Fitted to timings: the sort, and then the intervals."""
    return 30 * rows + (most > 2) * rows**2 * (most + 4) // 6


@lean_kernel
def _pool_end(mass: Floats, excess: Floats, end: int, step: int, least: float) -> None:
    """Move the outermost `least` of the mass to the empty place `end`."""
    mass[end] = excess[end] = 0.0
    at, lacking = end + step, least
    while lacking > 0 and 0 < at < len(mass) - 1:
        if mass[at] > 0:
            taken = min(lacking, mass[at])
            moved = excess[at] * (taken / mass[at])
            mass[end], excess[end] = mass[end] + taken, excess[end] + moved
            mass[at], excess[at] = mass[at] - taken, excess[at] - moved
            lacking -= taken
        at += step


@lean_kernel
def k_means_1d_gain(core: Core, line: Line, col_mass: float, scratch: Floats) -> float:
    """A bound on the sum of excess^2 / mass over the row groups, exact without constraints.

    `scratch` has three lines, and one for each number of groups from 0 on.
    """
    rows, least, most = len(line.order), core.min_row_share, len(scratch) - 4
    mass, excess, gains, best = scratch[0, : rows + 2], scratch[1], scratch[2], scratch[3:]
    sort_by_rate(line, core.rows.mass)
    for at in range(rows):
        mass[at + 1] = core.rows.mass[line.order[at]]
        excess[at + 1] = line.cells[line.order[at], 0] - mass[at + 1] * col_mass
    # If rows could be divided, the best groups would be intervals, so each end lies in one group.
    _pool_end(mass, excess, 0, 1, least)
    _pool_end(mass, excess, rows + 1, -1, least)
    length = 0
    for at in range(rows + 2):
        mass[length], excess[length] = mass[at], excess[at]
        length += mass[at] > 0

    # best[k, end] is the most gain of up to k intervals before `end`.
    held = total = 0.0
    for end in range(length):
        held, total = held + mass[end], total + excess[end]
        for k in range(1, most):
            best[k, end + 1] = total * total / held
    for start in range(1, length - 1 if most > 2 else 0):
        held = total = 0.0
        for end in range(start, length - 1):
            held, total = held + mass[end], total + excess[end]
            # Rounding its cuts to whole rows takes at most its two neighbors from an interval.
            is_enough = held + mass[start - 1] + mass[end + 1] >= least
            gains[end] = total * total / held if is_enough else -np.inf
        for k in range(2, most):
            before, after, more = best[k - 1, start], best[k, start + 1 : length], gains[start:]
            for end in range(len(after)):
                after[end] = max(after[end], before + more[end])
    gain = held = total = 0.0
    for start in range(length - 1, 0, -1):
        held, total = held + mass[start], total + excess[start]
        gain = max(gain, best[most - 1, start] + total * total / held)
    return gain
