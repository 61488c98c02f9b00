"""Baskets, and the `.dat` format: a line is a row, and lists the items that it holds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from gapless.instances.frames import Frame, column_of, intern
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.text import find_separator, split_rows
from gapless.problems.data import Baskets
from gapless.problems.errors import InputError, counted

_COMMENT = re.compile(r"^[#%@].*\n?", re.MULTILINE)
_ONLY_NUMBERS = re.compile(r"[\d\s,;|]*")


def read_baskets(text: str, item_names: list[str] | None, notes: list[str]) -> Baskets:
    """`item_names` labels numbered items: the first is item 1, or item 0 if that occurs."""
    lengths: list[int] = []

    def measured() -> Iterator[list[str]]:
        for row in _split(text, notes):
            lengths.append(len(row))
            yield row

    codes, labels = intern(chain.from_iterable(measured()))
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
    check_size(len(baskets) * len(baskets.names), MAX_CELLS, "cells")
    held = np.zeros((len(baskets.names), len(baskets)), dtype=np.int8)
    held[baskets.items, np.repeat(np.arange(len(baskets)), np.diff(baskets.starts))] = 1
    columns = [column_of(name, cells) for name, cells in zip(baskets.names, held, strict=True)]
    lines = np.arange(1, len(baskets) + 1)
    return Frame(columns, column_of("", baskets.names), lines, notes=baskets.notes)


def _split(text: str, notes: list[str]) -> Iterator[list[str]]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_size(text.count(" ") + text.count("\n"), MAX_CELLS, "items")
    # Among words, a line that opens with # may be a basket of hashtags.
    uncommented, comments = _COMMENT.subn("", text)
    if uncommented.strip() and _ONLY_NUMBERS.fullmatch(uncommented):
        notes += [f"left out {counted(comments, 'comment line')}"] if comments else []
        text = uncommented.translate(str.maketrans(",;|", "   "))
    separator = find_separator(text)
    if separator in text and not _ONLY_NUMBERS.fullmatch(text):
        return split_rows(text, separator)
    return map(str.split, text.removesuffix("\n").split("\n"))


def _named(numbers: list[int], item_names: list[str], notes: list[str]) -> list[str] | None:
    first = min(numbers[0], 1)
    names = [item_names[n - first].strip() for n in numbers if n - first < len(item_names)]
    if len(set(names) - {""}) < len(numbers):
        notes.append("items keep their numbers, as the .names file does not give each its own name")
        return None
    return names
