"""An input as a contingency table: its labels, its totals and its order."""

from dataclasses import replace

import numpy as np

from gapless.core.data import (
    MISSING,
    Bools,
    Column,
    Floats,
    Ints,
    Table,
    Variable,
    find,
)
from gapless.core.errors import InputError, counted, listed
from gapless.instances.counts import Blanks, read_counts
from gapless.instances.frames import (
    Frame,
    cells_in,
    column_of,
    frame_of_columns,
    rows_of,
    with_order,
)
from gapless.instances.layout.columns import RECORDS_HINT, table_label_columns
from gapless.instances.layout.rows import merged_labels
from gapless.instances.limits import MAX_TABLE_CELLS, check_size
from gapless.instances.load import Loaded
from gapless.instances.reading import Reading
from gapless.instances.totals import find_totals


def as_table(loaded: Loaded, reading: Reading) -> Table:
    if isinstance(loaded, Table):
        if not (reading.order or reading.ignore or reading.columns):
            return loaded
        loaded, reading = _frame_of_table(loaded), replace(reading, totals="keep")
    if not isinstance(loaded, Frame):
        kind = type(loaded).__name__.lower()
        raise InputError(f"the input was read as {kind}, not as a table of counts; {RECORDS_HINT}")
    rows, cols, columns, cut = _labels_and_counts(loaded, reading)
    notes = loaded.notes
    check_size(len(rows.codes) * len(columns), MAX_TABLE_CELLS, f"table cells ({RECORDS_HINT})")
    counts, blanks = read_counts(
        columns, loaded, reading.decimal, lambda row: repr(rows.values[rows.codes[row]])
    )
    total_rows = _totals(counts, rows, "row", reading, notes, cut[0])
    total_cols = _totals(counts.T, cols, "column", reading, notes, cut[1])
    if blanks:
        if not reading.blanks and not _are_proven_zero(blanks, counts, total_rows, total_cols):
            raise InputError(blanks.refusal)
        notes.append(f"read {counted(int(blanks.cells.sum()), 'cell')} without a number as 0")
    kept_rows, kept_cols = np.flatnonzero(~total_rows), np.flatnonzero(~total_cols)
    counts = counts[np.ix_(kept_rows, kept_cols)]
    sides = [_some(rows, kept_rows, "rows"), _some(cols, kept_cols, "cols")]
    for name, order in (reading.order or {}).items():
        choices = {sides[1].name: 1, sides[0].name: 0, "rows": 0, "cols": 1}
        side = [*choices.values()][find(name, [*choices], "side")]
        sides[side] = with_order(sides[side], order)
    (rows_variable, row_order), (cols_variable, col_order) = map(_arranged, sides)
    return Table(counts[np.ix_(row_order, col_order)], rows_variable, cols_variable, notes)


def _frame_of_table(table: Table) -> Frame:
    def labelled(side: Variable) -> Column:
        codes = np.arange(len(side.values), dtype=np.int32)
        return Column(side.name, side.values, side.ordered, side.numbers, codes=codes)

    columns = [column_of(str(v), c) for v, c in zip(table.cols.values, table.counts.T, strict=True)]
    lines = np.arange(len(table.counts))
    frame = frame_of_columns(columns, lines, None, table.notes)
    return replace(
        frame, header=labelled(table.cols), index=lambda: labelled(table.rows), labelled=False
    )


def _labels_and_counts(
    frame: Frame, reading: Reading
) -> tuple[Column, Column, list[Column], tuple[bool, bool]]:
    """The labels of both sides, the columns of counts, and whether the user cut either side."""
    spelled = {name.casefold() for name in frame.names}
    # --ignore names columns, or else rows.
    ignored_rows = [name for name in reading.ignore if name.casefold() not in spelled]
    reading = replace(reading, ignore=[name for name in reading.ignore if name not in ignored_rows])
    ignored = {find(name, frame.names, "column") for name in reading.ignore}
    places = [place for place in range(len(frame.names)) if place not in ignored]
    labelling = table_label_columns(frame, places, reading)
    if len(labelling) == len(frame.names):
        raise InputError("the table has one column; if it should have more, name the --separator")
    chosen = reading.choose(frame.names, frame.notes, labelling)
    body = frame.body([*labelling, *chosen])
    levels, columns = body.columns[: len(labelling)], body.columns[len(labelling) :]
    rows = _row_labels(frame, levels, len(body.lines))
    if ignored_rows:
        codes = [find(name, [*rows.values, *frame.names], "row or column") for name in ignored_rows]
        kept = np.flatnonzero(~np.isin(rows.codes, codes))
        if not len(kept):
            raise InputError("--ignore leaves no row")
        frame.notes.append(f"rows not used: {listed(ignored_rows)}")
        rows, columns = _some(rows, kept), [rows_of(column, kept) for column in columns]
    cut = bool(ignored_rows), len(labelling) + len(chosen) < len(frame.names)
    return rows, _some(frame.header, np.array(chosen)), columns, cut


def _row_labels(frame: Frame, levels: list[Column], length: int) -> Column:
    if not levels:
        numbers = np.arange(length) + (frame.separator is not None)
        return frame.index() if frame.index else column_of("", numbers)
    if len(levels) == 1:
        if levels[0].name and levels[0].numbers is not None:
            frame.notes.append(
                f"the numbers in the column {levels[0].name!r} are read as row labels"
            )
        return levels[0]
    cells = [cells_in(level) for level in levels]
    labels = merged_labels(cells, range(length))
    names = [level.name for level, own in zip(levels, cells, strict=True) if own == labels]
    name = " / ".join(filter(None, names[:1] or [level.name for level in levels]))
    return column_of(name, labels)


def _some(side: Column, places: Ints, default_name: str = "") -> Column:
    some = side if np.array_equal(places, np.arange(len(side.codes))) else rows_of(side, places)
    return replace(some, name=side.name or default_name)


def _totals(
    counts: Floats, side: Column, kind: str, reading: Reading, notes: list[str], cut: bool
) -> Bools:
    labels = [str(side.values[code]) for code in side.codes]
    totals = find_totals(counts, labels, kind, reading.totals, notes, cut)
    repeated = np.flatnonzero(np.bincount(side.codes[~totals], minlength=1) > 1)
    if len(repeated):
        label = side.values[repeated[0]]
        fault = "have no label" if label == MISSING else f"have the label {label!r}"
        raise InputError(f"two {kind}s of the table {fault}; see --label-column; {RECORDS_HINT}")
    if totals.all():
        raise InputError(f"every {kind} of the table is a total")
    return totals


def _are_proven_zero(blanks: Blanks, counts: Floats, total_rows: Bools, total_cols: Bools) -> bool:
    """Whether each blank lies in a row or a column that reaches its total without it."""

    def full(lines: Floats, totals: Bools) -> Bools:
        sums = lines[:, ~totals].sum(axis=1, keepdims=True)
        reached: Bools = np.isclose(lines[:, totals], sums, rtol=1e-12, atol=0).any(axis=1)
        return reached

    in_full_line = full(counts, total_cols)[:, None] | full(counts.T, total_rows)
    return bool((in_full_line | total_rows[:, None] | total_cols)[blanks.cells].all())


def _arranged(side: Column) -> tuple[Variable, Ints]:
    """The table's own order stands, unless one was declared or its numbers were sorted as text."""
    rearranged = side.ordered or (side.numbers is not None and _sorted_as_text(side))
    places = np.argsort(side.codes) if rearranged else np.arange(len(side.codes))
    codes = side.codes[places]
    numbers = None if side.numbers is None else side.numbers[codes]
    return Variable(side.name, tuple(side.values[c] for c in codes), side.ordered, numbers), places


def _sorted_as_text(side: Column) -> bool:
    texts = [str(side.values[code]) for code in side.codes if side.values[code] != MISSING]
    return texts == sorted(texts)
