"""Array helpers: segments laid end to end, and numbers for the distinct rows of a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.data import Bools, Ints, Words

# A key that reaches this could overflow 64 bits.
_KEY_LIMIT = 2**62


def starts_of(lengths: Sequence[int] | NDArray[Any]) -> Ints:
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


def packed(rows: Bools) -> Words:
    """Rows of truth values with 64 to a word, the first in the lowest bit."""
    words = np.zeros((len(rows), (rows.shape[1] + 63) // 64), np.uint64)
    octets = np.packbits(rows, axis=1, bitorder="little")
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


class Numbered(NamedTuple):
    """Codes in range(size)."""

    codes: NDArray[Any]
    size: int


def combine(parts: Sequence[tuple[NDArray[Any], int]], length: int) -> Numbered:
    """Number the combinations that occur in lexical order, from each column's (codes, size)."""
    keys, size = np.zeros(length, np.int64), 1
    for codes, values in parts:
        if size * int(values) >= _KEY_LIMIT:
            keys, size = renumbered(keys, size)
            keys = keys.astype(np.int64)
        keys *= values
        keys += codes
        size *= int(values)
    return renumbered(keys, size)


def renumbered(keys: Ints, size: int) -> Numbered:
    """Number the keys that occur, in order. All are below `size`."""
    # A table of all possible keys beats sorting, unless it is much longer than the keys.
    if size > 8 * len(keys) + 4096:
        distinct, codes = np.unique(keys, return_inverse=True)
        return Numbered(codes.astype(np.int32), len(distinct))
    numbers = np.zeros(size, np.int32)
    numbers[keys] = 1
    (occurring,) = numbers.nonzero()
    numbers[occurring] = np.arange(len(occurring))
    return Numbered(numbers[keys], len(occurring))


def compacted(labels: NDArray[Any]) -> Numbered:
    """Renumber labels from 0, keeping their order."""
    return combine([(labels, int(labels.max(initial=0)) + 1)], len(labels))


def by_appearance(labels: NDArray[Any]) -> Numbered:
    """Renumber labels from 0 in the order in which they first occur."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return Numbered(first.argsort().argsort().astype(np.int32)[codes], len(first))


def first_of_each(numbered: Numbered) -> Ints:
    """Where each code first occurs."""
    first = np.full(numbered.size, len(numbered.codes))
    np.minimum.at(first, numbered.codes, np.arange(len(numbered.codes)))
    return first
