"""An input as records: the choice of columns, the target, weights and order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from gapless.instances.baskets import frame_of_baskets
from gapless.instances.counts import read_counts
from gapless.instances.frames import Frame, column_of, rows_of, with_order
from gapless.instances.limits import MAX_TABLE_CELLS, check_size
from gapless.instances.load import Loaded
from gapless.instances.reading import Reading
from gapless.instances.spelling import with_one_spelling
from gapless.problems.data import (
    Baskets,
    Blank,
    Bools,
    Column,
    Floats,
    Records,
    Table,
    Variable,
    find,
)
from gapless.problems.errors import InputError, counted, listed

LEAST_IDENTIFIER_ROWS = 20


def as_records(
    loaded: Loaded,
    reading: Reading,
    *,
    target: str | Literal[False] | None = None,
    weight: str | None = None,
    columns: Sequence[str] | None = None,
    drop_identifiers: bool = False,
) -> Records:
    """`target` is the last column for None, and absent for False. `columns` beats the user's."""
    weights = loaded.weights if isinstance(loaded, Records | Baskets) else None
    if isinstance(loaded, Baskets):
        if target is None:
            raise InputError("the input was read as baskets of items, so --target must name one")
        reading = replace(reading, columns=None, ignore=())  # Loading has applied them.
    frame = _as_frame(loaded)
    notes, lines = frame.notes, frame.lines
    every = _named_columns(frame)
    names = [column.name for column in every]
    roles = [] if weight is None else [find(weight, names, "column")]
    if roles:
        weights = read_counts([every[roles[0]]], frame, reading.decimal, lambda r: str(lines[r]))[
            :, 0
        ]
        if not weights.any():
            raise InputError(f"every weight in the column {weight!r} is zero")
    if target is not False:
        roles.append(_target_place(target, names, roles, reading))
    if columns is None:
        chosen = reading.choose(names, notes, roles)
    else:
        chosen = [find(name, names, "column") for name in columns]
        for place in set(roles).intersection(chosen):
            raise InputError(f"the column {names[place]!r} cannot have two roles")
    if drop_identifiers and columns is None and reading.columns is None:
        chosen = _without_identifiers(every, chosen, notes)
    used = chosen if target is False else [*chosen, roles[-1]]
    orders = {find(name, names, "column"): order for name, order in (reading.order or {}).items()}
    picked = [every[place] for place in used]
    if frame.separator is not None or reading.spelling:
        picked = [with_one_spelling(column, frame, reading.spelling) for column in picked]
    if target is not False and (blank := _blank_cells(picked[-1])).any():
        kept = np.flatnonzero(~blank)
        if not len(kept):
            raise InputError(f"no row has a value for the target {picked[-1].name!r}")
        notes.append(f"left out {counted(len(lines) - len(kept), 'row')} without a target")
        picked, lines = [rows_of(column, kept) for column in picked], lines[kept]
        weights = None if weights is None else weights[kept]
    picked = [
        with_order(column, orders[place]) if place in orders else column
        for place, column in zip(used, picked, strict=True)
    ]
    outcome = None if target is False else picked.pop()
    return Records(tuple(picked), outcome, lines, weights, notes)


def cross(rows: Column, cols: Column, weights: Floats | None = None) -> Table:
    """The contingency table of two columns."""
    height, width = len(rows.values), len(cols.values)
    crossing = f"cells in {rows.name!r} by {cols.name!r} ({height:,} x {width:,})"
    check_size(height * width, MAX_TABLE_CELLS, crossing)
    counts = np.bincount(rows.codes * width + cols.codes, weights, minlength=height * width)
    sides = (Variable(side.name, side.values, side.ordered, side.numbers) for side in (rows, cols))
    return Table(counts.reshape(height, width).astype(np.float64), next(sides), next(sides))


def _as_frame(loaded: Loaded) -> Frame:
    if isinstance(loaded, Frame):
        return loaded
    if isinstance(loaded, Baskets):
        return frame_of_baskets(loaded)
    if isinstance(loaded, Records):
        columns = [*loaded.attributes, *([loaded.target] if loaded.target else [])]
        header = column_of("", [column.name for column in columns])
        return Frame(columns, header, loaded.lines, notes=loaded.notes)
    raise InputError(f"this command needs records, not a {type(loaded).__name__.lower()}")


def _blank_cells(column: Column) -> Bools:
    return np.array([isinstance(value, Blank) for value in column.values])[column.codes]


def _named_columns(frame: Frame) -> list[Column]:
    columns = [
        column if column.name else replace(column, name=f"column {place + 1}")
        for place, column in enumerate(frame.columns)
    ]
    first = frame.columns[0]
    # Remarks in the margin: no name, and mostly no value.
    stray = [
        named
        for named, column in zip(columns, frame.columns, strict=True)
        if not column.name and _blank_cells(column).mean() > 0.5
    ]
    if 0 < len(stray) < len(columns):
        frame.notes.append(f"left out as remarks, without a name: {listed(c.name for c in stray)}")
        columns = [column for column in columns if column not in stray]
    # pandas and R save their row labels this way.
    if not first.name and len(columns) > 1 and len(first.values) == len(first.codes) > 1:
        frame.notes.append("left out the first column, which has no name and labels the rows")
        del columns[0]
    seen: set[str] = set()
    for column in columns:
        if column.name in seen:
            raise InputError(
                f"two columns have the name {column.name!r}; if there is no header, say --no-header"
            )
        seen.add(column.name)
    return columns


def _target_place(target: str | None, names: list[str], taken: list[int], reading: Reading) -> int:
    unavailable = {*taken, *(find(name, names, "column") for name in reading.ignore)}
    available = [place for place in range(len(names)) if place not in unavailable]
    if len(names) < 2:
        raise InputError("the input has one column; cells are separated by , ; | or tabs")
    place = max(available, default=0) if target is None else find(target, names, "column")
    if place in unavailable:
        raise InputError(f"the target {names[place]!r} is also ignored or the weight")
    return place


def is_identifier(column: Column) -> bool:
    """Text or row numbers that differ in every row. Other numbers are measurements."""
    if not LEAST_IDENTIFIER_ROWS <= len(column.codes) == len(column.values):
        return False
    if column.numbers is None:
        return True
    steps = np.diff(column.numbers[column.codes])
    # Row numbers run without holes in any order, or rise in a file from which rows were removed.
    whole = (column.numbers == np.round(column.numbers)).all()
    return bool(whole and (np.ptp(column.numbers) == len(steps) or (steps > 0).all()))


def _without_identifiers(columns: list[Column], chosen: list[int], notes: list[str]) -> list[int]:
    identifiers = [place for place in chosen if is_identifier(columns[place])]
    if identifiers:
        names = listed(columns[place].name for place in identifiers)
        if identifiers == chosen:
            raise InputError(
                f"every attribute is an identifier; --columns brings one back: {names}"
            )
        notes.append(f"left out as identifiers, as all rows differ (--columns keeps one): {names}")
    return [place for place in chosen if place not in identifiers]
