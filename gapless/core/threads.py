"""Background threads that are reused, as starting four would double the time of a tiny run.

Unlike those of `concurrent.futures`, they do not hold up the program's end.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

Inbox = SimpleQueue[Callable[[], object]]

# Long enough for a loop of calls, and short enough that a program is soon rid of them.
_IDLE_SECONDS = 0.25
_idle: list[Inbox] = []


def in_background(work: Callable[[], object]) -> None:
    """Start `work` at once."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="gapless", daemon=True).start()
    inbox.put(work)


def _serve(inbox: Inbox) -> None:
    while True:
        try:
            work = inbox.get(timeout=_IDLE_SECONDS)
        except Empty:
            with suppress(ValueError):  # It has just been taken, so work is on its way.
                _idle.remove(inbox)
                return
        else:
            work()
            del work  # It may hold a large input.
            _idle.append(inbox)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
