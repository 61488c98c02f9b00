"""The measures of association, from their definitions.

Each takes proportions whose last two axes are a table without empty rows or columns.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gapless.problems.data import Floats


@dataclass(frozen=True)
class Measure:
    """`ranked` measures compare pairs of cases, so they need an order on both sides."""

    name: str
    title: str
    code: int
    formula: Callable[[Floats], Floats]
    ranked: bool = False

    def signed(self, counts: Floats) -> float:
        """The measure of a table of counts, negative for a ranked measure that falls."""
        return float(self.formula(proportions(counts)))

    def of(self, counts: Floats) -> float:
        """The value to maximize. Rounding may not carry it out of its range."""
        return min(abs(self.signed(counts)), 1.0)


def proportions(counts: Floats) -> Floats:
    # Scaling by a power of two is exact, and keeps the total from overflowing.
    scaled = np.ldexp(counts, -np.frexp(counts.max())[1])
    shares: Floats = scaled / scaled.sum()
    return shares


def standardized_residuals(p: Floats) -> Floats:
    """(p - r c) / sqrt(r c), whose squares add up to phi2."""
    root = np.sqrt(p.sum(-1, keepdims=True)) * np.sqrt(p.sum(-2, keepdims=True))
    residuals: Floats = p / root - root
    return residuals


def _total(cells: Floats) -> Floats:
    total: Floats = cells.sum((-2, -1))
    return total


def _others(shares: Floats) -> Floats:
    """1 - shares, without the cancellation that would swamp a tiny group."""
    largest = shares > 0.75
    return np.where(largest, (shares * ~largest).sum(-1, keepdims=True), 1 - shares)


def gini(shares: Floats) -> Floats:
    """The chance that two cases fall in different groups."""
    chance: Floats = (shares * _others(shares)).sum(-1)
    return chance


def _entropy_terms(shares: Floats) -> Floats:
    near_one = np.log1p(-np.minimum(_others(shares), 0.5))
    return -shares * np.where(shares > 0.75, near_one, np.log(np.where(shares > 0, shares, 1)))


def entropy(shares: Floats) -> Floats:
    nats: Floats = _entropy_terms(shares).sum(-1)
    return nats


def _root_of_phi2_over(divisor: float, p: Floats) -> Floats:
    root: Floats = np.sqrt(_total(standardized_residuals(p) ** 2) / divisor)
    return root


def _tschuprow(p: Floats) -> Floats:
    freedom = (p.shape[-2] - 1) * (p.shape[-1] - 1)
    return _root_of_phi2_over(math.sqrt(freedom), p)


def _cramer(p: Floats) -> Floats:
    return _root_of_phi2_over(min(p.shape[-2:]) - 1, p)


def _explained(p: Floats, spread: Callable[[Floats], Floats]) -> Floats:
    """The part of the columns' spread that knowing the row removes."""
    rows = p.sum(-1)
    left = (rows * spread(p / rows[..., None])).sum(-1)
    explained: Floats = np.maximum(1 - left / spread(p.sum(-2)), 0)
    return explained


def _pairs(p: Floats) -> tuple[Floats, Floats]:
    """The chances that two cases are concordant, and that they are discordant."""
    above, here = p[..., :-1, :].cumsum(-2), p[..., 1:, :]
    left = above[..., :-1].cumsum(-1)
    right = above[..., :0:-1].cumsum(-1)[..., ::-1]
    return 2 * _total(left * here[..., 1:]), 2 * _total(right * here[..., :-1])


def _surplus(p: Floats) -> Floats:
    concordant, discordant = _pairs(p)
    return concordant - discordant


def _gamma(p: Floats) -> Floats:
    concordant, discordant = _pairs(p)
    return (concordant - discordant) / (concordant + discordant)


def _tau_b(p: Floats) -> Floats:
    tau: Floats = _surplus(p) / np.sqrt(gini(p.sum(-1)) * gini(p.sum(-2)))
    return tau


def _tau_c(p: Floats) -> Floats:
    least: int = min(p.shape[-2:])
    return _surplus(p) / (1 - 1 / least)


def _somers_d(p: Floats) -> Floats:
    return _surplus(p) / gini(p.sum(-1))


# How kernels tell the measures apart.
TSCHUPROW, CRAMER, GK_TAU, THEIL_U, GAMMA, TAU_B, TAU_C, SOMERS_D = range(8)

MEASURES = {
    measure.name: measure
    for measure in (
        Measure("tschuprow", "Tschuprow's t", TSCHUPROW, _tschuprow),
        Measure("cramer", "Cramer's v", CRAMER, _cramer),
        Measure("gk-tau", "Goodman-Kruskal tau", GK_TAU, lambda p: _explained(p, gini)),
        Measure("theil-u", "Theil's u", THEIL_U, lambda p: _explained(p, entropy)),
        Measure("gamma", "|gamma|", GAMMA, _gamma, ranked=True),
        Measure("tau-b", "|tau-b|", TAU_B, _tau_b, ranked=True),
        Measure("tau-c", "|tau-c|", TAU_C, _tau_c, ranked=True),
        Measure("somers-d", "|Somers' d|", SOMERS_D, _somers_d, ranked=True),
    )
}
