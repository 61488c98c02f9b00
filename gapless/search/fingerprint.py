"""Tells one problem or solver from another by its content, the same in every process.

A pickle would not do: it differs with the order of a set, and only names a user's code.
"""

import copyreg
import dataclasses
import dis
import hashlib
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib.util import find_spec
from io import BytesIO, IOBase, StringIO
from pathlib import Path
from types import (
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from gapless.core.problem import Problem
from gapless.core.source import is_ours, package_hash
from gapless.search.callables import is_installed
from gapless.search.tasks import Search

_SIMPLE = (bool, float, complex, str, bytes, type(None), range)
# These say nothing about a problem.
_WITHOUT_CONTENT = (IOBase, type(threading.Lock()), type(threading.RLock()), MemberDescriptorType)
OPAQUE = "opaque:"


class _OpaqueError(Exception):
    """An object whose content cannot be read."""


def fingerprint(value: Any, apart_from: object = None) -> str:
    """A hash of the value and all that it refers to, other than the object `apart_from`.

    What cannot be looked into equals nothing else: it gives `OPAQUE`, its type, and a random word.
    """
    hasher = _Hasher(apart_from)
    try:
        digest = hasher.of([value])
        while attributes := hasher.new_module_attributes():
            digest = hasher.of([digest, attributes])
        return digest[:32]
    except _OpaqueError as opaque:
        return f"{OPAQUE}{opaque}:{uuid.uuid4().hex}"


class _Hasher:
    def __init__(self, apart_from: object) -> None:
        # By id. Each value is kept, so that its id is not used again.
        self._seen: dict[int, tuple[str, Any]] = {id(apart_from): ("", apart_from)}
        # The user's modules that were met, and the names that the user's code has in it.
        self._modules: list[ModuleType] = []
        self._names: set[str] = set()
        self._given: set[tuple[str, str]] = set()

    def new_module_attributes(self) -> list[tuple[tuple[str, str], Any]]:
        """What the code may read from those modules. Their files do not show data they loaded."""
        named = {
            (module.__name__, name): vars(module)[name]
            for module in self._modules
            for name in self._names & vars(module).keys()
            if not name.startswith("__")
        }
        new = sorted(named.keys() - self._given)
        self._given.update(new)
        return [(key, named[key]) for key in new]

    def of(self, value: Any) -> str:
        if type(value) is int:
            return hex(value)  # Python refuses to write a long bit set in decimal.
        if type(value) in _SIMPLE:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = "circle", value
            digest = hashlib.sha256(type(value).__qualname__.encode())
            for part in self._parts(value):
                digest.update(part.encode(errors="replace") if isinstance(part, str) else part)
                digest.update(b",")
            self._seen[id(value)] = digest.hexdigest(), value
        return self._seen[id(value)][0]

    def _parts(self, value: Any) -> Iterator[str | bytes]:
        if isinstance(value, np.ndarray | np.generic):
            yield f"{value.dtype}{value.shape}"
            yield self.of(value.tolist()) if value.dtype.hasobject else value.tobytes()
        elif type(value) in (set, frozenset):
            yield from sorted(map(self.of, value))
        elif type(value) in (list, tuple):
            yield from map(self.of, value)
        elif type(value) in (dict, MappingProxyType):
            yield from (self.of(each) for pair in value.items() for each in pair)
        else:
            if isinstance(value, CodeType):
                self._names.update(value.co_names)
            elif isinstance(value, ModuleType) and _is_users(value.__name__):
                self._modules.append(value)
            yield from map(self.of, _contents(value))


def _contents(value: Any) -> list[Any]:
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, ModuleType):
        return [value.__name__, _file_hash(value.__name__)]
    if isinstance(value, type | FunctionType):
        return _definition(value)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if is_ours(type(value).__module__) and hasattr(value, "__dict__"):
        return [type(value), _stated_attributes(value)]
    if isinstance(value, MethodType | classmethod | staticmethod):
        return [value.__func__, getattr(value, "__self__", None)]
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if _is_library(type(value).__module__) and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]  # Such as a cached or a compiled function.
    if isinstance(value, _WITHOUT_CONTENT) and not isinstance(value, StringIO | BytesIO):
        return []
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # Each library has its own way to refuse.
        raise _OpaqueError(type(value).__qualname__) from None
    if isinstance(reduced, str):
        return [reduced]
    return [list(each) if isinstance(each, Iterator) else each for each in reduced]


def _definition(value: type | FunctionType) -> list[Any]:
    """A user's code counts by what it does, so that an edit elsewhere in its file is no change."""
    module = value.__module__ or ""
    if not _is_users(module):
        # Closures of one function differ only in their cells.
        return [module, value.__qualname__, _library_hash(module), _cells(value)]
    if isinstance(value, type):
        members = {
            name: member
            for name, member in vars(value).items()
            if not name.startswith(("__", "_abc_")) or isinstance(member, FunctionType)
        }
        return [value.__qualname__, value.__bases__, members]
    defaults = [value.__defaults__, value.__kwdefaults__]
    return [value.__code__, defaults, vars(value), list(_looked_up(value)), _cells(value)]


def _looked_up(function: FunctionType) -> Iterator[Any]:
    """The globals that a function reads, and the user's modules that it imports as it runs."""
    steps = list(_instructions(function.__code__))
    for place, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield function.__globals__.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            level, names = (operand.argval for operand in steps[place - 2 : place])
            with suppress(ImportError, ValueError):
                if level or _is_users_package(step.argval.partition(".")[0]):
                    yield __import__(step.argval, function.__globals__, None, names, level)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _cells(function: object) -> list[Any]:
    cells = []
    closure = function.__closure__ if isinstance(function, FunctionType) else None
    for cell in closure or ():
        with suppress(ValueError):  # It is still empty.
            cells.append(cell.cell_contents)
    return cells


def _is_users(module: str) -> bool:
    return not (is_ours(module) or _is_library(module))


def _is_users_package(name: str) -> bool:
    """It need not have been imported."""
    if is_ours(name) or name in sys.stdlib_module_names:
        return False
    spec = find_spec(name)
    return spec is not None and not is_installed(spec.origin or "")


def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module in sys.builtin_module_names or is_installed(file)


def _library_hash(module: str) -> str:
    """Gapless's own code is checked apart. A package that is built on it counts whole."""
    package = module.partition(".")[0]
    if package == "gapless":
        return ""
    return _package_hash(package) if package in _extensions() else _file_hash(module)


_package_hash = cache(package_hash)


def _extensions() -> set[str]:
    """The packages that define a problem or a search."""
    kinds: list[type] = [Problem, Search]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return {kind.__module__.partition(".")[0] for kind in kinds}


def _stated_attributes(value: Any) -> dict[str, Any]:
    """Of one of our own objects: not what it has cached, nor fields that comparisons skip."""
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    skipped = {field.name for field in fields if not field.compare}
    stated = {field.name for field in fields if field.compare}
    return {
        name: item
        for name, item in sorted(vars(value).items())
        if name in stated
        or not (name in skipped or isinstance(getattr(type(value), name, None), cached_property))
    }


@cache
def _file_hash(module: str) -> str:
    with suppress(OSError, KeyError, AttributeError, TypeError):
        return hashlib.sha256(Path(vars(sys.modules[module])["__file__"]).read_bytes()).hexdigest()
    return ""
