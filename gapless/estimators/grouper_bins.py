"""The bins of one column, as a fitted `CategoryGrouper` keeps them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gapless.core.data import Bools, Column, Floats, Ints, Label
from gapless.estimators.grouper_target import Target
from gapless.instances.encoder import MOST_CODES, encode, place
from gapless.problems.induction.prebins import Prebins
from gapless.problems.induction.tables import Predictor
from gapless.problems.induction.tree import Branching


@dataclass(frozen=True, eq=False)
class Bins:
    """`woe` is [group, output]. `rare` is the group of the pooled labels, or else the largest."""

    predictor: Predictor
    branching: Branching
    labels: list[str]
    figures: dict[str, Any]
    woe: Floats
    rare: int
    note: str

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

    def route(self, cells: Any) -> tuple[Ints, Bools]:
        """Each cell's group, and whether its value is one that has none."""
        placed = place(self.predictor, cells, [])
        unseen = np.isnan(placed)
        if unseen.any() and self.predictor.on_scale:
            unseen &= encode(self.predictor.variable, cells, []) < 0
        return self.branching.route(placed), unseen

    def table(self) -> pd.DataFrame:
        name = self.predictor.variable.name
        table = pd.DataFrame(
            {"column": name, "bin": self.labels, **self.figures, "note": self.note}
        )
        counts = table.filter(regex="^count")
        whole = not (counts % 1).any(axis=None) and counts.max(axis=None) < 2**53
        return table.astype(dict.fromkeys(counts, np.int64)) if whole else table
