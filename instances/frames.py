"""Named columns of labels: what every tabular input becomes before it is a table or records."""

import array as growing
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.data import (
    BLANKS,
    MISSING,
    Blank,
    Bools,
    Codes,
    Column,
    Floats,
    Ints,
    Label,
    find,
)
from gapless.core.errors import InputError, listed
from gapless.core.polling import poll
from gapless.instances.labels import as_label, exact_values, widened
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.numbers import all_numbers

# A look at this many rows shows what a column holds.
HEAD_ROWS = 1000


class Body(NamedTuple):
    """Some columns of a frame, with the rows' numbers and weights, and notes on reading them."""

    columns: list[Column]
    lines: Ints
    weights: Floats | None
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Frame:
    """Columns that are not read until they are asked for, by `read(places, head)`.

    `header` holds their labels. `index` gives the rows', if they come apart from the cells.
    `separator` is None unless the cells were typed into a file. A bare grid is not `labelled`.
    `typed(lines)` gives each column's cells on those lines as they stand in a file.
    """

    names: list[str]
    header: Column
    read: Callable[[Sequence[int], bool], Body]
    index: Callable[[], Column] | None = None
    separator: str | None = None
    labelled: bool = True
    notes: list[str] = field(default_factory=list)
    typed: Callable[[Ints], list[Sequence[Any]]] | None = None

    def body(self, places: Sequence[int]) -> Body:
        body = self.read(places, False)
        self.notes.extend(note for note in body.notes if note not in self.notes)
        return body

    def head(self, places: Sequence[int]) -> list[Column]:
        """Some columns on the first rows only."""
        return self.read(places, True).columns if places else []

    @cached_property
    def columns(self) -> list[Column]:
        return self.body(range(len(self.names))).columns

    def cells(self, body: Body) -> tuple[list[str], list[Sequence[Any]]]:
        """The names and cells of all columns on a body's rows, for writing them out again."""
        cells: list[Sequence[Any]]
        cells = self.typed(body.lines) if self.typed else [*map(cells_in, self.columns)]
        if body.weights is None:
            return self.names, cells
        return [*self.names, "weight"], [*cells, body.weights.tolist()]


def frame_of_series(labels: Any, length: int, series: Callable[[int, slice], Any]) -> Frame:
    """A frame of columns with these labels. `series(place, rows)` gives the values of one."""
    if not length or not len(labels):
        raise InputError("the input is empty")
    names = [str(as_label(label)) for label in labels]

    def read(places: Sequence[int], head: bool) -> Body:
        rows = min(length, HEAD_ROWS) if head else length
        check_size(rows * len(places), MAX_CELLS, "cells")
        return Body([column(place, head) for place in places], np.arange(rows), None, [])

    def column(place: int, head: bool) -> Column:
        poll()
        values = series(place, slice(HEAD_ROWS if head else None))
        try:
            return column_of(names[place], values)
        except TypeError as error:
            if head:  # The column may never be used.
                return column_of(names[place], list(map(str, values)))
            raise InputError(
                f"the cells of {names[place]!r} must be labels or numbers: {error}"
            ) from None

    title = as_label(tuple(filter(None, getattr(labels, "names", ()))))
    return Frame(names, column_of(str(title), labels), read)


def frame_of_columns(
    columns: Sequence[Column], lines: Ints, weights: Floats | None, notes: list[str]
) -> Frame:
    names = [column.name for column in columns]

    def read(places: Sequence[int], head: bool) -> Body:
        return Body([columns[place] for place in places], lines, weights, [])

    return Frame(names, column_of("", names), read, notes=notes)


class Numbering:
    """Numbers cells by their label, in order of appearance, with 0 for blank."""

    def __init__(self) -> None:
        self._spellings: defaultdict[Any, int] = defaultdict(count().__next__)
        self._labels: defaultdict[Label, int] = defaultdict(count().__next__)
        self._cleaned = growing.array("i")
        self.codes([""])

    @property
    def labels(self) -> list[Label]:
        return list(self._labels)

    def codes(self, cells: Iterable[Any]) -> Codes:
        """Each spelling is cleaned only once."""
        spelled = np.fromiter(map(self._spellings.__getitem__, cells), dtype=np.int32)
        new = [*islice(reversed(self._spellings), len(self._spellings) - len(self._cleaned))]
        self._cleaned.extend(map(self._labels.__getitem__, map(as_label, reversed(new))))
        return np.frombuffer(self._cleaned, dtype=np.int32)[spelled]


def intern(cells: Iterable[Any]) -> tuple[Codes, list[Label]]:
    """The cells' codes, and the label of each code."""
    numbering = Numbering()
    return numbering.codes(cells), numbering.labels


def column_of(name: str, values: Any) -> Column:
    """A column from a list, an array, or a series of pandas, polars or Arrow."""
    if hasattr(values, "to_physical"):
        return _polars_column(name, values)
    if hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
        values = values.array.__arrow_array__()
    if hasattr(values, "null_count"):
        values = values.to_pandas(integer_object_nulls=True)
    kind = getattr(values, "dtype", None)
    if getattr(kind, "ordered", False):
        categorical = values.array if hasattr(values, "array") else values
        merged, labels = intern([*exact_values(categorical.categories), None])
        return build_column(name, merged[categorical.codes], labels, ordered=True)
    if getattr(kind, "kind", "O") in "biuf" and not np.ma.is_masked(values):
        array = np.asarray(values)
        if _are_plain_numbers(array, kind):
            distinct, codes = _distinct_numbers(array)
            distinct = widened(distinct)
            labels = distinct.tolist()
            if np.isnan(distinct[-1:]).any():
                labels[-1] = Blank(MISSING)
            return Column(name, tuple(labels), False, distinct.astype(float), codes=codes)
    if hasattr(values, "factorize"):
        codes, distinct = values.factorize(use_na_sentinel=False)
        merged, labels = intern(exact_values(distinct))
        return build_column(name, merged[codes], labels)
    return build_column(name, *intern(exact_values(values)))


def _polars_column(name: str, series: Any) -> Column:
    """Its `to_pandas` would need pyarrow, and turn integers beside a null into floats."""
    import polars as pl

    kind = series.dtype
    if kind.is_nested() or kind in (pl.Object, pl.Null):
        return column_of(name, series.to_list())
    if kind.is_float() or (kind in (pl.Int8, pl.Int32, pl.Int64) and not series.has_nulls()):
        return column_of(name, series.to_numpy())
    if ordered := kind == pl.Enum:
        distinct = kind.categories.clone().extend_constant(None, 1)
        codes = series.to_physical().cast(pl.Int32).fill_null(len(distinct) - 1)
    else:
        series = series.cast(pl.String) if kind == pl.Categorical else series
        distinct = series.unique(maintain_order=True)
        codes = series.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int32)
    # Python's datetime has no nanoseconds, and NumPy's no time zone.
    zoneless = kind == pl.Datetime and kind.time_zone is None
    merged, labels = intern(distinct.to_numpy() if zoneless else distinct.to_list())
    return build_column(name, merged[codes.to_numpy()], labels, ordered)


def build_column(name: str, codes: Codes, labels: Sequence[Label], ordered: bool = False) -> Column:
    """Keep the labels that occur, in their given order; but numbers sort, and missing is last."""
    occurring = np.flatnonzero(np.bincount(codes, minlength=len(labels))).tolist()
    marks = {*BLANKS, MISSING}
    absent = [code for code in occurring if labels[code] in marks]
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
    # A column of a few categories shows them all early, which spares most of the work.
    if (top := int(codes.max())) < max(HEAD_ROWS, len(codes)):
        early = np.array([*dict.fromkeys(codes[:HEAD_ROWS].tolist())], dtype=np.int32)
        place_of = np.full(top + 1, -1, dtype=np.int32)
        place_of[early] = np.arange(len(early))
        if (found := place_of.take(codes)).min() >= 0:
            return early, found
    distinct, places = _distinct_numbers(codes)
    first = np.full(len(distinct), len(codes))
    np.minimum.at(first, places, np.arange(len(codes)))
    appearing = np.argsort(first)
    return distinct[appearing], np.argsort(appearing).astype(np.int32)[places]


def blank_cells(column: Column) -> Bools:
    return np.array([isinstance(value, Blank) for value in column.values])[column.codes]


def cells_in(column: Column) -> list[Label]:
    """Each row's label, with the blank ones blank again."""
    values = ["" if isinstance(value, Blank) else value for value in column.values]
    return [values[code] for code in column.codes.tolist()]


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


def _are_plain_numbers(array: NDArray[Any], declared: Any) -> bool:
    """Floats may have gaps. Whole numbers with gaps become floats, which would round long ones."""
    if array.dtype.kind not in "biuf":
        return False
    finite = np.isfinite(array)
    return bool(
        finite.all() or (declared.kind == "f" and finite.any() and not np.isinf(array).any())
    )


def _distinct_numbers(array: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """As `np.unique` with its inverse, but without sorting when the numbers are small and whole."""
    if array.dtype.kind != "f" and array.size and array.min() >= 0 and array.max() <= array.size:
        small = array.astype(np.intp)
        occurs = np.bincount(small) > 0
        places = occurs.cumsum(dtype=np.int32) - 1
        return np.flatnonzero(occurs).astype(array.dtype), places[small]
    distinct, codes = np.unique(array, return_inverse=True)
    return distinct, codes.astype(np.int32)
