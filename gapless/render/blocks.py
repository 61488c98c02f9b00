"""What a view is made of. Blocks hold plain text; each output format escapes it in one place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

# Control characters, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Grid:
    """A table. Cells that are numbers are formatted and aligned right; text stays as it is."""

    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Tree:
    """A node with its subtrees. `edge` labels the link from its parent.

    `upward` on the root draws the arrows toward the root.
    """

    label: str
    children: Sequence["Tree"] = ()
    edge: str = ""
    upward: bool = False


Block: TypeAlias = str | Grid | Tree


def printable(value: object) -> str:
    """A cell or label as text, with control characters spelled out."""
    if value is None:
        return ""
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def joined(values: Sequence[object]) -> str:
    return ",".join(map(str, values))
