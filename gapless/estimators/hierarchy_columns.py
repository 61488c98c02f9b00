"""Gives every column few enough values to index a table: numbers are binned, rare labels pooled."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from gapless.estimators.predictors import as_numbers
from gapless.instances.frames import encode
from gapless.problems.data import MISSING, Codes, Column, Floats, Variable

MOST_LABELS = 64
OTHER = "(other)"

# Numbers stay categories if they are this few, or up to the larger count with ten examples each.
_FEW_NUMBERS, _MOST_NUMBERS = 8, 32
_MOST_BINS = 10


@dataclass(frozen=True, eq=False)
class Labels:
    """A column taken as labels. If `pooled`, its last value stands for all that are not listed."""

    variable: Variable
    pooled: bool = False

    def codes(self, values: Any) -> Codes:
        codes = encode(self.variable, values)
        return codes % np.int32(len(self.variable.values)) if self.pooled else codes


@dataclass(frozen=True, eq=False)
class Bins:
    """A column of numbers, taken as the intervals between `cuts`."""

    variable: Variable
    cuts: Floats

    def codes(self, values: Any) -> Codes:
        numbers = as_numbers(values)
        missing = -1 if self.variable.missing is None else self.variable.missing
        bins = np.where(np.isnan(numbers), missing, np.searchsorted(self.cuts, numbers))
        return bins.astype(np.int32)


def coarsened(
    column: Column, classes: Codes, weights: Floats, nominal: bool
) -> tuple[Labels | Bins, Column]:
    """How to read the column from now on, and the training column read in that way."""
    reader: Labels | Bins
    most_numbers = np.clip(weights.sum() / 10, _FEW_NUMBERS, _MOST_NUMBERS)
    if column.numbers is not None and not nominal and len(column.values) > most_numbers:
        cuts = _cuts(column.numbers[column.codes], classes, weights)
        labels = _intervals(cuts) + (MISSING,) * (column.missing is not None)
        reader = Bins(Variable(column.name, labels, ordered=True), cuts)
    elif len(column.values) > MOST_LABELS:
        counts = np.bincount(column.codes, weights)
        frequent = np.argsort(-counts, kind="stable")[: MOST_LABELS - 1]
        kept = [column.values[code] for code in sorted(frequent) if counts[code] > counts.min()]
        values = (*(value for value in kept if value != OTHER), OTHER)
        reader = Labels(Variable(column.name, values), pooled=True)
    else:
        return Labels(Variable(column.name, column.values, column.ordered, column.numbers)), column
    codes = reader.codes(list(column.values))[column.codes]
    return reader, Column(column.name, reader.variable.values, reader.variable.ordered, codes=codes)


def _cuts(numbers: Floats, classes: Codes, weights: Floats) -> Floats:
    """Cuts where the class clearly changes, and quantiles for effects that show only jointly."""
    known = ~np.isnan(numbers)
    distinct, ranks = np.unique(numbers[known], return_inverse=True)
    classes, weights = classes[known], weights[known]
    examples = max(weights.sum(), len(distinct))
    bins = int(np.clip(round(examples ** (1 / 3)), 3, _MOST_BINS))
    # A cut must save more bits than it takes to state it and the new shares of the classes.
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=bins,
        min_impurity_decrease=2 * np.log2(examples) / examples,
        random_state=0,
    ).fit(ranks[:, None], classes, weights)
    telling = tree.tree_.threshold[tree.tree_.feature == 0]
    levels = np.linspace(0, 1, bins - len(telling) + 1)[1:-1]
    even = np.quantile(ranks, levels, weights=weights, method="inverted_cdf")
    below = np.union1d(telling.astype(int), even).astype(int)
    below = below[below < len(distinct) - 1]
    cuts: Floats = distinct[below] / 2 + distinct[below + 1] / 2
    return cuts


def _intervals(cuts: Floats) -> tuple[str, ...]:
    """Labels such as '(1.5, 2.25]', with just enough digits to tell the cuts apart."""
    for digits in range(4, 18):
        ends = [f"{cut:.{digits}g}" for cut in cuts]
        if len(set(ends)) == len(ends):
            break
    return tuple(f"({low}, {high}]" for low, high in pairwise(["-inf", *ends, "inf"]))
