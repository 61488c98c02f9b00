"""The first rows of a sheet, and what its columns say about each cell."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.data import Bools, Label
from gapless.instances.frames import intern
from gapless.instances.numbers import is_number, is_placeholder

# In a column of categories, at least this share of the cells repeats another.
_CATEGORY_SHARE = 0.9


class Votes(NamedTuple):
    """A row's cells that are words seen again, numbers among numbers, and out of place."""

    known: int
    numbers: int
    strange: int


class Sample:
    """Rows that are not blank, with their line numbers. Cells index `labels`, where 0 is blank."""

    def __init__(self, rows: Iterable[tuple[int, Sequence[Any]]]) -> None:
        lines, cells = zip(*rows, strict=True)
        codes, self.labels = intern(chain(*cells))
        self.lines, self.lengths = np.array(lines), np.array([len(row) for row in cells])
        self.cells = np.zeros((len(lines), self.lengths.max()), dtype=np.int32)
        self.cells[np.arange(self.lengths.max()) < self.lengths[:, None]] = codes
        self.filled: Bools = self.cells != 0
        self.sizes = self.filled.sum(axis=1)
        steps = np.diff(self.lines, prepend=self.lines[0])
        # In a file that is double-spaced throughout, a blank row sets nothing apart.
        self.after_gap = steps > max(1, np.median(steps))
        # Rows with one cell may be titles or notes, so they have no say in the table's columns.
        wide = np.flatnonzero(self.sizes >= min(2, self.sizes.max()))
        self.columns = np.flatnonzero(2 * self.filled[wide].sum(axis=0) >= len(wide))
        keys = self.cells + len(self.labels) * np.arange(self.cells.shape[1])
        _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
        self.copies = counts[places].reshape(keys.shape)  # of each cell's label in its column
        # The lower half shows what a column holds, as it is clear of any header.
        self._lower = wide[len(wide) // 2 :]

    def _of_cells(self, rule: Callable[[Label], object]) -> NDArray[Any]:
        return np.array(list(map(rule, self.labels)))[self.cells]

    @cached_property
    def number(self) -> Bools:
        return self._of_cells(is_number)

    @cached_property
    def word(self) -> Any:
        return ~self.number & ~self._of_cells(is_placeholder)

    @cached_property
    def numeric(self) -> Any:
        """The columns that hold more numbers than words."""
        return self.number[self._lower].sum(axis=0) > self.word[self._lower].sum(axis=0)

    @cached_property
    def _unusual(self) -> Any:
        """Where a new word is out of place: among numbers or categories, or as a long phrase."""
        words = self.word[self._lower].sum(axis=0)
        repeated = (self.word & (self.copies > 1))[self._lower].sum(axis=0)
        categorical = (words > 2) & (repeated >= _CATEGORY_SHARE * words)
        letters = self._of_cells(lambda label: len(str(label)))
        long = letters > 2 * letters[self._lower].max(axis=0)
        return self.numeric | categorical | (long & self._of_cells(lambda label: " " in str(label)))

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[Label]:
        return [self.labels[cell] for cell in self.cells[row].tolist()]

    def texts(self, row: int) -> list[str]:
        return [str(label) for label in self.row(row) if label != ""]

    def votes(self, row: int, own_copies: int = 1) -> Votes:
        known = self.word[row] & (self.copies[row] > own_copies)
        strange = self.word[row] & ~known & self._unusual[row]
        return Votes(known.sum(), (self.number[row] & self.numeric).sum(), strange.sum())
