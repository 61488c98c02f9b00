"""Runs a study's exact solver from a checkpoint, and keeps one if the proof stays open."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from gapless.commands.base import Command
from gapless.core.errors import InputError, SolverError
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Problem
from gapless.core.result import Earlier, LiveResult
from gapless.search.checkpoint import Checkpoint
from gapless.study.clock import off_the_clock
from gapless.study.messages import Resumption


class _RunCheckpoint(Checkpoint):
    """The run's key vouches for its input, options and solver, which spares their fingerprints.

    A problem is still known by its own, as a user's may number its parts anew in each process.
    """

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self._awaits_entry = bool(text)

    def ask(self, problem: Problem[Any], *settings: Any) -> None:
        pass

    def open(self, best: Incumbent[Any], *solver: Any) -> Earlier | None:
        earlier = None
        # A problem that is nested too deeply for a fingerprint goes without a checkpoint.
        with off_the_clock(), suppress(RecursionError):
            earlier = super().open(best)
        if self._awaits_entry and earlier is None:
            raise InputError("the checkpoint belongs to another problem")
        self._awaits_entry = False
        return earlier


def prove(command: Command, source: Any, resumption: Resumption | None) -> tuple[LiveResult, str]:
    """The result, and the checkpoint from which a longer limit can go on, if there is one."""
    if resumption is not None:
        # A checkpoint that is damaged or does not fit is only time lost.
        with suppress(InputError):
            rest = replace(command, time_limit=command.time_limit - resumption.spent)
            result, checkpoint = _run(rest, source, _RunCheckpoint(resumption.checkpoint))
            if result.instance is not None:
                _count_earlier_runs(result, resumption.so_far)
                result.options["time_limit"] = command.stored_options()["time_limit"]
                return result, checkpoint
    return _run(command, source, _RunCheckpoint())


def _run(command: Command, source: Any, checkpoint: Checkpoint) -> tuple[LiveResult, str]:
    result = command.run(source, keep_patterns=False, checkpoint=checkpoint)
    # Without open tasks the solver would start again, and needs the whole limit for that.
    if result.stopped and checkpoint.has_tasks:
        with off_the_clock(), suppress(SolverError, MemoryError):
            return result, checkpoint.text()
    return result, ""


def _count_earlier_runs(result: LiveResult, so_far: Earlier) -> None:
    if exact := result.exact:
        whole = Earlier.joined(so_far, exact.seconds, exact.tasks, exact.trace)
        exact.seconds, exact.tasks, exact.trace = whole.seconds, whole.tasks, whole.trace
        exact.earlier = None
        result.notes.append(f"went on from a checkpoint after {so_far.seconds:.3g} s")
