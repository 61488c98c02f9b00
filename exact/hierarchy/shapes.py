"""The shapes of trees over some leaves, by their cells at the least cardinalities."""

from collections.abc import Generator, Iterator, Sequence
from functools import cached_property

import numpy as np

from gapless.exact.hierarchy.leaves import share
from gapless.exact.hierarchy.program import Program, sums_over_subsets
from gapless.exact.hierarchy.projection import Projection
from gapless.exact.hierarchy.tables import pass_cost
from gapless.exact.hierarchy.trees import Tree
from gapless.problems.data import Ints


class Shapes:
    """On a partial table, a subset's cardinality counts as 2 until a tree in reach could use it."""

    def __init__(self, projection: Projection, leaves: Sequence[Tree], ceiling: int) -> None:
        self.projection = projection
        self._program = Program(leaves, ceiling)
        self._unknown = np.bitwise_count(np.arange(2 ** len(leaves))) > 1
        self._unknown[-1] = self._solved = False
        if (least := projection.all_least(leaves)) is not None:
            self._program.cardinalities[self._unknown] = least[self._unknown]
            self._unknown[:] = False

    @property
    def fewest_cells(self) -> int:
        return int(self._program.cells[-1])

    def with_cells(self, most: int) -> Generator[int, None, Iterator[Tree]]:
        """Yields its costs, and returns the trees of at most `most` cells, or none if stopped."""
        program = self._program
        while True:
            if not self._solved:
                self._solved = program.solve(self.projection.budget)
                yield 20_000 + 3 * 3 ** len(program.leaves)
                if not self._solved:
                    return iter(())
            wanted = np.flatnonzero(self._unknown & (program.cells + self._outside <= most))
            if not len(wanted):
                return program.trees(most)
            # Small subsets go first, as their bounds put many large ones out of reach.
            sizes = np.bitwise_count(wanted)
            for subset in wanted[sizes == sizes.min()].tolist():
                chosen = [leaf for index, leaf in enumerate(program.leaves) if subset >> index & 1]
                least = self.projection.least([a for leaf in chosen for a in leaf.attributes()])
                program.cardinalities[subset], self._unknown[subset] = least, False
                self._solved &= least == 2
                yield pass_cost(self.projection.examples)

    @cached_property
    def _outside(self) -> Ints:
        """Above a subset's concept, the other leaves cost at least their shares."""
        return sums_over_subsets([share(leaf) for leaf in self._program.leaves])[::-1]
