"""The one way in for every command: a path, a name, or a Python object."""

import os
from collections.abc import Mapping, Set
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gapless.core.data import Baskets, Graph, Records, Table
from gapless.core.errors import InputError
from gapless.core.files import user_path
from gapless.instances.baskets import baskets_of_rows, read_baskets, with_items
from gapless.instances.builtin import builtin_path
from gapless.instances.frames import Frame
from gapless.instances.generators import generate, is_generator
from gapless.instances.graphs import graph_of_pairs, read_dimacs
from gapless.instances.labels import as_label
from gapless.instances.layout import shape
from gapless.instances.numbers import is_number
from gapless.instances.objects import read_object, rows_of_object
from gapless.instances.reading import Reading
from gapless.instances.sheets import Sheet, frame_of_sheet
from gapless.instances.text import decode, first_lines, read_bytes, row_splitter

Loaded: TypeAlias = Frame | Table | Records | Graph | Baskets

# The shape that --format dictates. For the other formats of text, it is columns.
_SHAPES = {"baskets": "baskets", "dat": "baskets", "edges": "edges"}


def load(source: Any, reading: Reading | None = None) -> Loaded:
    """Read a file, `-`, a built-in instance, a generator's output or a Python object."""
    reading = reading or Reading()
    if isinstance(source, str | os.PathLike):
        loaded = _load_named(os.fspath(source), reading)
    elif isinstance(source, Frame | Table | Records | Graph | Baskets):
        loaded = source
    else:
        loaded = _load_object(source, reading)
    loaded = replace(loaded, notes=list(loaded.notes))
    if isinstance(loaded, Baskets) and (reading.columns is not None or reading.ignore):
        return with_items(loaded, reading.choose(loaded.names, loaded.notes))
    return loaded


def _load_named(name: str, reading: Reading) -> Loaded:
    if name == "-":
        return _parse(read_bytes(None), None, reading)
    path = user_path(name)
    if not os.path.isfile(path):  # noqa: PTH113 (Path's own raises for a name that is too long)
        if builtin := builtin_path(name):
            known = Reading(format="csv", encoding="utf-8", separator=",", header_rows=1)
            return _parse(read_bytes(builtin), builtin, known)
        if is_generator(name):
            return load(generate(name), replace(reading, columns=None, ignore=()))
        if not os.path.exists(path):  # noqa: PTH110
            raise InputError(f"{name!r} is neither a file nor one of `gapless instances`")
    return _parse(read_bytes(path), path, reading)


def _parse(data: bytes, path: Path | None, reading: Reading) -> Loaded:
    if path and path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    form = reading.format or shape.binary_format(data)
    notes: list[str] = []
    if form == "xlsx":
        from gapless.instances.workbooks import read_workbook, refusing_uncomputed

        sheet = read_workbook(data, reading.sheet, reading.skip or 0, notes)
        found: str = shape.find_shape(sheet.sample, "", None, reading)
        loaded = _read_sheet(sheet, found, reading, notes)
        return refusing_uncomputed(loaded) if isinstance(loaded, Frame) else loaded
    if reading.sheet is not None and shape.binary_format(data) != "xlsx":
        raise InputError("--sheet is for workbooks, and this input is none")
    if form == "parquet":
        from gapless.instances.parquet import read_parquet

        return read_parquet(data)
    text = decode(data, reading.encoding, notes)
    start = first_lines(text, reading.skip or 0)
    suffix = path.suffix.lower() if path else ""
    form = form or shape.text_format(start) or shape.SUFFIXES.get(suffix)
    if form == "col":
        return read_dimacs(text, notes)
    if form == "arff":
        from gapless.instances.arff import read_arff

        return read_arff(text, notes)
    separator = reading.separator or shape.find_separator(
        start, None if reading.format == "csv" else form
    )
    sheet = Sheet(row_splitter(text, separator), separator, reading.skip or 0)
    found = _shape_of(sheet, form, reading)
    if found == "baskets":
        return read_baskets(text, sheet, reading, _item_names(path, reading, notes), notes)
    return _read_sheet(sheet, found, reading, notes)


def _load_object(source: Any, reading: Reading) -> Loaded:
    is_list = isinstance(source, list | tuple) and all(map(_is_row, source)) and len(source) > 0
    if is_list and not reading.format and all(isinstance(row, Set) for row in source):
        reading = replace(reading, format="baskets")
    is_grid = is_list or (isinstance(source, np.ndarray) and source.ndim == 2)
    # A table's rows that open with a label are laid out as in a file.
    corner = next(iter(source[0]), 0) if is_list and reading.wanted == "table" else 0
    has_header = reading.header or reading.header_rows or not is_number(as_label(corner))
    laid_out = is_grid and has_header
    in_doubt = is_list and reading.wanted in ("items", "graph")
    rows = rows_of_object(source) if reading.format in _SHAPES or in_doubt else None
    if rows is None and laid_out:
        rows = list(source)
    if rows is None:
        return read_object(source, dense=reading.wanted == "table")
    sheet = Sheet(lambda: rows, "", reading.skip or 0)
    try:
        found = _shape_of(sheet, None, reading)
        if found == "columns" and not laid_out:
            return read_object(source)
        return _read_sheet(sheet, found, reading, [])
    except TypeError as error:
        raise InputError(f"cells must be labels or numbers: {error}") from None


def _is_row(row: Any) -> bool:
    return np.iterable(row) and not isinstance(row, str | bytes | Mapping)


def _shape_of(sheet: Sheet, form: str | None, reading: Reading) -> str:
    if reading.format in _SHAPES:
        return _SHAPES[reading.format]
    if reading.format and reading.wanted != "graph":
        return "columns"
    return shape.find_shape(sheet.sample, sheet.separator, form, reading)


def _read_sheet(sheet: Sheet, found: str, reading: Reading, notes: list[str]) -> Loaded:
    if found == "edges":
        return graph_of_pairs(sheet.after(sheet.skip), sheet.skip, reading.header, notes)
    if found == "baskets":
        return baskets_of_rows(sheet.after(sheet.skip), reading, None, notes)
    return frame_of_sheet(sheet, reading, notes)


def _item_names(path: Path | None, reading: Reading, notes: list[str]) -> list[str] | None:
    if path is None or not path.with_suffix(".names").is_file():
        return None
    return decode(read_bytes(path.with_suffix(".names")), reading.encoding, notes).splitlines()
