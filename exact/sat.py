"""Runs a PySAT solver under a budget.

CaDiCaL holds the GIL and ignores interrupts, so it runs in slices. Their length comes from its
own counters, not from the clock, so that a run repeats.
"""

import math
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from pysat.solvers import Solver

from gapless.core.budget import Budget
from gapless.core.errors import SolverError
from gapless.core.files import naming
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Solution

FIRST_SLICE_CONFLICTS = 50
# About 0.2 s. Each slice starts CaDiCaL's schedule of search anew, so short ones search worse.
SLICE_STEPS = 40_000_000
LARGE_FORMULA = 1_000_000
# Loading so many takes some 20 ms, between two looks at the budget.
_BATCH_CLAUSES = 20_000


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


def solve_cnf(
    reaching: Callable[[int | None], Iterable[Sequence[int]]],
    decode: Callable[[set[int]], Solution],
    best: Incumbent[Solution],
    budget: Budget,
) -> None:
    """Optimize a whole-number objective by bisection, and report each solution and bound.

    `reaching(value)` gives clauses that are satisfiable exactly if some solution is at least that
    good; for None, if there is any. `decode` reads a solution from the variables that are true.
    """
    step = 1 if best.problem.sense == "max" else -1
    while not best.closed:
        wanted = None
        if best.value is not None:
            if best.value != round(best.value):
                raise SolverError(f"a CNF needs a whole-number objective, not {best.value}")
            room = 1 if best.bound is None else abs(best.bound - best.value)
            wanted = round(best.value) + step * math.ceil(room / 2)
        with new_solver() as solver:
            clauses = iter(reaching(wanted))
            while not budget.expired() and (batch := list(islice(clauses, _BATCH_CLAUSES))):
                solver.append_formula([[int(literal) for literal in each] for each in batch])
            if (satisfiable := run_sat(solver, budget)) is None:
                return
            true = {literal for literal in solver.get_model() or () if literal > 0}
        if satisfiable:
            best.offer(decode(true))
            if wanted is not None and step * (wanted - (best.value or 0)) > 0:
                raise SolverError(f"the CNF for {wanted} has a solution that does not reach it")
        elif wanted is None:
            best.prove_exhausted("SAT")
        else:
            best.prove(wanted - step, "SAT")
