"""A study's solvers, packed so that a worker needs no shared disk and an edit is noticed."""

import hashlib
import inspect
import pickle
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import cloudpickle

from gapless.problems.errors import InputError
from gapless.solving.registry import ENTRY_POINTS, load_plugin, plugin_file, solver_name


@dataclass(frozen=True)
class PackedSolver:
    """A built-in has only its name. A plug-in has its file's `source`, or is `pickled`."""

    name: str
    fingerprint: str = ""
    source: bytes = b""
    pickled: bytes = b""


def pack_plugin(choice: Any, folder: Path) -> PackedSolver | None:
    """Pack a user's heuristic, or return None if the name is no plug-in's."""
    if callable(choice):
        pickled = _by_value(choice)
        return PackedSolver(solver_name(choice), _hash(pickled), pickled=pickled)
    if file := plugin_file(str(folder / choice)):
        source = file.read_bytes()
        load_plugin(str(folder / choice))  # Refuses a broken file before any run.
        return PackedSolver(choice, _hash(source), source=source)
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
    if not solver.source:
        return solver.name
    file, _, function = solver.name.rpartition(":")
    copy = folder / solver.fingerprint / Path(file).name
    copy.parent.mkdir(exist_ok=True)
    copy.write_bytes(solver.source)
    return load_plugin(f"{copy}:{function}")


def _by_value(function: Any) -> bytes:
    """Pickle the code itself, not a reference to a module that the worker may lack."""
    module = inspect.getmodule(function)
    theirs = module is not None and module.__name__.partition(".")[0] not in (
        "gapless",
        "functools",
    )
    if theirs:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{solver_name(function)} cannot be sent to workers: {error}") from None
    finally:
        if theirs:
            cloudpickle.unregister_pickle_by_value(module)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
