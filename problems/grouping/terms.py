"""The measures as kernels compute them: from terms that add up over blocks and groups."""

import math

from gapless.problems.compiled import inlined, kernel
from gapless.problems.data import Floats
from gapless.problems.grouping.measures import (
    CRAMER,
    GAMMA,
    GK_TAU,
    TAU_B,
    TAU_C,
    THEIL_U,
    TSCHUPROW,
)


@kernel
def block_gain(measure: int, flipped: bool, p: float, row: float, col: float) -> float:
    """A block's part of phi2, of the explained Gini index, or of the mutual information.

    It is never negative, and merging two blocks of a row or of a column never raises the sum.
    """
    expected = row * col
    if measure == THEIL_U:
        return expected - p + (p * math.log(p / expected) if p > 0 else 0.0)
    if measure == GK_TAU:
        return (p - expected) ** 2 / (col if flipped else row)
    return (p - expected) ** 2 / expected


@kernel
def group_spread(measure: int, share: float, others: float) -> float:
    """A group's part of its side's entropy or Gini index. `others` is 1 - share."""
    if measure == THEIL_U:
        return -share * (math.log1p(-others) if share > 0.5 else math.log(share))
    return share * others


@kernel
def side_spread(measure: int, mass: Floats, groups: int) -> float:
    """The spread of the first `groups` masses, exact even when one holds nearly everything."""
    spread, largest, others = 0.0, 0.0, 0.0
    for group in range(groups):
        share = min(mass[group], largest)
        largest = max(mass[group], largest)
        if share > 0:
            spread += group_spread(measure, share, 1 - share)
            others += share
    return spread + group_spread(measure, largest, others)


@kernel
def merit(
    measure: int,
    flipped: bool,
    gain: float,
    untied: float,
    rows: int,
    cols: int,
    row_spread: float,
    col_spread: float,
) -> float:
    """The measure, squared for Tschuprow's t and Cramer's v.

    For ranked measures `gain` is concordant minus discordant pairs, and `untied` their sum.
    """
    if measure == TSCHUPROW:
        return gain / math.sqrt((rows - 1) * (cols - 1))
    if measure == CRAMER:
        return gain / (min(rows, cols) - 1)
    if measure <= THEIL_U:
        return gain / (row_spread if flipped else col_spread)
    if measure == GAMMA:
        return abs(gain) / untied
    if measure == TAU_B:
        return abs(gain) / math.sqrt(row_spread * col_spread)
    if measure == TAU_C:
        return abs(gain) / (1 - 1 / min(rows, cols))
    return abs(gain) / (col_spread if flipped else row_spread)


@inlined
def beats(merit: float, other: float) -> bool:
    """Whether a merit is higher by more than rounding."""
    return merit > other + 1e-12 * abs(other) + 1e-22


def merit_of(measure: int, value: float) -> float:
    return value**2 if measure <= CRAMER else value


def value_of(measure: int, merit: float) -> float:
    return math.sqrt(max(merit, 0)) if measure <= CRAMER else max(merit, 0)
