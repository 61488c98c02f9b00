"""Workbooks: xlsx, xls and ods."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree import ElementTree

from gapless.core.data import find
from gapless.core.errors import InputError, counted, listed
from gapless.core.polling import poll
from gapless.instances.frames import Body, Frame
from gapless.instances.labels import as_label
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.sheets import Sheet

# Stands in the cell of a formula that has no value, so that only a column in use is refused.
_UNCOMPUTED = "=(not computed)"


def read_workbook(data: bytes, name: str | None, skip: int, notes: list[str]) -> Sheet:
    """The sheet of that name, or else the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    has_merges = b"opendocument" not in data[:200]  # Calamine cannot tell them in that format.
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if name is not None:
            names = [book.sheet_names[find(name, book.sheet_names, "sheet")]]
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
    notes += [f"read the sheet {sheet.name!r} and left out the others"] if len(sheets) > 1 else []
    rows = [_typed(row) for row in sheet.to_python(skip_empty_area=False)]
    _mark_cells_without_value(rows, data, sheet.name, notes)
    # A cell that is merged down a column holds its value for each of those rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else []:
        if left == right < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return Sheet(lambda: rows, "", skip)


def refusing_uncomputed(frame: Frame) -> Frame:
    def read(places: Sequence[int], head: bool) -> Body:
        body = frame.read(places, head)
        for column in [] if head else body.columns:
            if _UNCOMPUTED in (column.name, *column.values):
                raise InputError(
                    f"the column {column.name!r} holds formulas that were never computed; "
                    "open the workbook in a spreadsheet program and save it"
                )
        return body

    return replace(frame, read=read)


def _typed(row: Sequence[object]) -> list[str]:
    """Cells as they were typed: workbooks hand whole numbers back as floats."""
    poll()
    return [
        cell
        if isinstance(cell, str)
        else str(int(cell) if isinstance(cell, float) and cell.is_integer() else as_label(cell))
        for cell in row
    ]


def _mark_cells_without_value(
    rows: list[list[str]], data: bytes, name: str, notes: list[str]
) -> None:
    """Calamine gives errors and formulas without a value as blanks, so the XML has to tell."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            book = archive.read("xl/workbook.xml")
            content = archive.read(_sheet_path(archive, book, name))
    except (zipfile.BadZipFile, KeyError, StopIteration, ElementTree.ParseError):
        return  # It is no xlsx file.
    if not re.search(rb'<(\w+:)?f[ >/]|t="e"', content):
        return
    cells = list(_special_cells(content))
    if errors := [f"{value} in {place}" for place, kind, value in cells if kind == "e"]:
        notes.append(f"read {counted(len(errors), 'error cell')} as blank: {listed(errors, 3)}")
    # Programs that cannot compute write no value, or else 0 and a request to compute on opening.
    zeros = b'fullCalcOnLoad="1"' in book and all(v == "0" for _, kind, v in cells if kind != "e")
    for place, kind, value in cells:
        if kind not in ("e", "str") and (zeros or not value):
            row, column = _position(place)
            check_size((row + 1) * (column + 1), MAX_CELLS, "cells")
            rows += [[""] * len(rows[0]) for _ in range(row + 1 - len(rows))]
            for each in rows if column >= len(rows[0]) else ():
                each += [""] * (column + 1 - len(each))
            rows[row][column] = _UNCOMPUTED


def _sheet_path(archive: zipfile.ZipFile, book: bytes, name: str) -> str:
    sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _special_cells(content: bytes) -> Iterator[tuple[str, str | None, str | None]]:
    """The place, the type and the value of each error and formula."""
    for _, row in ElementTree.iterparse(io.BytesIO(content)):
        if row.tag.endswith("}row"):
            poll()
            for cell in row:
                if cell.get("r") and (cell.get("t") == "e" or cell.find("{*}f") is not None):
                    yield cell.attrib["r"], cell.get("t"), cell.findtext("{*}v")
            row.clear()


def _position(place: str) -> tuple[int, int]:
    """The row and the column of a place such as 'B7', from 0."""
    letters = place.rstrip("0123456789")
    column = sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))
    return int(place[len(letters) :]) - 1, column - 1
