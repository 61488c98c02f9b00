"""Carries out orders. Every executor runs this same code, wherever it is."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from numbers import Real
from typing import Any, cast

from gapless.core.budget import Budget
from gapless.core.errors import SolverError
from gapless.core.stopwatch import solver_clock
from gapless.search.facts import Facts
from gapless.search.messages import Order, Reply
from gapless.search.sense import Sense
from gapless.search.tasks import Expansion, Open, Race, Search, Task
from gapless.search.turn import Tables, Turn

# A search that leaves its effort to the default may have far slower nodes than that assumes. Its
# turns then end by the clock, so that it is still shared out, traced and stored.
_LONGEST_UNCOUNTED_SECONDS = 2


@dataclass(eq=False)
class Expanding:
    """A call of `expand`, which may be paused, with the tasks that it has yielded."""

    turn: Turn
    steps: Iterator[Open | float]
    children: list[Open] = field(default_factory=list)


def _all_of(expansion: Expansion | None) -> Iterator[Open | float]:
    """Python drops what a generator returns, and tasks that were dropped would count as done."""
    if isinstance(expansion, Task | Race):
        raise SolverError("`expand` must yield its tasks, or return a list of them")
    if (yield from expansion or ()):  # type: ignore[func-returns-value]
        raise SolverError("`expand` yields, so it must also yield the tasks that it returns")


class Worker:
    def __init__(self, search: Search[Any], facts: Facts, budget: Budget) -> None:
        self.search, self.facts, self.budget = search, facts, budget
        self.sense = Sense(search.problem.sense)
        self.tables = Tables()

    def carry_out(self, order: Order) -> Reply:
        """Expand the order's tasks, and their children, until the effort is spent."""
        reply, paused = Reply(), cast(Expanding | None, order.paused)
        turn = paused.turn if paused else Turn(self)
        turn.begin(order, reply)
        ranks = Ranks(self.search, self.sense)
        given = len(order.tasks)
        waiting = sorted((*ranks.of(task), task) for task in reversed(order.tasks))
        started, needy = solver_clock(), []
        while waiting and turn.effort > 0 and not reply.open and not self.budget.expired():
            _, age, task = heapq.heappop(waiting)
            reply.reached += -age < given
            if not turn.wants(task.bound):
                paused = None
                continue
            expanding = paused or self._expanding(task, turn)
            paused = None
            if not self._advance(expanding):
                reply.open.append(task)
                reply.paused = None if self.budget.stopped else expanding
                break
            reply.finished += 1
            reply.findings += turn.findings
            turn.findings = []
            for child in reversed(expanding.children):
                child = self.sense.inherited(child, task.bound)
                # Only the coordinator can share out the effort in a race, or keep a task stuck.
                if isinstance(child, Race) or child.stuck:
                    reply.open.insert(0, child)
                elif child.needs is not None:
                    needy.append(child)
                elif turn.wants(child.bound):
                    heapq.heappush(waiting, (*ranks.of(child), child))
            if waiting and self._is_past(order.horizon, waiting[0][-1]):
                break
            if self._is_overdue(order, turn, reply, started):
                break
        reply.open += [*needy, *(task for *_, task in sorted(waiting))]
        reply.effort, reply.stopped = order.effort - turn.effort, self.budget.stopped
        return reply

    def _expanding(self, task: Task, turn: Turn) -> Expanding:
        turn.spend(self.search.node_effort)
        return Expanding(turn, _all_of(self.search.expand(task.node, turn)))

    def _advance(self, expanding: Expanding) -> bool:
        """Whether the task is finished. If not, it is paused, or void because of a stop."""
        turn = expanding.turn
        for step in expanding.steps:
            if isinstance(step, tuple) or not (self.search.pauses and isinstance(step, Real)):
                expanding.children.append(cast(Open, step))
                continue
            if self.budget.expired():
                return False
            turn.commit()
            turn.spend(cast(float, step))
            if turn.effort <= 0:
                return False
        if self.budget.stopped:
            return False
        turn.commit()
        return True

    def _is_past(self, horizon: float | None, task: Task) -> bool:
        return horizon is not None and self.sense.beats(horizon, task.bound)

    def _is_overdue(self, order: Order, turn: Turn, reply: Reply, started: float) -> bool:
        uncounted = order.effort - turn.effort == reply.finished * Search.node_effort
        return uncounted and solver_clock() - started > _LONGEST_UNCOUNTED_SECONDS


class Ranks:
    """The order of tasks in a heap: the newest first, within equal bounds if it is best first."""

    def __init__(self, search: Search[Any], sense: Sense) -> None:
        self.best_first, self._sign = search.best_first, sense.sign
        self._ages = count(0, -1)

    def of(self, task: Task) -> tuple[float, int]:
        return -self._sign * task.bound if self.best_first else 0, next(self._ages)
