"""Tabular file formats other than plain text: workbooks, ARFF and Parquet."""

import io
from typing import Any

import numpy as np

from gapless.instances.frames import Frame, build_column, column_of, intern
from gapless.instances.labels import as_label
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.objects import frame_of_dataframe
from gapless.instances.reading import Reading
from gapless.instances.sheets import frame_of_rows
from gapless.problems.data import Column, find
from gapless.problems.errors import InputError, listed


def read_workbook(data: bytes, reading: Reading) -> Frame:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    has_merges = b"opendocument" not in data[:200]  # Calamine cannot tell them in that format.
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if reading.sheet is not None:
            names = [book.sheet_names[find(reading.sheet, book.sheet_names, "sheet")]]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in names]
    except CalamineError as error:
        raise InputError(f"cannot read the workbook: {error}") from None
    # A sheet of one row or column is a cover or a note, if another holds a table.
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1]
    tables = tables or [sheet for sheet in sheets if sheet.height]
    if not tables:
        raise InputError("the input is empty")
    if len(tables) > 1:
        found = listed(sheet.name for sheet in tables)
        raise InputError(f"several sheets hold a table; choose one with --sheet: {found}")
    sheet = tables[0]
    check_size((sheet.total_height + 1) * (sheet.total_width + 1), MAX_CELLS, "cells")
    notes = [f"read the sheet {sheet.name!r} and left out the others"] if len(sheets) > 1 else []
    rows = [[_typed(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged down a column holds its value for each of those rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else []:
        if left == right < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return frame_of_rows(rows, reading.header, "", notes)


def read_arff(text: str, notes: list[str]) -> Frame:
    import arff

    try:
        content = arff.loads("\n".join(text.splitlines()))
    except (arff.ArffException, ValueError, IndexError) as error:
        # The library's messages are format strings, which a user's % sign breaks.
        where = f"line {error.line}" if hasattr(error, "line") else "a line"
        raise InputError(f"{where} is not valid ARFF ({type(error).__name__})") from None
    if not content["data"]:
        raise InputError("the file has a header but no data rows")
    columns: list[Column] = []
    for (name, kind), cells in zip(
        content["attributes"], zip(*content["data"], strict=True), strict=True
    ):
        declared = kind if isinstance(kind, list) else []
        codes, labels = intern([*declared, *map(_typed, cells)])
        columns.append(build_column(str(as_label(name)), codes[len(declared) :], labels))
    header = column_of("", [column.name for column in columns])
    return Frame(columns, header, np.arange(1, len(content["data"]) + 1), notes=notes)


def read_parquet(data: bytes) -> Frame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("reading Parquet needs pyarrow, the extra gapless[parquet]") from None
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        check_size(file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
        return frame_of_dataframe(file.read().to_pandas(integer_object_nulls=True))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"cannot read the Parquet file: {error}") from None


def _typed(cell: Any) -> str:
    """A cell as it was typed: these formats hand whole numbers back as floats."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(as_label(cell))
