"""Python's own containers as inputs: arrays, DataFrames, sparse matrices and networkx graphs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gapless.instances.frames import Frame, column_of
from gapless.instances.graphs import simple_graph
from gapless.instances.labels import as_label
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.problems.data import Baskets, Graph
from gapless.problems.errors import InputError


def read_object(source: Any) -> Frame | Graph | Baskets:
    """Containers are told by what they can do, so that their libraries need no importing."""
    if hasattr(type(source), "is_multigraph"):
        return _graph(source)
    if hasattr(source, "tocsr"):
        return _sparse(source)
    if hasattr(source, "get_columns"):
        _check_shape(source.shape)
        columns = [column_of(str(as_label(c.name)), c) for c in source.get_columns()]
        return Frame(columns, column_of("", source.columns), np.arange(len(source)))
    if hasattr(source, "column_names"):
        source = source.to_pandas(integer_object_nulls=True)
    if isinstance(source, Mapping) or getattr(getattr(source, "dtype", None), "names", None):
        import pandas as pd

        try:
            source = pd.DataFrame(source)
        except ValueError as error:
            raise InputError(f"the columns do not make a table: {error}") from None
    if hasattr(source, "iloc"):
        return frame_of_dataframe(source.to_frame() if source.ndim == 1 else source)
    return _frame_of_array(source)


def frame_of_dataframe(table: Any) -> Frame:
    _check_shape(table.shape)
    header = column_of(str(as_label(tuple(filter(None, table.columns.names)))), table.columns)
    index = column_of(str(as_label(tuple(filter(None, table.index.names)))), table.index)
    try:
        columns = [column_of(str(as_label(name)), values) for name, values in table.items()]
    except TypeError as error:
        raise InputError(f"cells must be labels or numbers: {error}") from None
    # Row numbers are no labels if a column of text can serve.
    numbered = not index.name and table.index.dtype.kind in "iu" and columns[0].numbers is None
    return Frame(columns, header, np.arange(len(table)), None if numbered else index)


def _frame_of_array(source: Any) -> Frame:
    if np.ma.is_masked(source):
        source = source.tolist()
    # As objects, the numbers in a list are not turned into text by the text beside them.
    array = np.asarray(source, dtype=None if isinstance(source, np.ndarray) else object)
    if array.ndim != 2:
        raise InputError(
            "the input must be a path, a built-in name, a DataFrame or rows of equal length, "
            f"not this {type(source).__name__} of shape {array.shape}"
        )
    _check_shape(array.shape)
    by_column = np.asfortranarray(array).T
    try:
        columns = [column_of(str(place), values) for place, values in enumerate(by_column)]
    except TypeError as error:
        raise InputError(f"cells must be labels or numbers: {error}") from None
    header = column_of("", np.arange(len(columns)))
    return Frame(columns, header, np.arange(len(array)), labelled=False)


def _check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InputError("the input is empty")
    check_size(shape[0] * shape[1], MAX_CELLS, "cells")


def _sparse(source: Any) -> Frame | Baskets:
    if source.ndim != 2 or 0 in source.shape:
        raise InputError(f"a sparse array needs rows and columns, not the shape {source.shape}")
    check_size(max(*source.shape, source.nnz), MAX_CELLS, "rows, columns or entries")
    matrix = source.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (matrix.data == 1).all():
        _check_shape(matrix.shape)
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
