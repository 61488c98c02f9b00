"""Sends runs to a Dask cluster."""

import atexit
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from gapless.search.cluster import connected, worker_memory
from gapless.study.executors import Executor
from gapless.study.messages import Job, Reply
from gapless.study.sandbox import SandboxPool

_REMEDY = (
    ". Finished runs are kept, and the same command resumes once one is there, "
    "or without --scheduler."
)


@contextmanager
def cluster_executor(address: str, on_notice: Callable[[str], object]) -> Iterator[Executor]:
    study = uuid.uuid4().hex
    with connected(address, on_notice, _REMEDY) as cluster:
        try:
            yield Executor(
                partial(cluster.submit, _run_on_worker, study),
                lambda: sum(cluster.threads().values()) or 1,
            )
        finally:
            cluster.tell_all(_end_study, study, cancel=True)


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
            memory, threads = worker_memory()
            _pools[study] = SandboxPool(memory // threads)
            atexit.register(_pools[study].close)
        return _pools[study]
