"""The column encoder: how every model reads a column, at fit and ever after.

`as_measurements` and `encoder_coarsening` fit it, and leave it in the column's `encoding`, which
models store. `encode`, `measure` and `place` apply it to new cells from any source.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np

from gapless.core.data import (
    MISSING,
    NOT_AVAILABLE,
    Blank,
    Codes,
    Column,
    Encoding,
    Floats,
    Label,
    Variable,
)
from gapless.core.encoding import DECIMAL_MARKS, EPOCH, NOTATIONS, scale_noun
from gapless.core.errors import InputError, listed
from gapless.instances.frames import build_column, column_of
from gapless.instances.labels import widened
from gapless.instances.numbers import is_placeholder, to_numbers
from gapless.instances.spelling import spelled_like
from gapless.problems.induction.tables import Predictor

# Up to this many numbers may be codes, such as the sections 1.1 and 1.10. More are measurements.
MOST_CODES = 32
# So many words among measurements, or this share of the distinct values, are slips or remarks.
_FEW_STRAYS, _STRAY_SHARE = 5, 0.02
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d.*)?)?")
# A time of day, or a duration as Python and pandas print one.
_TIME = re.compile(r"(?:(-?\d{1,8}) days?,? \+?)?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def as_measurements(
    column: Column, notes: list[str], decimal: str | None = None, most_codes: int = MOST_CODES
) -> Column:
    """A column of numbers or dates as a scale, on which NA is missing. Others stay labels."""
    if column.ordered or isinstance(column.values[0], bool):
        return column
    notation, numbers = _scale_of(column, decimal)
    if notation is None:
        return _false_before_true(column)
    distinct, first, ranks = np.unique(numbers, return_index=True, return_inverse=True)
    known = np.count_nonzero(~np.isnan(distinct))
    if known < np.count_nonzero(~np.isnan(numbers)):
        # Floats cannot tell long identifiers apart.
        are_identifiers = np.abs(distinct[:known]).max() >= 2**53
        if len(numbers) <= most_codes or are_identifiers:
            return column
    absent = [column.values[code] for code in np.flatnonzero(np.isnan(numbers))]
    # Beside a few numbers, 'none' or a dash may mean something else than another gap does.
    if len(numbers) <= most_codes and len(absent) > 1 and set(absent) - {MISSING, *NOT_AVAILABLE}:
        return column
    if words := [str(label) for label in absent if label != MISSING]:
        noun, shown = scale_noun(notation), listed(words)
        notes.append(f"{column.name} holds {noun}s, so {shown} counts as missing")
    if np.array_equal(ranks, np.arange(len(ranks))) and absent in ([], [MISSING]):
        return replace(column, numbers=numbers, encoding=Encoding(notation))
    values = [column.values[code] for code in first[:known].tolist()]
    values += [Blank(MISSING)] * bool(absent)
    codes = ranks.astype(np.int32)[column.codes]
    return Column(column.name, tuple(values), False, distinct, Encoding(notation), codes=codes)


def with_strays_missing(column: Column, most_codes: int) -> tuple[Column, list[Label]]:
    """Many measurements beside a few words such as '<0.01' as a scale, and those words."""
    most = max(_FEW_STRAYS, int(_STRAY_SHARE * len(column.values)))
    if column.ordered or column.numbers is not None or len(column.values) <= most_codes + most:
        return column, []
    for notation in NOTATIONS:
        labels = (label for label in column.values if not is_placeholder(label))
        unread = (label for label in labels if not np.isfinite(_numbers([label], notation)[0]))
        if len(strays := dict.fromkeys(islice(unread, most + 1))) > most:
            continue
        if any(str(word).lower() in _INFINITIES for word in strays):
            raise InputError(f"{column.name!r} contains infinity; use NaN for a missing value")
        kept = ["" if label in strays else label for label in column.values]
        scale = as_measurements(build_column(column.name, column.codes, kept), [], None, most_codes)
        if scale.encoding.notation:
            return scale, list(strays)
    return column, []


def holds_codes(column: Column, most_codes: int = MOST_CODES) -> bool:
    """Whether a column of measurements has only a few whole numbers, which may mean anything."""
    if column.numbers is None or column.ordered or scale_noun(column.encoding.notation) != "number":
        return False
    return len(column.values) <= most_codes and not np.nan_to_num(column.numbers % 1).any()


def encode(variable: Variable, cells: Any, notes: list[str], decimal: str | None = None) -> Codes:
    """New cells as indices into the variable's values, with -1 for those that it never had."""
    if variable.encoding.cuts is not None:
        numbers = measure(variable, cells, notes, decimal)
        intervals = np.searchsorted(variable.encoding.cuts, numbers)
        missing = -1 if variable.missing is None else variable.missing
        return np.where(np.isnan(numbers), missing, intervals).astype(np.int32)
    column = _as_column(variable, cells)
    codes = np.array([variable.codes_by_label.get(each, -1) for each in column.values], np.int32)
    if variable.missing is not None:
        # A blank cell and the typed word have equal labels, but may be two values.
        codes[[isinstance(each, Blank) for each in column.values]] = variable.code_of("")
    if (codes < 0).any():
        labels = [column.values[code] for code in np.flatnonzero(codes < 0)]
        codes[codes < 0] = _codes_of_other_spellings(variable, labels, notes, decimal)
    if variable.encoding.pooled:
        codes[codes < 0] = len(variable.values) - 1
    return codes[column.codes]


def measure(variable: Variable, cells: Any, notes: list[str], decimal: str | None = None) -> Floats:
    """New cells as numbers on the variable's scale, with NaN for those that are none."""
    notation = variable.encoding.notation or "point"
    if notation in DECIMAL_MARKS and _is_numeric_array(cells):
        return widened(np.asarray(cells)).astype(float)
    column = _as_column(variable, cells)
    numbers = _new_numbers(column.values, notation, decimal)
    absent = (column.values[code] for code in np.flatnonzero(np.isnan(numbers)))
    if unread := [label for label in absent if not is_placeholder(label)]:
        subject = f"values of {variable.name!r} that are no {scale_noun(notation)}s"
        notes.append(f"{subject} count as missing: {listed(unread)}")
    return numbers[column.codes]


def place(predictor: Predictor, cells: Any, notes: list[str], decimal: str | None = None) -> Floats:
    """New cells as a tree takes them. NaN stands for one that has no position."""
    if predictor.numeric:
        return measure(predictor.variable, cells, notes, decimal)
    return np.append(predictor.positions, np.nan)[encode(predictor.variable, cells, notes, decimal)]


def _scale_of(column: Column, decimal: str | None) -> tuple[str | None, Floats]:
    """The first notation that reads all of a column, and its values in it."""
    if column.numbers is not None and decimal != "comma":
        texts = (value for value in column.values if isinstance(value, str))
        if not any("," in text or text.count(".") > 1 for text in texts):
            return "point", column.numbers
    return _read_all(column.values, (decimal, "date", "time") if decimal else NOTATIONS)


def _read_all(labels: Sequence[Label], notations: Sequence[str]) -> tuple[str | None, Floats]:
    first = next((label for label in labels if not is_placeholder(label)), None)
    for notation in notations:
        # Most text fails at its first label, which spares reading the rest.
        if first is not None and np.isfinite(_numbers([first], notation)[0]):
            numbers = _numbers(labels, notation)
            if all(
                is_placeholder(labels[code])
                for code in np.flatnonzero(~np.isfinite(numbers)).tolist()
            ):
                return notation, numbers
    return None, np.full(len(labels), np.nan)


def _numbers(labels: Sequence[Label], notation: str) -> Floats:
    if notation in DECIMAL_MARKS:
        return to_numbers(labels, notation)
    seconds = _seconds_of_date if notation == "date" else _seconds_of_time
    return np.array([seconds(label) for label in labels], dtype=np.float64)


def _seconds_of_time(label: Label) -> float:
    if not isinstance(label, str) or not (match := _TIME.fullmatch(label)):
        return math.nan
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds).total_seconds()


def _seconds_of_date(label: Label) -> float:
    """An ISO 8601 date or month on its scale, or NaN. A time without a zone is taken as UTC."""
    if not isinstance(label, str) or not _DATE.fullmatch(label):
        return math.nan
    try:
        moment = datetime.fromisoformat(label if label.count("-") > 1 else f"{label}-01")
    except ValueError:
        return math.nan
    return (moment - (EPOCH.replace(tzinfo=UTC) if moment.tzinfo else EPOCH)).total_seconds()


def _new_numbers(labels: Sequence[Label], notation: str, decimal: str | None) -> Floats:
    """In the notation of training, unless the other decimal mark reads more of the labels."""
    if notation not in DECIMAL_MARKS:
        return _numbers(labels, notation)
    numbers = _numbers(labels, decimal or notation)
    unread = np.flatnonzero(np.isnan(numbers)).tolist()
    if not decimal and not all(is_placeholder(labels[code]) for code in unread):
        other = _numbers(labels, "comma" if notation == "point" else "point")
        numbers = other if np.isnan(other).sum() < len(unread) else numbers
    for code in unread:
        numbers[code] = _INFINITIES.get(str(labels[code]).lower(), numbers[code])
    return numbers


def _codes_of_other_spellings(
    variable: Variable, labels: list[Label], notes: list[str], decimal: str | None
) -> Codes:
    """Numbers and dates match by their value, and other labels by their text."""
    fitted = variable.encoding.notation
    notation, known = _read_all(variable.values, (fitted,) if fitted else NOTATIONS)
    if notation is None:  # Dates may stand among words.
        codes = _codes_by_value(_numbers(variable.values, "date"), _numbers(labels, "date"))
    else:
        numbers = _new_numbers(labels, notation, decimal)
        codes = _codes_by_value(known, numbers)
        if any(isinstance(value, float) for value in variable.values):
            codes[codes < 0] = _codes_by_value(_as_printed(known), numbers[codes < 0])
        if len(gaps := np.flatnonzero(np.isnan(known))) == 1:
            codes[[is_placeholder(label) for label in labels]] = gaps[0]
    rest = tuple(label for label, code in zip(labels, codes, strict=True) if code < 0)
    respelled = spelled_like(Column("", rest, codes=codes[:0]), variable, notes).values
    codes[codes < 0] = [variable.code_of(label) for label in respelled]
    return codes


def _as_printed(numbers: Floats) -> Floats:
    """Models of format 1 hold a short float with all its binary digits, as 0.10000000149."""
    for kind in (np.float16, np.float32):
        with np.errstate(over="ignore"):
            short = numbers.astype(kind)
        if np.array_equal(short, numbers, equal_nan=True):
            return widened(short)
    return numbers


def _codes_by_value(known: Floats, numbers: Floats) -> Codes:
    """A fraction may also have passed through float32, at fit or now."""

    def keys(array: Floats, short: bool) -> list[float]:
        # Floats cannot tell long identifiers apart, and NaN matches nothing.
        array = np.where(np.abs(array) < 2**53, array, np.nan)
        if short:
            # From a million up, float32 blurs numbers that differ in their first decimal.
            fractions = (array % 1 != 0) & (np.abs(array) < 1e6)
            array = np.where(fractions, array, np.nan).astype(np.float32)
        listed: list[float] = array.tolist()
        return listed

    codes = np.full(len(numbers), -1, np.int32)
    for short in (False, True):
        code_of = {key: code for code, key in enumerate(keys(known, short))}
        codes[codes < 0] = [code_of.get(key, -1) for key in keys(numbers[codes < 0], short)]
    return codes


def _false_before_true(column: Column) -> Column:
    """Truth values from a file, in the order that Python's have."""
    words = [str(value).lower() for value in column.values[:4]]
    if words not in (["true", "false"], ["true", "false", MISSING]):
        return column
    swapped = np.array([1, 0, 2], np.int32)[: len(words)]
    return build_column(column.name, swapped[column.codes], [column.values[c] for c in swapped])


def _is_numeric_array(cells: Any) -> bool:
    kind = getattr(cells, "dtype", None)
    return isinstance(kind, np.dtype) and kind.kind in "iuf" and not np.ma.is_masked(cells)


def _as_column(variable: Variable, cells: Any) -> Column:
    try:
        return cells if isinstance(cells, Column) else column_of(variable.name, cells)
    except TypeError as error:
        raise InputError(f"cells must be labels or numbers: {error}") from None
