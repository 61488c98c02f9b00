"""Refuses a sheet whose layout is ambiguous or broken."""

import numpy as np

from gapless.instances.cells import Sheet
from gapless.instances.numbers import all_numbers, is_number
from gapless.problems.data import Ints, Label
from gapless.problems.errors import InputError, counted


def check_header_is_plain(sheet: Sheet, first: int, end: int) -> None:
    header, below = sheet.cells[first], sheet.cells[first + 1 : end]
    used = below.any(axis=0)
    if not header[used].all():
        # A header of years under a partly filled row would pass for a row of counts.
        if header[used][0] and below[0, used].all() and _steady(sheet.texts(first + 1)[1:], 1000):
            raise InputError(
                f"if row {sheet.lines[first + 1]} is the header, remove the rest above"
            )
        return
    fix = "say --header if it holds labels, or --no-header if it holds data"
    if all(map(is_number, sheet.texts(first))) and all(
        is_number(sheet.labels[cell]) for cell in np.unique(below) if cell
    ):
        raise InputError(f"the file holds nothing but numbers: for its first row, {fix}")
    alike = (below == header)[:, used]
    recurring = alike[~alike.all(axis=1)].any(axis=0)
    numeric = np.array([is_number(sheet.labels[cell]) for cell in header[used]])
    numeric_below = np.array([is_number(sheet.labels[cell]) for cell in below[0, used]])
    like_records = recurring.all() or (
        (recurring & ~numeric).any() and (recurring | (numeric & numeric_below)).all()
    )
    # Numbers that label columns are in order; counts seldom are.
    like_counts = len(numeric) > 3 and numeric[1:].all() and not _steady(sheet.texts(first)[1:])
    if like_records or like_counts:
        raise InputError(f"row {sheet.lines[first]} looks like the rows below it: {fix}")


def _steady(texts: list[str], least: float = -np.inf) -> bool:
    """Whether the texts are numbers that only rise or only fall, as numbers or as text."""
    numbers = all_numbers(texts)
    if numbers is None or len(set(texts)) < max(2, len(texts)) or numbers.min() < least:
        return False
    return len(set(np.sign(np.diff(numbers)))) == 1 or texts == sorted(texts)


def check_lengths(sheet: Sheet, first: int, body: Ints, names: list[Label], named: bool) -> None:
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
