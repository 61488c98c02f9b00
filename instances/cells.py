"""A sheet's cells, before anything is known about its layout."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from gapless.instances.frames import (
    intern,
)
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.numbers import is_number
from gapless.problems.data import Bools, Codes, Ints, Label
from gapless.problems.errors import InputError

TOTAL = re.compile(
    r"((grand|row|col|column|sub)[ _-]?)?(totals?|sum)( general| général)?:?|all|margins?|overall"
    r"|summe|gesamt(ergebnis)?|insgesamt|totale|totaal|somme|suma|summa|итого|всего|合計|合计|总计|Σ",
    re.IGNORECASE,
)
_REMARK = re.compile(r"#\s|```|(sources?|notes?)\s*:", re.IGNORECASE)
_UNDERLINE = re.compile(r"[-=:]+|\([^\d]*\)|\[[^\d]*\]")
MOST_TITLE_ROWS = 100


@dataclass(frozen=True)
class Sheet:
    """The rows that are not blank. Cells index `labels`, where 0 is blank."""

    cells: Codes
    labels: list[Label]
    lines: Ints
    lengths: Ints
    after_gap: Bools

    def texts(self, row: int) -> list[str]:
        return [str(self.labels[cell]) for cell in self.cells[row] if cell]

    def is_remark(self, row: int) -> bool:
        return bool(_REMARK.match(self.texts(row)[0]))

    def is_underline(self, row: int) -> bool:
        filled = np.flatnonzero(self.cells[row])
        marks = len(filled) > 1 and all(map(_UNDERLINE.fullmatch, self.texts(row)))
        return marks and not any(self.recurs(row, column) for column in filled.tolist())

    def recurs(self, row: int, column: int) -> bool:
        return int(np.count_nonzero(self.cells[:, column] == self.cells[row, column])) > 1

    def looks_like_data(self, row: int) -> bool:
        """Half of its cells are numbers, or one is a value that its column holds elsewhere too."""
        filled = np.flatnonzero(self.cells[row])[:MOST_TITLE_ROWS]
        numbers = sum(is_number(self.labels[cell]) for cell in self.cells[row, filled])
        return 2 * numbers >= len(filled) or any(
            self.recurs(row, column) for column in filled.tolist()
        )


def gather(rows: Iterable[Sequence[Any]]) -> Sheet:
    row_lengths: list[int] = []

    def measured() -> Iterator[Sequence[Any]]:
        yield [""]
        for row in rows:
            row_lengths.append(len(row))
            yield row

    codes, labels = intern(chain.from_iterable(measured()))
    if len(labels) == 1:
        raise InputError("the input is empty")
    lengths = np.array(row_lengths)
    check_size(len(lengths) * int(lengths.max()), MAX_CELLS, "cells")
    cells = np.zeros((len(lengths), lengths.max()), dtype=np.int32)
    cells[np.arange(lengths.max()) < lengths[:, None]] = codes[1:]
    kept = np.flatnonzero(cells.any(axis=1))
    steps = np.diff(kept, prepend=-1)
    # In a file that is double-spaced throughout, a blank row sets nothing apart.
    return Sheet(cells[kept], labels, kept + 1, lengths[kept], steps > max(1, np.median(steps)))
