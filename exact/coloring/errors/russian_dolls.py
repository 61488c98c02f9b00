"""The fewest errors by Russian-doll search: solve for the first column, the first two, and so on.

Merging columns never removes an error. So two disjoint sets of columns make at least as many
errors together as each does at best alone, which bounds the columns that have no color yet.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import kernel, should_stop
from gapless.core.data import Codes, Floats, Ints
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.errors.reduction import ReducedMatrix
from gapless.exact.turns import MILLISECOND, Work, run, until
from gapless.heuristics.coloring.annealing import TableG, added_errors, shift
from gapless.problems.coloring.matrix import ColumnEntries, PartitionMatrix
from gapless.problems.coloring.problem import FewestErrors

# In nanoseconds.
_STEP_COST = 3
# Each column that is placed takes a pass over the matrix, so only this many are.
_SPREAD_COLUMNS = 300


class _Dolls(NamedTuple):
    """By column. The search colors the last column of a doll first."""

    fewest: Floats  # the fewest errors of the block's columns up to this one
    best: Codes
    colors: Codes
    used: Ints  # the colors that later columns use
    errors: Floats  # of the later columns
    untried: Floats  # the errors that each color would add, or infinity once it is tried


def search(problem: FewestErrors, best: Incumbent[Codes], budget: Budget) -> None:
    reduced = ReducedMatrix.started(problem, best)
    run(until(lambda: best.closed, by_dolls(reduced, best, budget)), budget)


def by_dolls(reduced: ReducedMatrix, best: Incumbent[Codes], budget: Budget) -> Work:
    """A doll that takes too many steps starts a new block of columns, and blocks' errors add up.
    The steps allowed grow until one block holds all columns."""
    matrix, width = reduced.matrix, reduced.matrix.width
    order = yield from _ordered(matrix)
    entries, table = matrix.select(order).by_column(), TableG.empty(matrix, reduced.k)
    fewest, errors = np.zeros((2, width))
    found, colors = np.zeros((2, width), np.int32)
    dolls = _Dolls(
        fewest, found, colors, np.zeros(width, np.int64), errors, np.empty((width, reduced.k))
    )
    allowed = MILLISECOND + 4 * len(matrix.rows) * reduced.k
    while True:
        first, last, earlier_blocks = 0, 0, 0
        while last < width:
            steps = _solve_doll(table, entries, dolls, first, last, allowed, budget.flag)
            if steps < 0 and last > first:
                first, earlier_blocks = last, earlier_blocks + round(fewest[last - 1])
            elif steps >= 0:
                best.prove(earlier_blocks + round(fewest[last]), "branch and bound")
                last += 1
                if last - first == width:
                    reduced.offer(found[order.argsort()], best)
                    return
            yield 20_000 + _STEP_COST * (allowed if steps < 0 else steps)
        allowed *= 4


def _ordered(matrix: PartitionMatrix) -> Generator[int, None, Ints]:
    """Columns that are far from each other come last, so that the search meets errors early."""
    entries, table = matrix.by_column(), TableG.empty(matrix, 1)
    own, joint = np.empty((2, matrix.width))
    _errors_beside(table, entries, -1, own)
    nearest, total = np.full(matrix.width, np.inf), np.zeros(matrix.width)
    chosen = [int(np.bincount(matrix.columns, matrix.counts, matrix.width).argmax())]
    while len(chosen) < min(matrix.width, _SPREAD_COLUMNS):
        _errors_beside(table, entries, chosen[-1], joint)
        nearest, total = np.minimum(nearest, joint - own), total + joint - own
        total[chosen[-1]] = -np.inf
        chosen.append(int((nearest + total / len(chosen)).argmax()))
        yield 10_000 + _STEP_COST * len(matrix.rows)
    return np.concatenate([np.delete(np.arange(matrix.width), chosen), chosen[::-1]])


@kernel
def _errors_beside(table: TableG, entries: ColumnEntries, column: int, errors: Floats) -> None:
    """The errors that each column would add to this one, or to none for -1."""
    if column >= 0:
        shift(table, entries, column, 0, 1.0)
    for other in range(len(errors)):
        errors[other] = added_errors(table, entries, other, 0)
    if column >= 0:
        shift(table, entries, column, 0, -1.0)


@kernel
def _solve_doll(
    table: TableG,
    entries: ColumnEntries,
    dolls: _Dolls,
    first: int,
    last: int,
    allowed: int,
    flag: Ints,
) -> int:
    """Solve for the columns from `first` to `last`. Returns the steps, or -1 if they ran out.

    Invariant: the columns after `column` are in the table, with `errors[column]` errors. Those
    before it are a smaller doll, so they add at least `fewest[column - 1]`.
    """
    fewest, best, colors, used, errors, untried = dolls
    k, steps, cutoff = untried.shape[1], 0, np.inf
    previous_doll = fewest[last - 1] if last > first else 0.0
    column, descended, cut_short = last, True, False
    used[last], errors[last] = 0, 0.0
    while column <= last:
        # Colors that no later column uses are all alike, so one of them is enough.
        options = min(used[column] + 1, k)
        length = entries.starts[column + 1] - entries.starts[column]
        if descended:
            for color in range(options):
                untried[column, color] = added_errors(table, entries, column, color)
            steps += options * (length + 4)
        else:
            shift(table, entries, column, colors[column], -1.0)
            steps += 4 * length
        # Colors are tried by rising errors, so once one is cut off, all the others are too.
        chosen = 0
        for color in range(options):
            if untried[column, color] < untried[column, chosen]:
                chosen = color
        total = errors[column] + untried[column, chosen]
        untried[column, chosen], colors[column] = np.inf, chosen
        # A search that is cut short still backtracks to the top, which empties the table.
        cut_short = cut_short or steps > allowed or should_stop(flag)
        to_come = fewest[column - 1] if column > first else 0.0
        lower_bound = max(previous_doll, total + to_come)
        descended = lower_bound < cutoff and column > first and not cut_short
        if descended:
            shift(table, entries, column, chosen, 1.0)
            column -= 1
            used[column], errors[column] = max(used[column + 1], chosen + 1), total
            continue
        if lower_bound < cutoff and column == first:
            cutoff = total
            for each in range(first, last + 1):
                best[each] = colors[each]
        column += 1
    fewest[last] = cutoff
    return -1 if cut_short else steps
