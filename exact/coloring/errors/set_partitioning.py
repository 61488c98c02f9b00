"""Raises the bound on the errors step by step, with searches over the classes of low reduced cost.

It suits sparse matrices with a few dozen columns, where a column alone says little of its color.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Codes, Floats
from gapless.exact.coloring.errors.class_search import ClassSearch, Columns
from gapless.exact.coloring.errors.multipliers import multipliers_for
from gapless.exact.coloring.errors.reduction import ReducedMatrix
from gapless.heuristics.coloring.annealing import TableG
from gapless.search.tasks import MILLISECOND, Expansion, Method, Race, Task
from gapless.search.turn import Turn

# Even a weak bound takes time exponential in the columns. Proofs of a second end near 60.
MAX_COLUMNS = 100
_STEP_COST = 3  # in nanoseconds
# Each target halves the gap, until that is at most this share of the errors.
_LAST_GAP = 0.08
# The weights of its effort in the race: while it is new or has proven the run's bound, and else.
_LEADING, _TRAILING = 1 / 4, 2
_TRIAL = 2000 * MILLISECOND


class ByPartitioning(NamedTuple):
    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        multipliers = yield from multipliers_for(reduced.matrix, reduced.k, turn.budget)
        yield Task(_Reached(multipliers, 0))


class _Reached(NamedTuple):
    """Follows a complete search below `target` errors, and starts one for a higher target."""

    multipliers: Floats
    target: int

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        value = round(turn.cutoff or 0)
        turn.prove(min(self.target, value), "set partitioning")
        gap = value - round(turn.bound or 0)
        if gap > 0:
            target = value if gap <= _LAST_GAP * value else value - gap // 2
            root = _Nodes(self.multipliers, target, self.target, ClassSearch.root(reduced.matrix))
            yield Race([Method([Task(root)])], then=[Task(self._replace(target=target))])


class _Nodes(NamedTuple):
    """A part of the search below `target` errors. The search before it has proven `reached`."""

    multipliers: Floats
    target: int
    reached: int
    nodes: Codes

    def expand(self, reduced: ReducedMatrix, turn: Turn) -> Expansion:
        matrix, bound = reduced.matrix, turn.bound or 0
        cutoff = min(self.target, turn.cutoff or 0)
        if cutoff <= bound:
            return
        columns = turn.shared("columns", None, lambda: Columns.of(matrix))
        table = TableG.empty(matrix, reduced.k)
        search = ClassSearch(table, columns, self.multipliers, cutoff, self.nodes)
        effort = _STEP_COST * search.advance(turn.effort / _STEP_COST, turn.budget.flag)
        if search.cutoff < cutoff:
            turn.offer(reduced.solution(search.best))
        turn.tally("partitioning effort", effort)
        leads = self.reached >= bound or turn.known["partitioning effort"] < _TRIAL
        turn.spend(effort, _LEADING if leads else _TRAILING)
        # The shallowest nodes hold the most work, so each of those becomes a task.
        nodes = search.nodes
        for piece in reversed(np.split(nodes, range(1, min(turn.pieces, len(nodes))))):
            if len(piece):
                yield Task(self._replace(nodes=piece))
