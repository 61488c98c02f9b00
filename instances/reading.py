"""The user's say in how an input is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Reading:
    format: str | None = None
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    order: Mapping[str, Sequence[str]] | None = None
