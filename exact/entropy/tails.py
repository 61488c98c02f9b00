"""Sets that are counted without a visit. A tail is a set to which any of t candidates may be added.

A table counts them: `table[d, t]` for the sets of size d.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from gapless.core.data import Ints


class Tails(NamedTuple):
    """The entries of a table that are not 0."""

    sizes: Ints
    lengths: Ints
    numbers: Ints


NO_TAILS = Tails(*np.zeros((3, 0), dtype=np.int64))


def taken_tails(table: Ints) -> Tails:
    """A table's entries, which leave it."""
    places = np.nonzero(table)
    numbers, table[places] = table[places], 0
    return Tails(places[0], places[1], numbers)


def with_tails(table: Ints, tails: Tails) -> Ints:
    """Add to a table, or to a larger copy if it has no room."""
    if len(tails.numbers):
        rows, columns = table.shape
        needed = max(rows, tails.sizes[-1] + 1), max(columns, tails.lengths.max() + 1)
        if needed != table.shape:
            table, smaller = np.zeros(needed, dtype=np.int64), table
            table[:rows, :columns] = smaller
        table[tails.sizes, tails.lengths] += tails.numbers
    return table


def sets_in(table: Ints, max_size: int) -> Counter[int]:
    """The sets by size, in Python's integers, as a tail can stand for more than 2^63.

    A tail of t candidates stands for C(t, k) sets with k more attributes. Constant attributes leave
    thousands of lengths t with equal counts, so the sum is taken by parts:

        sum over t of table[t] C(t, k) = sum over n of (table[n - 1] - table[n]) C(n, k + 1).
    """
    counts = Counter[int]()
    drops = np.zeros((len(table), table.shape[1] + 1), dtype=np.int64)
    drops[:, 1:] = table
    drops[:, :-1] -= table
    for size, n in np.argwhere(drops).tolist():
        term = int(drops[size, n]) * n
        for k in range(1, min(n - 1, max_size - size) + 1):
            term = term * (n - k) // (k + 1)  # The drop times C(n, k + 1).
            counts[size + k] += term
    return counts
