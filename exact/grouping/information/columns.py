"""The columns as the branch and bound places them, and the partial partition that it holds."""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.information.x_log_x import LANES
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.shape_bounds import column_gains

# What rounding may move a sum of x ln x by, for each row and column of the table.
ROUNDING = 4e-15
# In the placing order, a suffix's part of the information counts so many times a column's share.
# Tuned on the benchmarks' tables.
_BALANCE = 3.0
# Balancing takes quadratic time, and dolls do not get far into more columns.
_MOST_BALANCED = 100
# Far more than rounding can set equal scores apart.
_TIE = 1e-12


class Columns(NamedTuple):
    """Column `order[d]` is placed at depth d. All else is indexed by depth.

    A *line* holds a cell for each of the `height` rows, then their sum, then zeros.
    """

    order: Ints
    lines: Floats
    rest: Floats  # the sum of the lines from each depth on
    height: int
    ordinals: int
    cannot_link: Ints
    cross_entropies: Floats  # minus the sum of each cell times the logarithm of its row's share
    gains: Floats  # each column's part of the mutual information
    rounding: float


class Groups(NamedTuple):
    """A partial partition. The column at depth d is in `group[d]`, and `opened[d]` precede it.

    Placing it puts its group's new line in `lines[d + 1]`. `slot` says where each group's line is,
    and is 0, a line of zeros, for an empty group.
    """

    group: Ints
    opened: Ints
    slot: Ints
    lines: Floats


def columns_of(core: Core) -> Columns:
    order, (height, width) = _placing_order(core), core.p.shape
    cells, mass = core.p.T[order], core.cols.mass[order]
    lines = np.zeros((width, (height // LANES + 1) * LANES))
    lines[:, :height], lines[:, height] = cells, mass
    rest = np.vstack([lines[::-1].cumsum(0)[::-1], np.zeros_like(lines[0])])
    cross_entropies = -cells @ np.log(core.rows.mass)
    return Columns(
        *(order, lines, rest, height, core.cols.ordinals, order.argsort()[core.cols.cannot_link]),
        cross_entropies,
        column_gains(cells, core.rows.mass),
        ROUNDING * (height + width),
    )


def _placing_order(core: Core) -> Ints:
    """Heavy columns first, but so that each suffix as a whole resembles the rows' margin.

    A doll overstates by what its suffix gains as one group.
    """
    order, cells, mass = core.cols.placing_order(), core.p.T, core.cols.mass
    if core.cols.ordinals or len(order) > _MOST_BALANCED:
        return order
    total, suffix = column_gains(cells, core.rows.mass).sum(), np.zeros(len(core.p))
    for end in range(len(order), 1, -1):
        left = order[:end]
        gains = column_gains(cells[left] + suffix, core.rows.mass)
        chosen = first_highest(-total * mass[left] - _BALANCE * gains)
        order[[chosen, end - 1]] = order[[end - 1, chosen]]
        suffix += cells[order[end - 1]]
    return order


def first_highest(scores: Floats) -> int:
    """All workers must choose alike, though another processor rounds logarithms otherwise."""
    return int(np.argmax(scores >= scores.max() - _TIE))


def groups_after(columns: Columns, start: int, path: Ints) -> Groups:
    """For a search that goes on after `path`, which begins at the depth `start`."""
    group, opened, slot = np.zeros((3, len(columns.rest)), dtype=np.int64)
    group[start : start + len(path)] = path
    return Groups(group, opened, slot, np.zeros_like(columns.rest))
