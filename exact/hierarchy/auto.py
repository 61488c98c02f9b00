"""The search, which raises the bound, in a race with heuristics that lower the best value."""

import math
from collections.abc import Iterator
from dataclasses import astuple
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy.search import HierarchySearch, cutoff_of
from gapless.exact.hierarchy.tables import pass_cost
from gapless.heuristics.hierarchy.annealing import MOST_VALUES
from gapless.heuristics.hierarchy.hint import hint
from gapless.heuristics.hierarchy.rebuilding import rebuilt
from gapless.problems.hierarchy.model import Concept, Hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.search.coordinator import run_search
from gapless.search.tasks import MILLISECOND, Expansion, Method, Open, Race, Task
from gapless.search.turn import Turn

# The search runs this long before the walks begin, which settles most inputs. The annealing has
# kernels to load, so it waits longer.
_HEAD_START, _HEAD_STARTS_BEFORE_ANNEALING = 250 * MILLISECOND, 2
# So many walks can go on at once, and so many runs of annealing. One worker only gets to the first.
_WALKERS, _ANNEALERS = 4, 8
# A method's effort counts once more in the race for each such effort that has brought it no gain.
_PATIENCE = 600 * MILLISECOND
# The annealing finds most trees sooner, but the walks are better at counts and parities. Beside it
# they get this share, and wait for so many head starts.
_WALKS_BESIDE_ANNEALING, _HEAD_STARTS_BEFORE_LATE_WALKS = 1 / 2, 5
# A tree with more examples a cell than this is nearly right, which slows the walks up to so much.
_WELL_SUPPORTED, _MOST_FOR_SUPPORT = 8, 16
# The head start grows with the walks' steps. For the annealing, only so many attributes count.
_MOST_ATTRIBUTES_AWAITED = 16
# No method's effort counts more often than this, before the gap is considered.
_MOST_SLOWDOWN = 20
# Once the best value is less than this share above the bound, a proof comes in reach, and better
# trees matter less, up to so many times.
_WIDE_GAP, _MOST_FOR_A_NARROW_GAP = 0.3, 4
# The first run of annealing has this effort. Each has so much more than the last, up to the most.
_FIRST_RUN, _GROWTH, _LONGEST_RUN = 250 * MILLISECOND, 1.12, 2000 * MILLISECOND
# The kinds of run take turns: plain, narrow, and from the best hierarchy.
_KINDS = _PLAIN, _NARROW, _FROM_THE_BEST = range(3)
# A tree with fewer examples a cell may have learned them by heart. If it is also this share above
# the bound, a much smaller one is likelier than a proof, and the annealing is not slowed.
_POORLY_SUPPORTED, _HOPELESS_GAP = 2, 0.6


class Annealing(NamedTuple):
    """An annealer's next run."""

    annealer: int
    number: int


class NewWalk(NamedTuple):
    """A walker's next walk: from the best hierarchy and from nothing, in turn."""

    walker: int
    number: int


class Walk(NamedTuple):
    """A walk that has come to the tree `root`, after `steps` of which the last few were `idle`."""

    walker: int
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
        proof = Method(super().roots())
        if not self._suits_annealing:
            return [Race([proof, Method(walks, delay=delay, proves=False)])]
        runs = [Task(Annealing(annealer, 0)) for annealer in range(_ANNEALERS)]
        sooner = _HEAD_START + (delay - _HEAD_START) * min(
            _MOST_ATTRIBUTES_AWAITED / problem.size, 1
        )
        methods = [
            proof,
            Method(runs, delay=_HEAD_STARTS_BEFORE_ANNEALING * sooner, proves=False),
            Method(walks, _WALKS_BESIDE_ANNEALING, _HEAD_STARTS_BEFORE_LATE_WALKS * delay, False),
        ]
        return [Race(methods)]

    def expand(self, node: Any, turn: Turn) -> Expansion:
        match node:
            case NewWalk(walker, number):
                best = None if number % 2 else self._best(turn)
                return [Task(Walk(walker, number, astuple(best.root) if best else None))]
            case Walk():
                return self._walk(node, turn)
            case Annealing():
                return self._anneal(node, turn)
        return super().expand(node, turn)

    @cached_property
    def _suits_annealing(self) -> bool:
        problem = self.problem
        most = max(len(variable.values) for variable in (*problem.attributes, problem.target))
        return problem.size > 1 and most <= MOST_VALUES and not problem.fixed

    @property
    def _step_cost(self) -> int:
        """One rebuild takes about three passes for each attribute."""
        return 3 * self.problem.size * pass_cost(self.problem.examples)

    def _best(self, turn: Turn) -> Hierarchy | None:
        """None for a first solution from a file that orders attributes or values otherwise."""
        best: Hierarchy | None = turn.solution
        if best is None:
            return None
        theirs, ours = (
            [(each.name, *map(str, each.values)) for each in (*owner.attributes, owner.target)]
            for owner in (best, self.problem)
        )
        return best if theirs == ours else None

    def _is_by_heart(self, turn: Turn) -> bool:
        """Whether the best tree explains few examples with each cell, far above the bound."""
        cells = cutoff_of(turn)
        is_far = cells > (1 + _HOPELESS_GAP) * (turn.bound or 0)
        return is_far and len(self.problem.examples) < _POORLY_SUPPORTED * cells

    def _walk(self, node: Walk, turn: Turn) -> Iterator[Task]:
        problem = self.problem
        random = np.random.default_rng([turn.budget.seed, 0, node.walker, node.number, node.steps])
        start = problem.hierarchy(_concept(node.root)) if node.root else None
        walk = rebuilt(problem, start, turn.budget, random, node.idle)
        for steps, (current, idle) in enumerate(walk, node.steps + 1):
            if current and turn.wants(current.cells) and not problem.errors(current):
                turn.offer(current)
            support = len(problem.examples) / cutoff_of(turn) / _WELL_SUPPORTED
            _spend(turn, "walks", self._step_cost, min(max(support, 1), _MOST_FOR_SUPPORT))
            if turn.effort <= 0 or turn.budget.expired():
                root = astuple(current.root) if current else None
                yield Task(node._replace(root=root, steps=steps, idle=idle))
                return
        yield Task(NewWalk(node.walker, node.number + 1))

    def _anneal(self, node: Annealing, turn: Turn) -> Expansion:
        """A run pauses after each stretch. It is short, so after a checkpoint it begins again."""
        from gapless.heuristics.hierarchy.annealing.runs import annealed

        random = np.random.default_rng([turn.budget.seed, 1, *node])
        kind = node.number % len(_KINDS)
        start = self._best(turn) if kind == _FROM_THE_BEST else None
        narrow = kind == _NARROW or (kind == _PLAIN and self._is_by_heart(turn))
        effort = _FIRST_RUN * _GROWTH ** min(
            node.number, math.log(_LONGEST_RUN / _FIRST_RUN, _GROWTH)
        )
        run = annealed(self.problem, start, effort, lambda: cutoff_of(turn), random, narrow)
        for found, cost in run:
            if found:
                turn.offer(found)
            if self._is_by_heart(turn):
                turn.spend(cost)
            else:
                _spend(turn, "annealing", cost)
            yield 0
        yield Task(node._replace(number=node.number + 1))


def _spend(turn: Turn, method: str, effort: float, weight: float = 1) -> None:
    """In the race, a method's effort counts for more as a better tree becomes less likely."""
    fruitless = "fruitless", method, turn.cutoff
    turn.tally(fruitless, effort)
    slowdown = min(1 + turn.known[fruitless] / _PATIENCE, _MOST_SLOWDOWN)
    if turn.cutoff and turn.bound:
        gap = max(turn.cutoff - turn.bound, 1) / turn.bound
        slowdown *= min(max(_WIDE_GAP / gap, 1), _MOST_FOR_A_NARROW_GAP)
    turn.spend(effort, weight=weight * slowdown)


def _concept(fields: tuple[Any, ...]) -> Concept:
    """The inverse of `astuple`."""
    inputs, *others = fields
    sources = tuple(_concept(each) if isinstance(each, tuple) else each for each in inputs)
    return Concept(sources, *others)
