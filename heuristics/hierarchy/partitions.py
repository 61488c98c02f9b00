"""HINT's choice of a partition: which inputs of a table become a new concept."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

from gapless.core.arrays import Numbered
from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.heuristics.coloring.hint import hint_colors
from gapless.heuristics.coloring.merging import expected_error, merge_columns
from gapless.heuristics.hierarchy.draft import is_attribute
from gapless.heuristics.hierarchy.row_hashes import in_company, is_sparse, sampled
from gapless.problems.coloring.matrix import PartitionMatrix
from gapless.problems.hierarchy.examples import Examples

# A table so wide that it has more bound sets than this is split by smaller ones.
MAX_CANDIDATES = 20_000
# The conflict graph of a matrix grows with the square of its columns.
MAX_COLUMNS = 10_000

Keys = tuple[Any, ...]


@dataclass(frozen=True)
class Settings:
    """`selection` is 'colors' or 'cells', and `colorer` stands in for HINT's own coloring.

    `m` is that of the m-estimate, which only a minimal-error decomposition uses.
    """

    bound_size: int = 3
    selection: str = "colors"
    colorer: Callable[[PartitionMatrix, Budget], Codes] | None = None
    m: float = 2.0


class Partition(NamedTuple):
    """`concept` has the new concept's value in each example, and `cells` those of G and H.

    `gain` is the fall in expected error for each example, in a minimal-error decomposition.
    """

    bound: Keys
    shared: Keys
    concept: Numbered
    cells: int
    gain: float


def is_narrow(examples: Examples, bound: Keys) -> bool:
    """Whether the partition matrix has few enough columns to color quickly."""
    return examples.cells(bound) <= MAX_COLUMNS or examples.numbered(bound).size <= MAX_COLUMNS


def _without_lone_rows(examples: Examples, bound: Keys) -> tuple[PartitionMatrix, Numbered]:
    """The matrix without most rows of one example, which neither join columns nor part them."""
    columns = examples.numbered(bound)
    chosen = in_company(examples, bound)
    kept = examples.subset(chosen)
    rows = kept.numbered(key for key in examples.inputs if key not in bound)
    kept_columns = Numbered(columns.codes[chosen], columns.size)
    return PartitionMatrix.of(rows, kept_columns, kept.labels, kept.counts), columns


def least_colors(examples: Examples, bound: Keys, shared: Keys = ()) -> int:
    """A lower bound: columns that conflict pairwise all need a color of their own."""
    matrix, _ = examples.matrix(bound, shared)
    if matrix.complete:
        return matrix.equal_columns.size
    if matrix.equal_columns.size > MAX_COLUMNS:
        return 1
    return len(greedy_clique(matrix.distinct_conflicts))


@dataclass
class Selector:
    """Ranks the partitions of one table, and of the tables G that it turns into."""

    settings: Settings
    budget: Budget
    overlap: int = 0
    noisy: bool = False
    # A disjoint split joins rows of the other matrices, so their columns keep all conflicts.
    _least_colors: dict[tuple[Keys, Keys], int] = field(default_factory=dict)

    def split(self, examples: Examples, bound: Keys, shared: Keys = ()) -> Partition:
        if not shared and is_sparse(examples, bound):
            matrix, columns = _without_lone_rows(examples, bound)
        else:
            matrix, columns = examples.matrix(bound, shared)
        gain = 0.0
        if self.noisy:
            m = self.settings.m
            colors = merge_columns(matrix, self.budget, m=m)
            gain = expected_error(matrix, m) - expected_error(matrix.merged(colors), m)
            gain = round(gain / examples.counts.sum(), 12)
        elif self.settings.colorer and not matrix.complete:
            colors = self.settings.colorer(matrix, self.budget)
        else:
            colors = hint_colors(matrix)
        concept = Numbered(colors[columns.codes], int(colors.max()) + 1)
        return Partition(
            bound, shared, concept, _cells(examples, bound, shared, concept.size), gain
        )

    def ranked(self, examples: Examples, below: float) -> Iterator[Partition]:
        """The partitions with fewer cells than `below`, the best first.

        Each waits at an optimistic rank, from a sample of its matrix, and is colored only at the
        front. Without noise that rank is a bound, so the order is that of coloring them all.
        """
        if self.overlap:
            self._least_colors.clear()
        waiting = []
        for place, (bound, shared) in enumerate(self._candidates(examples)):
            if self.budget.expired():
                return
            colors = self._least_colors.get((bound, shared), 2)
            rank = self._rank(colors, _cells(examples, bound, shared, colors), math.inf)
            waiting.append((rank, place, bound, shared, False))
        heapq.heapify(waiting)
        while waiting and not self.budget.expired():
            rank, place, bound, shared, examined = heapq.heappop(waiting)
            if rank[-1] >= below:
                continue
            if not examined:
                if not is_narrow(examples, bound):
                    continue
                rank = self._optimistic_rank(examples, bound, shared)
            else:
                partition = self.split(examples, bound, shared)
                rank = self._rank(partition.concept.size, partition.cells, partition.gain)
                if rank[-1] < below and (not waiting or (rank, place) < waiting[0][:2]):
                    yield partition
                    continue
            heapq.heappush(waiting, (rank, place, bound, shared, True))

    def _optimistic_rank(self, examples: Examples, bound: Keys, shared: Keys) -> tuple[float, ...]:
        if shared or not is_sparse(examples, bound):
            sample = sampled(examples, bound, shared)
        elif self.noisy:
            sample = examples
        else:
            # A plain sample of so sparse a matrix would hold hardly any conflict.
            sample = sampled(examples.subset(in_company(examples, bound)), bound)
        if self.noisy:
            partition = self.split(sample, bound, shared)
            return self._rank(partition.concept.size, partition.cells, partition.gain)
        colors = self._least_colors[bound, shared] = least_colors(sample, bound, shared)
        return self._rank(colors, _cells(examples, bound, shared, colors), 0.0)

    def _rank(self, colors: int, cells: int, gain: float) -> tuple[float, ...]:
        if self.noisy:
            return (-gain, cells)
        return (colors, cells) if self.settings.selection == "colors" else (cells,)

    def _candidates(self, examples: Examples) -> Iterator[tuple[Keys, Keys]]:
        keys = list(examples.inputs)
        for size in range(2, min(self.settings.bound_size, len(keys) - 1) + 1):
            overlaps = range(min(self.overlap, size - 1) + 1)
            count = math.comb(len(keys), size) * sum(math.comb(size, each) for each in overlaps)
            if size > 2 and count > MAX_CANDIDATES:
                return
            for bound in combinations(keys, size):
                attributes = [key for key in bound if is_attribute(key)]
                for overlap in overlaps:
                    yield from ((bound, shared) for shared in combinations(attributes, overlap))


def _cells(examples: Examples, bound: Keys, shared: Keys, colors: int) -> int:
    """The cells of H and G together."""
    columns = examples.cells(bound)
    return columns + colors * examples.combinations // columns * examples.cells(shared)
