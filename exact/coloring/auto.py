"""The strongest colorer: reductions, then a race of all methods until the bounds meet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Codes, Ints
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.bracket import NEVER_DONE, Bracket, Job
from gapless.exact.coloring.colorers import improved, solve_with
from gapless.exact.coloring.extraction import ByExtraction
from gapless.exact.coloring.local_search import STEP_COST, Descent
from gapless.exact.coloring.reductions import Components, core
from gapless.exact.coloring.sat import BySat
from gapless.exact.coloring.set_cover import ByCover
from gapless.exact.coloring.subgraph_bounds import LargestClique, Mycielski, plain_witness
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.heuristics.coloring.dsatur import dsatur_colors
from gapless.heuristics.coloring.eviction import Eviction
from gapless.heuristics.coloring.hint import hint_colors
from gapless.problems.coloring.matrix import PartitionMatrix
from gapless.problems.coloring.problem import FewestColors
from gapless.problems.coloring.witness import Witness
from gapless.search.tasks import MILLISECOND, Expansion, Method, Race, Task

# Enough for the evictions to single out the hard vertices.
_PROBING_MOVES_PER_VERTEX = 30
# On smaller graphs the search on partial colorings seldom beats the other two, so it waits longer.
_LARGE_ORDER = 600


def auto(problem: FewestColors, best: Incumbent[Codes], budget: Budget) -> None:
    solve_with(Narrow(), problem, best, budget)


def exact_colors(matrix: PartitionMatrix, budget: Budget) -> Codes:
    """Color a consistent matrix with 0, 1, 2 and so on, as few as can be unless the budget ends.

    HINT's own coloring is kept where it is among the best.
    """
    colors = hint_colors(matrix)
    highest = colors.max(initial=0)
    if matrix.complete or highest < 2 or len(greedy_clique(matrix.distinct_conflicts)) > highest:
        return colors
    vertex_of, distinct = matrix.equal_columns
    start = np.empty(distinct, np.int32)
    start[vertex_of] = colors
    found = improved(Narrow(), matrix.distinct_conflicts, start, budget)
    return found[vertex_of] if found.max() < highest else colors


class Narrow(NamedTuple):
    """Work on a graph until its bracket is closed."""

    def expand(self, bracket: Bracket) -> Expansion:
        _bound_greedily(bracket)
        if not bracket.closed:
            yield bracket.task(_Reduce())


class _Reduce(NamedTuple):
    def expand(self, bracket: Bracket) -> Expansion:
        bracket.turn.spend(bracket.pass_cost)
        reduced = core(bracket)
        if reduced.closed:
            return
        if components := Components.of(reduced.graph, reduced.colors):
            reduced.learn("components", components)
            yield reduced.task(_NextComponent(0))
            return
        if reduced is not bracket:
            _bound_greedily(reduced)
        yield from _all_methods(reduced)


class _NextComponent(NamedTuple):
    """The components go one at a time, as each may raise the bound that the others must reach."""

    rank: int

    def expand(self, bracket: Bracket) -> Expansion:
        component = bracket.known("components").part(self.rank, bracket)
        if not component.closed:
            _bound_greedily(component)
        yield from _all_methods(component, then=[bracket.task(_NextComponent(self.rank + 1))])


def _bound_greedily(bracket: Bracket) -> None:
    bracket.turn.spend(2 * bracket.pass_cost)
    bracket.prove_by(plain_witness(bracket.graph, Witness("clique", bracket.clique)))
    if not bracket.closed:
        bracket.offer(dsatur_colors(bracket.graph))


def _all_methods(bracket: Bracket, then: Sequence[Task] = ()) -> Expansion:
    """A method waits for about as long as its first step takes, which may make that needless."""
    if bracket.closed:
        return then
    order = bracket.graph.order

    def rival(job: Job, delay: int = 0) -> Method:
        return Method([bracket.task(job)], delay=delay, proves=False)

    methods = [
        rival(LargestClique(), delay=2 * order**2),
        # It never gives up, so it ends the race just when the bracket is closed.
        Method([bracket.task(Descent("eviction"))]),
        # Eviction alone finds the easy colorings.
        rival(Descent("evolution"), delay=4 * MILLISECOND),
        rival(Descent("partial"), delay=(200 if order >= _LARGE_ORDER else 2000) * MILLISECOND),
        rival(ByExtraction(), delay=400 * MILLISECOND),
        rival(Mycielski(), delay=Mycielski.layer_cost(order)),
        # It may give up, which must not end the race.
        Method([bracket.task(ByCover()), NEVER_DONE], delay=2 * MILLISECOND + 10 * order**2),
        # As a rival it never goes ahead of its share, which would waste long slices.
        rival(BySat()),
        rival(ByHardPart(), delay=100 * MILLISECOND),
    ]
    return [Race(methods, then)]


class _HardPart(NamedTuple):
    vertices: Ints

    def lift(self, colors: Codes, parent: Bracket) -> None:
        """Its colorings say nothing of the other vertices."""


class ByHardPart(NamedTuple):
    """Look for the bound in ever larger subgraphs of the vertices that are evicted most."""

    size: int = 0
    probe: Eviction | None = None

    def expand(self, bracket: Bracket) -> Expansion:
        graph, turn = bracket.graph, bracket.turn
        # A subgraph that needs more colors than a clique has somewhat more vertices.
        size = self.size or 20 + 3 * bracket.lower // 2
        if 2 * size >= graph.order:
            return
        probe = self.probe or Eviction.start(
            bracket.colors, bracket.lower, turn.budget.seed, fades=False
        )
        probe, steps = probe.advanced(graph, bracket.pass_cost / STEP_COST, turn.budget)
        turn.spend(STEP_COST * steps, weight=1 / STEP_COST)
        if probe.found is None and probe.moves < _PROBING_MOVES_PER_VERTEX * graph.order:
            yield bracket.task(ByHardPart(size, probe))
            return
        hardest = np.argsort(-probe.weights, kind="stable")[:size]
        part = bracket.part("hard part", size, _HardPart(hardest))
        yield Race([Method([part.task(Narrow())])], [bracket.task(ByHardPart(size + size // 2))])
