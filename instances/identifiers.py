"""Attributes that only name their rows, and so would fit any target."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gapless.core.data import Column, Records
from gapless.core.errors import InputError, listed
from gapless.instances.numbers import is_word

# In fewer rows, a true attribute may well have no value twice.
_FEWEST_ROWS = 20
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?|\d\d:\d\d(:[\d.]+)?(Z|[+-][\d:]+)?")


def is_identifier(column: Column) -> bool:
    """Text or row numbers that differ in every row. Other numbers and dates are measurements."""
    if not _FEWEST_ROWS <= len(column.codes) == len(column.values):
        return False
    if column.numbers is None:
        words = (str(value) for value in column.values if is_word(value))
        return not column.ordered and not all(map(_ISO_MOMENT.fullmatch, words))
    steps = np.diff(column.numbers[column.codes])
    # Row numbers run without holes in any order, or rise in a file from which rows were removed.
    whole = (column.numbers == np.round(column.numbers)).all()
    return bool(whole and (np.ptp(column.numbers) == len(steps) or (steps > 0).all()))


def without_distinct_text(records: Records) -> Records:
    """Where dates and the like are taken as labels, those that all differ are identifiers."""
    return without_identifiers(
        records, lambda c: c.numbers is None and len(c.values) == len(c.codes) >= _FEWEST_ROWS
    )


def without_identifiers(records: Records, test: Callable[[Column], bool]) -> Records:
    found = [column for column in records.attributes if test(column)]
    if not found:
        return records
    names = listed(column.name for column in found)
    if len(found) == len(records.attributes):
        raise InputError(f"every attribute is an identifier; --columns brings one back: {names}")
    note = f"left out as identifiers, as all rows differ (--columns keeps one): {names}"
    kept = tuple(column for column in records.attributes if column not in found)
    return replace(records, attributes=kept, notes=[*records.notes, note])
