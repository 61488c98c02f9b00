"""The examples on the attributes that a tree uses, and all that is known about trees over them."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from gapless.exact.hierarchy.columns import distinct_columns
from gapless.exact.hierarchy.leaves import share
from gapless.exact.hierarchy.program import Program, sums_over_subsets
from gapless.exact.hierarchy.tables import Tables, colored_tables, solved_tables
from gapless.exact.hierarchy.trees import Tree, concept
from gapless.heuristics.hierarchy.partitions import least_colors
from gapless.problems.budget import Budget
from gapless.problems.data import Ints
from gapless.problems.hierarchy.examples import Examples

MOST_LEAVES_COMPLETE = 22
MOST_LEAVES_PARTIAL = 16


class Projection:
    def __init__(self, examples: Examples, budget: Budget) -> None:
        self.examples, self.budget = examples, budget
        self._least: dict[frozenset[int], int] = {}
        self._tables: dict[tuple[Tree, ...], Tables | None] = {(): {}}

    @property
    def most_leaves(self) -> int:
        return MOST_LEAVES_COMPLETE if self._counted else MOST_LEAVES_PARTIAL

    def least(self, attributes: Sequence[int]) -> int:
        """A concept over these attributes colors their conflict graph, however it is built."""
        if self._counted:
            return max(2, int(self._column_counts[self._mask(attributes)]))
        if (key := frozenset(attributes)) not in self._least:
            self._least[key] = max(2, least_colors(self.examples, tuple(attributes)))
        return self._least[key]

    def shapes(self, leaves: Sequence[Tree], cells: int, ceiling: int) -> Iterator[Tree | int]:
        """Trees with their least cardinalities, from `cells` on in order of cells.

        Numbers in between say that no tree to come has fewer cells.
        """
        if len(leaves) < 2:
            yield leaves[0] if leaves and leaves[0].inputs else concept(leaves, 2)
            return
        program = Program(leaves, ceiling)
        unknown = np.bitwise_count(np.arange(len(program.cells))) > 1
        unknown[-1] = False
        if self._counted:
            masks = sums_over_subsets([self._mask(leaf.attributes()) for leaf in leaves])
            program.cardinalities[unknown] = np.maximum(2, self._column_counts[masks[unknown]])
            unknown[:] = False
        solved = program.solve(self.budget)
        while solved and self._refine(program, unknown, cells):
            yield from (tree for tree in program.trees(cells) if tree.cells == cells)
            cells = max(cells + 1, int(program.cells[-1]))
            yield cells

    def suspects(self, tree: Tree, conflicts: int, is_root: bool = True) -> list[Tree] | None:
        """Concepts of which one needs another value, or None if the tree has tables.

        Subtrees come first: they recur in many trees, and their failure has fewer suspects.
        """
        for source in tree.below:
            if (found := self.suspects(source, conflicts, is_root=False)) is not None:
                return found
        if needless := tree.needless_input():
            return [*needless.below, *(other for other in tree.below if other is not needless)]
        if self._counted and not is_root:
            return None
        forest = tree.below if is_root else (tree,)
        if self.tables(forest, conflicts) is None:
            return [concept for source in forest for concept in source.concepts()]
        return None

    def tables(self, forest: tuple[Tree, ...], conflicts: int) -> Tables | None:
        if forest not in self._tables:
            tables = colored_tables(self.examples, forest)
            if tables is None and not self.examples.complete:
                tables = solved_tables(self.examples, forest, conflicts, self.budget)
            self._tables[forest] = tables
        return self._tables[forest]

    def _refine(self, program: Program, unknown: Ints, cells: int) -> bool:
        """Bound the cardinality of each subset that a tree of `cells` can have, small ones first.

        Outside a subset, the other leaves cost at least their shares.
        """
        leaves = program.leaves
        outside = sums_over_subsets([share(leaf) for leaf in leaves])[::-1]
        while len(wanted := np.flatnonzero(unknown & (program.cells + outside <= cells))):
            sizes = np.bitwise_count(wanted)
            for subset in wanted[sizes == sizes.min()].tolist():
                if self.budget.expired():
                    return False
                chosen = [leaf for index, leaf in enumerate(leaves) if subset >> index & 1]
                attributes = [attribute for leaf in chosen for attribute in leaf.attributes()]
                program.cardinalities[subset], unknown[subset] = self.least(attributes), False
            if not program.solve(self.budget):
                return False
        return True

    @cached_property
    def _counted(self) -> bool:
        return self.examples.complete and len(self.examples.inputs) <= MOST_LEAVES_COMPLETE

    @cached_property
    def _column_counts(self) -> Ints:
        return distinct_columns(self.examples, self.budget)

    def _mask(self, attributes: Sequence[int]) -> int:
        return sum(1 << bit for bit, key in enumerate(self.examples.inputs) if key in attributes)
