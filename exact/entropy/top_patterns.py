"""The best few patterns that a branch and bound knows, and the cutoff that they set."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Self

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.entropy.buffer import Outlet
from gapless.exact.entropy.counting.projection import Projection, project
from gapless.heuristics.entropy.forward import grow
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.patterns import TIE, Pattern
from gapless.problems.entropy.problem import LowestPatterns

# Smaller patterns are proven sooner than a beam would find a good cutoff for them.
_BEAM_FROM = 5
# The beam is a little wider than the ranks that it must fill, as far as that stays quick.
_EXTRA_WIDTH, _WIDEST_BEAM = 3, 100
_MOST_UNRANKED = 1024


class TopPatterns:
    """A cost is a score with the sign that makes lower better. Ties keep the earlier pattern."""

    def __init__(self, problem: LowestPatterns) -> None:
        self.problem = problem
        self.entries: dict[Any, tuple[float, Pattern]] = {}

    @classmethod
    def started(cls, problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> Self:
        """A ranking of the incumbent, and of a beam's patterns where a low cutoff repays that."""
        ranking, (plain, _) = cls(problem), problem.plain_proof()
        # It reports after each part, as a solver that is slow to heed a stop is left behind.
        ranking.add_patterns([] if best.solution is None else [best.solution])
        ranking.report(best, -math.inf, plain)
        if problem.length >= _BEAM_FROM or problem.top > 1:
            grown = grow(problem, budget, min(problem.top + _EXTRA_WIDTH, _WIDEST_BEAM))
            ranking.add_patterns(grown[: problem.top])
            ranking.report(best, -math.inf, plain)
        return ranking

    @property
    def cutoff(self) -> float:
        """The most that a pattern may cost to enter."""
        if len(self.entries) < self.problem.top:
            return math.inf
        return next(reversed(self.entries.values()))[0] - TIE

    def project(self) -> Projection:
        """The attributes that a pattern can have and still enter."""
        lowest = self.problem.sense == "min"
        return project(self.problem.data, self.cutoff + TIE if lowest else math.inf)

    def outlet(self) -> Outlet:
        """A small one, because the cutoff moves only when a search returns."""
        problem = self.problem
        most = min(problem.top, _MOST_UNRANKED)
        return Outlet(problem.length, trees=problem.kind != "set", most=most)

    def in_parallel(self, budget: Budget, work: Callable[["TopPatterns", int], float]) -> float:
        """Run `work(ranking, worker)` on copies, merge them, and return the least outcome.

        Workers do not share their cutoffs, so that a run repeats.
        """
        copies = [TopPatterns(self.problem) for _ in range(budget.workers)]
        for copy in copies:
            copy.entries = dict(self.entries)
        outcomes = budget.in_parallel(lambda worker: work(copies[worker], worker))
        self.add(entry for copy in copies for entry in copy.entries.values())
        return min(outcomes)

    def add(self, entries: Iterable[tuple[float, Pattern]]) -> None:
        for cost, pattern in entries:
            self.entries.setdefault(pattern.identity(self.problem.kind), (cost, pattern))
        ranked = sorted(self.entries.items(), key=lambda item: item[1][0])
        self.entries = dict(ranked[: self.problem.top])

    def add_patterns(self, patterns: Iterable[Pattern]) -> None:
        self.add((self.problem.sign * self.problem.score(each), each) for each in patterns)

    def add_batch(self, batch: Batch) -> None:
        if costs := (self.problem.sign * batch.scores).tolist():
            self.add((cost, batch.pattern(index)) for index, cost in enumerate(costs))

    def report(self, best: Incumbent[Pattern], open_cost: float, proof: str) -> None:
        """`open_cost` bounds the patterns that no search has seen; infinity says there are none."""
        problem = self.problem
        open_cost = max(open_cost, problem.sign * problem.plain_bound())
        best.rank(
            [pattern for _, pattern in self.entries.values()], problem.sign * open_cost, proof
        )
