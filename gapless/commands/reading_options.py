"""The options that say how an input is read, which every command shares."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from gapless.commands.options import Choice, Names, Number, flag, names, option, orders, text

if TYPE_CHECKING:
    from gapless.instances.reading import Reading

FORMATS = ("csv", "tsv", "xlsx", "arff", "parquet", "baskets", "dat", "col", "edges")
# Those that describe the file itself, and so also serve a command that solves nothing.
LAYOUT_OPTIONS = (
    "format",
    "separator",
    "skip",
    "header",
    "header_rows",
    "label_column",
    "sheet",
    "encoding",
)


def separator(value: object) -> str:
    """One character, or its name."""
    from gapless.instances.reading import SEPARATORS

    mark = {**SEPARATORS, r"\t": "\t"}.get(str(value).lower(), str(value))
    if len(mark) != 1 or mark in '"\r\n':
        raise ValueError(f"must be one character, or one of {', '.join(SEPARATORS)}")
    return mark


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    format: str | None = option(
        None,
        Choice(*FORMATS),
        "Override what the input suggests: " + ", ".join(FORMATS) + ".",
        "TYPE",
    )
    separator: str | None = option(
        None, separator, "What separates cells: a character, tab or space.", "MARK"
    )
    skip: int | None = option(
        None, Number(0, 10**9, whole=True), "Pass over this many rows at the top."
    )
    header: bool | None = option(None, flag, "Whether the file has labels.")
    header_rows: int | None = option(
        None, Number(1, 20, whole=True), "The header has this many rows."
    )
    label_column: Names | None = option(
        None, names, "The columns that label the rows, by name or number, or none.", "A[,B]"
    )
    sheet: str | None = option(None, text, "The sheet of a workbook.", "NAME")
    encoding: str | None = option(None, text, "Override the detected text encoding.", "NAME")
    decimal: str | None = option(None, Choice("point", "comma"), "The decimal mark of counts.")
    blanks: str | None = option(None, Choice("zero"), "Read counts that are blank or a dash as 0.")
    totals: str | None = option(
        None, Choice("drop", "keep"), "For rows and columns that may be totals."
    )
    spelling: str | None = option(
        None, Choice("merge", "keep"), "For values that differ only in letter case."
    )
    columns: Names | None = option(None, names, "Use only these attributes.", "A,B")
    ignore: Names = option((), names, "Leave out these attributes.", "A,B")
    order: Mapping[str, Names] | Names | None = option(
        None, orders, "The order of a variable's values.", "NAME=lo,med,hi", repeatable=True
    )

    def reading(self) -> "Reading":
        from gapless.instances.reading import Reading

        options = {field.name: getattr(self, field.name) for field in fields(ReadingOptions)}
        return Reading(**options)
