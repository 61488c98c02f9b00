"""Named columns of labels: what every tabular input becomes before it is a table or records."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.instances.numbers import all_numbers
from gapless.problems.data import BLANKS, MISSING, Blank, Codes, Column, Ints, Label, Variable, find
from gapless.problems.errors import InputError, listed


@dataclass(frozen=True, eq=False)
class Frame:
    """`header` holds the columns' labels and `index` the rows', if they come apart from the cells.

    `separator` is None unless the cells were typed into a file. A bare grid is not `labelled`.
    """

    columns: list[Column]
    header: Column
    lines: Ints
    index: Column | None = None
    separator: str | None = None
    labelled: bool = True
    notes: list[str] = field(default_factory=list)


def as_label(value: Any) -> Label:
    """A cell as a label that JSON can hold. Every kind of missing value becomes blank."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip().strip("\0\ufeff")
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, tuple):
        return " / ".join(filter(None, (str(as_label(part)) for part in value)))
    return "" if value is None or str(value) in ("nan", "<NA>", "NaT") else str(value)


def intern(cells: Iterable[Any]) -> tuple[Codes, list[Label]]:
    """Number cells by their label, in order of appearance. Each spelling is cleaned only once."""
    spellings: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(spellings.__getitem__, cells), dtype=np.int32)
    labels: defaultdict[Label, int] = defaultdict(count().__next__)
    cleaned = np.array([labels[as_label(spelling)] for spelling in spellings], dtype=np.int32)
    return cleaned[codes], list(labels)


def column_of(name: str, values: Any) -> Column:
    """A column from a list, an array, or a pandas Series or Index."""
    if getattr(getattr(values, "dtype", None), "ordered", False):
        categorical = values.array if hasattr(values, "array") else values
        merged, labels = intern([*categorical.categories, None])
        return build_column(name, merged[categorical.codes], labels, ordered=True)
    if getattr(values, "dtype", None) is not None and getattr(values.dtype, "kind", "O") in "biuf":
        array = np.asarray(values)
        if array.dtype.kind in "biuf" and np.isfinite(array).all():
            distinct, codes = _distinct_numbers(array)
            return Column(
                name, tuple(distinct.tolist()), False, distinct.astype(float), codes=codes
            )
    if hasattr(values, "factorize"):
        codes, distinct = values.factorize(use_na_sentinel=False)
        merged, labels = intern(distinct)
        return build_column(name, merged[codes], labels)
    return build_column(name, *intern(values.tolist() if hasattr(values, "tolist") else values))


def build_column(name: str, codes: Codes, labels: Sequence[Label], ordered: bool = False) -> Column:
    """Keep the labels that occur, in their given order; but numbers sort, and missing is last."""
    occurring = np.flatnonzero(np.bincount(codes, minlength=len(labels))).tolist()
    absent = [code for code in occurring if labels[code] in (*BLANKS, MISSING)]
    typed = [c for c in absent if labels[c] == MISSING and not isinstance(labels[c], Blank)]
    # The typed word can stand for the missing category, unless blanks are there as well.
    both = 0 < len(typed) < len(absent)
    known = [code for code in occurring if code not in absent or (both and code in typed)]
    numbers = all_numbers([labels[code] for code in known]) if known else None
    if numbers is not None and not ordered:
        rising = np.argsort(numbers, kind="stable")
        known, numbers = [known[place] for place in rising], numbers[rising]
    values = tuple(labels[code] for code in known)
    if len(known) < len(occurring):
        values += (Blank("?") if both else MISSING if typed else Blank(MISSING),)
        numbers = None if numbers is None else np.append(numbers, np.nan)
    renumbered = np.full(len(labels), len(known), dtype=np.int32)
    renumbered[known] = np.arange(len(known))
    return Column(name, values, ordered, numbers, codes=renumbered[codes])


def in_order_of_appearance(codes: Codes) -> tuple[Codes, Codes]:
    """The distinct codes as they first appear, and each cell's place among them."""
    distinct, places = _distinct_numbers(codes)
    first = np.full(len(distinct), len(codes))
    np.minimum.at(first, places, np.arange(len(codes)))
    appearing = np.argsort(first)
    return distinct[appearing], np.argsort(appearing).astype(np.int32)[places]


def rows_of(column: Column, rows: NDArray[Any]) -> Column:
    """The column on some rows only."""
    return build_column(column.name, column.codes[rows], column.values, column.ordered)


def with_order(column: Column, order: Sequence[str]) -> Column:
    """Put the values in the user's order, which may name more values than occur."""
    rank = []
    for value in column.values:
        try:
            rank.append(find(value, order, "value"))
        except InputError:
            if value != MISSING and not isinstance(value, Blank):
                raise InputError(
                    f"--order for {column.name!r} leaves out {value!r}; "
                    f"its values are {listed(column.values)}"
                ) from None
            rank.append(len(order))
    rising = np.argsort(rank, kind="stable")
    return replace(
        column,
        values=tuple(column.values[code] for code in rising),
        ordered=True,
        numbers=None if column.numbers is None else column.numbers[rising],
        codes=np.argsort(rising).astype(np.int32)[column.codes],
    )


def encode(variable: Variable, values: Any) -> Codes:
    """New values as codes of a known variable, with -1 for those that it never had."""
    column = column_of(variable.name, values)
    codes = [variable.code_of(value) for value in column.values]
    return np.array(codes, dtype=np.int32)[column.codes]


def _distinct_numbers(array: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """As `np.unique` with its inverse, but without sorting when the numbers are small and whole."""
    if array.dtype.kind != "f" and array.size and array.min() >= 0 and array.max() <= array.size:
        small = array.astype(np.intp)
        occurs = np.bincount(small) > 0
        places = occurs.cumsum(dtype=np.int32) - 1
        return np.flatnonzero(occurs).astype(array.dtype), places[small]
    distinct, codes = np.unique(array, return_inverse=True)
    return distinct, codes.astype(np.int32)
