"""Ctrl-C, SIGTERM and SIGHUP ask a run to stop and hand in what it has."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# `timeout` and launchers such as `uv run` deliver one signal twice.
_ECHO_SECONDS = 0.05
# A second Ctrl-C this soon is meant for the program, even if that has gone on to its next call.
_INSISTING_SECONDS = 3.0
# What a program gets to store its result, well within the 10 s after which Docker kills it.
_LAST_SECONDS = 3.0


class _Catcher:
    """The handler, with what it remembers from one call to the next."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[], object]] = []
        self.received: set[int] = set()
        self.last_ctrl_c = -math.inf
        self.ending_by: int | None = None

    def __call__(self, number: int, _: object) -> None:
        if number == signal.SIGINT:
            pause = time.monotonic() - self.last_ctrl_c
            if pause >= _ECHO_SECONDS and (number in self.received or pause < _INSISTING_SECONDS):
                self.last_ctrl_c = -math.inf
                raise KeyboardInterrupt
            self.last_ctrl_c = time.monotonic()
        self.received.add(number)
        for listener in self.listeners:
            listener()

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Handlers of a program's own stay in charge, and ignored signals stay ignored."""
        if self.ending_by is not None:
            raise SystemExit(128 + self.ending_by)
        replaced = {
            number: handler
            for number in (signal.SIGINT, *_TERMINATIONS)
            if (handler := signal.getsignal(number)) in (signal.default_int_handler, signal.SIG_DFL)
        }
        self.received.clear()
        try:
            for number in replaced:
                signal.signal(number, self)
            yield
        finally:
            for number, handler in replaced.items():
                signal.signal(number, handler)
                if number in self.received and handler == signal.SIG_DFL:
                    self._end_soon(number)

    def _end_soon(self, number: int) -> None:
        """A library may put off the end of a program that was told to end, but not cancel it."""
        self.ending_by = number
        timer = threading.Timer(_LAST_SECONDS, os.kill, (os.getpid(), number))
        timer.daemon = True
        timer.start()


_catcher = _Catcher()


@contextmanager
def signals_caught(listener: Callable[[], object] = lambda: None) -> Iterator[None]:
    """In this block, a signal calls `listener` instead of ending the work. Blocks may be nested."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread sees signals.
        return
    with ExitStack() as cleanup:
        if not _catcher.listeners:
            cleanup.enter_context(_catcher.installed())
        _catcher.listeners.append(listener)
        cleanup.callback(_catcher.listeners.remove, listener)
        if _catcher.received:
            listener()
        yield


def treat_termination_as_ctrl_c() -> None:
    """For a program of ours, which ends by itself once it has handed in its result."""
    for number in _TERMINATIONS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _reset_in_child() -> None:
    """A plug-in's `multiprocessing.Pool` ends its workers by SIGTERM, and waits for them."""
    if signal.getsignal(signal.SIGINT) is _catcher:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in _TERMINATIONS:
        if signal.getsignal(number) in (_catcher, signal.default_int_handler):
            signal.signal(number, signal.SIG_DFL)
    _catcher.listeners.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_in_child)
