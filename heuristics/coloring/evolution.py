"""Looks for a coloring with k colors by tabu search on two colorings that are crossed in turn.

The scheme is Moalic and Gondran's HEAD, and the crossover is Galinier and Hao's.
"""

from collections.abc import Generator

import numpy as np

from gapless.heuristics.coloring.tabu import Walk
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.data import Codes, Ints

_STEPS_AT_A_TIME = 300_000
_FIRST_MOVES_PER_VERTEX = 20
_GENERATIONS_PER_ELITE = 10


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
            walk = Walk.start(graph, colors, k, int(random.integers(2**62)))
            yield len(graph.neighbors) + 2 * walk.around.size + 10_000 * k
            while walk.fewest_clashes and walk.moves < moves:
                yield walk.advance(graph, _STEPS_AT_A_TIME, flag)
            if not walk.fewest_clashes:
                return walk.best
            pair[index] = walk.best
            if walk.fewest_clashes < fewest:
                leader, fewest = walk.best, walk.fewest_clashes
        if generation % _GENERATIONS_PER_ELITE == 0:
            # The best of the previous cycle comes back, which keeps the pair apart.
            pair[0], elite, fewest = pair[0] if elite is blank else elite, leader, np.inf
        pair = [_crossed(pair[0], pair[1], k), _crossed(pair[1], pair[0], k)]
        if np.count_nonzero(pair[0] == k) <= graph.order // 100:
            # The parents have become alike: start one afresh, and walk further from now on.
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
