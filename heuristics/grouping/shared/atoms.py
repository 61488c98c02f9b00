"""A grouping problem as the solvers see it: arrays over atoms, ready for kernels.

An atom is a set of categories that the rules keep together; usually it is one category.
"""

from typing import NamedTuple

import numpy as np

from gapless.problems.data import Floats, Ints
from gapless.problems.grouping.core import Grouping, merge_table
from gapless.problems.grouping.measure import Traits
from gapless.problems.grouping.side import Side


class Axis(NamedTuple):
    """The atoms of one side. The first `scale` are in order, and merge only with neighbors.

    `apart` lists the pairs that may not share a group. If `fewest > most`, nothing is feasible.
    """

    atom_of: Ints
    mass: Floats
    scale: int
    fewest: int
    most: int
    apart: Ints

    def merged(self, groups: Ints) -> "Axis":
        """The side whose atoms are these groups, numbered from 0 with the scale first."""
        mass = np.bincount(groups, self.mass).astype(float, copy=False)
        apart = groups[self.apart]
        torn = len(apart) and (apart[:, 0] == apart[:, 1]).any()
        scale = int(groups[self.scale - 1]) + 1 if self.scale else 0
        most = 0 if torn else min(self.most, len(mass))
        return Axis(groups[self.atom_of], mass, scale, self.fewest, most, apart)


class Core(NamedTuple):
    """`p` holds the atoms' proportions. `flipped` says that its rows are the user's columns."""

    p: Floats
    rows: Axis
    cols: Axis
    traits: Traits
    min_row_share: float
    min_col_share: float
    min_cell: float
    flipped: bool = False

    def transposed(self) -> "Core":
        return self._replace(
            p=np.ascontiguousarray(self.p.T),
            rows=self.cols,
            cols=self.rows,
            min_row_share=self.min_col_share,
            min_col_share=self.min_row_share,
            flipped=not self.flipped,
        )

    def merged(self, rows: Ints, cols: Ints) -> "Core":
        """The problem that is left once these groups of atoms are merged for good."""
        p = merge_table(self.p, rows, cols)
        return self._replace(p=p, rows=self.rows.merged(rows), cols=self.cols.merged(cols))

    def solution(self, rows: Ints, cols: Ints) -> Grouping:
        """The problem's solution for these groups of atoms."""
        groups = rows[self.rows.atom_of], cols[self.cols.atom_of]
        return Grouping(*(groups[::-1] if self.flipped else groups))

    @property
    def contradictory(self) -> bool:
        return self.rows.fewest > self.rows.most or self.cols.fewest > self.cols.most

    @property
    def limits_sizes(self) -> bool:
        """Whether some group or cell needs a least share of the cases."""
        return bool(self.min_row_share or self.min_col_share or self.min_cell)

    @property
    def constrained(self) -> bool:
        """Whether rules other than order and shape bind the groups."""
        return bool(self.limits_sizes or len(self.rows.apart) or len(self.cols.apart))


def axis_of(side: Side, shares: Floats) -> Axis:
    order = np.argsort(~side.in_scale, kind="stable")
    place = order.argsort()
    apart = place[np.array(side.apart, dtype=np.int64).reshape(-1, 2)]
    axis = Axis(place, shares[order], int(side.in_scale.sum()), side.fewest, side.most, apart)
    return axis.merged(side.numbered(_bound_together(side))[order]) if side.together else axis


def _bound_together(side: Side) -> Ints:
    """A number for each category, the same for those that must share a group."""
    atom = np.arange(len(side))
    for first, second in side.together:
        atom[atom == atom[second]] = atom[first]
        # On a scale, two categories share a group only with all that lie between them.
        ends = np.flatnonzero((atom == atom[first]) & side.in_scale)
        if len(ends):
            between = slice(ends[0], ends[-1])
            atom[np.isin(atom, atom[between][side.in_scale[between]])] = atom[first]
    return atom
