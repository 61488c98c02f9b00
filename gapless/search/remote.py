"""Workers in other processes: what they are sent, and what happens when one is lost."""

import pickle
import uuid
import weakref
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import count
from typing import ClassVar

from gapless.core.budget import Budget
from gapless.core.errors import SolverError
from gapless.core.source import solver_code_hash
from gapless.search.callables import Wire
from gapless.search.executors import Queued
from gapless.search.messages import Order, Reply
from gapless.search.sessions import Parcel, Setup
from gapless.search.worker import Worker

# An order that has been at so many workers when they died is taken to be the cause.
_MOST_LOSSES = 4


class Link(ABC):
    """One worker process. It answers with (link, ticket, bytes), and with no bytes if lost."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self.sent: dict[int, tuple[Order, int]] = {}
        # How many facts it surely has, or None until it surely has the search.
        self.version: int | None = None
        self.forgotten: list[int] = []

    @property
    def load(self) -> float:
        """The effort that each of its threads has before it. One long turn counts as several."""
        return sum(order.effort for order, _ in self.sent.values()) / self.threads

    @abstractmethod
    def send(self, ticket: int, setup: bytes | None, parcel: bytes) -> None: ...


@dataclass(eq=False)
class Pinned:
    """A paused task's state, which its worker keeps under a ticket."""

    link: Link
    ticket: int


class Remote(Queued):
    # How many orders a worker's thread holds, so that it need not wait for the next.
    prefetch: ClassVar[int]

    def __init__(self, worker: Worker, budget: Budget) -> None:
        super().__init__(worker, budget)
        self.key = uuid.uuid4().hex
        self.links: list[Link] = []
        self._tickets = count()
        self._losses: weakref.WeakKeyDictionary[Order, int] = weakref.WeakKeyDictionary()

    def pack(self) -> None:
        """Prepare what each worker is sent once. It may raise `PicklingError`."""
        try:
            search, self._wire = Wire.packing(self.worker.search)
        except Exception as error:  # Each library has its own way to refuse.
            raise pickle.PicklingError(error) from None
        setup = Setup(solver_code_hash(), search, self.budget.seed, self.budget.memory_limit)
        self._setup = pickle.dumps(setup)

    def link_for(self, order: Order) -> Link | None:
        """The worker that holds the order's paused state, or else the least busy one with room."""
        if isinstance(order.paused, Pinned):
            if order.paused.link in self.links:
                return order.paused.link
            order.paused = None
        free = [
            link
            for link in self.links
            if len(link.sent) < self._room(link) and link.load < self.prefetch * order.effort
        ]
        return min(free, key=lambda link: link.load, default=None)

    def hand_out(self) -> None:
        for order in list(self.queue):
            if link := self.link_for(order):
                self.queue.remove(order)
                self.send(link, order)

    def send(self, link: Link, order: Order) -> None:
        ticket, facts = next(self._tickets), self.worker.facts.log
        first = link.version or 0
        forgotten = [link.forgotten.pop() for _ in range(len(link.forgotten))]
        is_pinned_here = order.paused and order.paused.link is link
        sent = replace(order, paused=order.paused.ticket if is_pinned_here else None)
        parcel = Parcel(ticket, sent, first, facts[first : order.version], forgotten)
        link.sent[ticket] = order, max(first, order.version)
        link.send(ticket, self._setup if link.version is None else None, self._wire.dumps(parcel))

    def receive(self, message: tuple[Link, int, bytes | BaseException | None]) -> None:
        link, ticket, answer = message
        if link not in self.links:
            return
        if answer is None:
            self.lose(link)
            return
        order, version = link.sent.pop(ticket)
        link.version = max(link.version or 0, version)
        outcome = self._wire.loads(answer) if isinstance(answer, bytes) else answer
        if isinstance(outcome, Reply) and outcome.paused:
            outcome.paused = Pinned(link, ticket)
            weakref.finalize(outcome.paused, link.forgotten.append, ticket)
        if self.is_unanswered(order):
            self.record(order, outcome)
            if order in self.queue:  # It was at two workers, of which one is lost.
                self.queue.remove(order)

    def is_unanswered(self, order: Order) -> bool:
        return order in self.outcomes and self.outcomes[order] is None

    def lose(self, link: Link) -> None:
        """Its orders go to other workers."""
        self.links.remove(link)
        for order, _ in reversed(link.sent.values()):
            if not self.is_unanswered(order) or order in self.queue:
                continue
            self._losses[order] = self._losses.get(order, 0) + 1
            if self._losses[order] == _MOST_LOSSES:
                self.record(order, SolverError(f"{_MOST_LOSSES} workers died on the same task"))
            else:
                self.queue.appendleft(order)

    def _room(self, link: Link) -> int:
        """The search travels with the first order, and the others wait until it has arrived."""
        return 1 if link.version is None else self.prefetch * link.threads
