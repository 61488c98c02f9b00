"""Bytes from a file or standard input, and the text in them."""

import csv
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from gapless.instances.limits import MAX_CELLS, MAX_FILE_BYTES, check_size
from gapless.problems.errors import InputError

SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 20_000


def read_bytes(path: Path | None) -> bytes:
    """The content of a file, or of standard input for None, unpacked if it is gzip."""
    try:
        if path is None:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if sys.stdin else b""
        else:
            check_size(path.stat().st_size, MAX_FILE_BYTES, "bytes")
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path or 'standard input'}: {cause}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"the input is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return data


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    # UTF-16 can be all ASCII bytes, but then it has zeros among them.
    if encoding is None and data.isascii() and b"\0" not in data:
        encoding = "ascii"
    if encoding is None:
        import chardet

        found = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
        if found is None:
            raise InputError("the input is not text; if it is, name its --encoding")
        encoding = found
        # Short texts are easily taken for another code page.
        if not data.isascii() and not encoding.lower().startswith("utf-8"):
            notes.append(f"read as {encoding}; --encoding overrides that")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"cannot read the input as {encoding}: {error}") from None


def find_separator(text: str) -> str:
    sample = "\n".join(text[:SAMPLE_CHARACTERS].splitlines()[:60])
    candidates = [separator for separator in SEPARATORS if separator in sample]
    if len(candidates) < 2:
        return "".join(candidates) or ","
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample.replace("\0", ""), delimiters=candidates)
    if dialect is None:
        raise InputError(f"cannot tell which of {candidates} separates the cells")
    return dialect.delimiter or candidates[0]


def split_rows(text: str, separator: str) -> Iterator[list[str]]:
    check_size(text.count(separator) + text.count("\n"), MAX_CELLS, "cells")
    # StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline=None)
    reader = csv.reader(
        (line.rstrip(" \n") + "\n" for line in lines) if '"' in text else lines,
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    try:
        yield from reader
    except csv.Error as error:
        raise InputError(
            f"a quote is out of place at or above line {reader.line_num}: {error}"
        ) from None
