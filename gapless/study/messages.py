"""What travels between a study and its workers."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from gapless.problems.problem import Json
from gapless.study.inputs import PackedInput
from gapless.study.plugins import PackedSolver

Outcome: TypeAlias = Literal["finished", "refused", "invalid", "crashed", "hung", "memory"]

# Sent while kernels compile, which does not count against a run's limit.
STILL_PREPARING = "compiling"


@dataclass(frozen=True)
class Job:
    """A run with all that it needs. `sharing` runs divide a machine's memory by default."""

    command: str
    instance: str
    source: PackedInput
    options: Json
    side: str
    solver: PackedSolver
    code_version: str
    sharing: int


@dataclass
class Reply:
    """`spent` asks for a fresh worker."""

    outcome: Outcome
    error: str | None
    result: Json | None = None
    spent: bool = False
    environment: Json = field(default_factory=dict)
