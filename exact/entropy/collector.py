"""Where every enumeration sends its patterns: to be counted, ranked, and kept or streamed."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Protocol, TypeAlias

import numpy as np

from gapless.exact.entropy.buffer import Outlet
from gapless.problems.budget import Budget
from gapless.problems.data import Floats, Ints
from gapless.problems.entropy.listing import Batch, Patterns, batch_of, scored_batch
from gapless.problems.entropy.patterns import TIE, Pattern, described
from gapless.problems.entropy.problem import Enumeration
from gapless.problems.incumbent import Incumbent, Listing

BEST_FEW = 10
# Kept batches are large enough for NumPy to ask for huge pages, which are faster to fill.
_KEPT_BATCH = 1 << 19
_PASSING_BATCH = 1 << 14
# Without a memory limit, a listing that outgrows this is only counted and ranked.
_MOST_KEPT_BYTES = 1 << 30

Sink: TypeAlias = Callable[[Batch], object]


class Collector:
    """Takes patterns over the problem's `relevant` attributes, each exactly once.

    Each worker has its own tallies, so the outcome does not depend on who came first.
    """

    def __init__(self, problem: Enumeration, budget: Budget, sink: Sink | None) -> None:
        self.problem, self.budget, self.sink = problem, budget, sink
        self.keeps = budget.keep_patterns and sink is None and not problem.count_only
        # A stream is slower than one search, and one search fills it in a repeatable order.
        self.workers = budget.workers if sink is None else 1
        self._counts = [Counter[int]() for _ in range(self.workers)]
        self._kept: list[list[Batch]] = [[] for _ in range(self.workers)]
        self._kept_bytes = [0] * self.workers
        self._best: list[list[tuple[float, Pattern, float]]] = [[] for _ in range(self.workers)]
        self._largest = [Pattern(())] * self.workers

    def share(self, work: Callable[[int], bool]) -> bool:
        """Run `work(worker)` on every worker, and say whether all finished."""
        return work(0) if self.workers == 1 else all(self.budget.in_parallel(work))

    def outlet(self, longest: int) -> Outlet:
        most = _KEPT_BATCH if self.keeps else _PASSING_BATCH
        return Outlet(longest, trees=self.problem.kind != "set", most=most)

    def floor(self, worker: int = 0) -> float:
        """Patterns that save no more bits than this need only be counted."""
        return -math.inf if self.keeps or self.sink is not None else self._to_rank(worker)

    def tally(self, counts: Mapping[int, int], worker: int = 0) -> None:
        """Count patterns by size."""
        self._counts[worker].update(counts)

    def note_low(self, pattern: Pattern, worker: int = 0) -> None:
        """Take a candidate for the largest pattern."""
        if len(pattern.nodes) > len(self._largest[worker].nodes):
            self._largest[worker] = pattern

    def show(self, batch: Batch, worker: int = 0) -> None:
        """Rank and pass on patterns that are counted apart, over the problem's own indices."""
        if self.sink is not None:
            self.sink(batch)
        elif self.keeps:
            self._keep(batch, worker)
        better = np.flatnonzero(batch.saved > self._to_rank(worker))
        if len(better) > BEST_FEW:
            better = better[np.argpartition(-batch.saved[better], BEST_FEW)[:BEST_FEW]]
        best = self._best[worker]
        best += [
            (-float(batch.saved[i]), batch.pattern(i), float(batch.scores[i]))
            for i in better.tolist()
        ]
        best[:] = sorted(best)[:BEST_FEW]

    def add(self, batch: Batch, worker: int = 0) -> None:
        """Count and show patterns over the problem's own indices."""
        self.show(batch, worker)
        self.tally(dict(enumerate(np.bincount(batch.sizes).tolist())), worker)

    def add_sets(self, sets: Ints, scores: Floats) -> None:
        """Count and show sets of one size, a row each."""
        if len(sets):
            nodes = self.problem.relevant.original[sets].astype(np.int32).ravel()
            starts = np.arange(len(sets) + 1) * sets.shape[1]
            self.add(scored_batch(starts, nodes, nodes[:0], scores, self.problem.data.entropies))

    def add_patterns(self, found: Mapping[Pattern, float]) -> None:
        """Count and show patterns with their scores."""
        if found:
            restored = [self.problem.relevant.restored(pattern) for pattern in found]
            self.add(batch_of(restored, list(found.values()), self.problem.data.entropies))

    def add_high_attributes(self) -> None:
        """An attribute that is high on its own is a minimal high set, and no method sees it."""
        entropies = self.problem.data.entropies
        high = np.flatnonzero(entropies > self.problem.limit)
        if len(high):
            patterns = [Pattern((attribute,)) for attribute in high.tolist()]
            self.add(batch_of(patterns, entropies[high].tolist(), entropies))

    def report(self, best: Incumbent[Pattern], proof: str | None) -> None:
        """Hand the outcome over. It is complete if there is a proof."""
        problem, names = self.problem, self.problem.data.names
        known = [] if best.solution is None else [best.solution]
        largest = max(self._largest, key=lambda pattern: len(pattern.nodes))
        if len(largest.nodes) > (best.value or 0):
            known.append(problem.relevant.restored(largest))
            best.offer(known[-1])
        if proof is None and problem.border is None:
            self._add_known(known)
        counts = sum(self._counts, Counter[int]())
        kept = [batch for batches in self._kept for batch in batches]
        patterns = Patterns(kept, problem.kind, names) if self.keeps else None
        best.listing = Listing(counts.total(), complete=False, patterns=patterns)
        best.details["counts"] = {str(size): counts[size] for size in sorted(counts)}
        if not problem.count_only:
            ranked = sorted(entry for entries in self._best for entry in entries)[:BEST_FEW]
            best.details["best"] = [
                described(pattern, problem.kind, names, score, -cost)
                for cost, pattern, score in ranked
            ]
        if proof is not None:
            best.prove_exhausted(proof)
            best.proof, best.listing.complete = proof, True

    def _add_known(self, solutions: list[Pattern]) -> None:
        """Complete a stopped listing with what the result shows, where that is surely missing."""
        problem, counts = self.problem, sum(self._counts, Counter[int]())
        ranked = {each.identity(problem.kind) for best in self._best for _, each, _ in best}
        all_are_ranked = len(ranked) == counts.total()
        for pattern in solutions:
            unranked = pattern.identity(problem.kind) not in ranked
            if unranked and (all_are_ranked or not counts[len(pattern.nodes)]):
                self.add(batch_of([pattern], [problem.bits(pattern)], problem.data.entropies))
        if problem.count_only:
            self.tally({1: problem.low_attributes - sum(each[1] for each in self._counts)})

    def _keep(self, batch: Batch, worker: int) -> None:
        self._kept[worker].append(batch)
        self._kept_bytes[worker] += sum(array.nbytes for array in batch)
        if self.budget.memory_limit is None and sum(self._kept_bytes) > _MOST_KEPT_BYTES:
            self.keeps, self._kept = False, [[] for _ in self._kept]

    def _to_rank(self, worker: int) -> float:
        """What a pattern must save to be among the best few."""
        if self.problem.count_only:
            return math.inf
        best = self._best[worker]
        return -best[-1][0] + TIE if len(best) == BEST_FEW else -math.inf


# A method returns what proves its listing complete, or None if it was stopped.
Method: TypeAlias = Callable[[Enumeration, Collector, Budget], str | None]


class Lister(Protocol):
    """An exact solver that can stream its patterns to a sink."""

    def __call__(
        self,
        problem: Enumeration,
        best: Incumbent[Pattern],
        budget: Budget,
        sink: Sink | None = None,
    ) -> None: ...


def lister(method: Method) -> Lister:
    """Make an exact solver of a method of enumeration."""

    @wraps(method)
    def solver(
        problem: Enumeration, best: Incumbent[Pattern], budget: Budget, sink: Sink | None = None
    ) -> None:
        # A method that is slow to heed a stop is left behind, and then this report stands.
        Collector(problem, budget, None).report(best, None)
        collector, proof = Collector(problem, budget, sink), None
        try:
            if problem.border == "minimal-high":
                collector.add_high_attributes()
            proof = method(problem, collector, budget) if problem.most else "each attribute alone"
        finally:
            collector.report(best, proof)

    return solver
