"""The search, which raises the bound, in a race with walks that lower the best value."""

import math
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy.search import HierarchySearch
from gapless.exact.hierarchy.tables import pass_cost
from gapless.heuristics.hierarchy.hint import hint
from gapless.heuristics.hierarchy.rebuilding import PATIENCE, rebuilt
from gapless.problems.hierarchy.model import Concept, Hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.search.coordinator import run_search
from gapless.search.tasks import MILLISECOND, Expansion, Method, Open, Race, Task
from gapless.search.turn import Turn

# The search runs this long before the walks begin, which settles most inputs. The joint fit takes
# seconds, so it waits longer.
_HEAD_START, _HEAD_STARTS_BEFORE_FITTING = 250 * MILLISECOND, 2.5
# After each such time without a gain, the walks get a smaller share, down to this part of it.
_PATIENCE, _MOST_SLOWDOWN = 500 * MILLISECOND, 20
# So many walks can go on at once. A single worker only ever gets to the first.
_WALKERS = 4
# Joint fits come in rounds of two, which two workers share. Each round has twice the effort of the
# one before, from the first's up to the most.
_FITS_A_ROUND, _MOST_FITS = 2, 24
_FITTING_EFFORT, _MOST_FITTING_EFFORT = 0.4, 1.6
# Their work grows with the cells of their tables.
_MOST_VALUES_TO_FIT = 30
# The effort of what they count as a second of work.
_NOMINAL_SECOND = 1000 * MILLISECOND
# A fit gives nothing before its end, so in the race its effort counts for less, and least at first.
_FIRST_WEIGHT, _LATER_WEIGHT = 1 / 8, 1 / 2
# Once the best value is less than this share above the bound, a proof comes in reach. Then the
# fits' part of the effort falls with the square of that share, down to a last part.
_WIDE_GAP, _MOST_FITTING_SLOWDOWN = 0.7, 80
# A tree with more examples a cell than this is nearly right, which slows the fits up to so much.
_WELL_SUPPORTED, _MOST_FOR_SUPPORT = 8, 16
# A walk from a fitted tree may end differently each time, so the best few get several.
_FITTED_STARTS, _WALKS_A_START, _FITTED_PATIENCE = 3, 2, 45


class JointFit(NamedTuple):
    """Its number decides its effort and its random choices."""

    number: int


class NewWalk(NamedTuple):
    """A walker's next walk: from the best hierarchy and from nothing, in turn."""

    walker: int
    number: int


class Walk(NamedTuple):
    """A walk that has come to the tree `root`, after `steps` of which the last few were `idle`.

    One from a fitted tree has no `walker`, and no successor.
    """

    walker: int | None
    number: int
    root: tuple[Any, ...] | None
    steps: int = 0
    idle: int = 0


def auto(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
    if best.solution is None and (first := hint(problem, budget)):
        best.offer(first)
    if not problem.relaxed:
        run_search(SearchWithWalks(problem), best, budget)


class SearchWithWalks(HierarchySearch):
    def roots(self) -> list[Open]:
        problem = self.problem
        # For a complete table the search finds the optimum at its first try.
        if problem.examples.complete:
            return super().roots()
        delay = _HEAD_START + 10 * self._step_cost
        walks = [Task(NewWalk(walker, 0)) for walker in range(_WALKERS)]
        methods = [Method(super().roots()), Method(walks, delay=delay, proves=False)]
        sizes = [len(variable.values) for variable in (*problem.attributes, problem.target)]
        if not problem.fixed and max(sizes) <= _MOST_VALUES_TO_FIT:
            fits = [Task(JointFit(number)) for number in range(_FITS_A_ROUND)]
            later = _HEAD_STARTS_BEFORE_FITTING * delay
            methods.append(Method(fits, delay=later, proves=False))
        return [Race(methods)]

    def expand(self, node: Any, turn: Turn) -> Expansion:
        match node:
            case NewWalk(walker, number):
                best = None if number % 2 else turn.solution
                root = astuple(best.root) if best and self._has_our_codes(best) else None
                return [Task(Walk(walker, number, root))]
            case Walk():
                return self._walk(node, turn)
            case JointFit(number):
                return self._fit_jointly(number, turn)
        return super().expand(node, turn)

    @property
    def _step_cost(self) -> int:
        """One rebuild takes about three passes for each attribute."""
        return 3 * self.problem.size * pass_cost(self.problem.examples)

    def _has_our_codes(self, hierarchy: Hierarchy) -> bool:
        """A first solution from a file may order the attributes and their values otherwise."""
        theirs, ours = (
            [(attribute.name, *map(str, attribute.values)) for attribute in attributes]
            for attributes in (hierarchy.attributes, self.problem.attributes)
        )
        return theirs == ours

    def _walk(self, node: Walk, turn: Turn) -> Iterator[Task]:
        problem, is_fitted = self.problem, node.walker is None
        seed = [turn.budget.seed, is_fitted, node.walker or 0, node.number, node.steps]
        start = problem.hierarchy(_concept(node.root)) if node.root else None
        random, patience = np.random.default_rng(seed), _FITTED_PATIENCE if is_fitted else PATIENCE
        walk = rebuilt(problem, start, turn.budget, random, node.idle, patience)
        for steps, (current, idle) in enumerate(walk, node.steps + 1):
            self._offer(current, turn)
            weight = (
                _FIRST_WEIGHT * self._fitting_slowdown(turn) if is_fitted else self._slowdown(turn)
            )
            turn.spend(self._step_cost, weight=weight)
            if turn.effort <= 0 or turn.budget.expired():
                root = astuple(current.root) if current else None
                yield Task(node._replace(root=root, steps=steps, idle=idle))
                return
        if node.walker is not None:
            yield Task(NewWalk(node.walker, node.number + 1))

    def _slowdown(self, turn: Turn) -> float:
        """Counts a step as one more without a gain."""
        fruitless = "fruitless", turn.cutoff
        turn.tally(fruitless, self._step_cost)
        slowdown = min(1 + int(turn.known[fruitless] // _PATIENCE), _MOST_SLOWDOWN)
        return slowdown * math.sqrt(self._fitting_slowdown(turn))

    def _fitting_slowdown(self, turn: Turn) -> float:
        """It grows as a much better tree becomes less likely."""
        if not turn.cutoff or not turn.bound:
            return 1
        gap = max(turn.cutoff - turn.bound, 1) / turn.bound
        support = len(self.problem.examples) / turn.cutoff / _WELL_SUPPORTED
        slowdown = max((_WIDE_GAP / gap) ** 2, 1) * min(max(support, 1), _MOST_FOR_SUPPORT)
        return min(slowdown, _MOST_FITTING_SLOWDOWN)

    def _fit_jointly(self, number: int, turn: Turn) -> Expansion:
        """Trees whose tables are fitted jointly. On sparse samples they find what HINT cannot.

        Each of its walks builds on those before, so it is one task, which pauses at every move. How
        each walk ended is a fact, so that a checkpoint loses only the one that is under way.
        """
        from gapless.heuristics.hierarchy.joint.heuristic import fitting_trees
        from gapless.heuristics.hierarchy.joint.scoring import Model
        from gapless.heuristics.hierarchy.joint.walks import Ending

        done: list[Ending] = []
        while stored := turn.known.get(("fitted", number, len(done))):
            (tree, *others), *states = stored
            done.append(Ending(Model(_concept(tree), *others), *states))
        effort = min(_FITTING_EFFORT * 2 ** (number // _FITS_A_ROUND), _MOST_FITTING_EFFORT)
        fitting, count = fitting_trees(self.problem, turn.budget, effort, done, number), len(done)
        weight = _FIRST_WEIGHT if number < _FITS_A_ROUND else _LATER_WEIGHT
        try:
            while True:
                if isinstance(step := next(fitting), Ending):
                    (tree, *others), *states = step
                    turn.learn(("fitted", number, count), ((astuple(tree), *others), *states))
                    count += 1
                else:
                    turn.spend(step * _NOMINAL_SECOND, weight=weight * self._fitting_slowdown(turn))
                if not turn.budget.stopped:  # Then it ends at once, with the trees that it has.
                    yield 0
        except StopIteration as end:
            starts = end.value[:_FITTED_STARTS]
        for start in starts:
            self._offer(start, turn)
        first_walk = number * _FITTED_STARTS * _WALKS_A_START
        for walk, start in enumerate(starts * _WALKS_A_START, first_walk):
            yield Task(Walk(None, walk, astuple(start.root)))
        if number + _FITS_A_ROUND < _MOST_FITS:
            yield Task(JointFit(number + _FITS_A_ROUND))

    def _offer(self, found: Hierarchy | None, turn: Turn) -> None:
        if found and turn.wants(found.cells) and not self.problem.errors(found):
            turn.offer(found)


def _concept(fields: tuple[Any, ...]) -> Concept:
    """The inverse of `astuple`."""
    inputs, *others = fields
    sources = tuple(_concept(each) if isinstance(each, tuple) else each for each in inputs)
    return Concept(sources, *others)
