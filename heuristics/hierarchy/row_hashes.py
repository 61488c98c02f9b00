"""Shortcuts for large tables, which compare the rows of a partition matrix by their hashes.

Each value of each input has a random word, and a row's hash is the sum of its values' words. So
leaving an input out takes one subtraction.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import kernel
from gapless.core.data import Ints, Words
from gapless.problems.hierarchy.examples import Examples

# So many examples are quick to color, and enough to show most conflicts.
SAMPLE_SIZE = 4000


class _Hashes:
    def __init__(self, examples: Examples) -> None:
        self._inputs, self._length = examples.inputs, len(examples)
        random = np.random.default_rng(0).bit_generator
        self._words = {key: random.random_raw(each.size) for key, each in self._inputs.items()}

    def of_input(self, key: Any) -> Words:
        return np.take(self._words[key], self._inputs[key].codes)

    @cached_property
    def total(self) -> Words:
        return sum(map(self.of_input, self._inputs), np.zeros(self._length, np.uint64))

    def of_rows(self, bound: Collection[Any]) -> NDArray[np.uint32]:
        """These are taken for every bound set, and 32 bits halve the time and the memory."""
        parts, total = self._short
        row_hash = total.copy()
        for key in bound:
            row_hash -= parts[key]
        return row_hash

    @cached_property
    def _short(self) -> tuple[dict[Any, NDArray[np.uint32]], NDArray[np.uint32]]:
        parts = {
            key: self._words[key].astype(np.uint32).take(values.codes)
            for key, values in self._inputs.items()
        }
        return parts, sum(parts.values(), np.zeros(self._length, np.uint32))


_HASHES = WeakKeyDictionary[Examples, _Hashes]()


def _hashes(examples: Examples) -> _Hashes:
    return _HASHES.get(examples) or _HASHES.setdefault(examples, _Hashes(examples))


def sampled(examples: Examples, bound: Collection[Any], shared: Collection[Any] = ()) -> Examples:
    """About `SAMPLE_SIZE` examples that make up whole rows of the partition matrix."""
    if len(examples) <= SAMPLE_SIZE:
        return examples
    row_hash = _hashes(examples).of_rows([key for key in bound if key not in shared])
    highest = max(2**32 * SAMPLE_SIZE // len(examples), int(row_hash.min()))
    return examples.subset(np.flatnonzero(row_hash <= highest))


def is_sparse(examples: Examples, bound: Collection[Any]) -> bool:
    """Whether the matrix of `bound` is large, and its examples likely to be alone in a row."""
    return SAMPLE_SIZE < len(examples) < examples.combinations // examples.cells(bound) // 2


def in_company(examples: Examples, bound: Collection[Any]) -> Ints:
    """The examples that share their row of the matrix of `bound`, and by chance a few more."""
    return repeated(_hashes(examples).of_rows(bound))


def redundant(examples: Examples, keys: Iterable[Any]) -> Iterator[Any]:
    """Of consistent examples, the inputs that can go, each after those before it have gone.

    A collision of hashes can only keep an input.
    """
    hashes = _hashes(examples)
    total = hashes.total
    classes, shift = examples.labels.codes.astype(np.uint64), examples.labels.size.bit_length()
    for key in keys:
        rest = total - hashes.of_input(key)
        chosen = repeated(rest.astype(np.uint32)) if is_sparse(examples, [key]) else slice(None)
        # With the class in the lowest bits, a clash is a pair of neighbors that differ only there.
        rows = np.sort(rest[chosen] >> shift << shift | classes[chosen])
        changes = rows[1:] ^ rows[:-1]
        if not changes[changes >> shift == 0].any():
            total = rest
            yield key


def is_needed(examples: Examples, key: Any) -> bool:
    """Whether two examples of different classes differ only in this input."""
    others = (other for other in examples.inputs if other != key)
    return key not in redundant(examples, [key]) and not examples.determined_by(others)


def repeated(hashes: NDArray[np.uint32]) -> Ints:
    """The places of the hashes that occur more than once, found faster than by sorting all."""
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
