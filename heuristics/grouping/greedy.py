"""The bottom-up heuristic of Ritschard, Zighed and Nicoloyannis."""

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.heuristics.grouping.bin_merging import merged_bins
from gapless.heuristics.grouping.binning import binning_lines
from gapless.heuristics.grouping.merging import best_merge, fill_losses, lines_of, merge, totals
from gapless.heuristics.grouping.reach import MERGE_NODES, feasible_grouping
from gapless.heuristics.grouping.shared.objective import beats
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.uncompiled import any_feasible, greedy_by_calls
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping, merge_table


def greedy(problem: GroupingProblem, budget: Budget, full_path: bool = False) -> Grouping | None:
    """From the full table, make the best merge until that would lower the measure.

    Under constraints it makes only merges that leave them reachable, until they hold.
    With `full_path` it merges on to the smallest table, and returns the best one on its way.
    """
    if core_of(problem).contradictory:
        return None
    if not problem.measure.compiled:
        if lines := binning_lines(problem):
            return merged_bins(lines, budget, full_path) or any_feasible(problem, budget)
        return greedy_by_calls(problem, budget, full_path)
    table = _ShrinkingTable(problem, budget.flag, full_path)
    if core_of(problem).constrained and table.goal is None:
        return None
    if problem.measure.ordinal:
        table.place_floating(budget)
    else:
        table.fill_losses()
    while not budget.expired() and table.merge_best():
        pass
    last = table.answer()
    if problem.trend and not (last and problem.allows(last)):
        last = table.peak or any_feasible(problem, budget)
    return max(filter(None, (table.peak, last)), key=problem.score) if table.peak else last


class _ShrinkingTable:
    """`goal` is a feasible grouping that further merges can still reach.

    `peak` is the best one that a full path has left by a merge that lowered the objective.
    """

    def __init__(self, problem: GroupingProblem, flag: Ints, full_path: bool) -> None:
        self.problem, self.full_path = problem, full_path
        self.peak: Grouping | None = None
        self.peak_objective = 0.0
        self.core = core = core_of(problem)
        self.sides = lines_of(core, flag), lines_of(core.transposed(), flag)
        self.goal = feasible_grouping(core) if core.constrained else None

    def fill_losses(self) -> None:
        for lines, other in (self.sides, self.sides[::-1]):
            if lines.loss.size:
                fill_losses(self.core.traits, lines, other)

    def merge_best(self) -> bool:
        """Make the best merge or rule it out, and return whether to go on."""
        traits, (rows, cols) = self.core.traits, self.sides
        now, gain, untied = totals(traits, rows, cols)
        merges = [
            best_merge(traits, rows, cols, gain, untied),
            best_merge(traits, cols, rows, gain, untied),
        ]
        side = int(beats(merges[1][0], merges[0][0]))
        objective, a, b = merges[side]
        if objective < 0:
            return False
        is_peak = beats(now, objective) and (not self.peak or beats(now, self.peak_objective))
        if is_peak and self._is_feasible():
            if not self.full_path:
                return False
            self.peak, self.peak_objective = self._current(), now
        if not self._try_merge(side, a, b):
            lines = self.sides[side]
            if b < lines.ordinals:
                lines.blocked[a] = True
            else:
                lines.loss[a, b - lines.ordinals] = np.inf
        return True

    def place_floating(self, budget: Budget) -> None:
        """An ordinal measure is defined only once each floating category has joined a group."""
        for side, lines in enumerate(self.sides):
            for atom in range(lines.ordinals, len(lines.mass)):
                values = []
                for host in range(lines.ordinals):
                    if budget.expired():
                        return
                    trial = merge_table(self.core.p, *self._groups_after(side, host, atom))
                    values.append(round(self.problem.measure.of(trial), 12))
                for host in np.argsort(np.negative(values), kind="stable").tolist():
                    if self._try_merge(side, host, atom):
                        break

    def answer(self) -> Grouping | None:
        """The current groups or, if a stop came before they were feasible, some that are."""
        if self._is_feasible():
            return self._current()
        reduced = self.core.merged(*self._groups_after(0, 0, 0))
        return self.goal or feasible_grouping(reduced, MERGE_NODES)

    def _current(self) -> Grouping:
        return self.core.solution(self.sides[0].group, self.sides[1].group)

    def _is_feasible(self) -> bool:
        core, (rows, cols) = self.core, self.sides
        for lines, axis in ((rows, core.rows), (cols, core.cols)):
            if np.count_nonzero(lines.mass) > axis.most:
                return False
        plain = not (core.constrained or self.problem.measure.ordinal or self.problem.trend)
        return plain or self.problem.allows(self._current())

    def _groups_after(self, side: int, a: int, b: int) -> list[Ints]:
        groups = [lines.group for lines in self.sides]
        groups[side] = np.where(groups[side] == b, a, groups[side])
        return [np.unique(group, return_inverse=True)[1] for group in groups]

    def _try_merge(self, side: int, a: int, b: int) -> bool:
        if self.goal is not None:
            atom_of = (self.core.rows, self.core.cols)[side].atom_of
            if self.goal[side][atom_of == a][0] != self.goal[side][atom_of == b][0]:
                reduced = self.core.merged(*self._groups_after(side, a, b))
                if not (goal := feasible_grouping(reduced, MERGE_NODES)):
                    return False
                self.goal = goal
        merge(self.core.traits, self.sides[side], self.sides[1 - side], a, b)
        return True
