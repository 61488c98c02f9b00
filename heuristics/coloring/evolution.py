"""Looks for a coloring with k colors by tabu search on two colorings that are crossed in turn.

The scheme is Moalic and Gondran's HEAD, and the crossover is Galinier and Hao's.
"""

from collections.abc import Generator

import numpy as np

from gapless.core.data import Codes, Ints
from gapless.heuristics.coloring.tabu import TabuSearch
from gapless.problems.coloring.graph import ConflictGraph

_STEPS_AT_A_TIME = 300_000
_FIRST_MOVES_PER_VERTEX = 20
_GENERATIONS_PER_ELITE = 10
# Parents count as alike when their child has at most one vertex in this many left over.
_ALIKE = 100


def evolve(
    graph: ConflictGraph, start: Codes, k: int, seed: int, flag: Ints
) -> Generator[int, None, Codes]:
    """Yield the steps taken, now and then, until there is a coloring to return."""
    random = np.random.default_rng([seed, k])
    moves = _FIRST_MOVES_PER_VERTEX * graph.order
    blank = np.full(graph.order, k, np.int32)
    pair, elite = [start, blank], blank
    leader, fewest = blank, np.inf
    generation = 0
    while True:
        generation += 1
        for index, colors in enumerate(pair):
            search = TabuSearch.start(graph, colors, k, int(random.integers(2**62)))
            yield len(graph.neighbors) + 2 * search.around.size + 10_000 * k
            while search.fewest_conflicts and search.moves < moves:
                yield search.advance(graph, _STEPS_AT_A_TIME, flag)
            if not search.fewest_conflicts:
                return search.best
            pair[index] = search.best
            if search.fewest_conflicts < fewest:
                leader, fewest = search.best, search.fewest_conflicts
        if generation % _GENERATIONS_PER_ELITE == 0:
            # The best of the previous cycle comes back, which keeps the pair apart.
            if elite is not blank:
                pair[0] = elite
            elite, fewest = leader, np.inf
        pair = [_crossed(pair[0], pair[1], k), _crossed(pair[1], pair[0], k)]
        if np.count_nonzero(pair[0] == k) <= graph.order // _ALIKE:
            # The parents have become alike: start one afresh, and search longer from now on.
            pair[1], elite, moves = blank, blank, moves * 3 // 2


def _crossed(one: Codes, other: Codes, k: int) -> Codes:
    """Take the largest remaining color from each parent in turn. Vertices left over get k."""
    child = np.full(len(one), k, np.int32)
    left = np.arange(len(one))
    for color in range(k):
        parent = (other if color % 2 else one)[left]
        taken = parent == np.bincount(parent, minlength=1).argmax()
        child[left[taken]], left = color, left[~taken]
    return child
