"""Blocks as CSV, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence

from gapless.render.blocks import Block, Grid, printable

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # A row that opens with one of these would be read as part of the line break before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)
# A spreadsheet runs nothing in a signed number, or in signs alone such as the grades + and +/-.
_NO_FORMULA = re.compile(r"[+-][\d.,]*\d([eE][+-]?\d+)?%?|[+\-/=]+")


def csv_cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def to_csv(grid: Grid) -> str:
    def cell(value: object) -> object:
        if not isinstance(value, str) or _NO_FORMULA.fullmatch(value):
            return value
        return csv_cell(printable(value))

    out = io.StringIO()
    rows = (map(cell, row) for row in (grid.header, *grid.rows))
    csv.writer(out, lineterminator="\n").writerows(rows)
    return out.getvalue()


def to_markdown(blocks: Iterable[Block]) -> str:
    def escaped(value: object) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", printable(value))

    def table(grid: Grid) -> list[str]:
        rows = (grid.header, ["---"] * len(grid.header), *grid.rows)
        title = [f"### {escaped(grid.title)}", ""] if grid.title else []
        return [*title, *(f"| {' | '.join(map(escaped, row))} |" for row in rows)]

    return _document(blocks, escaped, table)


def to_latex(blocks: Iterable[Block]) -> str:
    """A fragment to `\\input`. It needs the packages booktabs and adjustbox."""

    def escaped(value: object) -> str:
        return printable(value).translate(_LATEX)

    def row(cells: Sequence[object]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    def table(grid: Grid) -> list[str]:
        return [
            rf"\begin{{table}}[!htbp]\centering\caption{{{escaped(grid.title)}}}",
            r"\begin{adjustbox}{max width=\textwidth}",
            rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
            *(r"\toprule", row(grid.header), r"\midrule", *map(row, grid.rows), r"\bottomrule"),
            r"\end{tabular}\end{adjustbox}\end{table}",
        ]

    return "% \\usepackage{booktabs,adjustbox}\n" + _document(blocks, escaped, table)


def _document(
    blocks: Iterable[Block], escaped: Callable[[object], str], table: Callable[[Grid], list[str]]
) -> str:
    parts = ("\n".join(table(b)) if isinstance(b, Grid) else escaped(b) for b in blocks if b)
    return "\n\n".join(parts) + "\n"
