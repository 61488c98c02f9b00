"""A study's solvers, packed so that a worker needs no shared disk and an edit is noticed."""

import hashlib
import inspect
import pickle
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from gapless.problems.errors import InputError
from gapless.solving.plugin_modules import enter_folder_of
from gapless.solving.registry import (
    ENTRY_POINTS,
    load_plugin,
    plugin_file,
    plugin_function,
    plugin_module,
    solver_name,
)
from gapless.study import callables
from gapless.study.inputs import write_files

_PICKLE_FILE = "callable.pickle"


@dataclass(frozen=True)
class PackedSolver:
    """A built-in has only its name. A plug-in is `pickled`, or has `sources` from its `folder`."""

    name: str
    fingerprint: str = ""
    sources: tuple[tuple[str, bytes], ...] = ()
    pickled: bytes = b""
    folder: Path | None = None

    @property
    def at_home(self) -> bool:
        """Whether this machine has the plug-in's folder, with the sources as they were packed."""
        with suppress(OSError):
            return self.folder is not None and all(
                (self.folder / name).read_bytes() == source for name, source in self.sources
            )
        return False


def pack_plugin(choice: Any, folder: Path) -> PackedSolver | None:
    """Pack a user's heuristic, or return None if the name is no plug-in's."""
    if callable(choice):
        try:
            pickled = callables.pickle_by_value(choice)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"{solver_name(choice)} cannot go to workers: {error}") from None
        return PackedSolver(solver_name(choice), _hash(pickled), pickled=pickled)
    if file := plugin_file(str(folder / choice)):
        load_plugin(str(folder / choice))  # Refuses a broken file before any run.
        sources = _with_neighbors(file)
        fingerprint = _hash(repr(sources).encode())
        return PackedSolver(choice, fingerprint, sources, folder=file.parent.resolve())
    for point in entry_points(group=ENTRY_POINTS, name=choice):
        home = getattr(inspect.getmodule(point.load()), "__file__", None)
        version = point.dist.version if point.dist else ""
        return PackedSolver(choice, version + _hash(Path(home).read_bytes() if home else b""))
    return None


def place_solver(solver: PackedSolver, scratch: Path) -> Path:
    """The folder with the solver's files: its own, where its data files are too, or else a copy."""
    if not solver.sources and not solver.pickled:
        return scratch
    if solver.folder and solver.at_home:
        return solver.folder
    copy = scratch / solver.fingerprint
    write_files(copy, dict(solver.sources) or {_PICKLE_FILE: solver.pickled})
    return copy


def unpack_solver(solver: PackedSolver, folder: Path) -> Any:
    """The value for a command's `heuristic` or `exact` option."""
    if solver.pickled:
        return callables.load(folder / _PICKLE_FILE)
    if not solver.sources:
        return solver.name
    file = folder / Path(solver.name.rpartition(":")[0]).name
    enter_folder_of(file)
    return plugin_function(_module(file), solver.name)


@cache
def _module(file: Path) -> ModuleType:
    return plugin_module(file)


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
