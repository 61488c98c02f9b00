"""The fewest errors with k colors: a race of all the methods."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.auto import Narrow
from gapless.exact.coloring.bracket import MAX_DENSE_ORDER, NEVER_DONE, Colorer, Node
from gapless.exact.coloring.errors.reduction import ReducedMatrix
from gapless.exact.coloring.errors.russian_dolls import RussianDolls
from gapless.exact.coloring.errors.set_partitioning import MAX_COLUMNS, ByPartitioning
from gapless.heuristics.coloring.annealing import Annealing
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.problem import FewestErrors
from gapless.problems.coloring.witness import Witness
from gapless.search.coordinator import run_search
from gapless.search.pace import DEPTH
from gapless.search.tasks import MILLISECOND, Expansion, Method, Open, Race, Task
from gapless.search.turn import Turn

_SECOND = 1000 * MILLISECOND
_LEAST_SWEEPS = 20
# The share of the runs that start from the best coloring, and the lowest starting heat, in errors.
_FROM_BEST, _COLDEST = 0.3, 0.3
# The nanoseconds that a stretch of annealing takes to set up and to score.
_ANNEALING_COST = 200_000
# Annealing's effort counts once more for each such period, and no effort more than so many times.
_PATIENCE, _MOST_WEIGHT = 100 * MILLISECOND, 8
# About the nanoseconds that CP-SAT takes to import, and to model a clause.
_IMPORT_COST, _CLAUSE_COST = _SECOND // 8, 5000
# Easy matrices fall to the dolls within this time, and so never compile set partitioning.
_PARTITIONING_DELAY = 100 * MILLISECOND
# CP-SAT starts afresh each time, so each call is this much longer than the last.
_GROWTH = 4


def auto(problem: FewestErrors, best: Incumbent[Codes], budget: Budget) -> None:
    run_search(_AllMethods(problem, ReducedMatrix.started(problem, best)), best, budget)


class _AllMethods(Colorer[FewestErrors]):
    """Whether no errors at all are possible is a question for the colorer."""

    # The dolls take longer to hand back their work than the colorer's methods.
    first_effort = 2 * MILLISECOND

    def __init__(self, problem: FewestErrors, reduced: ReducedMatrix) -> None:
        super().__init__(problem, Narrow())
        self.reduced, self._dolls = reduced, RussianDolls(problem, reduced)

    def roots(self) -> Iterable[Open]:
        matrix = self.reduced.matrix
        # A method waits for about as long as it takes to set up, which may make that needless.
        modeling = _IMPORT_COST + _CLAUSE_COST * len(matrix.rows) * self.reduced.k
        methods = [
            Method([*self._dolls.roots()]),
            Method([Task(_ByAnnealing())], delay=5 * MILLISECOND, proves=False),
            # As a rival it never goes ahead of its share, which would hold up all other turns.
            Method([Task(_ByCpsat())], delay=modeling, proves=False),
        ]
        if matrix.width <= MAX_COLUMNS:
            methods.append(Method([Task(ByPartitioning()), NEVER_DONE], delay=_PARTITIONING_DELAY))
        if matrix.consistent and matrix.width <= MAX_DENSE_ORDER:
            methods.append(Method([*super().roots()], delay=5 * MILLISECOND))
        return [Race(methods), NEVER_DONE]

    def expand(self, node: Any, turn: Turn) -> Expansion:
        if isinstance(node, Node):
            return super().expand(node, turn)
        return self._dolls.expand(node, turn)

    def merged(self, key: Any, old: Any, new: Any) -> Any:
        return super().merged(key, old, self._dolls.merged(key, old, new))

    @cached_property
    def graph(self) -> ConflictGraph:
        return self.reduced.matrix.conflicts()

    def lower(self, turn: Turn) -> int:
        """Once an error is certain, no coloring is of any use."""
        return self.upper(turn) if turn.bound else self.reduced.k

    def upper(self, turn: Turn) -> int:
        return self.reduced.matrix.width

    def colors(self, turn: Turn) -> Codes:
        return np.arange(self.upper(turn), dtype=np.int32)

    def offer(self, colors: Codes, turn: Turn) -> None:
        turn.offer(self.reduced.solution(colors % self.reduced.k))

    def prove(self, bound: int, reason: str | Witness, turn: Turn) -> None:
        turn.prove(1, "a conflict graph that needs more colors")


class _ByAnnealing(NamedTuple):
    """Runs from random colorings and from the best one, mostly short and now and then long."""

    number: int = 1
    run: Annealing | None = None
    spent: int = 0

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        matrix, run = reduced.matrix, self.run or self._started(reduced, turn)
        sweep_cost = (reduced.k + 4) * (3 * len(matrix.rows) + 20 * matrix.width)
        sweeps = min(run.sweeps, max(_LEAST_SWEEPS, int(turn.effort / sweep_cost)))
        run, found = run.advanced(matrix, reduced.k, sweeps, turn.budget.flag)
        turn.offer(reduced.solution(found))
        spent = self.spent + sweeps * sweep_cost
        turn.spend(sweeps * sweep_cost + _ANNEALING_COST, min(_MOST_WEIGHT, 1 + spent // _PATIENCE))
        if run.sweeps:
            yield Task(_ByAnnealing(self.number, run, spent))
        else:
            yield Task(_ByAnnealing(self.number + 1, None, spent))

    def _started(self, reduced: ReducedMatrix, turn: Turn) -> Annealing:
        matrix, random = reduced.matrix, np.random.default_rng([turn.budget.seed, self.number])
        colors = random.integers(reduced.k, size=matrix.width, dtype=np.int32)
        if random.random() < _FROM_BEST:
            colors = reduced.colors(turn.solution)
        hottest = np.sqrt(np.square(matrix.counts).sum() / matrix.width)
        heat = float(np.exp(random.uniform(np.log(_COLDEST), np.log(hottest + 1))))
        sweeps = _LEAST_SWEEPS * (self.number & -self.number)  # times 1, 2, 1, 4, 1, 2, 1, 8, ...
        return Annealing.start(colors, heat, sweeps, int(random.integers(2**62)))


class _ByCpsat(NamedTuple):
    """It stays paused, as the model takes long to build. A fact keeps the length of its calls."""

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        from gapless.exact.coloring.errors.cpsat import MAX_CLAUSES, ErrorsModel

        model = ErrorsModel(reduced)
        if model.clauses > MAX_CLAUSES:
            return
        yield from model.build()
        while True:
            seconds = turn.known.get("CP-SAT seconds", 1)
            solution, bound = model.solve(turn.solution, turn.budget, seconds)
            turn.offer(solution)
            turn.prove(bound, "CP-SAT")
            turn.commit()  # Its bound holds even if it was stopped.
            turn.learn("CP-SAT seconds", _GROWTH * seconds)
            # A call holds up all the workers, each of which has `DEPTH` pieces under way.
            effort, workers = seconds * _SECOND, max(1, turn.pieces // DEPTH)
            # It gets most of the time while it leads, and little once it has been overtaken.
            turn.spend(effort, workers / _MOST_WEIGHT)
            yield 0
            if bound < (turn.bound or 0):
                turn.spend(effort, workers * _MOST_WEIGHT)
                yield 0
