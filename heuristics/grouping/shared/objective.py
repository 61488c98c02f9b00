"""The measures as kernels compute them: a gain over a divisor, both of which add up.

The quotient is the objective: the measure itself, or its square for Tschuprow's t and Cramer's v.
"""

import math

import numpy as np

from gapless.core.compiled import kernel
from gapless.core.data import Floats
from gapless.problems.grouping.traits import (
    GINI,
    INFORMATION,
    OVER_COL_SPREAD,
    OVER_LEAST_FREEDOM,
    OVER_LN_2,
    OVER_MEAN_FREEDOM,
    OVER_MEAN_SPREAD,
    OVER_MOST_PAIRS,
    OVER_UNTIED_PAIRS,
    PHI2,
    Traits,
)

# A gain that is kept up by subtracting losses may be off by this part of what it started from.
CANCELLATION = 1e-14
# Below this, a divisor that came from a difference has fewer than nine true digits.
TINY_DIVISOR = 1e-7
# The same thousands of shares, summed in another order, may differ by this part.
_SUMMING_ERROR = 1e-12
LN_2 = math.log(2)


@kernel
def block_gain(traits: Traits, flipped: bool, p: float, row: float, col: float) -> float:
    """A block's part of phi2, of the explained Gini index, or of the mutual information.

    It is never negative, and merging two of the user's rows never raises the sum.
    """
    expected = row * col
    excess = p - expected
    # In a column of nearly all cases, mere rounding could outweigh the spread of the others.
    is_rounding = abs(excess) < _SUMMING_ERROR * expected
    if traits & INFORMATION:
        if p > expected / 2:
            return 0.0 if is_rounding else p * math.log1p(excess / expected) - excess
        return (p * math.log(p / expected) if p > 0 else 0.0) - excess
    if traits & GINI:
        return 0.0 if is_rounding else excess * excess / (col if flipped else row)
    return excess * excess / expected


@kernel
def row_gains(
    traits: Traits, flipped: bool, cells: Floats, shares: Floats, masses: Floats
) -> Floats:
    """What each set of rows gains, from its cells in the column groups."""
    gains = np.zeros(len(cells))
    for row in range(len(cells)):
        if shares[row] > 0:
            for col in range(len(masses)):
                gains[row] += block_gain(traits, flipped, cells[row, col], shares[row], masses[col])
    return gains


@kernel
def group_spread(traits: Traits, share: float, others: float) -> float:
    """A group's part of its side's entropy or Gini index. `others` is 1 - share."""
    if traits & INFORMATION:
        return -share * (math.log1p(-others) if share > 0.5 else math.log(share))
    return share * others


@kernel
def group_spreads(traits: Traits, mass: Floats, others: Floats) -> Floats:
    spreads = np.zeros(len(mass))
    for index in range(len(mass)):
        if mass[index] > 0:
            spreads[index] = group_spread(traits, mass[index], others[index])
    return spreads


@kernel
def spread_of(traits: Traits, share: float) -> float:
    """The same, where `others` is not at hand. It loses digits if `share` is near 1."""
    return group_spread(traits, share, max(1 - share, 0.0))


@kernel
def side_spread(traits: Traits, mass: Floats, groups: int) -> float:
    """The spread of the first `groups` masses, exact even when one holds nearly everything."""
    spread, largest, others = 0.0, 0.0, 0.0
    for group in range(groups):
        share = min(mass[group], largest)
        largest = max(mass[group], largest)
        if share > 0:
            spread += group_spread(traits, share, 1 - share)
            others += share
    return spread + group_spread(traits, largest, others)


@kernel
def divisor(
    traits: Traits,
    flipped: bool,
    rows: int,
    cols: int,
    row_spread: float,
    col_spread: float,
    untied: float,
) -> float:
    """For ordinal measures the gain is concordant less discordant pairs, and `untied` their sum."""
    if flipped:
        row_spread, col_spread = col_spread, row_spread
    if traits & OVER_MEAN_FREEDOM:
        return math.sqrt((rows - 1.0) * (cols - 1.0))
    if traits & OVER_LEAST_FREEDOM:
        return min(rows, cols) - 1.0
    if traits & OVER_COL_SPREAD:
        return col_spread
    if traits & OVER_LN_2:
        return LN_2
    if traits & OVER_UNTIED_PAIRS:
        return untied
    if traits & OVER_MEAN_SPREAD:
        return math.sqrt(row_spread * col_spread)
    if traits & OVER_MOST_PAIRS:
        return 1 - 1 / min(rows, cols)
    return row_spread


@kernel
def objective(
    traits: Traits,
    flipped: bool,
    gain: float,
    untied: float,
    rows: int,
    cols: int,
    row_spread: float,
    col_spread: float,
) -> float:
    below = divisor(traits, flipped, rows, cols, row_spread, col_spread, untied)
    return abs(gain) / below if below > 0 else 0.0


@kernel
def beats(objective: float, other: float) -> bool:
    """Whether an objective is higher by more than rounding."""
    return objective > other + 1e-12 * abs(other) + 1e-22


def objective_of(traits: Traits, value: float) -> float:
    return value * abs(value) if traits & PHI2 else value


def value_of(traits: Traits, objective: float) -> float:
    return math.sqrt(max(objective, 0)) if traits & PHI2 else max(objective, 0)
