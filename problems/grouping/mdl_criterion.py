"""Boullé's MODL criterion for co-clustering, in nats. docs/grouping-mdl.md defines it.

A grouping's length is its `shape_lengths` entry, plus a term for each group of either side, less
a term for each block. `mdl_terms` has those two terms for kernels. They are of the order N ln N
and nearly cancel, so this file, which gives the value that counts, regroups them first.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from gapless.core.data import Floats, Ints

# From here on, the four terms of Stirling's series that are used leave less than 1e-16.
_SERIES_FROM = 32


def log_partitions(ordinals: int, free: int, most: int) -> Floats:
    """ln of the number of partitions into exactly 0, 1, ..., `most` groups.

    The ordinal categories are cut into intervals. Each free one then joins a group or opens one,
    which is the recurrence of the Stirling numbers.
    """
    groups = np.arange(1, most + 1)
    ways = np.full(most + 1, -np.inf)
    if ordinals:
        cuts = groups[:ordinals] - 1
        ways[cuts + 1] = log_binomial(ordinals - 1 - cuts, cuts)
    else:
        ways[0] = 0
    hosts = np.log(groups)
    for placed in range(ordinals + 1, ordinals + free + 1):
        top = min(placed, most)
        ways[1 : top + 1] = np.logaddexp(ways[1 : top + 1] + hosts[:top], ways[:top])
        ways[0] = -np.inf
    return ways


def log_binomial(first: ArrayLike, second: ArrayLike) -> Floats:
    """ln C(first + second, second), for real numbers."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    small, large = np.minimum(a, b), np.maximum(a, b)
    ratio = small / np.where(large > 0, large, 1)
    leading = (a + b) * np.log1p(ratio) - small * np.log(np.where(ratio > 0, ratio, 1))
    whole, *parts = _remainder([a + b, small, large])
    nats: Floats = leading + whole - parts[0] - parts[1]
    return nats


def log_dependence(table: Floats) -> float:
    """ln of N! times the blocks' factorials, over the factorials of both margins.

    That is N times the mutual information, and the remainders of Stirling's formula.
    """
    cols, cases = table.sum(0), table.sum()
    whole, *margins = _remainder([cases, *cols])
    return math.fsum([whole, -math.fsum(margins), *row_dependences(table, cols / cases)])


def row_dependences(rows: Floats, col_shares: Floats) -> Floats:
    """The part of `log_dependence` that comes from each of these rows."""
    cases = rows.sum(1, keepdims=True)
    expected = cases * col_shares
    excess = rows - expected
    # A block that is too small to show beside its expected count adds as an empty one does.
    growth = excess / np.where(expected > 0, expected, 1)
    deviances = rows * np.log1p(np.where(growth > -1, growth, 0)) - excess
    remainders = _remainder(np.hstack([cases, rows]))
    nats: Floats = (deviances + remainders[:, 1:]).sum(1) - remainders[:, 0]
    return nats


def row_savings(rows: Floats, sizes: Ints | Floats, col_shares: Floats) -> Floats:
    """What each row group of so many categories takes off the length, in the stable form.

    That is its blocks' terms less its own, less each of its cases times ln of its column's share.
    """
    return row_dependences(rows, col_shares) - log_binomial(rows.sum(1), sizes - 1)


def log_spreads(cases: Floats, sizes: Ints) -> float:
    """ln of the ways to spread each group's cases over its categories."""
    return float(log_binomial(cases, sizes - 1).sum())


def _remainder(numbers: ArrayLike) -> Floats:
    """ln n! - (n ln n - n)."""
    n = np.asarray(numbers, dtype=float)
    large = np.maximum(n, _SERIES_FROM)
    square = large**-2.0
    series = (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / large
    nats: Floats = np.where(n > 0, 0.5 * np.log(2 * math.pi * large) + series, 0.0)
    is_small = (n > 0) & (n < _SERIES_FROM)
    small = n[is_small]
    factorials = np.fromiter(map(math.lgamma, (small + 1).tolist()), float, len(small))
    nats[is_small] = factorials - small * np.log(small) + small
    return nats
