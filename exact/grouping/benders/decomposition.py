"""Rules out a shape. The master lists partitions of the columns, and a subproblem completes each.

A grouping beats the cutoff if its gain exceeds the cutoff times its divisor. The master credits a
column group with the gain that it would have if it chose the row groups alone, which can only
overstate. So it lists every partition of the columns that could win.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools, Floats, Ints
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.benders.gains import most_gains
from gapless.exact.grouping.benders.set_partitioning import SetPartitioning
from gapless.exact.grouping.dinkelbach import Cutoff
from gapless.exact.grouping.families import (
    Family,
    Intervals,
    family_of,
    family_size,
    with_both_pinned,
)
from gapless.exact.grouping.splitting import poll
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import group_spreads, row_gains
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import candidate_shapes, shape_divisors
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import OVER_COL_SPREAD, SYMMETRIC

# A side's sets must fit in a table: 17 nominal categories, or 511 ordinal ones.
MOST_SETS = 2**17
# The steps of `most_gains`, which take a few seconds at most.
_MOST_STEPS = 2 * 10**9
# The master first lists the heaviest partitions, which a few sets make up, and then widens its
# band. Those raise the cutoff, which spares it most of the others.
_FIRST_SETS, _MORE_SETS = 24, 3


def by_decomposition(
    problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget
) -> Callable[[int, int], float]:
    """How to rule out a shape. A table that is too large for one of its shapes is refused."""
    whole, cutoff = core_of(problem), Cutoff(problem, best)

    def sides(core: Core) -> list[Decomposition]:
        cores = [core, core.transposed()] if core.traits & SYMMETRIC else [core]
        return [Decomposition(each, cutoff, budget) for each in cores]

    def rule_out(rows: int, cols: int) -> float:
        for core in with_both_pinned(whole):
            if rows <= len(core.p) and cols <= core.p.shape[1]:
                options = _options(sides(core) if floats else unpinned, rows, cols)
                # The side with fewer groups has the tighter scores.
                side, height, width = min(options, key=lambda o: (o[2], o[0].core.p.shape[1]))
                side.rule_out(height, width)
        return cutoff.objective

    unpinned, floats = sides(whole), problem.rows.floating or problem.cols.floating
    if not all(_options(unpinned, *shape) for shape in np.argwhere(candidate_shapes(whole))):
        raise InputError(
            "the table is too large for cpsat, which takes 17 nominal categories a side, or more "
            "rows against two column groups; use --exact search"
        )
    return rule_out


def _options(
    sides: list["Decomposition"], rows: int, cols: int
) -> list[tuple["Decomposition", int, int]]:
    """The sides that the master can list, each with the shape as it sees it."""
    shapes = zip(sides, [(rows, cols), (cols, rows)], strict=False)
    return [(side, *shape) for side, shape in shapes if _fits(side.core, *shape)]


def _fits(core: Core, height: int, width: int) -> bool:
    rows, sets = len(core.p), family_size(core.cols)
    rows_fit = family_size(core.rows) <= MOST_SETS or (
        _is_line(core, height, width) and rows * (rows + 1) // 2 <= MOST_SETS
    )
    return rows_fit and sets <= MOST_SETS and sets * rows**2 * core.rows.most <= _MOST_STEPS


def _is_line(core: Core, height: int, width: int) -> bool:
    """Whether some best row groups are intervals of the rows, as sorted by one column group."""
    is_free = not (core.min_row_share or core.min_cell or len(core.rows.cannot_link))
    return not core.rows.ordinals and is_free and (width == 2 or height == len(core.p))


class Decomposition:
    """The models of a problem without floating atoms, with its columns in the master."""

    def __init__(self, core: Core, cutoff: Cutoff, budget: Budget) -> None:
        self.core, self.cutoff, self.budget = core, cutoff, budget

    def rule_out(self, height: int, width: int) -> None:
        """Offer the groupings of this shape that beat the cutoff. A stop raises `StoppedError`."""
        completed: set[bytes] = set()
        sets, is_whole = _FIRST_SETS, False
        while not is_whole:
            need = self._need(height, width)
            master = SetPartitioning(*self._cols, self._scores(height), width, self.budget)
            master.relax(enough=need)
            band = master.cutoff_leaving(sets)
            for partition in master.above(max(band, need)):
                if partition.tobytes() not in completed:
                    completed.add(partition.tobytes())
                    self._complete(partition, height)
            sets, is_whole = _MORE_SETS * sets, band <= need

    def _need(self, height: int, width: int) -> float:
        """The cutoff times the shape's divisor. That is 0 where the groups' spreads are it."""
        return float(self.cutoff.objective * self._divisors[height, width])

    def _scores(self, height: int) -> Floats:
        scores: Floats = self._most_gains[height] - self.cutoff.objective * self._spreads
        return np.where(self._allowed_cols, scores, -np.inf)

    def _complete(self, partition: Ints, height: int) -> None:
        """Offer the best rows for these column groups, if they beat the cutoff."""
        poll(self.budget)

        def need() -> float:
            spread = self._spreads[partition].sum()
            return float(self._need(height, len(partition)) + self.cutoff.objective * spread)

        core, (col_family, col_members) = self.core, self._cols
        if self._most_gains[height, partition].sum() <= need():
            return
        col_groups, narrow = col_members[partition].argmax(0), core.p @ col_members[partition].T
        order, (family, members) = self._row_sets(narrow, height)
        cells = family.sums(narrow[order])
        gains = row_gains(core.traits, False, cells, family.mass, col_family.mass[partition])
        is_allowed = family.allowed(core.min_row_share) & (cells.min(1) >= core.min_cell)
        weights = np.where(is_allowed, gains, -np.inf)
        subproblem = SetPartitioning(family, members, weights, height, self.budget)
        subproblem.relax(enough=need())
        # Rounding may let a tie through, so it is asked again until nothing is left.
        tried: list[Ints] = []
        while (rows := subproblem.heaviest(need(), tried)) is not None:
            tried.append(rows)
            row_groups = members[rows].argmax(0)[order.argsort()]
            self.cutoff.best.offer(core.solution(row_groups, col_groups))

    def _row_sets(self, narrow: Floats, height: int) -> tuple[Ints, tuple[Family, Bools]]:
        """An order of the rows, and the sets of rows in that order that may be groups."""
        rows = self.core.rows
        if not _is_line(self.core, height, narrow.shape[1]):
            return np.arange(len(narrow)), self._rows
        order = np.argsort(narrow[:, 0] / narrow.sum(1), kind="stable")
        return order, with_members(Intervals(rows._replace(mass=rows.mass[order])))

    @cached_property
    def _rows(self) -> tuple[Family, Bools]:
        return with_members(family_of(self.core.rows))

    @cached_property
    def _cols(self) -> tuple[Family, Bools]:
        return with_members(family_of(self.core.cols))

    @cached_property
    def _allowed_cols(self) -> Bools:
        return self._cols[0].allowed(self.core.min_col_share)

    @cached_property
    def _divisors(self) -> Floats:
        return shape_divisors(self.core)

    @cached_property
    def _most_gains(self) -> Floats:
        family = self._cols[0]
        return most_gains(self.core, family.sums(self.core.p.T), family.mass, self.budget)

    @cached_property
    def _spreads(self) -> Floats:
        """Each column set's part of the divisor, for the measures that divide by a spread."""
        family = self._cols[0]
        if not self.core.traits & OVER_COL_SPREAD:
            return np.zeros(len(family.mass))
        return group_spreads(self.core.traits, family.mass, family.others)


def with_members(family: Family) -> tuple[Family, Bools]:
    return family, family.sums(np.eye(len(family.axis.mass), dtype=np.float32)) > 0
