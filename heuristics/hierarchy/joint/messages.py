"""Kernels that send all examples up a tree of soft tables, and their likelihood's gradient down.

Every value of every attribute and concept has a row in `inside` and `outside`, with a lane for
each example. Inside is the chance of that value, given the example's attributes. Outside is the
derivative of the example's log-likelihood by that chance.

A plan has a line for each table, inputs before their users. It gives the first row and the number
of values of both inputs and of the output, and where the table starts in one flat array.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.heuristics.hierarchy.joint.lanes import LANES, Singles, load, spread, store, total
from gapless.problems.compiled import inlined, kernel
from gapless.problems.data import Ints

LEFT, LEFT_SIZE, RIGHT, RIGHT_SIZE, OUT, SIZE, START = range(7)
_BLOCKS_IN_CACHE = 8
# The share of noise in one imagined example, which keeps the estimate above zero.
_PRIOR_NOISE = 0.2

# Messages, their first row, their number, and the stride of their axis in the table.
_Axis: TypeAlias = tuple[Singles, int, int, int]


class Workspace(NamedTuple):
    """The arrays are indexed by block of examples, row and lane."""

    inside: Singles
    outside: Singles
    labels: Singles  # a row for each class, with 1 for its examples
    weights: Singles  # one row, with 0 in the lanes that pad the last block
    likelihoods: Singles  # one row
    attribute_rows: int  # they come first


@inlined
def table_end(plan: Ints, table: int) -> int:
    entries: int = plan[table, LEFT_SIZE] * plan[table, RIGHT_SIZE] * plan[table, SIZE]
    return int(plan[table, START]) + entries


@inlined
def axes(plan: Ints, table: int, inputs: Singles, output: Singles) -> tuple[_Axis, _Axis, _Axis]:
    size, right_size = plan[table, SIZE], plan[table, RIGHT_SIZE]
    return (
        (inputs, plan[table, LEFT], plan[table, LEFT_SIZE], right_size * size),
        (inputs, plan[table, RIGHT], right_size, size),
        (output, plan[table, OUT], size, 1),
    )


@inlined
def _contract(tables: Singles, start: int, first: _Axis, second: _Axis, result: _Axis) -> None:
    """result[r] = the sum over f and s of table[f, s, r] first[f] second[s], for every example."""
    firsts, first_row, first_size, first_stride = first
    seconds, second_row, second_size, second_stride = second
    results, result_row, result_size, result_stride = result
    for block in range(len(results)):
        for r in range(result_size):
            outer = spread(0.0)
            for f in range(first_size):
                entry = start + r * result_stride + f * first_stride
                inner = spread(0.0)
                for s in range(second_size):
                    # Unsigned indices spare numba's test for negative ones.
                    chance = spread(tables[np.uint64(entry + s * second_stride)])
                    inner += chance * load(seconds, block, second_row + s)
                outer += inner * load(firsts, block, first_row + f)
            store(results, block, result_row + r, outer)


@kernel
def pass_up(plan: Ints, tables: Singles, inside: Singles) -> None:
    for table in range(len(plan)):
        left, right, out = axes(plan, table, inside, inside)
        _contract(tables, plan[table, START], left, right, out)


@kernel
def meet_labels(plan: Ints, noise: float, space: Workspace) -> float:
    """Start the pass down. A share `noise` of the labels is taken to be drawn at random.

    Returns the share that this fit blames on noise.
    """
    inside, outside, labels, weights, likelihoods, _ = space
    root, classes = plan[-1, OUT], plan[-1, SIZE]
    kept, drawn = spread(1 - noise), spread(noise / classes)
    blamed = examples = spread(0.0)
    for block in range(len(inside)):
        likelihood = drawn
        for value in range(classes):
            likelihood += kept * load(inside, block, root + value) * load(labels, block, value)
        store(likelihoods, block, 0, likelihood)
        scale = load(weights, block, 0) / likelihood
        for value in range(classes):
            store(outside, block, root + value, scale * (kept * load(labels, block, value) + drawn))
        blamed += scale * drawn
        examples += load(weights, block, 0)
    return (total(blamed) + _PRIOR_NOISE) / (total(examples) + 1)


@kernel
def pass_down(plan: Ints, tables: Singles, space: Workspace, lowest_row: int | np.int64) -> None:
    for table in range(len(plan) - 1, -1, -1):
        left, right, out = axes(plan, table, space.inside, space.outside)
        to_left, to_right, _ = axes(plan, table, space.outside, space.outside)
        for sibling, child in ((right, to_left), (left, to_right)):
            if child[1] >= lowest_row:
                _contract(tables, plan[table, START], sibling, out, child)


@kernel
def find_gradient(plan: Ints, space: Workspace, gradient: Singles) -> None:
    """The derivative of the log-likelihood by every entry of the tables."""
    inside, outside = space.inside, space.outside
    for entry in range(plan[0, START], table_end(plan, -1)):
        gradient[entry] = 0
    for first in range(0, len(inside), _BLOCKS_IN_CACHE):
        last = min(first + _BLOCKS_IN_CACHE, len(inside))
        for table in range(len(plan)):
            entry = plan[table, START]
            left_row, right_row, out_row = plan[table, LEFT], plan[table, RIGHT], plan[table, OUT]
            for left in range(left_row, left_row + plan[table, LEFT_SIZE]):
                for right in range(right_row, right_row + plan[table, RIGHT_SIZE]):
                    for out in range(out_row, out_row + plan[table, SIZE]):
                        lanes = spread(0.0)
                        for block in range(first, last):
                            reached = load(inside, block, left) * load(inside, block, right)
                            lanes += reached * load(outside, block, out)
                        gradient[np.uint64(entry)] += total(lanes)
                        entry += 1


@kernel
def log_likelihood(space: Workspace) -> float:
    weights, likelihoods = space.weights, space.likelihoods
    nats = 0.0
    for block in range(len(weights)):
        for lane in range(LANES):
            nats += weights[block, 0, lane] * math.log(likelihoods[block, 0, lane])
    return nats
