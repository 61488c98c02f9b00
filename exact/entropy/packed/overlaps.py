"""What attributes that are still to come can tell about another, from the overlaps of pairs.

The bound is derived in docs/methods/entropy.md, under "Packed cells".
"""

import numpy as np

from gapless.core.compiled import inlined, lean_kernel
from gapless.core.data import Bools, Floats, Ints
from gapless.exact.entropy.packed.cells import Cells, cell_gain
from gapless.exact.entropy.packed.lanes import Singles, overlaps, store
from gapless.exact.entropy.packed.policy import LANES


def pair_overlaps(cells: Cells) -> Ints:
    """`[a, c]` counts the rows in which both attributes hold their rarer values."""
    width = int(cells.width[0])
    counts = np.empty((width, cells.bits.shape[2]), dtype=np.float32)
    _count_pairs(cells, counts)
    return counts[:, :width].astype(np.int64)


@lean_kernel
def _count_pairs(cells: Cells, counts: Singles) -> None:
    bits, words = cells.bits[0], cells.first_word[0, 1]
    for attribute in range(len(counts)):
        for lane in range(0, len(counts), LANES):
            store(counts[attribute], lane, overlaps(bits, bits[:, attribute], 0, words, lane))


def most_taken(pairs: Ints, allowed: Bools, most: int) -> Ints:
    """`[a, k]` has the most rows of a's rarer value, and of its default, that k others depart in.

    They are among those for which `allowed[a]` is true.
    """
    allowed = allowed & ~np.eye(len(pairs), dtype=bool)
    taken = np.zeros((len(pairs), most + 1, 2), dtype=np.int64)
    for side, rows in enumerate([pairs, pairs.diagonal() - pairs]):
        falling = np.sort(rows * allowed, axis=1)[:, ::-1]
        taken[:, 1:, side] = falling[:, :most].cumsum(axis=1)
    return taken


@inlined
def least_part(terms: Floats, mass: int, ones: int, taken: Ints, others: int) -> float:
    """At most a cell's part of an attribute's entropy, once so many others are known too."""
    zeros = max(mass - ones - taken[np.uint64(others), 1], 0)
    ones = max(ones - taken[np.uint64(others), 0], 0)
    return cell_gain(terms, ones + zeros, ones)
