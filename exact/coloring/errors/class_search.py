"""A branch and bound that chooses one color class after another, by their reduced costs.

A class's reduced cost is its errors less the Lagrange multipliers of its columns. The bound is
derived in docs/methods/coloring.md, under "Set partitioning".
"""

from typing import NamedTuple

import numpy as np

from gapless.core.arrays import starts_of
from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Codes, Floats, Ints
from gapless.heuristics.coloring.annealing import TableG, shift
from gapless.problems.coloring.matrix import ColumnEntries, PartitionMatrix

# In a node, a column without a color may still join the open class, or is left for a later one.
FREE, LATER = -1, -2


class Columns(NamedTuple):
    """A matrix by column. A cell's margin is the lead of its most frequent class over the next."""

    entries: ColumnEntries
    margins: ColumnEntries
    examples: Floats
    own_errors: Floats

    @classmethod
    def of(cls, matrix: PartitionMatrix) -> "Columns":
        order = np.lexsort((-matrix.counts, matrix.rows, matrix.columns))
        cells, counts = matrix.cells.codes[order], matrix.counts[order]
        is_first = np.append(True, cells[1:] != cells[:-1])
        runner_up = np.append(counts[1:] * ~is_first[1:], 0)
        first = order[is_first]
        columns = matrix.columns[first]
        starts = starts_of(np.bincount(columns, minlength=matrix.width))
        margins = (counts - runner_up)[is_first]
        examples = np.bincount(matrix.columns, matrix.counts, matrix.width).astype(np.float64)
        return cls(
            matrix.by_column(),
            ColumnEntries(starts, matrix.rows[first], matrix.labels[first], margins),
            examples,
            examples - np.bincount(columns, matrix.counts[first], matrix.width),
        )


class _Scratch(NamedTuple):
    placed: Codes  # the colors with which the columns are in the table
    costs: Floats  # the reduced cost of each class
    gains: Floats  # the most that each free column can still take off the open class's cost
    leads: Floats  # by row and class: what is not yet charged of the lead of the row's majority
    charged: Floats  # by cell: the part of its margin that is charged to a lead
    # By row and class: a free column that can still gain, and what is left of its margin there.
    partners: Codes
    spare: Floats


class ClassSearch:
    """Looks below some nodes for a coloring with fewer errors than `cutoff`.

    A node has the color of each column, or FREE or LATER, and then the color of the open class.
    The last node goes first.
    """

    def __init__(
        self, table: TableG, columns: Columns, multipliers: Floats, cutoff: float, nodes: Codes
    ) -> None:
        self._table, self._columns, self._multipliers = table, columns, multipliers
        width, (height, k, classes) = len(multipliers), table.counts.shape
        # Each step down leaves one node behind, and each class takes a step for each column.
        self._stack = np.empty((len(nodes) + k * width + 1, width + 1), np.int32)
        self._stack[: len(nodes)], self._size = nodes, len(nodes)
        leads, spare = np.empty((2, height, classes))
        partners, placed = np.empty((height, classes), np.int32), np.full(width, FREE, np.int32)
        gains, charged = np.empty(width), np.empty(len(columns.margins.rows))
        self._scratch = _Scratch(placed, np.zeros(k), gains, leads, charged, partners, spare)
        self.cutoff, self.best = cutoff, np.empty(width, np.int32)

    @staticmethod
    def root(matrix: PartitionMatrix) -> Codes:
        return np.array([[FREE] * matrix.width + [0]], np.int32)

    @property
    def nodes(self) -> Codes:
        """What is left of the search."""
        return self._stack[: self._size].copy()

    def advance(self, steps: float, flag: Ints) -> int:
        """Go on for about so many steps, but at least one node. Returns the steps taken."""
        given = self._table, self._columns, self._multipliers, self._scratch, self._stack
        self._size, self.cutoff, taken = _search(
            *given, self._size, self.best, float(self.cutoff), max(int(steps), 0), flag
        )
        return taken


@inlined
def _place(
    table: TableG, columns: Columns, multipliers: Floats, scratch: _Scratch, node: Codes
) -> int:
    """Bring the table and the classes' costs in line with a node. Returns the steps."""
    placed, costs, starts, steps = scratch.placed, scratch.costs, columns.entries.starts, 0
    for column in range(len(placed)):
        if placed[column] == node[column]:
            continue
        for color, sign in ((placed[column], -1.0), (node[column], 1.0)):
            if color >= 0:
                right = shift(table, columns.entries, column, color, sign)
                costs[color] += sign * (columns.examples[column] - multipliers[column]) - right
                steps += starts[column + 1] - starts[column]
        placed[column] = node[column]
    return steps


@inlined
def _gain(
    table: TableG, columns: Columns, multipliers: Floats, scratch: _Scratch, node: Codes
) -> tuple[float, int]:
    """The most that the free columns can take off the open class's cost, and the steps.

    A column gains at most its multiplier, less the errors that are charged to it. No part of a
    lead or of a margin is charged twice.
    """
    _, _, gains, leads, charged, partners, spare = scratch
    starts, rows, labels, margins = columns.margins
    color, total, steps = node[-1], 0.0, leads.size // 4
    for each in range(len(leads)):
        for other in range(leads.shape[1]):
            leads[each, other] = table.top[each, color] - table.counts[each, color, other]
            spare[each, other] = 0.0
    for column in range(len(gains)):
        if node[column] != FREE:
            continue
        gain = max(0.0, multipliers[column] - columns.own_errors[column])
        first, end = np.uint64(starts[column]), np.uint64(starts[column + 1])
        # Examples of a class that is behind in their row are errors until it has caught up.
        for cell in range(first, end):
            row, label = np.uint32(rows[cell]), np.uint32(labels[cell])
            charge = min(gain, margins[cell], leads[row, label])
            leads[row, label] -= charge
            gain -= charge
            charged[cell] = charge
        total += gain
        # Two free columns that disagree in a row cannot both gain what they would alone.
        for cell in range(first, end):
            if gain <= 0:
                break
            row, label = np.uint32(rows[cell]), np.uint32(labels[cell])
            margin = margins[cell] - charged[cell]
            for other in range(leads.shape[1]):
                if other != label and spare[row, other] > 0:
                    partner = partners[row, other]
                    charge = min(gain, margin, gains[partner], spare[row, other])
                    gain -= charge
                    margin -= charge
                    gains[partner] -= charge
                    spare[row, other] -= charge
                    total -= charge
            partners[row, label], spare[row, label] = column, margin
        gains[column] = gain
        steps += 2 * (starts[column + 1] - starts[column])
    return total, steps


@kernel
def _search(
    table: TableG,
    columns: Columns,
    multipliers: Floats,
    scratch: _Scratch,
    stack: Codes,
    size: int,
    best: Codes,
    cutoff: float,
    allowed: int,
    flag: Ints,
) -> tuple[int, float, int]:
    """Returns the nodes left on the stack, the new cutoff and the steps.

    The errors are the sum of all multipliers and reduced costs. Classes come by rising reduced
    cost, so each later class costs at least as much as the open one.
    """
    costs, width = scratch.costs, len(best)
    k, steps = len(costs), 0
    while size and steps <= allowed and not should_stop(flag):
        node = stack[size - 1]
        color = node[width]
        steps += width + _place(table, columns, multipliers, scratch, node)
        errors = 0.0
        for column in range(width):
            errors += multipliers[column]
        for earlier in range(color):
            errors += costs[earlier]
        gain, taken = _gain(table, columns, multipliers, scratch, node)
        steps += taken
        if errors + (k - color) * (costs[color] - gain) > cutoff - 1:
            size -= 1
            continue
        chosen = -1  # The free column with the highest multiplier.
        for column in range(width):
            if node[column] == FREE and (chosen < 0 or multipliers[column] > multipliers[chosen]):
                chosen = column
        if chosen >= 0:
            for column in range(width + 1):
                stack[size, column] = node[column]
            node[chosen], stack[size, chosen] = LATER, color
            size += 1
        elif color == k - 1:
            cutoff, size = errors + costs[color], size - 1
            for column in range(width):
                best[column] = node[column]
        elif color and costs[color] < costs[color - 1]:
            size -= 1  # These classes are met in another order.
        else:
            # Open the next class. The last one takes all the columns that are left.
            node[width] = color + 1
            for column in range(width):
                if node[column] == LATER:
                    node[column] = FREE if color + 1 < k - 1 else k - 1
    return size, cutoff, steps
