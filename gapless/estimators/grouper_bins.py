"""The bins of one column, as a fitted `CategoryGrouper` keeps them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gapless.core.data import Bools, Column, Floats, Ints, Label
from gapless.core.encoding import scale_noun
from gapless.core.errors import listed
from gapless.estimators.grouper_target import Target
from gapless.instances.encoder import MOST_CODES, encode, measure, place
from gapless.instances.frames import column_of
from gapless.instances.numbers import is_placeholder
from gapless.problems.induction.prebins import Prebins
from gapless.problems.induction.tables import Predictor
from gapless.problems.induction.tree import Branching


@dataclass(frozen=True, eq=False)
class Bins:
    """`woe` is [group, output]. `rare` is the group of the pooled labels, or else the largest.

    `strays` are the words that `fit` met among the numbers, and took for missing.
    """

    predictor: Predictor
    branching: Branching
    labels: list[str]
    figures: dict[str, Any]
    woe: Floats
    rare: int
    note: str
    strays: tuple[Label, ...] = ()

    @classmethod
    def of(
        cls,
        column: Column,
        prebins: Prebins,
        groups: Ints,
        rare: Ints,
        target: Target,
        smoothing: float,
        note: str,
    ) -> Self:
        """`groups` has each prebin's group, and `rare` the values that were pooled."""
        groups = prebins.numbered(groups)
        of_value = groups[prebins.row_of]
        of_record = of_value[column.codes]
        sizes = np.bincount(of_record, target.weights).astype(float)
        described: dict[str, Any] = prebins.describe(groups) | {"cols": []}
        branching = Branching.of(0, prebins.predictor, target.variable, described, sizes)
        figures, woe = target.statistics(of_record, smoothing)
        pooled = len(rare) and len(of_value) > MOST_CODES
        return cls(
            predictor=prebins.predictor,
            branching=branching,
            labels=branching.conditions if len(sizes) > 1 else ["all"],
            figures={"count": sizes, "share": sizes / sizes.sum(), **figures},
            woe=woe,
            rare=int(of_value[rare[0]]) if pooled else branching.largest,
            note=note,
        )

    @property
    def groups(self) -> list[list[Label]]:
        groups: list[list[Label]] = self.branching.described["rows"]
        return groups

    def route(self, cells: Any, nearest: bool, notes: list[str]) -> tuple[Ints, Bools]:
        """Each cell's group, and whether its value is one that has none.

        Two numbers are binned as labels. With `nearest`, a third goes with the nearer one.
        """
        variable, unread = self.predictor.variable, list[str]()
        placed = place(self.predictor, cells, unread)
        unseen = np.isnan(placed)
        if self.predictor.numeric:
            new_words = self._new_words(cells, notes) if unread else False
            if variable.missing is not None:
                unseen &= new_words
        elif unseen.any() and self.predictor.on_scale:
            unseen &= encode(variable, cells, []) < 0
        elif unseen.any() and nearest and (middle := self._middle_of_two()) is not None:
            numbers = measure(variable, cells, [])
            placed = np.where(unseen & ~np.isnan(numbers), numbers > middle, placed)
            unseen = np.isnan(placed)
        return self.branching.route(placed), unseen

    def _new_words(self, cells: Any, notes: list[str]) -> Bools:
        """Among numbers, the cells that are neither on the scale nor known to be missing."""
        variable = self.predictor.variable
        column = column_of(variable.name, cells)
        is_gap = np.array([is_placeholder(each) or each in self.strays for each in column.values])
        is_new: Bools = np.isnan(measure(variable, column, [])) & ~is_gap[column.codes]
        if words := [column.values[code] for code in np.unique(column.codes[is_new])]:
            noun = scale_noun(variable.encoding.notation)
            notes.append(f"{variable.name!r} holds {noun}s, so these are unseen: {listed(words)}")
        return is_new

    def _middle_of_two(self) -> float | None:
        variable = self.predictor.variable
        if variable.numbers is None or variable.encoding.notation is None:
            return None
        known = variable.numbers[~np.isnan(variable.numbers)]
        return float(known.mean()) if len(known) == 2 else None

    def table(self) -> pd.DataFrame:
        name = self.predictor.variable.name
        table = pd.DataFrame(
            {"column": name, "bin": self.labels, **self.figures, "note": self.note}
        )
        counts = table.filter(regex="^count")
        whole = not (counts % 1).any(axis=None) and counts.max(axis=None) < 2**53
        return table.astype(dict.fromkeys(counts, np.int64)) if whole else table
