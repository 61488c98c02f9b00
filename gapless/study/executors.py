"""Where runs go, and the default: processes on this machine."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from gapless.core.budget import default_memory_limit
from gapless.study.messages import Job, Reply
from gapless.study.sandbox import SandboxPool


class Executor(NamedTuple):
    """`slots` tells how many runs can go on at once, which a cluster may change."""

    submit: Callable[[Job], Future[Reply]]
    slots: Callable[[], int]


@contextmanager
def local_executor(workers: int) -> Iterator[Executor]:
    pool, threads = SandboxPool(default_memory_limit() // workers), ThreadPoolExecutor(workers)
    try:
        yield Executor(lambda job: threads.submit(pool.run, job), lambda: workers)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()
