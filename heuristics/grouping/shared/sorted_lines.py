"""Nominal rows against two columns, for a convex measure: the orders whose cuts hold an optimum.

Without constraints the best groups are intervals of the rows, sorted by their odds. If groups need
a cell, the rows that lack it may take along one row from anywhere: their *anchor*.
See docs/methods/intervals.md, "Nominal rows".
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from gapless.core.data import Bools, Floats, Ints
from gapless.heuristics.grouping.shared.one_side import OneSide
from gapless.problems.grouping.trend import UP, odds_of


def by_odds(cells: Floats) -> Ints:
    """Rows with equal odds come by rising size."""
    return np.lexsort((cells.sum(1), odds_of(cells)[UP]))


def needed_cells(side: OneSide) -> Bools:
    """For each of the two columns, whether a group is infeasible without cases of it."""
    return np.isinf(side.terms(np.diag(side.totals)))[::-1]


def sorted_lines(side: OneSide) -> Iterator[OneSide]:
    """Each order as an ordinal side, the plainest first."""
    cells, order = side.cells, by_odds(side.cells)
    if cells.all() or not needed_cells(side).any():
        yield _lined_up(side, order)
        return
    heads, tails = (order[cells[order, lacking] == 0].tolist() for lacking in (1, 0))
    mixed = order[cells[order].all(1)].tolist()
    for first, last in product(_anchors(cells), _anchors(cells[:, ::-1])):
        head, middle, tail = (
            [row for row in rows if [row] not in (first, last)] for rows in (heads, mixed, tails)
        )
        # A row further in serves better than the next one in line only if it brings less.
        is_useless = len(middle) > 2 and any(
            anchor and cells[anchor[0], column] >= cells[next_in_line, column]
            for anchor, next_in_line, column in ((first, middle[0], 1), (last, middle[-1], 0))
        )
        if not (is_useless or (first and first == last)):
            yield _lined_up(side, np.array([*head, *first, *middle, *last, *tail]))


def _lined_up(side: OneSide, order: Ints) -> OneSide:
    """Without constraints, neighbors with equal odds stay together, unless one may be an anchor."""
    line = side.lined_up(order)
    if side.core.constrained or side.core.rows.fewest > 2:
        return line
    odds, mixed = odds_of(line.cells)[UP], np.flatnonzero(line.cells.all(1))
    if len(mixed) <= 2:
        return line
    starts = np.append(True, odds[1:] != odds[:-1])
    starts[[mixed[0] + 1, mixed[-1]]] = True
    return line.merged(starts.cumsum() - 1)


def _anchors(cells: Floats) -> list[list[int]]:
    """No anchor, and then those worth trying for the rows that lack the second cell.

    An anchor is the better for more in its first cell and for less in its second. It can trade
    places with a better one of its own kind, mixed or pure, which keeps every group feasible.
    """
    first, second = cells.T
    if second.all():
        return [[]]
    order = np.lexsort((-first, second))
    mixed, pure = order[cells[order].all(1)], order[first[order] == 0]
    most_before = np.maximum.accumulate(np.append(0, first[mixed]))[:-1]
    rows = [*mixed[first[mixed] > most_before].tolist(), *pure[:1].tolist()]
    return [[], *([row] for row in rows)]
