"""Finds the table in a sheet as people save it: titles above, notes below, blank rows within."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from gapless.instances.frames import (
    Frame,
    build_column,
    column_of,
    in_order_of_appearance,
    intern,
)
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.numbers import is_number
from gapless.problems.data import Bools, Codes, Ints, Label
from gapless.problems.errors import InputError, counted, listed

TOTAL = re.compile(
    r"((grand|row|col|column|sub)[ _-]?)?(totals?|sum)( general| général)?:?|all|margins?|overall"
    r"|summe|gesamt(ergebnis)?|insgesamt|totale|totaal|somme|suma|summa|итого|всего|合計|合计|总计|Σ",
    re.IGNORECASE,
)
_REMARK = re.compile(r"#\s|```|(sources?|notes?)\s*:", re.IGNORECASE)
_UNDERLINE = re.compile(r"[-=:]+|\([^\d]*\)|\[[^\d]*\]")
_MOST_TITLE_ROWS = 100


@dataclass(frozen=True)
class _Sheet:
    """The rows that are not blank. Cells index `labels`, where 0 is blank."""

    cells: Codes
    labels: list[Label]
    lines: Ints
    lengths: Ints
    after_gap: Bools

    def texts(self, row: int) -> list[str]:
        return [str(self.labels[cell]) for cell in self.cells[row] if cell]

    def is_remark(self, row: int) -> bool:
        return bool(_REMARK.match(self.texts(row)[0]))

    def is_underline(self, row: int) -> bool:
        filled = np.flatnonzero(self.cells[row])
        marks = len(filled) > 1 and all(map(_UNDERLINE.fullmatch, self.texts(row)))
        return marks and not any(self.recurs(row, column) for column in filled)

    def recurs(self, row: int, column: int) -> bool:
        return int(np.count_nonzero(self.cells[:, column] == self.cells[row, column])) > 1

    def looks_like_data(self, row: int) -> bool:
        """Most of its cells are numbers, or values that their columns hold elsewhere too."""
        filled = np.flatnonzero(self.cells[row])[:_MOST_TITLE_ROWS]
        usual = [is_number(self.labels[self.cells[row, c]]) or self.recurs(row, c) for c in filled]
        return 2 * sum(usual) >= len(usual)


def frame_of_rows(
    rows: Iterable[Sequence[Any]], header: bool | None, separator: str, notes: list[str]
) -> Frame:
    """Whatever is left out goes into `notes`."""
    sheet = _gather(rows)
    first, end = _first_row(sheet, header is not False), _end_row(sheet)
    for place, skipped in (("above", range(first)), ("below", range(end, len(sheet.cells)))):
        if skipped:
            texts = (repr(" ".join(sheet.texts(row))[:60]) for row in skipped)
            notes.append(f"left out {place} the table: {listed(texts, 3)}")
    if blanks := int(sheet.lines[max(first, end - 1)] - sheet.lines[first]) - (end - 1 - first):
        notes += [f"left out {counted(blanks, 'blank row')}"] if blanks > 0 else []
    body = np.arange(first + (header is not False), end)
    if header is False:
        names: list[Label] = [""] * sheet.cells.shape[1]
    else:
        body = _without_repeated_header(sheet, first, body, notes)
        if len(body) > 1 and sheet.is_underline(body[0]):
            notes.append(f"left out row {sheet.lines[body[0]]}, which holds units or dashes")
            body = body[1:]
        names = _names(sheet, first, body)
    if not len(body):
        raise InputError("the file has a header but no data rows")
    if header is None:
        _check_header_is_plain(sheet, first, end)
    _check_lengths(sheet, first, body, names, header is not False)
    cells = np.asfortranarray(sheet.cells[body])
    used = [c for c, name in enumerate(names) if name != "" or cells[:, c].any()]
    if header is False:
        names = [str(c - used[0] + 1) for c in range(len(names))]
    columns = []
    for c in used:
        distinct, codes = in_order_of_appearance(cells[:, c])
        columns.append(
            build_column(str(names[c]), codes, [sheet.labels[cell] for cell in distinct])
        )
    labels = column_of("", [names[c] for c in used])
    return Frame(columns, labels, sheet.lines[body], None, separator, header is not False, notes)


def _gather(rows: Iterable[Sequence[Any]]) -> _Sheet:
    row_lengths: list[int] = []

    def measured() -> Iterator[Sequence[Any]]:
        yield [""]
        for row in rows:
            row_lengths.append(len(row))
            yield row

    codes, labels = intern(chain.from_iterable(measured()))
    if len(labels) == 1:
        raise InputError("the input is empty")
    lengths = np.array(row_lengths)
    check_size(len(lengths) * int(lengths.max()), MAX_CELLS, "cells")
    cells = np.zeros((len(lengths), lengths.max()), dtype=np.int32)
    cells[np.arange(lengths.max()) < lengths[:, None]] = codes[1:]
    kept = np.flatnonzero(cells.any(axis=1))
    return _Sheet(cells[kept], labels, kept + 1, lengths[kept], np.diff(kept, prepend=-1) > 1)


def _first_row(sheet: _Sheet, has_header: bool) -> int:
    """The first row that spans the table, unless it is doubtful and a better header follows."""
    filled = sheet.cells[: 10 * _MOST_TITLE_ROWS] != 0
    # Rows with one cell may be titles or notes, so they have no say in the table's width.
    wide = filled[filled.sum(axis=1) > 1]
    if not len(wide):
        return next((row for row in range(len(filled)) if not sheet.is_remark(row)), 0)
    core = np.flatnonzero(2 * wide.sum(axis=0) >= len(wide))
    spanning = [
        row
        for row, cells in enumerate(filled[:_MOST_TITLE_ROWS])
        if cells.sum() > 1
        and 2 * cells[core].sum() >= len(core)
        and not (sheet.is_remark(row) and (len(core) < 3 or not cells[core].all()))
    ]
    if not has_header:
        lone = (filled.sum(axis=1) == 1) & (sheet.lengths[: len(filled)] < sheet.lengths.max())
        titles = [
            lone[row] or not sheet.looks_like_data(row) for row in range(min(spanning, default=0))
        ]
        return len(titles) if all(titles) else titles.index(False)
    for place, row in enumerate(spanning[:-1]):
        # Only its corner may be blank in a header beyond doubt.
        doubtful = not filled[row, core[1:]].all() or sheet.after_gap[row + 1]
        following = spanning[place + 1]
        cornered = len(core) > 0 and filled[row, core[0]] and not filled[following, core[0]]
        if not doubtful or (sheet.looks_like_data(following) and not cornered):
            return row
    return spanning[-1] if spanning else 0


def _end_row(sheet: _Sheet) -> int:
    """Notes below the table do not span it, and open with a text that their column lacks."""
    width = np.median(np.count_nonzero(sheet.cells[: 10 * _MOST_TITLE_ROWS], axis=1))
    end = len(sheet.cells)
    while end > max(2, len(sheet.cells) - _MOST_TITLE_ROWS):
        row = end - 1
        texts = sheet.texts(row)
        short = len(texts) < width
        apart = len(texts) == 1 or sheet.after_gap[row] or TOTAL.fullmatch(texts[0])
        opening = int(np.flatnonzero(sheet.cells[row])[0])
        is_note = sheet.is_remark(row) or (short and apart and not is_number(texts[0]))
        if not is_note or (sheet.recurs(row, opening) and texts[0] != "```"):
            break
        end -= 1
    return end


def _names(sheet: _Sheet, first: int, body: Ints) -> list[Label]:
    names = [sheet.labels[cell] for cell in sheet.cells[first]]
    length = sheet.lengths[first]
    # R writes no corner cell above its row labels.
    if (
        len(body)
        and names[0] != ""
        and (sheet.lengths[body] == length + 1).all()
        and sheet.cells[body, length].all()
    ):
        return ["", *names[:-1]]
    return names


def _without_repeated_header(sheet: _Sheet, first: int, body: Ints, notes: list[str]) -> Ints:
    """Files that were joined repeat their header, whose names occur nowhere else."""
    header = sheet.cells[first]
    alike = (sheet.cells == header)[body][:, header != 0]
    repeats = alike.all(axis=1)
    if not repeats.any() or alike[~repeats].any() or alike.shape[1] < 2:
        return body
    if any(map(is_number, sheet.texts(first))):
        return body
    notes.append(f"left out the header repeated in row {listed(sheet.lines[body[repeats]], 3)}")
    kept: Ints = body[~repeats]
    return kept


def _check_header_is_plain(sheet: _Sheet, first: int, end: int) -> None:
    header, below = sheet.cells[first], sheet.cells[first + 1 : end]
    used = below.any(axis=0)
    if not header[used].all():
        return
    fix = "say --header if it holds labels, or --no-header if it holds data"
    if all(map(is_number, sheet.texts(first))) and all(
        is_number(sheet.labels[cell]) for cell in np.unique(below) if cell
    ):
        raise InputError(f"the file holds nothing but numbers: for its first row, {fix}")
    alike = (below == header)[:, used]
    if alike[~alike.all(axis=1)].any(axis=0).all():
        raise InputError(f"row {sheet.lines[first]} looks like the rows below it: {fix}")


def _check_lengths(sheet: _Sheet, first: int, body: Ints, names: list[Label], named: bool) -> None:
    """A row of another length has lost a cell or split one, and nobody can tell which."""
    last_named = max((c + 1 for c, name in enumerate(names) if name != ""), default=0)
    width = last_named if named else int(np.flatnonzero(sheet.cells[first])[-1]) + 1
    room = max(width, int(sheet.lengths[first]))
    odd = (sheet.lengths < width) | sheet.cells[:, room:].any(axis=1)
    if odd[body].any():
        row = body[odd[body].argmax()]
        raise InputError(
            f"row {sheet.lines[row]} has {counted(int(sheet.lengths[row]), 'cell')}, "
            f"but row {sheet.lines[first]} has {width}"
        )
