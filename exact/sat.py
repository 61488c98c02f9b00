"""Runs a PySAT solver under a budget.

CaDiCaL holds the GIL and ignores interrupts, so it runs in slices. Their length comes from its
own counters, not from the clock, so that a run repeats.
"""

import math
import os
import tempfile
import time
from collections.abc import Iterator, Sequence

from pysat.solvers import Solver

from gapless.problems.budget import Budget
from gapless.problems.files import naming

FIRST_SLICE_CONFLICTS = 50
# About 0.2 s. Each slice starts CaDiCaL's schedule of search anew, so short ones search worse.
SLICE_STEPS = 40_000_000
LARGE_FORMULA = 1_000_000


def new_solver(with_proof: bool = False, clauses: int = 0) -> Solver:
    """An incremental solver for about so many clauses. Use it in a `with` block, which frees it."""
    solver = Solver(name="cadical195", with_proof=with_proof)
    # Lucky guesses pass over the whole formula at the start of every slice, and simplifying a
    # large formula cannot be cut into slices.
    solver.configure({"lucky": 0, "inprocessing": int(clauses < LARGE_FORMULA)})
    return solver


def whole_proof(solver: Solver) -> list[str]:
    """The DRUP proof so far. CaDiCaL logs it to a temporary file, and ignores a full disk."""
    log = solver.solver.prfile.fileno()
    try:
        steps: list[str] = solver.get_proof()
    finally:
        # If the log cannot grow by a block now, its end may be missing.
        with naming(f"a temporary file in {tempfile.gettempdir()}"):
            end = os.fstat(log)
            os.pwrite(log, b"\0", end.st_size + end.st_blksize)
            os.ftruncate(log, end.st_size)
    return steps


def run_sat(
    solver: Solver, budget: Budget, assumptions: Sequence[int] = (), conflicts: float = math.inf
) -> bool | None:
    """Whether the formula is satisfiable, or None if the budget or `conflicts` ran out first."""
    slices = sat_slices(solver, assumptions, conflicts)
    answer = None
    while answer is None and not budget.expired():
        answer, steps = next(slices, (None, 0))
        if not steps:
            break
    return answer


def sat_slices(
    solver: Solver, assumptions: Sequence[int] = (), conflicts: float = math.inf
) -> Iterator[tuple[bool | None, int]]:
    """Run a slice for each item: the answer if there is one, and the steps, of about 4 ns each."""
    length = FIRST_SLICE_CONFLICTS
    while conflicts > 0:
        length = math.ceil(min(length, conflicts))
        before = solver.accum_stats()
        solver.conf_budget(length)
        answer = solver.solve_limited(assumptions=list(assumptions))
        spent = {name: count - before[name] for name, count in solver.accum_stats().items()}
        clauses_per_variable = solver.nof_clauses() // max(solver.nof_vars(), 1)
        steps = spent["propagations"] * (30 + clauses_per_variable) + spent["conflicts"] * 2000 + 1
        yield answer, steps
        conflicts -= length
        length = max(1, min(4 * length, length * SLICE_STEPS // steps))
        time.sleep(0)  # Lets the main thread see Ctrl-C.
