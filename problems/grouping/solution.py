"""A solution, and the table that it merges."""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints

# A share that misses its limit by this fraction does so by rounding.
SLACK = 1e-11


class Grouping(NamedTuple):
    """The group number of each row, and of each column."""

    rows: Ints
    cols: Ints


def merge_table(table: Floats, rows: Ints, cols: Ints) -> Floats:
    """Add up the cells by groups, which are numbered from 0."""
    height, width = int(rows.max()) + 1, int(cols.max()) + 1
    cells = (rows[:, None] * width + cols).ravel()
    merged = np.bincount(cells, table.ravel(), height * width)
    return merged.astype(float, copy=False).reshape(height, width)
