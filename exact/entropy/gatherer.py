"""A task's end of the ledger: it runs a kernel, and gathers the patterns that may be wanted."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.exact.entropy.buffer import NODES_A_PATTERN, Buffer, Outlet
from gapless.exact.entropy.tasks import PAUSED
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.patterns import TIE
from gapless.problems.entropy.problem import EntropyProblem, LowestPatterns
from gapless.search.turn import Turn

# Patterns a buffer: enough to hide the cost of a kernel's call.
_MOST_PATTERNS = 1 << 16
# Each buffer holds this many times the patterns of the last, so that few are needed.
_GROWTH = 8
# A task works this many times as long as its stack took to restore, however short its turn.
_WORK_A_RESTORE = 16


class Wanted(NamedTuple):
    """A ledger's advice. A pattern's merit is its saved bits, or for `lowest` minus its cost."""

    # The merit to beat. It rises to that of the last of `ranks` patterns, unless `ranks` is 0.
    least_merit: float
    ranks: int
    # The best merits so far, of patterns that no open task finds again.
    leaders: tuple[float, ...]
    # What each node of an emitted pattern costs, on its way to the user.
    node_effort: float
    # The sizes of the buffers. The merit to beat moves only between two of them.
    first_patterns: int = _MOST_PATTERNS
    most_patterns: int = _MOST_PATTERNS
    kept: bool = False
    # A task ends its turn once it has emitted about so many nodes.
    most_nodes: float = math.inf


class Gatherer:
    """`effort[0]` is what the task has left, and its kernels count it down.

    `restoring` is the effort that its stack took, and `checking` what the task goes on to spend
    on each node that is emitted.
    """

    def __init__(
        self,
        problem: EntropyProblem,
        turn: Turn,
        longest: int,
        restoring: float = 0,
        checking: float = 0,
    ) -> None:
        self._batches: list[Batch] = []
        self._problem, self._turn, self._longest = problem, turn, longest
        self._wanted: Wanted = turn.advice
        self.least_merit, self._leaders = self._wanted.least_merit, np.array(self._wanted.leaders)
        self._patterns = self._wanted.first_patterns
        self._outlet = turn.own("outlet", (), lambda: Outlet(trees=problem.kind != "set"))
        self._buffer: Buffer | None = None
        turn.spend(restoring)
        self._allowed = float(max(turn.effort, _WORK_A_RESTORE * restoring, 1))
        self.effort = np.array([self._allowed])
        self._node_effort = max(
            self._wanted.node_effort + checking, self._allowed / self._wanted.most_nodes
        )

    def run(self, kernel: Callable[[Buffer], int]) -> int:
        """Call the kernel until it ends, and say why it did. It is `PAUSED` only by a stop."""
        outcome = PAUSED
        while outcome == PAUSED and not self._turn.budget.stopped:
            self._buffer = self._buffer or self._new_buffer()
            outcome = kernel(self._buffer)
            # Otherwise the next kernel can go on with this buffer.
            if outcome == PAUSED or self._wanted.ranks:
                self._drain()
        return outcome

    def finish(self) -> list[Batch]:
        """Charge the turn for all that was spent, and return the patterns."""
        self._drain()
        self._turn.spend(self._allowed - float(self.effort[0]))
        return self._batches

    def _new_buffer(self) -> Buffer:
        """Filling it costs no more than the task may spend."""
        affordable = self._allowed / (self._node_effort * min(self._longest, NODES_A_PATTERN))
        patterns = max(1, min(self._patterns, int(affordable)))
        return self._outlet.buffer(patterns, self._longest, kept=self._wanted.kept)

    def _drain(self) -> None:
        if self._buffer is None or not self._buffer.filled[0]:
            return
        batch, self._buffer = self._outlet.drain(self._buffer), None
        self._batches.append(batch)
        self.effort[0] -= self._node_effort * len(batch.nodes)
        grown = max(self._patterns, _GROWTH * len(batch.scores))
        self._patterns = min(grown, self._wanted.most_patterns)
        if ranks := self._wanted.ranks:
            self._leaders = np.sort(np.concatenate([self._leaders, self._merits(batch)]))[-ranks:]
            if len(self._leaders) == ranks:
                self.least_merit = max(self.least_merit, float(self._leaders[0]) + TIE)

    def _merits(self, batch: Batch) -> Floats:
        problem = self._problem
        return -problem.sign * batch.scores if isinstance(problem, LowestPatterns) else batch.saved
