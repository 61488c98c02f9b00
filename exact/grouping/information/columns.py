"""The columns as the branch and bound places them, and the partial partition that it holds."""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.information.x_log_x import LANES
from gapless.heuristics.grouping.shared.atoms import Core

# What rounding may move a sum of x ln x by, for each row and column of the table.
ROUNDING = 4e-15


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
    row_entropy: float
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
    order, (height, width) = core.cols.placing_order(), core.p.shape
    cells, mass = core.p.T[order], core.cols.mass[order]
    lines = np.zeros((width, (height // LANES + 1) * LANES))
    lines[:, :height], lines[:, height] = cells, mass
    rest = np.vstack([lines[::-1].cumsum(0)[::-1], np.zeros_like(lines[0])])
    cross_entropies = -cells @ np.log(core.rows.mass)
    return Columns(
        *(order, lines, rest, height, core.cols.ordinals, order.argsort()[core.cols.cannot_link]),
        cross_entropies,
        column_gains(cells),
        float(cross_entropies.sum()),
        ROUNDING * (height + width),
    )


def column_gains(cells: Floats) -> Floats:
    """Each column's part of the mutual information, for shares by [column, row]."""
    ratios = np.where(cells > 0, cells / np.outer(cells.sum(1), cells.sum(0)), 1)
    gains: Floats = (cells * np.log(ratios)).sum(1)
    return gains


def groups_after(columns: Columns, start: int, path: Ints) -> Groups:
    """For a search that goes on after `path`, which begins at the depth `start`."""
    group, opened, slot = np.zeros((3, len(columns.rest)), dtype=np.int64)
    group[start : start + len(path)] = path
    return Groups(group, opened, slot, np.zeros_like(columns.rest))
