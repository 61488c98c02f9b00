"""A table of distinct examples, which decomposition rewrites step by step."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import Numbered, combine
from gapless.core.data import Floats
from gapless.problems.coloring.matrix import PartitionMatrix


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


def _taken(inputs: Mapping[Any, Numbered], chosen: NDArray[Any]) -> dict[Any, Numbered]:
    return {key: Numbered(codes[chosen], size) for key, (codes, size) in inputs.items()}
