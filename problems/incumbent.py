"""The best solution and the best bound that a run has so far."""

import math
import threading
from dataclasses import dataclass, field
from typing import Any, Generic

from gapless.problems.errors import SolverError
from gapless.problems.problem import TOLERANCE, Json, Problem, Solution


@dataclass
class Listing:
    """How far an enumeration has come. `patterns` holds them, unless they were only counted."""

    count: int = 0
    complete: bool = False
    patterns: Any = field(default=None, repr=False)


class Incumbent(Generic[Solution]):
    """Exact solvers report here as they go, so a run that is stopped has lost nothing.

    `proof` says what proves the bound, `witness` lets `verify` check it, and `details` go into
    the result as they are.
    """

    def __init__(self, problem: Problem[Solution]) -> None:
        self.problem = problem
        self.solution: Solution | None = None
        self.value: float | None = None
        self.bound = problem.plain_bound()
        self.proof: str | None = None if self.bound is None else "the objective's range"
        self.witness: Json | None = None
        self.infeasible = False
        self.listing = Listing() if problem.enumerates else None
        self.details: Json = {}
        self.lock = threading.RLock()
        self._sign = 1 if problem.sense == "max" else -1

    @property
    def closed(self) -> bool:
        """Whether nothing is left to prove."""
        if self.listing is not None and not self.listing.complete:
            return False
        if self.value is None or self.bound is None:
            return self.infeasible
        return not self._beats(self.bound, self.value, TOLERANCE)

    def offer(self, solution: Solution) -> bool:
        """Check and score a solution, and keep it if it is better. Ties keep the earlier one."""
        value = self.problem.score(solution)
        if not math.isfinite(value):
            raise SolverError(f"a solution scores {value}")
        with self.lock:
            if self.value is not None and not self._beats(value, self.value, TOLERANCE / 1000):
                return False
            self.solution, self.value = solution, value
            self._check_consistent()
        return True

    def prove(self, bound: float, proof: str, witness: Json | None = None) -> None:
        """Record that no solution beats `bound`. A weaker bound than the known one is ignored."""
        if math.isnan(bound):
            raise SolverError(f"the bound from {proof} is not a number")
        with self.lock:
            if math.isfinite(bound) and (self.bound is None or self._beats(self.bound, bound, 0)):
                self.bound, self.proof, self.witness = bound, proof, witness
                self._check_consistent()

    def prove_exhausted(self, proof: str) -> None:
        """Record that no solution beats the best one offered, or that none exists at all."""
        with self.lock:
            if self.value is None:
                self.infeasible, self.bound, self.proof = True, None, proof
            else:
                self.prove(self.value, proof)

    def _beats(self, first: float, second: float, margin: float) -> bool:
        return self._sign * (first - second) > margin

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
