"""A run beside its instance's optimum."""

from functools import cache

from gapless.core.gap import Gap, distance
from gapless.core.result import ExactRun, HeuristicRun
from gapless.study.folder import PlannedRun, RunRecord
from gapless.study.optimum import Optimum

# What a failed run is charged if it had no time limit: finite, so that means stay defined.
_LONGEST_CHARGE = 1e6


class Trial:
    """One run of one solver on one instance. A report reads its figures often, so they are kept."""

    def __init__(self, place: PlannedRun, record: RunRecord, optimum: Optimum) -> None:
        self.place, self.record, self.optimum = place, record, optimum
        self.solver = place.label or record.solver
        self.setting = _without_seed(place.setting)
        # What statistics count as one instance, however many runs there are on it.
        self.unit = place.instance, record.question
        self.failed = record.outcome != "finished"
        self.contradicted = record.key in optimum.refuted
        self.time_limit = float(record.limits.get("time_limit", 0))

        # This solver's side of the result.
        self.run: HeuristicRun | None = None if self.failed else getattr(record.result, record.side)
        self.value = self.run.value if self.run else None
        self.bound = self.run.bound if isinstance(self.run, ExactRun) else None
        # A run that failed is charged its whole time limit.
        charge = min(self.time_limit, _LONGEST_CHARGE)
        self.seconds = max(self.run.seconds, 0) if self.run else charge
        self.improvements = self._improvements()

        self.gap = self._gap()
        self.least_gap = self.gap.relative[0] if self.gap else None
        self.greatest_gap = self.gap.relative[1] if self.gap else None
        # Whether it is certain that the run missed the optimum, and that it reached it.
        self.missed = self._missed()
        self.reached = not self.missed and optimum.closed

    @property
    def solved(self) -> bool:
        """A heuristic reached the optimum, or an exact solver proved it."""
        if self.record.side == "heuristic":
            return self.reached
        result = self.record.result
        claims = result is not None and result.status in ("optimal", "infeasible")
        return claims and not (self.failed or self.contradicted)

    def _gap(self) -> Gap | None:
        """A run without a solution has none, unless it is right that none exists."""
        if self.value is None and self.optimum.infeasible and not self.failed:
            return Gap([0, 0], [0.0, 0.0])
        return self.optimum.gap_of(self.value)

    def _missed(self) -> bool:
        if self.failed or self.optimum.best is None:
            return self.failed
        return self.value is None or bool(distance(self.value, self.optimum.best))

    def _improvements(self) -> list[tuple[float, float]]:
        """The time and value of each better solution. Without a trace, only the last is known."""
        if self.run is None or self.value is None:
            return []
        sign = 1 if self.optimum.sense == "max" else -1
        steps: list[tuple[float, float]] = []
        for step in (*self.run.trace, (self.seconds, self.value)):
            if len(step) < 2 or (seconds := step[0]) is None or (value := step[1]) is None:
                continue
            if not steps or sign * value > sign * steps[-1][1]:
                steps.append((seconds, value))
        return steps


@cache
def _without_seed(setting: str) -> str:
    """The options that vary in an experiment. Format 1 named the seed among them."""
    return " ".join(word for word in setting.split(" ") if not word.startswith("seed="))
