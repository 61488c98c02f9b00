"""Best-first search for the smallest hierarchy: attributes, mergers, shape, cardinalities, tables.

Every hierarchy that could beat the best one is covered by a waiting task, whose bound is at most
its cells. So the lowest waiting bound is a valid bound whenever the search stops.
"""

import heapq
from collections.abc import Callable
from functools import cached_property, partial
from itertools import count

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools, Codes
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy.leaves import Leaves
from gapless.exact.hierarchy.projection import Projection
from gapless.exact.hierarchy.shapes import Shapes
from gapless.exact.hierarchy.skeletons import Skeleton, joined
from gapless.exact.hierarchy.tables import drafted, pass_cost
from gapless.exact.turns import MILLISECOND, Work, run
from gapless.heuristics.hierarchy.draft import MAX_CELLS, finish
from gapless.heuristics.hierarchy.row_hashes import is_needed
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

Attributes = tuple[int, ...]
# A task is given its bound. It yields its costs, and queues tasks for all that it leaves open.
Task = Callable[[int], Work]

_BY_ATTRIBUTES = "the cardinalities of the attributes needed"
_BY_SUBSET_DP = "the subset dynamic program"
_BY_SAT = "the subset dynamic program and SAT"
# The search branches on the clash that the fewest attributes resolve, among about so many.
_CLASHES_COMPARED = 200
# About the nanoseconds that a task takes beside its passes over the examples.
_TASK_COST = 30_000
# Telling whether an attribute is needed takes a pass over the examples. For a first bound, passes
# of this cost in all are made even after a stop.
_FREE_COST = 100 * MILLISECOND


def search(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
    if not problem.relaxed:
        run(Search(problem, best, budget).work(), budget)


class Search:
    def __init__(self, problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
        self.problem, self.best, self.budget = problem, best, budget
        self.leaves = Leaves(problem)
        self._proof = _BY_ATTRIBUTES
        self._waiting: list[tuple[int, int, Task]] = []
        # Among equal bounds the newest task goes first, which reaches whole trees soonest.
        self._order = count(0, -1)
        self._seen: set[Skeleton] = set()
        self._too_wide = False
        self._needed: Attributes = ()
        self._free_passes = _FREE_COST // pass_cost(problem.examples)
        self._note_needed(self.leaves.varying[: self._free_passes])

    @property
    def cutoff(self) -> int:
        """Hierarchies with this many cells are of no interest."""
        return min(int(self.best.value or MAX_CELLS), MAX_CELLS)

    def work(self) -> Work:
        self._wait(1, self._start)
        while self._waiting and self._waiting[0][0] < self.cutoff:
            bound, _, task = heapq.heappop(self._waiting)
            self.best.prove(bound, self._proof)
            yield from task(bound)
            # Then the task has left something open without queueing it.
            if self._too_wide or self.budget.stopped:
                return
        self.best.prove(self.cutoff, self._proof)

    def _wait(self, bound: int, task: Task) -> None:
        if bound < self.cutoff:
            heapq.heappush(self._waiting, (bound, next(self._order), task))

    def _note_needed(self, attributes: list[int]) -> None:
        """Keep those that every hierarchy uses, and prove the cells that this takes."""
        self._needed += tuple(each for each in attributes if is_needed(self.problem.examples, each))
        self.best.prove(min(self.leaves.lower_bound(self._needed), self.cutoff), _BY_ATTRIBUTES)

    def _start(self, _: int) -> Work:
        examples = self.problem.examples
        varying = self.leaves.varying
        for place, index in enumerate(varying):
            if place >= self._free_passes:
                self._note_needed([index])
            yield _TASK_COST
        needed = self._needed
        # In a complete table the other attributes have no effect, and serve only as idle inputs.
        optional = np.zeros(self.problem.size, np.bool_)
        optional[[index for index in varying if index not in needed]] = not examples.complete
        self._wait(
            self.leaves.lower_bound(needed), partial(self._choose_attributes, needed, optional)
        )

    def _choose_attributes(self, used: Attributes, optional: Bools, bound: int) -> Work:
        """Covers the trees over `used` and any attributes that are `optional`."""
        examples, keys = self.problem.examples, sorted([*used, *self.leaves.in_fixed])
        clashes = examples.clashes(examples.numbered(keys))
        pairs = self._codes[clashes[:: len(clashes) // _CLASHES_COMPARED + 1].T]
        separates = (pairs[0] != pairs[1]) & optional
        if len(clashes):
            # Some attribute must tell two clashing examples apart.
            additions = separates[separates.sum(axis=1).argmin()]
        else:
            additions, projection = optional, Projection(examples.on(keys), self.budget)
            self._wait(bound, partial(self._choose_mergers, projection, used, ()))
        # An addition that leaves a clash needs one more, which costs no less than the smallest.
        is_enough, smallest = separates.all(axis=0), next(iter(self.leaves.varying), -1)
        for addition in np.flatnonzero(additions).tolist():
            more, optional = (*used, addition), optional.copy()
            optional[addition] = False
            lower_bound = self.leaves.lower_bound(
                more if is_enough[addition] else (*more, smallest)
            )
            self._wait(lower_bound, partial(self._choose_attributes, more, optional))
        yield pass_cost(examples)

    @cached_property
    def _codes(self) -> Codes:
        return np.stack([values.codes for values in self.problem.examples.inputs.values()], axis=1)

    def _choose_mergers(
        self, projection: Projection, used: Attributes, merged: Attributes, bound: int
    ) -> Work:
        """Covers the trees that merge the values of `merged`, and of any later attributes."""
        yield pass_cost(projection.examples)
        if merged and projection.least_values(merged[-1:]) >= self.leaves.size(merged[-1]):
            return
        leaves = self.leaves.all(
            used, self.leaves.mergers(used, merged) or [], projection.least_values
        )
        self._too_wide = len(leaves) > projection.most_leaves
        for index in used[used.index(merged[-1]) + 1 :] if merged else used:
            more = (*merged, index)
            mergeable = self.leaves.size(index) > 2 and len(leaves) > 1
            if mergeable and (mergers := self.leaves.mergers(used, more)):
                task = partial(self._choose_mergers, projection, used, more)
                self._wait(self.leaves.lower_bound(used, mergers), task)
        if len(leaves) < 2:
            root = leaves[0] if self.problem.fixed else joined(leaves, 2)
            self._wait(root.cells, partial(self._fit, projection, root))
        elif not self._too_wide:
            self._wait(bound, partial(self._choose_shape, Shapes(projection, leaves, self.cutoff)))

    def _choose_shape(self, shapes: Shapes, bound: int) -> Work:
        """Covers the shapes that have `bound` cells or more with their least cardinalities."""
        if self._proof == _BY_ATTRIBUTES:
            self._proof = _BY_SUBSET_DP
        for tree in (yield from shapes.with_cells(bound)):
            if tree.cells == bound:
                yield from self._fit(shapes.projection, tree, bound)
            if self.cutoff <= bound:
                return
            yield _TASK_COST
        self._wait(max(bound + 1, shapes.fewest_cells), partial(self._choose_shape, shapes))

    def _fit(self, projection: Projection, tree: Skeleton, _: int) -> Work:
        """Covers the trees of this shape with these cardinalities or larger ones."""
        yield _TASK_COST
        if (conflict_set := (yield from projection.conflict_set(tree))) is None:
            tables = projection.tables[tree.below] or {}
            self.best.offer(finish(self.problem, drafted(tree, tables, projection.examples)))
            return
        if not projection.examples.complete:
            self._proof = _BY_SAT
        for concept in conflict_set:
            # More values than cells cannot help, until an input has more values.
            if concept.cardinality < concept.combinations:
                wider = tree.widened(concept)
                if wider.cells < self.cutoff and wider not in self._seen:
                    self._seen.add(wider)
                    self._wait(wider.cells, partial(self._fit, projection, wider))
