"""Decides which rows of a sheet are titles, the header, the body and notes."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Label
from gapless.core.errors import InputError
from gapless.instances.layout.sample import Sample
from gapless.instances.numbers import all_numbers, is_number
from gapless.instances.reading import Reading
from gapless.instances.totals import TOTAL

_UNITS = re.compile(r"[-=:]+|\([^\d]*\)|\[[^\d]*\]")
_REMARK = re.compile(r"#\s|```|_{3,}$|(sources?|notes?)\s*:", re.IGNORECASE)
# Fewer rows cannot show that a cell is out of place.
_TELLING_ROWS = 8
# Printed tables nest their rows no deeper.
_MOST_LABEL_COLUMNS = 3
# So many counts seldom rise throughout.
_MANY_LABELS = 6


class Header(NamedTuple):
    """The header is the sample's rows from `start` up to `end`, where the body begins."""

    start: int
    end: int
    names: list[Label]


def find_header(sample: Sample, reading: Reading) -> Header:
    if reading.header_rows:
        start = 0 if reading.skip is not None else int(np.argmax(sample.sizes > 1))
        return _header(sample, start, min(start + reading.header_rows, len(sample)))
    start = _first_row(sample, reading.header is not False)
    if reading.header is False:
        return Header(start, start, [""] * len(sample.row(0)))
    end = start + 1
    while end < len(sample) - 1 and _continues_header(sample, start, end):
        if not _is_complete(sample, start, end) and _is_complete(sample, end, end + 1):
            start = end  # What stands above a whole header is a title.
        end += 1
    if start and not _is_complete(sample, start, end) and _is_complete(sample, start - 1, end):
        start -= 1
    header = _header(sample, start, end)
    _check_header_ends(sample, start, end, reading)
    if reading.header is None and end == start + 1 and sample.row(start) == header.names:
        _check_is_no_data(sample, start)
    return header


def _first_row(sample: Sample, has_header: bool) -> int:
    """The first row that spans the table, unless a blank row and then a header follow it."""
    cover, width = sample.filled[:, sample.columns].sum(axis=1), len(sample.columns)
    spans = (sample.sizes >= min(2, sample.sizes.max())) & (2 * cover >= width)
    first = None
    for row in range(len(sample)):
        like_data = any(sample.votes(row)[:2])
        if not has_header and like_data and sample.lengths[row] == sample.lengths.max():
            return row if first is None else first
        if not spans[row] or (_REMARK.match(" ".join(sample.texts(row))) and cover[row] < 3):
            continue
        if first is None or (has_header and sample.after_gap[row] and not like_data):
            first = row
        elif like_data and cover[row] == width:
            break
    return first or 0


def _continues_header(sample: Sample, start: int, row: int) -> bool:
    """Units belong to it, and so does a row that is no data, while columns lack a name."""
    known, numbers, strange = sample.votes(row)
    recurs = (sample.copies[row, sample.filled[row]] > 1).any()
    if len(sample.columns) > 1 and all(map(_UNITS.fullmatch, sample.texts(row))) and not recurs:
        return True
    labels = sample.filled[row:, sample.columns[:1]]
    cornered = not labels[0].any() and labels[1:].all()
    no_data = _is_unlike_data(sample, row) or (not known and (strange or cornered or not numbers))
    return bool(no_data) and not _is_complete(sample, start, row)


def _is_complete(sample: Sample, start: int, end: int) -> bool:
    """Whether these rows give each column a name of its own. A table's labels need none."""
    columns, names = sample.columns, _header(sample, start, end).names
    counts = columns[sample.numeric[columns]]
    side_by_side = len(counts) > 1 and np.ptp(counts) == len(counts) - 1
    is_table = side_by_side and len(columns) - len(counts) <= _MOST_LABEL_COLUMNS
    needed = np.setdiff1d(counts if is_table else columns, columns[:1])
    return _distinct(["", *(names[column] for column in needed)])


def _is_unlike_data(sample: Sample, row: int) -> bool:
    known, numbers, strange = sample.votes(row)
    return strange > 2 * (known + numbers)


def _header(sample: Sample, start: int, end: int) -> Header:
    levels = [sample.row(row) for row in range(start, end)]
    below = sample.cells[end:][sample.lengths[end:] > 1]
    # R writes no corner cell above its row labels.
    cornerless = len(levels) == 1 and sample.lengths[start] == len(levels[0]) - 1 and levels[0][0]
    labelled = len(below) and below[:, -1].all() and _distinct(below[:, 0].tolist())
    if cornerless and labelled and not _is_unlike_data(sample, end):
        return Header(start, end, ["", *levels[0][:-1]])
    # Counts are named by the row nearest to them, and the answers in records by their question.
    counts = bool(sample.numeric[sample.columns[2:]].all())
    return Header(start, end, merged_labels(levels, sample.columns[1:].tolist(), counts))


def merged_labels(
    levels: Sequence[Sequence[Label]], judged: Sequence[int], inner: bool = True
) -> list[Label]:
    """One label from several levels: of one level if that tells the lines apart, or of all."""
    if len(levels) == 1 or _distinct(["", *(levels[0][place] for place in judged)]):
        return list(levels[0])
    piles = zip(*(levels[::-1] if inner else levels), strict=True)
    nearest = [next((label for label in pile if label != ""), "") for pile in piles]
    if _distinct([nearest[place] for place in judged if nearest[place] != ""]):
        return nearest
    # An outer label holds until the next one.
    outer = [accumulate(map(str, level), _or_last) for level in levels[:-1]]
    stacks = zip(*outer, levels[-1], strict=True)
    return [" / ".join(str(label) for label in stack if label != "") for stack in stacks]


def _or_last(last: str, label: str) -> str:
    return label or last


def _distinct(labels: Sequence[Label]) -> bool:
    return len(set(labels)) == len(labels)


def _check_header_ends(sample: Sample, start: int, end: int, reading: Reading) -> None:
    more, why = end, "is unlike the rows below it"
    countless = ~sample.filled[:, sample.numeric].any(axis=1) & (sample.numeric.sum() > 1)
    while more < len(sample) - 1 and (
        _is_unlike_data(sample, more) or (reading.wanted == "table" and countless[more])
    ):
        more += 1
    unfinished = not reading.header and not _is_complete(sample, start, end)
    if unfinished and more == end < len(sample) - 1:
        known, _, strange = sample.votes(end)
        if strange or (not known and _is_complete(sample, start, end + 1)):
            more, why = end + 1, "may be the header"
    if more > end:
        skip = f"--skip {sample.lines[start] - 1} " if sample.lines[start] > 1 else ""
        raise InputError(
            f"row {sample.lines[end]} {why}: say {skip}--header-rows {more - start} if the header "
            f"ends with row {sample.lines[more - 1]}, or else {skip}--header-rows {end - start}"
        )


def _check_is_no_data(sample: Sample, row: int) -> None:
    # Files that were joined repeat their header, but only now and then.
    copies = int((sample.cells == sample.cells[row]).all(axis=1).sum())
    known, numbers, strange = sample.votes(row, copies if copies <= 2 + len(sample) / 10 else 1)
    if not sample.filled[row, sample.columns[:1]].all() and not known:
        return  # A blank corner marks a header.
    alike = known + numbers * (not _heads_counts(sample, row))
    least = 0 if len(sample) >= _TELLING_ROWS else (len(sample.columns) - 1) / 2
    advice = "say --header if the first row holds labels, or --no-header if data"
    if not sample.word[row:].any():
        raise InputError(f"the input holds nothing but numbers: {advice}")
    if alike > max(2 * strange, least):
        raise InputError(f"row {sample.lines[row]} looks like the rows below it: {advice}")


def _heads_counts(sample: Sample, row: int) -> bool:
    """Whether a row's numbers are labels. A few counts may rise too, or be as round as the rest."""
    labels = list(filter(is_number, sample.texts(row)))
    if not are_labels(labels):
        return False
    numbers = np.asarray(all_numbers(labels))
    if _are_years(numbers) or len(numbers) >= _MANY_LABELS or (numbers % 1).any():
        return True
    if (numbers % 5).any():
        return bool(np.ptp(np.diff(numbers)) == 0)
    below = sample.cells[row + 1 :][sample.number[row + 1 :]]
    counts = all_numbers([sample.labels[cell] for cell in below.tolist()])
    return counts is None or bool((counts % 5).any())


def _are_years(numbers: Floats) -> bool:
    return bool(((numbers >= 1800) & (numbers <= 2100)).all())


def are_labels(labels: Sequence[Label]) -> bool:
    """Numbers that label lines are years, evenly spaced, or rising and many or round."""
    numbers = all_numbers(labels)
    if numbers is None or len(numbers) < 2 or not _distinct(labels):
        return False
    steps, texts = np.diff(numbers), list(map(str, labels))
    even = np.allclose(steps, steps[0] if len(steps) > 1 else 1)
    rising = (steps > 0).all() and len(numbers) >= (4 if (numbers % 5).any() else 3)
    return bool(
        _are_years(numbers) or even or rising or (len(numbers) > 4 and texts == sorted(texts))
    )


def find_notes(sample: Sample, first: int) -> int:
    """Where notes begin below the body. They do not span it, and open with a text that it lacks."""
    width = np.median(sample.sizes[first:][: max(1, (len(sample) - first) // 2)])
    for row in range(len(sample) - 1, first, -1):
        texts = sample.texts(row)
        words = [text for text in texts if not is_number(text)]
        short = len(texts) < width
        apart = sample.after_gap[row] or sample.lengths[row] < width or TOTAL.fullmatch(texts[0])
        sentence = len(texts) == 1 and " " in texts[0]
        is_note = (
            (_REMARK.match(" ".join(texts)) and (short or apart or len(texts) == 1))
            or (short and (apart or sentence) and not is_number(texts[0]))
            or (1 < len(words) < len(texts) and all(map(TOTAL.fullmatch, words)))
        )
        recurs = sample.copies[row, sample.filled[row].argmax()] > 1 and texts[0] != "```"
        if recurs or not is_note:
            return row + 1
    return first + 1
