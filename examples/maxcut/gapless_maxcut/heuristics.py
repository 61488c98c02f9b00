"""Quick cuts: one that returns its answer, and one that yields ever better ones."""

import math
import random
from collections.abc import Iterator

import gapless
from gapless_maxcut.problem import MaxCut


def greedy(problem: MaxCut) -> list[int] | None:
    """Put each vertex opposite most of its earlier neighbors, unless that side is full."""
    sides: list[int] = []
    for neighbors in _neighbors(problem):
        earlier = [sides[other] for other in neighbors if other < len(sides)]
        side = int(earlier.count(0) > earlier.count(1))
        is_full = sides.count(side) >= problem.size - problem.least_side
        sides.append(1 - side if is_full else side)
    return sides if problem.allows(sum(sides)) else None


def anneal(
    problem: MaxCut, budget: gapless.Budget, temperature: float = 1.0, sweeps: int = 100
) -> Iterator[list[int]]:
    """Simulated annealing from the greedy cut. Gapless keeps the best that it yields."""
    sides, neighbors = greedy(problem), _neighbors(problem)
    if sides is None:
        return
    yield sides
    chance = random.Random(budget.seed)
    for sweep in range(sweeps):
        heat = temperature * (1 - sweep / sweeps)
        for vertex, side in enumerate(sides):
            gain = sum(1 if sides[other] == side else -1 for other in neighbors[vertex])
            accepted = gain >= heat * math.log(1 - chance.random())
            if accepted and problem.allows(sum(sides) + (-1 if side else 1)):
                sides[vertex] = 1 - side
        yield sides


def _neighbors(problem: MaxCut) -> list[list[int]]:
    neighbors: list[list[int]] = [[] for _ in range(problem.size)]
    for u, v in problem.edges:
        neighbors[u].append(v)
        neighbors[v].append(u)
    return neighbors
