"""Sends a Python callable to a worker with the user's own code, and on to its child processes.

A function that arrives by value belongs to no module that can be imported, so `multiprocessing`
could not pickle it. It goes to a child as a place in the same pickle instead. Like the functions
of a module, those of one pickle then share their globals, which a pool's initializer relies on.
"""

import io
import os
import pickle
import site
import sys
import sysconfig
from contextlib import ExitStack
from functools import cache, cached_property
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import FunctionType
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import cloudpickle

from gapless.core.source import is_ours

# Not all of `sys.prefix`, which may hold a user's code too: /usr/src/app, or a project as its venv.
INSTALLED = (
    *map(sysconfig.get_path, ("stdlib", "platstdlib", "scripts")),
    *(folder for folder in site.getsitepackages() if folder not in site.PREFIXES),
    site.getusersitepackages(),
)
_INSTALLED_PREFIXES = tuple(f"{folder}{os.sep}" for folder in INSTALLED)

# For each function and class that arrived by value, by its id: the pickle, and its place there.
_places: dict[int, tuple[Path, int]] = {}


def is_installed(file: str) -> bool:
    return file.startswith(_INSTALLED_PREFIXES)


class _ListingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.by_value: list[object] = []

    def reducer_override(self, item: object) -> Any:
        if isinstance(item, cached_property):  # Before Python 3.12 it holds a lock.
            return cached_property, (item.func,), {"attrname": item.attrname}
        reduced = super().reducer_override(item)
        if reduced is not NotImplemented and isinstance(item, FunctionType | type):
            self.by_value.append(item)
        return reduced


class Wire:
    """Pickles messages between two processes, of which one has the user's code from the other.

    Such a class goes as its place among the definitions, so that it stays one class on each side.
    """

    # A worker may be a thread of the sender. Unpickling there would rewrite the user's classes.
    _sent: ClassVar[WeakValueDictionary[bytes, "Wire"]] = WeakValueDictionary()

    def __init__(self, value: Any, definitions: list[object]) -> None:
        self.value, self._definitions = value, definitions
        self._places = {id(item): place for place, item in enumerate(definitions)}

    @classmethod
    def packing(cls, value: Any) -> tuple[bytes, "Wire"]:
        """A value with the user's code, and this end of the wire."""
        pickled, definitions = _pickled_with_definitions(value)
        wire = cls(value, definitions)
        if definitions:
            cls._sent[pickled] = wire
        return pickled, wire

    @classmethod
    def unpacking(cls, pickled: bytes) -> "Wire":
        """The other end, which has the `value`."""
        return cls._sent.get(pickled) or cls(*pickle.loads(pickled))

    def dumps(self, message: Any) -> bytes:
        if not self._places:
            return pickle.dumps(message)
        with io.BytesIO() as file:
            _PlacingPickler(file, self._places).dump(message)
            return file.getvalue()

    def loads(self, pickled: bytes) -> Any:
        return _PlacingUnpickler(io.BytesIO(pickled), self._definitions).load()


class _PlacingPickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, places: dict[int, int]) -> None:
        super().__init__(file)
        self._places = places

    def persistent_id(self, item: object) -> int | None:
        return self._places.get(id(item))


class _PlacingUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, definitions: list[object]) -> None:
        super().__init__(file)
        self._definitions = definitions

    def persistent_load(self, place: int) -> object:
        return self._definitions[place]


def pickle_by_value(function: Any) -> bytes:
    """Pickle the user's own code, not references to modules that a worker may lack."""
    return _pickled_with_definitions(function)[0]


def _pickled_with_definitions(function: Any) -> tuple[bytes, list[object]]:
    own = [
        module
        for name, module in list(sys.modules.items())
        if name == getattr(module, "__name__", None)
        and not is_ours(name)
        and (file_name := vars(module).get("__file__"))
        and not is_installed(file_name)
        and name not in cloudpickle.cloudpickle.list_registry_pickle_by_value()
    ]
    with ExitStack() as registered, io.BytesIO() as file:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler = _ListingPickler(file)
        # The list fills while the function is pickled, and is pickled after it.
        pickler.dump((function, pickler.by_value))
        return file.getvalue(), pickler.by_value


def load(file: Path) -> Any:
    """The callable in a pickle. Call it only in a worker, as it changes `multiprocessing`."""
    return _contents(file)[0]


@cache
def _contents(file: Path) -> tuple[Any, list[object]]:
    function, definitions = pickle.loads(file.read_bytes())
    _places.update({id(item): (file, place) for place, item in enumerate(definitions)})
    ForkingPickler.reducer_override = _reduce_to_place  # type: ignore[method-assign, assignment]
    return function, definitions


def _reduce_to_place(pickler: ForkingPickler, item: object) -> Any:
    return (_definition, _places[id(item)]) if id(item) in _places else NotImplemented


def _definition(file: Path, place: int) -> object:
    return _contents(file)[1][place]
