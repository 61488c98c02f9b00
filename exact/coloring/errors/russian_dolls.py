"""The fewest errors by Russian-doll search: solve for the first column, the first two, and so on.

Merging columns never removes an error. So two disjoint sets of columns make at least as many
errors together as each does at best alone, which bounds the columns that have no color yet.
"""

from collections.abc import Generator, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import kernel
from gapless.core.data import Codes, Floats, Ints
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.bracket import NEVER_DONE
from gapless.exact.coloring.errors.doll_search import DollSearch, Piece
from gapless.exact.coloring.errors.reduction import ReducedMatrix
from gapless.heuristics.coloring.annealing import TableG, added_errors, shift
from gapless.problems.coloring.matrix import ColumnEntries, PartitionMatrix
from gapless.problems.coloring.problem import FewestErrors
from gapless.search.coordinator import run_search
from gapless.search.tasks import Expansion, Method, Open, Race, Search, Task
from gapless.search.turn import Turn

# In nanoseconds.
_STEP_COST = 3
# Each column that is placed takes a pass over the matrix, so only this many are.
_SPREAD_COLUMNS = 300
# The steps that a doll may take in the first round, beside a few passes over the matrix, and the
# factor from one round to the next.
_FIRST_STEPS, _PASSES, _GROWTH = 1_000_000, 4, 4


def search(problem: FewestErrors, best: Incumbent[Codes], budget: Budget) -> None:
    run_search(RussianDolls(problem, ReducedMatrix.started(problem, best)), best, budget)


class Job(Protocol):
    """A named tuple that says what is to be done on the matrix, and does it."""

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion: ...


class RussianDolls(Search[FewestErrors]):
    frees_gil = True
    pauses = True

    def __init__(self, problem: FewestErrors, reduced: ReducedMatrix) -> None:
        super().__init__(problem)
        self.reduced = reduced

    def roots(self) -> Iterable[Open]:
        return [Task(ByDolls()), NEVER_DONE]

    def expand(self, node: Job, turn: Turn) -> Expansion:
        return node.expand(self.reduced, turn)

    def merged(self, key: Any, old: Any, new: Any) -> Any:
        is_no_better = key[0] == "best of doll" and new.errors >= old.errors
        return old if is_no_better else new


class ByDolls(NamedTuple):
    """A doll that takes too many steps starts a new block of columns, and blocks' errors add up.
    The steps allowed grow from round to round, until one block holds all columns."""

    first_steps: int = _FIRST_STEPS

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        turn.learn("column order", (yield from _ordered(reduced.matrix)))
        allowed = self.first_steps + _PASSES * len(reduced.matrix.rows) * reduced.k
        yield Task(_Doll(allowed, 0, np.empty(0)))


class _Best(NamedTuple):
    errors: float
    colors: Codes

    def or_that_of(self, search: DollSearch) -> "_Best":
        return _Best(search.cutoff, search.best) if search.cutoff < self.errors else self


class _Doll(NamedTuple):
    """The columns of a block from `first` on: one more than the smaller dolls, with `fewest`."""

    allowed: int
    first: int
    fewest: Floats
    # The errors of the blocks before this one, and the first block's `fewest`.
    earlier_errors: int = 0
    first_block: Floats | None = None

    def fact(self, name: str) -> tuple[str, int, int, int]:
        return name, self.allowed, self.first, len(self.fewest)

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        best, pieces = self.searched(None, _Best(np.inf, np.empty(0, np.int32)), reduced, turn)
        if not pieces:
            yield from self.solved(best, reduced, turn)
            return
        # The best solution is seldom far from the best on the doll, so it makes a good cutoff.
        search = self._search(None, best, reduced, turn)
        colors = reduced.colors(turn.solution)[turn.known["column order"]]
        search.follow(colors[self.first :][: len(self.fewest) + 1])
        search.advance(0, turn.budget.flag)
        turn.learn(self.fact("best of doll"), best.or_that_of(search))
        yield Race([Method(pieces)], then=[Task(_Outcome(self))])

    def searched(
        self, piece: Piece | None, best: _Best, reduced: ReducedMatrix, turn: Turn
    ) -> tuple[_Best, list[Task]]:
        """The best coloring after what is left of the turn, and tasks for the rest."""
        search = self._search(piece, best, reduced, turn)
        steps_left = self.allowed - turn.known.get(self.fact("steps"), 0)
        steps = search.advance(min(turn.effort / _STEP_COST, steps_left), turn.budget.flag)
        turn.spend(_STEP_COST * steps)
        pieces = search.pieces(turn.pieces)
        # Most dolls end in their first task, and need no facts.
        if piece or pieces:
            turn.tally(self.fact("steps"), steps)
        return best.or_that_of(search), [Task(_Branches(self, each)) for each in pieces]

    def _search(
        self, piece: Piece | None, best: _Best, reduced: ReducedMatrix, turn: Turn
    ) -> DollSearch:
        matrix, order = reduced.matrix, turn.known["column order"]
        entries = turn.shared("entries", None, lambda: matrix.select(order).by_column())
        table = turn.own("table", None, lambda: TableG.empty(matrix, reduced.k))
        return DollSearch(table, entries, self.first, self.fewest, best.errors, piece)

    def solved(self, best: _Best, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        turn.prove(self.earlier_errors + round(best.errors), "branch and bound")
        fewest, width = np.append(self.fewest, best.errors), reduced.matrix.width
        if len(fewest) == width:
            turn.offer(reduced.solution(best.colors[turn.known["column order"].argsort()]))
        elif self.first_block is None or self.first + len(fewest) < width:
            yield Task(self._replace(fewest=fewest))
        else:
            # The next round goes on with the doll at which the first block ended.
            yield Task(_Doll(_GROWTH * self.allowed, 0, self.first_block))


class _Branches(NamedTuple):
    doll: _Doll
    piece: Piece

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        doll = self.doll
        if turn.known[doll.fact("steps")] > doll.allowed:
            turn.learn(doll.fact("given up"), True)
            return
        key = doll.fact("best of doll")
        best, pieces = doll.searched(self.piece, turn.known[key], reduced, turn)
        turn.learn(key, best)
        yield from pieces


class _Outcome(NamedTuple):
    """Follows all the branches of a doll."""

    doll: _Doll

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        doll = self.doll
        if doll.fact("given up") not in turn.known:
            return doll.solved(turn.known[doll.fact("best of doll")], reduced, turn)
        first, errors = doll.first + len(doll.fewest), doll.earlier_errors + round(doll.fewest[-1])
        first_block = doll.fewest if doll.first_block is None else doll.first_block
        return [Task(_Doll(doll.allowed, first, np.empty(0), errors, first_block))]


def _ordered(matrix: PartitionMatrix) -> Generator[int, None, Ints]:
    """Columns that are far from each other come last, so that the search meets errors early."""
    entries, table = matrix.by_column(), TableG.empty(matrix, 1)
    own, joint = np.empty((2, matrix.width))
    _errors_beside(table, entries, -1, own)
    nearest, total = np.full(matrix.width, np.inf), np.zeros(matrix.width)
    chosen = [int(np.bincount(matrix.columns, matrix.counts, matrix.width).argmax())]
    while len(chosen) < min(matrix.width, _SPREAD_COLUMNS):
        _errors_beside(table, entries, chosen[-1], joint)
        nearest, total = np.minimum(nearest, joint - own), total + joint - own
        total[chosen[-1]] = -np.inf
        chosen.append(int((nearest + total / len(chosen)).argmax()))
        yield 10_000 + _STEP_COST * len(matrix.rows)
    return np.concatenate([np.delete(np.arange(matrix.width), chosen), chosen[::-1]])


@kernel
def _errors_beside(table: TableG, entries: ColumnEntries, column: int, errors: Floats) -> None:
    """The errors that each column would add to this one, or to none for -1."""
    if column >= 0:
        shift(table, entries, column, 0, 1.0)
    for other in range(len(errors)):
        errors[other] = added_errors(table, entries, other, 0)
    if column >= 0:
        shift(table, entries, column, 0, -1.0)
