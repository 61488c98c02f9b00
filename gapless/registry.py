"""The tables of all that has a name. `gapless.register` fills them.

An entry may be a path, `module:attribute`, which is imported when it is first used. Installed
packages are loaded only once a name is missing or all names are wanted, as the search is slow.
"""

import importlib
import pkgutil
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

from gapless.core.errors import InputError, listed

SolverSide: TypeAlias = Literal["heuristic", "exact"]

BUILT_IN = "gapless.built_in"
ENTRY_POINTS = "gapless.plugins"


class Entry(NamedTuple):
    """`origin` names the module that registered it."""

    target: Any
    origin: str
    read_only: bool = False


class Catalog:
    def __init__(self, noun: str) -> None:
        self.noun = noun
        self._entries: dict[str, Entry] = {}

    def add(self, name: str, entry: Entry) -> None:
        """A module that runs again, as a notebook's cell does, may replace its own entries."""
        if entry.origin != BUILT_IN:
            importlib.import_module(BUILT_IN)
        taken_by = self._entries.get(name.lower(), entry).origin
        if taken_by != entry.origin:
            raise InputError(f"the {self.noun} {name!r} is already registered, by {taken_by}")
        self._entries[name.lower()] = entry

    def entry(self, name: str) -> Entry | None:
        importlib.import_module(BUILT_IN)
        if name.lower() not in self._entries:
            installed_plugins()
        return self._entries.get(name.lower())

    def first(self) -> str | None:
        importlib.import_module(BUILT_IN)
        return next(iter(self._entries or self), None)

    def __contains__(self, name: str) -> bool:
        return self.entry(name) is not None

    def __getitem__(self, name: str) -> Any:
        if (entry := self.entry(name)) is None:
            raise InputError(f"there is no {self.noun} {name!r}; choose from {listed(self, 30)}")
        return pkgutil.resolve_name(entry.target) if isinstance(entry.target, str) else entry.target

    def get(self, name: str, default: Any) -> Any:
        return default if self.entry(name) is None else self[name]

    def __iter__(self) -> Iterator[str]:
        installed_plugins()
        return iter(list(self._entries))

    def loaded(self) -> list[str]:
        """The names so far, without a search for installed packages."""
        importlib.import_module(BUILT_IN)
        return list(self._entries)


commands = Catalog("command")
generators = Catalog("generator")
measures = Catalog("measure")
suites = Catalog("suite")
views = Catalog("view")
examiners = Catalog("examiner")
# These have a table for each kind of problem. A side's first solver is its default.
solvers: dict[SolverSide, defaultdict[str, Catalog]] = {
    "heuristic": defaultdict(lambda: Catalog("heuristic")),
    "exact": defaultdict(lambda: Catalog("exact solver")),
}
models: defaultdict[str, Catalog] = defaultdict(lambda: Catalog("model"))


@cache
def installed_plugins() -> frozenset[str]:
    """Import the modules that installed packages name, and return their top-level packages."""
    from importlib.metadata import entry_points

    importlib.import_module(BUILT_IN)
    points = entry_points(group=ENTRY_POINTS)
    for point in points:
        try:
            importlib.import_module(point.module)
        except Exception as error:  # One broken package must not take the others with it.
            warnings.warn(f"the plug-in {point.name} cannot be loaded: {error!r}", stacklevel=2)
    return frozenset(point.module.partition(".")[0] for point in points)
