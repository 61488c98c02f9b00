"""What a run has beside its input: a cluster, a checkpoint and a first solution."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gapless.core.budget import Budget
from gapless.core.errors import InputError, OutputError
from gapless.core.problem import Problem
from gapless.core.result import LiveResult, Result
from gapless.solving.solvers import find_solver

if TYPE_CHECKING:
    from gapless.commands.base import Command
    from gapless.search.checkpoint import Checkpoint
    from gapless.search.cluster import Cluster


class Surroundings:
    """Entering it refuses what can be refused before the input is read."""

    def __init__(
        self,
        command: "Command",
        checkpoint: "Checkpoint | None",
        on_notice: Callable[[str], object],
    ) -> None:
        self._command, self._checkpoint, self._on_notice = command, checkpoint, on_notice
        self._cluster: Cluster | None = None
        self._faults: list[OutputError] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        command = self._command
        for name in ("scheduler", "checkpoint", "start"):
            if getattr(command, name) is not None and str(command.exact).lower() == "none":
                raise InputError(f"--{name} is for the exact solver, and --exact is none")
        _refuse_shared_files(command)
        if command.checkpoint is not None:
            from gapless.search.checkpoint import Checkpoint

            self._checkpoint = Checkpoint.read(Path(command.checkpoint))
        if command.scheduler is not None:
            from gapless.search.cluster import connected

            connection = connected(
                command.scheduler, self._on_notice, time_limit=command.time_limit
            )
            self._cluster = self._cleanup.enter_context(connection)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @contextmanager
    def serving(self, problem: Problem[Any], budget: Budget) -> Iterator[None]:
        """Solvers find it all in the budget."""
        command, checkpoint = self._command, self._checkpoint
        budget.cluster, budget.checkpoint = self._cluster, checkpoint
        if (start := command.start) is not None:
            from gapless.commands.start import first_solutions

            stored = start if isinstance(start, Result) else Path(start)
            budget.first_solutions = first_solutions(stored, problem)
        with ExitStack() as writing:
            if checkpoint is not None:
                solver = find_solver("exact", command.exact_key(problem), command.exact)
                code = [solver.source, solver.parameters] if solver else []
                checkpoint.ask(problem, command.seed, *code)
            if checkpoint is not None and command.checkpoint is not None:
                path = Path(command.checkpoint)
                writing.enter_context(
                    checkpoint.kept_in(path, self._faults.append, self._on_notice)
                )
            yield

    def remark_on(self, result: LiveResult) -> None:
        result.output_error = result.output_error or next(iter(self._faults), None)
        if self._cluster and self._cluster.fault:
            result.notes.append(self._cluster.fault)


def _refuse_shared_files(command: "Command") -> None:
    """One option's file would replace the other's. A device such as /dev/stdout takes several."""
    named: dict[Path, str] = {}
    for field in fields(command):
        path = getattr(command, field.name)
        if not (field.metadata["option"].output and isinstance(path, Path)):
            continue
        first = named.setdefault(path.resolve(), field.name)
        if first != field.name and (path.is_file() or not path.exists()):
            raise InputError(f"--{field.name} and --{first} need a file each")
