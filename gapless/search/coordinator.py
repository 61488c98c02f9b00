"""Owns the open tasks and the incumbent, and decides what is done next.

It keeps a window of orders under way, and merges their replies in the order in which it gave them.
Each decision rests on merged replies alone, so it is the same however fast the workers were.
"""

import math
from collections import deque
from collections.abc import Hashable
from typing import Any, NamedTuple

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.search.executors import Executor, Inline
from gapless.search.facts import Facts
from gapless.search.ledger import Ledger
from gapless.search.messages import SOLUTION, Order, Reply
from gapless.search.open_tasks import OpenMethod, Route
from gapless.search.pace import DEPTH, Pace
from gapless.search.sense import Sense
from gapless.search.tasks import Method, Search
from gapless.search.worker import Ranks, Worker

# With four windows of tasks waiting, none needs to be split ahead of its turn.
_PLENTY_A_WORKER = 4 * DEPTH


class Progress(NamedTuple):
    """All that a checkpoint needs of a search."""

    open: Method
    facts: dict[Hashable, Any]
    ledger: Any
    effort: float


class _Issued(NamedTuple):
    order: Order
    method: OpenMethod
    # The methods whose clocks it counts on.
    clocks: list[OpenMethod]


def run_search(
    search: Search[Any], best: Incumbent[Any], budget: Budget, ledger: Ledger | None = None
) -> None:
    """Search until nothing is open or the budget stops, and report to `best` as it goes.

    The budget says where: on this machine's `workers` or on a cluster, and with what checkpoint.
    """
    with budget.part(workers=1) as each_worker:
        Coordinator(search, ledger or Ledger(best), budget, each_worker).run()


class Coordinator:
    def __init__(
        self, search: Search[Any], ledger: Ledger, budget: Budget, each_worker: Budget
    ) -> None:
        self.search, self.ledger, self.best, self.budget = search, ledger, ledger.best, budget
        self.facts, self.sense = Facts(), Sense(search.problem.sense)
        self.worker = Worker(search, self.facts, each_worker)
        self.executor: Executor = Inline(self.worker)
        self.pace = Pace(search, budget)
        self._issued: deque[_Issued] = deque()
        self._under_way = 0.0
        self._cutoff: float | None = None
        self._solution = None
        with self.best.lock:
            slot = self.best.slot
            saved: Progress | None = slot.stored(search) if slot else None
            self.root = OpenMethod(self._start(saved), self.sense, Ranks(search, self.sense))
            if slot:
                slot.follow(self.progress)
            self._update()

    def run(self) -> None:
        try:
            while not self.best.closed and not self.worker.budget.expired():
                if self._is_inline and self.pace.parallel and self.pace.is_warm:
                    self.executor = self.pace.parallel(self.worker, self.budget)
                    if not self.executor.works_here:
                        self.root.forget_pauses()
                self._fill_window()
                if not self._merge_next():
                    break
            if self.worker.budget.stopped:
                self._merge_last()
        finally:
            self.budget.follow(self.worker.budget)
            self.worker.budget.stop("time")  # Ends the turns that are of no more use.
            self.executor.close()

    def progress(self) -> Progress:
        facts = dict(self.facts.log)
        facts.pop(SOLUTION, None)
        return Progress(self.root.stated(), facts, self.ledger.saved(), self.pace.total)

    def _start(self, saved: Progress | None) -> Method:
        if saved is None:
            unbounded = self.sense.unbounded
            return Method([self.sense.inherited(root, unbounded) for root in self.search.roots()])
        for key, value in saved.facts.items():
            self.facts.add(key, value)
        self.ledger.restore(saved.ledger)
        self.pace.spent_earlier = saved.effort
        return saved.open

    @property
    def _is_inline(self) -> bool:
        return isinstance(self.executor, Inline)

    def _fill_window(self) -> None:
        """The window is measured in effort. Inline it holds one order, however short."""
        workers = self.executor.workers()
        window = 1 if self._is_inline else DEPTH * workers
        effort = self.pace.effort(self.executor, window)
        with self.best.lock:
            while (room := math.ceil(window - self._under_way / effort)) > 0:
                if (route := self.root.next_route()) is None:
                    return
                self._issue(route, effort, room, workers)
                if self._is_inline and self._issued:
                    return

    def _issue(self, route: Route, effort: int, room: int, workers: int) -> None:
        method, is_parallel = route[-1][1] if route else self.root, not self._is_inline
        # Left to the end, a large task would be split while many workers idle.
        if workers > DEPTH and len(method.waiting) < _PLENTY_A_WORKER * workers:
            method.promote_oldest()
        # Tasks that wait in one order cannot keep another worker busy.
        fair = math.ceil(len(method.waiting) / (room + is_parallel))
        tasks, paused = method.take(min(math.ceil(method.tasks_a_turn), fair), self.facts.places)
        if not tasks:
            return
        others = len(method.waiting) + len(method.ordered)
        effort = self.pace.among_rivals(effort, self.executor, route)
        if is_alone := is_parallel and not others:
            effort = self.pace.catching_up(effort, workers, route)
        has_horizon = self.search.best_first and method.waiting
        order = Order(
            tasks=tasks,
            effort=effort,
            cutoff=self.ledger.cutoff,
            bound=self.best.bound,
            version=len(self.facts.log),
            horizon=method.waiting[0].task.bound if has_horizon else None,
            paused=paused,
            is_parallel=is_parallel,
            pieces=self.pace.pieces(others + 1, workers),
            advice=self.ledger.advice(),
        )
        for race, racing in route:
            race.clock = racing.clock
            racing.clock += effort / racing.share
        method.ordered.append(order)
        self._issued.append(_Issued(order, method, [racing for _, racing in route]))
        self._under_way += effort
        self.executor.submit(order, urgent=is_alone)

    def _merge_next(self) -> bool:
        """Wait for the oldest order. False means that there is none, or that a stop came first."""
        if not self._issued:
            return False
        if (reply := self.executor.reply_to(self._issued[0].order)) is None:
            return False
        self._merge(self._issued.popleft(), reply)
        return True

    def _merge_last(self) -> None:
        """A stopped run need not repeat, so it takes whichever replies come in time."""
        for order, reply in self.executor.last_replies():
            for issued in self._issued:
                if issued.order is order:
                    self._issued.remove(issued)
                    self._merge(issued, reply)
                    break

    def _merge(self, issued: _Issued, reply: Reply) -> None:
        order, method, clocks = issued
        with self.best.lock:
            if reply.best:
                self.best.keep(*reply.best)
            for proof in reply.proofs:
                self.best.prove(*proof)
            self._learn(reply.learned)
            for key, amount in reply.tallied.items():
                self.facts.add(key, self.facts.latest().get(key, 0) + amount)
            if reply.findings:
                self.ledger.enter(reply.findings)
            method.ordered.remove(order)
            method.release(order, reply)
            method.add(reply.open, self.ledger.cutoff, reply.paused)
            ran_out = reply.reached == len(order.tasks) and reply.effort < order.effort
            method.note_appetite(reply.reached, ran_out)
            for racing in clocks:
                racing.clock += (reply.effort + reply.surcharge - order.effort) / racing.share
            self._under_way -= order.effort
            # More than was ordered is mostly a method's way to let its rivals go first.
            self.pace.spent += min(reply.effort, 2 * order.effort)
            self.best.tasks += reply.finished
            self.best.effort = self.pace.spent
            self._update()
        self.ledger.flush()
        if reply.stopped == "memory":
            self.worker.budget.stop("memory")

    def _learn(self, learned: dict[Hashable, Any]) -> None:
        known = self.facts.latest()
        for key, value in learned.items():
            if key not in known:
                self.facts.add(key, value)
            elif (merged := self.search.merged(key, known[key], value)) is not known[key]:
                self.facts.add(key, merged)

    def _update(self) -> None:
        """Draw the consequences of a new solution or of closed tasks, and report the bound."""
        if self.best.solution is not self._solution:
            self._solution = self.best.solution
            self.facts.add(SOLUTION, self._solution)
        if self.ledger.cutoff != self._cutoff:
            self._cutoff = self.ledger.cutoff
            self.root.prune(self._cutoff)
        self.root.settle(self._cutoff)
        for issued in [issued for issued in self._issued if issued.method.dropped]:
            self._issued.remove(issued)
            self._under_way -= issued.order.effort
            self.executor.withdraw(issued.order)
        self.ledger.prove(self.root.bound(), self.search.proof(self.facts.latest()))
