"""Runs a solver beside the main thread, which stays free to see Ctrl-C and to give up on it."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from gapless.problems.stopwatch import TICK_SECONDS, solver_clock

if TYPE_CHECKING:
    from gapless.problems.budget import Budget

Outcome = TypeVar("Outcome")

# How long a stopped solver has to hand in its best solution and bound.
GRACE_SECONDS = 0.6
THREAD_NAME = "gapless-solver"


def supervised(work: Callable[[], Outcome], budget: "Budget") -> Outcome | None:
    """Return what `work` returns, or None if it runs out of memory or ignores a stop."""
    outcomes: list[Outcome] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            outcomes.append(work())
        except MemoryError:
            budget.stop("memory")
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, name=THREAD_NAME, daemon=True)
    thread.start()
    while thread.is_alive() and not budget.stopped:
        thread.join(TICK_SECONDS)
    # Compilation does not use up the grace, unless the user is waiting after Ctrl-C.
    stopped_at, stopped_at_wall = solver_clock(), time.perf_counter()
    while thread.is_alive() and solver_clock() - stopped_at < GRACE_SECONDS:
        if budget.stopped == "interrupt" and time.perf_counter() - stopped_at_wall > GRACE_SECONDS:
            break
        thread.join(TICK_SECONDS)
    if errors:
        raise errors[0]
    return outcomes[0] if outcomes else None


def solver_left_running() -> bool:
    return any(thread.name == THREAD_NAME for thread in threading.enumerate())
