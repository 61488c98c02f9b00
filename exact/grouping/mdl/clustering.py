"""Groups a long nominal side for one partition of the other.

Lagrange multipliers bound each number of groups. What they leave open is settled by listing the
sets whose excess is near the highest. See "A long nominal side" in docs/methods/mdl.md.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.families import Hosts
from gapless.exact.grouping.mdl.multipliers import SMALL_GAP, Dual, Master
from gapless.exact.grouping.mdl.points import Scorer
from gapless.exact.grouping.mdl.posing import Work
from gapless.exact.grouping.mdl.pricing import Pricing
from gapless.exact.grouping.splitting import Pausing
from gapless.search.tasks import Expansion

# A listing gives up past this many sets times atoms, which take 64 MB, or past this many partial
# partitions into the same number of groups.
MOST_LISTED_CELLS, MOST_STATES = 8_000_000, 200_000
# The first listing covers this part of a gap of at most so many nats, and the next twice as much.
_FIRST_DEPTH, _WIDEST_GAP = 1 / 32, 500


class Clustering(NamedTuple):
    """The groupings in which the side other than `long` has these `groups`.

    `upper` bounds them for each number of groups on the long side.
    """

    hosts: Hosts
    long: int
    groups: Ints
    upper: Floats
    dual: Dual | None = None

    def expand(self, work: Work) -> Expansion:
        side = work.sides(self.hosts)[self.long]
        if not len(counts := np.flatnonzero(self.upper > work.cutoff_or_least)):
            return
        master = Master(work, Scorer(side, self.groups), side.fixed_with(self.groups), self.dual)
        # Multipliers carry over best between close counts, and rule out most from the best one.
        count = int(counts[np.abs(counts - master.groups).argmin()])
        excess, pricing = yield from master.minimize(count)
        upper = np.minimum(self.upper, master.bounds(excess))
        left = yield from self._settle(master, pricing, excess, upper[count])
        if left > work.cutoff_or_least:
            yield work.task(None, left)._replace(stuck=True)
        upper[count] = -np.inf
        yield work.task(self._replace(upper=upper, dual=master.dual), upper.max())

    def _settle(
        self, master: Master, pricing: Pricing, excess: float, upper: float
    ) -> Pausing[float]:
        """Look for a partition ever further below the bound. Returns the bound on what is left."""
        work, scorer = master.work, master.scorer
        bound = master.bounds(excess)[master.groups]
        depth = max(SMALL_GAP, _FIRST_DEPTH * min(bound - work.cutoff_or_least, _WIDEST_GAP))
        while upper > (cutoff := work.cutoff_or_least):
            is_last, depth = bound - depth <= cutoff, min(depth, bound - cutoff)
            threshold = excess - depth - master.rounding
            sets = yield from pricing.above(threshold, MOST_LISTED_CELLS // scorer.atoms)
            if sets is None:
                break
            listed = scorer.stable_excess(sets, master.multipliers)
            regrets = listed.max(initial=excess) - listed
            path = yield from _least_regret(sets, regrets, master.groups, depth)
            if path is None:
                break
            if path and not work.offer(scorer.side.solution(sets[path].argmax(0), self.groups)):
                break
            if path or is_last:
                return -np.inf
            upper, depth = min(upper, bound - depth), 2 * depth
        return upper


def _least_regret(
    sets: Floats, regrets: Floats, count: int, most: float
) -> Pausing[list[int] | None]:
    """The partition into `count` of these sets with the least regret.

    It is empty if none has at most the regret `most`, and None if that is too hard to tell.
    """
    atoms = sets.shape[1]
    by_highest: list[list[tuple[float, int, int]]] = [[] for _ in range(atoms + 1)]
    packed, places = np.packbits(sets > 0, axis=1, bitorder="little"), {}
    for place in regrets.argsort(kind="stable").tolist():
        bits = int.from_bytes(packed[place].tobytes(), "little")
        places[bits] = float(regrets[place]), bits, place
        by_highest[bits.bit_length()].append(places[bits])
    yield 2000 * len(sets)
    # A state is the set of atoms that are left, and its next group holds the highest.
    states: dict[int, tuple[float, list[int]]] = {(1 << atoms) - 1: (0.0, [])}
    for groups_left in reversed(range(count)):
        following: dict[int, tuple[float, list[int]]] = {}
        for left, (spent, path) in states.items():
            last = [places[left]] if left in places else []
            choices = by_highest[left.bit_length()] if groups_left else last
            for regret, bits, place in choices:
                if (total := spent + regret) > most:
                    break
                if bits & left == bits and total < following.get(left ^ bits, (np.inf,))[0]:
                    following[left ^ bits] = total, [*path, place]
            yield 1000 + 100 * len(choices)
            if len(following) > MOST_STATES:
                return None
        states = following
    return states[0][1] if 0 in states else []
