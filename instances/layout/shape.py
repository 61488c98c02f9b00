"""Decides an input's format, its separator, and whether it holds columns, baskets or edges."""

import re
from collections import Counter
from typing import Literal

import numpy as np

from gapless.instances.layout.sample import Sample
from gapless.instances.numbers import all_numbers
from gapless.instances.reading import SEPARATORS, Reading
from gapless.problems.data import Label
from gapless.problems.errors import InputError

PROBLEM_LINE = re.compile(
    r"^[ \t]*p\s+(?:edges?|col)\s+(\d{1,30})\s+(\d{1,30})\s*$", re.IGNORECASE | re.MULTILINE
)
SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".arff": "arff",
    ".dat": "dat",
    ".col": "col",
    ".edges": "edges",
}
_OTHER_FORMATS = {
    "an Espresso PLA file": r"(#.*\n|\n)*\.(i|o|mv|type) \w+\n",
    "a DEXi model": r"(<\?xml.*>\s*)?<DEXi\b",
    "XML or HTML": r"<(\?xml|!doctype|html|table|graphml)\b",
    "JSON": r'(\[\s*)?\{\s*"|\[\s*\[',
    "a Matrix Market file": r"%%MatrixMarket",
    "a DIMACS CNF file": r"(c.*\n|\n)*p cnf ",
    "a DOT or GML graph": r"(strict )?(di)?graph\b[^,;\t\n]*\s*[\[{]",
}
# Shares of the rows: titles and notes make a few uneven, and baskets many.
_FEW, _MANY = 0.2, 0.45
_EDGE_HEADER = re.compile(r"source target|from to|src dst|\D+1 \D+2", re.IGNORECASE)


def binary_format(data: bytes) -> str | None:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "xlsx"
    return "parquet" if data.startswith(b"PAR1") and b"\0" in data else None


def text_format(start: str) -> str | None:
    """The format that a text's first lines declare."""
    if PROBLEM_LINE.search(start) or re.match(r"(c.*\n)*(e \d+ \d+\n){2}", start):
        return "col"
    if re.search(r"^[ \t]*@relation\b", start, re.IGNORECASE | re.MULTILINE):
        return "arff"
    for name, opening in _OTHER_FORMATS.items():
        if re.match(opening, start.lstrip(), re.IGNORECASE):
            raise InputError(f"the input is {name}, which Gapless does not read; save it as CSV")
    return None


def find_separator(start: str, form: str | None) -> str:
    """The character that splits most lines into equally many cells."""
    bare = re.sub(r'"[^"]*"', "x", re.sub(r"(?<=[,;])\t+", "", start))
    lines = [line for line in bare.split("\n") if line.strip()]
    fits = {mark: _lines_that_fit(lines, mark) for mark in "\t;|," if mark in bare}
    best = [mark for mark in fits if fits[mark] == max(fits.values())]
    if form == "tsv" or 2 * fits.get("\t", 0) > len(lines):
        return "\t"
    # A comma between digits or before a space may be part of a cell.
    sure_commas = re.search(r"(?<!\d),(?! )|,(?![ \d])", bare)
    rare = not best or 2 * sum(best[0] in line for line in lines) < len(lines)
    spaced = _lines_that_fit(lines, None)
    if form in ("dat", "baskets"):
        return best[0] if best else " "
    if (not best and form != "csv") or (
        (rare or (best == [","] and not sure_commas and ", " not in bare))
        and spaced > max([*fits.values(), len(lines) - 1 if form == "csv" else len(lines) / 2])
    ):
        return " "
    if len(best) > 1 and fits[best[0]] and (sure_commas or best[1] != ","):
        names = [name for name, mark in SEPARATORS.items() if mark in best]
        raise InputError(
            f"the cells may be separated two ways: say --separator {' or '.join(names)}"
        )
    return best[0] if best else ","


def _lines_that_fit(lines: list[str], separator: str | None) -> int:
    widths = [len(line.split(separator)) for line in lines]
    for width, count in Counter(width for width in widths if width > 1).most_common(1):
        return count + (1 < widths[0] == width - 1)  # A header may lack its corner.
    return 0


def find_shape(
    sample: Sample, separator: str, form: str | None, reading: Reading
) -> Literal["columns", "baskets", "edges"]:
    """`form` is what the file's name suggests. A Python list has no `separator`."""
    rows = [
        row for row in range(len(sample)) if not sample.texts(row)[0].startswith(("#", "%", "@"))
    ]
    cells = sample.cells[rows or slice(None)]
    sizes = np.count_nonzero(cells, axis=1)
    if form == "edges" or (reading.wanted == "graph" and _is_edge_list(sample, rows)):
        return "edges"
    uneven = np.mean(sizes != np.median(sizes[1:] if len(sizes) > 1 else sizes))
    even = not uneven or (len(set(sizes[1:])) == 1 and sizes[0] == sizes[1] - 1)
    told = reading.header is not None or reading.header_rows or reading.label_column
    if form == "dat" and not even and reading.wanted != "table":
        return "baskets"
    may_be_baskets = form == "dat" or separator == " " or reading.wanted == "items"
    if reading.wanted == "table" or told or not may_be_baskets:
        return "columns"
    items = [row[:size].tolist() for row, size in zip(cells, sizes, strict=True)]
    # A basket has no gap, and no item twice.
    lists = np.mean([len(set(row) - {0}) == len(row) for row in items]) > 1 - _FEW / 2
    numbers = all_numbers([sample.labels[cell] for row in items for cell in row])
    if form == "dat":
        headed = sample.numeric.any() and not sample.number[rows[:1]].any()
        return "columns" if (headed or not lists) and len(items) > 1 else "baskets"
    whole = numbers is not None and (numbers % 1 == 0).all()
    if separator == " " and numbers is not None and whole:
        rising = all((np.diff(row) > 0).all() for row in np.split(numbers, sizes.cumsum()))
        return "baskets" if rising or (uneven > _FEW and lists) or uneven > _MANY else "columns"
    # In records a value keeps to its column; in baskets an item turns up anywhere.
    places = Counter(cell for cell, _ in {(c, p) for row in items for p, c in enumerate(row)})
    wanders = np.mean([places[cell] > 1 for row in items for cell in row]) > _FEW / 2
    ids = numbers is not None and whole and numbers.max() > 1 and (uneven or not separator)
    named = separator and not set(items[0]).intersection(np.ravel(cells[1:]).tolist())
    basketlike = lists and (wanders or uneven > _MANY) and (ids or not sample.numeric.any())
    if not basketlike or (named and uneven < _FEW):
        return "columns"
    if separator == " " and not named:
        return "baskets"
    raise InputError(
        "the rows may be baskets of items: say --format baskets if so, or else --format csv; "
        "with either, --header says that the first row holds names"
    )


def _is_edge_list(sample: Sample, rows: list[int]) -> bool:
    """Pairs. A weight or attributes in braces may follow, if no pair repeats as records do."""
    sizes, pairs = sample.filled[rows].sum(axis=1), sample.cells[rows, :2]
    if not rows or np.median(sizes) < 3:
        return bool(rows) and np.median(sizes) == 2
    weighted = sizes.max() == 3 and sample.numeric[2] and (pairs[:, 0] != pairs[:, 1]).all()
    braces = str(sample.row(rows[-1])[2]).startswith("{")
    return braces or bool(weighted and len(np.unique(pairs, axis=0)) == len(pairs))


def edges_have_header(pairs: list[list[Label]]) -> bool:
    """Whether the first pair names the columns or counts the edges, and so is no edge."""
    first, others = list(map(str, pairs[0])), list({str(end) for pair in pairs[1:] for end in pair})
    numbers, below = all_numbers(first), all_numbers(others)
    if not others or below is None:
        unsure = bool(others) and not set(first).intersection(others)
        if unsure and _EDGE_HEADER.fullmatch(" ".join(first)):
            return True
    elif numbers is None:
        return True
    else:
        unsure = numbers[0] >= below.max() and numbers[-1] == len(pairs) - 1
    if unsure:
        raise InputError(f"say --no-header if {' '.join(first)!r} is an edge, or else --header")
    return False
