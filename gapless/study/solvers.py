"""The solvers that a suite asks for: one for each combination of its swept parameters."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from gapless import registry
from gapless.commands.base import Command
from gapless.core.errors import InputError
from gapless.core.problem import Json
from gapless.registry import SolverSide
from gapless.solving.plugins import plugin_file, plugin_solver
from gapless.solving.solvers import find_solver, split_choice, stored
from gapless.study.plugins import PackedCode, pack_solver
from gapless.study.programs.template import Placeholder, as_typed, filled, pieces, read_program
from gapless.study.suite import OneOrMore, checked_table, with_underscores

MAX_SWEEP = 10_000


class _SolverTable(BaseModel):
    model_config = ConfigDict(strict=True)

    name: Any = None
    label: str = ""
    parameters: dict[str, Any] = {}
    command: Any = None
    files: OneOrMore[str] = []
    stdin: str | None = None
    prefix: str = "solution:"


@dataclass(frozen=True)
class Wanted:
    """One solver of a sweep. Its paths are relative to `folder`."""

    side: SolverSide
    table: _SolverTable
    parameters: Json
    label: str
    folder: Path

    @property
    def choice(self) -> Json:
        return {"name": self.table.name, "parameters": self.parameters}

    def suits(self, command: type[Command]) -> bool:
        """Whether it is anything but a name that the command does not know."""
        name = self.table.name
        if self.table.command is not None or callable(name) or plugin_file(name):
            return True
        return bool(_registered(command, self.side, name)[1] or plugin_solver(self.side, name))


class PlannedSolver(NamedTuple):
    """`entry` is the one that a worker needs to find the solver, if any."""

    wanted: Wanted
    code: PackedCode
    entry: registry.Entry | None


def swept(side: SolverSide, choices: Iterable[Any], folder: Path) -> list[Wanted]:
    wanted = []
    for table in map(_table, choices):
        values = {
            name: value if isinstance(value, list) else [value]
            for name, value in with_underscores(table.parameters).items()
        }
        for name in (name for name in values if not values[name]):
            raise InputError(f"the parameter {name} is swept over an empty list")
        if (size := math.prod(map(len, values.values()))) > MAX_SWEEP:
            raise InputError(f"a sweep makes {size:,} solvers; the limit is {MAX_SWEEP:,}")
        varying = [name for name in values if len(values[name]) > 1]
        for combination in product(*values.values()):
            parameters = dict(zip(values, combination, strict=True))
            label = _label(table.label, parameters, varying)
            wanted.append(Wanted(side, table, parameters, label, folder))
    return wanted


def planned_solvers(command: type[Command], wanted: Sequence[Wanted]) -> list[PlannedSolver]:
    """Each once, and under a name of its own."""
    by_name: dict[tuple[SolverSide, str], PlannedSolver] = {}
    names: dict[tuple[SolverSide, str, str], str] = {}
    for solver in filter(None, (_planned(command, each) for each in wanted)):
        side, code = solver.wanted.side, solver.code
        name = solver.wanted.label or code.name
        if by_name.setdefault((side, name), solver).code != code:
            raise InputError(f"two different solvers have the name {name!r}; give each a `label`")
        if (other := names.setdefault((side, code.name, code.fingerprint), name)) != name:
            raise InputError(f"one solver is listed twice, as {other!r} and as {name!r}")
    return list(by_name.values())


def _table(choice: Any) -> _SolverTable:
    given = with_underscores(choice) if isinstance(choice, Mapping) else {"name": choice}
    table = checked_table(_SolverTable, given, "a solver")
    if table.command is None:
        for key in sorted(given.keys() & {"files", "stdin", "prefix"}):
            raise InputError(f"a solver has `{key}` only beside a `command`")
        if not isinstance(table.name, str) and not callable(table.name):
            raise InputError(f"a solver needs a `name` or a `command`, got {choice!r}")
        table.name, typed = split_choice(table.name)
        table.parameters = typed | table.parameters
    elif not isinstance(table.command, str | list):
        raise InputError(f"a command is a text or a list of arguments, got {table.command!r}")
    else:
        table.label = table.label or str(table.name or "")
    return table


def _label(label: str, parameters: Json, varying: Sequence[str]) -> str:
    """It may have placeholders for parameters. The other swept ones are added to it."""
    if not label.strip():
        return ""
    template = pieces(label.strip())
    unnamed = (name for name in varying if Placeholder(name) not in template)
    endings = (f"{name}={as_typed(parameters[name])}" for name in unnamed)
    return " ".join([filled(template, parameters), *endings])


def _planned(command: type[Command], wanted: Wanted) -> PlannedSolver | None:
    if wanted.table.command is not None:
        return PlannedSolver(wanted, _packed_program(wanted), None)
    target = wanted.table.name
    key, entry = _registered(command, wanted.side, target)
    if file := isinstance(target, str) and plugin_file(target):
        target = f"{wanted.folder / file}:{target.rpartition(':')[2]}"
    # This refuses a broken file or a wrong parameter before any run.
    if not find_solver(wanted.side, key, wanted.choice | {"name": target}):
        return None
    code = pack_solver(wanted.choice, wanted.folder, entry)
    return PlannedSolver(wanted, code, None if code.pickled else entry)


def _packed_program(wanted: Wanted) -> PackedCode:
    table = wanted.table
    program = read_program(
        table.command if isinstance(table.command, str) else list(map(as_typed, table.command)),
        wanted.parameters,
        wanted.folder,
        files=table.files,
        stdin=table.stdin,
        prefix=table.prefix.strip(),
    )
    parameters = json.dumps(stored(wanted.parameters))
    text = program.text
    return PackedCode(text, program.fingerprint, name=text, parameters=parameters, program=program)


def _registered(
    command: type[Command], side: SolverSide, target: Any
) -> tuple[str, registry.Entry | None]:
    """The first of the command's problems that has a solver of this name, and its entry."""
    for key in command.solver_keys() if isinstance(target, str) and ":" not in target else ():
        table = registry.solvers[side][key]
        if entry := table.entry((table.first() or "") if target.lower() == "auto" else target):
            return key, entry
    return command.solver_keys()[0], None
