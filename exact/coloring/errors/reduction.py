"""The part of a matrix that decides the fewest errors, as all exact solvers see it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import Numbered, by_appearance, combine, compacted, first_of_each
from gapless.core.data import Codes, Floats
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.problems.coloring.matrix import PartitionMatrix
from gapless.problems.coloring.problem import FewestErrors

MAX_TABLE = 100_000_000


class ReducedMatrix:
    """The matrix without rows of one class, and with equal columns and equal rows added up.

    Given the table G, each column does best on its own, so equal columns can share a color.
    """

    def __init__(self, problem: FewestErrors) -> None:
        full = problem.matrix
        first, last = full.row_starts[:-1], full.row_starts[1:] - 1
        mixed = (full.labels[first] != full.labels[last])[full.rows]
        rows, labels = compacted(full.rows[mixed]), compacted(full.labels[mixed])
        columns, counts = Numbered(full.columns[mixed], full.width), full.counts[mixed]
        self.column_of = _equal(rows, columns, labels, counts)
        columns = Numbered(self.column_of.codes[columns.codes], self.column_of.size)
        matrix = PartitionMatrix.of(rows, columns, labels, counts)
        rows, labels = Numbered(matrix.rows, rows.size), Numbered(matrix.labels, labels.size)
        columns = Numbered(matrix.columns, columns.size)
        row_of = _equal(columns, rows, labels, matrix.counts)
        rows = Numbered(row_of.codes[rows.codes], row_of.size)
        self.matrix = PartitionMatrix.of(rows, columns, labels, matrix.counts)
        self.k = min(problem.colors, self.matrix.width)

    @classmethod
    def started(cls, problem: FewestErrors, best: Incumbent[Codes]) -> "ReducedMatrix":
        """Also report the first solution and the first bound."""
        reduced = cls(problem)
        best.prove(round(reduced.matrix.errors()), "the examples that contradict each other")
        best.offer(reduced.solution(np.arange(reduced.matrix.width) % max(reduced.k, 1)))
        if reduced.k == 1:
            best.prove_exhausted("the only coloring")
        size = reduced.matrix.height * reduced.k * reduced.matrix.classes
        if size > MAX_TABLE and not best.closed:
            raise InputError(f"the table G would hold {size:,} counts; the limit is {MAX_TABLE:,}")
        return reduced

    def colors(self, solution: Codes) -> Codes:
        """A solution of the problem, on the columns of this matrix."""
        return by_appearance(np.asarray(solution)[first_of_each(self.column_of)]).codes

    def solution(self, colors: NDArray[Any]) -> Codes:
        """The inverse of `colors`."""
        return colors.astype(np.int32).take(self.column_of.codes)


def _equal(rows: Numbered, columns: Numbered, labels: Numbered, counts: Floats) -> Numbered:
    """One code for all columns with the same counts."""
    contents = combine([labels, compacted(counts.astype(np.int64))], len(counts))
    return PartitionMatrix.of(rows, columns, contents).equal_columns
