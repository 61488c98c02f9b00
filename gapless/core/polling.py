"""Lets work that has no partial result, such as reading a file, end at a stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Stopped(BaseException):
    """Like `KeyboardInterrupt`, it passes every handler of faults."""


_must_stop: ContextVar[Callable[[], bool]] = ContextVar("must_stop", default=lambda: False)


@contextmanager
def stoppable(must_stop: Callable[[], bool]) -> Iterator[None]:
    """In this block and thread, `poll` raises `Stopped` once `must_stop()` holds."""
    token = _must_stop.set(must_stop)
    try:
        yield
    finally:
        _must_stop.reset(token)


def poll() -> None:
    """Call this between pieces of long work, about ten times a second."""
    if _must_stop.get()():
        raise Stopped
