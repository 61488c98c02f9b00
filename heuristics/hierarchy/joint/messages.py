"""Kernels that send all examples up a tree of soft tables, and their likelihood's gradient down.

Every value of every attribute and concept has a row in `inside` and `outside`, with a lane for
each example. Inside is the chance of that value, given the example's attributes. Outside is the
derivative of the example's log-likelihood by that chance.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import inlined, kernel
from gapless.heuristics.hierarchy.joint.lanes import LANES, Singles, load, spread, store, total

# A plan has a line for each table, inputs before their users. It gives the first row and the number
# of values of both inputs and of the output, and where the table starts in one flat array.
_FIELDS = ("left", "left_size", "right", "right_size", "out", "out_size", "start")
PLAN = np.dtype([(name, np.int64) for name in _FIELDS])
Plan: TypeAlias = NDArray[Any]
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
def table_end(line: Any) -> int:
    return int(line.start + line.left_size * line.right_size * line.out_size)


@inlined
def axes(line: Any, inputs: Singles, output: Singles) -> tuple[_Axis, _Axis, _Axis]:
    size, right_size = line.out_size, line.right_size
    return (
        (inputs, line.left, line.left_size, right_size * size),
        (inputs, line.right, right_size, size),
        (output, line.out, size, 1),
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
def pass_up(plan: Plan, tables: Singles, inside: Singles) -> None:
    for line in plan:
        left, right, out = axes(line, inside, inside)
        _contract(tables, line.start, left, right, out)


@kernel
def meet_labels(plan: Plan, noise: float, space: Workspace) -> float:
    """Start the pass down. A share `noise` of the labels is taken to be drawn at random.

    Returns the share that this fit blames on noise.
    """
    inside, outside, labels, weights, likelihoods, _ = space
    root, classes = plan[-1].out, plan[-1].out_size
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
def pass_down(plan: Plan, tables: Singles, space: Workspace, lowest_row: int | np.int64) -> None:
    for table in range(len(plan) - 1, -1, -1):
        line = plan[table]
        left, right, out = axes(line, space.inside, space.outside)
        to_left, to_right, _ = axes(line, space.outside, space.outside)
        for sibling, child in ((right, to_left), (left, to_right)):
            if child[1] >= lowest_row:
                _contract(tables, line.start, sibling, out, child)


@kernel
def find_gradient(plan: Plan, space: Workspace, gradient: Singles) -> None:
    """The derivative of the log-likelihood by every entry of the tables."""
    inside, outside = space.inside, space.outside
    for entry in range(plan[0].start, table_end(plan[-1])):
        gradient[entry] = 0
    for first in range(0, len(inside), _BLOCKS_IN_CACHE):
        last = min(first + _BLOCKS_IN_CACHE, len(inside))
        for line in plan:
            entry = line.start
            left_row, right_row, out_row = line.left, line.right, line.out
            for left in range(left_row, left_row + line.left_size):
                for right in range(right_row, right_row + line.right_size):
                    for out in range(out_row, out_row + line.out_size):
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
