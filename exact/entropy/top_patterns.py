"""The best few patterns that a branch and bound knows, and the cutoff that they set."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.entropy.gatherer import Wanted
from gapless.heuristics.entropy.forward import STARTS, grow
from gapless.problems.entropy.listing import Batch, batch_of
from gapless.problems.entropy.patterns import TIE, Pattern
from gapless.problems.entropy.problem import LowestPatterns
from gapless.search.ledger import Ledger
from gapless.search.turn import Turn

# Smaller patterns are proven sooner than a beam would find a good cutoff for them.
_BEAM_FROM = 5
# The beam is a little wider than the ranks that it must fill, as far as that stays quick.
_EXTRA_WIDTH, _WIDEST_BEAM = 3, 100
# Once a proof turns out to be hard, its time depends steeply on the cutoff, and this beam pays.
_WIDE_BEAM = 48
# A task's cutoff moves only when its buffer is full, so that is small.
_MOST_UNRANKED = 1024
# In nanoseconds: ranking a pattern in Python, for each of its nodes.
_NODE_EFFORT = 1000


class TopPatterns(Ledger):
    """A cost is a score with the sign that makes lower better. Ties keep the earlier pattern."""

    def __init__(self, problem: LowestPatterns, best: Incumbent[Pattern]) -> None:
        super().__init__(best)
        self.problem = problem
        self._entries: dict[Any, tuple[float, Pattern]] = {}

    @classmethod
    def started(cls, problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> Self:
        """A ranking of the incumbent, and of a beam's patterns where a low cutoff repays that."""
        ranking, (plain, _) = cls(problem, best), problem.plain_proof()
        # It reports after each part, as a solver that is slow to heed a stop is left behind.
        ranking.add_patterns([] if best.solution is None else [best.solution])
        ranking.prove(problem.plain_bound(), plain)
        if problem.length >= _BEAM_FROM or problem.top > 1:
            grown = grow(problem, budget, min(problem.top + _EXTRA_WIDTH, _WIDEST_BEAM))
            ranking.add_patterns(grown[: problem.top])
            ranking.prove(problem.plain_bound(), plain)
        return ranking

    @property
    def cutoff(self) -> float | None:
        """The value of the last rank, once all are filled."""
        if len(self._entries) < self.problem.top:
            return None
        return self.problem.sign * next(reversed(self._entries.values()))[0]

    @property
    def most_cost(self) -> float:
        """The most that a pattern may cost to enter."""
        return math.inf if self.cutoff is None else self.problem.sign * self.cutoff - TIE

    def advice(self) -> Wanted:
        """It names no leaders, as a task may find a ranked pattern again."""
        patterns = min(self.problem.top, _MOST_UNRANKED)
        return Wanted(-self.most_cost, self.problem.top, (), _NODE_EFFORT, patterns, patterns)

    def enter(self, findings: list[Batch]) -> None:
        """One by one, as two batches may hold the same pattern, which takes only one rank."""
        for batch in findings:
            costs = self.problem.sign * batch.scores
            best_first = np.argsort(costs, kind="stable")[: self.problem.top]
            entering = best_first[costs[best_first] <= self.most_cost].tolist()
            self._add((float(costs[index]), batch.pattern(index)) for index in entering)

    def add_patterns(self, patterns: Iterable[Pattern]) -> None:
        self._add((self.problem.sign * self.problem.score(each), each) for each in patterns)

    def prove(self, unseen: float, proof: str) -> None:
        sign = self.problem.sign
        tighter = sign * max(sign * unseen, sign * self.problem.plain_bound())
        self.best.rank([pattern for _, pattern in self._entries.values()], tighter, proof)

    def saved(self) -> list[tuple[float, Pattern]]:
        return list(self._entries.values())

    def restore(self, saved: list[tuple[float, Pattern]]) -> None:
        newer, self._entries = self.saved(), {}
        self._add([*saved, *newer])

    def _add(self, entries: Iterable[tuple[float, Pattern]]) -> None:
        for cost, pattern in entries:
            self._entries.setdefault(pattern.identity(self.problem.kind), (cost, pattern))
        ranked = sorted(self._entries.items(), key=lambda item: item[1][0])
        self._entries = dict(ranked[: self.problem.top])


def report_wide_beam(problem: LowestPatterns, turn: Turn) -> None:
    grown = grow(problem, turn.budget, _WIDE_BEAM)[: problem.top]
    if grown:
        turn.report(
            batch_of(grown, [problem.score(each) for each in grown], problem.data.entropies)
        )
    turn.spend(wide_beam_effort(problem))


def wide_beam_effort(problem: LowestPatterns) -> float:
    """Each start, and each pattern that it keeps, takes a pass over the data."""
    passes = min(STARTS, problem.size) + _WIDE_BEAM * problem.length
    return float(passes * len(problem.data.rows))
