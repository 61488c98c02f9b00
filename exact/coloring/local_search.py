"""Lowers the upper bound by local search, in short tasks that hand on its state."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from gapless.exact.coloring.bracket import Bracket
from gapless.heuristics.coloring.eviction import Eviction
from gapless.heuristics.coloring.evolution import Evolution
from gapless.heuristics.coloring.partial import PartialSearch
from gapless.search.tasks import MILLISECOND, Expansion

# The nanoseconds that a step of any of the searches takes.
STEP_COST = 2
_TABU_CELL_BYTES = 30
# The longer a local search fails, the likelier it is that no such coloring exists. So its effort
# counts once more for each such period, up to a cap that is higher at the lower bound.
_PATIENCE = 50 * MILLISECOND
_MOST_WEIGHT, _MOST_WEIGHT_AT_BOUND = 4, 12
# The search on partial colorings pays on large graphs, where it can need many seconds. Its period
# is so many nanoseconds for each pair of vertices.
_PARTIAL_PATIENCE = 2000

_LocalSearch: TypeAlias = Eviction | Evolution | PartialSearch


class Descent(NamedTuple):
    """Do without the smallest color, again and again. `spent` is the effort on this attempt."""

    kind: Literal["eviction", "evolution", "partial"]
    search: _LocalSearch | None = None
    spent: int = 0

    def expand(self, bracket: Bracket) -> Expansion:
        graph, turn, k = bracket.graph, bracket.turn, bracket.upper - 1
        search, spent = self.search, self.spent
        if search is None or search.k > k:
            search, spent = self._started(bracket, k), 0
        if search is None:
            return
        search, steps = search.advanced(graph, turn.effort / STEP_COST, turn.budget)
        spent += STEP_COST * steps
        most = _MOST_WEIGHT_AT_BOUND if k == bracket.lower else _MOST_WEIGHT
        patience = _PARTIAL_PATIENCE * graph.order**2 if self.kind == "partial" else _PATIENCE
        turn.spend(STEP_COST * steps, weight=min(most, 1 + spent // patience))
        if search.found is not None:
            bracket.offer(search.found)
            turn.spend(bracket.pass_cost)
        yield bracket.task(Descent(self.kind, search, spent))

    def _started(self, bracket: Bracket, k: int) -> _LocalSearch | None:
        colors, budget = bracket.colors, bracket.turn.budget
        by_size = np.argsort(-np.bincount(colors), kind="stable").argsort().astype(np.int32)
        if self.kind == "eviction":
            return Eviction.start(by_size[colors], k, budget.seed)
        if len(colors) * k * _TABU_CELL_BYTES < budget.free_memory():
            method = Evolution if self.kind == "evolution" else PartialSearch
            return method.start(by_size[colors], k, budget.seed)
        return None
