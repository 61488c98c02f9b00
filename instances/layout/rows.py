"""Decides which rows of a sheet are titles, the header, the body and notes."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gapless.instances.layout.sample import Sample
from gapless.instances.numbers import all_numbers, is_number
from gapless.instances.reading import Reading
from gapless.instances.totals import TOTAL
from gapless.problems.data import Bools, Label
from gapless.problems.errors import InputError

_UNITS = re.compile(r"[-=:]+|\([^\d]*\)|\[[^\d]*\]")
_TELLING_ROWS = 8


class Header(NamedTuple):
    """The header is the sample's rows from `start` up to `end`, where the body begins."""

    start: int
    end: int
    names: list[Label]


def find_header(sample: Sample, reading: Reading) -> Header:
    sizes = sample.filled.sum(axis=1)
    # Rows with one cell may be titles or notes, so they have no say in the table's width.
    wide = sample.filled[sizes > 1] if sizes.max() > 1 else sample.filled
    core = 2 * wide.sum(axis=0) >= len(wide)
    cover = sample.filled[:, core].sum(axis=1)
    spans = (sizes >= min(2, sizes.max())) & (2 * cover >= core.sum())
    full = cover >= max(3, core.sum())
    start = next(
        (r for r in np.flatnonzero(spans).tolist() if full[r] or not sample.is_remark(r)), 0
    )
    if reading.header is False:
        lone = (sizes == 1) & (sample.lengths < sample.lengths.max())
        start = next((r for r in range(start) if not lone[r] and any(sample.votes(r)[:2])), start)
        return Header(start, start, [""] * len(core))
    if reading.header_rows:
        start = 0 if reading.skip is not None else int(np.argmax(sizes > 1))
        return _header(sample, start, min(start + reading.header_rows, len(sample)), core)
    # In a table, the columns of labels may go without a name.
    columns = np.flatnonzero(core)
    counts = columns[sample.numeric[columns]]
    is_table = len(counts) > 1 and counts[-1] - counts[0] < len(counts) > len(columns) - 4
    needed = np.setdiff1d(counts if is_table else columns, columns[:1])

    def is_complete(first: int, end: int) -> bool:
        names = _header(sample, first, end, core).names
        return _distinct(["", *(names[column] for column in needed)])

    end = start + 1
    while end < len(sample) - 1 and not is_complete(start, end):
        known, numbers, strange = sample.votes(end)
        cornered = not sample.filled[end, columns[0]] and sample.filled[end + 1 :, columns[0]].all()
        if start and not sample.after_gap[start] and is_complete(start - 1, end) and numbers:
            start -= 1
        elif sample.is_unlike_data(end) or (not known and (strange or cornered or not numbers)):
            start, end = end if is_complete(end, end + 1) else start, end + 1
        elif reading.header is None and (
            (strange or cornered) if known else is_complete(end, end + 1) and len(counts) > 1
        ):
            raise _unsure(sample, start, end, end + 1, "may be the header")
        else:
            break
    more = end
    while more < len(sample) - 1:
        if (
            sample.after_gap[more]
            and not any(sample.votes(more)[:2])
            and is_complete(more, more + 1)
        ):
            start, end = more, more + 1
        elif more == end and _holds_units(sample, more):
            end += 1
        elif not (sample.is_unlike_data(more) or (reading.wanted == "table" and sizes[more] == 1)):
            break
        more += 1
    if more > end:
        raise _unsure(sample, start, end, more, "is unlike the rows below it")
    header = _header(sample, start, end, core)
    if reading.header is None and end == start + 1 and sample.row(start) == header.names:
        _check_is_no_data(sample, start, core)
    return header


def _header(sample: Sample, start: int, end: int, core: Bools) -> Header:
    levels = [sample.row(row) for row in range(start, end)]
    below, length = sample.cells[end:][sample.lengths[end:] > 1], sample.lengths[start]
    # R writes no corner cell above its row labels.
    cornerless = len(levels) == 1 and length == len(core) - 1 and levels[0][0] != ""
    labelled = len(below) and below[:, -1].all() and _distinct(below[:, 0].tolist())
    if cornerless and labelled and not sample.is_unlike_data(end):
        return Header(start, end, ["", *levels[0][:-1]])
    # Counts are named by the row nearest to them, and the answers in records by their question.
    counts = bool(sample.numeric[core][2:].all())
    return Header(start, end, merged_labels(levels, np.flatnonzero(core)[1:].tolist(), counts))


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


def _holds_units(sample: Sample, row: int) -> bool:
    texts = sample.texts(row)
    return len(texts) > 1 and all(map(_UNITS.fullmatch, texts)) and not sample.votes(row)[0]


def _unsure(sample: Sample, start: int, end: int, more: int, why: str) -> InputError:
    skip = f"--skip {sample.lines[start] - 1} " if sample.lines[start] > 1 else ""
    return InputError(
        f"row {sample.lines[end]} {why}: say {skip}--header-rows {more - start} if the header "
        f"ends with row {sample.lines[more - 1]}, or else {skip}--header-rows {end - start}"
    )


def _check_is_no_data(sample: Sample, row: int, core: Bools) -> None:
    # Files that were joined repeat their header, but only now and then.
    copies = int((sample.cells == sample.cells[row]).all(axis=1).sum())
    known, numbers, strange = sample.votes(row, copies if copies <= 2 + len(sample) / 10 else 1)
    if not sample.filled[row, core][:1].all() and not known:
        return  # A blank corner marks a header.
    alike = known + numbers * (not are_labels(list(filter(is_number, sample.texts(row)))))
    # A few rows cannot show that the other cells are out of place, so most must be alike.
    least = 2 * strange if len(sample) >= _TELLING_ROWS else max(2 * strange, (core.sum() - 1) / 2)
    if not sample.word[row:].any():
        why = "the file holds nothing but numbers"
    elif alike > least:
        why = f"row {sample.lines[row]} looks like the rows below it"
    else:
        return
    raise InputError(f"{why}: say --header if the first row holds labels, or --no-header if data")


def are_labels(labels: Sequence[Label]) -> bool:
    """Numbers that label lines are years, evenly spaced, or many and rising. Counts seldom are."""
    numbers = all_numbers(labels)
    if numbers is None or len(numbers) < 2 or not _distinct(labels):
        return False
    steps, texts = np.diff(numbers), list(map(str, labels))
    years = ((numbers >= 1800) & (numbers <= 2100)).all()
    even = np.allclose(steps, steps[0]) and (len(steps) > 1 or steps[0] == 1)
    return bool(years or even or (len(steps) > 3 and ((steps > 0).all() or texts == sorted(texts))))


def find_notes(sample: Sample, first: int) -> int:
    """Where notes begin below the body. They do not span it, and open with a text that it lacks."""
    width = np.median(sample.filled[first:].sum(axis=1)[: max(1, (len(sample) - first) // 2)])
    for row in range(len(sample) - 1, first, -1):
        texts = sample.texts(row)
        words = [text for text in texts if not is_number(text)]
        short = len(texts) < width
        apart = sample.after_gap[row] or sample.lengths[row] < width or TOTAL.fullmatch(texts[0])
        sentence = len(texts) == 1 and " " in texts[0]
        is_note = (
            (sample.is_remark(row) and (short or apart or len(texts) == 1))
            or (short and (apart or sentence) and not is_number(texts[0]))
            or (1 < len(words) < len(texts) and all(map(TOTAL.fullmatch, words)))
        )
        if not is_note or (
            sample.copies[row, sample.filled[row].argmax()] > 1 and texts[0] != "```"
        ):
            return row + 1
    return first + 1
