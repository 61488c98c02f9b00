"""Runs a suite, skipping what its folder already holds."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from gapless.problems.budget import available_cores
from gapless.problems.errors import InputError
from gapless.problems.problem import Json
from gapless.study.environment import code_version
from gapless.study.executors import Executor, cluster_executor, local_executor
from gapless.study.folder import PlannedRun, RunRecord, StudyFolder
from gapless.study.inputs import pack
from gapless.study.messages import Job, Reply
from gapless.study.plan import Run, plan_runs
from gapless.study.suite import read_suite

# Enough runs wait in line that no worker idles, and few enough that their data stays small.
_QUEUED_PER_SLOT = 3


class Tally(NamedTuple):
    """How many of a suite's runs were made now, were already there, and did not finish."""

    ran: int
    reused: int
    failed: int


def bench(
    suite: str | Path,
    out: str | Path,
    *,
    heuristic: Any = (),
    workers: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    memory_limit: int | str | None = None,
    retry_failed: bool = False,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
    on_wait: Callable[[], object] = lambda: None,
) -> Tally:
    """Run a built-in suite or a TOML file into the folder `out`. Called again, it resumes.

    `heuristic` adds one heuristic or a list: names, 'file.py:function' or callables. `workers`
    runs go on at once, unless `scheduler` names a Dask cluster. The limits override the suite's.
    """
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}")
    parsed = read_suite(suite)
    extras = [heuristic] if isinstance(heuristic, str) or callable(heuristic) else list(heuristic)
    limits = {"time_limit": time_limit, "memory_limit": memory_limit}
    runs = plan_runs(parsed, extras, {k: v for k, v in limits.items() if v is not None})
    distinct = {run.key: run for run in runs}
    folder = StudyFolder(out)
    with folder.locked(on_wait):
        outcomes = {key: record.outcome for key, record in folder.records().items()}
        due = [
            run
            for key, run in distinct.items()
            if key not in outcomes or (retry_failed and outcomes[key] != "finished")
        ]
        planned = [
            PlannedRun(r.key, r.experiment, r.source.family, r.source.name, r.setting) for r in runs
        ]
        folder.write_plan(parsed.name, planned)
        reused = len(distinct) - len(due)
        threads = max((run.limits["workers"] for run in due), default=1)
        at_once = workers or max(1, available_cores() // threads)
        executing = cluster_executor(scheduler) if scheduler else local_executor(at_once)
        on_progress(reused, len(distinct))
        with folder.appending() as append, executing as executor:
            replies = _replies(due, executor, sharing=1 if scheduler else at_once)
            for done, (run, reply) in enumerate(replies, start=reused + 1):
                append(_line(run, reply))
                outcomes[run.key] = reply.outcome
                on_progress(done, len(distinct))
    return Tally(len(due), reused, sum(outcomes[key] != "finished" for key in distinct))


def _replies(runs: Sequence[Run], executor: Executor, sharing: int) -> Iterator[tuple[Run, Reply]]:
    waiting = iter(runs)
    running: dict[Future[Reply], Run] = {}
    while True:
        for run in islice(waiting, max(0, _QUEUED_PER_SLOT * executor.slots() - len(running))):
            running[executor.submit(_job(run, sharing))] = run
        if not running:
            return
        for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


def _job(run: Run, sharing: int) -> Job:
    source = pack(run.source)
    if source.hash != run.hash:
        raise InputError(f"{run.source.name} changed during the study; run the command again")
    options = run.options | run.limits
    return Job(
        run.command, run.source.name, source, options, run.side, run.solver, code_version(), sharing
    )


def _line(run: Run, reply: Reply) -> Json:
    record = RunRecord(
        key=run.key,
        question=run.question,
        experiment=run.experiment,
        family=run.source.family,
        instance=run.source.name,
        setting=run.setting,
        hash=run.hash,
        side=run.side,
        solver=run.solver.name,
        outcome=reply.outcome,
        error=reply.error,
        limits=run.limits,
        environment=reply.environment,
    )
    return vars(record) | {"result": reply.result}
