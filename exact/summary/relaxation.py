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
from gapless.core.data import Floats
from gapless.exact.summary.costs import Members, Pool

# A reduced gain up to this share of the prices' sum counts as none.
SLIGHT = 1e-7
# The duality gap at which to stop, as a share of the value. It takes about 15 iterations.
_ACCURACY, _MOST_ITERATIONS = 1e-9, 60
# How much of the way to the boundary a step goes.
_DAMPING = 0.99
# Keeps the normal equations regular at a degenerate optimum.
_RIDGE = 1e-13
# Past these numbers of attributes, importing SciPy's factorization pays, and sparse storage does.
_MOST_FOR_NUMPY, _MOST_DENSE = 300, 1500
# In nanoseconds, as measured: an iteration, each pair of a set's members in it, and a flop.
_ITERATION_EFFORT, _PAIR_EFFORT, _FLOP_EFFORT = 200_000, 5, 0.04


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
    equations, effort = _NormalEquations(matrix), 0.0
    for _ in range(_MOST_ITERATIONS):
        gap = taken @ slack
        if gap < _ACCURACY * prices.sum() or budget.expired():
            break
        try:
            solve = equations.solver(taken / slack)
        except (np.linalg.LinAlgError, RuntimeError):
            break  # Rounding has made the matrix singular, so the optimum is close.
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
        effort += _ITERATION_EFFORT + _PAIR_EFFORT * 2 * len(matrix.members) + equations.effort
    return Relaxed(np.maximum(prices, 0), taken[: len(pool)], effort)


def _step_length(positive: Floats, step: Floats) -> float:
    return _DAMPING / max(_DAMPING, float((-step / positive).max()))


class _NormalEquations:
    """The matrix A D A^T, for the incidence matrix A and a diagonal D."""

    def __init__(self, matrix: Incidence) -> None:
        self.size = size = matrix.attributes
        by_pairs = _PAIR_EFFORT * float(matrix.sizes @ matrix.sizes)
        by_product = _FLOP_EFFORT * 2 * size**2 * len(matrix.sizes)
        self.effort = min(by_pairs, by_product) + _FLOP_EFFORT * size**3 / 3
        self._dense = None
        if by_product < by_pairs and size <= _MOST_DENSE:
            self._dense = np.zeros((size, len(matrix.sizes)))
            self._dense[matrix.members, matrix.owners] = 1
            return
        places, first_pair = gather_segments(starts_of(matrix.sizes), matrix.owners)
        self._rows = np.repeat(matrix.members, np.diff(first_pair))
        self._columns, self._owners = matrix.members[places], matrix.owners[places]

    def solver(self, diagonal: Floats) -> Callable[[Floats], Floats]:
        size = self.size
        if size > _MOST_DENSE:
            from scipy.sparse import csc_array
            from scipy.sparse.linalg import splu

            sparse = csc_array((diagonal[self._owners], (self._rows, self._columns)))
            sparse.setdiag(sparse.diagonal() * (1 + _RIDGE))
            factors = splu(sparse, "MMD_AT_PLUS_A", diag_pivot_thresh=0)
            self.effort = 2 * _FLOP_EFFORT * factors.nnz**1.5
            return factors.solve  # type: ignore[no-any-return]
        if self._dense is None:
            cells = self._rows * size + self._columns
            sums = np.bincount(cells, diagonal[self._owners], size * size)
            normal: Floats = np.asarray(sums, np.float64).reshape(size, size)
        else:
            normal = (self._dense * diagonal) @ self._dense.T
        np.fill_diagonal(normal, normal.diagonal() * (1 + _RIDGE))
        if size <= _MOST_FOR_NUMPY:
            return partial(np.linalg.solve, normal)
        from scipy.linalg import cho_factor, cho_solve

        factor = cho_factor(normal.T, overwrite_a=True, check_finite=False)
        return partial(cho_solve, factor, check_finite=False)
