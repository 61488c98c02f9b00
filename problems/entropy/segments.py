"""Arrays that hold many segments end to end."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.problems.data import Ints


def starts_of(lengths: Sequence[int] | Ints) -> Ints:
    """Where segments of these lengths start when laid end to end, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, dtype=np.int64)
    starts[1:] = np.cumsum(lengths)
    return starts


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """The ranges that start at `firsts`, laid end to end."""
    starts = starts_of(lengths)
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)


def blocks_of(lengths: Ints, most: int) -> list[Ints]:
    """Runs of indices whose lengths add up to about `most`, to bound the memory of a step."""
    block = starts_of(lengths)[:-1] // most
    return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(block)) + 1)


def gather_segments(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The positions that the chosen segments cover, and the segments' new starts."""
    lengths = starts[chosen + 1] - starts[chosen]
    return spans(starts[chosen], lengths), starts_of(lengths)


def segment_sums(values: NDArray[Any], starts: Ints) -> NDArray[Any]:
    sums = np.zeros(len(starts) - 1, dtype=values.dtype)
    filled = np.flatnonzero(np.diff(starts))
    sums[filled] = np.add.reduceat(values, starts[filled])
    return sums
