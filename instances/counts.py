"""Cells that must be counts or weights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gapless.core.data import MISSING, Bools, Column, Floats
from gapless.core.errors import InputError
from gapless.instances.frames import Frame
from gapless.instances.numbers import to_numbers

_DASHES = {"-", "\u2013", "\u2014", "."}


class Blanks(NamedTuple):
    """The cells without a number, and the message for when nothing shows that they are 0."""

    cells: Bools
    refusal: str


def read_counts(
    columns: Sequence[Column], frame: Frame, decimal: str | None, row_name: Callable[[int], str]
) -> tuple[Floats, Blanks | None]:
    """The columns as a matrix of counts, or an error that names the first bad cell.

    Blanks and dashes count 0, and the caller must see to it that they may.
    """

    def cell(row: int, place: int) -> str:
        return f"the cell in row {row_name(row)}, column {columns[place].name!r}"

    labels = [value for column in columns for value in column.values]
    offsets = np.cumsum([0, *(len(column.values) for column in columns[:-1])])
    cells = np.stack([column.codes for column in columns], axis=1) + offsets
    numbers = to_numbers(labels, decimal or "point")
    if decimal is None and frame.separator is not None:
        numbers = _by_decimal_mark(labels, numbers, frame)
    empty = np.array([label == MISSING or label in _DASHES for label in labels])
    counts: Floats = np.where(empty, 0, numbers)[cells]
    for row, place in np.argwhere(~(np.isfinite(counts) & (counts >= 0)))[:1]:
        label = labels[cells[row, place]]
        fault = "is negative" if counts[row, place] < 0 else "is not a number"
        hint = "; --ignore leaves a column out" if np.isnan(counts[:, place]).all() else ""
        raise InputError(f"{cell(row, place)} {fault}: {label!r}{hint}")
    with np.errstate(over="ignore"):
        if not np.isfinite(counts.sum()):
            raise InputError("the counts are too large to add up")
    for row, place in np.argwhere(empty[cells])[:1]:
        what = "blank" if labels[cells[row, place]] == MISSING else "a dash"
        return counts, Blanks(
            empty[cells], f"{cell(row, place)} is {what}; if that means no cases, say --blanks zero"
        )
    return counts, None


def _by_decimal_mark(labels: Sequence[str | float], with_point: Floats, frame: Frame) -> Floats:
    """Take the decimal mark that makes more cells numbers. '1,234' and '1.234' fit either."""
    if not any("," in str(label) or "." in str(label) for label in labels):
        return with_point
    with_comma = to_numbers(labels, "comma")
    lead = np.isfinite(with_comma).sum() - np.isfinite(with_point).sum()
    differing = np.flatnonzero(np.abs(with_comma - with_point) > 0)
    if lead or not len(differing):
        return with_comma if lead > 0 else with_point
    example = str(labels[differing[0]])
    # Where commas are decimal marks, spreadsheets separate cells with semicolons.
    if frame.separator == ";" or ("," in example and frame.separator != ","):
        raise InputError(
            f"{example!r} may be {with_point[differing[0]]:g} or {with_comma[differing[0]]:g}: "
            "say --decimal point or --decimal comma"
        )
    if "," in example or frame.separator == "\t":
        frame.notes.append(f"read {example!r} as {with_point[differing[0]]:g}; see --decimal")
    return with_point
