"""The exact solver for several predictors: tables of rising size, until none left can win.

It has up to three stages: the relaxation, each predictor alone, and the crossings.
"""

import math
from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.crossed.goals import Spectrum, goals_of
from gapless.exact.grouping.crossed.group_sums import exhaust_group_sums
from gapless.exact.grouping.crossed.layout import Layout
from gapless.exact.grouping.crossed.subproblems import (
    RELAXATION,
    RELAXED_PROOF,
    Subproblem,
    Within,
    fits_two_way,
    relaxed_cutoff,
)
from gapless.exact.grouping.crossed.targets import Splits, Targets
from gapless.exact.grouping.exhaustive import one_by_one
from gapless.exact.grouping.partitions import feasible_among, partition_counts, partitions
from gapless.exact.grouping.search import merged_fact
from gapless.exact.grouping.splitting import StoppedError
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.posing import axes_of, is_contradictory
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem
from gapless.problems.grouping.traits import ROWS_ARE_FREE
from gapless.search.coordinator import run_search
from gapless.search.tasks import Expansion, Method, Race, Search, Task
from gapless.search.turn import Turn

_MANY_CELLS = 20_000
# A two-way search takes about as long as the kernel does for this many partitions of the target.
_TWO_WAY_COST = 100
_MOST_CROSSINGS = 10**6
# A range of crossings is divided into so many.
_RANGES = 16
# The effort of one cell in laying out a pair of predictors.
_LAYOUT_EFFORT = 50

# The nodes that begin the second stage and the third.
_SINGLES, _CROSSINGS = "singles", "crossings"


def search(problem: CrossedProblem, best: Incumbent[CrossedGrouping], budget: Budget) -> None:
    if is_contradictory(problem):
        return best.prove_exhausted("the constraints")
    if problem.measure.group:
        return exhaust_group_sums(problem, best, budget)
    if not problem.measure.compiled:
        return one_by_one.exhaustive(problem, best, budget)
    crossed = CrossedSearch(problem, budget.seed)
    best.prove(crossed.spectrum.peak, "the spectral bound")
    run_search(crossed, best, budget)
    if not best.closed:
        highest = max(map(crossed.spectrum.upper_bound, goals_of(problem, singles=False)))
        best.prove(highest, "the spectral bound")
    return None


class Among(NamedTuple):
    """A node in which only a `pair` of predictors may be split, or else all."""

    node: Targets | Splits
    pair: tuple[int, int] | None = None


class Crossings(NamedTuple):
    """For a long target: a range of the predictors' groupings, each left to the two-way search."""

    start: int
    stop: int


class CrossedSearch(Search[CrossedProblem]):
    frees_gil = True
    pauses = True

    def __init__(self, problem: CrossedProblem, seed: int) -> None:
        super().__init__(problem)
        self.seed = seed

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.problem, range(len(self.problem.sides)))

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.problem.measure.traits, self.layout.space.p)

    def roots(self) -> list[Task | Race]:
        if not self._is_relaxed:
            return [Task(_SINGLES, self.spectrum.peak)]
        return [Race([Method([Task(Within(RELAXATION))])], [Task(_SINGLES)], self.spectrum.peak)]

    def expand(self, node: Any, turn: Turn) -> Expansion:
        with suppress(StoppedError):
            if isinstance(node, Among):
                yield from self._among(node, turn)
            elif isinstance(node, Within):
                yield from node.expand(self.problem, self.seed, turn)
            elif isinstance(node, Crossings):
                yield from self._crossings(node)
            else:
                yield from self._second_stage(turn) if node == _SINGLES else self._third_stage(turn)

    def merged(self, key: Hashable, old: Any, new: Any) -> Any:
        return merged_fact(key[1], old, new) if isinstance(key, tuple) else max(old, new)

    @property
    def _is_relaxed(self) -> bool:
        """Merging rows never raises these measures, so only a constraint can call for it."""
        return bool(self.problem.measure.traits & ROWS_ARE_FREE) and fits_two_way(self.problem)

    @property
    def _has_singles(self) -> bool:
        """Whether the rules allow a predictor alone. With the others collapsed, that is two-way."""
        return self.layout.space.last_needed < 0

    def _second_stage(self, turn: Turn) -> Expansion:
        if self._is_relaxed and (bound := relaxed_cutoff(turn)) is not None:
            turn.prove(bound, RELAXED_PROOF)
            if not turn.wants(bound):
                return
        if not self._has_singles:
            yield Task(_CROSSINGS)
            return
        shortest_first = np.argsort(list(map(len, self.problem.sides)), kind="stable").tolist()
        singles = [Task(Within(Subproblem(alone=index))) for index in shortest_first]
        yield Race([Method(singles)], then=[Task(_CROSSINGS)])

    def _third_stage(self, turn: Turn) -> Expansion:
        problem = self.problem
        bounds = {
            each: self.spectrum.upper_bound(each) for each in goals_of(problem, self._has_singles)
        }
        goals = [
            goal
            for goal in sorted(bounds, key=lambda goal: -bounds[goal])
            if turn.wants(bounds[goal])
        ]
        if not goals:
            return
        if _rows_are_fewer(problem, {goal.cols for goal in goals}):
            yield Task(Crossings(0, math.prod(map(len, self._groupings))), bounds[goals[0]])
            return
        if self._has_singles and len(problem.sides) > 2 and len(problem.counts) > _MANY_CELLS:
            # A good solution early, from the small tables of two predictors each.
            for pair in combinations(range(len(problem.sides)), 2):
                yield Task(Among(Targets(goals[0]), pair), bounds[goals[0]])
        yield from (Task(Among(Targets(goal)), bounds[goal]) for goal in goals)

    def _among(self, among: Among, turn: Turn) -> Expansion:
        (node, pair), layout = among, self.layout
        if pair:
            layout = turn.own("pair", pair, lambda: Layout(self.problem, pair))
            turn.spend(_LAYOUT_EFFORT * self.problem.size)
        return (Task(Among(each, pair)) for each in node.expand(layout, turn))

    def _crossings(self, crossings: Crossings) -> Expansion:
        start, stop = crossings
        if stop - start > _RANGES:
            limits = [start + (stop - start) * part // _RANGES for part in range(_RANGES + 1)]
            yield from (Task(Crossings(*each)) for each in pairwise(limits))
            return
        for number in range(start, stop):
            places = np.unravel_index(number, list(map(len, self._groupings)))
            rows = tuple(each[place] for each, place in zip(self._groupings, places, strict=True))
            yield Task(Within(Subproblem(rows=rows)))

    @cached_property
    def _groupings(self) -> list[list[tuple[int, ...]]]:
        """Each predictor's feasible groupings of its categories."""
        return list(map(_groupings_of, axes_of(self.problem)[:-1]))


def _groupings_of(axis: Axis) -> list[tuple[int, ...]]:
    sizes = range(axis.fewest, axis.most + 1)
    every = [groups for size in sizes for groups in partitions(axis, size, ordinal_measure=False)]
    return list(map(tuple, feasible_among(np.array(every), axis, 0.0)[:, axis.atom_of].tolist()))


def _rows_are_fewer(problem: CrossedProblem, col_counts: set[int]) -> bool:
    """Whether it is quicker to list the predictors' partitions than the target's."""
    *predictors, target = axes_of(problem)
    rows = math.prod(float(partition_counts(axis).sum()) for axis in predictors)
    cols = sum(count for n, count in enumerate(partition_counts(target)) if n in col_counts)
    return rows < min(cols / _TWO_WAY_COST, _MOST_CROSSINGS) and fits_two_way(problem)
