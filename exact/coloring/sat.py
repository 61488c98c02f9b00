"""Raises the lower bound with a SAT solver, one color at a time, until a coloring is found."""

from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.bracket import Bracket, solve_with
from gapless.exact.coloring.cnf import MAX_CLAUSES, Formula
from gapless.exact.coloring.reductions import core
from gapless.exact.turns import Work
from gapless.problems.coloring.problem import FewestColors
from gapless.problems.coloring.witness import Witness

_CLAUSE_COST = 1200
_CLAUSE_BYTES = 150


def sat(problem: FewestColors, best: Incumbent[Codes], budget: Budget) -> None:
    def method(bracket: Bracket, budget: Budget) -> Work:
        bracket.prove_by(Witness("clique", bracket.clique))
        yield from by_sat(bracket, budget)
        if not bracket.closed():
            raise InputError("the formula is too large for --exact sat; use auto")

    solve_with(method, problem, best, budget)


def by_sat(bracket: Bracket, budget: Budget) -> Work:
    return bracket.rising(lambda k: _decide(bracket, k, budget))


def _decide(bracket: Bracket, k: int, budget: Budget) -> Work:
    # Paying ahead lets quicker methods make the formula needless.
    yield len(bracket.graph.neighbors) // 2 * k * _CLAUSE_COST // 2
    from gapless.exact.sat import new_solver, sat_slices

    reduced = core(bracket, budget)
    if reduced.closed():
        return
    whole = reduced.graph.order == bracket.graph.order
    formula = Formula(reduced.graph, k, bracket.clique if whole else reduced.clique)
    if formula.size > min(MAX_CLAUSES, budget.free_memory() // _CLAUSE_BYTES):
        return
    with new_solver(clauses=formula.size) as solver:
        for batch in formula.batches():
            solver.append_formula(batch)
            yield len(batch) * _CLAUSE_COST // 2
        for answer, steps in sat_slices(solver):
            if answer is not None:
                break
            # Colors that the clique does not fix are symmetric, which makes a proof less likely.
            yield 4 * steps * max(1, k - len(formula.clique) - 1)
        if answer:
            reduced.offer(formula.coloring(solver.get_model()))
        else:
            reduced.prove(k + 1, f"SAT: no coloring with {k} colors")
