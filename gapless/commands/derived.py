"""The commands of problems that have no command class of their own."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import MISSING, dataclass, make_dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from gapless import registry
from gapless.commands.base import Command
from gapless.commands.entropy_base import EntropyCommand
from gapless.commands.options import REQUIRED, flag, option, picture_file, text
from gapless.core.errors import MALFORMED, InputError, SolverError, listed
from gapless.core.parameters import converted, keyword_parameters
from gapless.core.problem import Problem, tolerance, value_of
from gapless.core.result import LiveResult

if TYPE_CHECKING:
    from gapless.core.budget import Budget

# `examples` are records with a target, and `attributes` are records or baskets with weights.
_SHAPES = ("graph", "table", "records", "examples", "attributes")


class _OwnProblem(Command):
    """What the built-in problems' tests ensure is checked at each run of a user's problem."""

    def solve(self, problem: Any, budget: "Budget") -> LiveResult:
        result = super().solve(problem, budget)
        if result.value is None or result.solution is None:
            return result

        def is_true(solution: Any) -> bool:
            value, stated = value_of(problem, solution), result.value or 0
            return abs(value - stated) <= tolerance(value, stated)

        if not is_true(result.best):
            raise SolverError(
                "the solution's score has changed: a solver must not alter the problem"
            )
        with suppress(*MALFORMED):
            stored = json.loads(result.to_json())["exact" if result.exact else "heuristic"]
            if is_true(problem.parse(stored["solution"])):
                return result
        result.notes.append("`verify` cannot read this solution: add `describe` and `parse`")
        return result


@dataclass(frozen=True, kw_only=True)
class Solve(_OwnProblem):
    """Run a heuristic and an exact solver on a `gapless.Problem`.

    >>> class Largest(gapless.Problem):
    ...     sense = "max"
    ...     def score(self, solution): return solution % 10
    >>> gapless.solve(Largest(), heuristic=lambda problem: 7).value
    7
    """

    problem = "problem"

    def read(self, source: Any) -> Any:
        if not isinstance(source, Problem):
            raise InputError("this needs the problem itself, an instance of `gapless.Problem`")
        return source

    def state(self, data: Problem[Any]) -> Problem[Any]:
        return data

    def what_was_read(self, data: Any) -> str:
        return ""


@dataclass(frozen=True, kw_only=True)
class Derived(_OwnProblem):
    """`stated_by` is called with the data, and with the options in `parameters`."""

    stated_by: ClassVar[Callable[..., Problem[Any]]]
    parameters: ClassVar[tuple[str, ...]]
    reads: ClassVar[Any]

    plot: str | Path | None = option(None, picture_file, "Draw the result.", output=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.plot and self.problem not in registry.views.loaded():
            raise InputError(f"--plot needs a view of {self.problem}; see `gapless.register.view`")

    def read(self, source: Any) -> Any:
        return _read(source, type(self).reads, self, getattr(self, "target", None))

    def state(self, data: Any) -> Problem[Any]:
        chosen = {name: getattr(self, name) for name in self.parameters}
        options = {name: value for name, value in chosen.items() if value is not None}
        handed = data.attributes if type(self).reads == "attributes" else data
        try:
            problem = type(self).stated_by(handed, **options)
        except ValueError as error:
            raise InputError(str(error)) from error
        if not callable(type(self).reads):
            problem.notes = list(dict.fromkeys([*data.notes, *problem.notes]))
        return problem

    def what_was_read(self, data: Any) -> str:
        return "" if callable(type(self).reads) else super().what_was_read(data)


@dataclass(frozen=True, kw_only=True)
class _DerivedOnAttributes(Derived, EntropyCommand):
    """It has --weight and --min-frequency too."""

    def read(self, source: Any) -> Any:
        return EntropyCommand.read(self, source)


def derived_command(kind: type[Problem[Any]], reads: Any, name: str) -> type[Command]:
    _check_shape(reads)
    if inspect.isabstract(kind):
        raise InputError(f"{kind.__name__} needs a method `score`")
    parameters = keyword_parameters(kind, skipped=1)
    for field in getattr(kind, "__dataclass_fields__", {}).values():
        if field.name in parameters and field.default_factory is not MISSING:
            parameters[field.name] = parameters[field.name].replace(default=field.default_factory())
    options = [(each.name, Any, _option(each)) for each in parameters.values()]
    if reads == "examples":
        options.append(("target", Any, option(None, text, "Default: the last column.", "NAME")))
    base = _DerivedOnAttributes if reads == "attributes" else Derived
    taken = {*base.__dataclass_fields__, *dir(base), "json", "plugin", "dot"}
    for shared in taken.intersection(parameters):
        raise InputError(f"{kind.__name__} cannot have a parameter {shared!r}: commands use it")
    problem, _, variant = kind.key().partition("/")
    members = {
        "__doc__": kind.__doc__ or f"Solve {kind.__name__}.",
        "problem": problem,
        "variants": (variant,) if variant else (),
        "sense": getattr(kind, "sense", "min"),
        "stated_by": kind,
        "parameters": tuple(parameters),
        "reads": reads,
    }
    return make_dataclass(
        name, options, bases=(base,), namespace=members, frozen=True, kw_only=True
    )


def read(source: Any, shape: Any, target: str | None = None, **options: Any) -> Any:
    """Any input as a 'graph', 'table', 'records', 'examples' or 'attributes'.

    The options are those of the commands.

    >>> gapless.read("hair_eye", "table").counts.shape
    (4, 4)
    """
    _check_shape(shape)
    if shape == "attributes":
        return _DerivedOnAttributes.from_options(options).read(source).attributes
    return _read(source, shape, Solve.from_options(options), target)


def _read(source: Any, shape: Any, command: Command, target: str | None) -> Any:
    from gapless.core.data import Graph
    from gapless.instances.load import load
    from gapless.instances.records import as_records
    from gapless.instances.tables import as_table

    if callable(shape):
        return _parsed(source, shape, command.encoding)
    reading = command.reading()
    if shape == "table":
        return as_table(load(source, replace(reading, wanted="table")), reading)
    if shape != "graph":
        return as_records(load(source, reading), reading, target=shape == "examples" and target)
    if not isinstance(graph := load(source, replace(reading, wanted="graph")), Graph):
        raise InputError("this needs a graph: DIMACS, or a list of edges with --format edges")
    return graph


def _parsed(source: Any, parse: Callable[[str], Any], encoding: str | None) -> Any:
    """A file goes through `parse`. What a generator makes, or Python gives, is data already."""
    from gapless.core.files import user_path
    from gapless.instances.generators import generate, is_generator
    from gapless.instances.text import decode, read_bytes

    if not isinstance(source, str | Path):
        return source
    if not user_path(source).is_file() and is_generator(str(source)):
        return generate(str(source))
    content = decode(read_bytes(None if source == "-" else user_path(source)), encoding, [])
    try:
        return parse(content)
    except (ValueError, LookupError) as error:
        raise InputError(f"{source} cannot be read: {error}") from error


def _check_shape(shape: Any) -> None:
    if not callable(shape) and shape not in _SHAPES:
        raise InputError(f"data is read by a function, or as one of {listed(_SHAPES)}")


def _option(parameter: inspect.Parameter) -> Any:
    default = REQUIRED if parameter.default is parameter.empty else parameter.default
    kind = flag if isinstance(default, bool) else partial(converted, parameter)
    # A dataclass takes no mutable default, so such an option is left to the problem's own.
    default = None if isinstance(default, list | dict | set) else default
    return option(default, kind, "", "" if kind is flag else "VALUE")
