"""A study's solvers, packed so that a worker needs no shared disk and an edit is noticed."""

import hashlib
import inspect
import pickle
import site
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

import cloudpickle

from gapless.problems.errors import InputError
from gapless.solving.registry import ENTRY_POINTS, load_plugin, plugin_file, solver_name


@dataclass(frozen=True)
class PackedSolver:
    """A built-in has only its name. A plug-in has `sources` by file name, or is `pickled`."""

    name: str
    fingerprint: str = ""
    sources: tuple[tuple[str, bytes], ...] = ()
    pickled: bytes = b""


def pack_plugin(choice: Any, folder: Path) -> PackedSolver | None:
    """Pack a user's heuristic, or return None if the name is no plug-in's."""
    if callable(choice):
        pickled = _by_value(choice)
        return PackedSolver(solver_name(choice), _hash(pickled), pickled=pickled)
    if file := plugin_file(str(folder / choice)):
        load_plugin(str(folder / choice))  # Refuses a broken file before any run.
        sources = _with_neighbors(file)
        return PackedSolver(choice, _hash(repr(sources).encode()), sources)
    for point in entry_points(group=ENTRY_POINTS, name=choice):
        home = getattr(inspect.getmodule(point.load()), "__file__", None)
        version = point.dist.version if point.dist else ""
        return PackedSolver(choice, version + _hash(Path(home).read_bytes() if home else b""))
    return None


@cache
def unpack_solver(solver: PackedSolver, folder: Path) -> Any:
    """The value for a command's `heuristic` or `exact` option."""
    if solver.pickled:
        return pickle.loads(solver.pickled)
    if not solver.sources:
        return solver.name
    home = folder / solver.fingerprint
    for name, source in solver.sources:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(source)
    file, _, function = solver.name.rpartition(":")
    return load_plugin(f"{home / Path(file).name}:{function}")


def _with_neighbors(file: Path) -> tuple[tuple[str, bytes], ...]:
    """The file, and the modules that it imports from its own folder."""
    finder = ModuleFinder([str(file.parent)])
    finder.run_script(str(file))
    paths = {
        Path(found) for module in finder.modules.values() if (found := vars(module)["__file__"])
    }
    return tuple(sorted((str(path.relative_to(file.parent)), path.read_bytes()) for path in paths))


def _by_value(function: Any) -> bytes:
    """Pickle the user's own code, not references to modules that a worker may lack."""
    installed = (sys.prefix, sys.base_prefix, site.getusersitepackages())
    own = [
        module
        for name, module in list(sys.modules.items())
        if name == getattr(module, "__name__", None)
        and name.partition(".")[0] != "gapless"
        and not (vars(module).get("__file__") or sys.prefix).startswith(installed)
        and name not in cloudpickle.cloudpickle.list_registry_pickle_by_value()
    ]
    with ExitStack() as registered:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(function))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"{solver_name(function)} cannot go to workers: {error}") from None


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
