"""What an experiment's figures show, as plain curves. `plots.py` draws them."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeAlias

import numpy as np

from gapless.core.data import Floats
from gapless.core.parameters import split_arguments
from gapless.instances.numbers import is_number
from gapless.study.reporting.anytime import primal_gaps
from gapless.study.reporting.findings import Findings
from gapless.study.reporting.plots import Axis, Curve, Plot
from gapless.study.reporting.samples import Sample, grouped
from gapless.study.trial import Trial

# Shorter times are the clock's noise, and 0 has no place on a logarithmic axis.
_SHORTEST_SECONDS = 1e-5
_SIZES = {
    "grouping": "Cells",
    "coloring": "Columns or vertices",
    "hierarchy": "Attributes",
    "entropy": "Attributes",
}
_SOLVING = "A heuristic solves an instance by reaching its optimum, an exact solver by proving it."

# Each solver's time to solve each instance, which is infinite if it did not.
Times: TypeAlias = dict[Sample, dict[tuple[str, str], float]]


def experiment_plots(findings: Findings) -> dict[str, Plot | None]:
    """By the word in their file's name. One that would be empty is None."""
    times = {sample: sample.medians(_time_to_solve) for sample in findings.samples}
    return {
        "gaps": _gap_distribution(findings),
        "size": _gap_against_size(findings),
        "anytime": _anytime(findings),
        "time-to-target": _time_to_target(findings),
        "cactus": _cactus(times),
        "profile": _profile(times),
    }


def _gap_distribution(findings: Findings) -> Plot | None:
    def gap(trial: Trial) -> float:
        return math.inf if trial.least_gap is None else trial.least_gap

    gaps = [each for s in findings.heuristics for t in s.trials if (each := gap(t)) < math.inf]
    if not gaps:
        return None
    span = 0.0, max(1.05 * max(gaps), 0.01)
    return Plot(
        "The share of instances on which each heuristic ends within a gap.",
        Axis(_gap_name(findings).capitalize(), "percent", span),
        Axis("Instances within this gap", "share"),
        [_share_within(sample, gap, span) for sample in findings.heuristics],
    )


def _gap_against_size(findings: Findings) -> Plot | None:
    curves = []
    for sample in findings.heuristics:
        series = defaultdict(list)
        for family, trials in grouped(sample.trials, lambda trial: trial.place.family).items():
            sizes = [trial.optimum.size for trial in trials if trial.optimum.size]
            if sizes and (gap := Sample(trials).mean(lambda t: t.least_gap)) is not None:
                series[_kind_of(family)].append((fmean(sizes), gap))
        points: list[tuple[float, float]] = []
        for related in series.values():
            # Families of one size differ in something else, so that no line may join them.
            joined = len({round(size) for size, _ in related}) == len(related)
            for run in [sorted(related)] if joined else [[point] for point in related]:
                points += [*run, (math.nan, math.nan)]
        x, y = np.reshape(points, (-1, 2)).T
        curves.append(Curve(sample, x, y, steps=False))
    if len({size for curve in curves for size in curve.x if not math.isnan(size)}) < 2:
        return None
    return Plot(
        "The mean gap of each family of instances. A line joins the sizes of one generator.",
        Axis(_SIZES.get(findings.results[0].problem, "Size"), "count"),
        Axis(f"Mean {_gap_name(findings)}", "percent"),
        curves,
    )


def _kind_of(family: str) -> tuple[str, ...]:
    """Families are related if they come from one generator, and differ only in its numbers."""
    name, arguments = split_arguments(family)
    return name, *(f"{k}={v}" if not is_number(v) else k for k, v in sorted(arguments.items()))


def _anytime(findings: Findings) -> Plot | None:
    if not (span := _time_span(findings)):
        return None
    curves = []
    for sample in findings.anytime.samples:
        times, falls = [], []
        for trial, weight in sample.weighted():
            before = 1.0
            for seconds, gap in primal_gaps(trial):
                times.append(max(seconds, _SHORTEST_SECONDS))
                falls.append(weight * (before - gap))
                before = gap
        x, fallen = _running_total(times, falls, span)
        curves.append(Curve(sample, x, np.maximum(1 - fallen, 0)))
    return Plot(
        "Anytime curves: the mean primal gap to the best known value, which is 100% for a run "
        "without a solution.",
        Axis("Time (s)", "log", span),
        Axis("Mean primal gap", "log percent"),
        curves,
    )


def _time_to_target(findings: Findings) -> Plot | None:
    anytime = findings.anytime
    if not (span := _time_span(findings)):
        return None

    def seconds(trial: Trial) -> float:
        return max(anytime.time_to_target(trial), _SHORTEST_SECONDS)

    return Plot(
        f"Time to target: the share of instances on which each solver has got {anytime.goal}.",
        Axis("Time (s)", "log", span),
        Axis("Instances at the target", "share"),
        [_share_within(sample, seconds, span) for sample in anytime.samples],
    )


def _cactus(times: Times) -> Plot | None:
    curves = []
    for sample, by_instance in times.items():
        solved = np.sort([seconds for seconds in by_instance.values() if seconds < math.inf])
        curves.append(Curve(sample, np.arange(1.0, len(solved) + 1), solved, steps=False))
    if not any(len(curve.x) for curve in curves):
        return None
    across, up = Axis("Instances solved", "count"), Axis("Time for one instance (s)", "log")
    return Plot(f"Cactus plot. {_SOLVING}", across, up, curves)


def _profile(times: Times) -> Plot | None:
    fastest: dict[tuple[str, str], float] = defaultdict(lambda: math.inf)
    for by_instance in times.values():
        for unit, seconds in by_instance.items():
            fastest[unit] = min(fastest[unit], seconds)
    ratios = {
        sample: [seconds / fastest[unit] for unit, seconds in each.items() if seconds < math.inf]
        for sample, each in times.items()
    }
    if not any(ratios.values()):
        return None
    span = 1.0, 1.5 * max(10, *(ratio for each in ratios.values() for ratio in each))
    curves = [
        Curve(sample, *_running_total(each, [1 / len(times[sample])] * len(each), span))
        for sample, each in ratios.items()
    ]
    across, up = (
        Axis("Time over the fastest solver's", "log", span),
        Axis("Instances solved", "share"),
    )
    return Plot(f"Performance profile. {_SOLVING}", across, up, curves)


def _share_within(
    sample: Sample, figure: Callable[[Trial], float], span: tuple[float, float]
) -> Curve:
    trials, weights = zip(*sample.weighted(), strict=True)
    return Curve(sample, *_running_total(list(map(figure, trials)), weights, span))


def _running_total(
    places: Sequence[float], amounts: Sequence[float], span: tuple[float, float]
) -> tuple[Floats, Floats]:
    """The steps, within `span`, of the sum of all amounts up to each place."""
    order = np.argsort(places)
    ascending = np.asarray(places, dtype=float)[order]
    totals = np.cumsum([0.0, *np.asarray(amounts)[order]])
    x = np.unique(np.clip([*span, *ascending], *span))
    return x, totals[np.searchsorted(ascending, x, side="right")]


def _time_span(findings: Findings) -> tuple[float, float] | None:
    """From before the first solution until the last run ended."""
    trials = [trial for trial in findings.trials if trial.improvements]
    if not trials:
        return None
    first = max(min(trial.improvements[0][0] for trial in trials), _SHORTEST_SECONDS)
    return first / 1.5, 1.5 * max(first, *(trial.seconds for trial in trials))


def _time_to_solve(trial: Trial) -> float:
    return max(trial.seconds, _SHORTEST_SECONDS) if trial.solved else math.inf


def _gap_name(findings: Findings) -> str:
    closed = all(trial.optimum.closed for trial in findings.trials)
    return "gap to the optimum" if closed else "gap to the best known"
