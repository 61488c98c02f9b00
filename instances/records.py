"""An input as records: the choice of columns, the target, weights and order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from gapless.core.data import Baskets, Column, Floats, Records, Table, Variable, find
from gapless.core.errors import InputError, counted
from gapless.instances.baskets import frame_of_baskets
from gapless.instances.frames import Body, Frame, blank_cells, frame_of_columns, rows_of, with_order
from gapless.instances.identifiers import is_identifier, without_identifiers
from gapless.instances.layout.columns import check_is_not_counted, record_columns
from gapless.instances.limits import MAX_TABLE_CELLS, check_size
from gapless.instances.load import Loaded
from gapless.instances.reading import Reading
from gapless.instances.spelling import with_one_spelling
from gapless.instances.weights import columns_with_totals, total_rows, weights_of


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
    if isinstance(loaded, Baskets):
        if target is None:
            raise InputError("the input was read as baskets of items, so --target must name one")
        reading = replace(reading, columns=None, ignore=())  # Loading has applied them.
    frame = _named_columns(as_frame(loaded), reading)
    names, notes = frame.names, frame.notes
    weighing = [] if weight is None else [find(weight, names, "column")]
    aimed = [] if target is False else [_target_place(target, names, weighing, reading)]
    if columns is None:
        chosen = reading.choose(names, notes, weighing + aimed)
    else:
        chosen = [find(name, names, "column") for name in columns]
        for place in set(weighing + aimed).intersection(chosen):
            raise InputError(f"the column {names[place]!r} cannot have two roles")
    used = chosen + aimed
    _check_names(names, used + weighing)
    unused = sorted(set(range(len(names))).difference(used, weighing))
    summed = columns_with_totals(frame, unused) if weighing else []
    body = frame.body(used + summed + weighing)
    if columns is not None and aimed and not weighing and body.weights is None:
        ignored = {find(name, names, "column") for name in reading.ignore}
        check_is_not_counted(frame, [place for place in unused if place not in ignored])
    weights = weights_of(body, frame, reading) if weighing else body.weights
    picked, lines = body.columns[: len(used)], body.lines
    kept = np.ones(len(lines), dtype=bool)
    if weighing and weights is not None:
        kept = ~total_rows(body.columns[:-1], weights, reading, notes)
    if aimed and (blank := blank_cells(picked[-1]) & kept).any():
        kept &= ~blank
        if not kept.any():
            raise InputError(f"no row has a value for the target {picked[-1].name!r}")
        notes.append(f"left out {counted(int(blank.sum()), 'row')} without a target")
    droppable = drop_identifiers and columns is None and reading.columns is None
    identifiers = {c.name for c in picked[: len(chosen)] if droppable and is_identifier(c)}
    if frame.separator is not None or reading.spelling:
        picked = [
            c if c.name in identifiers else with_one_spelling(c, lines, reading.spelling, notes)
            for c in picked
        ]
    if not kept.all():
        picked, lines = [rows_of(column, kept) for column in picked], lines[kept]
        weights = None if weights is None else weights[kept]
    orders = {find(name, names, "column"): order for name, order in (reading.order or {}).items()}
    picked = [
        with_order(column, orders[place]) if place in orders else column
        for place, column in zip(used, picked, strict=True)
    ]
    outcome = picked.pop() if aimed else None
    weight_name = names[weighing[0]] if weighing else None
    records = Records(tuple(picked), outcome, lines, weights, notes, weight_name)
    return without_identifiers(records, lambda column: column.name in identifiers)


def cross(rows: Column, cols: Column, weights: Floats | None = None) -> Table:
    """The contingency table of two columns."""
    height, width = len(rows.values), len(cols.values)
    crossing = f"cells in {rows.name!r} by {cols.name!r} ({height:,} x {width:,})"
    check_size(height * width, MAX_TABLE_CELLS, crossing)
    counts = np.bincount(rows.codes * width + cols.codes, weights, minlength=height * width)
    sides = (Variable(side.name, side.values, side.ordered, side.numbers) for side in (rows, cols))
    return Table(counts.reshape(height, width).astype(np.float64), next(sides), next(sides))


def as_frame(loaded: Loaded) -> Frame:
    if isinstance(loaded, Frame):
        return loaded
    if isinstance(loaded, Baskets):
        return frame_of_baskets(loaded)
    if isinstance(loaded, Records):
        columns = [*loaded.attributes, *([loaded.target] if loaded.target else [])]
        return frame_of_columns(columns, loaded.lines, loaded.weights, loaded.notes)
    raise InputError(f"this command needs records, not a {type(loaded).__name__.lower()}")


def _named_columns(frame: Frame, reading: Reading) -> Frame:
    """The frame without row labels and remarks, and with a name for each column."""
    places = record_columns(frame, reading)
    names = [frame.names[place] or f"column {place + 1}" for place in places]

    def read(wanted: Sequence[int], head: bool) -> Body:
        body = frame.read([places[index] for index in wanted], head)
        pairs = zip(body.columns, wanted, strict=True)
        return body._replace(columns=[c if c.name else replace(c, name=names[i]) for c, i in pairs])

    return replace(frame, names=names, read=read)


def _check_names(names: list[str], used: list[int]) -> None:
    copies = Counter(names)
    for name in (names[place] for place in used if copies[names[place]] > 1):
        raise InputError(
            f"two columns have the name {name!r}; say --no-header if there is no header, "
            "or --header-rows 2 if it goes on"
        )


def _target_place(target: str | None, names: list[str], taken: list[int], reading: Reading) -> int:
    unavailable = {*taken, *(find(name, names, "column") for name in reading.ignore)}
    available = [place for place in range(len(names)) if place not in unavailable]
    if len(names) < 2:
        raise InputError("the input has one column; if it should have more, name the --separator")
    place = max(available, default=0) if target is None else find(target, names, "column")
    if place in unavailable:
        raise InputError(f"the target {names[place]!r} is also ignored or the weight")
    return place
