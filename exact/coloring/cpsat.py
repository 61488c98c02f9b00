"""The fewest colors as a CP-SAT model."""

from ortools.sat.python import cp_model

from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.bracket import Bracket, solve_with
from gapless.exact.coloring.cnf import Formula
from gapless.exact.coloring.reductions import core
from gapless.exact.cpsat import run_cpsat
from gapless.exact.turns import Work
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.heuristics.coloring.dsatur import dsatur_colors
from gapless.problems.coloring.problem import FewestColors
from gapless.problems.coloring.witness import Witness

# CP-SAT cannot be stopped while it loads a model, which takes too long past this size.
_MAX_CLAUSES = 1_500_000


def cpsat(problem: FewestColors, best: Incumbent[Codes], budget: Budget) -> None:
    def method(bracket: Bracket, budget: Budget) -> Work:
        bracket.prove_by(Witness("clique", bracket.clique))
        bracket.offer(dsatur_colors(bracket.graph))
        reduced = core(bracket, budget)
        yield 0
        formula = Formula(reduced.graph, reduced.upper, reduced.clique)
        if formula.size > _MAX_CLAUSES:
            raise InputError("the model is too large for --exact cpsat; use auto")
        model = cp_model.CpModel()
        yield from _build(model, formula, reduced.lower)
        outcome = run_cpsat(model, budget)
        if outcome.found:
            reduced.offer(formula.coloring(list(outcome.solver.response_proto.solution)))
        if outcome.bound is not None:
            reduced.prove(round(outcome.bound), "CP-SAT")

    solve_with(method, problem, best, budget)


def exported_model(problem: FewestColors, value: float | None) -> cp_model.CpModel:
    graph = problem.graph
    k = int(dsatur_colors(graph).max(initial=-1) + 1 if value is None else value)
    formula, model = Formula(graph, k, greedy_clique(graph)), cp_model.CpModel()
    formula.refuse_if_large()
    for _ in _build(model, formula, len(formula.clique)):
        pass
    return model


def _build(model: cp_model.CpModel, formula: Formula, lower: int) -> Work:
    """Minimize the colors in use, counting at least `lower`, subject to the formula's clauses."""
    takes = []
    for vertex in range(formula.graph.order):
        takes.append([model.new_bool_var(f"x{vertex}_{color}") for color in range(formula.k)])
        yield 0
    for batch in formula.batches():
        for clause in batch:
            # CP-SAT counts variables from 0, and writes the negation of i as -i - 1.
            model.proto.constraints.add().bool_or.literals.extend([x - (x > 0) for x in clause])
        yield 0
    used = [model.new_bool_var(f"used{color}") for color in range(lower, formula.k)]
    for index, in_use in enumerate(used):
        lower_color = used[index - 1 : index] if index else []
        model.add_bool_and(lower_color).only_enforce_if(in_use)
        model.add_bool_and([~row[lower + index] for row in takes]).only_enforce_if(~in_use)
        yield 0
    model.minimize(lower + cp_model.LinearExpr.sum(used))
