"""Decides which columns hold labels, remarks or counts."""

import math
import shlex
from collections.abc import Sequence

import numpy as np

from gapless.instances.frames import Frame, blank_cells
from gapless.instances.layout.rows import are_labels
from gapless.instances.numbers import is_number, is_placeholder
from gapless.instances.reading import Reading
from gapless.problems.data import Column, find
from gapless.problems.errors import InputError, listed

RECORDS_HINT = "for records, name two columns with --rows and --cols"
# Counts in long form cross a few variables. A wider sheet is not searched for them.
_MOST_LONG_COLUMNS = 12


def given_label_columns(frame: Frame, reading: Reading) -> list[int]:
    """--label-column takes names, numbers from 1, or 'none'."""
    choices = [*frame.names, *map(str, range(1, len(frame.names) + 1)), "none"]
    places = [find(name, choices, "column") for name in reading.label_column or ()]
    return [place % len(frame.names) for place in places if place < len(choices) - 1]


def table_label_columns(frame: Frame, places: list[int], reading: Reading) -> list[int]:
    """Those of the columns at `places` that label a table's rows."""
    if reading.label_column:
        return given_label_columns(frame, reading)
    index = frame.index() if frame.index else None
    numbered = index is None or (not index.name and all(type(v) is int for v in index.values))
    if not numbered or not places:
        return []
    head = frame.head(places[:_MOST_LONG_COLUMNS])
    first, last = head[0], frame.head(places[-1:])[0]
    if not last.name and first.name and holds_words(last):
        return places[-1:]
    count = int(holds_words(first))
    # Further columns of words join in until the labels tell the rows apart.
    while (
        count < len(head) - 1
        and (not _tell_apart(head[: count or 1]) or (count == 1 and blank_cells(first).any()))
        and holds_words(head[count or 1])
    ):
        count = (count or 1) + 1
    if not count and frame.labelled and len(places) <= _MOST_LONG_COLUMNS:
        _refuse_long_form(head[not first.name :], "--label-column 1 or --label-column none")
    typed, labels = frame.separator is not None, [first.values[code] for code in first.codes]
    if count or not frame.labelled:
        return places[:count]
    if typed and (not first.name or reading.header or are_labels(labels)):
        return places[:1]
    # A frame's own row numbers label nothing, but those left by a filter look like labels.
    default = index is None or index.values == tuple(range(len(index.codes)))
    doubtful = _tell_apart([first]) if default else are_labels(labels)
    if not typed and not (doubtful and len(head) > 2 and frame.header.numbers is None):
        return []
    raise InputError(
        f"the first column, {first.name!r}, looks like counts: say --label-column none if it is, "
        f"or --label-column {places[0] + 1} if it labels the rows; {RECORDS_HINT}"
    )


def record_columns(frame: Frame, reading: Reading) -> list[int]:
    """The places of the columns that are neither row labels nor remarks in the margin."""
    unnamed = [place for place, name in enumerate(frame.names) if not name]
    head = dict(zip(unnamed, frame.head(unnamed), strict=True))
    remarks = [place for place in unnamed if blank_cells(head[place]).mean() > 0.5]
    labels = given_label_columns(frame, reading)
    if not 0 < len(remarks) < len(frame.names):
        remarks = []
    else:
        frame.notes.append(
            f"left out as remarks, without a name: column {listed(p + 1 for p in remarks)}"
        )
    # pandas and R save their row labels this way.
    if not reading.label_column and 0 in head and len(frame.names) > 1 and _tell_apart([head[0]]):
        frame.notes.append("left out the first column, which has no name and labels the rows")
        labels = [0]
    return [place for place in range(len(frame.names)) if place not in (*remarks, *labels)]


def check_is_not_counted(frame: Frame, unused: Sequence[int]) -> None:
    """Rows that list each combination once, beside numbers, are cells of a table and no cases."""
    head = (
        frame.head(range(len(frame.names)))
        if unused and len(frame.names) <= _MOST_LONG_COLUMNS
        else []
    )
    for place in unused if head else ():
        if _is_long_form(head[:place] + head[place + 1 :], head[place]):
            name = shlex.quote(head[place].name)
            raise InputError(
                f"each combination of values occurs once: say --weight {name} if that column "
                f"counts its cases, or --ignore {name} if each row is one case"
            )


def _refuse_long_form(columns: list[Column], otherwise: str) -> None:
    if len(columns) > 2 and _is_long_form(columns[:-1], columns[-1]):
        raise InputError(f"{long_form_hint(columns)}; for a table, say {otherwise}")


def long_form_hint(columns: Sequence[Column]) -> str:
    options = zip(("--rows", "--cols", "--weight"), columns[-3:], strict=True)
    return "for counts in long form, say " + " ".join(
        f"{o} {shlex.quote(c.name)}" for o, c in options
    )


def _is_long_form(variables: list[Column], counts: Column) -> bool:
    """Combinations occur once, and most do: cells without cases may be left out."""
    sizes = [len(variable.values) for variable in variables if len(variable.values) > 1]
    dense = len(sizes) > 1 and max(sizes) < len(counts.codes) >= math.prod(sizes) / 2
    row_numbers = are_labels([counts.values[code] for code in counts.codes])
    counted = len(counts.values) > 2 and not holds_words(counts) and not row_numbers
    return dense and counted and _tell_apart(variables)


def _tell_apart(columns: Sequence[Column]) -> bool:
    codes = np.stack([column.codes for column in columns], axis=1)
    return len(np.unique(codes, axis=0)) == len(codes) > 1


def holds_words(column: Column) -> bool:
    return not all(is_number(value) or is_placeholder(value) for value in column.values)
