"""Trials by solver and instance. The instance is the unit of every mean, interval and test."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean, median_low, stdev
from typing import TypeVar

from gapless.study.trial import Trial

Key = TypeVar("Key")


class Sample:
    """One solver's trials. Those on one instance are its repeats, and together count once."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.trials = trials
        self.side, self.solver = trials[0].record.side, trials[0].solver
        self.instances = grouped(trials, lambda trial: trial.unit)
        self.is_repeated = len(self.instances) < len(trials)

    @property
    def name(self) -> str:
        """For places that show both sides."""
        return f"{self.solver} (exact)" if self.side == "exact" else self.solver

    def mean(self, figure: Callable[[Trial], float | None]) -> float | None:
        """The mean of the instances' means, over the runs that have the figure."""
        if not self.is_repeated:
            return _mean(map(figure, self.trials))
        return _mean(_mean(map(figure, repeats)) for repeats in self.instances.values())

    def share(self, holds: Callable[[Trial], bool]) -> float:
        return self.mean(holds) or 0.0

    def medians(self, figure: Callable[[Trial], float]) -> dict[tuple[str, str], float]:
        """For each instance, the figure that half of its repeats stay within."""
        return {unit: median_low(map(figure, repeats)) for unit, repeats in self.instances.items()}

    def weighted(self) -> Iterator[tuple[Trial, float]]:
        """Each trial with its share of the whole."""
        for repeats in self.instances.values():
            weight = 1 / (len(repeats) * len(self.instances))
            yield from ((trial, weight) for trial in repeats)


class Repeats:
    """One solver's trials on one instance, under one setting."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.trials, self.optimum = trials, trials[0].optimum
        self.values = [trial.value for trial in trials if trial.value is not None]
        self.best = (max if self.optimum.sense == "max" else min)(self.values, default=None)
        self.mean = _mean(self.values)
        self.deviation = stdev(self.values) if len(self.values) > 1 else None
        self.seconds = fmean([trial.seconds for trial in trials])
        self.failed = sum(trial.failed for trial in trials)
        gaps = [trial.least_gap for trial in trials if trial.least_gap is not None]
        # Against an optimum of 0 only the hits have a relative gap, and their mean would be 0.
        self.least_gap = _mean(gaps) if len(gaps) >= len(self.values) else None

    @property
    def complete(self) -> bool:
        return len(self.values) == len(self.trials)


def _mean(figures: Iterable[float | None]) -> float | None:
    given = [figure for figure in figures if figure is not None]
    return fmean(given) if given else None


def by_solver(trials: Iterable[Trial]) -> list[Sample]:
    """The heuristics, and then the exact solvers, each in the suite's order."""
    groups = grouped(trials, lambda trial: (trial.record.side, trial.solver))
    return sorted(map(Sample, groups.values()), key=lambda sample: sample.side == "exact")


def grouped(trials: Iterable[Trial], key: Callable[[Trial], Key]) -> dict[Key, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return dict(groups)
