"""Lowers the bound of a run that cannot end, by the one-sided bound of each long nominal side."""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.exact.grouping.mdl.multipliers import Dual, Master
from gapless.exact.grouping.mdl.points import Scorer
from gapless.exact.grouping.mdl.posing import Work
from gapless.exact.grouping.mdl.shape_bounds import in_bits
from gapless.search.tasks import Expansion, Task


class Tightening(NamedTuple):
    """Bounds a side's best sum of `entropies`, for the numbers of groups that are not `done`.

    The fact `side` holds those bounds.
    """

    side: int
    done: tuple[int, ...] = ()
    dual: Dual | None = None

    def expand(self, work: Work) -> Expansion:
        side = work.sides(())[self.side]
        if side.is_tabulated:
            work.turn.learn(self.side, work.one_sided_sums((), self.side, work.cutoff))
            _prove(work)
            return
        upper = _prove(work).T if self.side else _prove(work)
        highest = upper.max(1)
        highest[list(self.done)] = -np.inf
        if highest.max() <= work.cutoff_or_least:
            return
        offsets = side.one_sided + side.remainders
        fixed = np.where(upper > work.cutoff_or_least, offsets, -np.inf).max(1)
        master = Master(work, Scorer(side, None), fixed, self.dual)
        count = int(highest.argmax())
        if self.dual is None and highest[min(master.groups, len(highest) - 1)] > work.cutoff:
            count = min(master.groups, len(highest) - 1)
        excess, _ = yield from master.minimize(count)
        work.turn.learn(self.side, master.sums(excess))
        _prove(work)
        yield Task(Tightening(self.side, (*self.done, count), master.dual))


def _prove(work: Work) -> Floats:
    """Prove what both sides' facts give, and return it for each shape."""
    upper: Floats = work.bounds.upper
    for index, side in enumerate(work.sides(())):
        if index in work.turn.known:
            upper = np.minimum(upper, side.by_shape(work.turn.known[index]))
    if (bound := max(upper.max(), work.cutoff)) > -np.inf:
        work.turn.prove(in_bits(work.problem, bound), "merging one side alone")
    return upper
