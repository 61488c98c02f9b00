"""How much better groups predict a target than one group does, in nats.

Tables have the shape [..., group, column]. docs/binning.md gives the models.
"""

import copy
import math
from abc import ABC, abstractmethod
from functools import reduce
from typing import Self

import numpy as np
from scipy.special import gammaln, logsumexp, xlogy

from gapless.core.data import Floats, Variable

_TINY = float(np.finfo(float).tiny)
# Chernoff's bound is the best over these tilts, in inverse standard deviations.
_TILTS: Floats = np.outer([-1, 1], np.geomspace(1 / 64, 64, 25)).ravel()


class Likelihood(ABC):
    """The target of all records, whose table is the one row `totals`, headed by `columns`."""

    def __init__(self, columns: Variable, totals: Floats) -> None:
        self.columns = columns
        self.cases = float(totals.sum())
        self.shares: Floats = totals / self.cases
        self.freedom = len(totals) - 1

    @property
    def information(self) -> float:
        """Fisher's, on the log odds: n p (1 - p) for two classes."""
        return self.cases * float(self.shares @ (1 - self.shares)) / 2

    def among(self, totals: Floats) -> Self:
        """For comparing some of the cases with each other. Numbers keep their dispersion."""
        part = copy.copy(self)
        Likelihood.__init__(part, self.columns, totals)
        return part

    def residuals(self, counts: Floats) -> Floats:
        """Pearson's, whose squares add up to chi-squared. An empty group has none."""
        expected = counts.sum(-1, keepdims=True) * self.shares
        residuals: Floats = (counts - expected) / np.sqrt(expected + _TINY)
        return residuals

    def gains(self, counts: Floats) -> Floats:
        """The log-likelihood that each group gains by a distribution of its own."""
        expected = counts.sum(-1, keepdims=True) * self.shares
        gains: Floats = xlogy(counts, counts / (expected + _TINY)).sum(-1)
        return gains

    def surprises(self, counts: Floats) -> Floats:
        """Chernoff's bound on minus the log of the chance that random cases deviate as far."""
        return self.gains(counts)

    @abstractmethod
    def evidence(self, counts: Floats, strength: Floats) -> Floats:
        """The log Bayes factor of random effects against none, for each prior strength in cases."""


class Classes(Likelihood):
    """A column for each class. Groups are multinomial, with a Dirichlet prior."""

    def evidence(self, counts: Floats, strength: Floats) -> Floats:
        groups, classes = counts.nonzero()
        cells, sizes, prior = counts[groups, classes], counts.sum(1), strength[:, None]
        in_cells = _log_rising(prior * self.shares[classes], cells).sum(1)
        without_effects = cells @ np.log(self.shares[classes])
        evidence: Floats = in_cells - _log_rising(prior, sizes).sum(1) - without_effects
        return evidence


class Numbers(Likelihood):
    """A number u from 0 to 1 counts as 1 - u in the first column and as u in the second.

    So a group's rate is its mean. Groups are quasi-binomial with the `variance` of u, which,
    unlike a normal model, takes no single case in a long tail for an effect.
    Random effects are normal.
    """

    def __init__(self, name: str, histogram: Floats, variance: float) -> None:
        """`histogram` is a table with a row for each narrow range of u that has cases."""
        super().__init__(Variable(name, ("low", "high")), histogram.sum(0))
        self._histogram, self._variance = histogram, variance
        self._dispersion = variance / float(self.shares.prod())

    @property
    def information(self) -> float:
        return self.cases / 4  # As for two even classes.

    def residuals(self, counts: Floats) -> Floats:
        return super().residuals(counts) / math.sqrt(self._dispersion)

    def gains(self, counts: Floats) -> Floats:
        return super().gains(counts) / self._dispersion

    def surprises(self, counts: Floats) -> Floats:
        sizes, tilts = self._histogram.sum(1), _TILTS / math.sqrt(self._variance)
        levels = self._histogram[:, 1] / sizes
        cumulants = logsumexp(np.outer(tilts, levels), 1, sizes / self.cases)
        cases = counts.sum(-1)
        bounds = (t * counts[..., 1] - c * cases for t, c in zip(tilts, cumulants, strict=True))
        surprises: Floats = reduce(np.maximum, bounds)
        return surprises

    def evidence(self, counts: Floats, strength: Floats) -> Floats:
        odds = counts.sum(1) / strength[:, None]
        gains = (self.residuals(counts) ** 2).sum(-1) / 2
        evidence: Floats = (gains * odds / (1 + odds) - np.log1p(odds) / 2).sum(1)
        return evidence


def _log_rising(start: Floats, steps: Floats) -> Floats:
    logs: Floats = gammaln(start + steps) - gammaln(start)
    return logs
