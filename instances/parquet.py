"""Parquet files, of which only the columns in use are unpacked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from gapless.core.errors import InputError
from gapless.instances.frames import Frame
from gapless.instances.objects import frame_of_arrow


def read_parquet(data: bytes) -> Frame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("reading Parquet needs pyarrow, the extra gapless[parquet]") from None
    with _faults_named():
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
    return frame_of_arrow(file.schema_arrow, file.metadata.num_rows, partial(_columns, file))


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
