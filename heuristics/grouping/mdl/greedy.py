"""The greedy bottom-up merging of Boullé's data grid models."""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.heuristics.grouping.mdl.atoms import atom_counts
from gapless.heuristics.grouping.mdl.merging import (
    best_merge,
    fill_losses,
    lines_of,
    merge,
    slot_of,
)
from gapless.heuristics.grouping.mdl.trend import trend_cuts
from gapless.heuristics.grouping.reach import MERGE_NODES, feasible_grouping
from gapless.heuristics.grouping.shared.posing import core_of, trend_by_atoms
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.mdl_terms import factorial_table
from gapless.problems.grouping.solution import SLACK, Grouping
from gapless.problems.grouping.trend import follows


def greedy(problem: MdlProblem, budget: Budget) -> Grouping | None:
    """From the full table, make the best merge until none is left; keep the best table on the way.

    Under constraints it makes only merges that leave them reachable.
    """
    core = core_of(problem)
    if core.contradictory:
        return problem.unassociated
    # A path that comes to a feasible table has left it reachable, without any search to say so.
    found = _MergePath(problem).best(budget)
    if found is None and problem.trend_binds:
        found = next(trend_cuts(problem, budget), None)
    elif found is None and (goal := feasible_grouping(core)):
        found = _MergePath(problem, goal).best(budget)
    return max(filter(None, (problem.unassociated, found)), key=problem.score, default=None)


class _MergePath:
    """`goal`, if given, is a feasible grouping that further merges can still reach."""

    def __init__(self, problem: MdlProblem, goal: Grouping | None = None) -> None:
        self.problem, self.goal = problem, goal
        self.core = core_of(problem)
        self.axes = self.core.rows, self.core.cols
        counts = atom_counts(problem)
        self.table = factorial_table(problem.counts)
        self.sides = lines_of(self.core.rows, counts), lines_of(self.core.cols, counts.T)
        self.groups = [np.arange(atoms) for atoms in counts.shape]
        self.shape = list(counts.shape)
        # Trends aside, a merge that heeds the fewest groups and cannot-links keeps this so.
        self.is_feasible = False

    def best(self, budget: Budget) -> Grouping | None:
        for lines, other in (self.sides, self.sides[::-1]):
            for line in range(len(lines.sizes)):
                if budget.expired():
                    return self.goal
                fill_losses(lines, other, line, line + 1, self.table)
        best, length, shortest = None, 0.0, math.inf
        while not budget.expired():
            self.is_feasible = self.is_feasible or self._meets_constraints()
            if self.is_feasible and length <= shortest and self._follows_trend():
                best, shortest = self.core.solution(*self.groups), length
            change, side, early, late = self._next_merge()
            if change == math.inf:
                break
            if self._try_merge(side, early, late):
                length += change
        return best or self.goal

    def _next_merge(self) -> tuple[float, int, int, int]:
        """The change in length, the side and the two lines. Ties go to rows."""
        now, merges = self._shape_length(*self.shape), [(math.inf, 0, 0, 0)]
        crowded = [count > axis.most for count, axis in zip(self.shape, self.axes, strict=True)]
        for side, axis in enumerate(self.axes):
            if self.shape[side] > axis.fewest:
                loss, early, late = best_merge(self.sides[side])
                change = loss + self._shape_length(self.shape[0] - 1 + side, self.shape[1] - side)
                # While only the other side has too many groups, a loss here would be in vain.
                if change <= now or crowded[side] or not crowded[1 - side]:
                    merges.append((change - now, side, early, late))
        return min(merges)

    def _shape_length(self, height: int, width: int) -> float:
        """Up to a constant. A side with too many groups is charged for its most."""
        rows, cols = self.problem.partition_lengths
        partitions = rows[min(height, len(rows) - 1)] + cols[min(width, len(cols) - 1)]
        blocks = height * width
        return float(partitions) + math.lgamma(self.problem.cases + blocks) - math.lgamma(blocks)

    def _meets_constraints(self) -> bool:
        shares = self.core.min_row_share, self.core.min_col_share
        for count, axis, lines, share in zip(
            self.shape, self.axes, self.sides, shares, strict=True
        ):
            if count > axis.most:
                return False
            if share and lines.cases[lines.sizes > 0].min() < share * self.problem.cases:
                return False
        if not self.core.min_cell:
            return True
        least = self.core.min_cell * self.problem.cases
        return bool(np.count_nonzero(self.sides[0].cells >= least) == math.prod(self.shape))

    def _follows_trend(self) -> bool:
        if not (trend := trend_by_atoms(self.problem)):
            return True
        lines = self.sides[self.problem.trend_axis]
        in_order = np.flatnonzero(lines.sizes[: lines.ordinals])
        return bool(follows(trend, lines.cells[in_order], SLACK))

    def _try_merge(self, side: int, early: int, late: int) -> bool:
        """Make a merge, or rule it out."""
        lines, other = self.sides[side], self.sides[1 - side]
        groups = self.groups.copy()
        groups[side] = np.where(groups[side] == late, early, groups[side])
        if not self._stays_reachable(side, groups, early, late):
            lines.loss[early, slot_of(lines, late)] = np.inf
            return False
        self.groups = groups
        self.shape[side] -= 1
        merge(lines, other, early, late, self.table)
        fill_losses(lines, other, early, 0, self.table)
        return True

    def _stays_reachable(self, side: int, groups: list[Ints], early: int, late: int) -> bool:
        axis = self.axes[side]
        if len(axis.cannot_link) and np.equal(*groups[side][axis.cannot_link.T]).any():
            return False
        if self.goal is None or self.is_feasible:
            return True
        if self.goal[side][axis.atom_of == early][0] == self.goal[side][axis.atom_of == late][0]:
            return True
        reduced = self.core.merged(*(np.unique(each, return_inverse=True)[1] for each in groups))
        goal = feasible_grouping(reduced, MERGE_NODES)
        self.goal = goal or self.goal
        return goal is not None
