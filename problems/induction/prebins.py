"""A column's values in the few rows that a solver then groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gapless.core.data import Floats, Ints, Label
from gapless.core.encoding import cut_between
from gapless.core.problem import Json
from gapless.problems.grouping.solution import merge_table
from gapless.problems.induction.tables import Predictor, Tally


@dataclass(frozen=True, eq=False)
class Prebins:
    """`row_of` has each value's row in `counts`. On a scale, missing has the last row to itself."""

    predictor: Predictor
    row_of: Ints
    counts: Floats

    @classmethod
    def of(cls, predictor: Predictor, row_of: Ints, by_value: Floats) -> Self:
        return cls(predictor, row_of, merge_table(by_value, row_of, np.arange(by_value.shape[1])))

    @cached_property
    def floats(self) -> bool:
        """Whether the last row has no place on the scale, and so may join any group."""
        return bool(np.isnan(self.predictor.positions[-1]))

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """A name for each row, if rows are runs of values."""
        first = np.flatnonzero(np.diff(self.row_of, prepend=-1))
        last = np.append(first[1:], len(self.row_of)) - 1
        return Tally(self.counts, first, last, len(self.row_of)).labels(self.predictor.variable)

    def numbered(self, groups: Ints) -> Ints:
        """The rows' groups, numbered in the order of their first values."""
        in_order = groups if self.predictor.on_scale else groups[self.row_of]
        number = {group: index for index, group in enumerate(dict.fromkeys(in_order.tolist()))}
        return np.array([number[group] for group in groups.tolist()])

    def describe(self, groups: Ints) -> Json:
        """`numbered` groups as lists of labels, with the cuts between those of numbers."""
        variable, numeric = self.predictor.variable, self.predictor.numeric
        of_value = groups[self.row_of]
        labels, of_label = (self.labels, groups) if numeric else (variable.values, of_value)
        rows: list[list[Label]] = [[] for _ in range(groups.max() + 1)]
        for label, group in zip(labels, of_label.tolist(), strict=True):
            rows[group].append(label)
        if not numeric:
            return {"rows": rows}
        numbers, notation = self.predictor.positions, variable.encoding.notation
        ends = np.flatnonzero(np.diff(of_value[: len(of_value) - self.floats]))
        gaps = zip(numbers[ends].tolist(), numbers[ends + 1].tolist(), strict=True)
        return {"rows": rows, "cuts": [cut_between(*gap, notation) for gap in gaps]}
