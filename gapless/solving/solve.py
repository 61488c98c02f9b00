"""One run: heuristic, exact solver, check, result."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from gapless.core.budget import Budget
from gapless.core.errors import SolverError
from gapless.core.gap import Gap
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Json, Problem
from gapless.core.result import (
    TRACE_DIGITS,
    ExactRun,
    HeuristicRun,
    LiveResult,
    ProverRun,
    Status,
    Trace,
)
from gapless.core.stopwatch import solver_clock
from gapless.core.supervise import GRACE_SECONDS, Supervised, supervised
from gapless.solving.solvers import Choice, Found, Solver, find_solver

# The heuristic is told to stop after this share of the time, if an exact solver is waiting.
HEURISTIC_SHARE = 0.5


class _Record:
    """A heuristic's latest solution, and the trace up to it."""

    def __init__(self) -> None:
        self.trace: Trace = []
        self.latest: tuple[Any, int] | None = None

    def follow(self, improvements: Iterator[Found]) -> None:
        started = solver_clock()
        for solution, value in improvements:
            self.trace.append([round(solver_clock() - started, TRACE_DIGITS), value, None])
            self.latest = solution, len(self.trace)


def solve(
    problem: Problem[Any],
    budget: Budget,
    heuristic: Choice | Solver | None = None,
    exact: Choice | Solver | None = None,
    best: Incumbent[Any] | None = None,
) -> LiveResult:
    """Run both sides within an entered budget. None picks a side's default; 'none' skips it."""
    heuristic_solver = find_solver("heuristic", problem, heuristic)
    exact_solver = find_solver("exact", problem, exact)
    best = best or Incumbent(problem)
    quick, late, cut_short = None, None, False
    record = _Record()
    if heuristic_solver:
        budget.activity = lambda: heuristic_solver.name
        shared = exact_solver and math.isfinite(budget.time_limit)
        seconds = HEURISTIC_SHARE * budget.remaining
        with budget.part(seconds) if shared else nullcontext(budget) as share:
            work = Supervised(
                lambda: record.follow(heuristic_solver.improvements(problem, share)), budget
            )
            work.wait(share)
        cut_short = bool(share.stopped) and not budget.stopped
        late = work if work.running and cut_short else None
        quick = _heuristic_run(heuristic_solver, record, work.seconds, best)
    stopped = budget.stopped
    prover = _run_exact(exact_solver, best, budget) if exact_solver else None
    if heuristic_solver and late:
        # One that heeds no stop has run on beside the exact solver, and may use the rest.
        late.wait(budget, grace=0 if budget.stopped else GRACE_SECONDS)
        quick = _heuristic_run(heuristic_solver, record, late.seconds, best)
    result = conclude(best, quick, prover)
    if prover:
        stopped = None if best.closed else budget.stopped
    result.stopped = stopped
    if quick and cut_short and not late:
        result.notes.append(f"{quick.solver} was stopped, to leave the exact solver half the time")
    return result


def conclude(
    best: Incumbent[Any], quick: HeuristicRun | None, prover: ProverRun | None
) -> LiveResult:
    """The result that an incumbent amounts to. Without an exact side, nothing counts as proven."""
    problem = best.problem
    # A solver that ignored its stop may still be reporting.
    with best.lock:
        status: Status = "unknown" if best.value is None else "feasible"
        exact = None
        if prover is not None:
            if best.closed:
                status = "infeasible" if best.infeasible else "optimal"
            value, bound = best.standing()
            exact = ExactRun(
                solver=prover.solver,
                parameters=prover.parameters,
                value=value,
                bound=bound,
                seconds=prover.seconds,
                solution=None if best.solution is None else _described(problem, best.solution),
                proof=best.proof,
                witness=best.witness,
                trace=_ending_at(prover.trace, prover.seconds, value, bound),
                tasks=prover.tasks,
                earlier=prover.earlier,
            )
        listing = best.listing
        return LiveResult(
            problem=problem.key().partition("/")[0],
            title=problem.title,
            objective=problem.objective,
            sense=problem.sense,
            status=status,
            heuristic=quick,
            exact=exact,
            gap=Gap.between(quick.value, exact.value, exact.bound) if quick and exact else None,
            count=listing.count if listing else None,
            complete=listing.complete if listing else None,
            details=dict(best.details),
            notes=list(problem.notes),
            instance=problem,
            best=best.solution,
            patterns=listing.patterns if listing else None,
        )


def _ending_at(trace: Trace, seconds: float, value: float | None, bound: float | None) -> Trace:
    """A run's trace ends with what its result says, whatever else has gone into that."""
    ending = [value, bound]
    if (trace[-1][1:] if trace else [None, None]) == ending:
        return list(trace)
    return [*trace, [round(seconds, TRACE_DIGITS), *ending]]


def _heuristic_run(
    solver: Solver, record: _Record, seconds: float, best: Incumbent[Any]
) -> HeuristicRun:
    """Check and score a heuristic's latest solution, if any, and offer it to the incumbent."""
    value = described = None
    trace: Trace = []
    if record.latest:
        solution, length = record.latest
        with solver.answering():
            value = best.value if best.offer(solution) else solver.scored(best.problem, solution)
        described = _described(best.problem, solution)
        *trace, (found_at, *_) = record.trace[:length]
        trace.append([found_at, value, None])
    return HeuristicRun(
        solver=solver.name,
        value=value,
        seconds=seconds,
        solution=described,
        parameters=solver.parameters,
        trace=trace,
    )


def _described(problem: Problem[Any], solution: Any) -> Json:
    if not isinstance(described := problem.describe(solution), dict):
        raise SolverError(f"`describe` must return a dict, not a {type(described).__name__}")
    return described


def _run_exact(solver: Solver, best: Incumbent[Any], budget: Budget) -> ProverRun:
    def activity() -> str:
        known = {"best": best.value, "bound": best.bound}
        figures = [f"{name} {value:.6g}" for name, value in known.items() if value is not None]
        return ", ".join([solver.name, *figures])

    budget.activity = activity
    earlier = None
    if budget.checkpoint:
        earlier = budget.checkpoint.open(best, solver.source, solver.parameters)
    for solution in budget.first_solutions(best.problem):
        best.offer(solution)
    best.start_clock()
    if not best.closed:
        supervised(lambda: solver.prove(best.problem, best, budget), budget)
    best.stop_clock()
    return ProverRun(
        solver=solver.name,
        seconds=best.clock(),
        parameters=solver.parameters,
        trace=best.trace,
        tasks=best.tasks,
        earlier=earlier,
    )
