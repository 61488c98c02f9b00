"""Clocks for the time that numba takes, which is kept out of limits and solver times."""

import threading
import time

# How often a waiting thread looks at the clocks.
TICK_SECONDS = 0.02


class Stopwatch:
    """Runs while at least one start has no matching stop."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._total = 0.0
        self._since = 0.0

    @property
    def running(self) -> bool:
        return self._depth > 0

    @property
    def seconds(self) -> float:
        with self._lock:
            return self._total + (time.perf_counter() - self._since if self._depth else 0.0)

    def start(self) -> None:
        with self._lock:
            if not self._depth:
                self._since = time.perf_counter()
            self._depth += 1

    def stop(self) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._total += time.perf_counter() - self._since


COMPILING = Stopwatch()
# Compiling, and also loading compiled kernels from the disk.
LOADING = Stopwatch()


def solver_clock() -> float:
    """The clock of limits and reported times, which stands still while kernels compile or load."""
    return time.perf_counter() - LOADING.seconds
