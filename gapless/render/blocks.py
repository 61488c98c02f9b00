"""What a view is made of. Blocks hold plain text; each output format escapes it in one place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import TypeAlias

# Control characters, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BETWEEN_COLUMNS = 3
# On a page, a longer name takes several lines.
NAME_CHARACTERS = 40


class Bold(str):
    """A cell that stands out."""


@dataclass(frozen=True)
class Grid:
    """A table. Cells that are numbers are formatted and aligned right; text stays as it is.

    The first `labels` columns name the row. `groups` may give each column a second heading, which
    neighbors share; the columns at the start that have none belong to every panel.
    """

    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    labels: int = 1
    groups: Sequence[str] = ()

    def spans(self) -> list[tuple[str, range]]:
        """Each group's heading, and its columns."""
        spans, start = [], 0
        for name, columns in groupby(self.groups):
            spans.append((name, range(start, start := start + len(list(columns)))))
        return spans

    def full_header(self) -> list[str]:
        """Both headings of each column in one, for formats that have a single line for them."""
        pairs = zip_longest(self.groups, map(printable, self.header))
        return [f"{group}: {name}" if group else name for group, name in pairs]

    def panels(self, characters: int) -> list["Grid"]:
        """The table cut between groups, into as few parts as stay within a width."""
        if not self.groups:
            return [self]
        columns = zip(self.header, *self.rows, strict=True)
        longest = (max(len(printable(cell)) for cell in column) for column in columns)
        widths = [_BETWEEN_COLUMNS + min(length, NAME_CHARACTERS) for length in longest]

        def width(name: str, span: range) -> int:
            return max(
                sum(widths[span.start : span.stop]),
                _BETWEEN_COLUMNS + min(len(name), NAME_CHARACTERS),
            )

        (_, shared), *spans = self.spans()
        panels: list[list[int]] = []
        room = 0
        for name, span in spans:
            if not panels or width(name, span) > room:
                panels.append(list(shared))
                room = characters - width("", shared)
            panels[-1] += span
            room -= width(name, span)
        return [self._only(panel) for panel in panels]

    def _only(self, columns: Sequence[int]) -> "Grid":
        header, *rows = ([row[n] for n in columns] for row in (self.header, *self.rows))
        return replace(self, header=header, rows=rows, groups=[self.groups[n] for n in columns])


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
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def wrapped(name: str, width: int) -> list[str]:
    """A name in lines, cut after a space or a separator where there is one.

    >>> wrapped("mine.py:anneal:steps=10", 16)
    ['mine.py:anneal:', 'steps=10']
    """
    return re.findall(rf".{{1,{width}}}(?:$|(?<=[ ,:/-]))|.{{{width}}}", name) or [""]


def code_points(text: str) -> str:
    """What stands for text that no font at hand can show."""
    return " ".join(f"U+{ord(character):04X}" for character in text)


def joined(values: Sequence[object]) -> str:
    return ",".join(map(str, values))
