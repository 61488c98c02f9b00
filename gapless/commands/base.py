"""The options and steps that every solving command shares."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import MISSING, Field, dataclass, fields
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any, ClassVar, Self

from gapless import registry
from gapless.commands.options import (
    Number,
    OutputFile,
    byte_size,
    option,
    result_or_file,
    solver_choice,
    text,
)
from gapless.commands.reading_options import ReadingOptions
from gapless.core.errors import InputError, OutputError, listed
from gapless.core.problem import Json, Problem, Sense
from gapless.core.result import ExactRun, HeuristicRun, LiveResult, Result
from gapless.solving.solvers import Choice, solver_name, stored

if TYPE_CHECKING:
    from gapless.core.budget import Budget
    from gapless.render.shown import ShownResult
    from gapless.search.checkpoint import Checkpoint


@dataclass(frozen=True, kw_only=True)
class Command(ReadingOptions, ABC):
    """Subclasses add their options, `read` and `state`; some extend `solve` and `write`."""

    # The problem's name and variants, under which its solvers are listed.
    problem: ClassVar[str]
    variants: ClassVar[tuple[str, ...]] = ()
    # Options that a result of format 1 lacks, with the values that pose its problem again.
    format_1_options: ClassVar[Json] = {}

    heuristic: Choice | None = option(
        None, solver_choice, "$heuristic, or your own as FILE.py:FUNCTION.", "NAME[:KEY=VALUE,...]"
    )
    exact: Choice = option("auto", solver_choice, "$exact, or your own.", "NAME[:KEY=VALUE,...]")
    time_limit: float = option(60, Number(), "Limit for the whole command.", "SECONDS")
    memory_limit: int | str | None = option(
        None, byte_size, "Such as 2GB. Default: 80% of what is available.", "SIZE"
    )
    workers: int | None = option(None, Number(1, 1024, whole=True), "Default: all cores.")
    seed: int = option(0, Number(0, 2**31 - 1, whole=True), "Seed of all random choices.")
    scheduler: str | None = option(
        None, text, "Search on a Dask cluster, such as tcp://HOST:8786.", "ADDRESS", output=True
    )
    checkpoint: str | Path | None = option(
        None, OutputFile(), "Keep the open tasks here, and go on from them.", output=True
    )
    start: str | Path | Result | None = option(
        None,
        result_or_file,
        "A result whose solution the exact side starts from.",
        "RESULT.json",
        output=True,
    )
    export: str | Path | None = option(
        None,
        OutputFile(),
        "Write the CP-SAT model (.pbtxt, .pb) or the CNF (.cnf).",
        output=True,
    )

    def __post_init__(self) -> None:
        for field in fields(self):
            given = getattr(self, field.name)
            if given is None and field.default is not MISSING:
                given = field.default
            try:
                if given is not None or field.default is MISSING:
                    object.__setattr__(self, field.name, field.metadata["option"].kind(given))
            except (ValueError, TypeError) as error:
                cause = error if isinstance(error, ValueError) else "has the wrong type"
                raise InputError(f"{spelled(field.name)} {cause}, got {given!r}") from None

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Build from a user's options, naming any that is unknown or missing."""
        known = {field.name: field for field in fields(cls)}
        if unknown := sorted(set(options) - set(known)):
            raise InputError(
                f"{cls.name()} has no option {unknown[0]!r}; it has {listed(known, 50)}"
            )
        for name, field in known.items():
            if field.default is MISSING and options.get(name) is None:
                raise InputError(f"{cls.name()} needs {spelled(name)}")
        return cls(**options)

    @property
    def sense(self) -> Sense:
        return "min"

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def solver_keys(cls) -> list[str]:
        """Where the solvers of its problems stand in the registry."""
        return [f"{cls.problem}/{variant}" for variant in cls.variants] or [cls.problem]

    @classmethod
    def solver_names(cls, side: registry.SolverSide) -> list[str]:
        tables = (registry.solvers[side][key] for key in cls.solver_keys())
        return list({name: None for table in tables for name in table.loaded()})

    @classmethod
    def explained_options(cls) -> list[tuple[Field[Any], str]]:
        """Each option with its help, the command's own before the shared ones."""
        solvers = {side: ", ".join([*cls.solver_names(side), "none"]) for side in registry.solvers}
        measures = ", ".join(registry.measures.loaded())

        def shared_by(field: Field[Any]) -> int:
            return sum(
                field.name in base.__dataclass_fields__ for base in (Command, ReadingOptions)
            )

        return [
            (
                field,
                Template(field.metadata["option"].help).safe_substitute(
                    measures=measures, **solvers
                ),
            )
            for field in sorted(fields(cls), key=shared_by)
        ]

    @abstractmethod
    def read(self, source: Any) -> Any:
        """The input as the data that the problem is about: a table, records or a graph."""

    @abstractmethod
    def state(self, data: Any) -> Problem[Any]:
        """The problem that the options ask about the data. It solves nothing."""

    def what_was_read(self, data: Any) -> str:
        from gapless.instances.what_was_read import what_was_read

        return what_was_read(data)

    def pose(self, source: Any) -> Any:
        return self.state(self.read(source))

    def solve(self, problem: Any, budget: "Budget") -> LiveResult:
        from gapless.solving.solve import solve

        return solve(problem, budget, self.heuristic, self.exact)

    def findings(self, problem: Any, solution: Any) -> Json:
        """Details that follow from the best solution. `verify` works them out again."""
        work_out = getattr(problem, "findings", None)
        return stored(work_out(solution)) if callable(work_out) else {}

    def exact_key(self, problem: Problem[Any]) -> str:
        """Where the exact solvers for this problem stand in the registry."""
        return problem.key()

    def write(self, result: "ShownResult") -> None:
        """Write the files that the options ask for."""
        from gapless.core.files import write_text
        from gapless.solving.export import export_model

        if self.export is not None:
            export_model(result.instance, result.value, Path(self.export))
        if dot := getattr(self, "dot", None):
            write_text(dot, result.to_dot())
        if plot := getattr(self, "plot", None):
            result.plot(plot)

    def run(
        self,
        source: Any,
        progress: Callable[["Budget"], AbstractContextManager[object]] = nullcontext,
        keep_patterns: bool = True,
        *,
        checkpoint: "Checkpoint | None" = None,
        on_notice: Callable[[str], object] = warnings.warn,
    ) -> "ShownResult":
        """Read and solve, with one time limit for both. `checkpoint` is one that needs no file."""
        from gapless import __version__
        from gapless.commands.surroundings import Surroundings
        from gapless.core.supervise import supervised_reading
        from gapless.render.shown import ShownResult

        if isinstance(source, str | Path):
            self._refuse_to_overwrite(source)
        provenance: Json = {
            "gapless": __version__,
            "command": self.name(),
            "input": str(source) if isinstance(source, str | Path) else type(source).__name__,
        }
        with (
            Surroundings(self, checkpoint, on_notice) as surroundings,
            self.budget() as budget,
            progress(budget),
        ):
            if posed := supervised_reading(lambda: self._posed(source), budget):
                problem, what_was_read = posed
                if problem.enumerates:
                    problem.keep_patterns = keep_patterns  # type: ignore[attr-defined]
                provenance |= {"read": what_was_read, "size": problem.size}
                with surroundings.serving(problem, budget):
                    result = self.solve(problem, budget)
                surroundings.remark_on(result)
                if result.best is not None:
                    result.details |= self.findings(problem, result.best)
            else:
                result = self._unread(budget)
        result.options = self.stored_options()
        chosen = {name: getattr(self, name, "") for name in ("exact", "measure")}
        result.unstored = {name: each for name, each in chosen.items() if not isinstance(each, str)}
        result.provenance = provenance | {"workers": budget.workers}
        return ShownResult.of(result)

    def deliver(self, result: "ShownResult") -> None:
        """Write the files. If one cannot be written, the error carries the result."""
        try:
            if result.instance is not None:
                self.write(result)
            if result.output_error:
                raise result.output_error
        except OutputError as error:
            error.result = result
            raise

    def _posed(self, source: Any) -> tuple[Problem[Any], str]:
        from gapless.solving.export import model_builder

        data = self.read(source)
        problem = self.state(data)
        if getattr(problem, "sense", None) not in ("min", "max"):
            raise InputError(f"{type(problem).__name__} needs a `sense`, either 'min' or 'max'")
        if self.export is not None:
            model_builder(problem, Path(self.export))  # Refuses before the run, not after.
        return problem, self.what_was_read(data)

    def _unread(self, budget: "Budget") -> LiveResult:
        """The result of a run that was stopped before it had read its input."""
        if budget.stopped == "interrupt":
            raise KeyboardInterrupt
        nothing: Json = {"value": None, "seconds": 0.0, "solution": None}
        quick, exact = solver_name(self.heuristic or "default"), solver_name(self.exact)
        return LiveResult(
            problem=self.problem,
            title="An input that was not read to its end",
            sense=self.sense,
            status="unknown",
            stopped=budget.stopped,
            heuristic=None if quick == "none" else HeuristicRun(solver=quick, **nothing),
            exact=None if exact == "none" else ExactRun(solver=exact, bound=None, **nothing),
            gap=None,
            notes=[f"reading needs a higher --{budget.stopped}-limit; no file was written"],
        )

    def _refuse_to_overwrite(self, source: str | Path) -> None:
        for field in fields(self):
            output = getattr(self, field.name) if field.metadata["option"].output else None
            with suppress(OSError):
                if isinstance(output, Path) and output.samefile(source):
                    raise InputError(f"{spelled(field.name)} would overwrite the input")

    def budget(self) -> "Budget":
        from gapless.core.budget import Budget

        memory = None if self.memory_limit is None else byte_size(self.memory_limit)
        return Budget(self.time_limit, memory_limit=memory, workers=self.workers, seed=self.seed)

    def stored_options(self) -> Json:
        """The options as JSON, from which the same problem can be posed again."""
        return {
            field.name: stored(getattr(self, field.name))
            for field in fields(self)
            if not field.metadata["option"].output and getattr(self, field.name) is not None
        }


def spelled(name: str) -> str:
    """An option's name as it is typed on the command line."""
    return "--" + name.replace("_", "-")
