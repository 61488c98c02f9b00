"""Iterated local search: climbs from random groupings and from changes to the best one."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import TOLERANCE
from gapless.heuristics.grouping.binning import binning_lines, improved_bins
from gapless.heuristics.grouping.descent import board_for, climb
from gapless.heuristics.grouping.greedy import greedy
from gapless.heuristics.grouping.halves import improved_halves
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.objective import objective_of
from gapless.heuristics.grouping.shared.posing import core_of, is_contradictory
from gapless.heuristics.grouping.shared.shape_bounds import (
    SLOW_SPECTRUM_CELLS,
    spectral_bounds,
    unit_bounds,
)
from gapless.heuristics.grouping.uncompiled import local_by_calls
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping

_BATCH = 32
_MOST_CLIMBS = 640
# A shape earns climbs of its own if its upper bound is this many times the best value.
_PROMISING = 1.1
_HALVES_CELLS = 15_000
# Effort is counted in cells visited, of which a second holds several hundred million.
_CLIMB_EFFORT = 30_000_000
_TOTAL_EFFORT = 1_000_000_000


def local(problem: GroupingProblem, budget: Budget) -> Iterator[Grouping | None]:
    """Ever better groupings, from that of `greedy` on."""
    if lines := binning_lines(problem):
        yield (start := greedy(problem, budget))
        yield from improved_bins(lines, start, budget)
        return
    if not (problem.measure.compiled or is_contradictory(problem)):
        yield local_by_calls(problem, budget)
        return
    yield (start := greedy(problem, budget))
    if not core_of(problem).contradictory:
        yield from LocalSearch(problem, budget.seed).improvements(start, budget)


class LocalSearch:
    """`best` is the best feasible grouping that any climb has reached."""

    def __init__(
        self,
        problem: GroupingProblem,
        seed: int | tuple[int, int],
        upper_bounds: Floats | None = None,
    ) -> None:
        self.problem = problem
        self.best: Grouping | None = None
        self._value = -1.0
        self._cores = core_of(problem), core_of(problem).transposed()
        self._boards = [board_for(core) for core in self._cores]
        bounds_of = unit_bounds if problem.size > SLOW_SPECTRUM_CELLS else spectral_bounds
        self._upper_bounds = bounds_of(core_of(problem)) if upper_bounds is None else upper_bounds
        self._open_shapes = _MOST_CLIMBS
        self._random = np.random.default_rng(seed)
        # The best end of a climb, feasible or not, and its violation and negated objective.
        self._lead: tuple[Ints, Ints] | None = None
        self._rank = (np.inf, 0.0)

    def improvements(self, start: Grouping | None, budget: Budget) -> Iterator[Grouping | None]:
        spent, known = 0, start
        for number, effort in enumerate(self.climbs(start, itertools.count())):
            if self.best is not known:
                yield (known := self.best)
            spent += effort
            if number >= self._enough_climbs() or spent > _TOTAL_EFFORT or budget.expired():
                return

    def _enough_climbs(self) -> int:
        """Sorting finds a 2x2 optimum at once, so most climbs serve the other open shapes."""
        climbs = min(64 + 3 * self.problem.size, _MOST_CLIMBS)
        core = core_of(self.problem)
        if (
            self._upper_bounds[2, 2] < 0
            or core.constrained
            or core.rows.ordinals
            or core.cols.ordinals
        ):
            return climbs
        return min(climbs, _BATCH * (self._open_shapes + 1))

    def climbs(self, start: Grouping | None, batches: Iterable[int]) -> Iterator[int]:
        """Climb while some shape may hold a better grouping, yielding the effort of each climb."""
        core = core_of(self.problem)
        if start is not None:
            self._keep(start)
            yield self.climb_from(start)
        for batch in batches:
            if (batch == 1 or batch % 4 == 0) and self._upper_bounds[2, 2] >= 0:
                yield from self._climbs_from_halves()
            shapes = np.argwhere(
                self._upper_bounds > objective_of(core.traits, self._value + TOLERANCE)
            )
            if not len(shapes):
                return
            promising = objective_of(core.traits, _PROMISING * self._value)
            self._open_shapes = int(np.count_nonzero(self._upper_bounds > promising))
            # Small shapes win most often, and their climbs are the quickest.
            weights = (shapes.min(1) - 1.0) ** -1 * (shapes.max(1) - 1.0) ** -2
            weights /= weights.sum()
            heights, widths = shapes[self._random.choice(len(shapes), _BATCH, p=weights)].T
            starts = self._drawn(core.rows, heights), self._drawn(core.cols, widths)
            for number, (rows, cols) in enumerate(zip(*starts, strict=True)):
                if number % 4 == 3 and self._lead is not None:
                    rows = self._shaken(core.rows, self._lead[0])
                    cols = self._shaken(core.cols, self._lead[1])
                yield self._climb(rows, cols, side=number % 2)

    def _climbs_from_halves(self) -> Iterator[int]:
        nominal = [core for core in self._cores if not core.cols.ordinals]
        if not nominal or self.problem.size > 4 * _HALVES_CELLS:
            return
        count = min(_BATCH, 1 + _HALVES_CELLS // self.problem.size)
        core = min(nominal, key=lambda each: each.p.shape[1])
        rows, cols, effort = improved_halves(core, self._drawn(core.cols, np.full(count, 2)))
        yield effort
        distinct = np.unique(cols, axis=0, return_index=True)[1]
        if core.flipped:
            rows, cols = cols, rows
        for index in distinct:
            yield self._climb(rows[index], cols[index], side=0)

    def climb_from(self, start: Grouping) -> int:
        core = core_of(self.problem)
        rows, cols = (np.empty(size, dtype=np.int64) for size in core.p.shape)
        rows[core.rows.atom_of], cols[core.cols.atom_of] = self.problem.numbered(start)
        return self._climb(rows, cols, side=0)

    def _climb(self, rows: Ints, cols: Ints, side: int) -> int:
        cores, boards, groups, other = self._cores, self._boards, (rows, cols), 1 - side
        violation, objective, effort = climb(
            *(cores[side], cores[other], boards[side], boards[other]),
            *(groups[side], groups[other], _CLIMB_EFFORT),
        )
        if (violation, -objective * (1 - 1e-12)) < self._rank:
            self._lead, self._rank = (rows, cols), (violation, -objective)
            self._keep(core_of(self.problem).solution(rows, cols))
        return effort + 3000

    def _keep(self, solution: Grouping) -> None:
        with suppress(InvalidSolutionError):
            if (value := self.problem.score(solution)) > self._value:
                self.best, self._value = solution, value

    def _drawn(self, axis: Axis, counts: Ints) -> Ints:
        """One random partition for each count. Many have small groups, as optima often do."""
        size, ordinals, most = (len(counts), len(axis.mass)), axis.ordinals, counts[:, None]
        evenness = self._random.choice([1, 1, 1, 3, 100], (len(counts), 1))
        groups: Ints = (self._random.random(size) ** evenness * most).astype(np.int64)
        places = self._random.random(size)
        if ordinals:
            cuts = places[:, 1:ordinals].argsort(1) < most - 1
            groups[:, 0], groups[:, 1:ordinals] = 0, cuts.cumsum(1)
            return groups
        ranks = places.argsort(1)
        return np.where(ranks < most, ranks, groups)

    def _shaken(self, axis: Axis, groups: Ints) -> Ints:
        """A copy with a few atoms moved, and a cut or two added or removed."""
        groups = groups.copy()
        if free := len(groups) - axis.ordinals:
            for chance, host in self._random.random((2 + free // 8, 2)).tolist():
                groups[axis.ordinals + int(chance * free)] = groups[int(host * len(groups))]
        if axis.ordinals > 1:
            line = groups[: axis.ordinals]
            cuts = line[1:] != line[:-1]
            cuts ^= self._random.random(len(cuts)) < 2 / axis.ordinals
            line[0], line[1:] = 0, cuts.cumsum()
        return groups
