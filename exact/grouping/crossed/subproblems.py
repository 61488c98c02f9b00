"""The two-way problems within a crossed one. Their tasks become tasks of the crossed search."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

import numpy as np

from gapless.core.data import Ints, Variable
from gapless.core.errors import InvalidSolutionError
from gapless.exact.grouping.dinkelbach import offer_a_start
from gapless.exact.grouping.search import Start
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.shared.posing import axes_of
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem
from gapless.problems.grouping.problem import MOST_CELLS, GroupingProblem
from gapless.problems.grouping.side import MOST_NOMINAL, Rules
from gapless.problems.grouping.solution import Grouping
from gapless.search.tasks import Expansion, Open, Race, Task
from gapless.search.turn import Turn

# The fact that holds the best value of the relaxation so far, and what its bounds rest on.
RELAXED = "relaxed"
RELAXED_PROOF = "the best table with unmerged rows"
_POSING_EFFORT, _CELL_EFFORT = 200_000, 30


class Subproblem(NamedTuple):
    """One predictor `alone` with the others collapsed, or fixed groups of all of them as `rows`.

    With neither it is the relaxation: unmerged rows, and no limit on a size or on their number.
    """

    alone: int | None = None
    rows: tuple[tuple[int, ...], ...] | None = None

    def posed(self, problem: CrossedProblem) -> GroupingProblem | None:
        if self.alone is not None:
            return problem.alone(self.alone)
        row_of, examples = problem.rows_of(self._groups(problem))
        fewest, most = (problem.shape.fewest, problem.most_rows) if self.rows else (2, math.inf)
        if not fewest <= len(examples) <= most:
            return None
        rows, unmerged = Variable("rows", tuple(range(len(examples)))), Rules(unmerged=True)
        fixed = problem.two_way(row_of, rows, unmerged)
        if self.rows:
            return fixed
        return GroupingProblem(fixed.table, fixed.measure, unmerged, fixed.rules[1])

    def lifted(self, problem: CrossedProblem, solution: Grouping) -> CrossedGrouping:
        if self.alone is not None:
            return problem.from_alone(self.alone, solution)
        return CrossedGrouping(self._groups(problem), solution.cols)

    def _groups(self, problem: CrossedProblem) -> list[Ints]:
        if self.rows:
            return [np.array(groups) for groups in self.rows]
        return [axis.atom_of for axis in axes_of(problem)[:-1]]


RELAXATION = Subproblem()


def fits_two_way(problem: CrossedProblem) -> bool:
    return len(problem.counts) <= MOST_NOMINAL and problem.size <= MOST_CELLS


class Within(NamedTuple):
    """A node of a subproblem's search, or else the whole of it."""

    subproblem: Subproblem
    node: Any = None

    def expand(self, problem: CrossedProblem, seed: int, turn: Turn) -> Expansion:
        def pose() -> TwoWay | None:
            posed = self.subproblem.posed(problem)
            return None if posed is None else TwoWay(posed, seed)

        if self.node is None:
            turn.spend(_POSING_EFFORT + _CELL_EFFORT * problem.size)
        if (table := turn.shared("subproblem", self.subproblem, pose)) is None:
            return
        is_relaxation = self.subproblem == RELAXATION
        kind = _RelaxationTurn if is_relaxation else _SubproblemTurn
        inner = cast(Turn, kind(turn, problem, self.subproblem, table))
        if self.node is None:
            offer_a_start(table.problem, inner, turn.budget)
            if is_relaxation and table.highest >= 0:
                turn.prove(max(table.highest, turn.cutoff or 0), RELAXED_PROOF)
        for step in (self.node or Start(tightens=is_relaxation)).expand(table, inner):
            yield self._wrapped(step) if isinstance(step, Task | Race) else step

    def _wrapped(self, part: Open) -> Any:
        if isinstance(part, Task):
            return part._replace(node=Within(self.subproblem, part.node))
        methods = [each._replace(tasks=[*map(self._wrapped, each.tasks)]) for each in part.methods]
        return Race(methods, [*map(self._wrapped, part.then)], part.bound)


class _SubproblemTurn:
    """A turn as the two-way search sees it: with its own solutions, facts and tables."""

    solution = None

    def __init__(
        self, turn: Turn, problem: CrossedProblem, subproblem: Subproblem, table: TwoWay
    ) -> None:
        self._turn, self._problem, self._subproblem, self._table = turn, problem, subproblem, table
        self.known = _OwnFacts(turn, subproblem)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._turn, name)

    def offer(self, solution: Grouping) -> None:
        self._turn.offer(self._subproblem.lifted(self._problem, solution))

    def learn(self, key: Hashable, value: Any) -> None:
        self._turn.learn((self._subproblem, key), value)

    def tally(self, key: Hashable, amount: float) -> None:
        self._turn.tally((self._subproblem, key), amount)

    def shared(self, name: str, key: Hashable, build: Callable[[], Any]) -> Any:
        return self._turn.shared(name, (self._subproblem, key), build)

    def own(self, name: str, key: Hashable, build: Callable[[], Any]) -> Any:
        return self._turn.own(name, (self._subproblem, key), build)


class _RelaxationTurn(_SubproblemTurn):
    """Its solutions may break the constraints, and then raise only its own cutoff."""

    @property
    def cutoff(self) -> float | None:
        return relaxed_cutoff(self._turn)

    def offer(self, solution: Grouping) -> None:
        self._turn.learn(RELAXED, self._table.problem.score(solution))
        with suppress(InvalidSolutionError):
            super().offer(solution)

    def prove(self, bound: float, _: str) -> None:
        self._turn.prove(bound, RELAXED_PROOF)


def relaxed_cutoff(turn: Turn) -> float | None:
    values = (turn.cutoff, turn.known.get(RELAXED))
    return max((value for value in values if value is not None), default=None)


class _OwnFacts(Mapping[Hashable, Any]):
    def __init__(self, turn: Turn, subproblem: Subproblem) -> None:
        self._turn, self._subproblem = turn, subproblem

    def __getitem__(self, key: Hashable) -> Any:
        return self._turn.known[self._subproblem, key]

    def __iter__(self) -> Iterator[Hashable]:
        keys = (key for key in self._turn.known if isinstance(key, tuple))
        return (key for subproblem, key in keys if subproblem == self._subproblem)

    def __len__(self) -> int:
        return sum(1 for _ in self)
