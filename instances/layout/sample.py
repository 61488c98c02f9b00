"""The first rows of a sheet, and what its columns say about each cell."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from gapless.instances.frames import intern
from gapless.instances.numbers import is_number, is_placeholder
from gapless.problems.data import Bools, Label

_REMARK = re.compile(r"#\s|```|_{3,}$|(sources?|notes?)\s*:", re.IGNORECASE)
# In a column of categories, at least this share of the cells repeats another.
_CATEGORY_SHARE = 0.9


class Sample:
    """Rows that are not blank, with their line numbers. Cells index `labels`, where 0 is blank."""

    def __init__(self, rows: Iterable[tuple[int, Sequence[Any]]]) -> None:
        lines, cells = zip(*rows, strict=True)
        codes, self.labels = intern(chain(*cells))
        self.lines, self.lengths = np.array(lines), np.array([len(row) for row in cells])
        self.cells = np.zeros((len(lines), self.lengths.max()), dtype=np.int32)
        self.cells[np.arange(self.lengths.max()) < self.lengths[:, None]] = codes
        self.filled: Bools = self.cells != 0
        self.number = np.array(list(map(is_number, self.labels)))[self.cells]
        self.word = ~self.number & ~np.array(list(map(is_placeholder, self.labels)))[self.cells]
        steps = np.diff(self.lines, prepend=self.lines[0])
        # In a file that is double-spaced throughout, a blank row sets nothing apart.
        self.after_gap = steps > max(1, np.median(steps))
        # The lower half shows what a column holds, as it is clear of any header.
        self._lower = np.flatnonzero(self.filled.sum(axis=1) >= min(2, self.cells.shape[1]))
        self._lower = self._lower[len(self._lower) // 2 :]
        self.numeric = self.number[self._lower].sum(axis=0) > self.word[self._lower].sum(axis=0)

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[Label]:
        return [self.labels[cell] for cell in self.cells[row].tolist()]

    def texts(self, row: int) -> list[str]:
        return [str(label) for label in self.row(row) if label != ""]

    def is_remark(self, row: int) -> bool:
        return bool(_REMARK.match(" ".join(self.texts(row))))

    @cached_property
    def copies(self) -> Any:
        """For each cell, the number of cells in its column with the same label."""
        keys = self.cells + len(self.labels) * np.arange(self.cells.shape[1])
        _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return counts[places].reshape(keys.shape)

    def votes(self, row: int, own_copies: int = 1) -> tuple[int, int, int]:
        """A row's cells that are words seen again, numbers among numbers, and out of place."""
        words = self.word[self._lower].sum(axis=0)
        repeated = (self.word & (self.copies > 1))[self._lower].sum(axis=0)
        categorical = (words > 2) & (repeated >= _CATEGORY_SHARE * words)
        known = self.word[row] & (self.copies[row] > own_copies)
        strange = self.word[row] & ~known & (self.numeric | categorical)
        return int(known.sum()), int((self.number[row] & self.numeric).sum()), int(strange.sum())

    def is_unlike_data(self, row: int) -> bool:
        known, numbers, strange = self.votes(row)
        return strange > 2 * (known + numbers)
