"""The strongest colorer: reductions, then all methods in turns until the bounds meet."""

from collections.abc import Callable, Generator
from functools import partial

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.bracket import Bracket, solve_with
from gapless.exact.coloring.reductions import by_component, core
from gapless.exact.coloring.sat import by_sat
from gapless.exact.coloring.set_cover import by_cover
from gapless.exact.coloring.subgraph_bounds import largest_clique, mycielski, plain_witness
from gapless.exact.turns import MILLISECOND, Work, in_turns, run, until
from gapless.heuristics.coloring.dsatur import dsatur_colors
from gapless.heuristics.coloring.eviction import Eviction, evict
from gapless.heuristics.coloring.evolution import evolve
from gapless.heuristics.coloring.hint import hint_colors
from gapless.problems.coloring.matrix import PartitionMatrix
from gapless.problems.coloring.problem import FewestColors
from gapless.problems.coloring.witness import Witness

_TABU_CELL_BYTES = 30
_PROBING_MOVES_PER_VERTEX = 30
# The nanoseconds that a greedy pass over a graph takes for each neighbor.
_ARC_COST = 20
# The longer a local search fails, the likelier it is that no such coloring exists. So its cost
# counts once more for each such period, up to a cap that is higher at the lower bound.
_PATIENCE = 50 * MILLISECOND
_MOST_PENALTY, _MOST_PENALTY_AT_BOUND = 4, 12


def auto(problem: FewestColors, best: Incumbent[Codes], budget: Budget) -> None:
    solve_with(narrow, problem, best, budget)


def exact_colors(matrix: PartitionMatrix, budget: Budget) -> Codes:
    """Color a consistent matrix with 0, 1, 2 and so on, as few as can be unless the budget ends.

    HINT's own coloring is kept where it is among the best.
    """
    colors = hint_colors(matrix)
    if matrix.complete or colors.max(initial=0) < 2:
        return colors
    vertex_of, distinct = matrix.equal_columns
    start = np.empty(distinct, np.int32)
    start[vertex_of] = colors
    bracket = Bracket(matrix.distinct_conflicts, start)
    run(until(bracket.closed, narrow(bracket, budget)), budget)
    return bracket.colors[vertex_of] if bracket.upper <= colors.max() else colors


def narrow(bracket: Bracket, budget: Budget) -> Work:
    """Run this `until` the bracket is closed."""
    cost = _ARC_COST * len(bracket.graph.neighbors)
    bracket.prove_by(plain_witness(bracket.graph, Witness("clique", bracket.clique)))
    yield cost
    bracket.offer(dsatur_colors(bracket.graph))
    yield cost
    reduced = core(bracket, budget)
    yield cost
    yield from by_component(reduced, lambda part: _all_methods(part, budget))


def _all_methods(bracket: Bracket, budget: Budget) -> Work:
    bracket.prove_by(Witness("clique", bracket.clique))
    bracket.offer(dsatur_colors(bracket.graph))
    yield 0
    yield from in_turns(
        largest_clique(bracket, budget),
        _descend(bracket, partial(evict, seed=budget.seed)),
        _by_evolution(bracket, budget),
        mycielski(bracket),
        by_cover(bracket, budget),
        by_sat(bracket, budget),
        by_hard_part(bracket, budget),
    )


def by_hard_part(bracket: Bracket, budget: Budget) -> Work:
    """Look for the bound in ever larger subgraphs of the vertices that are evicted most."""
    yield 100 * MILLISECOND
    # A subgraph that needs more colors than a clique has somewhat more vertices.
    size = 20 + 3 * bracket.lower // 2
    while 2 * size < bracket.graph.order:
        search = Eviction(bracket.graph, bracket.colors, bracket.lower, budget.seed)
        yield from search.advance(_PROBING_MOVES_PER_VERTEX)
        hardest = np.argsort(-search.weights, kind="stable")[:size]
        part = bracket.part(bracket.graph.induced(hardest), hardest, lambda _: None)
        yield from until(lambda: part.upper <= bracket.lower, narrow(part, budget))  # noqa: B023
        size += size // 2


def _by_evolution(bracket: Bracket, budget: Budget) -> Work:
    if bracket.graph.order * bracket.upper * _TABU_CELL_BYTES < budget.free_memory():
        yield from _descend(bracket, partial(evolve, seed=budget.seed, flag=budget.flag))


def _descend(bracket: Bracket, search: Callable[..., Generator[int, None, Codes]]) -> Work:
    """Have a local search do without the smallest color, again and again."""
    while not bracket.closed():
        k, spent = bracket.upper - 1, 0
        rank = np.argsort(-np.bincount(bracket.colors), kind="stable").argsort().astype(np.int32)
        moves = search(bracket.graph, rank[bracket.colors], k)
        try:
            while bracket.upper > k:
                cost = 2 * next(moves)
                spent += cost
                cap = _MOST_PENALTY_AT_BOUND if k == bracket.lower else _MOST_PENALTY
                yield cost * min(cap, 1 + spent // _PATIENCE)
        except StopIteration as found:
            bracket.offer(found.value)
            yield _ARC_COST * len(bracket.graph.neighbors)
