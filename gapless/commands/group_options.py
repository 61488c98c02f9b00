"""The option values that only the grouping commands take: measures, shapes and lists of labels."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from gapless import registry
from gapless.commands.options import Names, names, text

Shape: TypeAlias = str | tuple[int | None, int | None]
LabelLists: TypeAlias = str | Iterable[Names] | Mapping[str, Any]

SIDES = ("rows", "cols")


def measure_choice(value: Any) -> Any:
    """A registered name, or a `Measure`."""
    if hasattr(value, "block"):
        return value
    for name in (text(value).lower().replace("_", "-"), text(value).lower()):
        if name in registry.measures:
            return name
    raise ValueError(f"must be one of {', '.join(registry.measures)}")


def group_counts(value: Any) -> tuple[int | None, int | None]:
    """Text like '3x2', or a pair. A side that is '*', blank or None is free."""
    sides = re.split("[x\u00d7,]", value.lower()) if isinstance(value, str) else list(value)
    texts = ["" if side is None else text(side).strip("*") for side in sides]
    if len(texts) != 2 or not all(re.fullmatch(r"\d{0,9}", side) for side in texts):
        raise ValueError("must look like 3x2, or 3x* to leave a side free")
    rows, cols = (int(side) if side else None for side in texts)
    if any(side is not None and side < 2 for side in (rows, cols)):
        raise ValueError("needs two groups or more on each side")
    return rows, cols


def label_lists(value: Any) -> dict[str, tuple[tuple[str, ...], ...]]:
    """Lists of labels by side, from texts like 'a,b' or 'rows=a,b'. The key '' is either side."""
    found: dict[str, tuple[tuple[str, ...], ...]] = {}
    for key, lists in value.items() if isinstance(value, Mapping) else [("", value)]:
        if key not in ("", *SIDES):
            raise ValueError("must have the keys 'rows' and 'cols'")
        items = [lists] if isinstance(lists, str) else list(lists)
        # A flat list of labels is one list.
        if not any(
            re.search(",|^(rows|cols)=", item)
            if isinstance(item, str)
            else hasattr(item, "__len__")
            for item in items
        ):
            items = [items[0] if len(items) == 1 else items] if items else []
        for item in items:
            named = re.fullmatch(r"(rows|cols)=(.*)", item) if isinstance(item, str) else None
            side, labels = (named[1], named[2]) if named else (key, item)
            found[side] = (*found.get(side, ()), names(labels))
    return found
