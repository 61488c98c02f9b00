"""x ln x in plain arithmetic. Loops over it become vector code, which calls of `log` prevent."""

import math
from typing import TYPE_CHECKING

import numba
import numpy as np
from numba.extending import intrinsic

from gapless.core.compiled import lean_kernel

# A loop runs fastest over a multiple of this many numbers: two vectors of four.
LANES = 8
_MANTISSA_BITS = 52
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LN2 = math.log(2)
# The series of 2 artanh(s) / s in s^2, last term first. For |s| < 0.172 the rest is below 1e-15.
_SERIES = tuple(2 / power for power in range(17, 0, -2))

if TYPE_CHECKING:

    def multiply_add(factor: float, other: float, total: float) -> float: ...

else:

    @intrinsic
    def multiply_add(_, factor, other, total):
        """factor * other + total. The compiler may fuse it, and reorder a sum that it builds."""

        def generate(context, builder, signature, arguments):
            product = builder.fmul(*arguments[:2], flags=["contract"])
            return builder.fadd(product, arguments[2], flags=["contract", "reassoc"])

        return numba.float64(numba.float64, numba.float64, numba.float64), generate


@lean_kernel
def x_log_x(x: float) -> float:
    """For x >= 0. With x = m 2^e and m near 1, ln x = e ln 2 + 2 artanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _SERIES:
        series = multiply_add(series, s * s, coefficient)
    return x * multiply_add(series, s, float(np.int32(exponent)) * _LN2)
