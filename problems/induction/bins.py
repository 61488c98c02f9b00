"""Binning: the runs of a column's prebins that gain most log-likelihood, less their penalty."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.core.errors import InvalidSolutionError, counted
from gapless.core.problem import Json, Problem
from gapless.problems.grouping.solution import SLACK, merge_table
from gapless.problems.grouping.trend import follows
from gapless.problems.induction.likelihood import Likelihood
from gapless.problems.induction.prebins import Prebins

# A group of n cases pays this over 1 + n, in nats, so that a case or two make no group.
SMALLNESS = 6.0


class Penalty(NamedTuple):
    """What groups that follow the trend pay, in nats: `once`, and `each` for all but the first."""

    trend: str | None
    each: float
    once: float = 0.0


@dataclass(eq=False)
class BinningProblem(Problem[Ints]):
    """A solution has the group of each prebin. It pays the least of the penalties that it fits.

    Only neighbors merge, but a floating prebin may join any group. Alone, it is outside the trend.
    One group has the value 0.
    """

    name = "grouping"
    variant = "bins"
    sense = "max"

    prebins: Prebins
    likelihood: Likelihood
    penalties: Sequence[Penalty]
    _: KW_ONLY
    fewest: int = 1
    most: int | None = None
    min_share: float = 0.0

    @property
    def title(self) -> str:
        name, rows = self.prebins.predictor.variable.name, len(self.prebins.counts)
        return f"Bins of {name}, as runs of {counted(rows, 'prebin')}"

    @property
    def objective(self) -> str:
        return "penalized log-likelihood"

    @property
    def size(self) -> int:
        return self.prebins.counts.size

    @property
    def ordered(self) -> int:
        """How many prebins have a place in the order. They come first."""
        return len(self.prebins.counts) - self.prebins.floats

    def gains(self, counts: Floats) -> Floats:
        """Of groups [..., column], with minus infinity for those that are too small."""
        sizes = counts.sum(-1)
        gains: Floats = self.likelihood.gains(counts) - SMALLNESS / (1 + sizes)
        least = self.min_share * self.likelihood.cases * (1 - SLACK)
        return np.where(sizes < least, -np.inf, gains) if least else gains

    def values(self, tables: Floats, runs: int) -> Floats:
        """Of merged tables [..., group, column] whose first `runs` groups are in order."""
        extra = tables.shape[-2] - 1
        paid = np.full(tables.shape[:-2], np.inf)
        for trend, each, once in self.penalties:
            if (dearer := paid > once + each * extra).any():
                fits = trend is None or follows(trend, tables[..., :runs, :], 2 * SLACK)
                paid = np.where(dearer & fits, once + each * extra, paid)
        values: Floats = self.gains(tables).sum(-1) - paid
        return values

    def score(self, solution: Ints) -> float:
        counts = self.prebins.counts
        steps = solution[1 : self.ordered] - solution[: self.ordered - 1]
        if len(solution) != len(counts) or solution[0] or ((steps < 0) | (steps > 1)).any():
            raise InvalidSolutionError("the groups must be runs of prebins, numbered from 0")
        runs = int(steps.sum()) + 1
        if not 0 <= solution[-1] <= runs:
            raise InvalidSolutionError("the floating prebin is in no group")
        table = merge_table(counts, solution, np.arange(counts.shape[1]))
        if not self.fewest <= len(table) <= (self.most or len(counts)):
            raise InvalidSolutionError(f"there may not be {counted(len(table), 'group')}")
        value = float(self.values(table, runs)) if len(table) > 1 else 0.0
        if value == -np.inf:
            raise InvalidSolutionError("a group is too small, or goes against the trend")
        return value

    def describe(self, solution: Ints) -> Json:
        return self.prebins.describe(self.prebins.numbered(solution))

    def upper_bound(self, penalty: Penalty) -> float:
        """On the solutions with two groups or more that pay this. Merging never gains."""
        return self._unmerged_gain - penalty.once - penalty.each * max(self.fewest - 1, 1)

    def plain_bound(self) -> float:
        split = max(map(self.upper_bound, self.penalties))
        return max(split, 0.0) if self.fewest == 1 else split

    def plain_proof(self) -> tuple[str, None]:
        return "the gain of the unmerged prebins", None

    @cached_property
    def _unmerged_gain(self) -> float:
        counts = self.prebins.counts
        # Two prebins split in one way only, so what their groups pay is known too.
        return float((self.gains if len(counts) == 2 else self.likelihood.gains)(counts).sum())
