"""Blocks as CSV and Markdown."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from gapless.render.blocks import Block, Bold, Grid, printable

# A spreadsheet runs nothing in a signed number, or in signs alone such as the grades + and +/-.
_NO_FORMULA = re.compile(r"[+-][\d.,]*\d([eE][+-]?\d+)?%?|[+\-/=]+")
_MARKDOWN_ESCAPES = {ord(sign): f"\\{sign}" for sign in "\\`*_[]<>|&$~#"}


def csv_cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r", "\n"))
    return f"'{value}" if is_formula else value


def to_csv(grid: Grid) -> str:
    return columns_to_csv(grid.header, list(zip(*grid.rows, strict=True)))


def columns_to_csv(
    header: Sequence[object],
    columns: Sequence[Sequence[object]],
    separator: str = ",",
    as_typed: bool = False,
) -> str:
    """Control characters are spelled out, unless the cells are a user's data, `as_typed`."""

    def as_text(cells: Sequence[object]) -> Iterable[object]:
        changed: dict[object, object] = {}
        for text in set(cells):
            if isinstance(text, str) and not _NO_FORMULA.fullmatch(text.strip(" ")):
                # Before Python 3.13 a carriage return is not quoted, and would end the row.
                safe = csv_cell(re.sub("\r\n?", "\n", text) if as_typed else printable(text))
                if safe != text:
                    changed[text] = safe
        return map(changed.get, cells, cells) if changed else cells

    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    writer.writerow(as_text(header))
    writer.writerows(zip(*map(as_text, columns), strict=True))
    return out.getvalue()


def to_markdown(blocks: Iterable[Block]) -> str:
    def escaped(value: object) -> str:
        text = printable(value).translate(_MARKDOWN_ESCAPES)
        return f"**{text}**" if isinstance(value, Bold) else text

    def table(grid: Grid) -> str:
        alignments = ["---" if n < grid.labels else "---:" for n in range(len(grid.header))]
        rows = (grid.full_header(), alignments, *grid.rows)
        title = [f"### {escaped(grid.title)}", ""] if grid.title else []
        return "\n".join([*title, *(f"| {' | '.join(map(escaped, row))} |" for row in rows)])

    return "\n\n".join(table(b) if isinstance(b, Grid) else escaped(b) for b in blocks if b) + "\n"
