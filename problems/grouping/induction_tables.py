"""A predictor's table against the classes, for the cases at one node."""

from dataclasses import dataclass

import numpy as np

from gapless.problems.data import MISSING, Codes, Floats, Ints, Label, Variable


@dataclass(frozen=True, eq=False)
class Predictor:
    """A variable that is split between neighbors if `on_scale`, and by size if also `numeric`."""

    variable: Variable
    on_scale: bool
    numeric: bool

    @property
    def positions(self) -> Floats:
        """Where each value stands, as trees take it."""
        if self.numeric and self.variable.numbers is not None:
            return self.variable.numbers
        positions = np.arange(len(self.variable.values), dtype=float)
        if self.on_scale and self.variable.missing is not None:
            positions[self.variable.missing] = np.nan
        return positions


@dataclass(frozen=True, eq=False)
class Tally:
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
    if len(values) > 16 * len(codes):
        present, places = np.unique(codes, return_inverse=True)
        kept, rows = present.astype(np.int64), places.astype(np.int32)
    else:
        occurs = np.zeros(len(values), dtype=np.bool_)
        occurs[codes] = True
        kept = np.flatnonzero(occurs)
        rows = codes if len(kept) == len(values) else (occurs.cumsum(dtype=np.int32) - 1)[codes]
    # A class to a line, as NumPy is slow along a short last axis.
    by_class = np.bincount(classes * len(kept) + rows, weights, width * len(kept))
    counts = by_class.astype(float, copy=False).reshape(width, -1)
    scale = len(kept) - (values[kept[-1]] == MISSING)
    if not predictor.numeric or scale <= bins:
        return Tally(counts.T, kept, kept, len(kept))
    starts = np.concatenate([[0], _cuts(counts[:, :scale], bins), np.arange(scale, len(kept))])
    ends = np.append(starts[1:], len(kept)) - 1
    return Tally(np.add.reduceat(counts, starts, axis=1).T, kept[starts], kept[ends], len(kept))


def _cuts(by_class: Floats, bins: int) -> Ints:
    """The quantiles, and the places where the class changes, so that sharp edges are not blurred.

    If those are many, each class gets only the cut that best parts it from the others.
    """
    below = by_class.cumsum(1)
    mass = below.sum(0)
    quantiles = np.searchsorted(mass[:-2], mass[-1] * np.arange(1, bins) / bins)
    occurs = by_class > 0
    edges = np.flatnonzero((occurs[:, 1:] | occurs[:, :-1]).sum(0, dtype=np.int16) > 1)
    if len(edges) > bins:
        left = mass[:-1] / mass[-1]
        balance = np.maximum(left * (1 - left), np.finfo(float).eps)
        edges = np.array(
            [((line[:-1] - left * line[-1]) ** 2 / balance).argmax() for line in below]
        )
    cuts: Ints = np.union1d(quantiles, edges) + 1
    return cuts
