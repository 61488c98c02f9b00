"""The data that readers produce and problems are posed on."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gapless.core.errors import InputError, listed

# Labels from files are text, as typed. Python's numbers stay numbers.
Label: TypeAlias = str | int | float | bool
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Bools: TypeAlias = NDArray[np.bool_]
Words: TypeAlias = NDArray[np.uint64]

MISSING = "missing"
# How files mark a missing value, and how Python and pandas print one.
BLANKS = ("", "?")
_PRINTED_BLANKS = ("None", "nan", "<NA>", "NaT")
# Words that stand for a missing value among numbers or dates. Among other text they are labels.
NOT_AVAILABLE = frozenset(
    {"NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "null", ".", *_PRINTED_BLANKS}
)


class Blank(str):
    """The label of cells that were blank, unlike that of cells where a user typed the word."""


class Encoding(NamedTuple):
    """How new cells become a variable's values, beyond matching its labels.

    `notation` says how its measurements are written: with a decimal 'point' or 'comma', or as a
    'date' or 'time'. With `cuts`, its values are the intervals between them. If it is `pooled`, its
    last value stands for all that are not listed.
    """

    notation: str | None = None
    cuts: tuple[float, ...] | None = None
    pooled: bool = False


@dataclass(frozen=True, eq=False)
class Variable:
    """A categorical variable: its values in their order, never sorted as text.

    `ordered` is true when the user declared the order, with `order` or an ordered categorical.
    `numbers` holds the values as numbers (NaN for the missing one) when they all are numbers.
    """

    name: str
    values: tuple[Label, ...]
    ordered: bool = False
    numbers: Floats | None = None
    encoding: Encoding = field(default_factory=Encoding)

    @cached_property
    def missing(self) -> int | None:
        """The index of the missing category, if there is one."""
        return self.values.index(MISSING) if MISSING in self.values else None

    def without_codes(self) -> "Variable":
        """What a model keeps of a column, so that it does not carry its training rows."""
        return Variable(self.name, self.values, self.ordered, self.numbers, self.encoding)

    @cached_property
    def codes_by_label(self) -> dict[Label, int]:
        return {value: code for code, value in enumerate(self.values)}

    def code_of(self, label: object) -> int:
        """A new label's code, or -1. A file's '1' also matches a DataFrame's 1 and 1.0.

        A blank and a word such as NA stand in for each other, as libraries turn one into the other.
        """
        text = str(label).strip()
        keys: list[object] = [] if isinstance(label, Blank) else [label, text, _as_number(text)]
        if isinstance(label, Blank) or text in BLANKS or text in NOT_AVAILABLE:
            keys += ["?", MISSING, *sorted(NOT_AVAILABLE - {"."})]
        return next((self._codes[key] for key in keys if key in self._codes), -1)

    @cached_property
    def _codes(self) -> dict[object, int]:
        spellings = (_as_number, str, lambda value: value)
        return {spell(value): code for spell in spellings for code, value in enumerate(self.values)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Column(Variable):
    """A variable with each record's value, as an index into `values`. Every value occurs."""

    codes: Codes


@dataclass(frozen=True, eq=False)
class Records:
    """Examples over categorical attributes. `lines` numbers them as the user sees them."""

    attributes: tuple[Column, ...]
    target: Column | None
    lines: Ints
    weights: Floats | None = None
    notes: list[str] = field(default_factory=list)
    weight_name: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.attributes]

    def codes(self) -> Codes:
        """The attributes' codes, one row a record."""
        return np.stack([column.codes for column in self.attributes], axis=1)


@dataclass(frozen=True, eq=False)
class Table:
    """A contingency table of finite, non-negative counts. Rows and columns may be all zero."""

    counts: Floats
    rows: Variable
    cols: Variable
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Graph:
    """A simple graph. `edges` lists each edge once, as vertex indices with the lower first."""

    vertices: tuple[Label, ...]
    edges: Codes
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Baskets:
    """Sparse 0/1 data: row r holds `items[starts[r]:starts[r + 1]]`, each once, ascending."""

    names: tuple[str, ...]
    starts: Ints
    items: Codes
    weights: Floats | None = None
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.starts) - 1


def find(wanted: object, labels: Sequence[Label], kind: str) -> int:
    """The index of the label that a user typed. Case and hyphens count only where they must."""
    text = str(wanted).strip()
    texts = [str(label) for label in labels]
    if text in texts:
        return texts.index(text)
    alike = [index for index, other in enumerate(texts) if _folded(other) == _folded(text)]
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"there is no {kind} {text!r}; choose from {listed(texts)}")


def _folded(text: str) -> str:
    return re.sub(r"(?<=\w)[ _-](?=\w)", " ", unicodedata.normalize("NFC", text).casefold())


def _as_number(label: Label) -> Label:
    try:
        # Floats cannot tell long identifiers apart.
        return float(label) if abs(float(label)) < 2**53 else label
    except (ValueError, OverflowError):
        return label
