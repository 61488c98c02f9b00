"""Parquet files, of which only the columns in use are unpacked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gapless.instances.frames import HEAD_ROWS, Frame, frame_of_series
from gapless.instances.objects import index_of
from gapless.problems.errors import InputError


def read_parquet(source: bytes | Path) -> Frame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("reading Parquet needs pyarrow, the extra gapless[parquet]") from None
    with _faults_named():
        file = pyarrow.parquet.ParquetFile(
            pyarrow.BufferReader(source) if isinstance(source, bytes) else source
        )
    return frame_of_arrow(file.schema_arrow, file.metadata.num_rows, partial(_columns, file))


def frame_of_arrow(schema: Any, length: int, table_of: Any) -> Frame:
    """`table_of(names, head)` gives an Arrow table of some columns, or of their first rows."""
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in stored if isinstance(name, str)]
    fields = [name for name in schema.names if name not in index]
    labels = schema.empty_table().to_pandas().columns if stored else fields

    def series(place: int, head: bool) -> Any:
        return table_of([fields[place]], head).column(0)

    frame = frame_of_series(labels, length, series)
    return (
        replace(frame, index=lambda: index_of(table_of(index, False).to_pandas()))
        if stored
        else frame
    )


def _columns(file: Any, names: Sequence[str], head: bool) -> Any:
    with _faults_named():
        return next(file.iter_batches(HEAD_ROWS, columns=names)) if head else file.read(names)


@contextmanager
def _faults_named() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"cannot read the Parquet file: {error}") from None
