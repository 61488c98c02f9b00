"""The best few patterns that a branch and bound knows, and the bar that they set."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Self

from gapless.exact.entropy.buffer import Outlet
from gapless.heuristics.entropy.forward import grow
from gapless.problems.budget import Budget
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.patterns import TIE, Pattern
from gapless.problems.entropy.problem import LowestPatterns, Projection
from gapless.problems.incumbent import Incumbent
from gapless.problems.problem import TOLERANCE

_BEAM_FROM = 5
_WIDEST_START = 100
_MOST_UNRANKED = 1024


class Ranking:
    """A cost is a score with the sign that makes lower better. Ties keep the earlier pattern."""

    def __init__(self, problem: LowestPatterns) -> None:
        self.problem = problem
        self.entries: dict[Any, tuple[float, Pattern]] = {}

    @classmethod
    def started(cls, problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> Self:
        """A ranking of the incumbent, and of a beam's patterns where a low bar repays that."""
        ranking = cls(problem)
        patterns = [] if best.solution is None else [best.solution]
        if problem.length >= _BEAM_FROM or problem.top > 1:
            patterns += grow(problem, budget, min(problem.top + 3, _WIDEST_START))[: problem.top]
        ranking.add_patterns(pattern for pattern in patterns if not budget.stopped)
        return ranking

    @property
    def limit(self) -> float:
        """The most that a pattern may cost to enter."""
        if len(self.entries) < self.problem.top:
            return math.inf
        return next(reversed(self.entries.values()))[0] - TIE

    def project(self) -> Projection:
        """The attributes that a pattern can have and still enter."""
        return self.problem.project(self.limit + TIE if self.problem.sense == "min" else math.inf)

    def outlet(self) -> Outlet:
        """A small one, because the bar moves only when a search returns."""
        problem = self.problem
        most = min(problem.top, _MOST_UNRANKED)
        return Outlet(problem.length, trees=problem.kind != "set", most=most)

    def in_parallel(self, budget: Budget, work: Callable[["Ranking", int], float]) -> float:
        """Run `work(ranking, worker)` on copies, merge them, and return the least outcome.

        Workers do not share their bars, so that a run repeats.
        """
        copies = [Ranking(self.problem) for _ in range(budget.workers)]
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
        """`open_cost` bounds the patterns that no search has seen, and is infinite if none is left.

        The ranked patterns go into the details as `top`, from which the command makes parts.
        """
        ranked = list(self.entries.values())
        if ranked:
            best.offer(ranked[0][1])
        if self.problem.top > 1:
            best.details["top"] = [pattern for _, pattern in ranked]
        if open_cost == math.inf:
            best.prove_exhausted(proof)
            return
        open_cost = max(open_cost, self.problem.sign * self.problem.node_bound())
        # With further ranks still open, the first must not make the whole run count as proven.
        first = ranked[0][0] - 2 * TOLERANCE * (self.problem.top > 1) if ranked else math.inf
        best.prove(self.problem.sign * min(open_cost, first), proof)
