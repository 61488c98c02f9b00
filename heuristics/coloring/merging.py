"""HINT's minimal-error decomposition: merge the two columns that most lower the expected error."""

from typing import NamedTuple

import numpy as np

from gapless.core.arrays import compacted, starts_of
from gapless.core.budget import Budget
from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Codes, Floats, Ints
from gapless.core.errors import InputError
from gapless.problems.coloring.matrix import PartitionMatrix
from gapless.problems.coloring.problem import FewestErrors

MAX_COUNTS = 100_000_000
# Breaks ties in favor of columns that share more rows, and absorbs rounding.
_SHARED_ROW_BONUS = 1e-9
_NONE = -1


class _Cells(NamedTuple):
    """The cells that are not blank, row by row. Those of one column form a linked list."""

    row_starts: Ints
    row: Codes
    column: Codes  # _NONE once the cell is merged into another
    following: Codes
    counts: Floats  # by cell and class
    error: Floats
    prior: Floats  # m times each class's share


class _Columns(NamedTuple):
    first_cell: Codes
    merged_into: Codes
    partner: Codes  # _NONE when `gain` is only an upper bound
    gain: Floats
    gains: Floats  # of merging each column with the one last examined


def hint(problem: FewestErrors, budget: Budget, *, m: float = 0.0) -> Codes:
    """Merge columns until few enough are left. Errors are m-estimates, and for 0 plain counts."""
    if not 0 <= m < np.inf:
        raise InputError(f"m must be a number of at least 0, got {m}")
    return merge_columns(problem.matrix, budget, m=m, colors=problem.colors)


def merge_columns(
    matrix: PartitionMatrix, budget: Budget, *, m: float = 0.0, colors: int | None = None
) -> Codes:
    """Color the columns with 0, 1, 2 and so on, by merging down to `colors` colors or, without
    that, until every merge would raise the expected error under the m-estimate."""
    counts = class_counts(matrix)
    cell, size = matrix.cells
    row, column, following = np.empty((3, size), np.int32)
    row[cell], column[cell] = matrix.rows, matrix.columns
    row_starts = starts_of(np.bincount(row, minlength=matrix.height))
    cells = _Cells(row_starts, row, column, following, counts, np.empty(size), _prior(matrix, m))
    first_cell, partner = np.full((2, matrix.width), _NONE, np.int32)
    merged_into = np.arange(matrix.width, dtype=np.int32)
    gain, gains = np.full((2, matrix.width), np.inf)
    columns = _Columns(first_cell, merged_into, partner, gain, gains)
    merges, least_gain = (
        (max(matrix.width - colors, 0), -np.inf) if colors else (matrix.width - 1, 0.0)
    )
    _merge_greedily(cells, columns, float(m), merges, least_gain, budget.flag)
    found: Codes = compacted(merged_into).codes
    # After a stop there may be too many.
    return found % np.int32(colors) if colors and colors < matrix.width else found


def expected_error(matrix: PartitionMatrix, m: float) -> float:
    """The sum over cells of N (1 - max over classes of (n_c + m p_c) / (N + m))."""
    counts = class_counts(matrix)
    # NumPy reduces many short rows ten times slower than a few long ones.
    by_class = np.ascontiguousarray(counts.T)
    totals, top = by_class.sum(axis=0), (by_class + _prior(matrix, m)[:, None]).max(axis=0)
    return float((totals * (1 - top / (totals + m))).sum())


def class_counts(matrix: PartitionMatrix) -> Floats:
    """The examples by cell and class."""
    cell, size = matrix.cells
    if size * matrix.classes > MAX_COUNTS:
        raise InputError(
            f"{size:,} cells times {matrix.classes:,} classes are more than {MAX_COUNTS:,} counts"
        )
    counts = np.zeros((size, matrix.classes))
    counts[cell, matrix.labels] = matrix.counts
    return counts


def _prior(matrix: PartitionMatrix, m: float) -> Floats:
    totals = np.bincount(matrix.labels, matrix.counts, matrix.classes).astype(np.float64)
    return totals * float(m / (totals.sum() or 1))


@kernel
def _largest(gains: Floats) -> int:
    best = 0
    for column in range(len(gains)):
        if gains[column] > gains[best]:
            best = column
    return best


@inlined
def _joint_error(counts: Floats, prior: Floats, m: float, cell: int, other: int) -> float:
    """The expected error of a cell, merged with another unless that is _NONE."""
    total, top = 0.0, 0.0
    for label in range(len(prior)):
        count = counts[cell, label] + (counts[other, label] if other != _NONE else 0.0)
        total += count
        top = max(top, count + prior[label])
    return total - top * (total / (total + m)) if total > 0 else 0.0


@kernel
def _find_partner(cells: _Cells, columns: _Columns, m: float, column: int) -> None:
    row_starts, row, owner, following, counts, error, prior = cells
    gains = columns.gains
    for other in range(len(gains)):
        gains[other] = 0.0 if columns.merged_into[other] == other else -np.inf
    gains[column] = -np.inf
    cell = columns.first_cell[column]
    while cell != _NONE:
        for beside in range(row_starts[row[cell]], row_starts[row[cell] + 1]):
            if owner[beside] != _NONE:
                joint = _joint_error(counts, prior, m, cell, beside)
                gains[owner[beside]] += error[cell] + error[beside] - joint + _SHARED_ROW_BONUS
        cell = following[cell]
    best = _largest(gains)
    columns.partner[column], columns.gain[column] = best, gains[best]


@kernel
def _absorb(cells: _Cells, columns: _Columns, m: float, kept: int, gone: int) -> None:
    row_starts, row, owner, following, counts, error, prior = cells
    cell = columns.first_cell[gone]
    while cell != _NONE:
        upcoming = following[cell]
        beside, end = row_starts[row[cell]], row_starts[row[cell] + 1]
        while beside < end and owner[beside] != kept:
            beside += 1
        if beside == end:
            owner[cell], following[cell] = kept, columns.first_cell[kept]
            columns.first_cell[kept] = cell
        else:
            owner[cell], error[beside] = _NONE, _joint_error(counts, prior, m, cell, beside)
            for label in range(len(prior)):
                counts[beside, label] += counts[cell, label]
        cell = upcoming
    columns.gain[gone] = -np.inf
    for column in range(len(columns.gain)):
        if columns.merged_into[column] == gone:
            columns.merged_into[column] = kept
        if columns.partner[column] == gone or columns.partner[column] == kept:
            columns.partner[column] = _NONE


@kernel
def _merge_greedily(
    cells: _Cells, columns: _Columns, m: float, merges: int, least_gain: float, flag: Ints
) -> None:
    """A merge changes only the gains of pairs with the merged column, which gets a new partner.
    So the largest `gain` is never below the best merge's, and is that merge once it has a partner.
    """
    for cell in range(len(cells.row)):
        cells.error[cell] = _joint_error(cells.counts, cells.prior, m, cell, _NONE)
        cells.following[cell] = columns.first_cell[cells.column[cell]]
        columns.first_cell[cells.column[cell]] = cell
    while merges > 0 and not should_stop(flag):
        top = _largest(columns.gain)
        if columns.gain[top] < least_gain:
            return
        if columns.partner[top] != _NONE:
            _absorb(cells, columns, m, top, columns.partner[top])
            merges -= 1
        _find_partner(cells, columns, m, top)
