"""Decides an input's format, its separator, and whether it holds columns, baskets or edges."""

import re
from collections import Counter
from itertools import chain
from typing import Literal

import numpy as np

from gapless.core.data import Label
from gapless.core.errors import InputError
from gapless.instances.layout.sample import Sample
from gapless.instances.numbers import all_numbers
from gapless.instances.reading import SEPARATORS, Reading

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
    if form == "tsv" or 2 * fits.get("\t", 0) > len(lines):
        return "\t"
    most = max(fits.values(), default=0)
    best = [mark for mark in fits if fits[mark] == most]
    # Spaces serve if they fit better than a mark that is rare, or a comma between digits.
    rare = not best or 2 * sum(best[0] in line for line in lines) < len(lines)
    decimal = best == [","] and not re.search(r"\D,|,\D", bare)
    weak = (rare or decimal) and form not in ("dat", "baskets")
    least = len(lines) - 1 if form == "csv" else len(lines) / 2
    if (not best and form != "csv") or (weak and _lines_that_fit(lines, None) > max(most, least)):
        return " "
    # A comma between digits or before a space may be part of a cell.
    if len(best) > 1 and most and (best[1] != "," or re.search(r"(?<!\d),(?! )|,(?![ \d])", bare)):
        names = " or ".join(name for name, mark in SEPARATORS.items() if mark in best)
        raise InputError(f"the cells may be separated two ways: say --separator {names}")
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
    rows = [r for r in range(len(sample)) if not sample.texts(r)[0].startswith(("#", "%", "@"))]
    if form == "edges" or (reading.wanted == "graph" and _is_edge_list(sample, rows)):
        return "edges"
    may_list = form == "dat" or separator == " " or reading.wanted == "items"
    if reading.wanted == "table" or not may_list:
        return "columns"
    rows = rows or list(range(len(sample)))
    first, *sizes = sample.sizes[rows].tolist()
    is_grid = set(sizes) in ({first}, {first + 1})  # A header may lack its corner.
    if form == "dat" and not is_grid:
        return "baskets"
    if reading.header is not None or reading.header_rows or reading.label_column:
        return "columns"
    return "baskets" if _are_baskets(sample, rows, separator, form == "dat") else "columns"


def _are_baskets(sample: Sample, rows: list[int], separator: str, dat: bool) -> bool:
    spaced, sizes = dat or separator == " ", sample.sizes[rows]
    items = [sample.cells[row, :size].tolist() for row, size in zip(rows, sizes, strict=True)]
    uneven = np.mean(sizes != np.median(sizes[1:] if rows[1:] else sizes))
    # A basket has no gap, and no item twice. Items are all words, or all whole numbers.
    lists = np.mean([len(set(row) - {0}) == len(row) for row in items]) > 1 - _FEW / 2
    numbers = all_numbers([sample.labels[cell] for row in items for cell in row])
    numbered = numbers is not None and not (numbers % 1).any() and numbers.max() > 1
    if spaced and numbered and uneven > _MANY:
        return True
    if not lists or (sample.numeric.any() and not numbered):
        return False
    # Programs write the numbers of a basket's items in rising order.
    rising = numbers is not None and all(
        (np.diff(row) > 0).all() for row in np.split(numbers, sizes.cumsum())
    )
    if dat or (spaced and numbered and (rising or uneven > _FEW)):
        return True
    # In records a value keeps to its column; in baskets an item turns up anywhere.
    places = Counter(cell for cell, _ in {(c, p) for row in items for p, c in enumerate(row)})
    wanders = np.mean([places[cell] > 1 for row in items for cell in row]) > _FEW / 2
    named = separator and not numbered and not set(items[0]).intersection(chain(*items[1:]))
    if not (wanders or uneven > _MANY) or (named and uneven < _FEW):
        return False
    if spaced and not named and not numbered:
        return True
    raise InputError(
        "the rows may be baskets of items: say --format baskets if so, or else --format csv; "
        "with either, --header says that the first row holds names"
    )


def _is_edge_list(sample: Sample, rows: list[int]) -> bool:
    """Pairs. A weight or attributes in braces may follow, if no pair repeats as records do."""
    sizes, pairs = sample.sizes[rows], sample.cells[rows, :2]
    if not rows or np.median(sizes) < 3:
        return bool(rows) and np.median(sizes) == 2
    weighted = sizes.max() == 3 and sample.numeric[2] and (pairs[:, 0] != pairs[:, 1]).all()
    braces = str(sample.row(rows[-1])[2]).startswith("{")
    return braces or bool(weighted and len(np.unique(pairs, axis=0)) == len(pairs))


def edges_have_header(pairs: list[list[Label]]) -> bool:
    """Whether the first pair names the columns or counts the edges, and so is no edge."""
    first, others = list(map(str, pairs[0])), list({str(end) for pair in pairs[1:] for end in pair})
    numbers, below = all_numbers(first), all_numbers(others) if others else None
    if below is not None and numbers is not None:
        unsure = numbers[0] >= below.max() and numbers[-1] == len(pairs) - 1
    else:
        unsure = bool(others) and not set(first).intersection(others)
        if unsure and (below is not None or _EDGE_HEADER.fullmatch(" ".join(first))):
            return True
    if unsure:
        raise InputError(f"say --no-header if {' '.join(first)!r} is an edge, or else --header")
    return False
