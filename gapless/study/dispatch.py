"""Feeds runs to an executor, and tells a run's own failure from one that it only shared."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import islice

from gapless.core.errors import InputError, WorkerLostError
from gapless.study.environment import code_version
from gapless.study.executors import Executor
from gapless.study.inputs import pack
from gapless.study.messages import Job, Reply, Resumption
from gapless.study.plan import Run

# Enough runs wait in line that no worker idles, and few enough that their data stays small.
_QUEUED_PER_SLOT = 3
# A batch system signals a job's processes one by one, so a run can crash of the stop, as when its
# child process goes first, just before the study hears of it. This is ample for that.
_CRASH_HELD_SECONDS = 0.5


def replies(runs: Sequence[Run], executor: Executor) -> Iterator[tuple[Run, Reply]]:
    """Each run with its reply, as they end."""
    lost: list[Run] = []
    yield from _in_parallel(runs, executor, lost)
    # Dask blames a worker's death on every run that was in line there. Alone, each shows its part.
    for run in lost:
        lost_again: list[Run] = []
        yield from _in_parallel([run], executor, lost_again)
        if lost_again:
            yield run, Reply("crashed", "each of the cluster's workers that ran it died")


def _in_parallel(
    runs: Sequence[Run], executor: Executor, lost: list[Run]
) -> Iterator[tuple[Run, Reply]]:
    waiting = iter(runs)
    running: dict[Future[Reply], Run] = {}
    crashes: deque[tuple[float, Run, Reply]] = deque()
    while True:
        for run in islice(waiting, max(0, _QUEUED_PER_SLOT * executor.slots() - len(running))):
            running[executor.submit(_job(run))] = run
        if not running and not crashes:
            return
        if not running:
            time.sleep(max(0, crashes[-1][0] - time.monotonic()))
        done = wait(running, timeout=_CRASH_HELD_SECONDS, return_when=FIRST_COMPLETED).done
        # Replies come before errors, which end the study.
        for future in sorted(done, key=lambda future: future.exception() is not None):
            run = running.pop(future)
            if isinstance(future.exception(), WorkerLostError):
                lost.append(run)
            elif (reply := future.result()).outcome == "crashed":
                crashes.append((time.monotonic() + _CRASH_HELD_SECONDS, run, reply))
            else:
                yield run, reply
        while crashes and crashes[0][0] <= time.monotonic():
            yield crashes.popleft()[1:]


def _job(run: Run) -> Job:
    source = pack(run.source)
    if source.hash != run.hash:
        raise InputError(f"{run.source.name} changed during the study; run the command again")
    options = run.options | run.limits
    return Job(
        run.command,
        run.source.name,
        source,
        options,
        run.side,
        run.solver,
        run.plugins,
        code_version(),
        _resumption(run),
    )


def _resumption(run: Run) -> Resumption | None:
    if proof := run.continues:
        with suppress(OSError, UnicodeError):
            if text := proof.checkpoint.read_text("utf-8").strip():
                return Resumption(text, proof.so_far, proof.spent)
    return None
