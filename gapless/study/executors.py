"""Where runs go: to processes on this machine, or to a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from gapless.problems.errors import InputError
from gapless.study.messages import Job, Reply
from gapless.study.sandbox import SandboxPool, run_on_cluster_worker


class Executor(NamedTuple):
    """`slots` tells how many runs can go on at once, which a cluster may change."""

    submit: Callable[[Job], Future[Reply]]
    slots: Callable[[], int]


@contextmanager
def local_executor(workers: int) -> Iterator[Executor]:
    pool, threads = SandboxPool(), ThreadPoolExecutor(workers)
    try:
        yield Executor(lambda job: threads.submit(pool.run, job), lambda: workers)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask, the extra gapless[cluster]") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a scheduler at {address}: {error}") from None
    with client:
        # Dask hands the runs of a worker that dies to another.
        remote = client.get_executor(pure=False)
        yield Executor(
            lambda job: remote.submit(run_on_cluster_worker, job),
            lambda: max(1, sum(client.nthreads().values())),
        )
