"""Best-first search for the smallest hierarchy: attributes, mergers, shape, cardinalities, tables.

Every hierarchy that could beat the best one is covered by a waiting task, whose bound is at most
its cells. So the lowest waiting bound is a valid bound whenever the search stops.
"""

import heapq
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np

from gapless.exact.hierarchy.leaves import Leaves
from gapless.exact.hierarchy.projection import Projection
from gapless.exact.hierarchy.tables import UndecidedError, drafted
from gapless.exact.hierarchy.trees import Tree
from gapless.heuristics.hierarchy.draft import MAX_CELLS, finish
from gapless.problems.budget import Budget
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.problems.incumbent import Incumbent

Attributes = tuple[int, ...]

_FIRST_CONFLICTS = 20_000
_CLASHES_COMPARED = 200


class Search:
    def __init__(self, problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
        self.problem, self.best, self.budget = problem, best, budget
        self.leaves = Leaves(problem)
        self.proof = "the cardinalities of the attributes needed"
        self._waiting: list[tuple[int, int, Callable[[int], None]]] = []
        # Among equal bounds the newest task goes first, which reaches whole trees soonest.
        self._order = count(0, -1)
        self._seen: set[Tree] = set()
        self._wait(1, self._start)

    @property
    def ceiling(self) -> int:
        """Hierarchies with this many cells are of no interest."""
        return min(int(self.best.value or MAX_CELLS), MAX_CELLS)

    def step(self) -> bool:
        """Do one task, and report the bound. Returns whether there is more to do."""
        bound, _, task = heapq.heappop(self._waiting)
        try:
            task(bound)
        except _TooWideError:
            return False
        # A task that was stopped may have left work unqueued.
        if self.budget.stopped:
            return False
        bound = min(self._waiting[0][0], self.ceiling) if self._waiting else self.ceiling
        self.best.prove(bound, self.proof)
        return bound < self.ceiling and not self.budget.expired()

    def _wait(self, bound: int, task: Callable[[int], None]) -> None:
        if bound < self.ceiling:
            heapq.heappush(self._waiting, (bound, next(self._order), task))

    def _start(self, _: int) -> None:
        examples = self.problem.examples
        varying = [index for index in self.leaves.free if self.leaves.size(index) > 1]
        needed = tuple(
            index
            for index in varying
            if not self.budget.expired()
            and not examples.determined_by(key for key in examples.inputs if key != index)
        )
        # In a complete table the other attributes have no effect, and serve only as idle inputs.
        optional = () if examples.complete else tuple(a for a in varying if a not in needed)
        self._wait(self.leaves.floor(needed), partial(self._choose_attributes, needed, optional))

    def _choose_attributes(self, used: Attributes, optional: Attributes, bound: int) -> None:
        """Covers the trees over `used` and any of `optional`."""
        examples, keys = self.problem.examples, sorted([*used, *self.leaves.bound])
        clashes = examples.clashes(examples.numbered(keys))
        additions = optional
        if not len(clashes):
            projection = Projection(examples.on(keys), self.budget)
            self._wait(bound, partial(self._choose_mergers, projection, used, ()))
        elif optional:
            # Some attribute must tell two clashing examples apart.
            pairs = clashes[:: len(clashes) // _CLASHES_COMPARED + 1]
            values = np.array([examples.inputs[index].codes[pairs] for index in optional])
            differs = values[..., 0] != values[..., 1]
            fewest = differs[:, differs.sum(axis=0).argmin()]
            additions = tuple(optional[place] for place in np.flatnonzero(fewest))
        for addition in additions:
            optional = tuple(index for index in optional if index != addition)
            more = (*used, addition)
            self._wait(self.leaves.floor(more), partial(self._choose_attributes, more, optional))

    def _choose_mergers(
        self, projection: Projection, used: Attributes, merged: Attributes, bound: int
    ) -> None:
        """Covers the trees that merge the values of `merged`, and of any later attributes."""
        if merged and projection.least(merged[-1:]) >= self.leaves.size(merged[-1]):
            return
        leaves = self.leaves.all(used, self.leaves.mergers(used, merged) or [], projection.least)
        if len(leaves) > projection.most_leaves:
            raise _TooWideError
        for index in used[used.index(merged[-1]) + 1 :] if merged else used:
            more = (*merged, index)
            mergeable = self.leaves.size(index) > 2 and len(leaves) > 1
            if mergeable and (mergers := self.leaves.mergers(used, more)):
                task = partial(self._choose_mergers, projection, used, more)
                self._wait(self.leaves.floor(used, mergers), task)
        shapes = projection.shapes(leaves, bound, self.ceiling)
        self._wait(bound, partial(self._choose_shape, projection, shapes))

    def _choose_shape(
        self, projection: Projection, shapes: Iterator[Tree | int], bound: int
    ) -> None:
        self.proof = "the subset dynamic program"
        if (found := next(shapes, None)) is not None:
            bound = found if isinstance(found, int) else bound
            self._wait(bound, partial(self._choose_shape, projection, shapes))
        if isinstance(found, Tree):
            self._wait(found.cells, partial(self._fit, projection, found, _FIRST_CONFLICTS))

    def _fit(self, projection: Projection, tree: Tree, conflicts: int, bound: int) -> None:
        """Covers the trees of this shape with these cardinalities or larger ones."""
        try:
            suspects = projection.suspects(tree, conflicts)
        except UndecidedError:
            self._wait(bound, partial(self._fit, projection, tree, 8 * conflicts))
            return
        if suspects is None:
            tables = projection.tables(tree.below, conflicts) or {}
            self.best.offer(finish(self.problem, drafted(tree, tables, projection.examples)))
            return
        for suspect in suspects:
            # More values than cells cannot help, until an input has more values.
            if suspect.cardinality < suspect.combinations:
                wider = tree.widened(suspect)
                if wider.cells < self.ceiling and wider not in self._seen:
                    self._seen.add(wider)
                    self._wait(wider.cells, partial(self._fit, projection, wider, _FIRST_CONFLICTS))


class _TooWideError(Exception):
    """The subsets of the attributes are too many, so the bound can rise no further."""


def search(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
    running = Search(problem, best, budget)
    while running.step():
        pass
