"""Two models, so that `gapless verify` can check each with the other."""

from collections.abc import Iterator

from ortools.sat.python import cp_model
from pysat.card import CardEnc
from pysat.formula import IDPool

import gapless
from gapless_maxcut.problem import MaxCut


def cpsat(problem: MaxCut, best: gapless.Incumbent[list[int]], budget: gapless.Budget) -> None:
    model = cp_model.CpModel()
    sides = [model.new_bool_var(f"side_{vertex}") for vertex in range(problem.size)]
    cuts = [model.new_bool_var(f"cut_{u}_{v}") for u, v in problem.edges]
    for (u, v), cut in zip(problem.edges, cuts, strict=True):
        model.add_bool_xor([sides[u], sides[v], ~cut])
    model.add(sum(sides) >= problem.least_side)
    model.add(sum(sides) <= problem.size - problem.least_side)
    model.maximize(sum(cuts))
    gapless.solve_cpsat(model, lambda solver: [solver.value(each) for each in sides], best, budget)


def sat(problem: MaxCut, best: gapless.Incumbent[list[int]], budget: gapless.Budget) -> None:
    variables = IDPool()
    sides = [variables.id(vertex) for vertex in range(problem.size)]
    cuts = [variables.id((u, v)) for u, v in problem.edges]

    def at_least(literals: list[int], count: int) -> list[list[int]]:
        if count > len(literals):
            return [[]]
        return CardEnc.atleast(literals, count, vpool=variables).clauses if count else []

    def reaching(value: int | None) -> Iterator[list[int]]:
        for (u, v), cut in zip(problem.edges, cuts, strict=True):
            yield [-cut, sides[u], sides[v]]
            yield [-cut, -sides[u], -sides[v]]
        yield from at_least(sides, problem.least_side)
        yield from at_least([-side for side in sides], problem.least_side)
        yield from at_least(cuts, value or 0)

    gapless.solve_cnf(reaching, lambda true: [int(each in true) for each in sides], best, budget)
