"""The best solution and the best bound that a run has so far."""

import math
import threading
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic

from gapless.core.errors import SolverError
from gapless.core.problem import (
    TOLERANCE,
    Json,
    Problem,
    Solution,
    as_number,
    solution_in,
    tolerance,
    value_of,
)
from gapless.core.result import TRACE_DIGITS, Trace
from gapless.core.source import is_ours
from gapless.core.stopwatch import solver_clock

if TYPE_CHECKING:
    from gapless.search.checkpoint import Slot

# A solution must be better than the incumbent by this part of the tolerance. Less is a tie.
TIE_SHARE = 1e-3


def kept_copy(solution: Solution) -> Solution:
    """A solver may go on to change what it offered. Our own types are never changed."""
    return solution if is_ours(type(solution).__module__) else deepcopy(solution)


@dataclass
class Listing:
    """How far an enumeration has come. `patterns` holds them, unless they were only counted."""

    count: int = 0
    complete: bool = False
    patterns: Any = field(default=None, repr=False)


@dataclass(frozen=True)
class Ranking(Generic[Solution]):
    """The best few solutions known, the best first, and the value of the last.

    No other solution beats both the last one and `unseen`, which `proof` proves.
    """

    solutions: Sequence[Solution]
    last_value: float | None
    unseen: float
    proof: str


class Incumbent(Generic[Solution]):
    """Exact solvers report here as they go, so a run that is stopped has lost nothing.

    `proof` says what proves the bound, `witness` lets `verify` check it, and `details` go into
    the result as they are. `ranks` overrides how many solutions the problem wants. With a
    `cutoff`, only solutions that beat it are wanted, as in a subproblem of a larger search.
    """

    def __init__(
        self, problem: Problem[Solution], ranks: int | None = None, *, cutoff: float | None = None
    ) -> None:
        self.problem = problem
        self._first_cutoff = cutoff
        self.solution: Solution | None = None
        self.value: float | None = None
        plain = problem.plain_bound()
        self.bound = None if plain is None else as_number(plain, "the plain bound")
        if self.bound in (math.inf, -math.inf):
            self.bound = None
        self.proof: str | None = None
        self.witness: Json | None = None
        if self.bound is not None:
            self.proof, self.witness = problem.plain_proof()
        self.infeasible = False
        # Whether a part of the answer is unproven, such as a tree's lower nodes.
        self.has_open_parts = False
        self.listing = Listing() if problem.enumerates else None
        self.ranks = ranks or problem.ranks
        self.ranking: Ranking[Solution] | None = None
        self.details: Json = {}
        # What the exact side has done since `start_clock`, and where a checkpoint keeps it.
        self.trace: Trace = []
        self.tasks, self.effort = 0, 0.0
        self.slot: Slot | None = None
        self._started = self._ended = math.inf
        self.lock = threading.RLock()
        self._sign = 1 if problem.sense == "max" else -1

    @property
    def cutoff(self) -> float | None:
        """The value that a solution must beat, or None while any would do."""
        return self._first_cutoff if self.value is None else self.value

    @property
    def closed(self) -> bool:
        """Whether nothing is left to prove."""
        if self.has_open_parts or (self.listing is not None and not self.listing.complete):
            return False
        if self.cutoff is None or self.bound is None:
            return self.infeasible
        if self.ranks > 1 and not self._ranking_is_final():
            return False
        return not self._beats(self.bound, self.cutoff, TOLERANCE)

    def offer(self, solution: Solution) -> bool:
        """Check and score a solution, and keep it if it is better. Ties keep the earlier one."""
        solution = solution_in(self.problem, solution)
        return self.keep(solution, value_of(self.problem, solution))

    def keep(self, solution: Solution, value: float) -> bool:
        """Like `offer`, for a solution that the problem has scored already."""
        with self.lock:
            margin = TIE_SHARE * TOLERANCE
            if self.cutoff is not None and not self._beats(value, self.cutoff, margin):
                return False
            self.solution, self.value = kept_copy(solution), value
            self._check_consistent()
            self._note_progress()
        return True

    def prove(self, bound: float, proof: str, witness: Json | None = None) -> None:
        """Record that no solution beats `bound`. A weaker bound than the known one is ignored."""
        bound = as_number(bound, f"the bound from {proof}")
        with self.lock:
            if math.isfinite(bound) and (self.bound is None or self._beats(self.bound, bound, 0)):
                self.bound, self.proof, self.witness = bound, proof, witness
                self._check_consistent()
                self._note_progress()

    def prove_exhausted(self, proof: str) -> None:
        """Record that no solution beats the cutoff, or that none exists at all."""
        with self.lock:
            if self.cutoff is None:
                self.infeasible, self.bound, self.proof = True, None, proof
            else:
                self.prove(self.cutoff, proof)

    def rank(self, solutions: Sequence[Solution], unseen: float, proof: str) -> None:
        """Record up to `ranks` distinct solutions, the best first.

        No solution that is left out may beat `unseen`, unless all ranks are filled and it does not
        beat the last. With nothing left to search, `unseen` is the worst infinity.
        """
        unseen = as_number(unseen, f"the bound from {proof}")
        last_value = self.problem.score(solutions[-1]) if solutions else None
        if solutions:
            self.offer(solutions[0])
        with self.lock:
            self.ranking = Ranking(solutions, last_value, unseen, proof)
            self.prove_unseen(unseen, proof)

    def by_rank(self) -> list["Incumbent[Solution]"]:
        """An incumbent for each rank that has a solution, with a bound on that rank's value."""
        with self.lock:
            ranking, solution, value = self.ranking, self.solution, self.value
            bound, proof = self.bound, self.proof or ""
        if solution is None or value is None:
            return []
        solutions = list(ranking.solutions) if ranking else []
        # The best solution may have been offered apart from the ranking.
        if not solutions or self._beats(value, self.problem.score(solutions[0]), TOLERANCE):
            solutions.insert(0, solution)
        ranked = []
        for each in solutions[: self.ranks]:
            rank = Incumbent(self.problem, ranks=1)
            rank.offer(each)
            if bound is not None:
                rank.prove(bound, proof)
            if ranking:
                # Better solutions than this one are either in the ranks before it, or unseen.
                rank.prove_unseen(ranking.unseen, ranking.proof)
            ranked.append(rank)
        return ranked

    def prove_unseen(self, unseen: float, proof: str) -> None:
        """Record that no solution beats both `unseen` and the cutoff."""
        value = -self._sign * math.inf if self.cutoff is None else self.cutoff
        if self._beats(unseen, value, 0):
            self.prove(unseen, proof)
        else:
            self.prove_exhausted(proof)

    def start_clock(self) -> None:
        """The exact side begins, and with it the trace."""
        with self.lock:
            self._started, self.trace = solver_clock(), []
            if self.value is not None or self.bound is not None:
                self.trace.append([0.0, *self.standing()])

    def stop_clock(self) -> None:
        self._ended = solver_clock()

    def clock(self) -> float:
        """The exact side's seconds so far."""
        return max(0.0, min(solver_clock(), self._ended) - self._started)

    def standing(self) -> tuple[float | None, float | None]:
        """The value and the bound, as a result gives them."""
        return self.value, self.value if self.closed else self.bound

    def _note_progress(self) -> None:
        if self._started < math.inf:
            standing = list(self.standing())
            if not self.trace or self.trace[-1][1:] != standing:
                self.trace.append([round(self.clock(), TRACE_DIGITS), *standing])

    def _ranking_is_final(self) -> bool:
        ranking = self.ranking
        if ranking is None or ranking.last_value is None:
            return False
        if len(ranking.solutions) < self.ranks:
            return ranking.unseen == -self._sign * math.inf
        return not self._beats(ranking.unseen, ranking.last_value, TOLERANCE)

    def _beats(self, first: float, second: float, margin: float) -> bool:
        """`margin` is the one for small values, and grows as the tolerance does."""
        return self._sign * (first - second) > margin * (tolerance(first, second) / TOLERANCE)

    def _check_consistent(self) -> None:
        if self.value is None:
            return
        if self.infeasible or (
            self.bound is not None and self._beats(self.value, self.bound, TOLERANCE)
        ):
            raise SolverError(
                f"a solution of value {self.value} contradicts the bound {self.bound} "
                f"from {self.proof}"
            )
