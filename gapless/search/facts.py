"""What tasks have learned for each other.

A turn sees the facts that were merged before it was ordered, and no later ones, however long it
waited for a worker. That is what lets a parallel run repeat.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Mapping
from typing import Any


class Facts:
    """A log that only grows. Its length at some moment is a version."""

    def __init__(self) -> None:
        self.log: list[tuple[Hashable, Any]] = []
        self.places: dict[Hashable, list[int]] = {}

    def add(self, key: Hashable, value: Any) -> None:
        self.log.append((key, value))
        self.places.setdefault(key, []).append(len(self.log) - 1)

    def latest(self) -> "Known":
        return Known(self, len(self.log))


class Known(Mapping[Hashable, Any]):
    """One version of the facts, under those that the present turn has `learned`."""

    def __init__(self, facts: Facts, version: int) -> None:
        self._facts, self._version = facts, version
        self.learned: dict[Hashable, Any] = {}

    def __getitem__(self, key: Hashable) -> Any:
        if key in self.learned:
            return self.learned[key]
        places = self._facts.places.get(key, ())
        if not (earlier := bisect_left(places, self._version)):
            raise KeyError(key)
        return self._facts.log[places[earlier - 1]][1]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(dict(self._facts.log[: self._version]) | self.learned)

    def __len__(self) -> int:
        return sum(1 for _ in self)
