"""A branch and bound. The search core gives it workers, clusters, checkpoints and traces."""

from collections.abc import Iterator
from functools import cached_property

import gapless
from gapless_maxcut.problem import MaxCut

# A node gives the sides of the first vertices.
Sides = tuple[int, ...]


class Cuts(gapless.Search[MaxCut]):
    def roots(self) -> list[gapless.Task]:
        # Swapping the sides changes nothing, so the first vertex may stay on side 0.
        return [gapless.Task((0,)[: self.problem.size])]

    def expand(self, sides: Sides, turn: gapless.Turn) -> Iterator[gapless.Task]:
        if len(sides) < self.problem.size:
            children = [gapless.Task(more, self.bound(more)) for more in ((*sides, 0), (*sides, 1))]
            yield from sorted(children, key=lambda child: -child.bound)
        elif self.problem.allows(sum(sides)):
            turn.offer(list(sides))

    def bound(self, sides: Sides) -> int:
        """Each other vertex takes its better side, and all edges between such vertices are cut."""
        uncut = 0
        for vertex, earlier in enumerate(self.earlier_neighbors):
            placed = [sides[other] for other in earlier if other < len(sides)]
            if vertex < len(sides):
                uncut += placed.count(sides[vertex])
            else:
                uncut += min(placed.count(0), placed.count(1))
        return len(self.problem.edges) - uncut

    @cached_property
    def earlier_neighbors(self) -> list[list[int]]:
        neighbors: list[list[int]] = [[] for _ in range(self.problem.size)]
        for edge in self.problem.edges:
            neighbors[max(edge)].append(min(edge))
        return neighbors


def search(problem: MaxCut, best: gapless.Incumbent[list[int]], budget: gapless.Budget) -> None:
    gapless.run_search(Cuts(problem), best, budget)
