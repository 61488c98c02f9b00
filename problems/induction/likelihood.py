"""How much better groups predict a target than one group does, in nats.

Tables have the shape [..., group, column]. docs/binning.md gives the models.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import gammaln, xlogy

from gapless.core.data import Floats, Variable

_TINY = float(np.finfo(float).tiny)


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

    def residuals(self, counts: Floats) -> Floats:
        """Pearson's, whose squares add up to chi-squared. An empty group has none."""
        expected = counts.sum(-1, keepdims=True) * self.shares
        residuals: Floats = (counts - expected) / np.sqrt(expected + _TINY)
        return residuals

    @abstractmethod
    def gains(self, counts: Floats) -> Floats:
        """The log-likelihood that each group gains by a distribution of its own."""

    @abstractmethod
    def evidence(self, counts: Floats, strength: Floats) -> Floats:
        """The log Bayes factor of random effects against none, for each prior strength in cases."""


class Classes(Likelihood):
    """A column for each class. Groups are multinomial, with a Dirichlet prior."""

    def gains(self, counts: Floats) -> Floats:
        expected = counts.sum(-1, keepdims=True) * self.shares
        gains: Floats = xlogy(counts, counts / (expected + _TINY)).sum(-1)
        return gains

    def evidence(self, counts: Floats, strength: Floats) -> Floats:
        groups, classes = counts.nonzero()
        cells, sizes, prior = counts[groups, classes], counts.sum(1), strength[:, None]
        in_cells = _log_rising(prior * self.shares[classes], cells).sum(1)
        without_effects = cells @ np.log(self.shares[classes])
        evidence: Floats = in_cells - _log_rising(prior, sizes).sum(1) - without_effects
        return evidence


class Numbers(Likelihood):
    """A number u from 0 to 1 counts as 1 - u in the first column and as u in the second.

    So a group's rate is its mean. Groups are normal with the `variance` of u, and a normal prior.
    """

    def __init__(self, name: str, totals: Floats, variance: float) -> None:
        super().__init__(Variable(name, ("low", "high")), totals)
        self._scale = float(np.sqrt(self.shares.prod() / variance))

    @property
    def information(self) -> float:
        return self.cases / 4  # As for two even classes.

    def residuals(self, counts: Floats) -> Floats:
        return super().residuals(counts) * self._scale

    def gains(self, counts: Floats) -> Floats:
        gains: Floats = (self.residuals(counts) ** 2).sum(-1) / 2
        return gains

    def evidence(self, counts: Floats, strength: Floats) -> Floats:
        odds = counts.sum(1) / strength[:, None]
        evidence: Floats = (self.gains(counts) * odds / (1 + odds) - np.log1p(odds) / 2).sum(1)
        return evidence


def _log_rising(start: Floats, steps: Floats) -> Floats:
    logs: Floats = gammaln(start + steps) - gammaln(start)
    return logs
