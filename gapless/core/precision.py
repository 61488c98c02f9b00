"""The range of counts and weights in which values are right to `TOLERANCE`."""

import numpy as np

from gapless.core.data import Floats
from gapless.core.errors import InputError

# Shares are rounded by 1e-16. That enters a gain squared, and a gain may be divided by the least
# share, which leaves an error of 1e-12 at this ratio. The tests compare with exact arithmetic.
MOST_RATIO = 1e20


def check_range(amounts: Floats, noun: str) -> None:
    """Refuse counts or weights whose total dwarfs one of them. Zeros do not count.

    `noun` names what holds an amount, as in 'row'.
    """
    positive = amounts[amounts > 0]
    if not len(positive):
        return
    # Dividing first keeps the total from overflowing.
    scaled = positive / np.max(positive)
    if scaled.min() * MOST_RATIO < scaled.sum():
        raise InputError(
            f"a {noun} holds less than {1 / MOST_RATIO:g} of the total, which is the limit for "
            "exact results; leave it out, or merge it with another"
        )
