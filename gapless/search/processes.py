"""Processes on this machine, for searches that hold the GIL.

The coordinator's thread is one of the workers, as it has the problem and the compiled code already,
while another process takes most of a second to start. Between its turns it feeds the others itself:
the threads with which a library's pool does that would wait for the GIL, which a SAT solver holds
for a fifth of a second at a time.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

import psutil

from gapless.core.budget import Budget
from gapless.core.threads import in_background
from gapless.search.messages import Order, Reply
from gapless.search.remote import Link, Pinned, Remote
from gapless.search.sessions import answer, end_session
from gapless.search.tasks import MILLISECOND
from gapless.search.worker import Expanding, Worker

# What a process needs before its tasks do: Python, numba and a SAT solver, with room to spare.
_PROCESS_BYTES = 400 * 2**20
_MEMORY_CHECK_SECONDS = 0.1
# Long enough for a loop of calls, and short enough that a program is soon rid of them.
_IDLE_SECONDS = 5
# At the end of a search, a process that does not stop its turn this soon is killed.
_FAREWELL_SECONDS = 0.02
_COMMAND = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]

_idle: list["_Child"] = []


class _Child:
    """A process, which outlives a search and then waits for the next."""

    def __init__(self) -> None:
        # The workers share the cores, so a library's own threads would only get in the way.
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=threads | dict(os.environ, PYTHONPATH=os.pathsep.join(map(str, sys.path))),
            start_new_session=True,  # Ctrl-C is the coordinator's business.
        )
        self.link: _ChildLink | None = None
        self.alive = True
        # A thread writes, so that a full pipe cannot hold up the coordinator.
        self.outbox: SimpleQueue[object] = SimpleQueue()
        in_background(self._listen)
        in_background(self._speak)

    @classmethod
    def take(cls) -> "_Child":
        with suppress(IndexError):
            while not (child := _idle.pop()).alive:
                pass
            return child
        return cls()

    @property
    def memory(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self.process.pid).memory_info().rss)
        return 0

    def _speak(self) -> None:
        with suppress(OSError), cast(IO[bytes], self.process.stdin) as pipe:
            while (message := self.outbox.get()) is not None:
                pipe.write(pickle.dumps(message))
                pipe.flush()

    def _listen(self) -> None:
        with cast(IO[bytes], self.process.stdout) as pipe, suppress(EOFError, pickle.PickleError):
            while True:
                ticket, reply = pickle.load(pipe)
                if link := self.link:
                    link.inbox.put((link, ticket, reply))
        self.alive = False
        self.outbox.put(None)
        self.process.wait()
        if link := self.link:
            link.inbox.put((link, -1, None))


class _ChildLink(Link):
    def __init__(self, key: str, inbox: SimpleQueue[Any]) -> None:
        super().__init__()
        self.key, self.inbox, self.child = key, inbox, _Child.take()
        self.child.link = self
        if not self.child.alive:
            inbox.put((self, -1, None))

    def send(self, ticket: int, setup: bytes | None, parcel: bytes) -> None:
        self.child.outbox.put((self.key, ticket, setup, parcel))

    def end(self) -> None:
        self.child.outbox.put((self.key,))


class Processes(Remote):
    # Shorter searches would be over before the processes have started.
    warm_up = 100 * MILLISECOND
    least_effort = 10 * MILLISECOND
    # Enough for a process to outlast one turn of the coordinator's, however their lengths vary.
    prefetch = 3

    def __init__(self, worker: Worker, budget: Budget) -> None:
        super().__init__(worker, budget)
        self._children: list[_ChildLink] = []
        self._checked_at = time.monotonic()
        others = min(budget.workers - 1, budget.free_memory() // _PROCESS_BYTES - 1)
        try:
            self.pack()
            for _ in range(others):
                self._children.append(_ChildLink(self.key, self.inbox))
        except (pickle.PicklingError, OSError) as error:
            note, notes = (
                f"the search could not use all workers: {error}",
                worker.search.problem.notes,
            )
            notes += [] if note in notes else [note]
        self.links += self._children

    def step(self) -> None:
        self.collect(0)
        if next(iter(self.outcomes.values())):
            return  # The oldest order is answered, and merging it brings new ones.
        self._shed_if_memory_is_short()
        own = self._own_order()
        self._feed(rehearsal=own)
        if own is None:
            self.collect()
        else:
            self.record(own, self.worker.carry_out(own))

    def last_replies(self) -> Iterator[tuple[Order, Reply]]:
        for link in self._children:
            link.end()
        return super().last_replies()

    def close(self) -> None:
        for link in self._children:
            link.end()
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while any(link.sent for link in self.links) and time.monotonic() < deadline:
            self.collect(_FAREWELL_SECONDS)
        for link in self._children:
            link.child.link = None
            if link.sent or link not in self.links:
                link.child.process.kill()
            else:
                _idle.append(link.child)

    def _own_order(self) -> Order | None:
        """The first that can be carried out here."""
        for order in self.queue:
            if self.link_for(order) is None or not isinstance(order.paused, Pinned):
                # A test of the executors must not pass without them.
                if self.budget.effort and self.links and not isinstance(order.paused, Expanding):
                    continue
                self.queue.remove(order)
                return order
        return None

    def _feed(self, rehearsal: Order | None) -> None:
        """A new process first repeats an order for nothing, so that no real one waits for it."""
        for new in self.links:
            if new.version is None and not new.sent and rehearsal:
                self.send(new, replace(rehearsal, paused=None))
        for order in list(self.queue):
            if isinstance(order.paused, Expanding) or not (link := self.link_for(order)):
                continue
            # The last few are shared with this thread.
            left = sum(each.effort for each in self.queue) - order.effort
            if order.paused or not rehearsal or link.load < left + rehearsal.effort:
                self.queue.remove(order)
                self.send(link, order)

    def _shed_if_memory_is_short(self) -> None:
        """The memory limit holds for all the processes together."""
        if time.monotonic() - self._checked_at < _MEMORY_CHECK_SECONDS:
            return
        self._checked_at = time.monotonic()
        used = {link: link.child.memory for link in self._children if link in self.links}
        if used and sum(used.values()) > self.budget.free_memory():
            largest = max(used, key=used.__getitem__)
            largest.child.process.kill()
            self.lose(largest)


def serve() -> None:
    """A child's life. It ends with its parent, or when no search has come for a while."""
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a user's code reads or prints must stay out of the conversation.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
    searches: set[str] = set()

    def listen() -> None:
        with suppress(EOFError, pickle.PickleError):
            while True:
                key, *parcel = pickle.load(orders)
                if parcel:
                    searches.add(key)
                    waiting.put((key, *parcel))
                else:
                    searches.discard(key)
                    end_session(key)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            try:
                key, ticket, setup, parcel = waiting.get(timeout=_IDLE_SECONDS)
            except Empty:
                if searches:
                    continue
                break
            reply = answer(key, setup, parcel)
            if key not in searches:
                end_session(key)
            pickle.dump((ticket, reply), replies)
            replies.flush()
    os._exit(0)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
