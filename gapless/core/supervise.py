"""Runs work beside the main thread, which stays free to see Ctrl-C and to give up on it."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from gapless.core.polling import Stopped, stoppable
from gapless.core.stopwatch import TICK_SECONDS, solver_clock
from gapless.core.threads import in_background

if TYPE_CHECKING:
    from gapless.core.budget import Budget

Outcome = TypeVar("Outcome")

# How long a stopped solver has to hand in its best solution and bound.
GRACE_SECONDS = 0.6
# However short the limit, a small input is read, with the libraries that this imports. That takes
# less CPU time than this, and on a busy machine up to three times as long.
_SMALL_INPUT_SECONDS = 1.0
_BUSY_SLOWDOWN = 3

_running: set[object] = set()


class Supervised(Generic[Outcome]):
    """Starts `work`. Its `outcome` is None until it returns, and if it runs out of memory."""

    def __init__(self, work: Callable[[], Outcome], budget: "Budget") -> None:
        self.outcome: Outcome | None = None
        self._error: BaseException | None = None
        self._started = solver_clock()
        self._ended: float | None = None
        self._finished = threading.Lock()
        self._finished.acquire()
        _running.add(self)
        in_background(lambda: self._run(work, budget))

    @property
    def running(self) -> bool:
        return self._ended is None

    @property
    def seconds(self) -> float:
        return (self._ended or solver_clock()) - self._started

    def wait(self, budget: "Budget", grace: float = GRACE_SECONDS) -> Outcome | None:
        """Wait until the work ends, or has ignored the budget's stop for `grace` seconds."""
        while self.running and not budget.stopped:
            self._finished.acquire(timeout=TICK_SECONDS)
        # Compilation does not use up the grace, unless the user is waiting after Ctrl-C.
        stopped_at, stopped_at_wall = solver_clock(), time.perf_counter()
        while self.running and solver_clock() - stopped_at < grace:
            waited = time.perf_counter() - stopped_at_wall
            if budget.stopped == "interrupt" and waited > GRACE_SECONDS:
                break
            self._finished.acquire(timeout=TICK_SECONDS)
        if self._error:
            raise self._error
        return self.outcome

    def _run(self, work: Callable[[], Outcome], budget: "Budget") -> None:
        try:
            self.outcome = work()
        except MemoryError:
            budget.stop("memory")
        except Stopped:
            pass
        except BaseException as error:
            self._error = error
        _running.remove(self)
        self._ended = solver_clock()
        self._finished.release()


def supervised(work: Callable[[], Outcome], budget: "Budget") -> Outcome | None:
    """Return what `work` returns, or None if it runs out of memory or ignores a stop."""
    return Supervised(work, budget).wait(budget)


def supervised_reading(read: Callable[[], Outcome], budget: "Budget") -> Outcome | None:
    """Return what `read` returns, or None if the budget stops it. It may `poll`."""

    def work() -> Outcome:
        least_until = time.thread_time() + _SMALL_INPUT_SECONDS
        with stoppable(lambda: bool(budget.stopped) and time.thread_time() > least_until):
            return read()

    grace = max(GRACE_SECONDS, _BUSY_SLOWDOWN * _SMALL_INPUT_SECONDS - budget.time_limit)
    return Supervised(work, budget).wait(budget, grace)


def solver_left_running() -> bool:
    return bool(_running)
