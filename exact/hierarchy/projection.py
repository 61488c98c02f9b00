"""The examples on the attributes that a tree uses, and all that is known about trees over them."""

from collections.abc import Generator, Sequence
from functools import cached_property

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.exact.hierarchy.column_counts import distinct_columns
from gapless.exact.hierarchy.skeletons import Skeleton
from gapless.exact.hierarchy.subset_dp import sums_over_subsets
from gapless.exact.hierarchy.tables import Tables, colored_tables, pass_cost, solved_tables
from gapless.heuristics.hierarchy.partitions import least_colors
from gapless.heuristics.hierarchy.row_hashes import SAMPLE_SIZE, sampled
from gapless.problems.hierarchy.examples import Examples

# The subset DP takes 3^leaves steps. A partial table makes it run many times.
MOST_LEAVES_COMPLETE = 22
MOST_LEAVES_PARTIAL = 16


class Projection:
    def __init__(self, examples: Examples, budget: Budget) -> None:
        self.examples, self.budget = examples, budget
        self._least: dict[tuple[tuple[int, ...], bool], int] = {}
        self.tables: dict[tuple[Skeleton, ...], Tables | None] = {(): {}}

    @property
    def most_leaves(self) -> int:
        return MOST_LEAVES_COMPLETE if self._counted else MOST_LEAVES_PARTIAL

    def least_values(self, attributes: Sequence[int], whole: bool = False) -> int:
        """A concept over these attributes colors their conflict graph, however it is built.

        Of a large partial table only a sample is looked at, unless the `whole` is asked for.
        """
        if self._counted:
            return max(2, int(self._column_counts[self._mask(attributes)]))
        bound, whole = tuple(sorted(attributes)), whole or len(self.examples) <= SAMPLE_SIZE
        if (bound, whole) not in self._least:
            examples = self.examples if whole else sampled(self.examples, bound)
            self._least[bound, whole] = max(2, least_colors(examples, bound))
        return self._least[bound, whole]

    def all_least_values(self, leaves: Sequence[Skeleton]) -> Ints | None:
        """`least_values` for every subset of some leaves, if that is quick and exact."""
        if not self._counted:
            return None
        masks = sums_over_subsets([self._mask(leaf.attributes()) for leaf in leaves])
        return np.maximum(2, self._column_counts[masks])

    def conflict_set(
        self, tree: Skeleton, is_root: bool = True
    ) -> Generator[int, None, list[Skeleton] | None]:
        """Concepts of which one needs another value, or None if the tree has tables.

        Subtrees come first: they recur in many trees, and their failure has a smaller conflict set.
        """
        for source in tree.below:
            if (found := (yield from self.conflict_set(source, is_root=False))) is not None:
                return found
        if needless := tree.needless_input():
            return [*needless.below, *(other for other in tree.below if other is not needless)]
        if self._counted and not is_root:
            return None
        forest = tree.below if is_root else (tree,)
        if forest not in self.tables:
            if not is_root and tree.cardinality < self.least_values(tree.attributes(), whole=True):
                return [tree]
            tables = colored_tables(self.examples, forest)
            yield 3 * pass_cost(self.examples)
            if tables is None and not self.examples.complete:
                tables = yield from solved_tables(self.examples, forest)
            self.tables[forest] = tables
        if self.tables[forest] is None:
            return [concept for source in forest for concept in source.concepts()]
        return None

    @cached_property
    def _counted(self) -> bool:
        return self.examples.complete and len(self.examples.inputs) <= MOST_LEAVES_COMPLETE

    @cached_property
    def _column_counts(self) -> Ints:
        return distinct_columns(self.examples, self.budget)

    def _mask(self, attributes: Sequence[int]) -> int:
        return sum(1 << bit for bit, key in enumerate(self.examples.inputs) if key in attributes)
