"""A grouping problem as the solvers see it: arrays over atoms, ready for kernels.

An atom is a set of categories that the rules keep together; usually it is one category.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.problems.grouping.side import Side
from gapless.problems.grouping.solution import Grouping, merge_table
from gapless.problems.grouping.traits import Traits


class Axis(NamedTuple):
    """The atoms of one side. The first `ordinals` are in order, and merge only with neighbors.

    `cannot_link` lists the pairs that may not share a group. Nothing fits `fewest > most`.
    """

    atom_of: Ints
    mass: Floats
    ordinals: int
    fewest: int
    most: int
    cannot_link: Ints

    def merged(self, groups: Ints) -> "Axis":
        """The side whose atoms are these groups, numbered from 0 with the ordinal atoms first."""
        mass = np.bincount(groups, self.mass).astype(float, copy=False)
        cannot_link = groups[self.cannot_link]
        torn = len(cannot_link) and (cannot_link[:, 0] == cannot_link[:, 1]).any()
        ordinals = int(groups[self.ordinals - 1]) + 1 if self.ordinals else 0
        most = 0 if torn else min(self.most, len(mass))
        return Axis(groups[self.atom_of], mass, ordinals, self.fewest, most, cannot_link)

    def placing_order(self) -> Ints:
        """The ordinal atoms in their order, then the others by falling mass: those decide most."""
        free = self.ordinals + np.argsort(-self.mass[self.ordinals :], kind="stable")
        return np.concatenate([np.arange(self.ordinals), free])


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
        return bool(self.limits_sizes or len(self.rows.cannot_link) or len(self.cols.cannot_link))


def axis_of(side: Side, shares: Floats) -> Axis:
    order = np.argsort(~side.is_ordinal, kind="stable")
    place = order.argsort()
    cannot_link = place[np.array(side.apart, dtype=np.int64).reshape(-1, 2)]
    axis = Axis(
        place, shares[order], int(side.is_ordinal.sum()), side.fewest, side.most, cannot_link
    )
    return axis.merged(side.numbered(_bound_together(side))[order]) if side.together else axis


def _bound_together(side: Side) -> Ints:
    """A number for each category, the same for those that must share a group."""
    atom = np.arange(len(side))
    for first, second in side.together:
        atom[atom == atom[second]] = atom[first]
        # On an ordinal side, two categories share a group only with all that lie between them.
        ends = np.flatnonzero((atom == atom[first]) & side.is_ordinal)
        if len(ends):
            between = slice(ends[0], ends[-1])
            atom[np.isin(atom, atom[between][side.is_ordinal[between]])] = atom[first]
    return atom
