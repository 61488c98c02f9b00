"""Where every enumeration sends its patterns: to be counted, ranked, and kept or streamed."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.core.incumbent import Incumbent, Listing
from gapless.exact.entropy.buffer import Outlet
from gapless.exact.entropy.counting.projection import relevant
from gapless.problems.entropy.listing import Batch, Patterns, batch_of, scored_batch
from gapless.problems.entropy.patterns import TIE, Pattern, described
from gapless.problems.entropy.problem import Enumeration

BEST_FEW = 10
# Kept batches are large enough for NumPy to ask for huge pages, which are faster to fill.
_KEPT_BATCH = 1 << 19
_PASSING_BATCH = 1 << 14
# Without a memory limit, a listing that outgrows this is only counted and ranked.
_MOST_KEPT_BYTES = 1 << 30


class _Ranked(NamedTuple):
    """Sorts the most bits saved first."""

    minus_saved: float
    pattern: Pattern
    score: float


@dataclass
class _Findings:
    """One worker's own, so that the outcome does not depend on which worker came first."""

    kept: list[Batch] = field(default_factory=list)
    kept_bytes: int = 0
    best_few: list[_Ranked] = field(default_factory=list)
    largest: Pattern = field(default=Pattern(()))


class Collector:
    """Takes patterns over the problem's `relevant` attributes, each exactly once."""

    def __init__(self, problem: Enumeration, best: Incumbent[Pattern], budget: Budget) -> None:
        self.problem, self.best, self.budget, self.sink = problem, best, budget, problem.sink
        self.keeps = problem.keep_patterns and self.sink is None and not problem.count_only
        # A stream is slower than one search, and one search fills it in a repeatable order.
        self.workers = budget.workers if self.sink is None else 1
        # A search that counts in its own arrays adds a function here that reads them, by size.
        self.counters: list[Callable[[], Mapping[int, int]]] = []
        self._counts = Counter[int]()
        self._findings = [_Findings() for _ in range(self.workers)]
        self._first_solution = best.solution
        self._lock = threading.Lock()
        self._reported = False

    def share(self, work: Callable[[int], bool]) -> bool:
        """Run `work(worker)` on every worker, and say whether all finished."""
        return work(0) if self.workers == 1 else all(self.budget.in_parallel(work))

    def outlet(self, longest: int) -> Outlet:
        most = _KEPT_BATCH if self.keeps else _PASSING_BATCH
        return Outlet(longest, trees=self.problem.kind != "set", most=most)

    def saved_cutoff(self, worker: int) -> float:
        """Patterns that save no more bits than this need only be counted."""
        return -math.inf if self.keeps or self.sink is not None else self._to_rank(worker)

    def tally(self, counts: Mapping[int, int]) -> None:
        """Count patterns by size."""
        with self._lock:
            self._counts.update(counts)

    def note_low(self, pattern: Pattern, worker: int = 0) -> None:
        """Take a candidate for the largest set. The largest tree is among those shown."""
        findings = self._findings[worker]
        if len(pattern.nodes) > len(findings.largest.nodes):
            findings.largest = relevant(self.problem).restored(pattern)

    def show(self, batch: Batch, worker: int = 0) -> None:
        """Rank and pass on patterns that are counted already, over the problem's own indices."""
        findings = self._findings[worker]
        if len(batch.parents) and batch.sizes.max() > len(findings.largest.nodes):
            findings.largest = batch.pattern(int(batch.sizes.argmax()))
        better = np.flatnonzero(batch.saved > self._to_rank(worker))
        if len(better) > BEST_FEW:
            better = better[np.argpartition(-batch.saved[better], BEST_FEW)[:BEST_FEW]]
        findings.best_few = sorted(findings.best_few + _ranked(batch, better))[:BEST_FEW]
        if self.sink is not None:
            self.sink(batch)
        elif self.keeps:
            findings.kept.append(batch)
            findings.kept_bytes += sum(array.nbytes for array in batch)
            kept_bytes = sum(each.kept_bytes for each in self._findings)
            if self.budget.memory_limit is None and kept_bytes > _MOST_KEPT_BYTES:
                self.keeps = False
                for each in self._findings:
                    each.kept = []

    def add(self, batch: Batch, worker: int = 0) -> None:
        """Count and show patterns over the problem's own indices."""
        self.tally(dict(enumerate(np.bincount(batch.sizes).tolist())))
        self.show(batch, worker)

    def add_sets(self, sets: Ints, scores: Floats) -> None:
        """Count and show sets of one size, a row each."""
        if len(sets):
            nodes = relevant(self.problem).original[sets].astype(np.int32).ravel()
            starts = np.arange(len(sets) + 1) * sets.shape[1]
            self.add(scored_batch(starts, nodes, nodes[:0], scores, self.problem.data.entropies))

    def add_patterns(self, found: Mapping[Pattern, float]) -> None:
        """Count and show patterns with their scores."""
        if found:
            restored = [relevant(self.problem).restored(pattern) for pattern in found]
            self.add(batch_of(restored, list(found.values()), self.problem.data.entropies))

    def report(self, proof: str | None, final: bool = True) -> None:
        """Hand the outcome to the incumbent. It is complete if there is a proof.

        A method that is slow to heed a stop is left behind, so a stop brings one early report.
        """
        problem, best, names = self.problem, self.best, self.problem.data.names
        with self._lock:
            if self._reported and not final:
                return
            self._reported = True
            # Workers may still run. They count a pattern first, so the counts are read last.
            largest = max((each.largest for each in self._findings), key=lambda p: len(p.nodes))
            ranked = [entry for each in self._findings for entry in each.best_few]
            kept = [batch for each in self._findings for batch in each.kept]
            counts = sum((Counter(counter()) for counter in self.counters), +self._counts)
            if len(largest.nodes) > (best.value or 0):
                best.offer(largest)
            if proof is None and problem.border is None:
                for batch in self._missing_solutions(ranked, counts):
                    counts.update(batch.sizes.tolist())
                    ranked += _ranked(batch, np.arange(1))
                    kept.append(batch)
                    if final and self.sink is not None:
                        self.sink(batch)
                if problem.count_only and problem.low_attributes:
                    counts[1] = problem.low_attributes
            patterns = Patterns(kept, problem.kind, names) if self.keeps else None
            with best.lock:
                best.listing = Listing(counts.total(), proof is not None, patterns)
                best.details["counts"] = {str(size): counts[size] for size in sorted(counts)}
                if not problem.count_only:
                    best.details["best"] = [
                        described(pattern, problem.kind, names, score, -minus_saved)
                        for minus_saved, pattern, score in sorted(ranked)[:BEST_FEW]
                    ]
                if proof is not None:
                    best.prove_exhausted(proof)
                    best.proof = proof

    def _missing_solutions(self, ranked: list[_Ranked], counts: Counter[int]) -> list[Batch]:
        """The solutions that the result shows and that a stopped listing surely lacks."""
        problem = self.problem
        solutions = filter(None, [self._first_solution, self.best.solution])
        shown = {pattern.identity(problem.kind): pattern for pattern in solutions}
        known = {each.pattern.identity(problem.kind) for each in ranked}
        all_are_known = len(known) == counts.total()
        return [
            batch_of([pattern], [problem.bits(pattern)], problem.data.entropies)
            for identity, pattern in shown.items()
            if identity not in known and (all_are_known or not counts[len(pattern.nodes)])
        ]

    def _to_rank(self, worker: int) -> float:
        """What a pattern must save to be among the best few."""
        if self.problem.count_only:
            return math.inf
        best_few = self._findings[worker].best_few
        return -best_few[-1].minus_saved + TIE if len(best_few) == BEST_FEW else -math.inf


def _ranked(batch: Batch, chosen: Ints) -> list[_Ranked]:
    return [
        _Ranked(-float(batch.saved[index]), batch.pattern(index), float(batch.scores[index]))
        for index in chosen.tolist()
    ]


# A method returns what proves its listing complete, or None if it was stopped.
Method: TypeAlias = Callable[[Enumeration, Collector, Budget], str | None]


def lister(method: Method) -> Callable[[Enumeration, Incumbent[Pattern], Budget], None]:
    """Make an exact solver of a method of enumeration."""

    def solver(problem: Enumeration, best: Incumbent[Pattern], budget: Budget) -> None:
        collector, proof = Collector(problem, best, budget), None
        try:
            with budget.on_stop(lambda: collector.report(None, final=False)):
                entropies = problem.data.entropies
                high = np.flatnonzero(entropies > problem.limit).tolist()
                if problem.border == "minimal-high" and high:
                    # An attribute that is high alone is a minimal high set that no method sees.
                    singles = [Pattern((attribute,)) for attribute in high]
                    collector.add(batch_of(singles, entropies[high].tolist(), entropies))
                proof = (
                    method(problem, collector, budget) if problem.most else "each attribute alone"
                )
        finally:
            collector.report(proof)

    # Not `functools.wraps`, which would show the method's signature in place of the solver's.
    solver.__name__, solver.__doc__ = method.__name__, method.__doc__
    return solver
