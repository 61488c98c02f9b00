"""ln n! as its leading part e(n) and Stirling's remainder s(n), which is concave."""

import math

import numpy as np

from gapless.core.data import Floats

# Ramanujan's formula overstates a remainder by less than this, and most near 0.
REMAINDER_ERROR = 0.008


def leading(counts: Floats) -> Floats:
    """e(n) = n ln n - n."""
    terms: Floats = counts * (np.log(np.where(counts > 0, counts, 1)) - 1)
    return terms


def remainder_above(counts: Floats) -> Floats:
    """Ramanujan's upper bound on s(n) = ln n! - e(n)."""
    cubic = ((8 * counts + 4) * counts + 1) * counts + 1 / 30
    return np.log(math.pi**3 * cubic) / 6
