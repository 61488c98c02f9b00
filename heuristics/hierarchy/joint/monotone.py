"""The prior that tables are monotone, under orders of values that the tables themselves suggest.

Experts' tables mostly are: a better input never gives a worse output. Such tables are few, so they
cost less to state, and their cells without examples follow from the neighbors.
"""

import math
from functools import cache

import numpy as np

from gapless.core.compiled import inlined, kernel
from gapless.core.data import Floats, Ints
from gapless.heuristics.hierarchy.joint.lanes import Singles
from gapless.heuristics.hierarchy.joint.messages import Plan, table_end

# The nats that a pair of neighboring cells pays if the output falls from one to the next.
DESCENT_COST = 3.0


@cache
def monotone_saving(rows: int, columns: int, values: int) -> float:
    """The log of all tables of a shape over the monotone ones, which MacMahon's formula counts."""
    diagonals = [row + column for row in range(rows) for column in range(columns)]
    return sum(math.log(values * (each + 1) / (each + values)) for each in diagonals)


@kernel
def find_descents(
    plan: Plan, tables: Singles, class_order: Ints, order: Ints, penalties: Singles
) -> None:
    """For each entry, the expected cost of descents to and from its cell if it had that value.

    From the root down, each input's values are ordered by their mean output. `order` receives
    them, lowest first, at the input's rows.
    """
    for entry in range(table_end(plan[-1])):
        penalties[entry] = 0
    for rank in range(len(class_order)):
        order[plan[-1].out + rank] = class_order[rank]
    levels = np.empty(len(order))
    for table in range(len(plan) - 1, -1, -1):
        line = plan[table]
        size, start, out = line.out_size, line.start, line.out
        left = line.left, line.left_size, line.right_size * size
        right = line.right, line.right_size, size
        for (row, values, stride), (_, others, other_stride) in ((left, right), (right, left)):
            for value in range(values):
                level = 0.0
                for other in range(others):
                    cell = start + value * stride + other * other_stride
                    for rank in range(1, size):
                        level += rank * tables[np.uint64(cell + order[out + rank])]
                _insert(value, level, order, levels, row)
            for place in range(row, row + values - 1):
                for other in range(others):
                    lower = start + order[place] * stride + other * other_stride
                    upper = start + order[place + 1] * stride + other * other_stride
                    lower_is_above, upper_is_below = 1.0, 0.0
                    for rank in range(out, out + size):
                        low, high = np.uint64(lower + order[rank]), np.uint64(upper + order[rank])
                        lower_is_above -= tables[low]
                        penalties[high] += DESCENT_COST * lower_is_above
                        penalties[low] += DESCENT_COST * upper_is_below
                        upper_is_below += tables[high]


@inlined
def _insert(value: int, level: float, order: Ints, levels: Floats, row: int) -> None:
    """One step of an insertion sort: the values before this one are already in order."""
    place = row + value
    while place > row and levels[place - 1] > level:
        levels[place], order[place] = levels[place - 1], order[place - 1]
        place -= 1
    levels[place], order[place] = level, value
