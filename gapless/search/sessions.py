"""A worker process's side of a search: its copy of the problem, the facts, and paused tasks."""

import pickle
import threading
import time
from collections.abc import Hashable
from contextlib import ExitStack
from typing import Any, NamedTuple

from gapless.core.budget import Budget
from gapless.core.errors import InputError, SolverError, where_raised
from gapless.core.source import solver_code_hash
from gapless.search.callables import Wire
from gapless.search.facts import Facts
from gapless.search.messages import Order, Reply
from gapless.search.worker import Expanding, Worker

# A coordinator that was killed cannot end its sessions. One that lives opens its own again.
_ABANDONED_SECONDS = 600


class Setup(NamedTuple):
    code_hash: str
    search: bytes
    seed: int
    memory_limit: int | None


class Parcel(NamedTuple):
    """An order, with the facts from `first_fact` on, and the paused tasks that nobody wants."""

    ticket: int
    order: Order
    first_fact: int
    facts: list[tuple[Hashable, Any]]
    forgotten: list[int]


class _Session:
    def __init__(self, setup: Setup, own_memory_limit: int | None) -> None:
        if setup.code_hash != solver_code_hash():
            raise SolverError("a worker has another version of Gapless")
        self.wire = Wire.unpacking(setup.search)
        limit = min(filter(None, (setup.memory_limit, own_memory_limit)), default=None)
        self._cleanup = ExitStack()
        # Unlike a whole budget, a part is watched without taking over the process's signals.
        part = Budget(workers=1, seed=setup.seed, memory_limit=limit).part()
        self._worker = Worker(self.wire.value, Facts(), self._cleanup.enter_context(part))
        self._paused: dict[int, Expanding] = {}
        self.used_at = time.monotonic()

    def carry_out(self, parcel: Parcel) -> Reply:
        self.used_at, facts, order = time.monotonic(), self._worker.facts, parcel.order
        with _lock:
            for key, value in parcel.facts[len(facts.log) - parcel.first_fact :]:
                facts.add(key, value)
        for ticket in parcel.forgotten:
            self._paused.pop(ticket, None)
        order.paused = self._paused.pop(order.paused, None)
        reply = self._worker.carry_out(order)
        if reply.paused:
            self._paused[parcel.ticket], reply.paused = reply.paused, True
        return reply

    def end(self) -> None:
        self._worker.budget.stop("time")
        self._cleanup.close()


_sessions: dict[str, _Session] = {}
_lock = threading.RLock()


def answer(
    key: str, setup: bytes | None, parcel: bytes, memory_limit: int | None = None
) -> bytes | None:
    """The reply to a parcel, or the error that it met. None means that the session is gone."""
    try:
        with _lock:
            if setup is not None and key not in _sessions:
                _end_abandoned()
                _sessions[key] = _Session(pickle.loads(setup), memory_limit)
            if (session := _sessions.get(key)) is None:
                return None
        return session.wire.dumps(session.carry_out(session.wire.loads(parcel)))
    except MemoryError:
        return pickle.dumps(MemoryError())
    except InputError as error:
        return pickle.dumps(InputError(str(error)))
    except (Exception, SystemExit) as error:
        cause = f"a task raised {error!r} in {where_raised(error)}"
        return pickle.dumps(SolverError(str(error) if isinstance(error, SolverError) else cause))


def end_session(key: str) -> None:
    """Its turns end at once, and reply with what they have."""
    with _lock:
        if session := _sessions.pop(key, None):
            session.end()


def _end_abandoned() -> None:
    for key, session in list(_sessions.items()):
        if time.monotonic() - session.used_at > _ABANDONED_SECONDS:
            end_session(key)
