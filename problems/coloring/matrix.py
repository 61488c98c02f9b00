"""The partition matrix of a decomposition step, and the conflicts between its columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import Numbered, combine, starts_of
from gapless.core.compiled import kernel
from gapless.core.data import Codes, Floats, Ints, Words
from gapless.core.errors import InputError
from gapless.problems.coloring.graph import ConflictGraph, unpacked

MAX_DISTINCT_COLUMNS = 60_000
MAX_CONFLICTS = 50_000_000


class ColumnEntries(NamedTuple):
    """A matrix's entries, sorted by column. Column c has those from `starts[c]` on."""

    starts: Ints
    rows: Codes
    labels: Codes
    counts: Floats


@dataclass(frozen=True, eq=False)
class PartitionMatrix:
    """A sparse matrix: entry i says that `counts[i]` examples in row `rows[i]` and column
    `columns[i]` have the class `labels[i]`. Entries are sorted by row, class and column.

    >>> free, bound, target = np.array([[0, 0, 1, 1], [0, 1, 1, 2], [0, 1, 1, 1]])
    >>> matrix = PartitionMatrix.of(Numbered(free, 2), Numbered(bound, 3), Numbered(target, 2))
    >>> matrix.conflicts().edges().tolist()
    [[0, 1]]
    """

    height: int
    width: int
    classes: int
    rows: Codes
    columns: Codes
    labels: Codes
    counts: Floats

    @classmethod
    def of(
        cls, rows: Numbered, columns: Numbered, labels: Numbered, weights: Floats | None = None
    ) -> Self:
        """Build from each example's row, column and class. `combine` gives the first two."""
        length = len(labels.codes)
        entry, entries = combine([rows, labels, columns], length)
        example = np.empty(entries, np.int64)
        example[entry] = np.arange(length)
        return cls(
            rows.size,
            columns.size,
            labels.size,
            rows.codes[example].astype(np.int32, copy=False),
            columns.codes[example].astype(np.int32, copy=False),
            labels.codes[example].astype(np.int32, copy=False),
            np.bincount(entry, weights, entries).astype(np.float64, copy=False),
        )

    @cached_property
    def cells(self) -> Numbered:
        """Each entry's cell. Cells that are not blank are numbered row by row."""
        return combine([(self.rows, self.height), (self.columns, self.width)], len(self.rows))

    @property
    def consistent(self) -> bool:
        """Whether no cell has two classes. Only then do conflicts and colorings make sense."""
        return self.cells.size == len(self.rows)

    @property
    def complete(self) -> bool:
        """Whether each cell has just one class. Then `equal_columns` is the best coloring."""
        return len(self.rows) == self.height * self.width and self.consistent

    @cached_property
    def row_starts(self) -> Ints:
        return starts_of(np.bincount(self.rows, minlength=self.height))

    @cached_property
    def equal_columns(self) -> Numbered:
        """One code for all columns with the same classes and blanks, in order of appearance."""
        kinds = np.zeros(self.width, np.int32)
        split, into = np.full((2, len(self.rows) + 1), -1, np.int32)
        return Numbered(kinds, _refine(self.rows, self.labels, self.columns, kinds, split, into))

    def conflicts(self, vertex_of: Numbered | None = None) -> ConflictGraph:
        """The conflict graph of the columns or, given `equal_columns`, of the distinct ones."""
        vertices = self.columns if vertex_of is None else vertex_of.codes[self.columns]
        order = self.width if vertex_of is None else vertex_of.size
        if order > MAX_DISTINCT_COLUMNS:
            raise InputError(_too_large(order, MAX_DISTINCT_COLUMNS, "distinct columns"))
        words = (order + 63) // 64
        bits = np.zeros((order, words), np.uint64)
        others, touched = np.zeros(words, np.uint64), np.empty(words, np.int64)
        _mark_conflicts(self.row_starts, self.labels, vertices, bits, others, touched)
        if order**2 > MAX_CONFLICTS:
            conflicts = int(np.bitwise_count(bits).sum()) // 2
            if conflicts > MAX_CONFLICTS:
                raise InputError(_too_large(conflicts, MAX_CONFLICTS, "conflicts"))
        return ConflictGraph(*unpacked(bits))

    @cached_property
    def distinct_conflicts(self) -> ConflictGraph:
        """The conflict graph of `equal_columns`, which needs as many colors as the full one."""
        return self.conflicts(self.equal_columns)

    def merged(self, colors: NDArray[Any]) -> Self:
        """The matrix with one column for each color: the table G."""
        return self.of(
            Numbered(self.rows, self.height),
            Numbered(colors[self.columns], int(colors.max(initial=0)) + 1),
            Numbered(self.labels, self.classes),
            self.counts,
        )

    def select(self, columns: Ints) -> Self:
        """The matrix of some distinct columns, in the order given."""
        renamed = np.full(self.width, -1)
        renamed[columns] = np.arange(len(columns))
        kept = renamed[self.columns] >= 0
        return self.of(
            Numbered(self.rows[kept], self.height),
            Numbered(renamed[self.columns[kept]], len(columns)),
            Numbered(self.labels[kept], self.classes),
            self.counts[kept],
        )

    def by_column(self) -> ColumnEntries:
        order = np.argsort(self.columns, kind="stable")
        starts = starts_of(np.bincount(self.columns, minlength=self.width))
        return ColumnEntries(starts, self.rows[order], self.labels[order], self.counts[order])

    def errors(self) -> float:
        """The examples that are not of their cell's most frequent class."""
        majority = np.zeros(self.cells.size)
        np.maximum.at(majority, self.cells.codes, self.counts)
        return float(self.counts.sum() - majority.sum())


def _too_large(found: int, limit: int, what: str) -> str:
    return (
        f"the partition matrix has {found:,} {what} and the limit is {limit:,}; "
        "choose a smaller bound set"
    )


@kernel
def _refine(
    rows: Codes, labels: Codes, columns: Codes, kinds: Codes, split: Codes, into: Codes
) -> int:
    """Partition refinement: each run of entries with one row and class splits the columns' kinds.

    The run that starts at entry `split[kind]` moves that kind's columns to the kind `into[kind]`.
    Then the kinds are numbered by appearance. Returns their number.
    """
    run, made = 0, 0
    for entry in range(len(rows)):
        if rows[entry] != rows[run] or labels[entry] != labels[run]:
            run = entry
        kind = kinds[columns[entry]]
        if split[kind] != run:
            made += 1
            split[kind], into[kind] = run, made
        kinds[columns[entry]] = into[kind]
    for kind in kinds:
        into[kind] = -1
    distinct = 0
    for column in range(len(kinds)):
        if into[kinds[column]] < 0:
            into[kinds[column]] = distinct
            distinct += 1
        kinds[column] = into[kinds[column]]
    return distinct


@kernel
def _mark_conflicts(
    row_starts: Ints, labels: Codes, vertices: Codes, bits: Words, others: Words, touched: Ints
) -> None:
    """Join each entry to the classes before it in its row, then to those after it.

    Invariant: the bitset `others` holds the vertices of the classes that the pass has left behind,
    and `touched[:words]` lists its words that are not 0.
    """
    for row in range(len(row_starts) - 1):
        first, last = row_starts[row], row_starts[row + 1] - 1
        for step in range(1, -2, -2):
            passed, words = first, 0
            for entry in range(first, last + step, step):
                while labels[passed] != labels[entry]:
                    index = vertices[passed] >> 6
                    if not others[index]:
                        touched[words] = index
                        words += 1
                    others[index] |= np.uint64(1) << np.uint64(vertices[passed] & 63)
                    passed += step
                for place in range(words):
                    bits[vertices[entry], touched[place]] |= others[touched[place]]
            for place in range(words):
                others[touched[place]] = 0
            first, last = last, first
