"""The user's say in how an input is read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from gapless.core.data import Label, find
from gapless.core.errors import InputError, listed

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The reading options, and the shape that the command has `wanted`, if not records."""

    wanted: Literal["table", "graph", "items"] | None = None
    format: str | None = None
    header: bool | None = None
    header_rows: int | None = None
    skip: int | None = None
    separator: str | None = None
    label_column: Sequence[str] | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    blanks: str | None = None
    totals: str | None = None
    spelling: str | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    order: Mapping[str, Sequence[str]] | None = None

    def label_places(self, names: Sequence[str]) -> list[int]:
        """--label-column takes names, numbers from 1, or 'none'."""
        choices = [*names, *map(str, range(1, len(names) + 1)), "none"]
        places = [find(name, choices, "column") for name in self.label_column or ()]
        return [place % len(names) for place in places if place < len(choices) - 1]

    def choose(
        self, names: Sequence[Label], notes: list[str], reserved: Collection[int] = ()
    ) -> list[int]:
        """The places of the columns to use, apart from those `reserved` for another role."""
        wanted: Sequence[int] = range(len(names))
        if self.columns is not None:
            wanted = list({find(name, names, "column"): None for name in self.columns})
        unwanted = {find(name, names, "column") for name in self.ignore}.union(reserved)
        chosen = [place for place in wanted if place not in unwanted]
        if not chosen:
            raise InputError(f"no attribute is left among the columns {listed(names)}")
        if left_out := sorted(set(range(len(names))).difference(chosen, reserved)):
            notes.append(f"columns not used: {listed(names[place] for place in left_out)}")
        return chosen
