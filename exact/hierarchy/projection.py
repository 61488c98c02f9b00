"""The examples on the attributes that a tree uses, and the facts about trees over them."""

from collections.abc import Generator, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gapless.core.data import Ints
from gapless.exact.hierarchy.column_counts import counting_cost, distinct_columns
from gapless.exact.hierarchy.leaves import Attributes
from gapless.exact.hierarchy.skeletons import Skeleton
from gapless.exact.hierarchy.subset_dp import sums_over_subsets
from gapless.exact.hierarchy.tables import Tables, colored_tables, pass_cost, solved_tables
from gapless.heuristics.hierarchy.partitions import least_colors
from gapless.heuristics.hierarchy.row_hashes import SAMPLE_SIZE, sampled
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.fixed import fixed_attributes
from gapless.problems.hierarchy.problem import Decomposition
from gapless.search.turn import Turn

# The subset DP takes 3^leaves steps. A partial table makes it run many times.
MOST_LEAVES_COMPLETE = 22
MOST_LEAVES_PARTIAL = 16
# A worker keeps projections of about so many examples in all, which take some 200 MB.
_EXAMPLES_KEPT = 4_000_000
# About the nanoseconds that an example takes when a sample is drawn.
_SAMPLING_COST = 3


class Awaited(NamedTuple):
    """A fact that this turn has to leave to another."""

    key: Hashable


class Projection:
    """One task's view. The key of a fact names its kind and the free attributes `used`."""

    def __init__(self, problem: Decomposition, used: Attributes, turn: Turn) -> None:
        def project(used: Attributes) -> Examples:
            return problem.examples.on(sorted([*used, *fixed_attributes(problem.fixed)]))

        kept = 2 + _EXAMPLES_KEPT // len(problem.examples)
        self.examples = turn.shared("projections", None, lambda: lru_cache(kept)(project))(used)
        self.problem, self.used, self.turn = problem, used, turn
        # Whether the columns of every subset are counted, which makes all least values exact.
        self.is_counted = (
            self.examples.complete and len(self.examples.inputs) <= MOST_LEAVES_COMPLETE
        )
        # Whether to make sure that no other worker solves the same subtree.
        self._must_ask = not self.is_counted

    @property
    def most_leaves(self) -> int:
        return MOST_LEAVES_COMPLETE if self.is_counted else MOST_LEAVES_PARTIAL

    def least_values(self, attributes: Sequence[int], whole: bool = False) -> int:
        """A concept over these attributes colors their conflict graph, however it is built.

        Of a large partial table only a sample is looked at, unless the `whole` is asked for.
        """
        if self.is_counted:
            return max(2, int(self._column_counts()[self._mask(attributes)]))
        key = "least values", self.used, tuple(sorted(attributes)), whole
        if key not in self.turn.known:
            self.turn.learn(key, self._clique_size(attributes, whole))
        return int(self.turn.known[key])

    def subset_values(self, leaves: Sequence[Skeleton]) -> Ints:
        """`least_values` for each subset of the leaves, or 0 where it is not known yet."""
        if self.is_counted:
            masks = sums_over_subsets([self._mask(leaf.attributes()) for leaf in leaves])
            return np.maximum(2, self._column_counts()[masks], dtype=np.int64)
        known = self.turn.known.get(("subset values", self.used))
        return np.zeros(2 ** len(leaves), np.int64) if known is None else known.astype(np.int64)

    def learn_subset_values(self, leaves: Sequence[Skeleton], subsets: Sequence[int]) -> None:
        """They are one fact, as there are thousands. Mergers do not change them."""
        values, attributes = self.subset_values(leaves), [leaf.attributes() for leaf in leaves]
        for subset in subsets:
            if not values[subset] and not self.turn.budget.expired():
                chosen = [a for bit, own in enumerate(attributes) if subset >> bit & 1 for a in own]
                values[subset] = self._clique_size(chosen, whole=False)
        self.turn.learn(("subset values", self.used), _compact(values))

    @property
    def subset_cost(self) -> int:
        """About the nanoseconds that one subset's value takes."""
        if len(self.examples) <= SAMPLE_SIZE:
            return pass_cost(self.examples)
        return 2 * pass_cost(self.examples, SAMPLE_SIZE) + _SAMPLING_COST * len(self.examples)

    def conflict_set(
        self, tree: Skeleton, is_root: bool = True
    ) -> Generator[int, None, list[Skeleton] | Awaited | None]:
        """Concepts of which one needs another value, or None if the tree has tables.

        Subtrees come first: they recur in many trees, and their failure has a smaller conflict set.
        """
        below = tree.below
        for source in below:
            if (found := (yield from self.conflict_set(source, is_root=False))) is not None:
                return found
        if needless := tree.needless_input():
            return [*needless.below, *(other for other in below if other is not needless)]
        forest = below if is_root else (tree,)
        if not forest or (self.is_counted and not is_root):
            return None
        if (key := ("tables", self.used, forest)) not in self.turn.known:
            if self._must_ask and not self.turn.holds(key):
                return Awaited(key)
            # Few subtrees have tables. A tree that goes on may be the best, so it waits no more.
            self._must_ask = False
            is_sampled = not is_root and len(self.examples) > SAMPLE_SIZE
            if is_sampled and tree.cardinality < self.least_values(tree.attributes(), whole=True):
                return [tree]
            tables = colored_tables(self.examples, forest)
            self.turn.spend(4 * pass_cost(self.examples))
            if tables is None and not self.examples.complete:
                tables = yield from solved_tables(self.examples, forest)
            self.turn.learn(key, tables and [tables[concept] for concept in _concepts(forest)])
        return _concepts(forest) if self.turn.known[key] is None else None

    def tables(self, tree: Skeleton) -> Tables:
        """Those below the root of a tree that has no conflict set."""
        tables = self.turn.known["tables", self.used, tree.below] if tree.below else []
        return dict(zip(_concepts(tree.below), tables, strict=True))

    def _clique_size(self, attributes: Sequence[int], whole: bool) -> int:
        bound = tuple(sorted(attributes))
        self.turn.spend(pass_cost(self.examples) if whole else self.subset_cost)
        examples = self.examples if whole else sampled(self.examples, bound)
        return max(2, least_colors(examples, bound))

    def _column_counts(self) -> Ints:
        if (key := ("column counts", self.used)) not in self.turn.known:
            self.turn.learn(key, _compact(distinct_columns(self.examples, self.turn.budget)))
            self.turn.spend(counting_cost(self.examples))
        counts: Ints = self.turn.known[key]
        return counts

    def _mask(self, attributes: Sequence[int]) -> int:
        return sum(1 << bit for bit, key in enumerate(self.examples.inputs) if key in attributes)


def _concepts(forest: Sequence[Skeleton]) -> list[Skeleton]:
    return [concept for tree in forest for concept in tree.concepts()]


def _compact(values: Ints) -> Ints:
    return values.astype(np.min_scalar_type(values.max()))
