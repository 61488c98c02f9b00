"""Parquet files, of which only the columns in use are unpacked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from gapless.core.errors import InputError
from gapless.instances.frames import Frame, frame_of_series
from gapless.instances.objects import index_of


def read_parquet(data: bytes) -> Frame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("reading Parquet needs pyarrow, the extra gapless[parquet]") from None
    with _faults_named():
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
    return frame_of_arrow(file.schema_arrow, file.metadata.num_rows, partial(_columns, file))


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


def _columns(file: Any, names: Sequence[str], rows: slice) -> Any:
    with _faults_named():
        return next(file.iter_batches(rows.stop, columns=names)) if rows.stop else file.read(names)


@contextmanager
def _faults_named() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"cannot read the Parquet file: {error}") from None
