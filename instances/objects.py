"""Python's own containers as inputs: arrays, DataFrames, sparse matrices and networkx graphs."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from gapless.core.data import Baskets, Column, Graph
from gapless.core.errors import InputError
from gapless.instances.frames import Frame, cells_in, column_of, frame_of_series
from gapless.instances.graphs import simple_graph
from gapless.instances.labels import as_label, exact_values
from gapless.instances.limits import MAX_CELLS, check_size


def read_object(source: Any, dense: bool = False) -> Frame | Graph | Baskets:
    """Containers are told by what their type can do, so that their libraries need no importing.

    A sparse array of 0 and 1 gives baskets, unless it is wanted `dense`.
    """
    kind = type(source)
    if hasattr(kind, "is_multigraph"):
        return _graph(source)
    if hasattr(kind, "tocsr"):
        return _sparse(source, dense)
    if hasattr(kind, "collect_schema") and hasattr(kind, "collect"):
        return read_object(source.collect())
    if hasattr(kind, "get_columns"):
        return frame_of_series(
            source.columns, len(source), lambda p, rows: source.to_series(p)[rows]
        )
    if hasattr(kind, "column_names") and hasattr(kind, "schema"):
        return frame_of_arrow(
            source.schema, len(source), lambda names, rows: source.select(names)[rows]
        )
    if hasattr(kind, "to_physical"):
        return read_object(source.to_frame())
    if hasattr(kind, "to_pandas"):
        source = source.to_pandas()
    if isinstance(source, Mapping) or getattr(getattr(source, "dtype", None), "names", None):
        source = _dataframe(source)
    if hasattr(source, "iloc"):
        return _frame_of_dataframe(source.to_frame() if source.ndim == 1 else source)
    return _frame_of_array(source)


def rows_of_object(source: Any) -> list[Sequence[Any]] | None:
    """The rows of a container of baskets or edges; None if it is a 0/1 matrix or a graph."""
    if hasattr(type(source), "tocsr") or hasattr(type(source), "is_multigraph"):
        return None
    if len(getattr(source, "shape", ())) == 2:
        frame = read_object(source)
        assert isinstance(frame, Frame)
        if all(set(column.values) <= {0, 1} for column in frame.columns):
            return None
        return list(zip(*map(cells_in, frame.columns), strict=True))
    rows = source.values() if isinstance(source, Mapping) else source
    rows = rows.to_list() if hasattr(rows, "to_list") else rows
    if not isinstance(rows, Iterable):
        raise InputError(
            f"baskets and edges come as a list of lists, not as {type(source).__name__}"
        )
    return [_cells(row) for row in rows]


def _cells(row: Any) -> Sequence[Any]:
    if isinstance(row, list | tuple):
        return row
    if isinstance(row, str | bytes) or not isinstance(row, Iterable):
        raise InputError(f"each basket or edge must be a list, not {row!r:.40}")
    # A set's own order changes from run to run.
    return sorted(row, key=str) if isinstance(row, Set) else list(exact_values(row))


def _frame_of_dataframe(table: Any) -> Frame:
    views = [series for _, series in table.items()]
    frame = frame_of_series(
        table.columns, len(table), lambda p, rows: views[p].iloc[rows] if rows.stop else views[p]
    )
    return replace(frame, index=lambda: index_of(table))


def index_of(table: Any) -> Column:
    return column_of(str(as_label(tuple(filter(None, table.index.names)))), table.index)


def _dataframe(columns: Any) -> Any:
    import pandas as pd

    if isinstance(columns, Mapping):
        # pandas would turn integers beside None into floats.
        columns = {
            name: np.array(values, dtype=object)
            if isinstance(values, list) and any(v is None for v in values)
            else values
            for name, values in columns.items()
        }
    try:
        return pd.DataFrame(columns)
    except ValueError as error:
        raise InputError(f"the columns do not make a table: {error}") from None


def _frame_of_array(source: Any) -> Frame:
    if np.ma.is_masked(source):
        source = source.tolist()
    # As objects, the numbers in a list are not turned into text by the text beside them.
    array = np.asarray(source, dtype=None if isinstance(source, np.ndarray) else object)
    if array.ndim != 2:
        raise InputError(
            "the input must be a path, a built-in name, a DataFrame or rows of equal length, "
            f"not this {type(source).__name__} of shape {array.shape}; "
            'for lists of items, say format="baskets"'
        )
    by_column = np.asfortranarray(array).T
    frame = frame_of_series(
        np.arange(len(by_column)), len(array), lambda p, rows: by_column[p, rows]
    )
    return replace(frame, labelled=False)


def _sparse(source: Any, dense: bool) -> Frame | Baskets:
    if source.ndim != 2 or 0 in source.shape:
        raise InputError(f"a sparse array needs rows and columns, not the shape {source.shape}")
    check_size(max(*source.shape, source.nnz), MAX_CELLS, "rows, columns or entries")
    matrix = source.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if dense or not (matrix.data == 1).all():
        check_size(matrix.shape[0] * matrix.shape[1], MAX_CELLS, "cells")
        return _frame_of_array(matrix.toarray())
    names = tuple(map(str, range(matrix.shape[1])))
    return Baskets(names, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32))


def _graph(source: Any) -> Graph:
    places = {node: place for place, node in enumerate(source.nodes)}
    labels = tuple(node if isinstance(node, str) else as_label(node) for node in places)
    if len(set(labels)) < len(labels):
        raise InputError("two vertices of the graph have the same label")
    edges = np.array([(places[u], places[v]) for u, v in source.edges()], dtype=np.int64)
    return simple_graph(labels, edges.reshape(-1, 2), [])


def frame_of_arrow(schema: Any, length: int, table_of: Any) -> Frame:
    """`table_of(names, rows)` gives an Arrow table of some columns, on all or the first rows."""
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in stored if isinstance(name, str)]
    fields = [name for name in schema.names if name not in index]
    labels = schema.empty_table().to_pandas().columns if stored else fields

    frame = frame_of_series(labels, length, lambda p, rows: table_of([fields[p]], rows).column(0))
    if not stored:
        return frame
    return replace(frame, index=lambda: index_of(table_of(index, slice(None)).to_pandas()))
