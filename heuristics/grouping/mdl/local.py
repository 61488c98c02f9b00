"""Iterated local search: kick the groups, sweep them in a heat bath, and descend."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.mdl import kicks
from gapless.heuristics.grouping.mdl.board import board_for, load
from gapless.heuristics.grouping.mdl.descent import settle
from gapless.heuristics.grouping.mdl.greedy import greedy
from gapless.heuristics.grouping.reach import feasible_grouping
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.solution import Grouping

P = dict(
    pat=4, base=30, restart=0.05, acc=2.0, heat=1.0, sweeps=3, both=0.3, rs=12, eff=1e9, greedy=1e8
)
LOG = []
_GUMBELS = 1 << 13


def local(problem: MdlProblem, budget: Budget) -> Iterator[Grouping]:
    """Ever better groupings."""
    record = -math.inf
    for found in _candidates(problem, budget):
        if found is not None and problem.allows(found) and (value := problem.score(found)) > record:
            record = value
            yield found


def best_found(problem: MdlProblem, budget: Budget) -> Grouping | None:
    """What `local` ends with."""
    return next(iter(deque(local(problem, budget), maxlen=1)), None)


def _candidates(problem: MdlProblem, budget: Budget) -> Iterator[Grouping | None]:
    yield problem.unassociated
    core = core_of(problem)
    if core.contradictory:
        return
    is_small = core.p.size * sum(core.p.shape) <= P["greedy"]
    start = greedy(problem, budget) if is_small else None
    if start is None or start is problem.unassociated:
        start = feasible_grouping(core) if core.constrained else None
    yield start
    yield from _Walk(problem, budget).records(start)


class _Walk:
    def __init__(self, problem: MdlProblem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.core = core_of(problem)
        self.axes = self.core.rows, self.core.cols
        self.board, self.sides = board_for(problem)
        self.random = np.random.default_rng(budget.seed)
        self.gumbels = self.random.gumbel(size=_GUMBELS)
        self.effort = 0

    def records(self, start: Grouping | None) -> Iterator[Grouping]:
        if start is None:
            length, groups = self._restart()
        else:
            groups = [np.empty(len(axis.mass), dtype=np.int64) for axis in self.axes]
            for atoms, axis, given in zip(groups, self.axes, self.problem.numbered(start)):
                atoms[axis.atom_of] = given
            length, groups = self._settled(groups, 0, np.empty(0))
        shortest, best = length, groups
        yield self.core.solution(*groups)
        patience = P["base"] + P["pat"] * sum(self.core.p.shape)
        stale = 0
        n = 0
        while stale < patience and self.effort < P["eff"] and not self.budget.expired():
            stale += 1
            n += 1
            kind = self.random.random() < P["restart"]
            reached, trial = self._restart() if kind else self._kick(groups)
            if reached < length + P["acc"] * self.random.exponential():
                length, groups = reached, trial
            if reached < shortest - self.board.tolerance:
                shortest, best, stale = reached, trial, 0
                LOG.append((n, self.effort, kind, reached))
                yield self.core.solution(*trial)
        LOG.append((n, self.effort, None, shortest))

    def _restart(self) -> tuple[float, list[Ints]]:
        top = max(4, min(64, self.problem.cases**0.5 / 2))
        wanted = round(2 * (top / 2) ** self.random.random())
        groups = [
            kicks.drawn(axis, min(max(wanted, axis.fewest), axis.most), self.random)
            for axis in self.axes
        ]
        return self._settled(groups, self.random.integers(2), np.full(P["rs"], P["heat"]))

    def _kick(self, groups: list[Ints]) -> tuple[float, list[Ints]]:
        groups = [each.copy() for each in groups]
        first, kind, both, heat = self.random.random(4).tolist()
        side = int(2 * first)
        if self.axes[side].fewest == len(groups[side]):
            side = 1 - side
        for each in (side, 1 - side)[: 1 + (both < P["both"])]:
            axis, own = self.axes[each], groups[each]
            count = own.max() + 1
            if kind < 2 / 3:
                count -= kicks.merge(axis, own, self.random)
            if kind > 1 / 3 or count < axis.fewest:
                kicks.split(axis, own, self.random)
        return self._settled(groups, side, np.full(P["sweeps"], P["heat"] * 2 * heat))

    def _settled(
        self, groups: list[Ints], first: int, temperatures: Floats
    ) -> tuple[float, list[Ints]]:
        board, sides = self.board, self.sides
        for side, each in zip(sides, groups, strict=True):
            side.group[:] = each
        penalties = [board.barrier]
        if self.core.constrained and len(temperatures):
            penalties.insert(0, board.barrier ** self.random.random())
        for board.penalty[0] in penalties:
            load(board, sides)
            gumbels = self.gumbels[int(self.random.random() * _GUMBELS / 2) :]
            self.effort += settle(board, sides, int(first), temperatures, gumbels, self.budget.flag)
            temperatures = temperatures[:0]
        return load(board, sides), [side.group.copy() for side in sides]
