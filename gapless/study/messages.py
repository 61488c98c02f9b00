"""What travels between a study and its workers."""

import signal
from dataclasses import dataclass, field
from typing import NamedTuple

from gapless.core.problem import Json
from gapless.core.result import Earlier
from gapless.study.inputs import PackedInput
from gapless.study.outcome import Outcome
from gapless.study.plugins import PackedCode

# The options that limit a run. All others pose its problem.
LIMITS = ("time_limit", "memory_limit", "workers", "seed")

# Sent while kernels compile or a program's files are written, which is outside a run's limit.
STILL_PREPARING = "compiling"

# A worker that gets one of these ends by it, without a reply. Windows has no SIGHUP.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Resumption(NamedTuple):
    """An open proof, with its checkpoint's text, as workers share no disk with the study."""

    checkpoint: str
    so_far: Earlier
    spent: float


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
    resumption: Resumption | None


@dataclass
class Reply:
    """`spent` asks for a fresh worker. `data_files` has the hash of each that a plug-in read."""

    outcome: Outcome
    error: str | None
    result: Json | None = None
    spent: bool = False
    environment: Json = field(default_factory=dict)
    data_files: dict[str, str] = field(default_factory=dict)
    checkpoint: str = ""
