"""The most groups that the margins allow under a least share or a least cell, without a search."""

import numpy as np

from gapless.core.data import Floats
from gapless.heuristics.grouping.shared.atoms import Axis, Core
from gapless.problems.grouping.solution import SLACK


def lacks_cases(core: Core) -> bool:
    """Whether a side cannot fill its fewest groups, so that nothing is feasible."""
    rows, cols = largest_shape(core)
    return rows < core.rows.fewest or cols < core.cols.fewest


def largest_shape(core: Core) -> tuple[int, int]:
    """No feasible grouping has more row groups, or more column groups."""
    if not core.limits_sizes:
        return core.rows.most, core.cols.most
    return _most_row_groups(core), _most_row_groups(core.transposed())


def _most_row_groups(core: Core) -> int:
    rows, cols = core.rows, core.cols
    most = most_groups(rows, rows.mass, max(core.min_row_share, cols.fewest * core.min_cell))
    if core.min_cell:
        # The heaviest column is in one group, so the other columns must fill the other cells.
        others = np.delete(core.p, cols.mass.argmax(), axis=1).sum(1)
        most = min(most, most_groups(rows, others, (cols.fewest - 1) * core.min_cell))
    if core.min_cell and cols.fewest == len(cols.mass):
        most = min(most, most_groups(rows, core.p[:, cols.mass.argmin()], core.min_cell))
    return most


def most_groups(axis: Axis, loads: Floats, least: float) -> int:
    """A bound on the groups of an axis, when the loads of each one's atoms must reach `least`."""
    most = min(axis.most, _most_bins(loads, least))
    if axis.ordinals:
        # A floating atom can complete only one group.
        floating = len(loads) - axis.ordinals
        most = min(most, _most_intervals(loads[: axis.ordinals], least) + floating)
    return most


def _most_bins(loads: Floats, least: float) -> int:
    """A bound for bin covering. An item that fills a bin alone wastes its excess."""
    least *= 1 - SLACK
    small = np.sort(loads[loads < least])[::-1].cumsum()
    large = len(loads) - len(small)
    if not len(small):
        return large
    fewest_items = int(small.searchsorted(least)) + 1
    return large + min(int(small[-1] / least), len(small) // fewest_items)


def _most_intervals(loads: Floats, least: float) -> int:
    """Closing each interval as soon as it is full leaves most for the later ones."""
    least *= 1 - SLACK
    intervals, filled = 0, 0.0
    for load in loads.tolist():
        filled += load
        if filled >= least:
            intervals, filled = intervals + 1, 0.0
    return intervals
