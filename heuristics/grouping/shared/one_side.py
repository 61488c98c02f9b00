"""Grouping one side against fixed groups of the other, where the measure adds up along it.

That is so for a sum over row groups, and for every measure but a plain function under a trend.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.interval_dp import Candidates, IntervalDP, Weigh
from gapless.heuristics.grouping.shared.objective import row_gains
from gapless.heuristics.grouping.shared.posing import core_of, trend_by_atoms
from gapless.heuristics.grouping.shared.ratio_cuts import RatioCuts, divides_by_spread
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping, merge_table
from gapless.problems.grouping.traits import (
    ORDINAL,
    OVER_MEAN_FREEDOM,
)


def adds_up_along_a_side(problem: GroupingProblem) -> bool:
    measure = problem.measure
    if measure.group:
        return not (problem.trend_binds and problem.trend_axis)
    return problem.trend_binds and (measure.compiled or measure.block is not None)


def upright_core(problem: GroupingProblem) -> Core:
    """With the side of the trend as its rows."""
    core = core_of(problem)
    return core.transposed() if problem.trend_binds and problem.trend_axis else core


@dataclass(frozen=True)
class OneSide:
    """The rows of `core` are to be grouped, and each of its columns is a group."""

    problem: GroupingProblem
    core: Core

    @cached_property
    def cells(self) -> Floats:
        """What the measure is given. Sums of whole counts are the very numbers of `score`."""
        core, counts = self.core, self.problem.counts
        if core.traits:
            return core.p
        return merge_table(
            counts.T if core.flipped else counts, core.rows.atom_of, core.cols.atom_of
        )

    @cached_property
    def totals(self) -> Floats:
        totals: Floats = self.cells.sum(0)
        return totals

    @cached_property
    def least_group(self) -> float:
        return self.core.min_row_share * float(self.totals.sum())

    @cached_property
    def least_cell(self) -> float:
        return self.core.min_cell * float(self.totals.sum())

    @property
    def most(self) -> int:
        """The most groups that the rules and the least share allow."""
        share, most = self.core.min_row_share, self.core.rows.most
        return most if share * most <= 1 else int(1 / share)

    @property
    def sorts(self) -> bool:
        """Whether the rows are nominal, and only constraints keep their groups from sorting."""
        return self.problem.measure.convex and not self.core.rows.ordinals and len(self.totals) == 2

    def solution(self, groups: Ints) -> Grouping:
        return self.core.solution(groups, np.arange(len(self.totals)))

    def merged(self, groups: Ints) -> "OneSide":
        return replace(self, core=self.core.merged(groups, np.arange(len(self.totals))))

    def lined_up(self, order: Ints) -> "OneSide":
        """Nominal rows as an ordinal side, in this order."""
        core = self.merged(order.argsort()).core
        return replace(self, core=core._replace(rows=core.rows._replace(ordinals=len(order))))

    def terms(self, cells: Floats) -> Floats:
        """The term of each group, or its gain for a built-in measure that needs no order."""
        core, measure = self.core, self.problem.measure
        if measure.group:
            return measure.terms_of_groups(cells, self.totals)
        cells = np.ascontiguousarray(cells)
        if core.traits:
            return row_gains(core.traits, core.flipped, cells, cells.sum(1), core.cols.mass)
        total = self.totals.sum()
        margins = [cells.sum(1, keepdims=True) / total, self.totals / total]
        blocks = measure.terms_of(cells / total, *margins[:: -1 if core.flipped else 1])
        terms: Floats = blocks.sum(1)
        return terms

    @cached_property
    def divisor(self) -> Callable[[int], float] | None:
        """By the number of groups, up to a factor, if it depends on that."""
        measure, width = self.problem.measure, len(self.totals)
        if measure.divisor:
            return lambda k: measure.divisor_of(*((width, k) if self.core.flipped else (k, width)))
        return (lambda k: math.sqrt(k - 1)) if measure.traits & OVER_MEAN_FREEDOM else None

    def divisor_of(self, count: int) -> float:
        return self.divisor(count) if self.divisor else 1.0

    def best_cuts(self, budget: Budget | None) -> Iterator[Grouping]:
        """Groupings of an ordinal side. Unless the budget runs out, an optimum is among them."""
        rows, traits = self.core.rows, self.core.traits
        floating = len(rows.mass) - rows.ordinals
        if self.core.contradictory:
            return
        if traits & ORDINAL and floating:
            # The pairs that a group adds depend on where the floating rows are, so pin those.
            for hosts in product(range(rows.ordinals), repeat=floating):
                if budget and budget.expired():
                    return
                yield from self.merged(np.array([*range(rows.ordinals), *hosts])).best_cuts(budget)
        elif traits & ORDINAL or divides_by_spread(self.core):
            ratios = RatioCuts(self.core, partial(self._cut, budget=budget))
            for sign in (1, -1) if traits & ORDINAL else (1,):
                yield from map(self.solution, ratios.rising(sign))
        elif (groups := self._cut(lambda each: self.terms(each.cells), budget)) is not None:
            yield self.solution(groups)

    def _cut(self, weigh: Weigh, budget: Budget | None) -> Ints | None:
        rows = self.core.rows

        def within_rules(each: Candidates) -> Floats:
            if not (self.least_cell or len(rows.cannot_link)):
                return weigh(each)
            allowed = each.cells.min(1) >= self.least_cell
            for first, second in rows.cannot_link.tolist():
                allowed &= ~(self._holds(each, first) & self._holds(each, second))
            terms = np.full(len(allowed), -np.inf)
            terms[allowed] = weigh(Candidates(*(field[allowed] for field in each)))
            return terms

        program = IntervalDP(self.cells, rows.ordinals, within_rules, self.least_group)
        trend = trend_by_atoms(self.problem)
        cut = program.best(trend, rows.fewest, self.most, divisor=self.divisor, budget=budget)
        return cut.groups if cut else None

    def _holds(self, each: Candidates, atom: int) -> Ints:
        if (bit := atom - self.core.rows.ordinals) >= 0:
            return np.asarray(each.joining >> bit & 1 == 1)
        return np.asarray((each.start <= atom) & (atom < each.end))
