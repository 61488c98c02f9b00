"""An input as a contingency table: its labels, its totals and its order."""

from dataclasses import replace

import numpy as np

from gapless.instances.baskets import frame_of_baskets
from gapless.instances.counts import read_counts
from gapless.instances.frames import Frame, column_of, rows_of, with_order
from gapless.instances.limits import MAX_TABLE_CELLS, check_size
from gapless.instances.load import Loaded
from gapless.instances.reading import Reading
from gapless.instances.sheets import TOTAL
from gapless.problems.data import MISSING, Baskets, Column, Floats, Ints, Table, Variable, find
from gapless.problems.errors import InputError, listed

_RECORDS_HINT = "for records, name two columns with --rows and --cols"


def as_table(loaded: Loaded, reading: Reading) -> Table:
    if isinstance(loaded, Table):
        if not (reading.order or reading.ignore or reading.columns):
            return loaded
        loaded = _frame_of_table(loaded)
    if isinstance(loaded, Baskets):
        loaded = replace(frame_of_baskets(loaded), labelled=False)
    if not isinstance(loaded, Frame):
        raise InputError(f"this input is not a contingency table; {_RECORDS_HINT}")
    rows, cols, columns = _labels_and_counts(loaded, reading.header)
    notes = loaded.notes
    rows, cols, columns = _chosen(rows, cols, columns, reading, notes)
    check_size(len(rows.codes) * len(columns), MAX_TABLE_CELLS, f"table cells ({_RECORDS_HINT})")
    if sum(column.numbers is None for column in columns) > len(columns) / 2 and (
        len(rows.values) < len(rows.codes)
    ):
        raise InputError(f"the cells are labels, not counts; {_RECORDS_HINT}")
    counts = read_counts(
        columns, loaded, reading.decimal, lambda row: repr(rows.values[rows.codes[row]])
    )
    kept_rows = _without_totals(counts, rows, "row", notes)
    kept_cols = _without_totals(counts.T, cols, "column", notes)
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


def _without_totals(counts: Floats, side: Column, kind: str, notes: list[str]) -> Ints:
    """A total has both the label and the sums. One that merely has the sums is a category."""
    labels = [str(side.values[code]) for code in side.codes]
    named = [place for place, label in enumerate(labels) if TOTAL.fullmatch(label)]
    if labels[-1:] == [MISSING] and len(labels) > 2 and _adds_up(counts[-1], counts[:-1]):
        raise InputError(
            f"the last {kind} has no label but sums the others; if a total, call it Total"
        )
    kept = np.ones(len(labels), dtype=bool)
    kept[named] = False
    parts = counts[kept]
    for place in named:
        if len(parts) > 1 and _adds_up(counts[place], parts):
            notes.append(f"left out the total {kind} {labels[place]!r}")
        elif "total" in labels[place].lower():
            raise InputError(
                f"the {kind} {labels[place]!r} is not the sum of the others; "
                "correct it, rename it or leave it out with --ignore"
            )
        else:
            kept[place] = True
    repeated = np.flatnonzero(np.bincount(side.codes[kept], minlength=1) > 1)
    if len(repeated):
        label = side.values[repeated[0]]
        fault = "have no label" if label == MISSING else f"have the label {label!r}"
        raise InputError(f"two {kind}s of the table {fault}; {_RECORDS_HINT}")
    return np.flatnonzero(kept)


def _adds_up(total: Floats, parts: Floats) -> bool:
    """Real weights are printed rounded, so their totals are only close."""
    whole = (parts == np.round(parts)).all()
    return bool(np.allclose(total, parts.sum(axis=0), rtol=1e-12 if whole else 1e-2, atol=0))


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
