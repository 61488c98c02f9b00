"""Sends runs to a Dask cluster, and turns the cluster's faults into one line each."""

import asyncio
import atexit
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from weakref import WeakSet

from gapless.core.budget import DEFAULT_MEMORY_SHARE, default_memory_limit
from gapless.core.errors import InputError, SolverError
from gapless.study.executors import Executor
from gapless.study.messages import Job, Reply, WorkerLostError
from gapless.study.sandbox import SandboxPool

# How often the scheduler is asked for its workers. Asking after each run would slow short ones.
_CENSUS_SECONDS = 1
# Long enough for Dask to restart a worker. Its setting takes over where new ones have to queue.
_NO_WORKERS_SECONDS = 60
_NO_WORKERS_SETTING = "distributed.scheduler.no-workers-timeout"
# How long the end of a study waits for the cluster to end its processes.
_FAREWELL_SECONDS = 5
# These log a lost connection with tracebacks, again and again.
_CLIENT_LOGGERS = ("distributed.client", "distributed.batched", "distributed.comm")


@contextmanager
def cluster_executor(address: str, on_notice: Callable[[str], object]) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask, the extra gapless[cluster]") from None
    with ExitStack() as cleanup:
        for logger in map(logging.getLogger, _CLIENT_LOGGERS):
            cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a scheduler at {address}: {error}. Finished runs are kept, and the "
                "same command resumes once one is there, or without --scheduler."
            ) from None
        cluster = _Cluster(client, address, on_notice)
        cleanup.callback(cluster.close)
        yield Executor(cluster.submit, cluster.slots)


class _Cluster:
    def __init__(self, client: Any, address: str, on_notice: Callable[[str], object]) -> None:
        from dask import config
        from dask.utils import parse_timedelta

        self._client = client
        self._address = address
        self._on_notice = on_notice
        self._study = uuid.uuid4().hex
        self._answer_seconds = parse_timedelta(config.get("distributed.comm.timeouts.connect"))
        self._patience = parse_timedelta(config.get(_NO_WORKERS_SETTING) or _NO_WORKERS_SECONDS)
        self._threads: int | None = None
        self._counted_at = float("-inf")
        self._staffed_at: float | None = None
        self._reachable = True
        self._tasks: WeakSet[Any] = WeakSet()

    def submit(self, job: Job) -> Future[Reply]:
        with self._faults_named():
            task = self._client.submit(_run_on_worker, self._study, job, pure=False)
        self._tasks.add(task)
        return asyncio.run_coroutine_threadsafe(self._reply(task), self._client.loop.asyncio_loop)

    def slots(self) -> int:
        if time.monotonic() - self._counted_at > _CENSUS_SECONDS:
            self._count_threads()
        return self._threads or 1

    def close(self) -> None:
        """End this study's processes on the workers, as far as the cluster still answers."""
        with suppress(Exception):
            if self._reachable:
                self._client.sync(self._end_runs, callback_timeout=_FAREWELL_SECONDS)
        with suppress(Exception):
            self._client.close(timeout=_FAREWELL_SECONDS)

    async def _end_runs(self) -> None:
        await self._client.cancel(list(self._tasks), asynchronous=True)
        await self._client.run(_end_study, self._study, on_error="ignore")

    async def _reply(self, task: Any) -> Reply:
        from distributed import KilledWorker

        with self._faults_named():
            try:
                reply: Reply = await self._client.gather(task, asynchronous=True)
            except KilledWorker:
                raise WorkerLostError from None
        return reply

    def _count_threads(self) -> None:
        with self._faults_named():
            try:
                threads = self._client.nthreads(callback_timeout=self._answer_seconds)
            except OSError:
                raise CancelledError from None
        before, self._threads = self._threads, sum(threads.values())
        self._counted_at = time.monotonic()
        if self._threads:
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


# On a worker: each study has its own processes, so that none keeps a plug-in from before an edit.
_pools: dict[str, SandboxPool] = {}
_pools_lock = threading.Lock()


def _run_on_worker(study: str, job: Job) -> Reply:
    return _pool(study).run(job)


def _end_study(study: str) -> None:
    # The closed pool stays, and turns away runs that were still in line.
    with _pools_lock:
        pool = _pools.setdefault(study, SandboxPool(memory_share=0))
    pool.close()


def _pool(study: str) -> SandboxPool:
    with _pools_lock:
        if study not in _pools:
            # A study that was killed could not end its own.
            for other in _pools.values():
                other.close_idle()
            _pools[study] = SandboxPool(_memory_share())
            atexit.register(_pools[study].close)
        return _pools[study]


def _memory_share() -> int:
    """A worker's threads share its memory, which Dask sets to its part of the machine or job."""
    from distributed import get_worker

    worker = get_worker()
    memory = default_memory_limit()
    if worker.memory_manager.memory_limit:
        memory = min(memory, int(DEFAULT_MEMORY_SHARE * worker.memory_manager.memory_limit))
    return memory // worker.state.nthreads
