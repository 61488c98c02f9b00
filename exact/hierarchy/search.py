"""Best-first search for the smallest hierarchy: attributes, mergers, shape, cardinalities, tables.

Every hierarchy that could beat the best one is covered by a waiting task, whose bound is at most
its cells. So the lowest waiting bound is a valid bound whenever the search stops.
"""

import heapq
from collections.abc import Callable
from functools import cached_property, partial
from itertools import count

import numpy as np

from gapless.exact.hierarchy.leaves import Leaves
from gapless.exact.hierarchy.projection import Projection
from gapless.exact.hierarchy.shapes import Shapes
from gapless.exact.hierarchy.tables import drafted, pass_cost
from gapless.exact.hierarchy.trees import Tree, concept
from gapless.exact.turns import MILLISECOND, Work, run
from gapless.heuristics.hierarchy.draft import MAX_CELLS, finish
from gapless.problems.budget import Budget
from gapless.problems.data import Bools, Codes
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.problems.incumbent import Incumbent

Attributes = tuple[int, ...]
# A task is given its bound. It yields its costs, and queues tasks for all that it leaves open.
Task = Callable[[int], Work]

_METHODS = (
    "the cardinalities of the attributes needed",
    "the subset dynamic program",
    "the subset dynamic program and SAT",
)
_CLASHES_COMPARED = 200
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
        self._method = 0
        self._waiting: list[tuple[int, int, Task]] = []
        # Among equal bounds the newest task goes first, which reaches whole trees soonest.
        self._order = count(0, -1)
        self._seen: set[Tree] = set()
        self._too_wide = False
        self._needed: Attributes = ()
        self._free_passes = _FREE_COST // pass_cost(problem.examples)
        self._note_needed(self.leaves.varying[: self._free_passes])

    @property
    def ceiling(self) -> int:
        """Hierarchies with this many cells are of no interest."""
        return min(int(self.best.value or MAX_CELLS), MAX_CELLS)

    def work(self) -> Work:
        self._wait(1, self._start)
        while self._waiting and self._waiting[0][0] < self.ceiling:
            bound, _, task = heapq.heappop(self._waiting)
            self.best.prove(bound, _METHODS[self._method])
            yield from task(bound)
            # Then the task has left something open without queueing it.
            if self._too_wide or self.budget.stopped:
                return
        self.best.prove(self.ceiling, _METHODS[self._method])

    def _wait(self, bound: int, task: Task) -> None:
        if bound < self.ceiling:
            heapq.heappush(self._waiting, (bound, next(self._order), task))

    def _note_needed(self, attributes: list[int]) -> None:
        """Keep those that every hierarchy uses, and prove the cells that this takes."""
        self._needed += tuple(filter(self.problem.examples.needs, attributes))
        self.best.prove(min(self.leaves.floor(self._needed), self.ceiling), _METHODS[0])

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
        self._wait(self.leaves.floor(needed), partial(self._choose_attributes, needed, optional))

    def _choose_attributes(self, used: Attributes, optional: Bools, bound: int) -> Work:
        """Covers the trees over `used` and any attributes that are `optional`."""
        examples, keys = self.problem.examples, sorted([*used, *self.leaves.bound])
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
            floor = self.leaves.floor(more if is_enough[addition] else (*more, smallest))
            self._wait(floor, partial(self._choose_attributes, more, optional))
        yield pass_cost(examples)

    @cached_property
    def _codes(self) -> Codes:
        return np.stack([values.codes for values in self.problem.examples.inputs.values()], axis=1)

    def _choose_mergers(
        self, projection: Projection, used: Attributes, merged: Attributes, bound: int
    ) -> Work:
        """Covers the trees that merge the values of `merged`, and of any later attributes."""
        yield pass_cost(projection.examples)
        if merged and projection.least(merged[-1:]) >= self.leaves.size(merged[-1]):
            return
        leaves = self.leaves.all(used, self.leaves.mergers(used, merged) or [], projection.least)
        self._too_wide = len(leaves) > projection.most_leaves
        for index in used[used.index(merged[-1]) + 1 :] if merged else used:
            more = (*merged, index)
            mergeable = self.leaves.size(index) > 2 and len(leaves) > 1
            if mergeable and (mergers := self.leaves.mergers(used, more)):
                task = partial(self._choose_mergers, projection, used, more)
                self._wait(self.leaves.floor(used, mergers), task)
        if len(leaves) < 2:
            root = leaves[0] if self.problem.fixed else concept(leaves, 2)
            self._wait(root.cells, partial(self._fit, projection, root))
        elif not self._too_wide:
            self._wait(bound, partial(self._choose_shape, Shapes(projection, leaves, self.ceiling)))

    def _choose_shape(self, shapes: Shapes, bound: int) -> Work:
        """Covers the shapes that have `bound` cells or more with their least cardinalities."""
        self._method = max(self._method, 1)
        for tree in (yield from shapes.with_cells(bound)):
            if tree.cells == bound:
                yield from self._fit(shapes.projection, tree, bound)
            if self.ceiling <= bound:
                return
            yield _TASK_COST
        self._wait(max(bound + 1, shapes.fewest_cells), partial(self._choose_shape, shapes))

    def _fit(self, projection: Projection, tree: Tree, _: int) -> Work:
        """Covers the trees of this shape with these cardinalities or larger ones."""
        yield _TASK_COST
        if (suspects := (yield from projection.suspects(tree))) is None:
            tables = projection.tables[tree.below] or {}
            self.best.offer(finish(self.problem, drafted(tree, tables, projection.examples)))
            return
        if not projection.examples.complete:
            self._method = 2
        for suspect in suspects:
            # More values than cells cannot help, until an input has more values.
            if suspect.cardinality < suspect.combinations:
                wider = tree.widened(suspect)
                if wider.cells < self.ceiling and wider not in self._seen:
                    self._seen.add(wider)
                    self._wait(wider.cells, partial(self._fit, projection, wider))
