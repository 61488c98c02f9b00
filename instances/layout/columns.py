"""Decides which columns hold labels, remarks or counts."""

import math
import shlex
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from gapless.core.data import Column, Floats
from gapless.core.errors import InputError
from gapless.instances.frames import Frame, blank_cells, cells_in
from gapless.instances.layout.rows import are_labels
from gapless.instances.numbers import is_number, is_word, to_numbers
from gapless.instances.reading import Reading

RECORDS_HINT = "for records, name two columns with --rows and --cols"
# Counts in long form cross a few variables. A wider sheet is not searched for them.
_MOST_LONG_COLUMNS = 12


def table_label_columns(frame: Frame, places: list[int], reading: Reading) -> list[int]:
    """Those of the columns at `places` that label a table's rows."""
    if reading.label_column:
        return reading.label_places(frame.names)
    index = frame.index() if frame.index else None
    if not places or (index and (index.name or not all(type(v) is int for v in index.values))):
        return []
    head = frame.head(places[:_MOST_LONG_COLUMNS])
    first, last = head[0], frame.head(places[-1:])[0]
    if not last.name and first.name and _share_of_words(last):
        return places[-1:]
    # A few words among numbers are faults in counts, not labels.
    count = 1 + len([*takewhile(lambda c: _share_of_words(c) > 0.5 or not c.name, head[1:])])
    _refuse_records(frame, head, count, len(places))
    has_labels = count > 1 or _share_of_words(first) or _numbers_label(frame, head, reading)
    return places[:count] if has_labels else []


def _refuse_records(frame: Frame, head: list[Column], labels: int, width: int) -> None:
    """`head` has the first of `width` columns, of which `labels` would label a table's rows."""
    words = [_share_of_words(column) > 0.5 for column in head[1:]]
    if any(words) and (labels == len(head) or (any(words[labels:]) and not _tell_apart(head[:1]))):
        raise InputError(f"the cells are labels, not counts; {RECORDS_HINT}")
    coded = labels == 1 and frame.labelled and _are_counts(head[-1], head[not head[0].name : -1])
    if width == len(head) and (coded or 1 < labels == width - 1):
        roles = (shlex.quote(column.name) for column in head[-3:])
        raise InputError(
            "for counts in long form, say --rows {} --cols {} --weight {}; ".format(*roles)
            + "for a table, name its --label-column, or say --label-column none"
        )


def _numbers_label(frame: Frame, head: list[Column], reading: Reading) -> bool:
    """Whether a first column of numbers holds labels. A file needs them, and a frame does not."""
    first, typed = head[0], frame.separator is not None
    named_apart = not is_number(first.name) and all(is_number(c.name) for c in head[1:])
    likely = named_apart or are_labels(cells_in(first))
    if not frame.labelled or (not typed and (len(head) < 3 or is_number(first.name))):
        return False
    if typed and (likely or reading.header or not first.name):
        return True
    if typed or (_tell_apart([first]) and (likely or _may_label_frame(frame, first, head[-1]))):
        raise InputError(
            f"the first column, {first.name!r}, looks like counts: say --label-column none if it "
            f"is, or --label-column {shlex.quote(first.name)} if it labels the rows; {RECORDS_HINT}"
        )
    frame.notes.append(f"the first column, {first.name!r}, is read as counts; see --label-column")
    return False


def _may_label_frame(frame: Frame, first: Column, counts: Column) -> bool:
    """Pivots leave a title over the columns, and labels that rise, count up or dwarf the counts."""
    numbers = _numbers(first)
    rising = (np.diff(numbers) > 0).all() or np.ptp(numbers) == len(numbers) - 1
    large = numbers.min() > 10 * _numbers(counts).max()
    indexed = frame.index and frame.index().values != tuple(range(len(frame.index().codes)))
    return bool(frame.header.name or large or (rising and len(numbers) > 2 and not indexed))


def record_columns(frame: Frame, reading: Reading) -> list[int]:
    """The places of the columns that are neither row labels nor remarks in the margin."""
    unnamed = [place for place, name in enumerate(frame.names) if not name]
    left_out = reading.label_places(frame.names)
    for place, column in zip(unnamed, frame.head(unnamed), strict=True):
        # pandas and R save their row labels this way.
        if place == 0 and frame.names[1:] and not reading.label_column and _tell_apart([column]):
            frame.notes.append("left out the first column, which has no name and labels the rows")
            left_out.append(place)
        elif blank_cells(column).mean() > 0.5 and any(frame.names):
            frame.notes.append(f"left out as remarks, without a name: column {place + 1}")
            left_out.append(place)
    return [place for place in range(len(frame.names)) if place not in left_out]


def check_is_not_counted(frame: Frame, unused: Sequence[int]) -> None:
    """Rows that list each combination once, beside numbers, are cells of a table and no cases."""
    if not unused or len(frame.names) > _MOST_LONG_COLUMNS:
        return
    head = frame.head(range(len(frame.names)))
    for place in unused:
        # Further numbers after the counts, such as percentages, are no variables.
        later = [p for p in unused if p >= place and not _share_of_words(head[p])]
        variables = [column for p, column in enumerate(head) if p not in later]
        if _are_counts(head[place], variables):
            name = shlex.quote(head[place].name)
            raise InputError(
                f"each combination of values occurs once: say --weight {name} if that column "
                f"counts its cases, or --ignore {name} if each row is one case"
            )


def _are_counts(column: Column, variables: list[Column]) -> bool:
    """Combinations occur once, and most do: cells without cases may be left out."""
    sizes = [len(variable.values) for variable in variables if len(variable.values) > 1]
    dense = len(sizes) > 1 and max(sizes) < len(column.codes) >= math.prod(sizes) / 2
    if not dense or _share_of_words(column):
        return False
    numbers = _numbers(column)
    row_numbers = (np.diff(numbers) == 1).all() and numbers[0] <= 1
    return numbers.max() > 2 and not row_numbers and _tell_apart(variables)


def _tell_apart(columns: Sequence[Column]) -> bool:
    codes = np.stack([column.codes for column in columns], axis=1)
    return len(np.unique(codes, axis=0)) == len(codes) > 1


def _numbers(column: Column) -> Floats:
    return np.nan_to_num(to_numbers(column.values, "point"))[column.codes]


def _share_of_words(column: Column) -> float:
    """Among the values that are words or numbers."""
    words = sum(map(is_word, column.values))
    return words / max(1, words + sum(map(is_number, column.values)))
