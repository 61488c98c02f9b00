"""Makes use of what exact solvers did under other limits or seeds."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from gapless.core.result import Earlier
from gapless.study.folder import RunRecord, StudyFolder
from gapless.study.plan import OpenProof, Run


def with_earlier_proofs(
    runs: Sequence[Run],
    records: dict[str, RunRecord],
    folder: StudyFolder,
    is_current: Callable[[Run, RunRecord], bool],
) -> list[Run]:
    """A run that an earlier one answers takes that one's key. Another may go on from an open one.

    `is_current` tells whether a record was made with the data files that the run would read.
    """
    finished = {key: record for key, record in records.items() if record.outcome == "finished"}
    by_proof = defaultdict(list)
    for record in (record for record in finished.values() if record.proof_key):
        by_proof[record.proof_key].append(record)

    def with_earlier(run: Run) -> Run:
        if run.key in finished or run.proof_key not in by_proof:
            return run
        attempts = [
            record
            for record in by_proof[run.proof_key]
            if is_current(run, record) and _had_no_more_memory(record, run)
        ]
        if answer := next((record for record in attempts if _answers(record, run)), None):
            return replace(run, key=answer.key)
        return _continued(run, attempts, folder)

    return list(map(with_earlier, runs))


def _answers(record: RunRecord, run: Run) -> bool:
    """It differs only in its seed, or is a proof that was finished within the run's limit."""
    if record.limits | {"seed": None} == run.limits | {"seed": None}:
        return True
    result = record.result
    is_proof = result and result.status in ("optimal", "infeasible") and not result.stopped
    return bool(is_proof and _spent(record) <= float(run.limits["time_limit"]))


def _continued(run: Run, attempts: Sequence[RunRecord], folder: StudyFolder) -> Run:
    limit = float(run.limits["time_limit"])
    # What a longer limit reached is no result of this one.
    attempts = [record for record in attempts if float(record.limits["time_limit"]) <= limit]
    for record in sorted(attempts, key=_spent, reverse=True):
        exact, checkpoint = record.result and record.result.exact, folder.checkpoint(record.key)
        if exact and _spent(record) < limit and checkpoint.is_file():
            so_far = Earlier(exact.seconds, exact.tasks, exact.trace)
            # A search goes on only with the seed that it began with.
            limits = run.limits | {"seed": record.limits["seed"]}
            return replace(
                run, limits=limits, continues=OpenProof(checkpoint, so_far, _spent(record))
            )
    return run


def _had_no_more_memory(record: RunRecord, run: Run) -> bool:
    had = record.result.options.get("memory_limit", 0) if record.result else 0
    return bool(had <= run.limits.get("memory_limit", math.inf))


def _spent(record: RunRecord) -> float:
    """The solver's part of its limit. The rest went into reading, which each run does anew."""
    result, limit = record.result, float(record.limits["time_limit"])
    # Parts, such as the shapes of a frontier, may have taken time of their own.
    if result is None or result.exact is None or result.parts:
        return limit
    return min(limit, result.exact.seconds)
