"""Grouping with several predictors: each is grouped on its own, and their groups are crossed."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gapless.core.arrays import combine, first_of_each
from gapless.core.data import Column, Floats, Ints, Records, Table, Variable
from gapless.core.errors import InputError, InvalidSolutionError, listed
from gapless.core.problem import Json
from gapless.problems.grouping.association import AssociationProblem
from gapless.problems.grouping.measure import Measure, proportions
from gapless.problems.grouping.measures import find_measure
from gapless.problems.grouping.problem import NOMINAL, GroupingProblem
from gapless.problems.grouping.side import Rules, Side
from gapless.problems.grouping.solution import Grouping, merge_table

MOST_CELLS = 20_000_000
MOST_PREDICTORS = 200


class CrossedGrouping(NamedTuple):
    """For each predictor, the group of each category; and the group of each target category."""

    rows: Sequence[Ints]
    cols: Ints


class CrossedProblem(AssociationProblem[CrossedGrouping]):
    """`cells[j]` holds predictor j's category in each combination that has cases, and `counts`
    those combinations' counts by target category. `sides` and `cols` name the categories.

    `shape`, `min_share` and `min_cell` bind the merged table, whose rows are combinations.
    """

    variant = "crossed"

    def __init__(
        self,
        records: Records,
        measure: str | Measure = "tschuprow",
        rows: Sequence[Rules] | None = None,
        cols: Rules = NOMINAL,
        *,
        shape: Rules = NOMINAL,
        min_share: float = 0.0,
        min_cell: float = 0.0,
    ) -> None:
        assert records.target is not None
        self.measure = find_measure(measure)
        if self.measure.ordinal:
            raise InputError(
                f"{self.measure.name} needs rows in order, and crossed predictors have none"
            )
        if len(records.attributes) > MOST_PREDICTORS:
            raise InputError(f"--rows takes {MOST_PREDICTORS} predictors at most")
        self.notes = list(records.notes)
        self.shape, self.min_share, self.min_cell = shape, min_share, min_cell
        weights = np.ones(len(records)) if records.weights is None else records.weights
        self.cols, classes = self._side(records.target, weights, cols)
        self._fit_columns(self.cols)
        self.sides: list[Side] = []
        # A predictor with one value takes no part, and is shown as one group.
        self.constant: dict[str, list[Any]] = {}
        self.names = records.names
        self.rules: list[Rules] = []
        self.col_rules = cols
        codes = []
        for column, rules in zip(
            records.attributes, rows or [NOMINAL] * len(self.names), strict=True
        ):
            if not np.ptp(present := column.codes[weights > 0]):
                self.constant[column.name] = [[column.values[present[0]]]]
                continue
            side, categories = self._side(column, weights, rules)
            side.fewest = len(side) if rules.unmerged else 1
            self.sides.append(side)
            self.rules.append(rules)
            codes.append(categories)
        if not codes:
            raise InputError("every predictor has a single value; grouping needs two rows")
        cell_of, examples = combinations(codes)
        if len(examples) * max(len(self.cols), len(codes)) > MOST_CELLS:
            raise InputError(
                f"the predictors take {len(examples):,} combinations of values; times the "
                f"predictors or the target's values, the limit is {MOST_CELLS:,}"
            )
        self.cells = [categories[examples] for categories in codes]
        self.counts: Floats = np.zeros((len(examples), len(self.cols)))
        np.add.at(self.counts, (cell_of, classes), weights[weights > 0])
        self.shares = proportions(self.counts)
        self._check_margins("combination of the predictors", "value of the target")

    @property
    def title(self) -> str:
        return f"Grouping of {' x '.join(self.names)} against {self.cols.variable.name}"

    @property
    def most_rows(self) -> int:
        by_share = math.floor(1 / self.least_share) if self.min_share else math.inf
        return int(min(len(self.counts), self.shape.most or math.inf, by_share))

    def with_shape(self, rows: int, cols: int) -> "CrossedProblem":
        """The same question, for a merged table of exactly this shape."""
        varied = copy.copy(self)
        varied.shape = Rules(fewest=rows, most=rows)
        varied.col_rules = replace(self.col_rules, fewest=cols, most=cols)
        has_cases = np.isin(np.arange(len(self.cols.variable.values)), self.cols.kept)
        varied.cols = Side(self.cols.kind, self.cols.variable, has_cases, varied.col_rules)
        return varied

    def two_way(self, row_of: Ints, rows: Variable, rules: Rules) -> GroupingProblem:
        """The same question for the table whose rows, named by `rows`, sum these cells."""
        counts = np.zeros((len(rows.values), len(self.cols.variable.values)))
        counts[: row_of.max() + 1, self.cols.kept] = merge_table(
            self.counts, row_of, np.arange(len(self.cols))
        )
        return GroupingProblem(
            Table(counts, rows, self.cols.variable),
            self.measure,
            replace(rules, fewest=self.shape.fewest, most=self.shape.most),
            self.col_rules,
            min_share=self.min_share,
            min_cell=self.min_cell,
        )

    def alone(self, index: int) -> GroupingProblem:
        """The two-way problem that is left when all other predictors collapse."""
        side = self.sides[index]
        return self.two_way(side.kept[self.cells[index]], side.variable, self.rules[index])

    def from_alone(self, index: int, solution: Grouping) -> CrossedGrouping:
        rows = [np.zeros(len(side), dtype=np.int64) for side in self.sides]
        rows[index] = solution.rows
        return CrossedGrouping(rows, solution.cols)

    def numbered(self, solution: CrossedGrouping) -> CrossedGrouping:
        rows, cols = solution
        if len(rows) != len(self.sides):
            raise InvalidSolutionError(f"each of the {len(self.sides)} predictors needs groups")
        numbered = [side.numbered(groups) for side, groups in zip(self.sides, rows, strict=True)]
        return CrossedGrouping(numbered, self.cols.numbered(cols))

    def rows_of(self, rows: Sequence[Ints]) -> tuple[Ints, Ints]:
        """Each cell's row in the merged table, and a cell of each row."""
        return combinations([groups[cells] for groups, cells in zip(rows, self.cells, strict=True)])

    def merged(self, solution: CrossedGrouping) -> Floats:
        rows, cols = self.numbered(solution)
        return merge_table(self.counts, self.rows_of(rows)[0], cols)

    def _merged_shares(self, solution: CrossedGrouping) -> Floats:
        rows, cols = self.numbered(solution)
        for side, groups in zip([*self.sides, self.cols], [*rows, cols], strict=True):
            side.check(groups, ordinal_measure=False)
        shares = merge_table(self.shares, self.rows_of(rows)[0], cols)
        if not self.shape.fewest <= len(shares) <= (self.shape.most or len(shares)):
            raise InvalidSolutionError(f"the merged table may not have {len(shares)} rows")
        return shares

    def describe(self, solution: CrossedGrouping) -> Json:
        rows, cols = self.numbered(solution)
        groups = self.constant | {
            side.variable.name: side.describe(each)
            for side, each in zip(self.sides, rows, strict=True)
        }
        return {
            "rows": {name: groups[name] for name in self.names},
            "cols": self.cols.describe(cols),
        }

    def parse(self, described: Mapping[str, Any]) -> CrossedGrouping:
        rows = described.get("rows")
        if not isinstance(rows, Mapping) or set(rows) != set(self.names):
            raise InvalidSolutionError(f"'rows' must hold the groups of {listed(self.names)}")
        if any(rows[name] != groups for name, groups in self.constant.items()):
            raise InvalidSolutionError("a predictor with one value must have one group")
        return CrossedGrouping(
            [side.parse(rows[side.variable.name]) for side in self.sides],
            self.cols.parse(described.get("cols")),
        )

    def _side(self, column: Column, weights: Floats, rules: Rules) -> tuple[Side, Ints]:
        """The column's categories that have cases, and the one of each record that counts."""
        has_cases = np.bincount(column.codes, weights, len(column.values)) > 0
        variable = Variable(column.name, column.values, column.ordered, column.numbers)
        side = Side(f"{column.name} value", variable, has_cases, rules)
        if side.empty:
            self.notes.append(f"{side.kind}s without cases, in no group: {listed(side.empty)}")
        if rules.ordinal and not column.ordered and column.numbers is None:
            order = listed(side.labels)
            self.notes.append(f"{column.name} is taken in order of appearance: {order}")
        if side.floating:
            self.notes.append(f"{side.kind}s that may join any group: {listed(side.floating)}")
        return side, (has_cases.cumsum() - 1)[column.codes[weights > 0]]


def combinations(codes: Sequence[Ints]) -> tuple[Ints, Ints]:
    """Number the distinct combinations in lexical order, and give a place where each occurs."""
    numbered = combine([(each, int(each.max()) + 1) for each in codes], len(codes[0]))
    return numbered.codes.astype(np.int64), first_of_each(numbered)
