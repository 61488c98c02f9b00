"""A Lagrangian bound on the phi2 that k row groups lose over fixed column groups.

That loss is the k-means cost: the sum of each row's share times its squared distance from its
group's mean. Relax that each row is in one group, with any Lagrange multiplier a row. A group saves
what its rows' multipliers exceed their squared distances by, so the cost is all multipliers less
the groups' savings. Branch and bound over boxes of centers bounds those. See
docs/methods/grouping.md, under "Clustering the rows".
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.splitting import STEP

# A box is a line of numbers: the two that `cover` finds out, and from `MIDDLE` on its middle.
SAVING, BONUS, MIDDLE = range(3)
# Each axis is halved this often at most, which is enough for a row of the least share.
_HALVINGS_PER_AXIS = 64
# The first box reaches at least this far on each axis.
_LEAST_REACH = 2.0**-30
# Room for rounding in the sum of the multipliers, and in a large box's squared distances.
_ROUNDING = 1e-12

# The rest only steer the ascent, and were tuned on the shared tables, where they matter little.
# Centers in the pool for each group, and the most that join it after a round of steps.
_POOL_PER_GROUP, _NEW_CENTERS = 6, 3
_MOST_ROUNDS, _STEPS_PER_ROUND = 100, 6
# A step heeds the centers that are near the best: by a softmax whose temperature is this part of
# a group's gap, cut off at so many temperatures.
_TEMPERATURE, _WINDOW = 0.2, 4.0
_MOMENTUM = 0.7
# Polyak's step, times this pace, aims past the cost to prove by this part of it.
_PACE, _OVERREACH = 0.7, 0.04
# It takes the direction to have at least this mean square.
_LEAST_SQUARE = 0.03
# Both are halved after a round that leaves this part of the gap, and the ascent ends at this pace.
_STALLED, _LEAST_PACE = 0.95, 0.03
# A multiplier starts at the cost plus this part of the row's squared distance from the mean.
_FIRST_PART = 0.5
# It starts where the last ascent ended, if the points moved by this part of the cost at most.
_NEARBY = 0.5


class Relaxation(NamedTuple):
    """The rows as weighted points, and the state of the subgradient ascent."""

    points: Floats  # [axis, row]
    mass: Floats  # [row]
    least: float  # of a group's mass
    groups: int
    multipliers: Floats  # [row], for a unit of its mass
    direction: Floats  # [row]
    worth: Floats  # scratch, by row: what a unit of its mass saves at the center at hand
    pool: Floats  # the centers that steer the ascent, as boxes
    last_used: Ints  # [center]: the step
    found: Floats  # scratch: the boxes that join the pool
    stack: Floats  # scratch: the boxes that `cover` has yet to look at
    half_widths: Floats  # theirs
    flag: Ints


def relaxation_for(axes: int, mass: Floats, least: float, groups: int, flag: Ints) -> Relaxation:
    multipliers, direction, worth = np.zeros((3, len(mass)))
    centers = _POOL_PER_GROUP * groups
    halvings = max(_HALVINGS_PER_AXIS * axes, centers)
    return Relaxation(
        *(np.empty((axes, len(mass))), mass, least, groups, multipliers, direction, worth),
        pool=np.empty((centers, MIDDLE + axes)),
        last_used=np.empty(centers, dtype=np.int64),
        found=np.empty((_NEW_CENTERS, MIDDLE + axes)),
        stack=np.empty((halvings, MIDDLE + axes)),
        half_widths=np.empty((halvings, axes)),
        flag=flag,
    )


@lean_kernel
def best_saving(
    worth: Floats, mass: Floats, least: float, enough: float
) -> tuple[float, float, float]:
    """A fractional knapsack: the most that rows with at least the `least` mass are worth.

    Returns that, the *lift*, which is the multiplier of the least mass, and the mass of the rows
    that are taken whole. Any lift gives an upper bound, so it stops at one that is low `enough`.
    """
    saving = held = lift = 0.0
    for row in range(len(mass)):
        saving += mass[row] * max(worth[row], 0.0)
        held += mass[row] * (worth[row] >= 0)
    while held < least and saving > enough:
        next_worth, more = -np.inf, 0.0
        for row in range(len(mass)):
            if next_worth <= worth[row] < -lift:
                more = mass[row] + (more if worth[row] == next_worth else 0.0)
                next_worth = worth[row]
        if more == 0:
            break
        saving += (next_worth + lift) * (least - held)
        lift = -next_worth
        if held + more >= least:
            break
        held += more
    return saving, lift, held


@lean_kernel
def all_multipliers(relaxed: Relaxation) -> float:
    total = 0.0
    for row in range(len(relaxed.mass)):
        total += relaxed.mass[row] * relaxed.multipliers[row]
    return total * (1 - _ROUNDING)


@lean_kernel
def _saving_at(
    relaxed: Relaxation, box: Floats, allowance: float, enough: float
) -> tuple[float, float, float]:
    worth = relaxed.worth
    for row in range(len(worth)):
        worth[row] = relaxed.multipliers[row] + allowance
    for axis in range(len(relaxed.points)):
        along, middle = relaxed.points[axis], box[MIDDLE + axis]
        for row in range(len(worth)):
            worth[row] -= (along[row] - middle) ** 2
    return best_saving(worth, relaxed.mass, relaxed.least, enough)


@lean_kernel
def _copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@lean_kernel
def cover(
    relaxed: Relaxation, floor: float, error: float, slope: float, boxes: Floats
) -> tuple[int, int]:
    """Fill `boxes` so that they hold the mean of every group that saves more than `floor`.

    A box's saving may be too high by `error`, and by `slope` times its excess over the floor. It is
    that of the box's middle, if each row is worth its bonus more, less the lift on the least mass.
    Returns the number of boxes, which are not all if they fill the array, and the effort.
    """
    stack, half_widths, points = relaxed.stack, relaxed.half_widths, relaxed.points
    for axis in range(len(points)):
        # A power of two is halved exactly, so that no mean falls between two boxes.
        reach = _LEAST_REACH
        for row in range(points.shape[1]):
            while reach < abs(points[axis, row]):
                reach *= 2
        stack[0, MIDDLE + axis], half_widths[0, axis] = 0.0, reach
    top = count = effort = 0
    while top >= 0 and count < len(boxes):
        box, halves, allowance, widest = stack[top], half_widths[top], 0.0, 0
        for axis in range(len(halves)):
            allowance += halves[axis] ** 2 * (1 + _ROUNDING)
            widest = axis if halves[axis] > halves[widest] else widest
        # Around the box's middle, a unit of mass costs at most the allowance more than at the mean.
        saving, lift, held = _saving_at(relaxed, box, allowance, floor)
        effort += points.size
        if effort % STEP < points.size and should_stop(relaxed.flag):
            return len(boxes), effort
        is_fine = max(held, relaxed.least) * allowance <= error + slope * (saving - floor)
        if saving <= floor:
            top -= 1
        elif is_fine or top + 1 == len(stack):
            box[SAVING], box[BONUS] = saving, allowance + lift
            _copy(box, boxes[count])
            count, top = count + 1, top - 1
        else:
            halves[widest] /= 2
            top += 1
            _copy(box, stack[top])
            _copy(halves, half_widths[top])
            box[MIDDLE + widest] -= halves[widest]
            stack[top, MIDDLE + widest] += halves[widest]
    return count, effort


@lean_kernel
def _start(relaxed: Relaxation, cost: float) -> None:
    """The pool's first center is the mean, and each next one the row that is served worst."""
    points, pool, mass, nearest = relaxed.points, relaxed.pool, relaxed.mass, relaxed.worth
    worst = 0
    for center in range(len(pool)):
        relaxed.last_used[center] = 0
        for axis in range(len(points)):
            pool[center, MIDDLE + axis] = points[axis, worst] if center else 0.0
        worst = 0
        for row in range(len(mass)):
            away = 0.0
            for axis in range(len(points)):
                away += (points[axis, row] - pool[center, MIDDLE + axis]) ** 2
            nearest[row] = min(nearest[row], away) if center else away
            worst = row if mass[row] * nearest[row] > mass[worst] * nearest[worst] else worst
            if center == 0:
                # An outlier alone must not save more than a group's part of the cost.
                most = cost / relaxed.groups / max(mass[row], relaxed.least)
                relaxed.multipliers[row] = cost + min(_FIRST_PART * away, most)


@lean_kernel
def _carry_over(relaxed: Relaxation, points: Floats) -> float:
    """Take the pool to the next points, by regressing those on the present ones.

    Returns the sum of squares that this leaves unexplained.
    """
    mass, pool, moved, unexplained = relaxed.mass, relaxed.pool, relaxed.stack, 0.0
    for axis in range(len(points)):
        unexplained += _product(mass, points[axis], points[axis])
        for center in range(len(pool)):
            moved[center, MIDDLE + axis] = 0.0
        # The present axes are orthogonal, so each has its own slope.
        for old in range(len(points)):
            along = relaxed.points[old]
            shared, spread = _product(mass, points[axis], along), _product(mass, along, along)
            slope = shared / spread if spread > 0 else 0.0
            unexplained -= slope * shared
            for center in range(len(pool)):
                moved[center, MIDDLE + axis] += slope * pool[center, MIDDLE + old]
    for center in range(len(pool)):
        _copy(moved[center], pool[center])
    return unexplained


@lean_kernel
def _product(mass: Floats, first: Floats, second: Floats) -> float:
    total = 0.0
    for row in range(len(mass)):
        total += mass[row] * first[row] * second[row]
    return total


@lean_kernel
def _add_center(relaxed: Relaxation, box: Floats, step: int) -> None:
    """It takes the place of the one that has been of no use for longest."""
    last_used, oldest = relaxed.last_used, 0
    for center in range(len(last_used)):
        oldest = center if last_used[center] <= last_used[oldest] else oldest
    _copy(box, relaxed.pool[oldest])
    last_used[oldest] = step + 1


@lean_kernel
def _best_of_pool(relaxed: Relaxation, temperature: float) -> float:
    """The highest saving. It notes them all, but roughly if they are too low to count."""
    top = -np.inf
    for center in range(len(relaxed.pool)):
        box = relaxed.pool[center]
        box[SAVING] = _saving_at(relaxed, box, 0.0, top - _WINDOW * temperature)[0]
        top = max(top, box[SAVING])
    return top


@lean_kernel
def _turn(relaxed: Relaxation, top: float, temperature: float, step: int) -> int:
    """Point the direction up for rows that the best centers take less than once, and else down.

    Returns how many centers count.
    """
    pool, mass, direction, worth = relaxed.pool, relaxed.mass, relaxed.direction, relaxed.worth
    total, used = 0.0, 0
    for center in range(len(pool)):
        below = (top - pool[center, SAVING]) / temperature
        total += math.exp(-below) if below < _WINDOW else 0.0
    for row in range(len(mass)):
        direction[row] = _MOMENTUM * direction[row] + (1 - _MOMENTUM)
    for center in range(len(pool)):
        below = (top - pool[center, SAVING]) / temperature
        if below < _WINDOW:
            relaxed.last_used[center], used = step, used + 1
            weight = (1 - _MOMENTUM) * relaxed.groups * math.exp(-below) / total
            _, lift, held = _saving_at(relaxed, pool[center], 0.0, -np.inf)
            lacking = max(relaxed.least - held, 0.0)
            for row in range(len(mass)):
                last = min(lacking / mass[row], 1.0) if worth[row] == -lift else 0.0
                direction[row] -= weight * (1.0 if worth[row] > -lift else last)
    return used


@lean_kernel
def _move(relaxed: Relaxation, rise: float) -> None:
    """A step that would raise the bound by `rise`. A multiplier moves in proportion to itself."""
    multipliers, direction, length = relaxed.multipliers, relaxed.direction, 0.0
    for row in range(len(direction)):
        length += relaxed.mass[row] * multipliers[row] * (direction[row] ** 2 + _LEAST_SQUARE)
    for row in range(len(direction)):
        multipliers[row] *= min(max(1 + rise / length * direction[row], 0.5), 2.0)


@lean_kernel
def _ascend(relaxed: Relaxation, cost: float) -> tuple[float, float, int]:
    """The gap that is left or 0, the best group's saving, and the effort."""
    groups, size, centers = relaxed.groups, relaxed.points.size, len(relaxed.pool)
    effort, step, pace, aim = centers * size, 0, _PACE, _OVERREACH * cost
    top, gap, least_gap = 0.0, cost, np.inf
    for row in range(len(relaxed.mass)):
        relaxed.direction[row] = 0.0
    for center in range(centers):
        step = max(step, relaxed.last_used[center])
    for _ in range(_MOST_ROUNDS):
        for steps_left in range(_STEPS_PER_ROUND, -1, -1):
            top = _best_of_pool(relaxed, _TEMPERATURE * (max(gap, 0.0) + aim) / groups)
            gap = cost - all_multipliers(relaxed) + groups * top
            effort += centers * size
            if gap <= -aim / 3 or not steps_left:
                break
            # A step that went too far must not make the next ones longer still.
            distance, step = min(gap, 2 * abs(least_gap)) + aim, step + 1
            effort += 2 * size * _turn(relaxed, top, _TEMPERATURE * distance / groups, step)
            _move(relaxed, pace * distance)
        # A center outside the pool may save more. If the gap is closed, the margin keeps it so.
        margin = (-gap if gap < 0 else max(gap, aim / 2)) / groups
        count, spent = cover(relaxed, top + margin, max(margin, aim / 10) / 4, 1.0, relaxed.found)
        effort += spent
        if effort > STEP and should_stop(relaxed.flag):
            break
        for box in range(count):
            _add_center(relaxed, relaxed.found[box], step)
        if count:
            continue
        if gap < 0:
            return 0.0, top, effort
        if gap > _STALLED * least_gap:
            pace, aim = pace / 2, aim / 2
        least_gap = min(least_gap, gap)
        if pace < _LEAST_PACE:
            break
    return max(abs(gap), aim / 10), top, effort


@lean_kernel
def first_open(
    relaxed: Relaxation, points: Floats, costs: Floats, limit: int
) -> tuple[int, float, float, int]:
    """For each set of points in turn, seek multipliers which show that its groups cost too much.

    Returns how many are ruled out. If the next one is not, the relaxation is left at it, and there
    follow about how far the bound falls short, which is otherwise 0, and the best group's saving.
    Last comes the effort.
    """
    effort = 0
    for index in range(len(costs)):
        if effort >= limit:
            return index, 0.0, 0.0, effort
        if costs[index] > 0:
            is_warm = effort > 0 and _carry_over(relaxed, points[index]) < _NEARBY * costs[index]
            for axis in range(len(relaxed.points)):
                _copy(points[index, axis], relaxed.points[axis])
            if not is_warm:
                _start(relaxed, costs[index])
            gap, top, spent = _ascend(relaxed, costs[index])
            effort += spent
            if gap != 0:
                return index, gap, top, effort
    return len(costs), 0.0, 0.0, effort
