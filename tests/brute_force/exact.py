"""Arithmetic that shares no fault with the solvers', and weights that call for it."""

import decimal
import math
from decimal import Decimal
from functools import lru_cache

import numpy as np

# A product of two shares at the end of the range leaves 40 true digits in any difference.
decimal.getcontext().prec = 80


def exactly(numbers):
    """An array of decimals with the very values of these floats."""
    return np.vectorize(Decimal, otypes=[object])(np.asarray(numbers, dtype=float))


def sqrt(number):
    return number.sqrt() if isinstance(number, Decimal) else math.sqrt(number)


def log(number):
    return _decimal_log(number) if isinstance(number, Decimal) else math.log(number)


@lru_cache(maxsize=100_000)
def _decimal_log(number):
    return number.ln()


def wide_weights(random, size, largest):
    """Whole numbers of every magnitude up to `largest`, with many at both ends."""
    return np.floor(largest ** random.uniform(-0.5, 1.5, size).clip(0, 1))
