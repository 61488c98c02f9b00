"""A Lagrangian bound on the phi2 of k row groups over fixed column groups, for many rows.

The phi2 that is lost is the k-means cost: the sum of each row's share times its squared distance
from its group's center. Relax that each row has one center, with any Lagrange multiplier a row. A
center saves what the multipliers exceed the rows' squared distances from it by, so the cost is at
least all multipliers less the k greatest savings.
Moving each center to the nearest point of a grid adds at most that distance squared to the cost.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.splitting import STEP, Pausing

# The grids to try, cheapest first: how many principal axes each covers, and its points on each.
_GRIDS = (2, 14), (3, 10), (2, 48), (3, 20)
_MOST_DISTANCES = 10_000_000
_STEPS = 120
# How much of the last direction a step keeps, and by how much it aims past the cost to prove.
_MOMENTUM = 0.8
_OVERREACH = 1.03
_PACE = 0.1
_UNDECIDED, _PROVEN, _HOPELESS = range(3)


class _Ascent(NamedTuple):
    multipliers: Floats  # [row]
    direction: Floats  # [row]
    saved: Floats  # scratch, by center
    centers: Ints  # those that save most


def may_exceed(residuals: Floats, mass: Floats, groups: int, phi2_cutoff: float) -> Pausing[bool]:
    """Whether so many groups of the rows with these residuals may exceed `phi2_cutoff`.

    Beyond a grid's axes, k groups keep at most the next k - 1 squared singular values.
    """
    axes, values, _ = np.linalg.svd(residuals, full_matrices=False)
    places, squares = axes * values / np.sqrt(mass)[:, None], values**2 * (1 + 1e-9)
    if squares[: groups - 1].sum() <= phi2_cutoff:
        return False
    for covered, side in _GRIDS:
        left = phi2_cutoff - squares[covered:][: groups - 1].sum()
        if left > 0 and covered < len(values) and side**covered * len(mass) <= _MOST_DISTANCES:
            distances, rounding = _distances(places[:, :covered], side)
            # A tiny, distant row widens the grid, until its allowance swamps the other terms.
            cost_cutoff = squares[:covered].sum() - left + rounding * (1 + 1e-9)
            if (yield from _costs_at_least(cost_cutoff, distances, mass, groups)):
                return False
    return True


def _costs_at_least(
    cost_cutoff: float, distances: Floats, mass: Floats, groups: int
) -> Pausing[bool]:
    """Whether subgradient steps show that any centers on the grid cost `cost_cutoff` or more."""
    multipliers, direction = distances.min(1) + cost_cutoff, np.zeros(len(mass))
    ascent = _Ascent(
        multipliers, direction, np.empty(distances.shape[1]), np.empty(groups, np.int64)
    )
    effort = distances.size // 4 + groups * distances.shape[1]
    yield 3 * distances.size + 100_000  # for the distances
    for first in range(0, _STEPS, steps := STEP // effort + 1):
        verdict, done = _ascend(
            distances, mass, cost_cutoff, ascent, first, min(first + steps, _STEPS)
        )
        yield effort * (done - first)
        if verdict != _UNDECIDED:
            return verdict == _PROVEN
    return False


@lean_kernel
def _ascend(
    distances: Floats, mass: Floats, cost_cutoff: float, ascent: _Ascent, first: int, end: int
) -> tuple[int, int]:
    """Take the steps from `first` to `end`. Returns the verdict, and where it got to."""
    multipliers, direction, centers = ascent.multipliers, ascent.direction, ascent.centers
    for step in range(first, end):
        cost = _relaxed_cost(distances, mass, ascent)
        if cost >= cost_cutoff:
            return _PROVEN, step + 1
        true_cost = length = 0.0
        for row in range(len(mass)):
            nearest, uncovered = np.inf, 1
            for center in centers:
                nearest = min(nearest, distances[row, center])
                uncovered -= distances[row, center] < multipliers[row]
            true_cost += nearest * mass[row]
            direction[row] = _MOMENTUM * direction[row] + (1 - _MOMENTUM) * uncovered
            length += direction[row] ** 2 * mass[row]
        # Centers that cost less than the cutoff show that no multipliers will do.
        if true_cost < cost_cutoff:
            return _HOPELESS, step + 1
        pace = (_OVERREACH * cost_cutoff - cost) / max(length, 1e-3)
        for row in range(len(mass)):
            multipliers[row] += _PACE * (1 - step / _STEPS) * pace * direction[row]
    return _UNDECIDED, end


@lean_kernel
def _relaxed_cost(distances: Floats, mass: Floats, ascent: _Ascent) -> float:
    """All multipliers less the greatest savings, whose centers it notes."""
    saved, cost = ascent.saved, 0.0
    for center in range(len(saved)):
        saved[center] = 0.0
    for row in range(len(mass)):
        multiplier, share, away = ascent.multipliers[row], mass[row], distances[row]
        cost += multiplier * share
        for center in range(len(saved)):
            saved[center] += max(multiplier - away[center], 0.0) * share
    for rank in range(len(ascent.centers)):
        best, most = 0, -1.0
        for center in range(len(saved)):
            if saved[center] > most:
                best, most = center, saved[center]
        cost -= most
        ascent.centers[rank], saved[best] = best, -1.0
    return cost


def _distances(places: Floats, side: int) -> tuple[Floats, float]:
    """Squared distances from each row to a grid around them; and the most from it to a center."""
    widths = np.ptp(places, axis=0) / side
    distances = np.zeros((len(places), 1))
    for along, width in zip(places.T, widths, strict=True):
        ticks = along.min() + (np.arange(side) + 0.5) * width
        squares = (along[:, None] - ticks) ** 2
        distances = (squares[:, :, None] + distances[:, None]).reshape(len(places), -1)
    return distances, float(widths @ widths / 4)
