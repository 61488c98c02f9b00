"""What travels between a study and its workers."""

import signal
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from gapless.core.problem import Json
from gapless.study.inputs import PackedInput
from gapless.study.plugins import PackedCode

Outcome: TypeAlias = Literal["finished", "refused", "invalid", "crashed", "hung", "memory"]

# Sent while kernels compile, which does not count against a run's limit.
STILL_PREPARING = "compiling"

# A worker that gets one of these ends by it, without a reply. Windows has no SIGHUP.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@dataclass(frozen=True)
class Job:
    """A run with all that it needs."""

    command: str
    instance: str
    source: PackedInput
    options: Json
    side: str
    solver: PackedCode
    plugins: tuple[PackedCode, ...]
    code_version: str


@dataclass
class Reply:
    """`spent` asks for a fresh worker. `data_files` has the hash of each that a plug-in read."""

    outcome: Outcome
    error: str | None
    result: Json | None = None
    spent: bool = False
    environment: Json = field(default_factory=dict)
    data_files: dict[str, str] = field(default_factory=dict)
