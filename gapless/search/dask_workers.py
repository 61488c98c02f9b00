"""The workers of a Dask cluster. They may come and go while a search runs."""

import pickle
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, cast

from gapless.core.budget import Budget
from gapless.core.errors import InputError, WorkerLostError
from gapless.core.stopwatch import TICK_SECONDS
from gapless.search.cluster import Cluster, worker_memory
from gapless.search.messages import Order, Reply
from gapless.search.remote import Link, Remote
from gapless.search.sessions import answer, end_session
from gapless.search.tasks import MILLISECOND
from gapless.search.worker import Worker

# A task takes the client, the scheduler and the worker some milliseconds together.
_LEAST_EFFORT = 100 * MILLISECOND
# One scheduler and one coordinator serve all workers, at about a millisecond a turn.
_EFFORT_A_WORKER = 2 * MILLISECOND
# Dask takes five minutes to give up on a silent worker, and all others would wait for its reply.
_OVERDUE_SECONDS = 10


def least_effort(workers: int) -> int:
    return max(_LEAST_EFFORT, _EFFORT_A_WORKER * workers)


class _DaskLink(Link):
    def __init__(
        self, cluster: Cluster, address: str, threads: int, key: str, inbox: SimpleQueue[Any]
    ) -> None:
        super().__init__(threads)
        self.address, self._cluster, self._key, self._inbox = address, cluster, key, inbox
        # When each order was sent, by its ticket, until another worker has it too.
        self.sent_at: dict[int, float] = {}

    def send(self, ticket: int, setup: bytes | None, parcel: bytes) -> None:
        def deliver(done: Future[bytes | None]) -> None:
            error = None if done.cancelled() else done.exception()
            is_lost = done.cancelled() or isinstance(error, WorkerLostError)
            self._inbox.put((self, ticket, None if is_lost else error or done.result()))

        self.sent_at = {each: at for each, at in self.sent_at.items() if each in self.sent}
        self.sent_at[ticket] = time.monotonic()
        where = {"workers": [self.address], "priority": -ticket}
        self._cluster.submit(_answer, self._key, setup, parcel, **where).add_done_callback(deliver)


class DaskWorkers(Remote):
    # A search that ends within this is quicker than one round trip.
    warm_up = 20 * MILLISECOND
    works_here = False
    prefetch = 2

    def __init__(self, worker: Worker, budget: Budget) -> None:
        super().__init__(worker, budget)
        assert budget.cluster is not None
        self._cluster = budget.cluster
        self._census: dict[str, int] | None = None
        try:
            self.pack()
        except pickle.PicklingError as error:
            raise InputError(f"the problem cannot go to a cluster: {error}") from None

    def workers(self) -> int:
        with self._outliving_the_cluster():
            self._follow_census()
        threads = max(1, sum(link.threads for link in self.links))
        self.least_effort = least_effort(threads)
        return threads

    def step(self) -> None:
        with self._outliving_the_cluster():
            self._follow_census()
            self.hand_out()
            self._back_up_overdue()
            self.collect()
        if self._cluster.fault and self.queue:
            order = self.queue.popleft()
            self.link_for(order)  # Lets go of a paused state that is out of reach.
            self.record(order, self.worker.carry_out(order))

    def receive(self, message: tuple[Link, int, bytes | BaseException | None]) -> None:
        with self._outliving_the_cluster():
            if isinstance(message[-1], ConnectionError):
                raise message[-1]
            super().receive(message)

    def collect(self, seconds: float = TICK_SECONDS) -> None:
        super().collect(0 if self._cluster.fault else seconds)

    def last_replies(self) -> Iterator[tuple[Order, Reply]]:
        self._cluster.tell_all(end_session, self.key, cancel=False)
        return super().last_replies()

    def close(self) -> None:
        self._cluster.tell_all(end_session, self.key, cancel=False)

    def _back_up_overdue(self) -> None:
        """An idle worker repeats an order that is long overdue, and the first reply counts."""
        if not (idle := [link for link in self.links if not link.sent]):
            return
        due = time.monotonic() - _OVERDUE_SECONDS
        for link in cast(list[_DaskLink], self.links):
            for ticket, (order, _) in link.sent.items():
                if idle and link.sent_at.get(ticket, due) < due and self.is_unanswered(order):
                    del link.sent_at[ticket]
                    self.send(idle.pop(), order)

    @contextmanager
    def _outliving_the_cluster(self) -> Iterator[None]:
        """All that the search has found is here, so it can go on here."""
        try:
            yield
        except ConnectionError as error:
            self._cluster.give_up(error)
            for link in list(self.links):
                self.lose(link)

    def _follow_census(self) -> None:
        if self._cluster.fault or (census := self._cluster.threads()) is self._census:
            return
        self._census = census
        linked = {link.address: link for link in self.links if isinstance(link, _DaskLink)}
        for address in linked.keys() - census.keys():
            self.lose(linked[address])
        for address in sorted(census.keys() - linked.keys()):
            link = _DaskLink(self._cluster, address, census[address], self.key, self.inbox)
            self.links.append(link)


def _answer(key: str, setup: bytes | None, parcel: bytes) -> bytes | None:
    return answer(key, setup, parcel, worker_memory()[0])
