"""Where every enumeration sends its patterns: to be counted, ranked, and kept or streamed."""

import math
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.core.errors import InputError, OutputError
from gapless.core.incumbent import Incumbent, Listing
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.gatherer import Wanted
from gapless.exact.entropy.tails import NO_TAILS, Tails, sets_in, with_tails
from gapless.problems.entropy.listing import Batch, Patterns, ResumableSink, batch_of, scored_batch
from gapless.problems.entropy.patterns import TIE, Pattern, described
from gapless.problems.entropy.problem import Enumeration
from gapless.search.coordinator import run_search
from gapless.search.ledger import Ledger
from gapless.search.tasks import Search

BEST_FEW = 10
# Without a memory limit, a listing that outgrows this is only counted and ranked.
_MOST_KEPT_BYTES = 1 << 30
# Python refuses to write or read integers of over 4,300 digits.
_MOST_DIGITS = 4000
_MOST_COUNTED = 10**_MOST_DIGITS
# In nanoseconds, for each node of a pattern: keeping it, and writing it to a file.
_KEEPING_EFFORT, _STREAMING_EFFORT = 8, 30
# What a turn adds to a stream: enough for full-speed writing, and little to hold or to end on.
_STREAMED_NODES = 400_000
# A task's first buffer is small, so that the cutoff for the patterns worth ranking rises early.
_FIRST_UNRANKED, _MOST_UNRANKED = 64, 4096


class Finding(NamedTuple):
    """What a task has counted, by size and in tails, and those patterns that may be wanted."""

    counts: Sequence[int]
    batches: Sequence[Batch]
    # The largest low pattern that it met.
    largest: Pattern = Pattern(())
    tails: Tails = NO_TAILS

    @classmethod
    def of(cls, batch: Batch, largest: Pattern = Pattern(())) -> "Finding":  # noqa: B008
        return cls(np.bincount(batch.sizes).tolist(), [batch], largest)


def by_size(counts: Ints) -> list[int]:
    """Up to the largest size that was counted."""
    return counts[: np.flatnonzero(counts).max(initial=0) + 1].tolist()  # type: ignore[no-any-return]


class _Ranked(NamedTuple):
    """Sorts the most bits saved first."""

    minus_saved: float
    pattern: Pattern
    score: float


class _Saved(NamedTuple):
    counts: dict[int, int]
    tails: Ints
    best_few: list[_Ranked]
    kept: list[Batch] | None
    unsent: list[Batch]
    marks: tuple[Any, Any] | None


class Collector(Ledger):
    """Takes each pattern exactly once: from a search's tasks, or from a method without any."""

    def __init__(self, problem: Enumeration, best: Incumbent[Pattern], budget: Budget) -> None:
        super().__init__(best)
        self.problem, self.budget, self._sink = problem, budget, problem.sink
        self._counts = Counter[int]()
        self._tails: Ints = np.zeros((1, 1), dtype=np.int64)
        self._best_few: list[_Ranked] = []
        keeps = problem.keep_patterns and self._sink is None and not problem.count_only
        self._kept: list[Batch] | None = [] if keeps else None
        self._kept_bytes = 0
        # What is counted, but not yet in the sink. A checkpoint holds it until it is.
        self._unsent = deque[Batch]()
        # A resumable sink's mark after the last batch, and after what a stopped run added to it.
        self._marks = (None, None) if isinstance(self._sink, ResumableSink) else None
        self._first_solution = best.solution
        self._exhausted = self._reported = False

    def run(self, search: Search[Enumeration]) -> str | None:
        """Collect a search's findings, and return its proof unless it was stopped."""
        run_search(search, self.best, self.budget, self)
        return "exhaustive search" if self._exhausted else None

    @property
    def cutoff(self) -> None:
        return None

    def advice(self) -> Wanted:
        if self._sink is not None:
            return Wanted(-math.inf, 0, (), _STREAMING_EFFORT, most_nodes=_STREAMED_NODES)
        if self._kept is not None:
            return Wanted(-math.inf, 0, (), _KEEPING_EFFORT, kept=True)
        if self.problem.border == "minimal-high":  # Every high set has to be checked.
            return Wanted(-math.inf, 0, (), _KEEPING_EFFORT)
        leaders = tuple(-each.minus_saved for each in self._best_few)
        ranks, sizes = 0 if self.problem.count_only else BEST_FEW, (_FIRST_UNRANKED, _MOST_UNRANKED)
        return Wanted(self._to_rank(), ranks, leaders, _KEEPING_EFFORT, *sizes)

    def enter(self, findings: list[Finding]) -> None:
        for counts, batches, largest, tails in findings:
            self._counts.update(dict(enumerate(counts)))
            self._tails = with_tails(self._tails, tails)
            self._offer(largest)
            for batch in batches:
                self._show(batch)

    def flush(self) -> None:
        # A sink that fails has stopped the run, and reports that itself.
        with suppress(OutputError):
            while self._unsent and self._sink is not None:
                self._sink(self._unsent[0])
                with self.best.lock:
                    self._unsent.popleft()
                    if isinstance(self._sink, ResumableSink):
                        self._marks = (self._sink.mark(),) * 2

    def prove(self, unseen: float, proof: str) -> None:
        self._exhausted = unseen == -math.inf

    def saved(self) -> _Saved:
        kept = None if self._kept is None else list(self._kept)
        counted = dict(self._counts), self._tails.copy()
        return _Saved(*counted, self._best_few, kept, list(self._unsent), self._marks)

    def restore(self, saved: _Saved) -> None:
        # After a refusal, nothing may be written.
        sink, self._sink = self._sink, None
        if (saved.marks is None) != (sink is None):
            had, remedy = (
                ("with", "give the same --out") if saved.marks else ("without", "leave it out")
            )
            raise InputError(
                f"the checkpoint was written {had} --out; {remedy}, "
                "or delete the checkpoint to start again"
            )
        if isinstance(sink, ResumableSink) and saved.marks and saved.marks[0] is not None:
            sink.resume(*saved.marks)
            self._marks = (sink.mark(),) * 2
        self._sink, self._unsent = sink, deque(saved.unsent)
        self._counts, self._tails = Counter(saved.counts), saved.tails
        self._best_few, self._kept = saved.best_few, saved.kept
        self._kept_bytes = sum(array.nbytes for batch in saved.kept or () for array in batch)

    def tally(self, counts: Mapping[int, int]) -> None:
        """Count patterns by size."""
        with self.best.lock:
            self._counts.update(counts)

    def note_low(self, pattern: Pattern) -> None:
        """Take a candidate for the largest set, over the `relevant` attributes."""
        self._offer(relevant(self.problem).restored(pattern))

    def add(self, batch: Batch) -> None:
        """Count, rank and pass on patterns over the problem's own indices."""
        with self.best.lock:
            self.enter([Finding.of(batch)])
        self.flush()

    def add_sets(self, sets: Ints, scores: Floats) -> None:
        """Count and show sets of one size over the `relevant` attributes, a row each."""
        if len(sets):
            nodes = relevant(self.problem).original[sets].astype(np.int32).ravel()
            starts = np.arange(len(sets) + 1) * sets.shape[1]
            self.add(scored_batch(starts, nodes, nodes[:0], scores, self.problem.data.entropies))

    def add_patterns(self, found: Mapping[Pattern, float]) -> None:
        """Count and show patterns over the `relevant` attributes, with their scores."""
        if found:
            restored = [relevant(self.problem).restored(pattern) for pattern in found]
            self.add(batch_of(restored, list(found.values()), self.problem.data.entropies))

    def report(self, proof: str | None, final: bool = True) -> None:
        """Hand the outcome to the incumbent. It is complete if there is a proof.

        A method that is slow to heed a stop is left behind, so a stop brings one early report.
        """
        problem, best, names = self.problem, self.best, self.problem.data.names
        with best.lock:
            if self._reported and not final:
                return
            self._reported = True
            counts, ranked = self._counts + sets_in(self._tails, problem.most), list(self._best_few)
            if counts.total() > _MOST_COUNTED:
                if not final:
                    return
                raise InputError(
                    f"over 10^{_MOST_DIGITS} sets qualify; "
                    "try --min-frequency, --max-size or --maximal"
                )
            missing = []
            if proof is None and problem.border is None:
                missing = self._missing_solutions(ranked, counts)
                for batch in missing:
                    counts.update(batch.sizes.tolist())
                    ranked += _ranked(batch, np.arange(1))
                if problem.count_only and problem.low_attributes:
                    counts[1] = problem.low_attributes
            kept = self._kept
            patterns = None if kept is None else Patterns(kept + missing, problem.kind, names)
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
        if final and self._sink is not None:
            self._end_stream(self._sink, missing)

    def _end_stream(self, sink: Callable[[Batch], object], missing: list[Batch]) -> None:
        """The search has yet to find the missing solutions, so a later run goes on before them."""
        self.flush()
        with suppress(OutputError):
            mark = sink.mark() if isinstance(sink, ResumableSink) else None
            for batch in missing:
                sink(batch)
            if isinstance(sink, ResumableSink) and not self._unsent:
                self._marks = mark, sink.mark()

    def _offer(self, low: Pattern) -> None:
        if len(low.nodes) > (self.best.value or 0):
            self.best.offer(low)

    def _show(self, batch: Batch) -> None:
        """Rank and pass on patterns that are counted already. The largest tree is among them."""
        if len(batch.parents):
            self._offer(batch.pattern(int(batch.sizes.argmax())))
        better = np.flatnonzero(batch.saved > self._to_rank())
        if len(better) > BEST_FEW:
            better = better[np.argpartition(-batch.saved[better], BEST_FEW)[:BEST_FEW]]
        self._best_few = sorted(self._best_few + _ranked(batch, better))[:BEST_FEW]
        if self._sink is not None:
            self._unsent.append(batch)
        elif self._kept is not None:
            self._kept.append(batch)
            self._kept_bytes += sum(array.nbytes for array in batch)
            if self.budget.memory_limit is None and self._kept_bytes > _MOST_KEPT_BYTES:
                self._kept = None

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

    def _to_rank(self) -> float:
        """What a pattern must save to be among the best few."""
        if self.problem.count_only:
            return math.inf
        best_few = self._best_few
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
                    batch = batch_of(singles, entropies[high].tolist(), entropies)
                    # They are not flushed yet, as a checkpoint may have them already.
                    with best.lock:
                        collector.enter([Finding.of(batch)])
                proof = (
                    method(problem, collector, budget) if problem.most else "each attribute alone"
                )
        finally:
            collector.report(proof)

    # Not `functools.wraps`, which would show the method's signature in place of the solver's.
    solver.__name__, solver.__doc__ = method.__name__, method.__doc__
    return solver
