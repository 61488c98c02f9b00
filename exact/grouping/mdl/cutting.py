"""Cuts a long ordinal side for one partition of the other, by a program over its intervals.

Some columns of the program count the groups, and are exact. The others charge each group a price,
and so bound all counts. See "A long ordinal side" in docs/methods/mdl.md.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.families import Hosts
from gapless.exact.grouping.mdl.posing import Work
from gapless.exact.grouping.mdl.sides import Side
from gapless.problems.grouping.mdl_criterion import row_savings
from gapless.search.tasks import Expansion

# The first program counts up to so many groups, and each further one this many times as far.
FIRST_COUNTED, _GROWTH = 12, 3
# Each price costs as much as a count, and so many lines follow the slope of the shape's term.
_PRICES = 8
# The sums of one program take at most 400 MB.
_MOST_SUMS = 50_000_000
# Up to this rounding in nats, which is ten million cases, the quicker plain terms choose the cuts.
MOST_PLAIN_ROUNDING = 2.3e-6
# The effort for each cell of an interval, in the plain form and in the stable one.
_PLAIN_EFFORT, _STABLE_EFFORT = 10, 60


class Cutting(NamedTuple):
    """The groupings in which the side other than `long` has these `groups`.

    `upper` bounds them for each number of groups on the long side.
    """

    hosts: Hosts
    long: int
    groups: Ints
    upper: Floats
    rounds: int = 0

    def expand(self, work: Work) -> Expansion:
        side, upper = work.sides(self.hosts)[self.long], self.upper.copy()
        if not len(counts := np.flatnonzero(upper > work.cutoff)):
            return
        intervals = _Intervals(side, self.groups, work.problem.rounding > MOST_PLAIN_ROUNDING)
        fixed = side.fixed_with(self.groups) + intervals.left_out
        counted, atoms = min(counts[-1], FIRST_COUNTED * _GROWTH**self.rounds), len(side.sizes)
        prices = _prices(fixed, counts[counts > counted])
        if atoms * counted > _MOST_SUMS:
            yield work.task(None, upper.max())._replace(stuck=True)
            return
        # A column adds a group to what its `source` has.
        source = np.concatenate([[0], np.arange(counted), counted + 1 + np.arange(len(prices))])
        sums = np.full((len(source), atoms + 1), -np.inf)
        sums[0, 0] = sums[counted + 1 :, 0] = 0
        for end in range(1, atoms + 1):
            scores = intervals.ending_at(end)
            sums[1 : counted + 1, end] = (sums[:counted, :end] + scores).max(1)
            sums[counted + 1 :, end] = (sums[counted + 1 :, :end] + scores).max(1) - prices
            yield 40_000 + end * (len(source) + intervals.effort)
        priced = sums[counted + 1 :, -1:] + np.outer(prices, np.arange(len(fixed)))
        lines = priced.min(0, initial=np.inf)
        lines[: counted + 1] = sums[: counted + 1, -1]
        lines[fixed == -np.inf] = -np.inf
        upper = np.minimum(upper, lines + fixed)
        for column in [*np.argsort(-upper[: counted + 1]), *range(counted + 1, len(source))]:
            if sums[column, -1] > -np.inf and (column > counted or upper[column] > work.cutoff):
                groups = intervals.traced(sums, source, column)
                if not work.offer(side.solution(groups, self.groups)) and column <= counted:
                    yield work.task(None, upper[column])._replace(stuck=True)
        upper[: counted + 1] = -np.inf
        yield work.task(self._replace(upper=upper, rounds=self.rounds + 1), upper.max())


def _prices(fixed: Floats, counts: Ints) -> Floats:
    """What one more group costs, at some of these counts."""
    if len(counts) < 2:
        return np.empty(0)
    places = np.unique(np.geomspace(1, len(counts) - 1, _PRICES).astype(np.int64))
    return -(np.diff(fixed[counts]) / np.diff(counts))[places - 1]


class _Intervals:
    """The scores of any partition add up to its terms, but for what is `left_out`."""

    def __init__(self, side: Side, groups: Ints, is_stable: bool) -> None:
        self.side, self.is_stable = side, is_stable
        cells = np.vstack([side.against(groups).T, side.sizes])
        totals = cells[:-1].sum(1)
        self.shares = totals / totals.sum()
        self.left_out = float(totals @ np.log(self.shares)) if is_stable else 0.0
        self.effort = len(cells) * (_STABLE_EFFORT if is_stable else _PLAIN_EFFORT)
        self.running = np.column_stack([np.zeros(len(cells)), cells.cumsum(1)])
        # The lowest start of an interval that holds no atoms which must stay apart, by its end.
        pairs = np.sort(side.axis.cannot_link)
        lowest = np.zeros(len(side.sizes) + 1, dtype=np.int64)
        np.maximum.at(lowest, pairs[:, 1] + 1, pairs[:, 0] + 1)
        self.lowest = np.maximum.accumulate(lowest)

    def ending_at(self, end: int) -> Floats:
        """The score for each start."""
        side, sums = self.side, self.running[:, end, None] - self.running[:, :end]
        cells, cases, sizes = sums[:-1], sums[:-1].sum(0), sums[-1]
        if self.is_stable:
            scores = row_savings(cells.T, sizes, self.shares)
        else:
            scores = side.log_factorials(cells).sum(0) - side.group_lengths(cases, sizes)
        if side.least_cell:
            scores[cells.min(0) < side.least_cell] = -np.inf
        scores[cases < side.least_cases] = scores[: self.lowest[end]] = -np.inf
        return scores

    def traced(self, sums: Floats, source: Ints, column: int) -> Ints:
        """The groups behind a column's last sum."""
        is_start = np.zeros(end := len(self.side.sizes), dtype=np.int64)
        while end:
            column = source[column]
            end = int((sums[column, :end] + self.ending_at(end)).argmax())
            is_start[end] = 1
        groups: Ints = is_start.cumsum() - 1
        return groups
