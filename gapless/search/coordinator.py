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
from gapless.search.executors import Executor, Inline, Threads, parallel_executor
from gapless.search.facts import Facts
from gapless.search.ledger import Ledger
from gapless.search.messages import SOLUTION, Order, Reply
from gapless.search.open_tasks import OpenMethod, OpenRace
from gapless.search.sense import Sense
from gapless.search.tasks import MILLISECOND, Method, Search
from gapless.search.worker import Ranks, Worker

# The window holds this many turns for each worker, so that a slow turn does not idle the others.
DEPTH = 4
# A full window is at most this part of all the effort so far. That bounds the work that is done on
# a stale cutoff, and the time that workers idle at the end.
_WINDOW_SHARE = 1 / 16
# Longer turns would save next to nothing, and a stop loses those that are under way.
_LONGEST_TURN = 100 * MILLISECOND
# With four windows of tasks waiting, none needs to be split ahead of its turn.
_PLENTY_A_WORKER = 4 * DEPTH
# A search that starts its threads early has turns of this part of its effort, up to the usual ones.
_EARLY_SHARE = 1 / 8
# Among rivals, a turn is at most this part of what its method has had.
_RIVAL_SHARE = 1 / 4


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
    path: list[OpenMethod]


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
        self._parallel = parallel_executor(search, budget)
        self._early = search.thread_warm_up if self._parallel is Threads else None
        self._issued: deque[_Issued] = deque()
        self._under_way = self._spent = 0.0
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
        parallel = self._parallel
        warm_up = self._early or (parallel.warm_up if parallel else 0)
        try:
            while not self.best.closed and not self.worker.budget.expired():
                # An easy instance ends before any other worker is started.
                if parallel and (self.budget.effort or self._spent >= warm_up):
                    self.executor, parallel = parallel(self.worker, self.budget), None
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
        return Progress(self.root.stated(), facts, self.ledger.saved(), self._spent)

    def _start(self, saved: Progress | None) -> Method:
        if saved is None:
            unbounded = self.sense.unbounded
            return Method([self.sense.inherited(root, unbounded) for root in self.search.roots()])
        for key, value in saved.facts.items():
            self.facts.add(key, value)
        self.ledger.restore(saved.ledger)
        self._spent = saved.effort
        return saved.open

    def _fill_window(self) -> None:
        workers = self.executor.workers()
        window = 1 if isinstance(self.executor, Inline) else DEPTH * workers
        effort = self._effort(window)
        with self.best.lock:
            while (room := math.ceil(window - self._under_way / effort)) > 0:
                if (path := self.root.next_path()) is None:
                    return
                self._issue(path, effort, room, workers)

    def _effort(self, window: int) -> float:
        """The length of a turn, which grows with the run."""
        least = max(self.search.first_effort, self.executor.least_effort)
        if self._early:
            least = min(least, max(self._early, _EARLY_SHARE * self._spent))
        grown = min(_WINDOW_SHARE * self._spent / window, _LONGEST_TURN)
        return self.budget.effort or int(max(least, grown))

    def _issue(
        self, path: list[tuple[OpenRace, OpenMethod]], effort: float, room: int, workers: int
    ) -> None:
        method = path[-1][1] if path else self.root
        is_parallel = not isinstance(self.executor, Inline)
        # Left to the end, a large task would be split while many workers idle.
        if workers > DEPTH and len(method.waiting) < _PLENTY_A_WORKER * workers:
            method.promote_oldest()
        # Tasks that wait in one order cannot keep another worker busy.
        fair = math.ceil(len(method.waiting) / (room + is_parallel))
        tasks, paused = method.take(min(math.ceil(method.tasks_a_turn), fair), self.facts.places)
        if not tasks:
            return
        effort = self._among_rivals(path, effort)
        is_alone = is_parallel and not method.waiting and not method.ordered
        if is_alone:
            effort = _catching_up(path, effort, workers)
        horizon = None
        if self.search.best_first and method.waiting:
            horizon = method.waiting[0].task.bound
        order = Order(
            tasks,
            effort,
            self.ledger.cutoff,
            self.best.bound,
            len(self.facts.log),
            horizon,
            paused,
            is_parallel,
            self._pieces(len(method.waiting) + len(method.ordered) + 1, workers),
            self.ledger.advice(),
        )
        for race, racing in path:
            race.clock = racing.clock
            racing.clock += effort / racing.share
        method.ordered.append(order)
        self._issued.append(_Issued(order, method, [racing for _, racing in path]))
        self._under_way += effort
        self.executor.submit(order, urgent=is_alone)

    def _among_rivals(self, path: list[tuple[OpenRace, OpenMethod]], effort: float) -> float:
        """A young race has short turns, or a long run would give each loser a long one."""
        least = max(self.search.first_effort, self.executor.least_effort)
        for race, method in path:
            if sum(each.proves for each in race.methods) > 1 and not self.budget.effort:
                effort = min(effort, int(max(least, _RIVAL_SHARE * method.clock * method.share)))
        return effort

    def _pieces(self, others: int, workers: int) -> int:
        """Enough to fill the window, if each of a method's tasks and orders hands back as many."""
        if self._parallel is None and not self.budget.effort:
            return 1
        return max(2, math.ceil(DEPTH * workers / others))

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
        order, method, path = issued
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
            for racing in path:
                racing.clock += (reply.effort + reply.surcharge - order.effort) / racing.share
            self._under_way -= order.effort
            # More than was ordered is mostly a method's way to let its rivals go first.
            self._spent += min(reply.effort, 2 * order.effort)
            self.best.tasks += reply.finished
            self.best.effort = self._spent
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


def _catching_up(path: list[tuple[OpenRace, OpenMethod]], effort: float, workers: int) -> float:
    """A method with one task has one order in a window. A long turn then makes up its share.

    It can last as long as the window does. Among many workers it starts late, and gets half that.
    """
    behind = max(((race.clock - method.clock) * method.share for race, method in path), default=0)
    longest = DEPTH if workers <= DEPTH else DEPTH // 2
    return int(min(max(effort, behind), longest * effort))
