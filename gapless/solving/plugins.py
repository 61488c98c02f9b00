"""Loads a user's file, as a module that its child processes can import.

`multiprocessing` sends a function as its module's name and its own. So the file has to be in
`sys.modules`, under a name by which a fresh interpreter finds the same file.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakSet

from gapless.core.errors import InputError
from gapless.core.files import user_path

# A package may offer a heuristic for any problem here, without registering it.
HEURISTIC_ENTRY_POINTS = "gapless.heuristics"

# A file whose own name is taken, such as test.py, becomes a submodule of this one, named by its
# path in hexadecimal. Having a path makes this module a package.
__path__: list[str] = []

loaded_files: WeakSet[ModuleType] = WeakSet()


def plugin_solver(side: str, name: str) -> Callable[..., Any] | None:
    """A solver that is not registered, but named as `file.py:function` or by an entry point."""
    from importlib.metadata import entry_points

    if file := plugin_file(name):
        return plugin_function(load_plugin(file), name)
    points = entry_points(group=HEURISTIC_ENTRY_POINTS, name=name) if side == "heuristic" else ()
    return next((point.load() for point in points), None)


def plugin_file(name: str) -> Path | None:
    """The file in a name of the form `file.py:function`."""
    file = name.rpartition(":")[0]
    return user_path(file) if file.endswith(".py") else None


def plugin_function(module: ModuleType, name: str) -> Callable[..., Any]:
    file, _, wanted = name.rpartition(":")
    function: Callable[..., Any] | None = vars(module).get(wanted)
    if not callable(function):
        raise InputError(f"{file} has no function {wanted!r}")
    return function


def load_plugin(path: str | Path) -> ModuleType:
    """Run a Python file afresh, so that all that it registers can be used."""
    if not (file := user_path(path)).is_file():
        raise InputError(f"there is no file {str(path)!r}")
    try:
        return _load_module(file)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {error!r}") from error


def _load_module(file: Path) -> ModuleType:
    """Like a script, it can import the modules beside it."""
    enter_folder_of(file)
    file = file.absolute()
    name = file.stem if _imports_by_own_name(file) else f"{__name__}.{bytes(file).hex()}"
    spec = spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    loaded_files.add(module)
    # Cached bytecode could miss an edit that was made within the same second.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _imports_by_own_name(file: Path) -> bool:
    if "." in file.stem:
        return False
    if file.stem in sys.modules and sys.modules[file.stem] not in loaded_files:
        return False
    spec = find_spec(file.stem)
    return bool(spec and spec.origin and Path(spec.origin).resolve() == file.resolve())


class _PathNameFinder:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, hexadecimal = name.rpartition(".")
        if package != __name__:
            return None
        return spec_from_file_location(name, os.fsdecode(bytes.fromhex(hexadecimal)))


sys.meta_path.append(_PathNameFinder)


@dataclass
class _Folder:
    """A plug-in's folder, with the modules that were imported from it while it was on the path."""

    path: Path
    modules: dict[str, ModuleType] = field(default_factory=dict)
    _imported_before: set[str] = field(default_factory=set)

    def enter(self) -> None:
        self._imported_before = set(sys.modules)
        sys.path.append(str(self.path))
        sys.modules.update({n: m for n, m in self.modules.items() if n not in sys.modules})

    def leave(self) -> None:
        if str(self.path) in sys.path:
            sys.path.remove(str(self.path))
        new = {name: name.partition(".")[0] for name in sys.modules.keys() - self._imported_before}
        own = {package for name, package in new.items() if self._holds(name, package)}
        self.modules = {name: sys.modules.pop(name) for name in new if new[name] in own}

    def _holds(self, name: str, package: str) -> bool:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        home = self.path / package
        return package != "gapless" and file.startswith((f"{home}.", f"{home}{os.sep}"))


_folders: dict[Path, _Folder] = {}
_entered: list[_Folder] = []


def enter_folder_of(file: Path) -> None:
    """Make one plug-in's folder importable at a time, as two may each have a `helper.py`."""
    path = file.resolve().parent
    if _entered and _entered[0].path == path and str(path) in sys.path:
        return
    if _entered:
        _entered.pop().leave()
    if str(path) not in sys.path:
        _entered.append(_folders.setdefault(path, _Folder(path)))
        _entered[0].enter()
