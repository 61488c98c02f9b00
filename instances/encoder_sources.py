"""Finds a model's columns in new data: by name wherever the data has names."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gapless.core.data import Column, Records
from gapless.core.errors import InputError, listed
from gapless.instances.labels import as_label


def named_columns(data: Any) -> list[tuple[Any, Any]] | None:
    """The names and cells of a frame's columns, or None for data without names."""
    if isinstance(data, Records):
        return [(column.name, column) for column in data.attributes]
    if hasattr(data, "get_columns"):
        return [(series.name, series) for series in data.get_columns()]
    if hasattr(data, "column_names"):
        return list(zip(data.column_names, data.columns, strict=True))
    if fields := getattr(getattr(data, "dtype", None), "names", None):
        return [(name, data[name]) for name in fields]
    return list(data.items()) if hasattr(data, "items") else None


def is_categorical(cells: Any) -> bool:
    return hasattr(getattr(cells, "dtype", None), "categories") or is_unordered_categorical(cells)


def is_unordered_categorical(cells: Any) -> bool:
    """Whether a series of pandas, Arrow or polars is declared to hold mere labels."""
    kind = getattr(cells, "dtype" if hasattr(cells, "dtype") else "type", None)
    kind = getattr(kind, "pyarrow_dtype", kind)
    return getattr(kind, "ordered", None) is False or type(kind).__name__ == "Categorical"


def cells_of(data: Any, names: Sequence[str], used: Iterable[int]) -> tuple[dict[int, Any], int]:
    """The cells of the attributes in use, by their index in `names`, and the number of rows."""
    pairs = named_columns(data)
    if pairs is None:
        rows = np.atleast_2d(data if isinstance(data, np.ndarray) else np.asarray(data, object))
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise InputError(f"give a DataFrame, or rows with a value for each of {listed(names)}")
        return {index: rows[:, index] for index in used}, len(rows)
    columns = {_clean(name): _as_sequence(cells) for name, cells in pairs}
    length = len(data) if isinstance(data, Records) else max(map(len, columns.values()), default=0)
    chosen = {}
    for index in used:
        name = names[index]
        if _clean(name) not in columns:
            raise InputError(f"the data has no column {name!r}, only {listed(columns)}")
        chosen[index] = cells = columns[_clean(name)]
        if not isinstance(cells, Column) and len(cells) != length:
            raise InputError(f"the column {name!r} has {len(cells)} of {length} values")
    return chosen, length


def _clean(name: Any) -> str:
    return str(as_label(name))


def _as_sequence(cells: Any) -> Any:
    """One row may be given as a value for each name."""
    is_single = isinstance(cells, str | bytes) or not hasattr(cells, "__len__")
    return [cells] if is_single and not isinstance(cells, Column) else cells
