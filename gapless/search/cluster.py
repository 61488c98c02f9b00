"""A connection to a Dask cluster, which turns the cluster's faults into one line each."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from weakref import WeakSet

from gapless.core.budget import DEFAULT_MEMORY_SHARE, default_memory_limit
from gapless.core.errors import InputError, SolverError, WorkerLostError

# How often the scheduler is asked for its workers. Asking for each task would slow short ones.
_CENSUS_SECONDS = 1
# Long enough for Dask to restart a worker. Its setting takes over where new ones have to queue.
_NO_WORKERS_SECONDS = 60
_NO_WORKERS_SETTING = "distributed.scheduler.no-workers-timeout"
# How long the end of a run waits for the cluster: to hear of it, and if tasks must be cancelled.
_FAREWELL_SECONDS, _CANCELLING_SECONDS = 1, 5
# However short the time limit, a scheduler that is there gets this long to answer.
_LEAST_CONNECT_SECONDS = 3
# These log a lost connection with tracebacks, again and again.
_CLIENT_LOGGERS = ("distributed.client", "distributed.batched", "distributed.comm")


@contextmanager
def connected(
    address: str, on_notice: Callable[[str], object], remedy: str = "", time_limit: float = math.inf
) -> Iterator["Cluster"]:
    """`on_notice` hears of a cluster without workers. `remedy` is for one that is not there."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask, the extra gapless[cluster]") from None
    with ExitStack() as cleanup:
        for logger in map(logging.getLogger, _CLIENT_LOGGERS):
            cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            seconds = min(_answer_seconds(), max(time_limit, _LEAST_CONNECT_SECONDS))
            client = Client(address, set_as_default=False, timeout=seconds)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a scheduler at {address}: {error}{remedy}") from None
        cluster = Cluster(client, address, on_notice)
        cleanup.callback(cluster.close)
        yield cluster


def _answer_seconds() -> float:
    from dask import config
    from dask.utils import parse_timedelta

    return float(parse_timedelta(config.get("distributed.comm.timeouts.connect")))


class Cluster:
    def __init__(self, client: Any, address: str, on_notice: Callable[[str], object]) -> None:
        from dask import config
        from dask.utils import parse_timedelta

        self._client = client
        self._address = address
        self._on_notice = on_notice
        self._answer_seconds = _answer_seconds()
        self._patience = parse_timedelta(config.get(_NO_WORKERS_SETTING) or _NO_WORKERS_SECONDS)
        self._threads: dict[str, int] | None = None
        self._counted_at = float("-inf")
        self._staffed_at: float | None = None
        self._reachable = True
        # Why searches have gone back to this machine, if they have.
        self.fault: str | None = None
        self._tasks: WeakSet[Any] = WeakSet()
        self._farewells: list[Future[None]] = []
        self._farewell_seconds = _FAREWELL_SECONDS

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Future[Any]:
        """Call a function on a worker. `options` are those of Dask's `submit`."""
        with self._faults_named():
            task = self._client.submit(function, *arguments, pure=False, **options)
        self._tasks.add(task)
        return asyncio.run_coroutine_threadsafe(self._outcome(task), self._client.loop.asyncio_loop)

    def threads(self) -> dict[str, int]:
        """The threads of each worker, by its address."""
        if time.monotonic() - self._counted_at > _CENSUS_SECONDS:
            self._count_threads()
        return self._threads or {}

    def tell_all(self, function: Callable[..., None], *arguments: Any, cancel: bool) -> None:
        """Call a function on every worker, even a busy one, without waiting for it.

        With `cancel`, all tasks are cancelled first.
        """

        async def tell() -> None:
            await self._client.cancel(list(self._tasks) if cancel else [], asynchronous=True)
            await self._client.run(function, *arguments, on_error="ignore")

        if cancel:
            self._farewell_seconds = _CANCELLING_SECONDS
        if self._reachable:
            loop = self._client.loop.asyncio_loop
            self._farewells.append(asyncio.run_coroutine_threadsafe(tell(), loop))

    def give_up(self, cause: ConnectionError) -> None:
        if self.fault is None:
            self.fault = f"{cause}, so the run went on on this machine"
            self._on_notice(self.fault)

    def close(self) -> None:
        """Let the workers hear what they were told, as far as the cluster still answers."""
        for farewell in self._farewells[-1:]:
            with suppress(Exception):
                farewell.result(self._farewell_seconds)
        with suppress(Exception):
            self._client.close(timeout=self._farewell_seconds)

    async def _outcome(self, task: Any) -> Any:
        from distributed import KilledWorker

        with self._faults_named():
            try:
                return await self._client.gather(task, asynchronous=True)
            except KilledWorker:
                raise WorkerLostError from None

    def _count_threads(self) -> None:
        with self._faults_named():
            try:
                threads = self._client.nthreads(callback_timeout=self._answer_seconds)
            except OSError:
                raise CancelledError from None
        before, self._threads = self._threads, threads
        self._counted_at = time.monotonic()
        if threads:
            self._staffed_at = self._counted_at
        elif self._staffed_at is None:
            # A batch system may take hours to start the first one.
            if before is None:
                self._on_notice(f"Waiting for a worker to join the cluster at {self._address}.")
        elif self._counted_at - self._staffed_at > self._patience:
            raise ConnectionError(
                f"the cluster at {self._address} lost all its workers, and none came back "
                f"within {self._patience:g} s"
            )

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Dask cancels all tasks when it loses the scheduler.
            if isinstance(error, CancelledError) or self._client.status != "running":
                self._reachable = False
                raise ConnectionError(f"lost the scheduler at {self._address}") from None
            if isinstance(error, OSError | SolverError | WorkerLostError):
                raise
            raise SolverError(f"the cluster at {self._address} failed: {error!r}") from None


def worker_memory() -> tuple[int, int]:
    """On a worker: its part of the machine's or the job's memory, and its threads."""
    from distributed import get_worker

    worker = get_worker()
    memory = default_memory_limit()
    if worker.memory_manager.memory_limit:
        memory = min(memory, int(DEFAULT_MEMORY_SHARE * worker.memory_manager.memory_limit))
    return memory, worker.state.nthreads
