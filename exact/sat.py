"""Runs a PySAT solver under a budget."""

import math
import time
from collections.abc import Sequence

from pysat.solvers import Solver

from gapless.problems.budget import Budget

# CaDiCaL holds the GIL and ignores interrupts, so it runs in slices. Their length is counted in
# conflicts, not seconds, so that a run repeats.
SLICE_CONFLICTS = 2000


def new_solver(with_proof: bool = False) -> Solver:
    """An incremental solver. Use it in a `with` block, which frees it."""
    return Solver(name="cadical195", with_proof=with_proof)


def run_sat(
    solver: Solver, budget: Budget, assumptions: Sequence[int] = (), conflicts: float = math.inf
) -> bool | None:
    """Whether the formula is satisfiable, or None if the budget or `conflicts` ran out first."""
    while conflicts > 0 and not budget.expired():
        solver.conf_budget(int(min(conflicts, SLICE_CONFLICTS)))
        answer: bool | None = solver.solve_limited(assumptions=list(assumptions))
        if answer is not None:
            return answer
        conflicts -= SLICE_CONFLICTS
        time.sleep(0)  # Lets the main thread see Ctrl-C.
    return None
