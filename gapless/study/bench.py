"""Runs a suite, skipping what its folder already holds."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gapless.core.budget import available_cores, default_memory_limit
from gapless.core.errors import InputError
from gapless.core.problem import Json
from gapless.core.signals import signals_caught
from gapless.study.cluster import cluster_executor
from gapless.study.data_files import file_hash
from gapless.study.dispatch import replies
from gapless.study.executors import local_executor
from gapless.study.folder import PlannedRun, RunRecord, StudyFolder
from gapless.study.messages import Reply
from gapless.study.plan import Run, plan_runs
from gapless.study.suite import read_suite

# A worker with numba and OR-Tools loaded takes about half of this before it solves anything.
_LEAST_MEMORY_SHARE = 512 * 2**20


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
    on_notice: Callable[[str], object] = warnings.warn,
) -> Tally:
    """Run a built-in suite or a TOML file into the folder `out`. Called again, it resumes.

    `heuristic` adds one heuristic or a list: names, 'file.py:function' or callables. `workers`
    runs go on at once, unless `scheduler` names a Dask cluster. The limits override the suite's.
    `on_notice` hears of damage to the folder, and of a cluster that has no workers.
    """
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}")
    parsed = read_suite(suite)
    extras = (
        [heuristic] if isinstance(heuristic, str | dict) or callable(heuristic) else list(heuristic)
    )
    limits = {"time_limit": time_limit, "memory_limit": memory_limit}
    runs = plan_runs(parsed, extras, {k: v for k, v in limits.items() if v is not None})
    distinct = {run.key: run for run in runs}
    folder = StudyFolder(out)
    with _stopped_by_signals(), folder.locked(on_wait):
        records = _mended_records(folder, parsed.name, on_notice)
        planned = _planned(runs, records)
        outcomes = {
            run.key: records[run.key].outcome
            for run in planned
            if run.key in records and records[run.key].answers(run)
        }
        due = [
            run
            for key, run in distinct.items()
            if key not in outcomes or (retry_failed and outcomes[key] != "finished")
        ]
        folder.write_plan(parsed.name, planned)
        reused = len(distinct) - len(due)
        executing = (
            cluster_executor(scheduler, on_notice)
            if scheduler
            else local_executor(workers or _runs_at_once(due))
        )
        on_progress(reused, len(distinct))
        with folder.appending() as append, executing as executor:
            for done, (run, reply) in enumerate(replies(due, executor), start=reused + 1):
                append(_line(run, reply))
                outcomes[run.key] = reply.outcome
                on_progress(done, len(distinct))
    return Tally(len(due), reused, sum(outcomes[key] != "finished" for key in distinct))


def _stopped_by_signals() -> AbstractContextManager[None]:
    """A signal raises KeyboardInterrupt. Its echo, as from `timeout`, must not stop the cleanup."""
    stopping = False

    def stop() -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            raise KeyboardInterrupt

    return signals_caught(stop)


def _mended_records(
    folder: StudyFolder, suite: str, on_notice: Callable[[str], object]
) -> dict[str, RunRecord]:
    # Both are read before anything is written, since either may be of a later format.
    records = folder.records()
    folder.plans()
    for file in folder.damaged_plans:
        remedy = "it is written again" if file.stem == suite else "run that suite to mend it"
        on_notice(f"{file} is damaged; {remedy}.")
    if folder.damaged_lines:
        folder.set_damaged_lines_aside()
        moved = f"now moved to {folder.set_aside_file.name}"
        on_notice(f"{folder.damage_to_lines()}, {moved}; the lost runs are made again.")
    return records


def _planned(runs: Sequence[Run], records: dict[str, RunRecord]) -> list[PlannedRun]:
    present_hash = cache(file_hash)

    def data_files(run: Run) -> dict[str, str]:
        if run.solver.folder is None or run.key not in records:
            return {}
        names = records[run.key].data_files
        return {name: present_hash(run.solver.folder / name) for name in names}

    return [
        PlannedRun(r.key, r.experiment, r.source.family, r.source.name, r.setting, data_files(r))
        for r in runs
    ]


def _runs_at_once(runs: Sequence[Run]) -> int:
    """As many as the cores allow, unless a memory cap would leave each too little to start."""
    threads: int = max((run.limits["workers"] for run in runs), default=1)
    return max(1, min(available_cores() // threads, default_memory_limit() // _LEAST_MEMORY_SHARE))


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
        data_files=reply.data_files,
    )
    return vars(record) | {"result": reply.result}
