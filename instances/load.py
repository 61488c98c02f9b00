"""The one way in for every command: a path, a name, or a Python object."""

import os
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gapless.instances.baskets import read_baskets, with_items
from gapless.instances.builtin import builtin_path
from gapless.instances.formats import read_arff, read_parquet, read_workbook
from gapless.instances.frames import Frame
from gapless.instances.generators import generate, is_generator
from gapless.instances.graphs import PROBLEM_LINE, read_dimacs
from gapless.instances.numbers import is_number
from gapless.instances.objects import read_object
from gapless.instances.reading import Reading
from gapless.instances.sheets import frame_of_rows
from gapless.instances.text import (
    SAMPLE_CHARACTERS,
    SEPARATORS,
    decode,
    find_separator,
    read_bytes,
    split_rows,
)
from gapless.problems.data import Baskets, Graph, Records, Table
from gapless.problems.errors import InputError
from gapless.problems.files import user_path

Loaded: TypeAlias = Frame | Table | Records | Graph | Baskets

_SIGNATURES = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1": "parquet"}
_TEXT_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".arff": "arff", ".dat": "dat", ".col": "col"}


def load(source: Any, reading: Reading | None = None) -> Loaded:
    """Read a file, `-`, a built-in instance, a generator's output or a Python object."""
    reading = reading or Reading()
    if isinstance(source, str | os.PathLike):
        loaded = _load_named(os.fspath(source), reading)
    elif isinstance(source, Frame | Table | Records | Graph | Baskets):
        loaded = source
    elif reading.header and isinstance(source, list | np.ndarray) and all(map(np.iterable, source)):
        loaded = frame_of_rows(source, True, "", [])
    else:
        loaded = read_object(source)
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
            return _parse(read_bytes(builtin), builtin, Reading(encoding="utf-8", header=True))
        if is_generator(name):
            return generate(name)
        if not os.path.exists(path):  # noqa: PTH110
            raise InputError(f"{name!r} is neither a file nor one of `gapless instances`")
    return _parse(read_bytes(path), path, reading)


def _parse(data: bytes, path: Path | None, reading: Reading) -> Loaded:
    if path and path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    form = reading.format or _SIGNATURES.get(data[:4])
    if form == "xlsx":
        return read_workbook(data, reading)
    if reading.sheet is not None:
        raise InputError("--sheet is for workbooks, and this input is none")
    if form == "parquet":
        return read_parquet(data)
    notes: list[str] = []
    text = decode(data, reading.encoding, notes)
    form = (
        form or _TEXT_SUFFIXES.get(path.suffix.lower() if path else "") or _suggested_format(text)
    )
    if form == "col":
        return read_dimacs(text, notes)
    if form == "arff":
        return read_arff(text, notes)
    if form == "dat":
        return read_baskets(text, _item_names(path, reading, notes), notes)
    separator = {"tsv": "\t", "spaces": " "}.get(form) or find_separator(text)
    return frame_of_rows(split_rows(text, separator), reading.header, separator, notes)


def _suggested_format(text: str) -> str:
    sample = "\n".join(text[:SAMPLE_CHARACTERS].splitlines())
    if PROBLEM_LINE.search(sample):
        return "col"
    if re.search(r"^\s*@relation\b", sample, re.IGNORECASE | re.MULTILINE):
        return "arff"
    if " " not in sample.strip() or set(SEPARATORS) & set(sample):
        return "csv"
    # Columns have a header whose words occur nowhere else, and all rows fill them.
    header, *rows = [line.split() for line in sample.splitlines()[:100] if line.strip()]
    lengths = {len(row) - len(header) for row in rows}
    named = not all(map(is_number, header)) and not set(header).intersection(chain(*rows))
    return "spaces" if named and lengths in ({0}, {1}) else "dat"


def _item_names(path: Path | None, reading: Reading, notes: list[str]) -> list[str] | None:
    if path is None or not path.with_suffix(".names").is_file():
        return None
    return decode(read_bytes(path.with_suffix(".names")), reading.encoding, notes).splitlines()
