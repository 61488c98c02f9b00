"""A solver's misses, gaps and time. An unproven instance widens an interval and is not dropped."""

import math
from collections.abc import Callable
from operator import attrgetter
from statistics import NormalDist
from typing import NamedTuple

from gapless.study.reporting.samples import Sample
from gapless.study.trial import Trial

# Keeps the shortest times, which are mostly noise, from deciding a geometric mean.
SHIFT_SECONDS = 0.01
_Z_95 = NormalDist().inv_cdf(0.975)
_least_gap, _greatest_gap = attrgetter("least_gap"), attrgetter("greatest_gap")


class Summary(NamedTuple):
    """A solver on some instances. Each `_low` and `_high` pair closes when all are proven.

    `solved`, `failed` and `with_gap` count runs. The gaps are those of the runs that have one,
    and an upper end is None if that of some run is open.
    """

    instances: int
    proven: int
    solved: int
    failed: int
    miss_rate_low: float
    miss_rate_high: float
    confidence_low: float
    confidence_high: float
    mean_gap_low: float | None
    mean_gap_high: float | None
    worst_gap_low: float | None
    worst_gap_high: float | None
    seconds: float
    runs: int
    with_gap: int
    known: int
    mean_absolute_gap_low: float | None
    mean_absolute_gap_high: float | None


def summarize(sample: Sample) -> Summary:
    trials, count = sample.trials, len(sample.instances)
    optima = [repeats[0].optimum for repeats in sample.instances.values()]
    sure = sample.share(lambda trial: trial.missed)
    possible = sample.share(lambda trial: not trial.reached)
    with_gap = [trial for trial in trials if trial.least_gap is not None]
    closed_above = all(trial.greatest_gap is not None for trial in with_gap)
    bounded = all(trial.optimum.bound is not None for trial in trials if trial.value is not None)

    def worst(figure: Callable[[Trial], float | None]) -> float | None:
        return max((figure(trial) or 0.0 for trial in with_gap), default=None)

    def mean_absolute(end: int) -> float | None:
        return sample.mean(lambda trial: trial.gap.absolute[end] if trial.gap else None)

    mean_log = sample.mean(lambda trial: math.log(trial.seconds + SHIFT_SECONDS)) or 0.0
    return Summary(
        instances=count,
        proven=sum(optimum.proven for optimum in optima),
        solved=sum(trial.solved for trial in trials),
        failed=sum(trial.failed for trial in trials),
        miss_rate_low=sure,
        miss_rate_high=possible,
        confidence_low=wilson_interval(sure, count)[0],
        confidence_high=wilson_interval(possible, count)[1],
        mean_gap_low=sample.mean(_least_gap),
        mean_gap_high=sample.mean(_greatest_gap) if closed_above else None,
        worst_gap_low=worst(_least_gap),
        worst_gap_high=worst(_greatest_gap) if closed_above else None,
        seconds=max(math.exp(mean_log) - SHIFT_SECONDS, 0.0),
        runs=len(trials),
        with_gap=len(with_gap),
        known=sum(optimum.closed and optimum.known for optimum in optima),
        mean_absolute_gap_low=mean_absolute(0),
        mean_absolute_gap_high=mean_absolute(1) if bounded else None,
    )


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """At 95%. SciPy's wants whole counts, but an instance may be missed by some of its repeats.

    Such shares vary less than misses and hits do, so the interval then errs on the wide side.
    """
    weight = _Z_95**2 / count
    center = (share + weight / 2) / (1 + weight)
    radius = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return center - radius if share > 0 else 0.0, center + radius if share < 1 else 1.0
