"""Solvers in pairs: wins, ties and losses by instance, and Wilcoxon's test, corrected by Holm."""

import math
from collections.abc import Sequence
from itertools import accumulate, combinations
from statistics import fmean
from typing import Literal, NamedTuple, TypeAlias

from gapless.core.gap import distance
from gapless.study.reporting.samples import Sample
from gapless.study.trial import Trial

Criterion: TypeAlias = Literal["relative gap", "absolute gap", "time to proof"]


class Comparison(NamedTuple):
    """`wins` are the instances on which `solver` is better than `against`."""

    side: str
    solver: str
    against: str
    criterion: Criterion
    instances: int
    wins: int
    ties: int
    losses: int
    p_value: float
    p_holm: float


class _Standing(NamedTuple):
    """A solver on one instance. Lower is better, and the first figure comes before the second."""

    share_without_answer: float
    mean: float


def compare(samples: Sequence[Sample]) -> list[Comparison]:
    """Every pair of these solvers, which are of one side. Holm's correction covers them all."""
    if len(samples) < 2:
        return []
    criterion = _criterion(samples)
    standings = {
        sample: {unit: _standing(repeats, criterion) for unit, repeats in sample.instances.items()}
        for sample in samples
    }
    comparisons = []
    for first, second in combinations(samples, 2):
        ours, theirs = standings[first], standings[second]
        leads = [_lead(ours[unit], theirs[unit]) for unit in ours if unit in theirs]
        if leads:
            wins, losses = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads)
            counts = len(leads), wins, len(leads) - wins - losses, losses
            names = first.side, first.solver, second.solver
            comparisons.append(Comparison(*names, criterion, *counts, _wilcoxon(leads), 1.0))
    corrected = holm([comparison.p_value for comparison in comparisons])
    return [each._replace(p_holm=p) for each, p in zip(comparisons, corrected, strict=True)]


def holm(p_values: Sequence[float]) -> list[float]:
    """The i-th smallest of m is multiplied by m - i + 1, and is no smaller than the one before."""
    ascending = sorted(p_values)
    scaled = (min(1.0, p * (len(ascending) - rank)) for rank, p in enumerate(ascending))
    corrected = dict(zip(ascending, accumulate(scaled, max), strict=True))
    return [corrected[p] for p in p_values]


def _criterion(samples: Sequence[Sample]) -> Criterion:
    if samples[0].side == "exact":
        return "time to proof"
    bests = (trial.optimum.best for sample in samples for trial in sample.trials)
    has_zero = any(best is not None and not distance(best, 0) for best in bests)
    return "absolute gap" if has_zero else "relative gap"


def _standing(repeats: Sequence[Trial], criterion: Criterion) -> _Standing:
    figures = [figure for trial in repeats if (figure := _figure(trial, criterion)) is not None]
    return _Standing(1 - len(figures) / len(repeats), fmean(figures or [0.0]))


def _figure(trial: Trial, criterion: Criterion) -> float | None:
    """None for a run without a solution, or an exact one without a proof."""
    if criterion == "time to proof":
        return trial.seconds if trial.solved else None
    if (best := trial.optimum.best) is None or trial.value is None:
        return 0.0 if trial.reached else None
    return distance(trial.value, best) / (abs(best) if criterion == "relative gap" else 1)


def _lead(ours: _Standing, theirs: _Standing) -> float:
    """How much better the first is. To answer more often outranks any difference in the answers."""
    if ours == theirs:
        return 0.0
    if ours.share_without_answer != theirs.share_without_answer:
        return math.copysign(math.inf, theirs.share_without_answer - ours.share_without_answer)
    # Rounded, so that the order of a sum neither makes a win nor breaks a tie between ranks.
    return float(f"{round(theirs.mean - ours.mean, 14):.10g}")


def _wilcoxon(leads: Sequence[float]) -> float:
    """Two-sided. Ties are left out beforehand, so that few differences get an exact p-value."""
    if not any(leads):
        return 1.0
    from scipy.stats import wilcoxon

    above_all = 2 * max((abs(lead) for lead in leads if math.isfinite(lead)), default=0) + 1
    return float(wilcoxon([max(-above_all, min(lead, above_all)) for lead in leads if lead]).pvalue)
