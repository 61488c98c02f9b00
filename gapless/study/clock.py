"""Keeps the study's own work out of a run's time and limit."""

from collections.abc import Iterator
from contextlib import contextmanager

from gapless.core.stopwatch import LOADING


@contextmanager
def off_the_clock() -> Iterator[None]:
    """The solvers' clock stands still, as it does while kernels load."""
    LOADING.start()
    try:
        yield
    finally:
        LOADING.stop()
