"""Runs any CP-SAT model under a budget, with the settings that make its answers trustworthy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ortools.sat.python import cp_model

from gapless.core.budget import Budget
from gapless.core.errors import SolverError
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Solution, tolerance, value_of


@dataclass(frozen=True)
class CpSatRun:
    """`finished` means proven optimal or, without `found`, proven infeasible.

    `bound` is a valid bound on the objective, or None. Values are read from `solver`.
    """

    solver: cp_model.CpSolver
    found: bool
    finished: bool
    bound: float | None


def run_cpsat(
    model: cp_model.CpModel,
    budget: Budget,
    on_solution: cp_model.CpSolverSolutionCallback | None = None,
    /,
    **parameters: object,
) -> CpSatRun:
    """Solve a model whose objective has integer coefficients. `parameters` are CP-SAT's own."""
    if model.proto.has_floating_point_objective():
        raise SolverError("CP-SAT can call a wrong answer optimal when the objective has floats")
    solver = cp_model.CpSolver()
    if budget.expired():
        return CpSatRun(solver, found=False, finished=False, bound=None)
    settings = {
        "num_workers": budget.workers,
        "random_seed": budget.seed,
        "absolute_gap_limit": 0,
        "relative_gap_limit": 0,
        # Otherwise several workers return different optima from run to run.
        "interleave_search": budget.workers > 1,
        # Its handler would outlive the solve.
        "catch_sigint_signal": False,
    }
    for name, value in (settings | parameters).items():
        setattr(solver.parameters, name, value)
    with budget.on_stop(solver.stop_search):
        status = solver.solve(model, on_solution)
    if status == cp_model.MODEL_INVALID:
        raise SolverError(f"CP-SAT refused the model: {model.validate()}")
    found = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    # Without a solution, the reported bound may be a zero that was never filled in.
    bounded = found and model.has_objective() and math.isfinite(solver.best_objective_bound)
    return CpSatRun(
        solver,
        found=found,
        finished=status in (cp_model.OPTIMAL, cp_model.INFEASIBLE),
        bound=solver.best_objective_bound if bounded else None,
    )


def name_outcome(
    model: cp_model.CpModel, value: float | None, confirming: str, meaning: str
) -> None:
    """Say which objectives confirm an exported result. The name is in the binary file too."""
    model.name = (
        "Status INFEASIBLE confirms that there is no solution."
        if value is None
        else f"Status OPTIMAL with an objective of {confirming} confirms that {value:.12g} is "
        f"optimal. {meaning}"
    )


def solve_cpsat(
    model: cp_model.CpModel,
    decode: Callable[[cp_model.CpSolver], Solution],
    best: Incumbent[Solution],
    budget: Budget,
    *,
    scale: float = 1,
    rounding: float = 0,
    **parameters: object,
) -> None:
    """Solve a model of the whole problem, and report its solution and its bound to `best`.

    The model's objective is `scale` times the problem's, to within `rounding` of the latter.
    `decode(solver)` reads a solution with `solver.value`.
    """
    maximizes = best.problem.sense == "max"
    if not model.has_objective():
        raise SolverError("the CP-SAT model needs an objective")
    if model.proto.has_objective() and (model.proto.objective.scaling_factor < 0) != maximizes:
        raise SolverError(f"the CP-SAT model must {best.problem.sense}imize, as the problem does")
    run = run_cpsat(model, budget, **parameters)
    if run.found:
        solution, modelled = decode(run.solver), run.solver.objective_value / scale
        score = value_of(best.problem, solution)
        # A model that misjudges its own solution cannot be trusted for a bound.
        if abs(score - modelled) > rounding + tolerance(score, modelled):
            raise SolverError(
                f"the CP-SAT model gives {modelled} to a solution that scores {score}"
            )
        best.offer(solution)
    elif run.finished:
        if best.value is not None:
            raise SolverError("the CP-SAT model is infeasible, but the problem has a solution")
        best.prove_exhausted("CP-SAT")
    if run.bound is not None:
        best.prove(run.bound / scale + (rounding if maximizes else -rounding), "CP-SAT")
