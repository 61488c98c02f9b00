"""Finds the few hashes among many that occur twice, several times faster than sorting them all."""

import numpy as np
from numpy.typing import NDArray

from gapless.problems.compiled import kernel
from gapless.problems.data import Ints


def repeated(hashes: NDArray[np.uint32]) -> Ints:
    """The places of the hashes that occur more than once."""
    places = np.arange(len(hashes))
    # A sieve lets about a tenth of the single hashes through, so two leave little to sort.
    for bits in (hashes, hashes >> np.uint32(12)):
        once, twice = np.zeros((2, 1 << len(places).bit_length()), np.uint8)
        places = places[: _sieve(bits, places, once, twice)]
    _, same, counts = np.unique(hashes[places], return_inverse=True, return_counts=True)
    return places[counts[same] > 1]


@kernel
def _sieve(
    hashes: NDArray[np.uint32], places: Ints, once: NDArray[np.uint8], twice: NDArray[np.uint8]
) -> int:
    """Move the places whose hash shares its low bits with another to the front, and count them."""
    mask = len(once) - 1
    for place in places:
        byte, bit = hashes[place] >> 3 & mask, 1 << (hashes[place] & 7)
        twice[byte] |= once[byte] & bit
        once[byte] |= bit
    kept = 0
    for place in places:
        places[kept] = place
        kept += twice[hashes[place] >> 3 & mask] >> (hashes[place] & 7) & 1
    return kept
