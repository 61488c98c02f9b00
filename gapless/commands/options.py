"""Declares an option once, for the command line, Python and suites.

An option's `kind` turns what a user typed or passed into a checked value. It accepts its own
output and that output's JSON form, and raises `ValueError` with what it expected.
"""

import csv
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from gapless.core.files import user_path

Kind: TypeAlias = Callable[[Any], Any]
Names: TypeAlias = str | Iterable[Any]

REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Option:
    kind: Kind
    help: str
    metavar: str
    repeatable: bool
    # Where results go or are worked out does not change them, so such options are not stored.
    output: bool


def option(
    default: Any,
    kind: Kind,
    help: str,
    metavar: str = "",
    *,
    repeatable: bool = False,
    output: bool = False,
) -> Any:
    """A dataclass field. A repeatable option's kind gets the command line's values as a tuple."""
    metavar = metavar or getattr(kind, "metavar", "")
    return field(
        default=default, metadata={"option": Option(kind, help, metavar, repeatable, output)}
    )


def flag(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("must be true or false")
    return bool(value)


def text(value: Any) -> str:
    return str(value).strip()


def names(value: Names) -> tuple[str, ...]:
    """A list, or text with commas. Quotes keep a comma inside a name, as in CSV."""
    if isinstance(value, str):
        value = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True))
    found = tuple(map(text, value)) if isinstance(value, Iterable) else (text(value),)
    if len(set(found)) < len(found):
        raise ValueError("must not name anything twice")
    return found


def orders(value: Any) -> dict[str, tuple[str, ...]]:
    """A mapping from names to values, or texts like 'size=lo,med,hi'."""
    if not isinstance(value, Mapping):
        pairs = [
            str(item).partition("=") for item in ([value] if isinstance(value, str) else value)
        ]
        if not all(sign for _, sign, _ in pairs):
            raise ValueError("must look like NAME=lo,med,hi")
        value = {name: values for name, _, values in pairs}
    return {text(name): names(values) for name, values in value.items()}


def solver_choice(value: Any) -> Any:
    """A name with any parameters after a colon, a function, or both in a mapping."""
    if not isinstance(value, Mapping):
        return value if callable(value) else text(value)
    if "name" not in value or value.keys() - {"name", "parameters"}:
        raise ValueError("must have the key 'name', and may have 'parameters'")
    return {"name": solver_choice(value["name"]), "parameters": dict(value.get("parameters", {}))}


def result_or_file(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value
    if not (path := user_path(value)).exists() or path.is_dir():
        raise ValueError("must be a file that exists")
    return path


def byte_size(value: Any) -> int:
    """Text like '500MB' or '2G'. A bare number counts gigabytes, or bytes from a million up."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])i?)?b?", text(value).lower())
    if not match or not float(match[1]):
        raise ValueError("must be a size such as 500MB or 2GB")
    amount = float(match[1])
    unit = match[2] or ("g" if amount < 1e6 else "b")
    size = int(amount * 1024 ** "bkmgt".index(unit))
    if size < 1e6:
        raise ValueError("must be 1MB or more")
    return size


@dataclass(frozen=True)
class Number:
    """A number in a closed range."""

    low: float = 0
    high: float = math.inf
    whole: bool = False

    @property
    def metavar(self) -> str:
        return "N" if self.whole else "NUMBER"

    def __call__(self, value: Any) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not self.low <= number <= self.high or (self.whole and not number.is_integer()):
            upper = f"to {self.high:.10g}" if self.high < math.inf else "up"
            raise ValueError(f"must be a {'whole ' * self.whole}number from {self.low:g} {upper}")
        return int(number) if self.whole else number


class Choice:
    """One of some words, in any letter case."""

    def __init__(self, *words: str) -> None:
        self.words = words
        self.metavar = "|".join(words)

    def __call__(self, value: Any) -> str:
        word = text(value).lower().replace("_", "-")
        if word not in self.words:
            raise ValueError(f"must be one of {', '.join(self.words)}")
        return word


class OutputFile:
    """A file to write, checked before the run so that no result is lost to a typo."""

    metavar = "FILE"

    def __init__(self, *suffixes: str) -> None:
        self.suffixes = suffixes

    def __call__(self, value: Any) -> Path:
        path = user_path(value)
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError("must be a file in a folder that exists")
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            raise ValueError(f"must end in {' or '.join(self.suffixes)}")
        return path


def output_folder(value: Any) -> Path:
    path = user_path(value)
    if not next(each for each in (path, *path.absolute().parents) if each.exists()).is_dir():
        raise ValueError("must be a folder")
    return path


picture_file = OutputFile(".png", ".svg", ".pdf")
