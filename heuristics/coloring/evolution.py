"""Looks for a coloring with k colors by tabu search on two colorings that are crossed in turn.

The scheme is Moalic and Gondran's HEAD, and the crossover is Galinier and Hao's.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.heuristics.coloring.tabu import LEAST_STEPS_PER_SETUP, TabuSearch
from gapless.problems.coloring.graph import ConflictGraph

_STEPS_AT_A_TIME = 300_000
_FIRST_MOVES_PER_VERTEX = 20
_GENERATIONS_PER_ELITE = 10
# Parents count as alike when their child has at most one vertex in this many left over.
_ALIKE = 100
# The steps that a crossover takes for each color, in NumPy.
_CROSSOVER_STEPS = 10_000


class _Scored(NamedTuple):
    colors: Codes
    conflicts: float = np.inf


class Evolution(NamedTuple):
    """A state of the search. Vertices without a color have color k."""

    k: int
    seed: int
    # The moves of each tabu search.
    length: int
    # Where the present tabu search stands, after how many moves, and the best that it has met.
    walker: Codes
    moves: int
    best: _Scored
    # The other one of the pair, and the tabu searches done, of which each generation has two.
    mate: Codes
    searches: int = 0
    # The best of this cycle of generations, and that of the one before.
    leader: _Scored | None = None
    elite: Codes | None = None

    @classmethod
    def start(cls, colors: Codes, k: int, seed: int) -> "Evolution":
        length, blank = _FIRST_MOVES_PER_VERTEX * len(colors), np.full_like(colors, k)
        return cls(k, seed, length, colors, 0, _Scored(colors), blank)

    @property
    def found(self) -> Codes | None:
        return None if self.best.conflicts else self.best.colors

    def advanced(
        self, graph: ConflictGraph, steps: float, budget: Budget
    ) -> tuple["Evolution", int]:
        """The state after about so many steps, and the steps taken."""
        state, taken = self, 0
        setup = len(graph.neighbors) + 2 * graph.order * self.k
        while taken < max(steps, 1) and state.found is None and not budget.expired():
            if state.moves >= state.length:
                state = state._with_next_walker()
                taken += _CROSSOVER_STEPS * self.k
            state, walked = state._walked(
                graph, max(steps - taken, LEAST_STEPS_PER_SETUP * setup), budget
            )
            taken += setup + walked
        return state, taken

    def _walked(
        self, graph: ConflictGraph, steps: float, budget: Budget
    ) -> tuple["Evolution", int]:
        seed = np.random.SeedSequence([self.seed, self.k, self.searches, self.moves])
        search = TabuSearch.start(graph, self.walker, self.k, int(seed.generate_state(1)[0]))
        taken, moves_left = 0, self.length - self.moves
        while search.fewest_conflicts and search.moves < moves_left and taken < steps:
            taken += search.advance(graph, _STEPS_AT_A_TIME, budget.flag)
            if budget.stopped:
                break
        best = _better(self.best, _Scored(search.best, search.fewest_conflicts))
        moves = self.moves + search.moves
        return self._replace(walker=search.colors, moves=moves, best=best), taken

    def _with_next_walker(self) -> "Evolution":
        """Turn to the other one of the pair or, once both have been searched, to their children."""
        k, length, searches, elite = self.k, self.length, self.searches + 1, self.elite
        leader: _Scored | None = _better(self.leader, self.best)
        walker, mate = self.mate, self.best.colors
        if leader and searches % (2 * _GENERATIONS_PER_ELITE) == 0:
            # The best of the previous cycle comes back, which keeps the pair apart.
            walker = walker if elite is None else elite
            elite, leader = leader.colors, None
        if searches % 2 == 0:
            walker, mate = _crossed(walker, mate, k), _crossed(mate, walker, k)
            if np.count_nonzero(walker == k) <= len(walker) // _ALIKE:
                # The parents have become alike: start one afresh, and search longer from now on.
                mate, elite, length = np.full_like(mate, k), None, length * 3 // 2
        best = _Scored(walker)
        return Evolution(k, self.seed, length, walker, 0, best, mate, searches, leader, elite)


def _better(old: _Scored | None, new: _Scored) -> _Scored:
    return new if old is None or new.conflicts < old.conflicts else old


def _crossed(one: Codes, other: Codes, k: int) -> Codes:
    """Take the largest remaining color from each parent in turn. Vertices left over get k."""
    child = np.full(len(one), k, np.int32)
    left = np.arange(len(one))
    for color in range(k):
        parent = (other if color % 2 else one)[left]
        taken = parent == np.bincount(parent, minlength=1).argmax()
        child[left[taken]], left = color, left[~taken]
    return child
