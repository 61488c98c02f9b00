"""Iterated local search: kick the groups, sweep them in a heat bath, and descend."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.core.errors import InvalidSolutionError
from gapless.heuristics.grouping.mdl import kicks
from gapless.heuristics.grouping.mdl.atoms import atom_counts
from gapless.heuristics.grouping.mdl.board import GUMBELS, board_for, load
from gapless.heuristics.grouping.mdl.descent import settle
from gapless.heuristics.grouping.mdl.greedy import greedy
from gapless.heuristics.grouping.mdl.trend import trend_cuts
from gapless.heuristics.grouping.mdl.twins import move_twins, twins_of
from gapless.heuristics.grouping.reach import feasible_grouping
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.solution import Grouping

# `greedy` gives the start while its cells times lines stay below this, a tenth of a second.
_GREEDY_EFFORT = 30_000_000
# The search ends after this many kicks without a record, which is ten times what the hardest of
# 16 real tables need on average. A large table gets one kick an atom, and a tiny one three.
_PATIENCE = 100
# A least share or cell adds a packing problem, and with it many more local optima.
_PACKING_PATIENCE = 10
# It also ends at this effort, in blocks visited, of which a second holds some hundred million.
_TOTAL_EFFORT = 1_000_000_000
# The kicks' chances, tuned on a sparse, a weak and a diagonal table. The other kicks
# merge or split one group.
_RESTART, _REFINE, _SHAKE_TWINS = 0.2, 0.35, 0.15
# A small kick changes both sides this often.
_BOTH_SIDES = 0.6
# The groups a side that a refining kick may add, that a restart may add, and at the first start.
_MOST_SPLITS = 7
_DRAWN_SURPLUS = (-1, 3)
_FIRST_GROUPS = 4

# Temperatures are in nats, so that 1 samples the posterior. Each entry is one side's turn.
_COOLING = np.linspace(1, 0.5, 6)
_SLOW_COOLING = np.linspace(1, 0.5, 24)
_WARM = np.array([3.0, 2, 1, 0.5])
_COLD = np.empty(0)
# Twins are bound far more tightly than single atoms.
_TWIN_TEMPERATURE = 10.0
# The walk goes on from a worse optimum by Metropolis's rule, at this temperature.
_WALK_TEMPERATURE = 3.0


def local(problem: MdlProblem, budget: Budget) -> Iterator[Grouping]:
    """Ever better groupings."""
    record = -math.inf
    for found in filter(None, _candidates(problem, budget)):
        with suppress(InvalidSolutionError):
            if (value := problem.score(found)) > record:
                record = value
                yield found


def best_found(problem: MdlProblem, budget: Budget) -> Grouping | None:
    """What `local` ends with."""
    return next(iter(deque(local(problem, budget), maxlen=1)), None)


def _candidates(problem: MdlProblem, budget: Budget) -> Iterator[Grouping | None]:
    core = core_of(problem)
    is_quick = problem.trend_binds or core.p.size * sum(core.p.shape) <= _GREEDY_EFFORT
    start = greedy(problem, budget) if is_quick else problem.unassociated
    yield start
    if problem.trend_binds:
        yield from trend_cuts(problem, budget)
    elif not core.contradictory:
        if start is None or start is problem.unassociated:
            start = feasible_grouping(core) if core.constrained else None
            yield start
        yield from _IteratedSearch(problem, budget).records(start)


class _Optimum(NamedTuple):
    """A local optimum: its penalized length, and the groups of each side's atoms."""

    length: float
    groups: list[Ints]


class _IteratedSearch:
    def __init__(self, problem: MdlProblem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.core = core_of(problem)
        self.axes = self.core.rows, self.core.cols
        self.random = np.random.default_rng(budget.seed)
        self.board, self.sides = board_for(problem, self.random)
        self.twins, self.twin_cells = twins_of(self.core, atom_counts(problem))
        self.current = _Optimum(math.inf, [])
        self.effort = 0

    def records(self, start: Grouping | None) -> Iterator[Grouping]:
        """Groupings of ever less length. The first few may break constraints."""
        atoms = sum(self.core.p.shape)
        patience = min(max(_PATIENCE, atoms), 3 * atoms)
        patience *= _PACKING_PATIENCE if self.core.limits_sizes else 1
        shortest, stale = math.inf, 0
        for reached in self._optima(start):
            if reached.length < shortest - self.board.tolerance:
                shortest, stale = reached.length, 0
                yield self.core.solution(*reached.groups)
            if reached.length < self.current.length + self.random.exponential(_WALK_TEMPERATURE):
                self.current = reached
            stale += 1
            if stale > patience or self.effort > _TOTAL_EFFORT or self.budget.expired():
                return

    def _optima(self, start: Grouping | None) -> Iterator[_Optimum]:
        if start is not None:
            yield self._settled(self._atoms(start), 0, _COLD)
        # Twice the groups while that gains. With far too many, a sparse table's noise freezes in.
        count, shortest = _FIRST_GROUPS, math.inf
        while (reached := self._from_random([count, count])).length < shortest:
            yield reached
            count, shortest = 2 * count, reached.length
        while True:
            yield self._kicked()

    def _atoms(self, solution: Grouping) -> list[Ints]:
        groups = [np.empty(atoms, dtype=np.int64) for atoms in self.core.p.shape]
        for side, numbers in enumerate(self.problem.numbered(solution)):
            groups[side][self.axes[side].atom_of] = numbers
        return groups

    def _kicked(self) -> _Optimum:
        kind, place, strength = self.random.random(3).tolist()
        groups = [each.copy() for each in self.current.groups]
        side = int(2 * place)
        if self.axes[side].fewest == len(groups[side]):
            side = 1 - side
        if kind < _RESTART:
            surplus = self.random.integers(*_DRAWN_SURPLUS, size=2, endpoint=True)
            return self._from_random((surplus + [each.max() + 1 for each in groups]).tolist())
        if kind < _RESTART + _REFINE:
            # Several groups that are worth their price only together, as in a sparse table.
            for axis, own in zip(self.axes, groups, strict=True):
                for _ in range(1 + int(_MOST_SPLITS * self.random.random())):
                    kicks.split(axis, own, self.random)
            return self._settled(groups, side, _COOLING)
        if kind < _RESTART + _REFINE + _SHAKE_TWINS and len(self.twins):
            return self._settled(groups, side, _COLD, strength * _TWIN_TEMPERATURE)
        change = (kicks.merge, kicks.exchange, kicks.split)[int(3 * self.random.random())]
        for each in (side, 1 - side) if self.random.random() < _BOTH_SIDES else (side,):
            change(self.axes[each], groups[each], self.random)
        return self._settled(groups, side, strength * _WARM)

    def _from_random(self, counts: list[int]) -> _Optimum:
        groups = [
            kicks.drawn(axis, min(max(count, axis.fewest), axis.most), self.random)
            for axis, count in zip(self.axes, counts, strict=True)
        ]
        return self._settled(groups, int(self.random.integers(2)), _SLOW_COOLING)

    def _settled(
        self, groups: list[Ints], first: int, temperatures: Floats, twin_heat: float = 0.0
    ) -> _Optimum:
        board, sides, flag = self.board, self.sides, self.budget.flag
        for side, each in zip(sides, groups, strict=True):
            side.group[:] = each
        board.drawn[0] = self.random.random() * GUMBELS
        if self.core.constrained and len(temperatures):
            # A milder penalty lets the groups cross what is infeasible.
            board.penalty[0] = board.barrier ** self.random.random()
            load(board, sides)
            self.effort += settle(board, sides, first, temperatures, flag)
            board.penalty[0], temperatures = board.barrier, _COLD
        load(board, sides)
        if twin_heat:
            self._move_twins(twin_heat)
        length = math.inf
        while True:
            self.effort += settle(board, sides, first, temperatures, flag)
            before, length, temperatures = length, load(board, sides), _COLD
            is_known = abs(length - self.current.length) <= board.tolerance
            if is_known or length >= before or not self._move_twins(0.0):
                return _Optimum(length, [side.group.copy() for side in sides])

    def _move_twins(self, heat: float) -> bool:
        if not len(self.twins):
            return False
        arguments = self.twins, self.twin_cells, heat, self.budget.flag
        moves, effort = move_twins(self.board, self.sides, *arguments)
        self.effort += effort
        return moves > 0
