"""The real data sets that ship with Gapless."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).parent / "data"


class Instance(NamedTuple):
    """A built-in data set. Its `kind` is table or records."""

    name: str
    kind: str
    size: str
    credit: str
    note: str


@cache
def list_instances() -> tuple[Instance, ...]:
    """The built-in instances. Any command takes one's name as its input."""
    with (_FOLDER / "index.csv").open(encoding="utf-8", newline="") as index:
        return tuple(Instance(**row) for row in csv.DictReader(index))


def builtin_path(name: str) -> Path | None:
    known = any(instance.name == name for instance in list_instances())
    return _FOLDER / f"{name}.csv" if known else None
