"""Baskets, and the `.dat` format: a line is a row, and lists the items that it holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from gapless.core.data import Baskets
from gapless.core.errors import InputError, counted
from gapless.core.polling import poll
from gapless.instances.frames import Body, Frame, frame_of_series, intern
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.reading import Reading
from gapless.instances.sheets import Sheet

_COMMENT = re.compile(r"^[#%@].*\n?", re.MULTILINE)
_ONLY_NUMBERS = re.compile(r"[\d\s,;|]*")
# A piece of this size stays in the processor's cache.
_PIECE_ROWS = 100


def read_baskets(
    text: str, sheet: Sheet, reading: Reading, item_names: list[str] | None, notes: list[str]
) -> Baskets:
    """`sheet` has the text's rows, which serve unless the items are numbers or bare words."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").split("\n", sheet.skip)[-1]
    # Among words, a line that opens with # may be a basket of hashtags.
    uncommented, comments = _COMMENT.subn("", text)
    if not reading.separator and uncommented.strip() and _ONLY_NUMBERS.fullmatch(uncommented):
        notes += [f"left out {counted(comments, 'comment line')}"] if comments else []
        text = uncommented.translate(str.maketrans(",;|", "   "))
    elif sheet.separator != " " or text.startswith('"'):
        return baskets_of_rows(sheet.after(sheet.skip), reading, item_names, notes)
    rows = map(str.split, text.removesuffix("\n").split("\n"))
    return baskets_of_rows(rows, reading, item_names, notes)


def baskets_of_rows(
    lists: Iterable[Sequence[Any]], reading: Reading, item_names: list[str] | None, notes: list[str]
) -> Baskets:
    """`item_names` labels numbered items: the first is item 1, or item 0 if that occurs."""
    if reading.label_column not in (None, ("none",), ("1",)):
        raise InputError("baskets can have a label in their first cell only: say --label-column 1")
    remaining: Iterator[Sequence[Any]]
    remaining = islice(lists, reading.header_rows or bool(reading.header), None)
    if reading.label_column == ("1",):
        remaining = (row[1:] for row in remaining)
    lengths: list[int] = []

    def pieces() -> Iterator[Iterable[Any]]:
        cells = 0
        while piece := list(islice(remaining, _PIECE_ROWS)):
            poll()
            lengths.extend(map(len, piece))
            cells += sum(lengths[-len(piece) :])
            check_size(cells, MAX_CELLS, "items or more")
            yield chain.from_iterable(piece)

    codes, labels = intern(chain.from_iterable(pieces()))
    names = [str(label) for label in labels]
    order = [code for code, name in enumerate(names) if name]
    if not order:
        raise InputError("the input is empty")
    numbered = all(names[code].isdecimal() and len(names[code]) < 19 for code in order)
    if numbered:
        order.sort(key=lambda code: int(names[code]))
    places = np.full(len(names), -1)
    places[order] = np.arange(len(order))
    rows, items = np.repeat(np.arange(len(lengths)), lengths), places[codes]
    entries = np.sort((rows * len(order) + items)[items >= 0])
    rows, items = np.divmod(entries[np.diff(entries, prepend=-1) > 0], len(order))
    starts = np.searchsorted(rows, np.arange(len(lengths) + 1))
    if empty := np.count_nonzero(np.diff(starts) == 0):
        notes.append(f"{counted(int(empty), 'empty line')} read as all-zero rows")
    names = [names[code] for code in order]
    if numbered and item_names is not None:
        names = _named([int(name) for name in names], item_names, notes) or names
    return Baskets(tuple(names), starts, items.astype(np.int32), notes=notes)


def with_items(baskets: Baskets, chosen: list[int]) -> Baskets:
    chosen = sorted(chosen)
    places = np.full(len(baskets.names), -1, dtype=np.int32)
    places[chosen] = np.arange(len(chosen))
    items = places[baskets.items]
    starts = np.concatenate([[0], np.cumsum(items >= 0)])[baskets.starts]
    names = tuple(baskets.names[item] for item in chosen)
    return replace(baskets, names=names, starts=starts, items=items[items >= 0])


def frame_of_baskets(baskets: Baskets) -> Frame:
    """One 0/1 column an item."""
    owners = np.repeat(np.arange(len(baskets)), np.diff(baskets.starts))
    ends = np.bincount(baskets.items, minlength=len(baskets.names)).cumsum()
    holders = np.split(owners[np.argsort(baskets.items, kind="stable")], ends)

    def held(item: int, rows: slice) -> Any:
        return np.bincount(holders[item], minlength=len(baskets)).astype(np.int8)

    frame = frame_of_series(baskets.names, len(baskets), held)

    def read(places: Sequence[int], head: bool) -> Body:
        body = frame.read(places, head)
        return body._replace(lines=body.lines + 1, weights=baskets.weights)

    return replace(frame, read=read, notes=baskets.notes)


def _named(numbers: list[int], item_names: list[str], notes: list[str]) -> list[str] | None:
    first = min(numbers[0], 1)
    names = [item_names[n - first].strip() for n in numbers if n - first < len(item_names)]
    if len(set(names) - {""}) < len(numbers):
        notes.append("items keep their numbers, as the .names file does not give each its own name")
        return None
    return names
