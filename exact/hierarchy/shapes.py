"""The shapes of trees over some leaves, by their cells at the least cardinalities."""

from collections.abc import Generator, Iterator, Sequence
from functools import cached_property

import numpy as np

from gapless.core.data import Ints
from gapless.exact.hierarchy.leaves import share
from gapless.exact.hierarchy.projection import Projection
from gapless.exact.hierarchy.skeletons import Skeleton
from gapless.exact.hierarchy.subset_dp import SubsetDP, sums_over_subsets
from gapless.exact.hierarchy.tables import pass_cost


class Shapes:
    """On a partial table, a subset's cardinality counts as 2 until a tree in reach could use it."""

    def __init__(self, projection: Projection, leaves: Sequence[Skeleton], cutoff: int) -> None:
        self.projection = projection
        self._dp = SubsetDP(leaves, cutoff)
        self._unknown = np.bitwise_count(np.arange(2 ** len(leaves))) > 1
        self._unknown[-1] = self._solved = False
        if (least := projection.all_least_values(leaves)) is not None:
            self._dp.cardinalities[self._unknown] = least[self._unknown]
            self._unknown[:] = False

    @property
    def fewest_cells(self) -> int:
        return int(self._dp.cells[-1])

    def with_cells(self, most: int) -> Generator[int, None, Iterator[Skeleton]]:
        """Yields its costs, and returns the trees of at most `most` cells, or none if stopped."""
        dp = self._dp
        while True:
            if not self._solved:
                self._solved = dp.solve(self.projection.budget)
                yield dp.cost
                if not self._solved:
                    return iter(())
            wanted = np.flatnonzero(self._unknown & (dp.cells + self._outside <= most))
            if not len(wanted):
                return dp.trees(most)
            # Small subsets go first, as their bounds put many large ones out of reach.
            sizes = np.bitwise_count(wanted)
            for subset in wanted[sizes == sizes.min()].tolist():
                chosen = [leaf for index, leaf in enumerate(dp.leaves) if subset >> index & 1]
                attributes = [index for leaf in chosen for index in leaf.attributes()]
                least = self.projection.least_values(attributes)
                dp.cardinalities[subset], self._unknown[subset] = least, False
                self._solved &= least == 2
                yield pass_cost(self.projection.examples)

    @cached_property
    def _outside(self) -> Ints:
        """Above a subset's concept, the other leaves cost at least their shares."""
        return sums_over_subsets([share(leaf) for leaf in self._dp.leaves])[::-1]
