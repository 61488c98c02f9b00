"""A summary problem as the counting engine sees it."""

import math
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.compiled import inlined
from gapless.core.data import Floats
from gapless.core.problem import TOLERANCE
from gapless.exact.entropy.counting.partition import Partition, gain_efforts, stacked
from gapless.exact.entropy.counting.projection import project
from gapless.problems.summary.problem import Sets, Summary

# A set's attributes in ascending order, as numbered in `Instance`.
Members: TypeAlias = tuple[int, ...]
# Sets of two or more attributes, with the bits that each saves.
Pool: TypeAlias = dict[Members, float]

# The share of all attributes' costs by which rounding may move a sum of costs.
_RELATIVE_NOISE = 1e-13
# However small an entropy is, the engine may miss it by this many bits for each attribute: it takes
# the logarithm of a share near 1, whose rounding error is 1e-16, a few times.
_ENTROPY_NOISE = 1e-15
# An estimate of effort counts sets up to this size, which keeps it within a float.
_LARGEST_COUNTED = 12


def less_one(members: Members) -> Iterable[Members]:
    return combinations(members, len(members) - 1)


class Costs(NamedTuple):
    """The terms of the code, named as in `Summary`, and the effort of counting each attribute."""

    cases: float
    count_bits: float
    value_bits: Floats
    alone: Floats
    efforts: Floats


@inlined
def set_cost(costs: Costs, entropy: float, cells: int, value_bits: float) -> float:
    return costs.cases * entropy + cells * value_bits + (cells - 1) * costs.count_bits


class Instance:
    """The attributes that vary, by falling entropy, with equal rows merged."""

    def __init__(self, problem: Summary) -> None:
        self.problem = problem
        self.data, order = project(problem.data.select(problem.varying))
        self.original = problem.varying[order]
        self.size, self.most = len(order), min(problem.most, len(order))
        self.value_counts = problem.value_counts[self.original]
        self.costs = Costs(
            problem.cases,
            problem.count_bits,
            problem.value_bits[self.original],
            problem.alone[self.original],
            gain_efforts(self.data),
        )
        of_sums = _RELATIVE_NOISE * float(self.costs.alone.sum())
        of_engine = _ENTROPY_NOISE * problem.cases * self.size
        self.noise = of_sums + of_engine
        # This happens where one row has nearly all of a vast weight.
        self._engine_is_coarse = of_engine > max(of_sums, TOLERANCE)
        self._numbers = {int(attribute): number for number, attribute in enumerate(self.original)}

    @property
    def unpruned_effort(self) -> float:
        """About what it takes to count every set, leaving out those too large to matter."""
        sets = sum(
            math.comb(self.size, size) for size in range(min(self.most, _LARGEST_COUNTED) + 1)
        )
        return sets * float(np.median(self.costs.efforts))

    def restored(self, sets: Iterable[Members]) -> Sets:
        return [self.original[list(members)].tolist() for members in sets]

    def precise(self, pool: Pool) -> Pool:
        """The same sets, scored by the problem if the engine's rounding could rank them wrongly."""
        if not self._engine_is_coarse:
            return pool
        return dict(zip(pool, map(self.problem.saved, self.restored(pool)), strict=True))

    def pool_of(self, solution: Sets | None) -> Pool:
        """The sets of a solution that save anything."""
        return {
            tuple(sorted(self._numbers[a] for a in members if a in self._numbers)): saved
            for members in solution or ()
            if (saved := self.problem.saved(members)) > 0
        }

    def safe_prices(self, partition: Partition) -> Floats:
        """Prices that no set exceeds: docs/methods/summary.md, "Bounds of a stopped run"."""
        costs = self.costs
        given_the_rest = np.diff(stacked(partition, np.arange(self.size)[::-1].copy()))[::-1]
        by_chain_rule = costs.cases * given_the_rest + self.value_counts * costs.value_bits
        share = max(by_chain_rule, costs.alone / self.most, key=np.sum)
        return np.maximum(costs.alone - share, 0)
