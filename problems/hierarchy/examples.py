"""A table of distinct examples, which decomposition rewrites step by step."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.problems.arrays import Numbered, combine
from gapless.problems.coloring.matrix import PartitionMatrix
from gapless.problems.data import Floats, Ints, Words
from gapless.problems.hierarchy.repeats import repeated

_FEW_EXAMPLES = 4000


@dataclass(frozen=True, eq=False)
class Examples:
    """`inputs` maps an attribute's index, or any key for a concept, to its value in each example.

    No two examples have the same inputs and class; `counts` says how many each stands for.
    """

    inputs: Mapping[Any, Numbered]
    labels: Numbered
    counts: Floats

    @staticmethod
    def distinct(
        inputs: Mapping[Any, Numbered], labels: Numbered, counts: Floats | None = None
    ) -> "Examples":
        """Join the examples that are equal."""
        same, size = combine([*inputs.values(), labels], len(labels.codes))
        chosen = np.empty(size, np.int64)
        chosen[same] = np.arange(len(same))
        totals = np.bincount(same, counts, size).astype(np.float64)
        return Examples(_taken(inputs, chosen), Numbered(labels.codes[chosen], labels.size), totals)

    def __len__(self) -> int:
        return len(self.counts)

    def cells(self, keys: Iterable[Any]) -> int:
        """The size of a table over some inputs."""
        return math.prod(self.inputs[key].size for key in keys)

    @cached_property
    def combinations(self) -> int:
        """The size of a table over all inputs."""
        return self.cells(self.inputs)

    def numbered(self, keys: Iterable[Any]) -> Numbered:
        """Number the combinations of some inputs' values."""
        return combine([self.inputs[key] for key in keys], len(self))

    def determined_by(self, keys: Iterable[Any]) -> bool:
        """Whether examples that agree on these inputs always have the same class."""
        return not len(self.clashes(self.numbered(keys)))

    def clashes(self, groups: Numbered) -> NDArray[Any]:
        """Pairs of examples of one group with different classes: some for every such group."""
        leader = np.empty(groups.size, np.int64)
        leader[groups.codes] = np.arange(len(self))
        classes = self.labels.codes
        (others,) = (classes != classes[leader][groups.codes]).nonzero()
        return np.stack([leader[groups.codes[others]], others], axis=1)

    @cached_property
    def consistent(self) -> bool:
        return self.determined_by(self.inputs)

    @cached_property
    def complete(self) -> bool:
        """Whether every combination of values has one example."""
        return len(self) == self.combinations and self.consistent

    def on(self, keys: Iterable[Any]) -> "Examples":
        """The examples with only some inputs."""
        return self.distinct({key: self.inputs[key] for key in keys}, self.labels, self.counts)

    def replaced(self, keys: Collection[Any], new: Mapping[Any, Numbered]) -> "Examples":
        """The examples with new inputs in the place of some."""
        kept = {key: values for key, values in self.inputs.items() if key not in keys}
        return self.distinct({**kept, **new}, self.labels, self.counts)

    def subset(self, chosen: NDArray[Any]) -> "Examples":
        labels = Numbered(self.labels.codes[chosen], self.labels.size)
        return Examples(_taken(self.inputs, chosen), labels, self.counts[chosen])

    def matrix(
        self, bound: Collection[Any], shared: Collection[Any] = ()
    ) -> tuple[PartitionMatrix, Numbered]:
        """The partition matrix, and each example's column. `shared` inputs are also free."""
        rows = self.numbered(key for key in self.inputs if key not in bound or key in shared)
        columns = self.numbered(bound)
        return PartitionMatrix.of(rows, columns, self.labels, self.counts), columns

    def some_rows(self, bound: Collection[Any], size: int) -> "Examples":
        """About `size` examples that make up whole rows of the partition matrix of `bound`."""
        if len(self) <= size:
            return self
        row_hash = self._row_hashes(bound)
        highest = max(2**32 * size // len(self), int(row_hash.min()))
        return self.subset(np.flatnonzero(row_hash <= highest))

    def is_sparse(self, bound: Collection[Any]) -> bool:
        """Whether the matrix of `bound` is large, and its examples likely to be alone in a row."""
        return _FEW_EXAMPLES < len(self) < self.combinations // self.cells(bound) // 2

    def in_company(self, bound: Collection[Any]) -> Ints:
        """The examples that share their row of the matrix of `bound`, and by chance a few more."""
        return repeated(self._row_hashes(bound))

    def redundant(self, keys: Iterable[Any]) -> Iterator[Any]:
        """Of consistent examples, the inputs that can go, each after those before it have gone.

        Rows are compared by their hashes, and a collision can only keep an input.
        """
        total = self._total_hash
        classes, shift = self.labels.codes.astype(np.uint64), self.labels.size.bit_length()
        for key in keys:
            rest = total - self._hashes(key)
            chosen = repeated(rest.astype(np.uint32)) if self.is_sparse([key]) else slice(None)
            rows = np.sort(rest[chosen] >> shift << shift | classes[chosen])
            changes = rows[1:] ^ rows[:-1]
            if not changes[changes >> shift == 0].any():
                total = rest
                yield key

    def needs(self, key: Any) -> bool:
        """Whether two examples of different classes differ only in this input."""
        others = (other for other in self.inputs if other != key)
        return key not in self.redundant([key]) and not self.determined_by(others)

    def _row_hashes(self, bound: Collection[Any]) -> NDArray[np.uint32]:
        parts, total = self._short_hashes
        row_hash = total.copy()
        for key in bound:
            row_hash -= parts[key]
        return row_hash

    @cached_property
    def _words(self) -> dict[Any, Words]:
        random = np.random.default_rng(0)
        return {key: random.bit_generator.random_raw(v.size) for key, v in self.inputs.items()}

    def _hashes(self, key: Any) -> Words:
        """A random word for an input's value in each example. Their sum hashes the example."""
        return np.take(self._words[key], self.inputs[key].codes)

    @cached_property
    def _total_hash(self) -> Words:
        return sum(map(self._hashes, self.inputs), np.zeros(len(self), np.uint64))

    @cached_property
    def _short_hashes(self) -> tuple[dict[Any, NDArray[np.uint32]], NDArray[np.uint32]]:
        parts = {
            key: self._words[key].astype(np.uint32).take(values.codes)
            for key, values in self.inputs.items()
        }
        return parts, sum(parts.values(), np.zeros(len(self), np.uint32))


def _taken(inputs: Mapping[Any, Numbered], chosen: NDArray[Any]) -> dict[Any, Numbered]:
    return {key: Numbered(codes[chosen], size) for key, (codes, size) in inputs.items()}
