"""A run beside its instance's optimum."""

from dataclasses import dataclass
from functools import cached_property

from gapless.core.gap import Gap, distance
from gapless.core.result import ExactRun, HeuristicRun, Trace
from gapless.study.folder import PlannedRun, RunRecord
from gapless.study.optimum import Optimum

# What a failed run is charged if it had no time limit: finite, so that means stay defined.
_LONGEST_CHARGE = 1e6


@dataclass
class Trial:
    """One run of one solver on one instance."""

    place: PlannedRun
    record: RunRecord
    optimum: Optimum

    @property
    def solver(self) -> str:
        """Its short name, if the suite gives it one."""
        return self.place.label or self.record.solver

    @property
    def unit(self) -> tuple[str, str]:
        """What statistics count as one instance, however many runs there are on it."""
        return self.place.instance, self.record.question

    @cached_property
    def setting(self) -> str:
        """The options that vary in the experiment. Format 1 named the seed among them."""
        words = self.place.setting.split(" ")
        return " ".join(word for word in words if not word.startswith("seed="))

    @property
    def failed(self) -> bool:
        return self.record.outcome != "finished"

    @property
    def contradicted(self) -> bool:
        return self.record.key in self.optimum.refuted

    @cached_property
    def run(self) -> HeuristicRun | None:
        """This solver's side of the result."""
        result = self.record.result
        if result is None or self.failed:
            return None
        return result.exact if self.record.side == "exact" else result.heuristic

    @property
    def value(self) -> float | None:
        return self.run.value if self.run else None

    @property
    def bound(self) -> float | None:
        return self.run.bound if isinstance(self.run, ExactRun) else None

    @cached_property
    def gap(self) -> Gap | None:
        """A run without a solution has none, unless it is right that none exists."""
        if self.value is None and self.optimum.infeasible and not self.failed:
            return Gap([0, 0], [0.0, 0.0])
        return self.optimum.gap_of(self.value)

    @property
    def relative_gap(self) -> list[float | None]:
        return self.gap.relative if self.gap else [None, None]

    @property
    def least_gap(self) -> float | None:
        return self.relative_gap[0]

    @cached_property
    def missed(self) -> bool:
        """Whether it is certain that the run did not reach the optimum."""
        if self.failed or self.optimum.best is None:
            return self.failed
        return self.value is None or bool(distance(self.value, self.optimum.best))

    @property
    def reached(self) -> bool:
        """Whether it is certain that it did."""
        return self.optimum.closed and not self.missed

    @property
    def solved(self) -> bool:
        """A heuristic reached the optimum, or an exact solver proved it."""
        result = self.record.result
        if self.record.side == "heuristic":
            return self.reached
        claims = result is not None and result.status in ("optimal", "infeasible")
        return claims and not (self.failed or self.contradicted)

    @property
    def time_limit(self) -> float:
        return float(self.record.limits.get("time_limit", 0))

    @cached_property
    def seconds(self) -> float:
        """A run that failed is charged its whole time limit."""
        return max(self.run.seconds, 0) if self.run else min(self.time_limit, _LONGEST_CHARGE)

    @cached_property
    def improvements(self) -> list[tuple[float, float]]:
        """The time and value of each better solution. Without a trace, only the last is known."""
        if self.run is None or self.run.value is None:
            return []
        steps: list[tuple[float, float]] = []
        trace: Trace = [*self.run.trace, [self.seconds, self.run.value]]
        for seconds, value in (step[:2] for step in trace if len(step) > 1):
            if seconds is None or value is None:
                continue
            if not steps or self.optimum.beats(value, steps[-1][1]):
                steps.append((seconds, value))
        return steps
