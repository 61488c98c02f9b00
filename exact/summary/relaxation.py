"""The linear relaxation of set packing, solved for prices at the center of its optimal face.

A packing has far fewer sets than attributes, so many prices are optimal. The simplex method returns
extreme ones, which many sets outside the pool violate. Those of an interior point method take few
rounds of pricing (Gondzio, Gonzalez-Brevis and Munari's primal-dual column generation). No bound
rests on their accuracy.
"""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from gapless.core.arrays import gather_segments, starts_of
from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.exact.summary.costs import Members, Pool

# The duality gap at which to stop, as a share of the value. It takes about 15 iterations.
_ACCURACY, _MOST_ITERATIONS = 1e-9, 60
# How much of the way to the boundary a step goes.
_DAMPING = 0.99
# Keeps the normal equations regular at a degenerate optimum.
_RIDGE = 1e-13
# With more attributes than this, the normal equations are stored sparsely.
_MOST_DENSE = 1500
# In nanoseconds, as measured: an iteration, each pair of a set's members in it, and a flop.
_ITERATION_EFFORT, _PAIR_EFFORT, _FLOP_EFFORT = 200_000, 10, 0.05


class Incidence:
    """The 0/1 matrix of attributes by sets."""

    def __init__(self, sets: list[Members], attributes: int) -> None:
        self.attributes = attributes
        self.sizes = np.fromiter(map(len, sets), np.int64, len(sets))
        self.members = np.fromiter(chain.from_iterable(sets), np.int64)
        self.owners = np.repeat(np.arange(len(sets)), self.sizes)

    def by_set(self, of_attributes: Floats) -> Floats:
        return np.bincount(self.owners, of_attributes[self.members], len(self.sizes))  # type: ignore[return-value]

    def by_attribute(self, of_sets: Floats) -> Floats:
        return np.bincount(self.members, of_sets[self.owners], self.attributes)  # type: ignore[return-value]


class Relaxed(NamedTuple):
    """Each attribute's price, and how much is taken of each set of the pool."""

    prices: Floats
    taken: Floats
    effort: float


def savings(pool: Pool) -> Floats:
    return np.fromiter(pool.values(), np.float64, len(pool))


def reduced_gains(pool: Pool, prices: Floats) -> Floats:
    """What each set saves beyond the prices of its members."""
    return savings(pool) - Incidence(list(pool), len(prices)).by_set(prices)


def raised(prices: Floats, pool: Pool) -> Floats:
    """Higher prices, under which no set of the pool has a positive reduced gain."""
    prices, sets, gains = prices.copy(), list(pool), reduced_gains(pool, prices)
    for index in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]:
        members = list(sets[index])
        prices[members] += max(0, pool[sets[index]] - prices[members].sum()) / len(members)
    return prices


def relax(pool: Pool, attributes: int, budget: Budget) -> Relaxed:
    """Mehrotra's predictor-corrector method, from a feasible start. Single sets are the slacks."""
    if not pool:
        return Relaxed(np.zeros(attributes), np.zeros(0), 0)
    matrix = Incidence([*pool, *((a,) for a in range(attributes))], attributes)
    saved = np.append(savings(pool), np.zeros(attributes))
    prices = np.full(attributes, saved.max())
    slack = matrix.by_set(prices) - saved
    taken = np.full(len(saved), 1 / np.bincount(matrix.members).max())
    taken[len(pool) :] += 1 - matrix.by_attribute(taken)
    places, first_pair = gather_segments(starts_of(matrix.sizes), matrix.owners)
    rows, columns = np.repeat(matrix.members, np.diff(first_pair)), matrix.members[places]
    owners, effort = matrix.owners[places], 0.0
    for _ in range(_MOST_ITERATIONS):
        gap = taken @ slack
        if gap < _ACCURACY * prices.sum() or budget.expired():
            break
        scaling = (taken / slack)[owners] * (1 + _RIDGE * (rows == columns))
        solve = _solver(rows, columns, scaling, attributes)
        target = np.zeros(len(saved))
        for is_predictor in (True, False):
            price_step = solve(matrix.by_attribute(target / slack) - 1)
            slack_step = matrix.by_set(price_step)
            taken_step = (target - taken * slack_step) / slack - taken
            primal, dual = _step_length(taken, taken_step), _step_length(slack, slack_step)
            if is_predictor:
                predicted = (taken + primal * taken_step) @ (slack + dual * slack_step)
                target = (predicted / gap) ** 3 * gap / len(saved) - taken_step * slack_step
        if not np.isfinite(price_step).all():
            break
        taken += primal * taken_step
        slack += dual * slack_step
        prices += dual * price_step
        flops = min(attributes, _MOST_DENSE) ** 3
        effort += _ITERATION_EFFORT + _PAIR_EFFORT * len(rows) + _FLOP_EFFORT * flops
    return Relaxed(np.maximum(prices, 0), taken[: len(pool)], effort)


def _step_length(positive: Floats, step: Floats) -> float:
    return _DAMPING / max(_DAMPING, float((-step / positive).max()))


def _solver(rows: Ints, columns: Ints, entries: Floats, size: int) -> Callable[[Floats], Floats]:
    """For the system whose matrix is the sum of these entries."""
    if size <= _MOST_DENSE:
        dense = np.bincount(rows * size + columns, entries, size * size).reshape(size, size)
        return partial(np.linalg.solve, dense)  # type: ignore[return-value]
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    sparse = csc_array((entries, (rows, columns)), shape=(size, size))
    return splu(sparse, "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve  # type: ignore[no-any-return]
