"""The one mechanism that stops solvers: time limit, memory limit and signals."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gapless.core.cgroups import core_cap, memory_cap
from gapless.core.result import StopReason
from gapless.core.signals import signals_caught
from gapless.core.stopwatch import TICK_SECONDS, solver_clock
from gapless.core.threads import in_background

if TYPE_CHECKING:
    from gapless.core.problem import Problem
    from gapless.search.checkpoint import Checkpoint
    from gapless.search.cluster import Cluster
    from gapless.search.executors import Executor

DEFAULT_MEMORY_SHARE = 0.8


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, core_cap()))


@cache
def default_memory_limit() -> int:
    import psutil

    return int(DEFAULT_MEMORY_SHARE * min(psutil.virtual_memory().total, memory_cap()))


class Budget:
    """What a solver may spend. Inside `with budget:`, a thread watches the limits.

    Python code polls `expired()`; kernels are handed `flag` and poll `should_stop(flag)`.
    For tests, `max_polls` stops at a given poll instead of a given time, which makes a stop
    repeatable. And `effort` fixes the length of a search's turns, and shares them out from the
    first, so that a small instance is split as a hard one would be.
    """

    def __init__(
        self,
        time_limit: float = math.inf,
        *,
        memory_limit: int | None = None,
        workers: int | None = None,
        seed: int = 0,
        max_polls: int | None = None,
        effort: int | None = None,
    ) -> None:
        self.time_limit = time_limit
        self.memory_limit = memory_limit
        self.workers = workers or available_cores()
        self.seed = seed
        self.effort = effort
        # Where searches run, if not on this machine's workers.
        self.cluster: Cluster | None = None
        self.executor: type[Executor] | None = None
        # What the exact side starts from.
        self.checkpoint: Checkpoint | None = None
        self.first_solutions: Callable[[Problem[Any]], Iterable[Any]] = lambda _: ()
        # 0 runs on, 1 stops, and a larger number counts polls down to 1.
        self.flag = np.array([0 if max_polls is None else max_polls + 1], dtype=np.int64)
        # What the progress bar says about the run.
        self.activity: Callable[[], str] = str
        self._started = solver_clock()
        self._reason: StopReason | None = None
        self._on_stop: list[Callable[[], object]] = []
        self._parts: list[Budget] = []
        self._is_watched = False
        self._cleanup = ExitStack()

    @property
    def elapsed(self) -> float:
        return solver_clock() - self._started

    @property
    def remaining(self) -> float:
        return max(0.0, self.time_limit - self.elapsed)

    @property
    def stopped(self) -> StopReason | None:
        """Why solvers must stop, or None while they may go on."""
        return (self._reason or "time") if self.flag[0] == 1 else None

    def expired(self) -> bool:
        """Poll: whether the solver must return now."""
        if self.flag[0] > 1:
            self.flag[0] -= 1
            return False
        if self.elapsed >= self.time_limit:
            self.stop("time")
        return self.stopped is not None

    def stop(self, reason: StopReason) -> None:
        if reason == "interrupt" or self._reason is None:
            self._reason = reason
        self.flag[0] = 1
        for part in list(self._parts):
            part.stop(reason)

    def free_memory(self) -> int:
        """The bytes that a solver may still allocate. Ask before building a large table."""
        import psutil

        limit = self.memory_limit or default_memory_limit()
        return int(limit - psutil.Process().memory_info().rss)

    @contextmanager
    def on_stop(self, callback: Callable[[], object]) -> Iterator[None]:
        """Call back at every tick after a stop, for solvers that cannot poll."""
        self._on_stop.append(callback)
        try:
            yield
        finally:
            self._on_stop.remove(callback)

    @contextmanager
    def part(self, seconds: float = math.inf, workers: int | None = None) -> Iterator["Budget"]:
        """A budget for one step, which ends with this one at the latest.

        One with `workers` of its own is for work within a solver: it has no cluster or checkpoint.
        """
        part = Budget(
            min(seconds, self.remaining),
            memory_limit=self.memory_limit,
            workers=workers or self.workers,
            seed=self.seed,
            effort=self.effort,
        )
        if workers is None:
            part.cluster, part.executor = self.cluster, self.executor
            part.checkpoint, part.first_solutions = self.checkpoint, self.first_solutions
        part.flag[0] = self.flag[0]
        self._parts.append(part)
        try:
            if reason := self.stopped:
                part.stop(reason)
            with part._watched(own_thread=not self._is_watched):
                yield part
        finally:
            self._parts.remove(part)

    def follow(self, part: "Budget") -> None:
        """Take over the stop or the polls of a part that had no limit of its own."""
        if reason := part.stopped:
            self.stop(reason)
        elif self.flag[0] > 1:
            self.flag[0] = part.flag[0]

    def __enter__(self) -> Self:
        self._cleanup.enter_context(signals_caught(lambda: self.stop("interrupt")))
        self._cleanup.enter_context(self._watched())
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is not None:
            self.stop("interrupt")
        self._cleanup.close()

    @contextmanager
    def _watched(self, own_thread: bool = True) -> Iterator[None]:
        """One thread watches a budget and all its parts."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(TICK_SECONDS):
                self._tick(out_of_memory=self.free_memory() < 0)

        self._tick()
        self._is_watched = True
        if own_thread:
            in_background(watch)
        try:
            yield
        finally:
            self._is_watched = False
            done.set()
            self._announce_stop()

    def _tick(self, out_of_memory: bool = False) -> None:
        if self.elapsed >= self.time_limit:
            self.stop("time")
        elif out_of_memory:
            self.stop("memory")
        self._announce_stop()
        for part in list(self._parts):
            part._tick()

    def _announce_stop(self) -> None:
        if self.stopped:
            for callback in list(self._on_stop):
                callback()
