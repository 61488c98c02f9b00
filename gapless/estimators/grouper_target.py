"""The target of a `CategoryGrouper`: its tables for the solvers, and its weights of evidence."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from gapless.core.data import Codes, Floats, Ints, Records
from gapless.core.precision import check_range
from gapless.problems.induction.likelihood import Classes, Likelihood, Numbers

# This share of the cases on either side of the median is pulled in, so that no outlier makes a bin.
_WINSORIZED = 0.02
# So many equal ranges show the tails of a numeric target well enough.
_LEVELS = 100


class Target(ABC):
    """A weight of 1 counts as `case_weight` cases."""

    def __init__(self, records: Records) -> None:
        assert records.target is not None
        self.variable, self.codes = records.target.without_codes(), records.target.codes
        self.weights = np.ones(len(records)) if records.weights is None else records.weights
        check_range(self.weights, "record")
        self.case_weight = 1.0
        if (self.weights % 1).any():
            # These are no frequencies, so they are worth Kish's effective sample size.
            relative = self.weights / self.weights.max()
            self.case_weight = float(relative.sum() / (relative @ self.weights))
        self.cases: Floats = self.weights * self.case_weight

    @property
    @abstractmethod
    def likelihood(self) -> Likelihood: ...

    @property
    def unwinsorized(self) -> Self:
        """The target whose rates or means a bin table shows, and which a trend binds."""
        return self

    @abstractmethod
    def table(self, rows: Codes | Ints, height: int) -> Floats:
        """The cases by row, as the likelihood takes them. `rows` has each record's."""

    @abstractmethod
    def statistics(self, groups: Ints, smoothing: float) -> tuple[dict[str, Any], Floats]:
        """The columns of a bin table that depend on the target, and the WoE [group, output]."""


class ClassTarget(Target):
    @cached_property
    def likelihood(self) -> Likelihood:
        return Classes(self.variable, np.bincount(self.codes, self.cases).astype(float))

    def table(self, rows: Codes | Ints, height: int) -> Floats:
        width = len(self.variable.values)
        cells = np.bincount(rows.astype(np.int64) * width + self.codes, self.cases, height * width)
        return cells.astype(float, copy=False).reshape(height, width)

    def statistics(self, groups: Ints, smoothing: float) -> tuple[dict[str, Any], Floats]:
        classes, table = self.variable.values, self.table(groups, int(groups.max()) + 1)
        by_class = zip(classes, table.T / self.case_weight, strict=True)
        columns = {f"count_{label}": counts for label, counts in by_class}
        if len(classes) > 2:
            woe, iv = _against_the_rest(table, table.sum(1, keepdims=True) - table, smoothing)
            for name, figures in (("woe", woe), ("iv", iv)):
                columns |= {f"{name}_{c}": f for c, f in zip(classes, figures.T, strict=True)}
            return columns, woe
        woe, iv = _against_the_rest(table[:, -1:], table[:, :1], smoothing)
        return columns | {
            "rate": table[:, -1] / table.sum(1),
            "woe": woe[:, 0],
            "iv": iv[:, 0],
        }, woe


class NumberTarget(Target):
    """Its tables hold the winsorized numbers, scaled to run from 0 to 1."""

    def __init__(self, records: Records) -> None:
        super().__init__(records)
        values = np.array(self.variable.values, dtype=float)
        self.numbers: Floats = values[self.codes]
        values = _winsorized(values, np.bincount(self.codes, self.cases).astype(float))
        self._span = float(np.ptp(values)) or 1.0
        self._scaled: Floats = ((values - values.min()) / self._span)[self.codes]
        mean = np.average(self._scaled, weights=self.cases)
        self._variance = float(np.average((self._scaled - mean) ** 2, weights=self.cases))

    @cached_property
    def likelihood(self) -> Likelihood:
        histogram = self.table((self._scaled * _LEVELS).astype(np.int64), _LEVELS + 1)
        return Numbers(self.variable.name, histogram[histogram.any(1)], self._variance)

    @cached_property
    def unwinsorized(self) -> Self:
        """It keeps the winsorized variance, as an outlier's would drown every effect."""
        target = copy.copy(self)
        vars(target).pop("likelihood", None)
        span = float(np.ptp(self.numbers))
        target._scaled = (self.numbers - self.numbers.min()) / span
        target._variance *= (self._span / span) ** 2
        return target

    def table(self, rows: Codes | Ints, height: int) -> Floats:
        parts = (1 - self._scaled, self._scaled)
        return np.stack([np.bincount(rows, part * self.cases, height) for part in parts], axis=1)

    def statistics(self, groups: Ints, smoothing: float) -> tuple[dict[str, Any], Floats]:
        sizes = np.bincount(groups, self.cases)
        # Sums of numbers with a large offset would lose their differences.
        offset = np.median(self.numbers)
        means = np.bincount(groups, self.cases * (self.numbers - offset)) / sizes
        woe = (means - (sizes / sizes.sum()) @ means) * sizes / (sizes + smoothing)
        return {"mean": means + offset, "woe": woe}, woe[:, None]


def _against_the_rest(cases: Floats, others: Floats, smoothing: float) -> tuple[Floats, Floats]:
    """The weights of evidence for each column's class, and the terms of its information value.

    Only a group with an empty cell has its term smoothed, which would be infinite otherwise.
    """
    shares, other_shares = cases / cases.sum(0), others / others.sum(0)
    added = smoothing / np.minimum(cases.sum(0), others.sum(0))
    with np.errstate(divide="ignore"):
        woe = np.log((shares + added) / (other_shares + added))
        plain = np.log(shares / other_shares)
    return woe, (shares - other_shares) * np.where(np.isfinite(plain), plain, woe)


def _winsorized(values: Floats, cases: Floats) -> Floats:
    """The tails are measured from the median, so that a target of mostly zeros keeps its spread."""
    order = np.argsort(values)
    rising, mass = values[order], cases[order].cumsum()
    median = int(np.searchsorted(mass, mass[-1] / 2))
    below, above = mass[median - 1] if median else 0.0, mass[-1] - mass[median]
    ends = np.searchsorted(mass, [below * _WINSORIZED, mass[-1] - above * _WINSORIZED])
    return values.clip(*rising[ends])
