"""The branch and bound for one Russian doll, which colors the doll's last column first."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Codes, Floats, Ints
from gapless.heuristics.coloring.annealing import TableG, added_errors, shift
from gapless.problems.coloring.matrix import ColumnEntries


class _Stack(NamedTuple):
    """By column of the doll."""

    colors: Codes
    used: Ints  # the colors that later columns use
    errors: Floats  # of the later columns
    untried: Floats  # the errors that each color would add, or infinity once it is tried
    to_come: Floats  # the fewest errors of the earlier columns, which are a smaller doll


class Piece(NamedTuple):
    """What is left of a search: the end of its stack, from the column whose color is next."""

    colors: Codes
    untried: Floats


class DollSearch:
    """Looks for a coloring with fewer errors than `cutoff`, of the columns from `first` on.

    `fewest` has the errors of the smaller dolls. `table` is empty before and after each call.
    """

    def __init__(
        self,
        table: TableG,
        entries: ColumnEntries,
        first: int,
        fewest: Floats,
        cutoff: float,
        piece: Piece | None,
    ) -> None:
        size, k = len(fewest) + 1, table.top.shape[1]
        self._table, self._entries = table, entries._replace(starts=entries.starts[first:])
        colors, untried = np.zeros(size, np.int32), np.empty((size, k))
        used, errors = np.zeros(size, np.int64), np.zeros(size)
        self._stack = _Stack(colors, used, errors, untried, np.append(0.0, fewest))
        self.cutoff, self.best = cutoff, np.empty(size, np.int32)
        # The column whose color is next. It is `size` once nothing is left.
        self._column, self._is_new = size - 1, piece is None
        if piece is not None:
            self._column = size - len(piece.colors)
            colors[self._column :], untried[self._column :] = piece

    def follow(self, colors: Codes) -> None:
        """Try only these colors, but any color for the first column."""
        self._stack.colors[:], self._stack.untried[:], self._column = colors, np.inf, 0

    def advance(self, steps: float, flag: Ints) -> int:
        """Go on for about so many steps, and return the steps taken."""
        start = self._column, self._is_new, self.cutoff, max(int(steps), 0)
        outcome = _search(self._table, self._entries, self._stack, self.best, *start, flag)
        self._column, self.cutoff, taken = outcome
        self._is_new = False
        return taken

    def pieces(self, most: int) -> list[Piece]:
        """All that is left, in the order of the search. The shallowest branches are split off."""
        if self._column == len(self.best):
            return []
        stack, end = self._stack, slice(self._column, None)
        colors, untried = stack.colors[end], stack.untried[end].copy()
        untried[untried + (stack.errors + stack.to_come)[end, None] >= self.cutoff] = np.inf
        columns, choices = np.nonzero(untried < np.inf)
        branches = np.lexsort((untried[columns, choices], columns))
        split_off = []
        for branch in branches[max(1, len(branches) - most + 1) :]:
            column, color = columns[branch], choices[branch]
            only = np.full_like(untried[column:], np.inf)
            only[0, color], untried[column, color] = untried[column, color], np.inf
            split_off.append(Piece(colors[column:], only))
        return [Piece(colors, untried), *split_off]


@inlined
def _length(entries: ColumnEntries, column: int) -> int:
    return int(entries.starts[column + 1] - entries.starts[column])


@kernel
def _search(
    table: TableG,
    entries: ColumnEntries,
    stack: _Stack,
    best: Codes,
    column: int,
    is_new: bool,
    cutoff: float,
    allowed: int,
    flag: Ints,
) -> tuple[int, float, int]:
    """Returns the column at which it ends, the new cutoff and the steps.

    Invariant: the columns after `column` are in the table, with `errors[column]` errors. Those
    before it add at least `to_come[column]`. And no doll has fewer errors than the one before it.
    """
    colors, used, errors, untried, to_come = stack
    size, k = untried.shape
    previous_doll, steps, has_moved = to_come[size - 1], 0, False
    for later in range(size - 1, column, -1):
        errors[later - 1] = errors[later] + added_errors(table, entries, later, colors[later])
        used[later - 1] = max(used[later], colors[later] + 1)
        shift(table, entries, later, colors[later], 1.0)
        steps += 5 * _length(entries, later)
    while column < size:
        # Colors that no later column uses are all alike, so one of them is enough.
        options = min(used[column] + 1, k)
        if is_new:
            for color in range(options):
                untried[column, color] = added_errors(table, entries, column, color)
            for color in range(options, k):
                untried[column, color] = np.inf
            steps += options * (_length(entries, column) + 4)
        # Colors are tried by rising errors, so once one is cut off, all the others are too.
        chosen = 0
        for color in range(options):
            if untried[column, color] < untried[column, chosen]:
                chosen = color
        total = errors[column] + untried[column, chosen]
        is_promising = max(previous_doll, total + to_come[column]) < cutoff
        is_new = is_promising and column > 0
        if is_new and ((has_moved and steps > allowed) or should_stop(flag)):
            break
        untried[column, chosen], colors[column], has_moved = np.inf, chosen, True
        if is_new:
            shift(table, entries, column, chosen, 1.0)
            column -= 1
            used[column], errors[column] = max(used[column + 1], chosen + 1), total
            continue
        if is_promising:
            cutoff = total
            for each in range(size):
                best[each] = colors[each]
        column += 1
        if column < size:
            shift(table, entries, column, colors[column], -1.0)
            steps += 4 * _length(entries, column)
    for later in range(column + 1, size):
        shift(table, entries, later, colors[later], -1.0)
    return column, cutoff, steps
