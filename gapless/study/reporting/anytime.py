"""How soon solvers find good solutions, by their traces: primal integral and time to target."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import median_low

from gapless.core.gap import distance
from gapless.study.reporting.samples import Sample, by_solver
from gapless.study.trial import Trial


class Anytime:
    """An experiment's runs over time, measured against the best known value of each instance.

    `target` is the relative gap to that value at which a run counts as there. All runs are
    followed to the same `horizon`: the longest time limit or, without one, the longest run.
    """

    def __init__(self, trials: Sequence[Trial], target: float) -> None:
        self.target = target
        self.horizon = max(trial.time_limit for trial in trials)
        if not 0 < self.horizon < math.inf:
            self.horizon = max((trial.seconds for trial in trials if trial.run), default=0.0)
        self.samples = by_solver(trial for trial in trials if trial.optimum.best is not None)
        # Tables, figures and the list of runs all ask for these.
        self.primal_integral = cache(self._primal_integral)
        self.time_to_target = cache(self._time_to_target)

    @property
    def goal(self) -> str:
        """The target, in words that follow 'get'."""
        how_near = f"within {100 * self.target:g}% of" if self.target else "to"
        return f"{how_near} the best known value"

    def _primal_integral(self, trial: Trial) -> float | None:
        """The area under the primal gap up to the horizon, in seconds."""
        if trial.optimum.best is None:
            return None
        area, since, gap = 0.0, 0.0, 1.0
        for seconds, next_gap in primal_gaps(trial):
            until = min(seconds, self.horizon)
            area += gap * (until - since)
            since, gap = until, next_gap
        return area + gap * (self.horizon - since)

    def _time_to_target(self, trial: Trial) -> float:
        """Infinite for a run that never got there."""
        if (best := trial.optimum.best) is not None:
            slack = self.target * abs(best) or 0  # A float would round a large whole number.
            needed = best - slack if trial.optimum.sense == "max" else best + slack
            for seconds, value in trial.improvements:
                if not trial.optimum.beats(needed, value):
                    return seconds
        return math.inf

    def median_time_to_target(self, sample: Sample) -> float:
        return median_low(sample.medians(self.time_to_target).values())


def primal_gaps(trial: Trial) -> Iterator[tuple[float, float]]:
    """The time of each improvement, and the primal gap from then on. Before the first it is 1.

    Unlike the relative gap it divides by the larger value, so that no solution is worse than none.
    """
    if (best := trial.optimum.best) is not None:
        for seconds, value in trial.improvements:
            apart = distance(value, best)
            yield seconds, min(apart / max(abs(value), abs(best)), 1.0) if apart else 0.0
