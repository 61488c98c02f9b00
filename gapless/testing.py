"""The contract that every solver keeps, as a test that any package can run on its own."""

import json
from collections.abc import Sequence
from typing import Any

from gapless import registry
from gapless.core.budget import Budget
from gapless.core.problem import Problem
from gapless.core.result import Result
from gapless.solving.solve import solve
from gapless.solving.solvers import Choice, find_solver
from gapless.verification.agreement import check_agreement, claim_bound
from gapless.verification.audit import Audit

# A run is stopped at each of these polls of its budget: at once, early, and well into its work.
STOPS = (0, 1, 3, 10, 40, 200)
# Far more than a small instance needs. It ends a solver that would never return.
_SECONDS = 120


def solvers_of(problem: Problem[Any]) -> list[tuple[registry.SolverSide, str]]:
    """The side and name of every solver that is registered for this kind of problem."""
    return [(side, name) for side, by in registry.solvers.items() for name in by[problem.key()]]


def check_solvers(problem: Problem[Any], optimum: float | None) -> None:
    """Check every registered solver on a small instance."""
    assert solvers_of(problem), f"no solver is registered for {problem.key()}"
    for side, name in solvers_of(problem):
        check_solver(problem, side, name, optimum)


def check_solver(
    problem: Problem[Any],
    side: registry.SolverSide,
    solver: Choice,
    optimum: float | None,
    stops: Sequence[int] = STOPS,
) -> None:
    """Raise `AssertionError` unless the solver keeps the contract, on one worker and on two.

    `optimum` should come from brute force, and is None if there is no solution.
    """
    found = find_solver(side, problem, solver)
    assert found is not None
    sides = (found, "none") if side == "heuristic" else ("none", found)

    def run(workers: int, polls: int | None = None) -> Result:
        with Budget(_SECONDS, workers=workers, max_polls=polls) as budget:
            result = solve(problem, budget, *sides)
        where = f"{found.name}, with {workers} workers and a stop at poll {polls}"
        _check_claims(problem, result, optimum, where)
        return result

    for workers in (1, 2):
        first, again = run(workers), run(workers)
        assert not first.stopped, f"{found.name} does not finish"
        assert first.solution == again.solution, f"{found.name} does not repeat its solution"
        proven = first.status in ("optimal", "infeasible")
        assert proven or side == "heuristic", f"{found.name} ends without a proof"
        for polls in stops:
            stopped = run(workers, polls)
            assert (stopped.count or 0) <= (first.count or 0), f"{found.name} counts too many"


def _check_claims(problem: Problem[Any], result: Result, optimum: float | None, where: str) -> None:
    """The result must survive JSON, agree with itself, and have the optimum within its bounds."""
    for side in filter(None, (result.heuristic, result.exact)):
        side.solution = json.loads(json.dumps(side.solution, default=lambda each: each.tolist()))
    audit = Audit(result, problem)
    check_agreement(audit)
    claim_bound(audit)
    assert not audit.verdict.mismatches, f"{where}: {audit.verdict.mismatches[0]}"
    if optimum is None:
        assert result.value is None, f"{where}: it solves a problem that has no solution"
        return
    bound = result.exact.bound if result.exact else None
    assert result.status != "infeasible", f"{where}: it denies that there is a solution"
    assert not audit.beats(result.value, optimum), f"{where}: {result.value} beats the optimum"
    assert not audit.beats(optimum, bound), (
        f"{where}: the optimum {optimum} beats its bound {bound}"
    )
