"""The smallest cardinality of a concept over each subset of a complete table's attributes."""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints, Words
from gapless.problems.hierarchy.examples import Examples

# SplitMix64's constant, 2^64 over the golden ratio. Multiplying by an odd number loses no bits.
_ODD = np.uint64(0x9E3779B97F4A7C15)


def distinct_columns(examples: Examples, budget: Budget) -> Ints:
    """For each bit mask of inputs, the number of distinct columns when those inputs are bound.

    Freeing an input hashes the columns that differ only in it into one, so the work is the product
    of (cardinality + 1) and not the rows times the subsets. A collision of hashes could only lower
    a count, and so does a stop: the counts are always lower bounds.
    """
    sizes = [values.size for values in examples.inputs.values()]
    classes = np.empty(len(examples), np.uint64)
    classes[examples.numbered(examples.inputs).codes] = examples.labels.codes
    counts = np.ones(2 ** len(sizes), np.int64)

    def visit(columns: Words, mask: int, first: int, kept: int) -> None:
        """The inputs from `first` on are all bound; `kept` multiplies the bound ones before."""
        ordered = np.sort(columns)
        counts[mask] = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
        for index in range(first, len(sizes)):
            if budget.expired():
                return
            visit(
                _hashed(columns.reshape(kept, sizes[index], -1)), mask ^ 1 << index, index + 1, kept
            )
            kept *= sizes[index]

    visit(classes, len(counts) - 1, 0, 1)
    return counts


def counting_cost(examples: Examples) -> int:
    """About the nanoseconds of `distinct_columns`: some for each subset, and for each column."""
    columns = math.prod(values.size + 1 for values in examples.inputs.values())
    return 20_000 * int(2 ** len(examples.inputs)) + 20 * columns


def _hashed(columns: Words) -> Words:
    """One word for all the words along the middle axis."""
    mixed = np.ones_like(columns[:, 0])
    for part in columns.swapaxes(0, 1):
        mixed += part
        mixed *= _ODD
        mixed ^= mixed >> 29
    return mixed.ravel()
