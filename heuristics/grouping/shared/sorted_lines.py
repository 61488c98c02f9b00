"""Nominal rows against two columns, for a convex measure: the orders whose cuts hold an optimum.

Without constraints the best groups are intervals of the rows, sorted by their odds. If groups need
both their cells, the rows that lack one may take along one row from anywhere: their *anchor*.
See docs/grouping-binning.md, "Nominal rows".
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.one_side import OneSide
from gapless.problems.grouping.trend import UP, odds_of


def by_odds(cells: Floats) -> Ints:
    """Rows with equal odds come by rising size."""
    return np.lexsort((cells.sum(1), odds_of(cells)[UP]))


def needs_both_cells(side: OneSide) -> bool:
    return bool(np.isinf(side.terms(np.diag(side.totals))).any())


def sorted_lines(side: OneSide) -> Iterator[OneSide]:
    """Each order as an ordinal side, the most promising first."""
    cells, order = side.cells, by_odds(side.cells)
    if cells.all() or not needs_both_cells(side):
        yield side.lined_up(order)
        return
    heads, tails = (order[cells[order, lacking] == 0].tolist() for lacking in (1, 0))
    mixed, seen = order[cells[order].all(1)].tolist(), set()
    for first, last in product(_anchors(cells), _anchors(cells[:, ::-1])):
        if first and first == last:
            continue
        head, middle, tail = (
            [row for row in rows if [row] not in (first, last)] for rows in (heads, mixed, tails)
        )
        line = (*head, *first, *middle, *last, *tail)
        if line not in seen:
            seen.add(line)
            yield side.lined_up(np.array(line))


def _anchors(cells: Floats) -> list[list[int]]:
    """The anchors worth trying for the rows that lack the second cell, and lastly none.

    An anchor is the better for more in its first cell and for less in its second. It can trade
    places with a better one of its own kind, mixed or pure, which keeps every group feasible.
    """
    first, second = cells.T
    if second.all():
        return [[]]
    order = np.lexsort((-first, second))
    mixed, pure = order[cells[order].all(1)], order[first[order] == 0]
    most_before = np.maximum.accumulate(np.append(0, first[mixed]))[:-1]
    return [[row] for row in (*mixed[first[mixed] > most_before].tolist(), *pure[:1].tolist())] + [
        []
    ]
