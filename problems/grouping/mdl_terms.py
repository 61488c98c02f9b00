"""The terms of the MODL criterion for kernels, in nats. See `mdl_criterion` for their sum."""

import math

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats

# Past this the table would leave the processor's cache, and Stirling's series is as quick.
MOST_TABLED = 1 << 15
# From here on, the three terms of the series that are used leave less than 1e-15.
_SERIES_FROM = 64.0
_HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)


def factorial_table(counts: Floats) -> Floats:
    """ln n! for the first whole numbers. It is empty if any count is a fraction."""
    if (counts % 1).any():
        return np.empty(0)
    table = np.empty(int(min(counts.sum() + max(counts.shape) + 1, MOST_TABLED)))
    _fill(table)
    return table


@lean_kernel
def _fill(table: Floats) -> None:
    for n in range(len(table)):
        table[n] = untabled_log_factorial(float(n))


@lean_kernel
def untabled_log_factorial(n: float) -> float:
    if n < _SERIES_FROM:
        return math.lgamma(n + 1)
    square = 1 / (n * n)
    series = (1 / 12 - square * (1 / 360 - square / 1260)) / n
    return (n + 0.5) * math.log(n) - n + _HALF_LOG_TAU + series


@lean_kernel
def log_factorial(n: float, table: Floats) -> float:
    """What a block of n cases takes off the length. `table` is from `factorial_table`."""
    if 0 <= n < len(table):
        return float(table[int(n)])
    return untabled_log_factorial(n)


@lean_kernel
def group_length(cases: float, size: float, table: Floats) -> float:
    """What a group of `size` categories adds: ln C(n + m - 1, m - 1) + ln n!. None adds 0."""
    if size < 1:
        return 0.0
    return log_factorial(cases + size - 1, table) - log_factorial(size - 1.0, table)
