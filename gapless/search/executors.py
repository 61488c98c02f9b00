"""Where orders are carried out. An executor decides nothing that could change a result."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, ClassVar

from gapless.core.budget import Budget
from gapless.core.stopwatch import TICK_SECONDS
from gapless.core.threads import in_background
from gapless.search.messages import Order, Reply
from gapless.search.tasks import MILLISECOND, Search
from gapless.search.worker import Worker

# How long a stopped run waits for the turns under way: half of what a stopped solver is given.
LAST_REPLY_SECONDS = 0.3


class Executor(ABC):
    # The effort that is spent inline before such workers are worth their start.
    warm_up: ClassVar[float] = 0
    # Whether a task that was paused inline can go on.
    works_here: ClassVar[bool] = True
    # A shorter turn would not repay its messages.
    least_effort: float = 0

    def __init__(self, worker: Worker, budget: Budget) -> None:
        self.worker, self.budget = worker, budget

    def workers(self) -> int:
        return self.budget.workers

    @abstractmethod
    def submit(self, order: Order, urgent: bool) -> None:
        """An urgent order goes before those that no worker has begun."""

    @abstractmethod
    def reply_to(self, order: Order) -> Reply | None:
        """Wait for an order's reply. None means that the budget stopped first."""

    @abstractmethod
    def withdraw(self, order: Order) -> None:
        """Its reply will not be asked for."""

    @abstractmethod
    def last_replies(self) -> Iterator[tuple[Order, Reply]]:
        """After a stop, the replies that are there or come soon."""

    @abstractmethod
    def close(self) -> None: ...


class Inline(Executor):
    """The coordinator's own thread, which carries out an order when its reply is due."""

    def __init__(self, worker: Worker, budget: Budget | None = None) -> None:
        super().__init__(worker, budget or worker.budget)

    def submit(self, order: Order, urgent: bool) -> None:
        pass

    def reply_to(self, order: Order) -> Reply | None:
        return self.worker.carry_out(order)

    def withdraw(self, order: Order) -> None:
        pass

    def last_replies(self) -> Iterator[tuple[Order, Reply]]:
        return iter(())

    def close(self) -> None:
        pass


class Queued(Executor):
    """Orders wait in a queue until a worker is free, and what comes back waits in an inbox."""

    def __init__(self, worker: Worker, budget: Budget) -> None:
        super().__init__(worker, budget)
        self.queue: deque[Order] = deque()
        self.inbox: SimpleQueue[Any] = SimpleQueue()
        # Each order whose reply is still to be asked for, with its outcome once it has one.
        self.outcomes: dict[Order, Reply | BaseException | None] = {}

    @abstractmethod
    def receive(self, message: Any) -> None:
        """Take a message from the inbox."""

    @abstractmethod
    def step(self) -> None:
        """Keep the workers busy, and wait a moment for a message."""

    def submit(self, order: Order, urgent: bool) -> None:
        self.outcomes[order] = None
        (self.queue.appendleft if urgent else self.queue.append)(order)

    def reply_to(self, order: Order) -> Reply | None:
        while self.outcomes[order] is None:
            if self.worker.budget.stopped:
                return None
            self.step()
        outcome = self.outcomes.pop(order)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def withdraw(self, order: Order) -> None:
        self.outcomes.pop(order, None)
        with suppress(ValueError):
            self.queue.remove(order)

    def last_replies(self) -> Iterator[tuple[Order, Reply]]:
        for order in list(self.queue):
            self.withdraw(order)
        deadline = time.monotonic() + LAST_REPLY_SECONDS
        while True:
            # Merging one reply may withdraw other orders.
            for order in list(self.outcomes):
                if (outcome := self.outcomes.get(order)) is not None:
                    del self.outcomes[order]
                if isinstance(outcome, Reply) and time.monotonic() < deadline:
                    yield order, outcome
            if not self.outcomes or time.monotonic() > deadline:
                return
            self.collect()

    def record(self, order: Order, outcome: Reply | BaseException) -> None:
        if order in self.outcomes:
            self.outcomes[order] = outcome

    def collect(self, seconds: float = TICK_SECONDS) -> None:
        """Take all messages, after waiting so long for the first."""
        with suppress(Empty):
            self.receive(self.inbox.get(timeout=seconds))
            while True:
                self.receive(self.inbox.get_nowait())


class Threads(Queued):
    """For searches that free the GIL."""

    # Threads start at once, but each turn then costs a few handovers of the GIL.
    warm_up = 20 * MILLISECOND

    def __init__(self, worker: Worker, budget: Budget) -> None:
        super().__init__(worker, budget)
        # One ticket for each order that is submitted. False sends a thread home.
        self._tickets: SimpleQueue[bool] = SimpleQueue()
        self._gone_home = threading.Semaphore(0)
        for _ in range(budget.workers):
            in_background(self._serve)

    def submit(self, order: Order, urgent: bool) -> None:
        super().submit(order, urgent)
        self._tickets.put(True)

    def receive(self, message: tuple[Order, Reply | BaseException]) -> None:
        self.record(*message)

    def step(self) -> None:
        self.collect()

    def close(self) -> None:
        self.queue.clear()
        for _ in range(self.budget.workers):
            self._tickets.put(False)
        for _ in range(self.budget.workers):
            self._gone_home.acquire()

    def _serve(self) -> None:
        while self._tickets.get():
            try:
                order = self.queue.popleft()
            except IndexError:
                continue  # It was withdrawn.
            try:
                self.inbox.put((order, self.worker.carry_out(order)))
            except BaseException as error:
                self.inbox.put((order, error))
        self._gone_home.release()


def parallel_executor(search: Search[Any], budget: Budget) -> type[Executor] | None:
    """What takes over from the coordinator's own thread if the search lasts."""
    if budget.executor is not None:
        return budget.executor
    if budget.cluster is not None and not budget.cluster.fault:
        from gapless.search.dask_workers import DaskWorkers

        return DaskWorkers
    if budget.workers == 1:
        return None
    if search.frees_gil:
        return Threads
    from gapless.search.processes import Processes

    return Processes
