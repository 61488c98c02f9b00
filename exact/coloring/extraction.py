"""Colors a large dense graph by taking out one large independent set after another.

This finds colors that are larger than chance would make them, which local searches over all colors
at once miss in such a graph. Those go on from its coloring.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools, Codes
from gapless.exact.coloring.bracket import Bracket
from gapless.exact.coloring.local_search import STEP_COST
from gapless.exact.coloring.set_cover import suits_sets
from gapless.heuristics.coloring.partial import PartialSearch
from gapless.problems.coloring.graph import ConflictGraph
from gapless.search.tasks import Expansion

# On smaller graphs the local searches do better alone.
_LEAST_ORDER = 700
# A search for a set takes so many steps for each pair of vertices, and more in each further round.
_FIRST_STEPS, _GROWTH, _MOST_STEPS = 4, 3, 36
# Another round follows one that needed at most this many times the colors of the best coloring.
_PROMISING = 1.05


class ByExtraction(NamedTuple):
    """The vertices that are still to be taken out have color -1."""

    steps: int = _FIRST_STEPS
    colors: Codes | None = None

    def expand(self, bracket: Bracket) -> Expansion:
        graph, turn = bracket.graph, bracket.turn
        if graph.order < _LEAST_ORDER or not suits_sets(bracket):
            return
        colors = np.full(graph.order, -1, np.int32) if self.colors is None else self.colors.copy()
        left = np.flatnonzero(colors < 0)
        inside, steps = _large_set(graph.induced(left), self.steps * len(left) ** 2, turn.budget)
        turn.spend(STEP_COST * (steps + len(graph.neighbors)))
        colors[left[inside]] = colors.max() + 1
        bracket.learn("independent set", left[inside])
        if not inside.all():
            yield bracket.task(ByExtraction(self.steps, colors))
            return
        bracket.offer(colors)
        if colors.max() < _PROMISING * bracket.upper and self.steps < _MOST_STEPS:
            yield bracket.task(ByExtraction(_GROWTH * self.steps))


def _large_set(graph: ConflictGraph, steps: int, budget: Budget) -> tuple[Bools, int]:
    """A partial coloring with one color, searched from the best so far until that fails."""
    colors, taken = np.ones(graph.order, np.int32), 0
    while True:
        search, spent = PartialSearch.start(colors, 1, budget.seed).advanced(graph, steps, budget)
        taken += spent
        if search.best.sum() == colors.sum():
            return colors == 0, taken
        colors = search.best
