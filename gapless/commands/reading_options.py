"""The options that say how an input is read, which every command shares."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from gapless.commands.options import Choice, Names, flag, names, option, orders, text

if TYPE_CHECKING:
    from gapless.instances.reading import Reading

FORMATS = ("csv", "tsv", "xlsx", "arff", "parquet", "dat", "col")
# Those that describe the file itself, and so also serve a command that solves nothing.
LAYOUT_OPTIONS = ("format", "header", "sheet", "encoding")


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    format: str | None = option(None, Choice(*FORMATS), "Override what the file suggests.", "TYPE")
    header: bool | None = option(None, flag, "Whether the file has labels.")
    sheet: str | None = option(None, text, "The sheet of a workbook.", "NAME")
    encoding: str | None = option(None, text, "Override the detected text encoding.", "NAME")
    decimal: str | None = option(None, Choice("point", "comma"), "The decimal mark of counts.")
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

        return Reading(
            **{field.name: getattr(self, field.name) for field in fields(ReadingOptions)}
        )
