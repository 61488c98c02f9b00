"""Two-way grouping: merge a table's rows and its columns to maximize their association."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gapless.core.data import Floats, Ints, Table
from gapless.core.errors import InputError, InvalidSolutionError, counted, listed
from gapless.core.problem import Json
from gapless.problems.grouping.association import AssociationProblem
from gapless.problems.grouping.measure import Measure, proportions
from gapless.problems.grouping.measures import INFORMATION_VALUE, find_measure
from gapless.problems.grouping.side import Rules, Side
from gapless.problems.grouping.solution import SLACK, Grouping, merge_table
from gapless.problems.grouping.trend import COURSES, follows, trend_of

MOST_CELLS = 4_000_000
NOMINAL = Rules()
# What a described solution says beyond its groups.
_DERIVED = ("empty", "sign", "trend")


class GroupingProblem(AssociationProblem[Grouping]):
    """`counts` is the table without its empty rows and columns; `rows` and `cols` are its sides.

    A solution is a pair of integer sequences: the group of each row of `counts`, and of each
    column. A `trend` runs along the rows if `trend_axis` is 0, and along the columns if it is 1.
    """

    variant = "table"
    trend: str | None = None
    trend_axis = 0

    def __init__(
        self,
        table: Table,
        measure: str | Measure = "tschuprow",
        rows: Rules = NOMINAL,
        cols: Rules = NOMINAL,
        *,
        min_share: float = 0.0,
        min_cell: float = 0.0,
        share_binds_cols: bool = True,
        trend: str | None = None,
    ) -> None:
        if table.counts.size > MOST_CELLS:
            raise InputError(
                f"the table has {table.counts.size:,} cells; the limit is {MOST_CELLS:,}"
            )
        self.table = table
        self.measure = find_measure(measure)
        self.rules = (rows, cols)
        self.min_share = float(min_share)
        self.min_cell = float(min_cell)
        self.share_binds_cols = share_binds_cols
        self.trend = trend
        self.rows = Side("row", table.rows, table.counts.max(1, initial=0) > 0, rows)
        self.cols = Side("column", table.cols, table.counts.max(0, initial=0) > 0, cols)
        self.counts: Floats = table.counts[self.rows.kept][:, self.cols.kept].astype(float, "C")
        self.shares = proportions(self.counts)
        self._check_margins("row", "column")
        if self.measure.ordinal and not (rows.ordinal and cols.ordinal):
            raise InputError(
                f"{self.measure.name} needs an order on both sides: add --ordinal both"
            )
        self.notes = list(table.notes)
        self._fit_columns(self.cols)
        self.notes += self._notes_on_classes()
        self.trend_axis = self._trend_axis()
        for side in (self.rows, self.cols):
            if side.empty:
                self.notes.append(f"empty {side.kind}s, in no group: {listed(side.empty)}")
            if side.floating:
                self.notes.append(f"{side.kind}s that may join any group: {listed(side.floating)}")

    @property
    def title(self) -> str:
        title = "Grouping of a {}x{} table".format(*self.table.counts.shape)
        rows, cols = self.rules
        fixed = rows.fewest == rows.most and cols.fewest == cols.most
        return f"{title} into {rows.most}x{cols.most}" if fixed else title

    def with_cells(self, counts: Floats) -> "GroupingProblem":
        """The same question, asked of other counts with the same margins."""
        varied = copy.copy(self)
        varied.table = replace(self.table, counts=counts)
        varied.counts = np.ascontiguousarray(counts[self.rows.kept][:, self.cols.kept])
        varied.shares = proportions(varied.counts)
        return varied

    @property
    def trend_binds(self) -> bool:
        """Whether there is a trend, and two categories that it could order."""
        side = self.cols if self.trend_axis else self.rows
        return bool(self.trend and np.count_nonzero(side.is_ordinal) > 1)

    def with_counts(self, counts: Floats) -> "GroupingProblem":
        """The same question, asked of any counts with the same labels."""
        return self._varied(replace(self.table, counts=counts), *self.rules)

    def with_shape(self, rows: int, cols: int) -> "GroupingProblem":
        """The same question, for exactly this many groups."""
        return self._varied(
            self.table,
            replace(self.rules[0], fewest=rows, most=rows),
            replace(self.rules[1], fewest=cols, most=cols),
        )

    def numbered(self, solution: Grouping) -> Grouping:
        rows, cols = solution
        return Grouping(self.rows.numbered(rows), self.cols.numbered(cols))

    def merged(self, solution: Grouping) -> Floats:
        return merge_table(self.counts, *self.numbered(solution))

    def _merged_shares(self, solution: Grouping) -> Floats:
        rows, cols = self.numbered(solution)
        self.rows.check(rows, self.measure.ordinal)
        self.cols.check(cols, self.measure.ordinal)
        if not self.keeps_trend(rows, cols):
            raise InvalidSolutionError(f"the rates do not follow the trend {self.trend!r}")
        return merge_table(self.shares, rows, cols)

    def keeps_trend(self, rows: Ints, cols: Ints) -> bool:
        """For `numbered` groups. Twice the solvers' slack keeps rounding from a disagreement."""
        return not self.trend or bool(follows(self.trend, self._in_order(rows, cols), 2 * SLACK))

    def _in_order(self, rows: Ints, cols: Ints) -> Floats:
        """[group, class] for the `numbered` groups that the trend binds."""
        side, groups = (self.cols, cols) if self.trend_axis else (self.rows, rows)
        classes = rows if self.trend_axis else cols
        merged = merge_table(self.shares, rows, cols)
        ranked = groups[side.is_ordinal].max(initial=-1) + 1
        return (merged.T if self.trend_axis else merged)[:ranked, classes]

    def _notes_on_classes(self) -> list[str]:
        if self.measure.columns == len(self.rows) < len(self.cols):
            return ["if the rows are the classes, swap them with the columns"]
        if self.measure is not INFORMATION_VALUE or len(self.cols) > 2:
            return []
        holders = np.count_nonzero(self.counts, axis=0).tolist()
        return [
            f"every group needs both classes, but {label!r} is in only {counted(rows, 'row')}"
            for label, rows in zip(self.cols.labels, holders, strict=True)
            if rows < self.rows.fewest
        ]

    def _trend_axis(self) -> int:
        if self.trend is None:
            return 0
        if self.trend not in COURSES:
            raise InputError(
                f"the trend must be one of {listed(list(COURSES))}, not {self.trend!r}"
            )
        for axis, (side, classes) in enumerate([(self.rows, self.cols), (self.cols, self.rows)]):
            if side.ordinal and len(classes) == 2:
                return axis
        if 2 not in self.counts.shape:
            raise InputError(
                "--trend needs two classes, but the table has {} rows and {} columns with "
                "cases".format(*self.counts.shape)
            )
        other = "rows" if len(self.cols) == 2 else "cols"
        raise InputError(
            f"--trend needs an ordinal side against the classes: add --ordinal {other}"
        )

    def describe(self, solution: Grouping) -> Json:
        rows, cols = self.numbered(solution)
        described: Json = {"rows": self.rows.describe(rows), "cols": self.cols.describe(cols)}
        if self.rows.empty or self.cols.empty:
            described["empty"] = {"rows": self.rows.empty, "cols": self.cols.empty}
        if self.measure.ordinal:
            described["sign"] = self._sign(rows, cols)
        if self.trend:
            described["trend"] = trend_of(self._in_order(rows, cols), self.trend, 2 * SLACK)
        return described

    def parse(self, described: Mapping[str, Any]) -> Grouping:
        solution = Grouping(
            self.rows.parse(described.get("rows")), self.cols.parse(described.get("cols"))
        )
        expected = self.describe(solution) if set(_DERIVED) & set(described) else {}
        for key in _DERIVED:
            if key in described and described[key] != expected.get(key):
                raise InvalidSolutionError(f"{key!r} does not match the table")
        return solution

    def _sign(self, rows: Ints, cols: Ints) -> int:
        return -1 if self.measure.signed(merge_table(self.shares, rows, cols)) < -SLACK else 1

    def _varied(self, table: Table, rows: Rules, cols: Rules) -> "GroupingProblem":
        return type(self)(
            table,
            self.measure,
            rows,
            cols,
            min_share=self.min_share,
            min_cell=self.min_cell,
            share_binds_cols=self.share_binds_cols,
            trend=self.trend,
        )
