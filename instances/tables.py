"""An input as a contingency table: its labels, its totals and its order."""

import re
from dataclasses import replace

import numpy as np

from gapless.instances.cells import TOTAL
from gapless.instances.counts import read_counts
from gapless.instances.frames import Frame, column_of, rows_of, with_order
from gapless.instances.limits import MAX_TABLE_CELLS, check_size
from gapless.instances.load import Loaded
from gapless.instances.reading import Reading
from gapless.problems.data import MISSING, Column, Floats, Ints, Table, Variable, find
from gapless.problems.errors import InputError, listed

_RECORDS_HINT = "for records, name two columns with --rows and --cols"


def as_table(loaded: Loaded, reading: Reading) -> Table:
    if isinstance(loaded, Table):
        if not (reading.order or reading.ignore or reading.columns):
            return loaded
        loaded = _frame_of_table(loaded)
    if not isinstance(loaded, Frame):
        kind = type(loaded).__name__.lower()
        raise InputError(f"the input was read as {kind}, not as a table of counts; {_RECORDS_HINT}")
    rows, cols, columns = _labels_and_counts(loaded, reading.header)
    notes, height, width = loaded.notes, len(rows.codes), len(columns)
    rows, cols, columns = _chosen(rows, cols, columns, reading, notes)
    check_size(len(rows.codes) * len(columns), MAX_TABLE_CELLS, f"table cells ({_RECORDS_HINT})")
    if sum(column.numbers is None for column in columns) > len(columns) / 2 and (
        len(rows.values) < len(rows.codes)
    ):
        raise InputError(f"the cells are labels, not counts; {_RECORDS_HINT}")
    counts = read_counts(
        columns, loaded, reading.decimal, lambda row: repr(rows.values[rows.codes[row]])
    )
    kept_rows = _without_totals(counts, rows, "row", notes, len(rows.codes) < height)
    kept_cols = _without_totals(counts.T, cols, "column", notes, len(columns) < width)
    counts = counts[np.ix_(kept_rows, kept_cols)]
    sides = [_some(rows, kept_rows, "rows"), _some(cols, kept_cols, "cols")]
    for name, order in (reading.order or {}).items():
        side = find(
            name, list(dict.fromkeys(["rows", "cols", sides[0].name, sides[1].name])), "side"
        )
        side = side if side < 2 else int(name.casefold() != sides[0].name.casefold())
        sides[side] = with_order(sides[side], order)
    (rows_variable, row_order), (cols_variable, col_order) = map(_arranged, sides)
    return Table(counts[np.ix_(row_order, col_order)], rows_variable, cols_variable, notes)


def _frame_of_table(table: Table) -> Frame:
    def labelled(side: Variable) -> Column:
        codes = np.arange(len(side.values), dtype=np.int32)
        return Column(side.name, side.values, side.ordered, side.numbers, codes=codes)

    columns = [column_of(str(v), c) for v, c in zip(table.cols.values, table.counts.T, strict=True)]
    lines = np.arange(len(table.counts))
    return Frame(columns, labelled(table.cols), lines, labelled(table.rows), notes=table.notes)


def _labels_and_counts(frame: Frame, header: bool | None) -> tuple[Column, Column, list[Column]]:
    columns = frame.columns
    if frame.index is not None:
        return frame.index, frame.header, columns
    if not frame.labelled and (frame.separator is None or columns[0].numbers is not None):
        numbers = np.arange(len(frame.lines)) + (frame.separator is not None)
        return column_of("", numbers), frame.header, columns
    if len(columns) < 2:
        raise InputError("the table has one column; cells are separated by , ; | or tabs")
    last_is_labels = columns[-1].name == "" != columns[0].name and columns[-1].numbers is None
    place = len(columns) - 1 if last_is_labels else 0
    rows = columns[place]
    if rows.name and rows.numbers is not None:
        steps = np.sign(np.diff(rows.codes))
        if header is None and len(np.unique(steps)) > 1 and not _sorted_as_text(rows):
            raise InputError(
                f"the first column, {rows.name!r}, looks like counts: add a column of row labels, "
                f"or say --header if it is one; {_RECORDS_HINT}"
            )
        frame.notes.append(f"the numbers in the column {rows.name!r} are read as row labels")
    others = np.delete(np.arange(len(columns)), place)
    return rows, _some(frame.header, others), [columns[other] for other in others]


def _chosen(
    rows: Column, cols: Column, columns: list[Column], reading: Reading, notes: list[str]
) -> tuple[Column, Column, list[Column]]:
    """`ignore` names columns, or else rows."""
    names = [cols.values[code] for code in cols.codes]
    spelled = {str(name).casefold() for name in names}
    ignored_rows = [name for name in reading.ignore if name.casefold() not in spelled]
    if ignored_rows:
        codes = [find(name, [*rows.values, *names], "row or column") for name in ignored_rows]
        kept = np.flatnonzero(~np.isin(rows.codes, codes))
        notes.append(f"rows not used: {listed(ignored_rows)}")
        rows, columns = _some(rows, kept), [rows_of(column, kept) for column in columns]
    ignore = [name for name in reading.ignore if name not in ignored_rows]
    chosen = replace(reading, ignore=ignore).choose(names, notes)
    return rows, _some(cols, np.array(chosen)), [columns[place] for place in chosen]


def _some(side: Column, places: Ints, default_name: str = "") -> Column:
    some = side if np.array_equal(places, np.arange(len(side.codes))) else rows_of(side, places)
    return replace(some, name=side.name or default_name)


def _without_totals(counts: Floats, side: Column, kind: str, notes: list[str], cut: bool) -> Ints:
    """A total has both the label and the sums. One that merely has the sums is a category.

    If the user has `cut` other lines, a total includes them still.
    """
    labels = [str(side.values[code]) for code in side.codes]
    if labels[-1:] == [MISSING] and len(labels) > 2 and np.allclose(counts[-1], counts[:-1].sum(0)):
        raise InputError(
            f"the last {kind} has no label but sums the others; if a total, call it Total"
        )
    kept = np.array([not TOTAL.fullmatch(label) for label in labels], dtype=bool)
    named = np.flatnonzero(~kept)
    sums, rounding = counts[kept].sum(axis=0), _rounding_error(counts) if len(named) else 0
    for place in named:
        excess = counts[place] - sums
        if len(labels) - len(named) > 1 and (-excess if cut else abs(excess)).max() <= rounding:
            notes.append(f"left out the total {kind} {labels[place]!r}")
        elif "total" in labels[place].lower():
            raise InputError(
                f"the {kind} {labels[place]!r} is not the sum of the others; "
                "correct it, rename it or leave it out with --ignore"
            )
        else:
            notes.append(f"kept the {kind} {labels[place]!r}, which is not the sum of the others")
            kept[place] = True
    # A label like 'All ages' is less sure, so its sums must be exact.
    for place in np.flatnonzero(kept) if kept.sum() > 2 else ():
        if any(map(TOTAL.fullmatch, re.findall(r"\w+", labels[place]))) and np.allclose(
            2 * counts[place], counts[kept].sum(axis=0), rtol=1e-12, atol=0
        ):
            notes.append(f"left out the total {kind} {labels[place]!r}")
            kept[place] = False
    repeated = np.flatnonzero(np.bincount(side.codes[kept], minlength=1) > 1)
    if len(repeated):
        label = side.values[repeated[0]]
        fault = "have no label" if label == MISSING else f"have the label {label!r}"
        raise InputError(f"two {kind}s of the table {fault}; {_RECORDS_HINT}")
    return np.flatnonzero(kept)


def _rounding_error(counts: Floats) -> float:
    """How far a printed total can be from the sum of its printed parts."""
    digits = next((d for d in range(9) if (counts == np.round(counts, d)).all()), 9)
    return float(len(counts) * 0.5 * 10.0**-digits + 1e-12 * counts.max())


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
