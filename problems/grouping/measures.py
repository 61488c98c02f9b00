"""The built-in measures of association, from their definitions.

A formula takes proportions whose last two axes are a table without empty rows or columns.
"""

import math
from collections.abc import Callable

import numpy as np

from gapless import registry
from gapless.core.data import Floats
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.traits import (
    GINI,
    INFORMATION,
    ORDINAL,
    OVER_COL_SPREAD,
    OVER_LEAST_FREEDOM,
    OVER_LN_2,
    OVER_MEAN_FREEDOM,
    OVER_MEAN_SPREAD,
    OVER_MOST_PAIRS,
    OVER_ROW_SPREAD,
    OVER_UNTIED_PAIRS,
    PHI2,
    Traits,
)

# The exponential of more than this is near the end of the floats.
_LARGEST_EXPONENT = 700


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


def _gk_tau(p: Floats) -> Floats:
    return _explained(p, gini)


def _theil_u(p: Floats) -> Floats:
    return _explained(p, entropy)


def _bits(share: Floats, row_share: Floats, col_share: Floats) -> Floats:
    bits: Floats = share * np.log2(np.where(share > 0, share / row_share / col_share, 1))
    return bits


def _bits_unmerged(counts: Floats) -> float:
    return MUTUAL_INFORMATION.of(counts)


def _information_value(counts: Floats, totals: Floats) -> Floats:
    p, q = counts[:, 0] / totals[0], counts[:, 1] / totals[1]
    return np.where((p > 0) & (q > 0), (p - q) * (np.log(p) - np.log(q)), -np.inf)


def _most_information_value(counts: Floats) -> float:
    """See docs/methods/intervals.md, "Without a search"."""
    # No feasible group's weight of evidence, ln(p / q), is farther from 0.
    farthest = math.log(counts.sum()) - math.log(counts[counts > 0].min())
    if counts.shape[1] > 2 or farthest > _LARGEST_EXPONENT:
        return 2 * farthest
    p, q = (counts / counts.sum(0)).T
    with np.errstate(divide="ignore"):
        evidence = (np.log(p) - np.log(q)).clip(-farthest, farthest)
    return float((p - q) @ evidence - p @ np.expm1(-evidence) - q @ np.expm1(evidence))


def _built_in(
    name: str, title: str, formula: Callable[[Floats], Floats], traits: Traits
) -> Measure:
    return Measure(name, formula, title=title, upper_bound=1.0, traits=traits)


TSCHUPROW = _built_in("tschuprow", "Tschuprow's t", _tschuprow, PHI2 | OVER_MEAN_FREEDOM)
CRAMER = _built_in("cramer", "Cramer's v", _cramer, PHI2 | OVER_LEAST_FREEDOM)
GK_TAU = _built_in("gk-tau", "Goodman-Kruskal tau", _gk_tau, GINI | OVER_COL_SPREAD)
THEIL_U = _built_in("theil-u", "Theil's u", _theil_u, INFORMATION | OVER_COL_SPREAD)
GAMMA = _built_in("gamma", "|gamma|", _gamma, ORDINAL | OVER_UNTIED_PAIRS)
TAU_B = _built_in("tau-b", "|tau-b|", _tau_b, ORDINAL | OVER_MEAN_SPREAD)
TAU_C = _built_in("tau-c", "|tau-c|", _tau_c, ORDINAL | OVER_MOST_PAIRS)
SOMERS_D = _built_in("somers-d", "|Somers' d|", _somers_d, ORDINAL | OVER_ROW_SPREAD)
MUTUAL_INFORMATION = Measure(
    "mutual-information",
    block=_bits,
    title="mutual information",
    vectorized=True,
    bound=_bits_unmerged,
    monotone=True,
    traits=INFORMATION | OVER_LN_2,
)
INFORMATION_VALUE = Measure(
    "information-value",
    group=_information_value,
    title="information value",
    columns=2,
    bound=_most_information_value,
    convex=True,
)


def find_measure(measure: str | Measure) -> Measure:
    found: Measure = measure if isinstance(measure, Measure) else registry.measures[str(measure)]
    return found
