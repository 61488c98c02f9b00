"""Reads the body of a sheet of cells, in pieces, and keeps only the columns that are asked for."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, islice
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from gapless.core.data import Bools, Codes, Ints, Label
from gapless.core.errors import InputError, counted, listed
from gapless.core.polling import poll
from gapless.instances.frames import (
    HEAD_ROWS,
    Body,
    Frame,
    Numbering,
    build_column,
    column_of,
    in_order_of_appearance,
)
from gapless.instances.labels import as_label
from gapless.instances.layout.rows import Header, find_header, find_notes
from gapless.instances.layout.sample import Sample
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.numbers import is_number
from gapless.instances.reading import Reading

Row: TypeAlias = Sequence[Any]

# The layout is decided on this many rows from each end, or on fewer if the rows are long.
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 5_000
_FEWEST_SAMPLE_ROWS = 30
_TAIL_ROWS = 60
# A piece of this size stays in the processor's cache.
_PIECE_CELLS = 8_000
# A sample with fewer cells than it may have rows is the whole sheet, which is then read only once.
_TINY_CELLS = _SAMPLE_ROWS - 1


@dataclass(frozen=True)
class Sheet:
    """`rows` starts from the top at each call. The user asked to `skip` the first few."""

    rows: Callable[[], Iterable[Row]]
    separator: str
    skip: int = 0

    def after(self, line: int) -> Iterator[Row]:
        return islice(self.rows(), line, None)

    @cached_property
    def top(self) -> list[tuple[int, Row]]:
        """The first rows that are not blank, with their line numbers."""
        top: list[tuple[int, Row]] = []
        cells = 0
        for line, row in enumerate(self.after(self.skip), start=self.skip + 1):
            if _is_filled(row):
                top.append((line, row))
                cells += len(row)
            if len(top) >= (_SAMPLE_ROWS if cells < _SAMPLE_CELLS else _FEWEST_SAMPLE_ROWS):
                break
        if not top:
            raise InputError("--skip leaves no row" if self.skip else "the input is empty")
        return top

    @cached_property
    def sample(self) -> Sample:
        check_size(len(self.top) * max(len(row) for _, row in self.top), MAX_CELLS, "cells")
        return Sample(self.top)


def frame_of_sheet(sheet: Sheet, reading: Reading, notes: list[str]) -> Frame:
    """Whatever is left out goes into `notes`."""
    sample = sheet.sample
    header = find_header(sample, reading)
    if header.end == len(sample):
        raise InputError("the file has a header but no data rows")
    notes += _left_out("above", sample, range(header.start))
    if header.end - header.start > 1:
        first, last = sample.lines[[header.start, header.end - 1]]
        notes.append(f"rows {first} to {last} are the header")
    used = _used_columns(sheet, header)
    labelled = reading.header is not False
    names = [header.names[c] if labelled else str(c - used[0] + 1) for c in used]
    reader = _BodyReader(sheet, header, used, list(map(str, names)))
    labels = column_of("", names)
    return Frame(
        reader.names, labels, reader.read, None, sheet.separator, labelled, notes, reader.typed
    )


def _used_columns(sheet: Sheet, header: Header) -> list[int]:
    """The columns that have a name or a cell."""
    sample = sheet.sample
    end = find_notes(sample, header.end)
    filled = np.count_nonzero(sample.cells[header.end : end], axis=0)
    empty = {c for c, name in enumerate(header.names) if name == "" and not filled[c]}
    # Without a header, nothing but a cell further down shows that a column is there.
    if empty and header.start == header.end:
        for row in sheet.after(sample.lines[-1]):
            poll()
            empty -= {c for c in empty if _is_filled(row[c : c + 1])}
    return [c for c in range(len(header.names)) if c not in empty]


@dataclass(frozen=True)
class _BodyReader:
    sheet: Sheet
    header: Header
    used: list[int]
    names: list[str]

    def read(self, places: Sequence[int], head: bool) -> Body:
        if sum(len(row) for _, row in self.sheet.top) > _TINY_CELLS:
            return self._read(places, head)
        return self._whole._replace(columns=[self._whole.columns[place] for place in places])

    def typed(self, lines: Ints) -> list[Sequence[Any]]:
        wanted = np.zeros(lines[-1], np.bool_)
        wanted[lines - 1] = True
        width = self.used[-1] + 1
        rows = compress(self.sheet.rows(), wanted.tolist())
        # One flat list, as a million lists would keep the garbage collector busy.
        cells = list(chain.from_iterable(_fitted(row, width) for row in rows))
        *columns, last = (cells[column::width] for column in self.used)
        # Splitting a line leaves its end on the last cell.
        return [*columns, [cell.removesuffix("\n") if type(cell) is str else cell for cell in last]]

    @cached_property
    def _whole(self) -> Body:
        return self._read(range(len(self.used)), head=False)

    def _read(self, places: Sequence[int], head: bool) -> Body:
        columns = [self.used[place] for place in places]
        numbering, notes = Numbering(), list[str]()
        parts, lines = [], []
        tail: deque[tuple[int, Row]] = deque(maxlen=_TAIL_ROWS)
        fault, count = None, 0
        for first_line, piece in self._pieces(head):
            codes = self._codes(piece, columns, numbering)
            filled: Bools = np.count_nonzero(codes, axis=1) > 0
            filled[~filled] = [_is_filled(piece[row]) for row in np.flatnonzero(~filled)]
            kept = np.flatnonzero(filled)
            fault = fault or self._first_misfit(piece, filled, first_line)
            tail.extend((first_line + row, piece[row]) for row in kept[-_TAIL_ROWS:].tolist())
            parts.append(codes[kept].T)
            lines.append(first_line + kept)
            count += len(kept)
            check_size(count * len(columns), MAX_CELLS, "cells or more")
        count -= self._notes_below(tail, notes)
        cells = np.ascontiguousarray(np.concatenate(parts, axis=1)).T[:count]
        numbers = np.concatenate(lines)[:count]
        del parts
        if fault and fault[0] <= numbers[-1]:
            raise InputError(fault[1])
        above = self.sheet.sample.lines[self.header.start : self.header.end]
        if blanks := int(numbers[-1] - max(above, default=numbers[0] - 1) - count):
            notes.append(f"left out {counted(blanks, 'blank row')}")
        if (repeats := self._repeated_headers(cells, columns, numbering)).any():
            notes.append(f"left out the header repeated in row {listed(numbers[repeats], 3)}")
            cells, numbers = cells[~repeats], numbers[~repeats]
        labels, found = numbering.labels, []
        for place, column in zip(places, np.ascontiguousarray(cells.T), strict=True):
            poll()
            distinct, codes = in_order_of_appearance(column)
            values = [labels[code] for code in distinct.tolist()]
            found.append(build_column(self.names[place], codes, values))
        return Body(found, numbers, None, notes)

    def _pieces(self, head: bool) -> Iterator[tuple[int, list[Row]]]:
        line = int(self.sheet.sample.lines[self.header.end])
        rows = islice(self.sheet.after(line - 1), HEAD_ROWS if head else None)
        while piece := list(islice(rows, 1 + _PIECE_CELLS // len(self.header.names))):
            poll()
            yield line, piece
            line += len(piece)

    def _codes(self, piece: list[Row], columns: list[int], numbering: Numbering) -> Codes:
        if not columns:
            return np.empty((len(piece), 0), dtype=np.int32)
        width = max(columns) + 1
        if min(map(len, piece)) < width:
            piece = [_fitted(row, width) for row in piece]
        if len(columns) == width == max(map(len, piece)):  # Picking would cost time.
            return numbering.codes(chain.from_iterable(piece)).reshape(-1, width)[:, columns]
        picked = map(itemgetter(*columns), piece)
        cells = chain.from_iterable(picked) if len(columns) > 1 else picked
        return numbering.codes(cells).reshape(len(piece), len(columns))

    @cached_property
    def _widths(self) -> tuple[int, int]:
        """The fewest cells that a row must have, and the most that it may fill."""
        sample, (start, end, names) = self.sheet.sample, self.header
        named = [c for c, name in enumerate(names) if name != ""]
        fewest = 1 + int(named[-1] if named else np.flatnonzero(sample.cells[start])[-1])
        return fewest, max(fewest, int(sample.lengths[start : max(end, start + 1)].max()))

    def _first_misfit(self, piece: list[Row], filled: Bools, line: int) -> tuple[int, str] | None:
        """A row of another length has lost a cell or split one, and nobody can tell which."""
        fewest, most = self._widths
        lengths = np.fromiter(map(len, piece), dtype=np.int64)
        for row in np.flatnonzero(filled & ((lengths < fewest) | (lengths > most))).tolist():
            if lengths[row] < fewest or _is_filled(piece[row][most:]):
                return line + row, (
                    f"row {line + row} has {counted(len(piece[row]), 'cell')}, but row "
                    f"{self.sheet.sample.lines[self.header.start]} has {fewest}; "
                    "--skip passes over titles, and --format baskets reads lists of items"
                )
        return None

    def _notes_below(self, tail: Iterable[tuple[int, Row]], notes: list[str]) -> int:
        top = dict(self.sheet.top)
        last = dict(tail)
        rows = {line: row for line, row in top.items() if line <= max(last)} | last
        sample = self.sheet.sample if rows.keys() == top.keys() else Sample(rows.items())
        skipped = range(find_notes(sample, self.header.end), len(sample))
        notes += _left_out("below", sample, skipped)
        return len(skipped)

    def _repeated_headers(self, cells: Codes, columns: list[int], numbering: Numbering) -> Bools:
        """Files that were joined repeat their header, whose names occur nowhere else."""
        names: list[Label] = [self.header.names[column] for column in columns]
        named = np.array([name != "" for name in names], dtype=bool)
        alike = (cells == numbering.codes(names))[:, named]
        repeats: Bools = alike.all(axis=1)
        lone = len(self.used) < 2 or not named.any() or any(map(is_number, names))
        data = lone or not repeats.any() or repeats.all() or alike[~repeats].any()
        if not data and named.sum() == 1:  # One name may be a value, so look at the whole rows.
            both = [self.used.index(columns[named.argmax()])]
            both.append(next(p for p in range(len(self.used))[::-1] if p not in both))
            data = len(self._read(both, False).lines) == len(cells) if len(columns) == 1 else True
        return np.zeros_like(repeats) if data else repeats


def _fitted(row: Row, width: int) -> Row:
    return row if len(row) == width else [*row[:width], *[""] * (width - len(row))]


def _is_filled(row: Row) -> bool:
    return any(as_label(cell) != "" for cell in row)


def _left_out(where: str, sample: Sample, rows: range) -> list[str]:
    texts = (repr(" ".join(sample.texts(row))[:60]) for row in rows)
    return [f"left out {where} the table: {listed(texts, 3)}"] if rows else []
