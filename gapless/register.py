"""Gives a name to a problem, solver, generator, measure or suite, for commands and studies.

Each function returns what it was given. A function or class may also be given as a path,
`"module:attribute"`, which is imported when it is first used.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from gapless import registry
from gapless.core.errors import InputError, listed
from gapless.core.problem import Problem

if TYPE_CHECKING:
    from gapless.problems.grouping.measure import Measure

Target = TypeVar("Target")
# A problem's class, or its `key()`, such as "grouping/table".
Kind: TypeAlias = type[Problem[Any]] | str

_RESERVED = ("none", "solve", "bench", "report", "verify", "predict", "instances")


def problem(
    kind: type[Problem[Any]],
    reads: Literal["graph", "table", "records", "examples", "attributes"] | Callable[[str], Any],
    name: str = "",
) -> type[Problem[Any]]:
    """Make a command of a problem. `reads` is a shape of data, or a function of a file's text.

    The class is called with the data. Its further parameters are the command's options.
    """
    from gapless.commands.derived import derived_command

    command(derived_command(kind, reads, name or kind.key().replace("/", "-")))
    return kind


def command(kind: Target, name: str = "") -> Target:
    """Add a subclass of `gapless.Command`, for a problem that needs more than `problem` gives."""
    _add(registry.commands, name or kind.name(), kind)  # type: ignore[attr-defined]
    return kind


def examiner(command: str, function: Target) -> Target:
    """For `verify`, where a command adds parts or details: `function(audit, command)`."""
    _add(registry.examiners, command, function)
    return function


def heuristic(kind: Kind, function: Target, name: str = "", *, read_only: bool = False) -> Target:
    """The first is the default. One that is `read_only` promises to leave the problem unchanged,
    which spares it a copy."""
    _add(registry.solvers["heuristic"][_key(kind)], name, function, read_only)
    return function


def exact(kind: Kind, function: Target, name: str = "") -> Target:
    """The first is the default, which `auto` stands for. `verify` uses all of them."""
    _add(registry.solvers["exact"][_key(kind)], name, function)
    return function


def model(kind: Kind, function: Target, form: Literal["cpsat", "sat"]) -> Target:
    """For `--export`: `function(problem, value)` returns a `CpModel`, or PySAT's `CNF`."""
    _add(registry.models[_key(kind)], form, function)
    return function


def view(kind: Kind, module: Target) -> Target:
    """How solutions print: `module.blocks(result)` returns lines. `figure(result)` may draw."""
    _add(registry.views, _key(kind).partition("/")[0], module)
    return module


def generator(function: Target, name: str = "") -> Target:
    """Its keyword arguments, `seed` among them, follow its name: `noise:rows=9,seed=1`."""
    _add(registry.generators, name, function)
    return function


def measure(objective: "Measure | str", name: str = "") -> "Measure | str":
    """A measure of association, for `group` and `induce`."""
    _add(registry.measures, name or getattr(objective, "name", ""), objective)
    return objective


def suite(file: str | Path, name: str = "") -> None:
    """A suite's TOML file, for `bench`."""
    _add(registry.suites, name or Path(file).stem, Path(file).absolute())


def _key(kind: Kind) -> str:
    if not isinstance(kind, str):
        return kind.key()
    if _origin() != registry.BUILT_IN:
        keys = [
            key
            for name in registry.commands.loaded()
            for key in registry.commands[name].solver_keys()
        ]
        if kind not in keys:
            raise InputError(
                f"there is no problem {kind!r}; choose from {listed(dict.fromkeys(keys))}"
            )
    return kind


def _origin() -> str:
    """The module that called this one."""
    caller = inspect.currentframe()
    while caller and caller.f_globals is globals():
        caller = caller.f_back
    return str(caller.f_globals.get("__name__")) if caller else ""


def _add(table: registry.Catalog, name: str, target: Any, read_only: bool = False) -> None:
    name = name or (target.rpartition(":")[2] if isinstance(target, str) else target.__name__)
    if name.lower() in _RESERVED or not name.replace("-", "_").isidentifier():
        raise InputError(f"{name!r} cannot be the name of a {table.noun}")
    table.add(name, registry.Entry(target, _origin(), read_only))
