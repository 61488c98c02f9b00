"""What a run returns. Its attributes match its JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self, TypeAlias

from gapless.core.errors import OutputError
from gapless.core.gap import Gap
from gapless.core.plain import json_default
from gapless.core.problem import Json, Sense

FORMAT = 2
# Every release opens all that earlier ones stored.
KNOWN_FORMATS = (1, 2)

Status: TypeAlias = Literal["optimal", "feasible", "infeasible", "unknown"]
StopReason: TypeAlias = Literal["time", "memory", "interrupt"]
# [seconds, value, bound] for each improvement of either. What is not known yet is None.
Trace: TypeAlias = list[list[int | float | None]]
# Its times are in microseconds at most, as the other digits would double its size.
TRACE_DIGITS = 6


@dataclass
class Earlier:
    """What the runs before this one did, where it went on from their checkpoint."""

    seconds: float
    tasks: int
    trace: Trace

    @classmethod
    def joined(cls, before: "Earlier | None", seconds: float, tasks: int, trace: Trace) -> Self:
        """With one more run, whose trace begins with what it was handed."""
        if before is None:
            return cls(seconds, tasks, trace)
        last = before.trace[-1][1:] if before.trace else None
        later = [
            [round(before.seconds + (at or 0), TRACE_DIGITS), *standing]
            for at, *standing in trace
            if standing != last
        ]
        return cls(before.seconds + seconds, before.tasks + tasks, before.trace + later)


@dataclass(kw_only=True)
class SolverRun:
    """Which solver ran, and how."""

    solver: str
    seconds: float
    parameters: Json = field(default_factory=dict)
    trace: Trace = field(default_factory=list)


@dataclass(kw_only=True)
class HeuristicRun(SolverRun):
    """The quick side of a result. Value and solution are None if it found nothing feasible."""

    value: int | float | None
    solution: Json | None


@dataclass(kw_only=True)
class ProverRun(SolverRun):
    """An exact solver's run, with the tasks of the search core that it finished."""

    tasks: int = 0
    earlier: Earlier | None = None


@dataclass(kw_only=True)
class ExactRun(ProverRun, HeuristicRun):
    """The exact side: the best solution known, a valid bound, and what proves the bound."""

    bound: int | float | None
    proof: str | None = None
    witness: Json | None = None


@dataclass(kw_only=True)
class Result:
    """A heuristic answer beside the optimum, or beside the best solution and a valid bound."""

    format: int = FORMAT
    problem: str
    title: str = ""
    objective: str = "value"
    sense: Sense
    status: Status
    stopped: StopReason | None = None
    heuristic: HeuristicRun | None
    exact: ExactRun | None
    gap: Gap | None
    count: int | None = None
    complete: bool | None = None
    parts: list["Result"] = field(default_factory=list)
    details: Json = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    options: Json = field(default_factory=dict)
    provenance: Json = field(default_factory=dict)

    @property
    def value(self) -> float | None:
        """The best value that either side found."""
        side = self.exact or self.heuristic
        return side.value if side else None

    @property
    def solution(self) -> Json | None:
        """The best solution that either side found."""
        side = self.exact or self.heuristic
        return side.solution if side else None

    def to_dict(self) -> Json:
        """The result as plain data. Only enumerations have `count`; only some runs, `parts`."""
        plain: Json = {name: getattr(self, name) for name in Result.__dataclass_fields__}
        left_out_if_empty = ["parameters", "earlier"]
        if self.format == 1:
            left_out_if_empty += ["trace", "tasks"]
        for name in ("heuristic", "exact", "gap"):
            plain[name] = plain[name] and asdict(plain[name])
            for optional in left_out_if_empty:
                if plain[name] and not plain[name].get(optional):
                    plain[name].pop(optional, None)
        plain["parts"] = [part.to_dict() for part in self.parts]
        if not self.parts:
            del plain["parts"]
        if self.count is None:
            del plain["count"], plain["complete"]
        return plain

    def to_json(self, indent: int | None = None) -> str:
        return json.dumps(self.to_dict(), indent=indent, allow_nan=False, default=json_default)


@dataclass(kw_only=True, eq=False)
class LiveResult(Result):
    """A result with the objects behind it, none of which are in its JSON."""

    # The problem, its best solution in the solvers' own form, and an enumeration's list.
    instance: Any = None
    best: Any = None
    patterns: Any = None
    # Why a file that is written during the run is missing.
    output_error: OutputError | None = None
    # The exact solver and measure where they were objects, which JSON only names, for `verify`.
    unstored: dict[str, Any] = field(default_factory=dict)
