"""A study's solvers, packed so that a worker needs no shared disk and an edit is noticed."""

import hashlib
import importlib
import json
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import entry_points
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from gapless import registry
from gapless.core.errors import InputError
from gapless.core.source import package_hash
from gapless.search import callables
from gapless.solving.plugins import (
    HEURISTIC_ENTRY_POINTS,
    enter_folder_of,
    load_plugin,
    loaded_files,
    plugin_file,
    plugin_function,
)
from gapless.solving.solvers import Choice, solver_name, split_choice
from gapless.study.inputs import write_files
from gapless.study.programs.template import Program

_PICKLE_FILE = "callable.pickle"


@dataclass(frozen=True)
class PackedCode:
    """A solver, or a module that registers something. `target` is how a worker finds it.

    What is not installed is `pickled`, or has `sources` from its `folder`. `name` is the solver's
    in full, with the `parameters` that were given, which are kept as JSON. An external solver is
    a `program`.
    """

    target: str
    fingerprint: str = ""
    sources: tuple[tuple[str, bytes], ...] = ()
    pickled: bytes = b""
    folder: Path | None = None
    name: str = ""
    parameters: str = "{}"
    program: Program | None = None

    @property
    def at_home(self) -> bool:
        """Whether this machine has the plug-in's folder, with the sources as they were packed."""
        with suppress(OSError):
            return self.folder is not None and all(
                (self.folder / name).read_bytes() == source for name, source in self.sources
            )
        return False


def pack_solver(choice: Choice, folder: Path, entry: registry.Entry | None) -> PackedCode:
    """`entry` is the solver's in the registry, if it has one."""
    target, parameters = split_choice(choice)
    name = solver_name(choice)
    if entry and entry.origin == "__main__":
        target = entry.target
    if callable(target):
        try:
            pickled = callables.pickle_by_value(
                partial(target, **parameters) if parameters else target
            )
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"{name} cannot go to workers: {error}") from None
        return PackedCode(name, _hash(pickled), pickled=pickled, name=name)
    packed = PackedCode(target)
    if file := plugin_file(target):
        packed = _packed_file(folder / file, target)
    elif entry is None:
        for point in entry_points(group=HEURISTIC_ENTRY_POINTS, name=target):
            packed = PackedCode(target, package_hash(point.module.partition(".")[0]))
    return replace(packed, name=name, parameters=json.dumps(parameters, default=str))


def pack_origins(*origins: str) -> tuple[PackedCode, ...]:
    """Modules that register something, apart from Gapless's own."""
    packed = []
    for origin in sorted(set(origins) - {registry.BUILT_IN}):
        module = sys.modules.get(origin)
        if origin == "__main__" or not getattr(module, "__file__", None):
            raise InputError(
                "workers need what was registered here in a file: name it in `plugins`"
            )
        if module in loaded_files or not vars(module)["__package__"]:
            file = Path(vars(module)["__file__"])
            packed.append(_packed_file(file, f"{file.name}:"))
        else:
            packed.append(PackedCode(origin, package_hash(origin.partition(".")[0])))
    return tuple(packed)


def _packed_file(file: Path, target: str) -> PackedCode:
    sources = _with_neighbors(file)
    return PackedCode(target, _hash(repr(sources).encode()), sources, folder=file.parent.resolve())


def place_code(solver: PackedCode, scratch: Path) -> Path:
    """The folder with the solver's files: its own, where its data files are too, or else a copy."""
    if not solver.sources and not solver.pickled:
        return scratch
    if solver.folder and solver.at_home:
        return solver.folder
    copy = scratch / solver.fingerprint
    write_files(copy, dict(solver.sources) or {_PICKLE_FILE: solver.pickled})
    return copy


def unpack_solver(solver: PackedCode, folder: Path) -> Choice:
    """The value for a command's `heuristic` or `exact` option."""
    target: Any = solver.target
    if solver.pickled:
        target = callables.load(folder / _PICKLE_FILE)
    elif solver.sources:
        target = plugin_function(unpack_module(solver, folder), solver.target)
    return {"name": target, "parameters": json.loads(solver.parameters)}


def unpack_module(code: PackedCode, folder: Path) -> ModuleType:
    if not code.sources:
        return importlib.import_module(code.target)
    file = folder / Path(code.target.rpartition(":")[0]).name
    enter_folder_of(file)
    return _module(file)


_module = cache(load_plugin)


def _with_neighbors(file: Path) -> tuple[tuple[str, bytes], ...]:
    """The file, and the modules that it imports from its own folder."""
    finder = ModuleFinder([str(file.parent)])
    finder.run_script(str(file))
    paths = {
        Path(found) for module in finder.modules.values() if (found := vars(module)["__file__"])
    }
    return tuple(sorted((str(path.relative_to(file.parent)), path.read_bytes()) for path in paths))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
