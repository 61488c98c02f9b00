"""HINT's coloring (Zupan, Bohanec, Demsar and Bratko), which on a bare graph is largest-first."""

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import kernel
from gapless.core.data import Codes, Graph, Ints
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.matrix import ColumnEntries, PartitionMatrix
from gapless.problems.coloring.problem import FewestColors


def hint(problem: FewestColors, budget: Budget) -> Codes:
    if isinstance(problem.subject, Graph):
        colors = np.full(problem.size, -1, np.int32)
        first_fit(problem.graph, problem.graph.by_degree(), colors)
        return colors
    return hint_colors(problem.matrix)


def hint_colors(matrix: PartitionMatrix) -> Codes:
    """Color the columns of a consistent matrix with 0, 1, 2 and so on.

    Columns go by falling conflict count, ties to the first. Each gets the allowed color whose
    members agree with it in the most cells, ties to the lowest.
    """
    kinds, distinct = matrix.equal_columns
    if matrix.complete:
        return kinds
    conflicts = np.zeros(distinct, np.int64)
    _count_conflicts(*matrix.distinct_conflicts, np.bincount(kinds), conflicts)
    colors = np.empty(matrix.width, np.int32)
    _color_by_agreement(
        np.argsort(-conflicts[kinds], kind="stable"),
        matrix.by_column(),
        matrix.row_starts,
        matrix.row_starts.copy(),
        np.empty((len(matrix.rows), 3), np.int32),
        np.zeros(matrix.width + 1, np.int64),
        colors,
    )
    return colors


def first_fit(graph: ConflictGraph, order: Ints, colors: Codes) -> None:
    """Give each vertex of `order` the lowest color that no neighbor has. -1 is no color."""
    _first_fit(*graph, order, colors, np.full(graph.order + 1, -1))


@kernel
def _first_fit(
    starts: Ints, neighbors: Codes, order: Ints, colors: Codes, taken_beside: Ints
) -> None:
    for vertex in order:
        for arc in range(starts[vertex], starts[vertex + 1]):
            if colors[neighbors[arc]] >= 0:
                taken_beside[colors[neighbors[arc]]] = vertex
        color = 0
        while taken_beside[color] == vertex:
            color += 1
        colors[vertex] = color


@kernel
def _count_conflicts(starts: Ints, neighbors: Codes, copies: Ints, conflicts: Ints) -> None:
    for vertex in range(len(conflicts)):
        for arc in range(starts[vertex], starts[vertex + 1]):
            conflicts[vertex] += copies[neighbors[arc]]


_COLOR, _LABEL, _MEMBERS = range(3)
# No agreement in other rows can make up for this.
_FORBIDDEN = -(2**62)


@kernel
def _color_by_agreement(
    order: Ints,
    by_column: ColumnEntries,
    row_starts: Ints,
    row_ends: Ints,
    cells: Codes,
    agreement: Ints,
    colors: Codes,
) -> None:
    """`cells[row_starts[r]:row_ends[r]]` is row r of the table G, as far as it is known."""
    column_starts, rows, labels, _ = by_column
    used = 0
    for column in order:
        entries = range(column_starts[column], column_starts[column + 1])
        for entry in entries:
            for cell in range(row_starts[rows[entry]], row_ends[rows[entry]]):
                if cells[cell, _LABEL] == labels[entry]:
                    agreement[cells[cell, _COLOR]] += cells[cell, _MEMBERS]
                else:
                    agreement[cells[cell, _COLOR]] = _FORBIDDEN
        chosen, most = used, -1
        for color in range(used):
            if agreement[color] > most:
                chosen, most = color, agreement[color]
            agreement[color] = 0
        colors[column] = chosen
        used += chosen == used
        for entry in entries:
            row = rows[entry]
            cell = row_starts[row]
            while cell < row_ends[row] and cells[cell, _COLOR] != chosen:
                cell += 1
            if cell == row_ends[row]:
                row_ends[row] += 1
                cells[cell, _COLOR], cells[cell, _LABEL] = chosen, labels[entry]
                cells[cell, _MEMBERS] = 0
            cells[cell, _MEMBERS] += 1
