"""A bound on a partial partition of the columns that sees which rows the others fall in.

It is tight where the table is sparse. It is derived in docs/methods/information.md, "Chords".
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats
from gapless.exact.grouping.information.columns import Columns, Groups
from gapless.exact.grouping.information.x_log_x import multiply_add, x_log_x

# Any tangents are valid. These only steer the steps toward the best, and were tuned on real tables.
_STEPS = 4
_FIRST_SHARE = 0.02
_MOST_GROWTH = 2.0
# Nodes with more groups get no bound, which limits its memory and the time that it cannot pause.
_MOST_CHOICES = 32


class Chords(NamedTuple):
    """All but `constant` is scratch space. One entry stands for all empty groups."""

    constant: float  # the part of the score that no partition changes
    slopes: Floats  # [row], of the group at hand
    rises: Floats  # [group, depth]: what a column adds along the chords
    shares: Floats  # where the tangents touch
    tangents: Floats  # their slopes
    loads: Floats  # the shares that the columns choose under them


def chords_for(columns: Columns, start: int, most: int) -> Chords:
    """For the columns from the depth `start` on, in at most so many groups."""
    mass = columns.rest[start, columns.height]
    constant = float(columns.cross_entropies[start:].sum() - mass * math.log(mass))
    width, lanes = columns.lines.shape
    rises = np.empty((min(most, _MOST_CHOICES), width))
    return Chords(constant, np.zeros(lanes), rises, *np.empty((3, most)))


@lean_kernel
def chord_effort(columns: Columns, opened: int, placed: int) -> int:
    width, lanes = columns.lines.shape
    return int((opened + 1) * (100 + 3 * lanes + (width - placed) * (8 + lanes // 8)))


@lean_kernel
def chord_bound(
    columns: Columns, groups: Groups, chords: Chords, placed: int, rate: float, cutoff: float
) -> float:
    """A bound on I - rate H below a node, for rate <= 1. It stops at `cutoff`."""
    width, lanes = columns.lines.shape
    height, rest, opened = columns.height, columns.rest[placed], groups.opened[placed]
    shares, tangents, loads = chords.shares, chords.tangents, chords.loads
    empty = len(shares) - opened
    choices = opened + min(empty, 1)
    if choices > _MOST_CHOICES:
        return np.inf
    fixed = chords.constant
    for group in range(choices):
        line = groups.lines[groups.slot[group]]
        for i in range(height):
            term = x_log_x(line[i])
            fixed = multiply_add(1.0, term, fixed)
            chords.slopes[i] = (x_log_x(line[i] + rest[i]) - term) / rest[i] if rest[i] else 0.0
        for depth in range(placed, width):
            rise = 0.0
            for i in range(lanes):
                rise = multiply_add(chords.slopes[i], columns.lines[depth, i], rise)
            chords.rises[group, depth] = rise
        shares[group] = line[height] + _FIRST_SHARE * rest[height]
    bound = np.inf
    for step in range(_STEPS):
        total = 0.0
        for group in range(choices):
            total += shares[group]
        value = fixed
        for group in range(choices):
            shares[group] /= total
            each = shares[group] / (empty if group == opened else 1)
            tangents[group] = -(1 - rate) * math.log(each)
            loads[group] = groups.lines[groups.slot[group], height]
            value += loads[group] * tangents[group]
        for depth in range(placed, width):
            mass = columns.lines[depth, height]
            best, most = 0, -np.inf
            for group in range(choices):
                gain = chords.rises[group, depth] + mass * tangents[group]
                if gain > most:
                    best, most = group, gain
            value += most
            loads[best] += mass
        bound = min(bound, value)
        if bound <= cutoff:
            break
        for group in range(choices):
            growth = min(max(loads[group] / shares[group], 1 / _MOST_GROWTH), _MOST_GROWTH)
            shares[group] *= growth ** (1 / (step + 2))
    return bound
