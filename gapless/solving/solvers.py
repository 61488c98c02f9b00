"""Turns a user's choice of a solver into a function, with its parameters bound."""

import copy
import inspect
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from gapless import registry
from gapless.core.errors import (
    MALFORMED,
    InputError,
    InvalidSolutionError,
    SolverError,
    WrongAnswerError,
    listed,
    where_raised,
)
from gapless.core.parameters import (
    checked_arguments,
    keyword_parameters,
    parameters_of,
    split_arguments,
)
from gapless.core.problem import Json, Problem, solution_in, value_of
from gapless.solving.plugins import plugin_solver

if TYPE_CHECKING:
    from gapless.core.budget import Budget
    from gapless.core.incumbent import Incumbent

# A name with any parameters after a colon, a function, or {"name": ..., "parameters": {...}}.
Choice: TypeAlias = str | Callable[..., Any] | Mapping[str, Any]

# What a solver is handed before the budget, which it may leave out.
_LEADING_ARGUMENTS = {"heuristic": 1, "exact": 2}


class Found(NamedTuple):
    """A heuristic's solution, with its value if that has been worked out."""

    solution: Any
    value: float | None


@dataclass(frozen=True)
class Solver:
    """`parameters` holds all of the function's parameters, given or not.

    A heuristic that is not `read_only` gets a copy of the problem, so that it cannot change the
    data on which its answer is scored.
    """

    name: str
    function: Callable[..., Any]
    parameters: Json = field(default_factory=dict)
    read_only: bool = True
    # The function as it was given, by whose code a checkpoint knows it.
    source: Callable[..., Any] | None = None

    def prove(self, problem: Problem[Any], best: "Incumbent[Any]", budget: "Budget") -> None:
        """Run an exact solver."""
        with self._blamed():
            returned = self.function(problem, best, budget)
        if not isinstance(returned, bool | None) and not (best.closed or budget.stopped):
            raise SolverError(
                f"{self.name} must hand its solutions to `best.offer`, not return them"
            )

    def improvements(self, problem: Problem[Any], budget: "Budget") -> Iterator[Found]:
        """What a heuristic returns, or those of the solutions that it yields that are better."""
        with self._blamed():
            found = self.function(problem if self.read_only else _copied(problem), budget)
            if not isinstance(found, Generator):
                yield from [] if found is None else [Found(self._parsed(problem, found), None)]
                return
            sign, record = (1 if problem.sense == "max" else -1), None
            with closing(found):
                for each in _with_return_value(found):
                    if each is not None:
                        solution = self._parsed(problem, each)
                        value = self.scored(problem, solution)
                        if record is None or sign * value > record:
                            record = sign * value
                            # It may go on to change this object.
                            yield Found(copy.deepcopy(solution), value)
                    if budget.expired():
                        return

    def find(self, problem: Problem[Any], budget: "Budget") -> Any:
        """A heuristic's best solution, or None."""
        last = deque(self.improvements(problem, budget), maxlen=1)
        return last[0].solution if last else None

    def scored(self, problem: Problem[Any], solution: Any) -> float:
        with self.answering():
            return value_of(problem, solution)

    @contextmanager
    def answering(self) -> Iterator[None]:
        """A solution can have any shape, so every way of failing to read it is the solver's."""
        try:
            yield
        except MALFORMED as error:
            cause = error if isinstance(error, InvalidSolutionError) else repr(error)
            raise WrongAnswerError(f"{self.name} returned an invalid solution: {cause}") from error

    def _parsed(self, problem: Problem[Any], found: Any) -> Any:
        with self.answering():
            return solution_in(problem, found)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, InputError, SolverError):
            raise
        except (Exception, SystemExit) as error:
            raise SolverError(f"{self.name} raised {error!r} in {where_raised(error)}") from error


def find_solver(
    side: registry.SolverSide,
    problem: Problem[Any] | str,
    choice: Choice | Solver | None,
    **settings: Any,
) -> Solver | None:
    """The solver for a problem or its key. None is the side's default, and 'none' is no solver.

    `settings` are a command's options, for a solver that has parameters of those names.
    """
    if isinstance(choice, Solver):
        return choice
    target, given = split_choice(choice)
    table = registry.solvers[side][problem if isinstance(problem, str) else problem.key()]
    read_only = False
    if target is None or (str(target).lower() == "auto" and "auto" not in table.loaded()):
        target = table.first() or "none"
    if not isinstance(target, str):
        name, function = solver_name(target), target
    elif target.lower() == "none":
        return None
    elif ":" not in target and (entry := table.entry(target)):
        name, function, read_only = target.lower(), table[target], entry.read_only
    elif (found := plugin_solver(side, target)) is not None:
        name, function = target, found
    else:
        choices = listed([*table, "none"])
        raise InputError(f"there is no {table.noun} {target!r} here; choose from {choices}")
    bound, parameters = _bound(name, function, _LEADING_ARGUMENTS[side], settings, given)
    return Solver(name, bound, parameters, read_only, function)


def split_choice(choice: Choice | None) -> tuple[Any, dict[str, Any]]:
    """A solver's name or function, and the parameters that were given."""
    if isinstance(choice, Mapping):
        target, given = split_choice(choice["name"])
        return target, given | dict(choice.get("parameters", {}))
    return split_arguments(choice) if isinstance(choice, str) else (choice, {})


def solver_name(choice: Choice) -> str:
    """A choice as text, with the parameters that were given."""
    target, given = split_choice(choice)
    if isinstance(target, partial):
        bound = [*map(repr, target.args), *(f"{k}={v!r}" for k, v in target.keywords.items())]
        target = f"{solver_name(target.func)}({', '.join(bound)[:80]})"
    name = target if isinstance(target, str) else getattr(target, "__name__", type(target).__name__)
    arguments = ",".join(f"{key}={value}" for key, value in given.items())
    return f"{name}:{arguments}" if arguments else name


def stored(value: Any) -> Any:
    """An option or a parameter as JSON."""
    if isinstance(value, Mapping):
        return {str(key): stored(item) for key, item in value.items()}
    if isinstance(value, tuple | list | set | frozenset):
        return [stored(item) for item in value]
    if hasattr(value, "tolist"):
        return stored(value.tolist())
    if (
        value is None
        or isinstance(value, str | int)
        or (isinstance(value, float) and isfinite(value))
    ):
        return value
    if callable(value):
        return solver_name(value)
    return str(value if isinstance(value, Path) else getattr(value, "name", value))


def _bound(
    name: str, function: Callable[..., Any], leading: int, settings: Json, given: Json
) -> tuple[Callable[..., Any], Json]:
    """The function as one of its leading arguments and a budget, and its parameters' values."""
    others = parameters_of(function)[leading:]
    by_position = bool(others) and others[0].default is others[0].empty
    by_position = by_position and others[0].kind <= inspect.Parameter.VAR_POSITIONAL
    known = keyword_parameters(function, leading + by_position)
    by_name = known.pop("budget", None) is not None
    given = {key: value for key, value in settings.items() if key in known} | given
    arguments = checked_arguments(name, known, given)
    values = {key: each.default for key, each in known.items()} | arguments
    for key in (key for key, value in values.items() if value is inspect.Parameter.empty):
        raise InputError(f"{name} needs a value for its parameter {key!r}")

    def bound(*handed: Any) -> Any:
        named = {"budget": handed[leading]} if by_name else {}
        return function(*handed[: leading + by_position], **named, **arguments)

    return bound, {key: stored(value) for key, value in values.items()}


def _copied(problem: Problem[Any]) -> Problem[Any]:
    try:
        return copy.deepcopy(problem)
    except TypeError as error:
        remedy = "register the heuristic as `read_only`, or give the problem `__deepcopy__`"
        raise SolverError(f"the problem cannot be copied ({error}); {remedy}") from None


def _with_return_value(generator: Generator[Any, None, Any]) -> Iterator[Any]:
    yield (yield from generator)
