"""Rebuilds a concept and its parent together, by HINT's minimal-error merging of columns.

The partition matrix has a column for each of the concept's cells and a row for each value of its
sibling. An entry counts, for each value of the parent, the examples which that value suits.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Codes, Ints, Words
from gapless.heuristics.hierarchy.annealing import MOST_VALUES
from gapless.heuristics.hierarchy.annealing.counts import LENGTH, Counts, counts_at, larger, total
from gapless.heuristics.hierarchy.annealing.trees import (
    LEFT,
    PARENT,
    RIGHT,
    ROWS,
    SIZE,
    TIES,
    Sets,
    Tree,
    combinations,
    draw,
    sibling,
)
from gapless.heuristics.hierarchy.bits import count, load

# Merging takes the cube of the columns.
MOST_COLUMNS = 100


class Matrix(NamedTuple):
    """Scratch space. A merged column takes the place of the earlier of its two."""

    entries: Counts  # by column, value and row
    losses: Codes  # the examples that merging two columns would get wrong, times `TIES`
    hits: Ints  # those that each column gets right
    alive: Ints  # the columns that are left
    leaders: Ints  # the column that each one went into


def new_matrix() -> Matrix:
    entries = np.zeros((MOST_COLUMNS, MOST_VALUES, MOST_VALUES), np.int16)
    losses = np.zeros((MOST_COLUMNS, MOST_COLUMNS), np.int32)
    return Matrix(entries, losses, *np.zeros((3, MOST_COLUMNS), np.int64))


@lean_kernel
def recolor(
    tree: Tree, node: int, price: float, widest: int, sets: Sets, matrix: Matrix, random: Words
) -> int:
    """Give a concept the values that pay, if an error has a `price` in cells. Returns the steps.

    It gets no more than `widest`. It reads what suits the parent, whose table is void afterwards.
    """
    links, (entries, losses, hits, alive, leaders) = tree.links, matrix
    columns, rows = combinations(links, node), links[sibling(links, node), SIZE]
    values = links[links[node, PARENT], SIZE]
    _fill(links, node, sets, entries)
    for column in range(columns):
        alive[column] = leaders[column] = column
        hits[column] = _hits(entries, column, column, values, rows) // 2
        for other in range(column):
            _compare(matrix, other, column, values, rows, random)
    size, errors = columns, 0
    while size > 2:
        least = 2**62  # A loss, and below it a byte for each of the two places.
        for later in range(1, size):
            for earlier in range(later):
                loss = int(losses[alive[later], alive[earlier]])
                least = min(least, loss << 16 | later << 8 | earlier)
        loss, place, kept = (least >> 16) // TIES, least >> 8 & 255, alive[least & 255]
        # One value less saves the parent a cell in each row.
        if loss * price > rows and size <= widest:
            break
        gone, size, errors = alive[place], size - 1, errors + loss
        for later in range(place, size):
            alive[later] = alive[later + 1]
        leaders[gone] = kept
        hits[kept] += hits[gone] - loss
        for value in range(values):
            for row in range(rows):
                entries[kept, value, row] += entries[gone, value, row]
        for place in range(size):
            if alive[place] != kept:
                _compare(
                    matrix, min(kept, alive[place]), max(kept, alive[place]), values, rows, random
                )
    stays_apart = columns <= widest and (columns - size) * rows <= columns + errors * price
    table, size = tree.tables[node], 0
    for column in range(columns):
        if stays_apart or leaders[column] == column:
            table[column] = size
            size += 1
        else:
            table[column] = table[leaders[column]]
    links[node, SIZE] = size
    return int(columns * values * (rows * len(sets.values) + columns) + columns**3 // 16)


@lean_kernel
def _fill(links: Ints, node: int, sets: Sets, entries: Counts) -> None:
    left, right, other = links[node, LEFT], links[node, RIGHT], sibling(links, node)
    parent = links[node, PARENT]
    for column in range(combinations(links, node)):
        for value in range(links[parent, SIZE]):
            for row in range(MOST_VALUES):
                entries[column, value, row] = 0
    for block in range(len(sets.values)):
        values, suited, column = sets.values[block], sets.suited[block], 0
        for first in range(left * ROWS, left * ROWS + links[left, SIZE]):
            for second in range(right * ROWS, right * ROWS + links[right, SIZE]):
                examples = load(values, first) & load(values, second)
                for row in range(links[other, SIZE]):
                    reaching = examples & load(values, other * ROWS + row)
                    for value in range(links[parent, SIZE]):
                        entries[column, value, row] += count(
                            reaching & load(suited, parent * ROWS + value)
                        )
                column += 1


@lean_kernel
def _compare(
    matrix: Matrix, earlier: int, later: int, values: int, rows: int, random: Words
) -> None:
    together = _hits(matrix.entries, earlier, later, values, rows)
    loss = matrix.hits[earlier] + matrix.hits[later] - together
    matrix.losses[later, earlier] = loss * TIES + draw(random, TIES)


@lean_kernel
def _hits(entries: Counts, one: int, other: int, values: int, rows: int) -> int:
    """The examples that two columns get right, if they have the same value in each row."""
    hits = 0
    for row in range(0, rows, LENGTH):
        most = counts_at(entries, one, 0, row) + counts_at(entries, other, 0, row)
        for value in range(1, values):
            both = counts_at(entries, one, value, row) + counts_at(entries, other, value, row)
            most = larger(most, both)
        hits += total(most)
    return hits
