"""The figures of a report. An unproven instance widens an interval and is never dropped."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

from scipy.stats import binomtest

from gapless.study.evidence import Trial

Key = TypeVar("Key")

# Keeps the shortest times, which are mostly noise, from deciding a geometric mean.
SHIFT_SECONDS = 0.01


class Summary(NamedTuple):
    """A solver on some instances. Each `_low` and `_high` pair closes when all are proven."""

    instances: int
    proven: int
    solved: int
    failed: int
    miss_rate_low: float
    miss_rate_high: float
    confidence_low: float
    confidence_high: float
    mean_gap_low: float
    mean_gap_high: float
    worst_gap_low: float
    worst_gap_high: float
    seconds: float


def summarize(trials: Sequence[Trial]) -> Summary:
    least, most = zip(*(trial.gap for trial in trials), strict=True)
    sure, possible = (sum(gap > 0 for gap in gaps) for gaps in (least, most))
    count = len(trials)
    logs = [math.log(max(trial.seconds, 0) + SHIFT_SECONDS) for trial in trials]
    return Summary(
        instances=count,
        proven=sum(trial.optimum.proven for trial in trials),
        solved=sum(trial.solved for trial in trials),
        failed=sum(trial.record.outcome != "finished" for trial in trials),
        miss_rate_low=sure / count,
        miss_rate_high=possible / count,
        confidence_low=float(binomtest(sure, count).proportion_ci(method="wilson").low),
        confidence_high=float(binomtest(possible, count).proportion_ci(method="wilson").high),
        mean_gap_low=fmean(least),
        mean_gap_high=fmean(most),
        worst_gap_low=max(least),
        worst_gap_high=max(most),
        seconds=math.exp(fmean(logs)) - SHIFT_SECONDS,
    )


def grouped(trials: Iterable[Trial], key: Callable[[Trial], Key]) -> dict[Key, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return groups


def by_solver(trials: Iterable[Trial], side: str) -> dict[str, list[Trial]]:
    return grouped((t for t in trials if t.record.side == side), lambda t: t.record.solver)
