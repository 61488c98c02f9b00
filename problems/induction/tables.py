"""A predictor's table against the classes, for the cases at one node."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gapless.core.data import MISSING, Codes, Floats, Ints, Label, Variable

# Up to this size, counting every value is quicker than first finding those that occur.
_FEW_CELLS = 2000


@dataclass(frozen=True, eq=False)
class Predictor:
    """A variable that is split between neighbors if `on_scale`, and by size if also `numeric`."""

    variable: Variable
    on_scale: bool
    numeric: bool

    @cached_property
    def positions(self) -> Floats:
        """Where each value stands, as trees take it."""
        if self.numeric and self.variable.numbers is not None:
            return self.variable.numbers
        positions = np.arange(len(self.variable.values), dtype=float)
        if self.on_scale and self.variable.missing is not None:
            positions[self.variable.missing] = np.nan
        return positions


class Tally(NamedTuple):
    """Row r of `counts` sums, of the `values` at the node, those from `first[r]` to `last[r]`."""

    counts: Floats
    first: Ints
    last: Ints
    values: int

    def labels(self, variable: Variable) -> tuple[Label, ...]:
        values = variable.values
        ends = zip(self.first.tolist(), self.last.tolist(), strict=True)
        return tuple(values[a] if a == b else f"{values[a]} to {values[b]}" for a, b in ends)


def tally(
    predictor: Predictor, codes: Codes, classes: Ints, weights: Floats, width: int, bins: int
) -> Tally:
    """Count the cases by value and class. Numbers with more than `bins` values are binned."""
    values = predictor.variable.values
    if len(values) * width <= _FEW_CELLS:
        counts = _counted(codes, classes, weights, len(values), width)
        (kept,) = counts.sum(0).nonzero()
        if len(kept) < len(values):
            counts = counts.take(kept, axis=1)
    else:
        kept, rows = _occurring(codes, len(values))
        counts = _counted(rows, classes, weights, len(kept), width)
    if not predictor.numeric or (scale := len(kept) - (values[kept[-1]] == MISSING)) <= bins:
        return Tally(counts.T, kept, kept, len(kept))
    starts = np.concatenate([[0], _cuts(counts[:, :scale], bins), np.arange(scale, len(kept))])
    ends = np.append(starts[1:], len(kept)) - 1
    return Tally(np.add.reduceat(counts, starts, axis=1).T, kept[starts], kept[ends], len(kept))


def _counted(rows: Codes, classes: Ints, weights: Floats, height: int, width: int) -> Floats:
    """A class to a line, as NumPy is slow along a short last axis."""
    by_class: Any = np.bincount(classes * height + rows, weights, width * height)
    counts: Floats = by_class.reshape(width, height)
    return counts


def _occurring(codes: Codes, size: int) -> tuple[Ints, Codes]:
    """The codes that occur, and each case's place among them."""
    if size > 16 * len(codes):
        present, places = np.unique(codes, return_inverse=True)
        return present.astype(np.int64), places.astype(np.int32)
    occurs = np.zeros(size, dtype=np.bool_)
    occurs[codes] = True
    kept = np.flatnonzero(occurs)
    return kept, codes if len(kept) == size else (occurs.cumsum(dtype=np.int32) - 1)[codes]


def quantile_cuts(mass: Floats, bins: int) -> Ints:
    """The values that start a bin, given the cases up to and with each. Some may repeat."""
    cuts: Ints = np.searchsorted(mass[:-2], mass[-1] * np.arange(1, bins) / bins) + 1
    return cuts


def _cuts(by_class: Floats, bins: int) -> Ints:
    """The quantiles, and the places where the class changes, so that sharp edges are not blurred.

    If those are many, each class gets only the cut that best parts it from the others.
    """
    below = by_class.cumsum(1)
    mass = below.sum(0)
    occurs = by_class > 0
    edges = np.flatnonzero((occurs[:, 1:] | occurs[:, :-1]).sum(0, dtype=np.int16) > 1)
    if len(edges) > bins:
        left = mass[:-1] / mass[-1]
        balance = np.maximum(left * (1 - left), np.finfo(float).eps)
        edges = np.array(
            [((line[:-1] - left * line[-1]) ** 2 / balance).argmax() for line in below]
        )
    cuts: Ints = np.union1d(quantile_cuts(mass, bins), edges + 1)
    return cuts
