"""Runs a study's exact solver from a checkpoint, and keeps one if the proof stays open."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gapless.commands.base import Command
from gapless.core.errors import InputError, SolverError
from gapless.core.result import Earlier, LiveResult
from gapless.search.checkpoint import Checkpoint
from gapless.study.messages import Resumption


def prove(command: Command, source: Any, resumption: Resumption | None) -> tuple[LiveResult, str]:
    """The result, and the checkpoint from which a longer limit can go on, if there is one."""
    if resumption is not None:
        # A checkpoint that is damaged or does not fit is only time lost.
        with suppress(InputError):
            rest = replace(command, time_limit=command.time_limit - resumption.spent)
            result, checkpoint = _run(rest, source, Checkpoint(resumption.checkpoint))
            if result.instance is not None:
                _count_earlier_runs(result, resumption.so_far)
                result.options["time_limit"] = command.stored_options()["time_limit"]
                return result, checkpoint
    return _run(command, source, Checkpoint())


def _run(command: Command, source: Any, checkpoint: Checkpoint) -> tuple[LiveResult, str]:
    result = command.run(source, keep_patterns=False, checkpoint=checkpoint)
    if result.stopped:
        with suppress(SolverError, MemoryError):
            text = checkpoint.text()
            # Without open tasks the solver would start again, and needs the whole limit for that.
            if any(entry["searches"] for entry in json.loads(text)["entries"].values()):
                return result, text
    return result, ""


def _count_earlier_runs(result: LiveResult, so_far: Earlier) -> None:
    if exact := result.exact:
        whole = Earlier.joined(so_far, exact.seconds, exact.tasks, exact.trace)
        exact.seconds, exact.tasks, exact.trace = whole.seconds, whole.tasks, whole.trace
        exact.earlier = None
        result.notes.append(f"went on from a checkpoint after {so_far.seconds:.3g} s")
