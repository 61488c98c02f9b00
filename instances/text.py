"""Bytes from a file or standard input, and the text in them."""

import csv
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from operator import methodcaller
from pathlib import Path

from gapless.core.errors import InputError
from gapless.core.polling import poll
from gapless.instances.limits import MAX_FILE_BYTES, check_size

_START_LINES = 100
_START_CHARACTERS = 200_000
# Encodings that are made of escapes would claim some plain ASCII texts.
_ESCAPING = ("utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr")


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
    import chardet

    detect = partial(chardet.detect, prefer_superset=True, exclude_encodings=_ESCAPING)
    used = encoding or detect(data, max_bytes=len(data) + 1)["encoding"] or "utf-8"
    if not encoding and not data.isascii() and not used.lower().startswith("utf-8"):
        notes.append(f"read as {used}; --encoding overrides that")
    try:
        return data.decode(used).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"cannot read the input as {used} text; see --encoding: {error}") from None


def first_lines(text: str, skip: int) -> str:
    """The start of a text, on which its format and its separator are decided."""
    lines = io.StringIO(text[:_START_CHARACTERS], newline=None)
    return "".join(islice(lines, skip, skip + _START_LINES))


def row_splitter(text: str, separator: str) -> Callable[[], Iterator[list[str]]]:
    """A function that gives the text's rows from the top. Their cells may have spaces around."""
    quoted = '"' in text
    padded = quoted and " " in text and (" \n" in text or " \r" in text or text.endswith(" "))
    # R escapes a quote with a backslash, where CSV doubles it.
    escaped = "\\" in text and '\\"' in text  # The search for one character is much quicker.
    if escaped and (separator == " " or not _is_csv(text, separator)):
        text = text.replace('\\"', '""')
    # StringIO would take four bytes a character.
    return partial(_rows, text.encode(errors="replace"), separator, quoted, padded)


def _is_csv(text: str, separator: str) -> bool:
    try:
        for _ in _rows(text.encode(errors="replace"), separator, True, True):
            poll()
    except InputError:
        return False
    return True


def _rows(data: bytes, separator: str, quoted: bool, padded: bool) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=None)
    if not quoted:
        return map(methodcaller("split", None if separator == " " else separator), lines)
    # The csv module takes no spaces after a closing quote.
    if padded:
        return _quoted_rows((line.rstrip(" \n") + "\n" for line in lines), separator)
    return _quoted_rows(lines, separator)


def _quoted_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from reader
    except csv.Error as error:
        raise InputError(
            f"a quote is out of place at or above line {reader.line_num}: {error}"
        ) from None
