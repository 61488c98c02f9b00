"""Finds solvers by name: built in, installed as an entry point, or in a user's file."""

import copy
import importlib
import inspect
import pkgutil
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeAlias

from gapless.problems.errors import InputError, SolverError, listed
from gapless.problems.problem import Problem

Side: TypeAlias = Literal["heuristics", "exact"]

ENTRY_POINTS = "gapless.heuristics"


@dataclass(frozen=True)
class Solver:
    name: str
    function: Callable[..., Any]


SolverChoice: TypeAlias = str | Callable[..., Any] | Solver | None


def built_in(side: Side, problem: str, variant: str) -> dict[str, str]:
    """Names and `module:function` paths of the built-in solvers, the default first."""
    package = f"gapless.{side}.{problem}"
    paths = importlib.import_module(package).SOLVERS.get(variant, {})
    return {name: f"{package}.{path}" for name, path in paths.items()}


def find_solver(side: Side, problem: Problem[Any], choice: SolverChoice) -> Solver | None:
    """The chosen solver, the default for None, or None for 'none'."""
    if isinstance(choice, Solver):
        return choice
    if callable(choice):
        return Solver(
            solver_name(choice), _as_heuristic(choice) if side == "heuristics" else choice
        )
    known = built_in(side, problem.name, problem.variant)
    name = next(iter(known), "none") if choice is None else choice.strip()
    if name.lower() == "none":
        return None
    if name.lower() in known:
        path = known[name.lower()]
        # Where `auto` stands for one solver, the result names that one.
        name = next((other for other in known if other != "auto" and known[other] == path), "auto")
        return Solver(name, pkgutil.resolve_name(path))
    if side == "heuristics" and (function := load_plugin(name)):
        return Solver(name, _as_heuristic(function))
    kind = "heuristic" if side == "heuristics" else "exact solver"
    raise InputError(f"there is no {kind} {name!r} here; choose from {listed([*known, 'none'])}")


def solver_name(choice: str | Callable[..., Any]) -> str:
    if isinstance(choice, partial):
        bound = [*map(repr, choice.args), *(f"{k}={v!r}" for k, v in choice.keywords.items())]
        return f"{solver_name(choice.func)}({', '.join(bound)[:80]})"
    return choice if isinstance(choice, str) else getattr(choice, "__name__", type(choice).__name__)


def plugin_file(name: str) -> Path | None:
    """The file that a name of the form `file.py:function` points to."""
    file = name.rpartition(":")[0]
    if not file.endswith(".py"):
        return None
    if not Path(file).is_file():
        raise InputError(f"there is no file {file!r} for the heuristic")
    return Path(file)


def load_plugin(name: str) -> Callable[..., Any] | None:
    """A user's heuristic, named as `file.py:function` or by its entry point."""
    from importlib.metadata import entry_points

    if file := plugin_file(name):
        return plugin_function(plugin_module(file), name)
    return next((point.load() for point in entry_points(group=ENTRY_POINTS, name=name)), None)


def plugin_module(file: Path) -> ModuleType:
    from gapless.solving.plugin_modules import load_module

    try:
        return load_module(file)
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} cannot be loaded: {error!r}") from error


def plugin_function(module: ModuleType, name: str) -> Callable[..., Any]:
    """The function that a name of the form `file.py:function` points to."""
    file, _, wanted = name.rpartition(":")
    function: Callable[..., Any] | None = vars(module).get(wanted)
    if not callable(function):
        raise InputError(f"{file} has no function {wanted!r}")
    return function


def _as_heuristic(function: Callable[..., Any]) -> Callable[..., Any]:
    """A user's heuristic may leave out the budget."""
    parameters = inspect.signature(function).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    named = any(parameter.name == "budget" for parameter in parameters)

    def heuristic(problem: Problem[Any], budget: object) -> Any:
        # It gets a copy, so that it cannot change the data on which its answer is scored.
        own = copy.deepcopy(problem)
        try:
            if len(required) > 1:
                return function(own, budget)
            return function(own, budget=budget) if named else function(own)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}"
            raise SolverError(f"{solver_name(function)} raised {error!r} in {where}") from error

    return heuristic
