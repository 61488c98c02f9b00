"""A Lagrangian bound on the phi2 of k row groups over fixed column groups, for many rows.

The phi2 that is lost is the k-means cost: the sum of each row's share times its squared distance
from its group's center. Relax that each row has one center, with any Lagrange multiplier a row. A
center saves what the multipliers exceed the rows' squared distances from it by, so the cost is at
least all multipliers less the k greatest savings.
Moving each center to the nearest point of a grid adds at most that distance squared to the cost.
"""

import numpy as np

from gapless.core.data import Floats
from gapless.exact.grouping.splitting import Pausing

# The grids to try, cheapest first: how many principal axes each covers, and its points on each.
_GRIDS = (2, 14), (3, 10), (2, 48), (3, 20)
_MOST_DISTANCES = 10_000_000
_STEPS = 120
# How much of the last direction a step keeps, and by how much it aims past the cost to prove.
_MOMENTUM = 0.8
_OVERREACH = 1.03
_PACE = 0.1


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
    multipliers, direction = distances.min(0) + cost_cutoff, np.zeros(len(mass))
    savings = np.empty_like(distances)
    for step in range(_STEPS):
        np.maximum(np.subtract(multipliers, distances, out=savings), 0, out=savings)
        saved = savings @ mass
        centers = saved.argpartition(-groups)[-groups:]
        cost = multipliers @ mass - saved[centers].sum()
        yield 2 * distances.size + 40_000
        if cost >= cost_cutoff:
            return True
        # Centers that cost less than the cutoff show that no multipliers will do.
        if distances[centers].min(0) @ mass < cost_cutoff:
            return False
        uncovered = 1 - np.count_nonzero(savings[centers], axis=0)
        direction = _MOMENTUM * direction + (1 - _MOMENTUM) * uncovered
        pace = (_OVERREACH * cost_cutoff - cost) / max(direction**2 @ mass, 1e-3)
        multipliers = multipliers + _PACE * (1 - step / _STEPS) * pace * direction
    return False


def _distances(places: Floats, side: int) -> tuple[Floats, float]:
    """Squared distances from a grid around the rows to each; and the most from it to a center."""
    widths = np.ptp(places, axis=0) / side
    distances = np.zeros((1, len(places)))
    for along, width in zip(places.T, widths, strict=True):
        ticks = along.min() + (np.arange(side) + 0.5) * width
        distances = (distances[:, None] + (ticks[:, None] - along) ** 2).reshape(-1, len(places))
    return distances, float(widths @ widths / 4)
