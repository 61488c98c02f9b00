"""Runs a suite, skipping what its folder already holds."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gapless.core.budget import available_cores, default_memory_limit
from gapless.core.errors import InputError
from gapless.core.problem import Json
from gapless.core.signals import signals_caught
from gapless.study.cluster import cluster_executor
from gapless.study.dispatch import replies
from gapless.study.evidence import gather
from gapless.study.executors import local_executor
from gapless.study.folder import PlannedRun, RunRecord, StudyFolder
from gapless.study.inputs import file_hash
from gapless.study.messages import Reply
from gapless.study.outcome import Outcome
from gapless.study.plan import Run, plan_runs
from gapless.study.proofs import with_earlier_proofs
from gapless.study.suite import read_suite

# A worker with numba and OR-Tools loaded takes about half of this before it solves anything.
_LEAST_MEMORY_SHARE = 512 * 2**20


class Tally(NamedTuple):
    """How many of a suite's runs were made now, were already there, and did not finish."""

    ran: int
    reused: int
    failed: int


def bench(
    suite: str | Path | Mapping[str, Any],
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
    on_failure: Callable[[str], object] = lambda failure: None,
) -> Tally:
    """Run a built-in suite, a TOML file or a dict into the folder `out`. Called again, it resumes.

    `heuristic` adds one heuristic or a list: names, 'file.py:function' or callables. `workers`
    runs go on at once, unless `scheduler` names a Dask cluster. The limits override the suite's.
    `on_notice` hears of damage to the folder, of known values that do not fit, and of a cluster
    that has no workers. `on_failure` hears why a solver failed, once for each way in which it did.
    """
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}")
    parsed = read_suite(suite)
    extras = (
        [heuristic] if isinstance(heuristic, str | dict) or callable(heuristic) else list(heuristic)
    )
    limits = {"time_limit": time_limit, "memory_limit": memory_limit}
    runs = plan_runs(parsed, extras, {k: v for k, v in limits.items() if v is not None}, on_notice)
    folder = StudyFolder(out)
    failures = _Failures(on_failure)
    with _stopped_by_signals(), folder.locked(on_wait):
        records = _mended_records(folder, parsed.name, on_notice)
        data = _DataFiles()
        runs = with_earlier_proofs(runs, records, folder, data.are_current)
        distinct = {run.key: run for run in runs}
        due = []
        for key, run in distinct.items():
            record = records.get(key)
            is_wanted = record and not (retry_failed and record.outcome != "finished")
            if record and is_wanted and data.are_current(run, record):
                failures.note(run, record.outcome, record.error)
            else:
                due.append(run)
        planned = [_planned(run, data.present(run, records.get(run.key))) for run in runs]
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
                if reply.checkpoint or run.key in records:
                    folder.keep_checkpoint(run.key, reply.checkpoint)
                append(_line(run, reply))
                if run.continues and reply.outcome == "finished":
                    run.continues.checkpoint.unlink(missing_ok=True)
                failures.note(run, reply.outcome, reply.error)
                on_progress(done, len(distinct))
    if any(run.known for run in runs):
        for conflict in gather(out).conflicts:
            on_notice(f"CONFLICT: {conflict}")
    return Tally(len(due), reused, failures.count)


class _Failures:
    def __init__(self, on_failure: Callable[[str], object]) -> None:
        self.count = 0
        self._on_failure = on_failure
        self._told: set[tuple[str, str, Outcome]] = set()

    def note(self, run: Run, outcome: Outcome, error: str | None) -> None:
        if outcome == "finished":
            return
        self.count += 1
        name = run.label or run.solver.name
        if (kind := (run.experiment, name, outcome)) not in self._told:
            self._told.add(kind)
            self._on_failure(f"{run.experiment}: {name} on {run.source.name}: {outcome}: {error}")


class _DataFiles:
    """The files that plug-ins read in earlier runs, as they are now."""

    def __init__(self) -> None:
        self._hash = cache(file_hash)

    def present(self, run: Run, record: RunRecord | None) -> dict[str, str]:
        if run.solver.folder is None or record is None:
            return {}
        return {name: self._hash(run.solver.folder / name) for name in record.data_files}

    def are_current(self, run: Run, record: RunRecord) -> bool:
        return self.present(run, record).items() <= record.data_files.items()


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


def _planned(run: Run, data_files: dict[str, str]) -> PlannedRun:
    place = run.experiment, run.source.family, run.source.name, run.setting
    return PlannedRun(run.key, *place, data_files, run.label, run.known)


def _runs_at_once(runs: Sequence[Run]) -> int:
    """As many as the cores allow, unless a memory cap would leave each too little to start."""
    threads: int = max((run.limits["workers"] for run in runs), default=1)
    return max(1, min(available_cores() // threads, default_memory_limit() // _LEAST_MEMORY_SHARE))


def _line(run: Run, reply: Reply) -> Json:
    record = RunRecord(
        key=run.key,
        question=run.question,
        proof_key=run.proof_key,
        experiment=run.experiment,
        family=run.source.family,
        instance=run.source.name,
        setting=run.setting,
        hash=run.hash,
        side=run.side,
        solver=run.solver.name,
        label=run.label,
        outcome=reply.outcome,
        error=reply.error,
        limits=run.limits,
        environment=reply.environment,
        data_files=reply.data_files,
    )
    return vars(record) | {"result": reply.result}
