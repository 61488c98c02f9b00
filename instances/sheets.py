"""Finds the table in a sheet as people save it: titles above, notes below, blank rows within."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gapless.instances.cells import MOST_TITLE_ROWS, TOTAL, Sheet, gather
from gapless.instances.frames import (
    Frame,
    build_column,
    column_of,
    in_order_of_appearance,
)
from gapless.instances.numbers import is_number
from gapless.instances.sheet_checks import check_header_is_plain, check_lengths
from gapless.problems.data import Ints, Label
from gapless.problems.errors import InputError, counted, listed


def frame_of_rows(
    rows: Iterable[Sequence[Any]], header: bool | None, separator: str, notes: list[str]
) -> Frame:
    """Whatever is left out goes into `notes`."""
    sheet = gather(rows)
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
        check_header_is_plain(sheet, first, end)
    check_lengths(sheet, first, body, names, header is not False)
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


def _first_row(sheet: Sheet, has_header: bool) -> int:
    """The first row that spans the table, unless it is doubtful and a better header follows."""
    filled = sheet.cells[: 10 * MOST_TITLE_ROWS] != 0
    # Rows with one cell may be titles or notes, so they have no say in the table's width.
    wide = filled[filled.sum(axis=1) > 1]
    if not len(wide):
        return next((row for row in range(len(filled)) if not sheet.is_remark(row)), 0)
    core = np.flatnonzero(2 * wide.sum(axis=0) >= len(wide))
    spanning = [
        row
        for row, cells in enumerate(filled[:MOST_TITLE_ROWS])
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


def _end_row(sheet: Sheet) -> int:
    """Notes below the table do not span it, and open with a text that their column lacks."""
    width = np.median(np.count_nonzero(sheet.cells[: 10 * MOST_TITLE_ROWS], axis=1))
    end = len(sheet.cells)
    while end > max(2, len(sheet.cells) - MOST_TITLE_ROWS):
        row = end - 1
        texts = sheet.texts(row)
        short = len(texts) < width
        apart = sheet.after_gap[row] or sheet.lengths[row] < width or TOTAL.fullmatch(texts[0])
        sentence = len(texts) == 1 and " " in texts[0]
        is_note = (
            (sheet.is_remark(row) and (short or apart or len(texts) == 1))
            or (short and (apart or sentence) and not is_number(texts[0]))
            or _is_total_of_records(texts)
        )
        opening = int(np.flatnonzero(sheet.cells[row])[0])
        if not is_note or (sheet.recurs(row, opening) and texts[0] != "```"):
            break
        end -= 1
    return end


def _is_total_of_records(texts: list[str]) -> bool:
    words = [text for text in texts if not is_number(text)]
    return 1 < len(words) < len(texts) and all(map(TOTAL.fullmatch, words))


def _names(sheet: Sheet, first: int, body: Ints) -> list[Label]:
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


def _without_repeated_header(sheet: Sheet, first: int, body: Ints, notes: list[str]) -> Ints:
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
