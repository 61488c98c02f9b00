"""Grouping by minimum description length, so that the data choose the shape."""

import math
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from gapless.core.data import Floats, Ints, Table
from gapless.core.errors import InputError, InvalidSolutionError
from gapless.problems.grouping.mdl_criterion import (
    log_binomial,
    log_dependence,
    log_partitions,
    log_spreads,
)
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules, Side
from gapless.problems.grouping.solution import SLACK, Grouping, merge_table

NATS_PER_BIT = math.log(2)
# A smaller total is that of shares, not of cases.
FEWEST_CASES = 2
# Solvers add up terms near N ln N, whose last digit is then worth a hundredth of a bit.
MOST_CASES = 1e12
# A solver's sum of terms is off by less than this part of N ln N.
_ROUNDING = 64 * float(np.finfo(float).eps)
ANY_SHAPE = Rules(fewest=1)


def _refuse(*_: object) -> NoReturn:
    raise InputError(
        "mdl scores a grouping of one two-way table, and not a merged table alone: it works in "
        "`group` with one predictor. For crossed predictors and trees, choose another measure"
    )


class _DescriptionLength(Measure):
    """It depends on the categories in each group, which only `MdlProblem` knows."""

    def of(self, counts: Floats) -> float:
        _refuse()


MDL = _DescriptionLength("mdl", _refuse, title="bits saved")


class MdlProblem(GroupingProblem):
    """The value is the bits saved against the 1x1 table, in which nothing is associated.

    `rows.fewest` and `cols.fewest` are at least 2, as for any measure. The 1x1 grouping stands
    apart, as `unassociated`, and needs `Rules(fewest=1)` on both sides.
    """

    variant = "mdl"

    def __init__(
        self,
        table: Table,
        measure: str | Measure = MDL,
        rows: Rules = ANY_SHAPE,
        cols: Rules = ANY_SHAPE,
        **constraints: Any,
    ) -> None:
        with np.errstate(over="ignore"):
            self.cases = float(table.counts.sum(dtype=float))
        if self.cases > MOST_CASES:
            raise InputError(
                f"mdl takes at most {MOST_CASES:g} cases, past which its bits lose precision; "
                f"the table has {self.cases:g}"
            )
        super().__init__(table, measure, rows, cols, **constraints)
        if self.cases < FEWEST_CASES:
            raise InputError(
                f"mdl needs counts of cases, and this table adds up to {self.cases:g}; "
                "multiply shares by the number of cases"
            )
        if (self.counts % 1).any():
            self.notes.append(
                f"mdl takes these weights as {self.cases:,.6g} cases, and their scale matters"
            )

    @cached_property
    def unassociated(self) -> Grouping | None:
        """The 1x1 grouping, whose value is 0, unless a constraint rules it out."""
        for side, rules in zip((self.rows, self.cols), self.rules, strict=True):
            if rules.fewest > 1 or rules.unmerged or side.apart:
                return None
        if self.cases < self.min_cell * (1 - SLACK):
            return None
        return Grouping(*(np.zeros(size, dtype=np.int64) for size in self.counts.shape))

    @cached_property
    def partition_lengths(self) -> tuple[Floats, Floats]:
        """ln P(v, j) for the rows and for the columns, by j from 0 to the side's `most`."""
        return _partition_lengths(self.rows), _partition_lengths(self.cols)

    def shape_lengths(self, heights: int | Ints, widths: int | Ints) -> Floats:
        """The part of the length that depends on the shape alone. The arguments broadcast."""
        rows, cols = self.partition_lengths
        blocks = np.multiply(heights, widths)
        nats: Floats = rows[heights] + cols[widths] + log_binomial(self.cases, blocks - 1)
        return nats

    @cached_property
    def null_length(self) -> float:
        """The length of the 1x1 table, in nats."""
        return self._null_spreads + math.lgamma(self.cases + 1)

    @property
    def rounding(self) -> float:
        """The nats by which a length that is added up from `mdl_terms` may be off."""
        largest = self.cases + max(self.counts.shape)
        return float(_ROUNDING * largest * math.log(largest))

    def score(self, solution: Grouping) -> float:
        rows, cols = self.numbered(solution)
        if not (rows.any() or cols.any()):
            if self.unassociated is None:
                raise InvalidSolutionError("the constraints rule out the 1x1 table")
            return 0.0
        self._checked_shares(Grouping(rows, cols))
        merged = merge_table(self.counts, rows, cols)
        model = float(self.shape_lengths(*merged.shape)) - self._null_spreads
        margins = np.concatenate([merged.sum(1), merged.sum(0)])
        model += log_spreads(margins, np.concatenate([np.bincount(rows), np.bincount(cols)]))
        return (log_dependence(merged) - model) / NATS_PER_BIT

    @cached_property
    def _null_spreads(self) -> float:
        return log_spreads(np.full(2, self.cases), np.array(self.counts.shape))


def _partition_lengths(side: Side) -> Floats:
    """Nominal categories count their partitions into at most j groups, ordinal ones into j."""
    ordinals = int(side.is_ordinal.sum())
    exactly = log_partitions(ordinals, len(side) - ordinals, side.most)
    return exactly if side.ordinal else np.logaddexp.accumulate(exactly)
