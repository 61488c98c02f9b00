"""Heuristic pricing: a beam search, size by size, for sets of high reduced gain."""

from collections import defaultdict
from collections.abc import Generator, Iterable
from heapq import nlargest

import numpy as np

from gapless.core.data import Floats
from gapless.exact.summary.costs import Instance, Members, Pool, less_one
from gapless.heuristics.summary.unions import Unions

# The most savings that are remembered, and that are priced between two pauses.
_MOST_REMEMBERED, _BATCH = 1 << 23, 1 << 14
# Besides the best of each base and attribute, this many extensions a base are entered.
_RUNNERS_UP = 3
# In nanoseconds, as measured: an entry read, and Python's share in counting and pricing a base.
_ENTRY_EFFORT, _COUNT_EFFORT, _PRICE_EFFORT = 3, 60_000, 20_000


class Beam:
    """What a set saves does not depend on the prices, so it is remembered from sweep to sweep."""

    def __init__(self, instance: Instance) -> None:
        self.size, self.most = instance.size, instance.most
        self.effort = 0.0
        self._unions = Unions(instance.problem)
        self._extensions: dict[Members, Floats] = {}

    def sweep(
        self, prices: Floats, seeds: Iterable[Members], width: int
    ) -> Generator[float, None, Pool]:
        """Extend the `width` best sets of each size, the seeds, and the seeds less one member.

        It yields its effort, and returns the sets that it came across.
        """
        bases: defaultdict[int, set[Members]] = defaultdict(set)
        bases[1] = {(attribute,) for attribute in range(self.size)}
        for seed in seeds:
            bases[len(seed)].add(seed)
            bases[len(seed) - 1].update(less_one(seed))
        found: Pool = {}
        batch = max(1, _BATCH // self.size)
        for size in range(1, self.most):
            level = sorted(bases[size])
            gains: dict[Members, float] = {}
            for start in range(0, len(level), batch):
                some = level[start : start + batch]
                if len(self._extensions) * self.size > _MOST_REMEMBERED:
                    self._extensions.clear()
                for base in some:
                    if base not in self._extensions:
                        yield self._spend(self._count(base))
                self._price(some, prices, found, gains)
                yield self._spend(_PRICE_EFFORT * len(some))
            bases[size + 1].update(nlargest(width, gains, key=gains.__getitem__))
        return found

    def parts(self, seeds: Iterable[Members]) -> Pool:
        """The seeds less one member. They cap each member's price at what it adds to its seed."""
        parts = (part for seed in seeds if len(seed) > 2 for part in less_one(seed))
        return {part: saved for part in parts if (saved := self._unions.saved(part)) > 0}

    def _spend(self, effort: float) -> float:
        self.effort += effort
        return effort

    def _count(self, base: Members) -> float:
        """Note what a base saves with each attribute that it gains by. Returns the effort."""
        unions, before = self._unions, self._unions.effort
        others, gains = unions.gains(base, base)
        saved = self._extensions[base] = np.full(self.size, -np.inf)
        saved[others[gains > 0]] = unions.saved(base) + gains[gains > 0]
        return _COUNT_EFFORT + _ENTRY_EFFORT * (unions.effort - before)

    def _price(
        self, bases: list[Members], prices: Floats, found: Pool, gains: dict[Members, float]
    ) -> None:
        """Enter the best extension of each base, the best by each attribute, and the next best."""
        saved = np.array([self._extensions[base] for base in bases])
        reduced = saved - prices - prices[np.array(bases)].sum(axis=1, keepdims=True)
        flat = np.sort(reduced, axis=None)
        chosen = reduced > flat[-min(len(flat), _RUNNERS_UP * len(bases))]
        chosen[np.arange(len(bases)), reduced.argmax(axis=1)] = True
        chosen[reduced.argmax(axis=0), np.arange(self.size)] = True
        for row, added in np.argwhere(chosen & (saved > 0)).tolist():
            members = tuple(sorted((*bases[row], added)))
            found[members], gains[members] = saved.item(row, added), reduced.item(row, added)
