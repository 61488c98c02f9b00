"""The fewest colors as a CP-SAT model."""

import numpy as np
from ortools.sat.python import cp_model

from gapless.core.arrays import compacted
from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.cnf import Formula
from gapless.exact.coloring.colorers import distinct_colors, start, stated
from gapless.exact.coloring.reductions import Core
from gapless.exact.cpsat import name_outcome, run_cpsat
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.heuristics.coloring.dsatur import dsatur_colors
from gapless.problems.coloring.problem import FewestColors
from gapless.problems.coloring.witness import Witness

# CP-SAT cannot be stopped while it loads a model, which takes too long past this size.
_MAX_CLAUSES = 1_500_000


def cpsat(problem: FewestColors, best: Incumbent[Codes], budget: Budget) -> None:
    start(problem, best)
    if best.closed:
        return
    graph, vertex_of = problem.distinct_graph, problem.vertex_of.codes
    best.prove(*stated(problem, Witness("clique", greedy_clique(graph))))
    best.offer(dsatur_colors(graph)[vertex_of])
    lower = int(best.bound or 0)
    core = Core.of(graph, lower, budget.flag)
    colors, upper = compacted(distinct_colors(problem, np.asarray(best.solution))[core.vertices])
    best.offer(core.extended(colors, graph)[vertex_of])
    if best.closed or budget.expired():
        return
    reduced = graph.induced(core.vertices)
    formula = Formula(reduced, upper, greedy_clique(reduced))
    if formula.size > _MAX_CLAUSES:
        raise InputError("the model is too large for --exact cpsat; use auto")
    outcome = run_cpsat(_model(formula, lower, budget), budget)
    if outcome.found:
        colors = compacted(formula.coloring(list(outcome.solver.response_proto.solution))).codes
        best.offer(core.extended(colors, graph)[vertex_of])
    if outcome.bound is not None:
        best.prove(round(outcome.bound), "CP-SAT")


def exported_model(problem: FewestColors, value: float | None) -> cp_model.CpModel:
    graph = problem.graph
    k = int(dsatur_colors(graph).max(initial=-1) + 1 if value is None else value)
    formula = Formula(graph, k, greedy_clique(graph))
    formula.refuse_if_large()
    model = _model(formula, len(formula.clique), Budget())
    name_outcome(model, k, str(k), "It counts the colors.")
    return model


def _model(formula: Formula, lower: int, budget: Budget) -> cp_model.CpModel:
    """Minimize the colors in use, counting at least `lower`, subject to the formula's clauses.

    After a stop, the model is unfinished.
    """
    model, takes = cp_model.CpModel(), []
    for vertex in range(formula.graph.order):
        takes.append([model.new_bool_var(f"x{vertex}_{color}") for color in range(formula.k)])
        if budget.expired():
            return model
    for batch in formula.batches():
        for clause in batch:
            # CP-SAT counts variables from 0, and writes the negation of i as -i - 1.
            model.proto.constraints.add().bool_or.literals.extend([x - (x > 0) for x in clause])
        if budget.expired():
            return model
    used = [model.new_bool_var(f"used{color}") for color in range(lower, formula.k)]
    for index, in_use in enumerate(used):
        lower_color = used[index - 1 : index] if index else []
        model.add_bool_and(lower_color).only_enforce_if(in_use)
        model.add_bool_and([~row[lower + index] for row in takes]).only_enforce_if(~in_use)
        if budget.expired():
            return model
    model.minimize(lower + cp_model.LinearExpr.sum(used))
    return model
