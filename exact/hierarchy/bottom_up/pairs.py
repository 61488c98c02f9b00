"""The pairs of examples that a subtree must tell apart, as sets of bits."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import starts_of
from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel
from gapless.core.data import Bools, Ints, Words
from gapless.exact.hierarchy.projection import Projection
from gapless.heuristics.hierarchy.bits import PAIRS, WORDS
from gapless.problems.hierarchy.examples import Examples

# Leaving pairs out only relaxes a test. Close ones say most, as few tables can tell them apart.
MOST_PAIRS, MOST_BLOCKS = 200_000, 16
# A worker keeps the pairs of so many sets of attributes, each up to 2 MB.
_PAIRS_KEPT = 64
# Comparing so many with each other takes most of a second.
_MOST_EXAMPLES = 25_000
# So many distances are computed at once, which fit in the CPU's cache.
_DISTANCES_AT_ONCE = 250_000
# Pairs that are equal on a subset are told by a hash of so many bits. A collision leaves one out.
_SEEN_BITS = 16
# So many pairs are looked at together, in vector registers.
_RUN = 128
# Odd, and near 2^64 over the golden ratio but for its top bit, so that it is a signed word.
MIXER = 0x1E3779B97F4A7C15


class Pairs(NamedTuple):
    """Pairs of examples of different classes, those that differ in the fewest leaves first.

    `codes` has a line for each leaf, then one for a constant, then one for the class. A block of
    pairs has a row of bits for each value of each of those, which begin at `first_rows`.
    """

    codes: NDArray[np.uint8]
    first_rows: Ints
    ends: NDArray[np.int32]
    differences: NDArray[np.uint16]  # as bit masks of the leaves


def pairs_of(projection: Projection) -> Pairs:
    kept = projection.turn.shared("pairs", None, lambda: lru_cache(_PAIRS_KEPT)(closest_pairs))
    return kept(projection.examples, projection.used, projection.turn.budget)


def closest_pairs(examples: Examples, used: tuple[int, ...], budget: Budget) -> Pairs:
    """After a stop it has only some of them."""
    codes, labels = _codes(examples, used), examples.labels
    # Shuffled, so that the first few pairs at some distance are spread over the whole table.
    order = np.random.default_rng(0).permutation(len(examples))[:_MOST_EXAMPLES]
    codes = np.ascontiguousarray(codes[:, order[np.argsort(labels.codes[order], stable=True)]])
    found, farthest = [np.empty((3, 0), np.int64)], len(used)
    start, later = 0, np.searchsorted(codes[-1], codes[-1], side="right")
    while (others := len(order) - later[start]) > 0 and not budget.stopped:
        end = min(start + 1 + _DISTANCES_AT_ONCE // others, later[start])
        distances = np.zeros((end - start, others), np.uint8)
        for line in codes[:-2]:
            distances += (line[start:end, np.newaxis] != line[-others:]).view(np.uint8)
        close = np.flatnonzero(distances <= farthest)
        first, second = np.divmod(close, others)
        found.append(np.stack([distances.ravel()[close], start + first, later[start] + second]))
        if sum(each.shape[1] for each in found) > 2 * MOST_PAIRS:
            found = [_closest(found)]
            farthest = found[0][0, -1] - 1
        start = end
    ends = _closest(found)[1:].astype(np.int32)
    differences = np.zeros(ends.shape[1], np.uint16)
    for leaf, line in enumerate(codes[:-2]):
        differences |= (line[ends[0]] != line[ends[1]]).astype(np.uint16) << leaf
    sizes = [*(examples.inputs[attribute].size for attribute in used), 1, labels.size]
    return Pairs(codes, starts_of(sizes), ends, differences)


def with_rivals(pairs: Pairs, examples: Examples, used: tuple[int, ...], chosen: Ints) -> Pairs:
    """In place of `pairs`, some examples that each have a random partner of another class."""
    labels, random = examples.labels.codes, np.random.default_rng(0)
    rivals = chosen.copy()
    for label in np.unique(labels[chosen]).tolist():
        own = labels[chosen] == label
        rivals[own] = random.choice(np.flatnonzero(labels != label), own.sum())
    ends = np.array([chosen, rivals], np.int32)
    return Pairs(_codes(examples, used), pairs.first_rows, ends, np.zeros(len(chosen), np.uint16))


def _codes(examples: Examples, used: tuple[int, ...]) -> NDArray[np.uint8]:
    leaves = [examples.inputs[attribute].codes for attribute in used]
    return np.array([*leaves, np.zeros(len(examples)), examples.labels.codes], np.uint8)


def _closest(found: list[Ints]) -> Ints:
    """The lines are the distance and the two examples."""
    pairs = np.concatenate(found, axis=1)
    mixed = np.random.default_rng(0).permutation(pairs.shape[1])
    chosen = mixed[np.argsort(pairs[0, mixed].astype(np.uint8), stable=True)[:MOST_PAIRS]]
    return np.ascontiguousarray(pairs[:, chosen])


def blocks_of(pairs: Pairs, subset: int) -> Words:
    """The distinct pairs that differ only within a subset of the leaves, by block and row."""
    inside = np.empty(len(pairs.differences), np.int64)
    inside = inside[: _find(pairs.differences, ~np.uint16(subset), inside)]
    most = min(-(-len(inside) // PAIRS), MOST_BLOCKS)
    blocks = np.zeros((most, pairs.first_rows[-1], WORDS), np.uint64)
    leaves = len(pairs.codes) - 2
    lines = np.array([*(leaf for leaf in range(leaves) if subset >> leaf & 1), leaves, leaves + 1])
    return blocks[: _fill(pairs, inside, lines, np.zeros(2**_SEEN_BITS, np.bool_), blocks)]


@lean_kernel
def _find(differences: NDArray[np.uint16], outside: np.uint16, inside: Ints) -> int:
    """List and count the pairs that agree on the leaves `outside`. Most runs of pairs have none."""
    count = 0
    for start in range(0, len(differences), _RUN):
        run, least = differences[start : start + _RUN], outside
        for place in range(len(run)):
            least = min(least, np.uint16(run[place] & outside))
        for place in range(0 if least else len(run)):
            inside[count] = start + place
            count += not run[place] & outside
    return count


@lean_kernel
def _fill(pairs: Pairs, inside: Ints, lines: Ints, seen: Bools, blocks: Words) -> int:
    """Returns the blocks in use. Pairs that come again fill up the last."""
    codes, first_rows, ends, _ = pairs
    filled = tried = 0
    while filled < len(blocks) * PAIRS and (tried < len(inside) or filled % PAIRS):
        pair = inside[tried % len(inside)]
        tried += 1
        first = second = 0
        for line in lines[:-1]:
            first = (first + codes[line, ends[0, pair]] + 1) * MIXER
            second = (second + codes[line, ends[1, pair]] + 1) * MIXER
        mixed = ((first ^ first >> 31) + (second ^ second >> 31)) * MIXER
        key = (mixed >> (64 - _SEEN_BITS)) & (len(seen) - 1)
        if seen[key] and tried <= len(inside):
            continue
        seen[key] = True
        block, place = divmod(filled, PAIRS)
        for end in range(2):
            word, bit = divmod(end * PAIRS + place, 64)
            for line in lines:
                row = first_rows[line] + codes[line, ends[end, pair]]
                blocks[block, row, word] |= np.uint64(1 << bit)
        filled += 1
    return filled // PAIRS
