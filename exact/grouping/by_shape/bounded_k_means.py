"""The branch and bound of `k_means` for phi2, with two bounds on what the unplaced rows will lose.

Both cost far more than a plain node, so only hard partitions of the columns come here. They
are derived in docs/methods/grouping.md, under "Clustering the rows".
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.by_shape.k_means import Clustering, next_clustering
from gapless.exact.grouping.by_shape.lagrangian import (
    BONUS,
    MIDDLE,
    SAVING,
    Relaxation,
    all_multipliers,
    best_saving,
    cover,
)
from gapless.heuristics.grouping.shared.atoms import Core

# The boxes cover groups that save up to this many gaps less than the best. A saving may be too high
# by this part of a group's gap, and by this part of its excess. Tuned on the shared tables.
_DEPTH, _ERROR, _SLOPE = 1.5, 0.25, 0.1
# Past this many, the boxes are made coarser.
_MOST_BOXES = 20_000
# Lists shrink quickly with the depth, so all on a path take about this many times the first.
_LISTS_KEPT = 12
# The effort of a node, and of an entry in its lists.
_NODE_EFFORT, _ENTRY_EFFORT = 60, 8
# Room for rounding in the loss to come.
_ROUNDING = 1e-9


class Centers(NamedTuple):
    """Where each group's mean may still lie: for each depth, a list of boxes for each group.

    A group whose mean is in none of the boxes saves at most `floor`.
    """

    boxes: Floats
    floor: float
    starts: Ints  # [depth, group]: its first entry, and at last the end of the depth's entries
    box: Ints  # [entry]
    saving: Floats  # [entry]: the most that the group saves there, with the rows placed so far
    top: Floats  # [depth, group]: the highest of those


def centers_for(relaxed: Relaxation, top: float, gap: float) -> tuple[Centers, int]:
    """The lists before any row is placed, and the effort. `gap` is that of the ascent."""
    boxes, groups = np.empty((_MOST_BOXES, relaxed.pool.shape[1])), relaxed.groups
    floor, error, effort = top - _DEPTH * gap, _ERROR * gap / groups, 0
    while True:
        count, spent = cover(relaxed, floor, error, _SLOPE, boxes)
        effort += spent
        if count < len(boxes):
            break
        error *= 2
    depths, entries = len(relaxed.mass) + 1, _LISTS_KEPT * groups * count
    starts, tops = np.empty((depths, groups + 1), dtype=np.int64), np.empty((depths, groups))
    box, saving = np.empty(entries, dtype=np.int64), np.empty(entries)
    starts[0] = count * np.arange(groups + 1)
    box[: starts[0, -1]] = np.tile(np.arange(count), groups)
    saving[: starts[0, -1]] = np.tile(boxes[:count, SAVING], groups)
    tops[0] = boxes[:count, SAVING].max(initial=floor)
    return Centers(boxes, floor, starts, box, saving, tops), effort


@lean_kernel
def _slack(centers: Centers, depth: int, needed: float) -> float:
    """By how much the groups' savings may exceed those that are `needed`."""
    total = 0.0
    for group in range(centers.top.shape[1]):
        total += centers.top[depth, group]
    return total - needed


@lean_kernel
def _narrow(
    relaxed: Relaxation, centers: Centers, depth: int, row: int, chosen: int, slack: float
) -> int:
    """Make the next depth's lists, for a row in the chosen group. Returns the effort."""
    starts, top, boxes, groups = centers.starts, centers.top, centers.boxes, relaxed.groups
    mass, multiplier, end = relaxed.mass[row], relaxed.multipliers[row], starts[depth, groups]
    entries = end - starts[depth, 0]
    if end + entries > len(centers.box):
        # There is no room. Savings only fall, so the old ones remain bounds.
        for group in range(groups):
            starts[depth + 1, group], top[depth + 1, group] = (
                starts[depth, group],
                top[depth, group],
            )
        starts[depth + 1, groups] = end
        return 0
    for group in range(groups):
        # The chosen group takes the row even at a loss, and the others do without its profit.
        sign = -mass if group == chosen else mass
        starts[depth + 1, group], highest, hopeless = end, centers.floor, top[depth, group] - slack
        for entry in range(starts[depth, group], starts[depth, group + 1]):
            box = boxes[centers.box[entry]]
            worth = multiplier + box[BONUS]
            for axis in range(len(relaxed.points)):
                worth -= (relaxed.points[axis, row] - box[MIDDLE + axis]) ** 2
            saving = centers.saving[entry] - max(sign * worth, 0.0)
            centers.box[end], centers.saving[end] = centers.box[entry], saving
            end += saving > hopeless
            highest = max(highest, saving)
        top[depth + 1, group] = highest
    starts[depth + 1, groups] = end
    return _ENTRY_EFFORT * int(entries)


@lean_kernel
def _loss_to_come(
    search: Clustering, placed: int, groups: int, worth: Floats, mass: Floats
) -> float:
    """The least that the other rows lose by joining the groups, which all have a row by now."""
    points, sums, width = search.points, search.sums, len(search.col_mass)
    unplaced, count, total = search.rest[placed, width], len(mass) - placed, 0.0
    # The last round counts each row's cheapest group. The others add what it costs to fill one up.
    for filled in range(groups + 1):
        lacking = search.least[width] - sums[filled, width] if filled < groups else 0.0
        if filled < groups and lacking <= 0:
            continue
        for at in range(count):
            point, cheapest, there = points[placed + at], np.inf, 0.0
            for group in range(groups):
                held, away = sums[group, width], 0.0
                for col in range(width):
                    difference = point[col] * held - sums[group, col] * point[width]
                    away += difference**2 / search.col_mass[col]
                away /= held * (held + unplaced) * point[width] ** 2
                cheapest, there = min(cheapest, away), away if group == filled else there
            worth[at], mass[at] = cheapest - there, point[width]
            total += point[width] * cheapest if filled == groups else 0.0
        if filled < groups:
            total -= best_saving(worth[:count], mass[:count], lacking, -np.inf)[0]
    return total


@lean_kernel
def next_bounded(
    core: Core,
    search: Clustering,
    relaxed: Relaxation,
    centers: Centers,
    gain_cutoffs: Floats,
    cost: float,
    listed: int,
    limit: int,
) -> tuple[bool, int]:
    """Like `next_clustering`, for groups that cost less than `cost` on the relaxation's axes.

    The lists are up to date down to the depth `listed`.
    """
    groups, needed, effort = relaxed.groups, all_multipliers(relaxed) - cost, 0
    row_effort = 3 * groups * len(search.col_mass)
    while search.depth[0] >= 0:
        depth = search.depth[0]
        is_new = search.group[depth] < 0
        for above in range(max(min(listed, depth - is_new), 0), depth):
            slack = _slack(centers, above, needed)
            effort += _narrow(
                relaxed, centers, above, search.order[above], search.group[above], slack
            )
        is_open = _slack(centers, depth, needed) > 0
        if is_open and is_new and search.opened[depth] == groups:
            loss = _loss_to_come(search, depth, groups, relaxed.worth, relaxed.direction)
            is_open = search.kept[depth] - loss * (1 - _ROUNDING) > gain_cutoffs[groups]
            effort += row_effort * (len(relaxed.mass) - depth)
        listed = depth
        if not is_open:
            _retreat(search)
            continue
        found, spent = next_clustering(core, search, gain_cutoffs, groups, 1)
        effort += spent + _NODE_EFFORT
        if found or effort >= limit:
            return found > 0, effort
    return False, effort


@lean_kernel
def _retreat(search: Clustering) -> None:
    """Give up the present node."""
    depth = search.depth[0]
    if search.group[depth] >= 0:
        for at in range(search.sums.shape[1]):
            search.sums[search.group[depth], at] = search.saved[depth, at]
    search.depth[0] = depth - 1 if depth > search.fixed else -1
