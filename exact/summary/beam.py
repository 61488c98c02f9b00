"""Heuristic pricing: a beam search, size by size, for sets of high reduced gain."""

from collections import defaultdict
from collections.abc import Generator, Iterable
from heapq import nlargest

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.counting.partition import Partition, new_partition, refinement, seek
from gapless.exact.summary.costs import Costs, Instance, Members, Pool, set_cost

# The most savings that are remembered, and that are counted between two pauses.
_MOST_REMEMBERED, _BATCH = 1 << 23, 1 << 15
# In nanoseconds, as measured: the bookkeeping for one set in the beam.
_SET_EFFORT = 10_000


class Beam:
    """What a set saves does not depend on the prices, so it is remembered from sweep to sweep."""

    def __init__(self, instance: Instance, budget: Budget) -> None:
        self.instance, self.budget = instance, budget
        self._partition = new_partition(instance.data)
        self._extensions: dict[Members, Floats] = {}

    def sweep(
        self, prices: Floats, seeds: Iterable[Members], width: int
    ) -> Generator[float, None, Pool]:
        """Extend the `width` best sets of each size, and the seeds with a member more or another.

        It yields its effort, and returns the sets that it came across.
        """
        bases: defaultdict[int, set[Members]] = defaultdict(set)
        bases[1] = {(attribute,) for attribute in range(self.instance.size)}
        for seed in seeds:
            bases[len(seed)].add(seed)
            bases[len(seed) - 1].update(seed[:i] + seed[i + 1 :] for i in range(len(seed)))
        found: Pool = {}
        batch = max(1, _BATCH // self.instance.size)
        for size in range(1, self.instance.most):
            level = sorted(bases[size])
            gains: dict[Members, float] = {}
            for start in range(0, len(level), batch):
                yield self._extend(level[start : start + batch], prices, found, gains)
            bases[size + 1].update(nlargest(width, gains, key=gains.__getitem__))
        return found

    def _extend(
        self, bases: list[Members], prices: Floats, found: Pool, gains: dict[Members, float]
    ) -> float:
        """Enter the best extension of each base, and the best by each attribute."""
        if len(self._extensions) * self.instance.size > _MOST_REMEMBERED:
            self._extensions.clear()
        costs = self.instance.costs
        if new := [base for base in bases if base not in self._extensions]:
            counted = np.full((len(new), self.instance.size), -np.inf)
            _count_extensions(self._partition, costs, np.array(new), counted, self.budget.flag)
            self._extensions.update(zip(new, counted, strict=True))
        saved = np.array([self._extensions[base] for base in bases])
        reduced = saved - prices - prices[np.array(bases)].sum(axis=1, keepdims=True)
        rows = np.append(np.arange(len(bases)), reduced.argmax(axis=0))
        added = np.append(reduced.argmax(axis=1), np.arange(self.instance.size))
        worthwhile = saved[rows, added] > 0
        for row, attribute in zip(
            rows[worthwhile].tolist(), added[worthwhile].tolist(), strict=True
        ):
            members = tuple(sorted((*bases[row], attribute)))
            found[members], gains[members] = (
                saved.item(row, attribute),
                reduced.item(row, attribute),
            )
        return len(new) * float(costs.efforts.sum()) + _SET_EFFORT * len(bases)


@lean_kernel
def _count_extensions(
    partition: Partition, costs: Costs, bases: Ints, saved: Floats, flag: Ints
) -> None:
    """`saved[b, a]` becomes what base b saves with attribute a, if that is more than without."""
    size = bases.shape[1]
    for row in range(len(bases)):
        if should_stop(flag):
            return
        seek(partition, bases[row], size)
        entropy, cells = partition.entropy[size], partition.cell_count[size]
        alone = bits = 0.0
        for member in bases[row]:
            alone, bits = alone + costs.alone[member], bits + costs.value_bits[member]
        without = alone - set_cost(costs, entropy, cells, bits)
        for added in range(saved.shape[1]):
            if cells * costs.value_bits[added] < costs.alone[added]:
                gained, new_cells = refinement(partition, added)
                wider = bits + costs.value_bits[added]
                cost = set_cost(costs, entropy + gained, cells + new_cells, wider)
                if alone + costs.alone[added] - cost > without:
                    saved[row, added] = alone + costs.alone[added] - cost
        for member in bases[row]:
            saved[row, member] = -np.inf
