"""The weights of the two models: what a column group could gain, and what a row group does."""

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.splitting import poll
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import block_gain
from gapless.problems.grouping.traits import Traits

# One set in so many looks for a stop.
_POLLED = 64


def most_gains(core: Core, cells: Floats, masses: Floats, budget: Budget) -> Floats:
    """Entry [k, set] is the most that a set of columns gains, with k row groups of its own choice.

    A block's gain is convex in its cell and its rows' share, so the best groups of nominal rows are
    intervals of the rows as sorted by the set's part of them.
    """
    shares = np.broadcast_to(core.rows.mass, cells.shape)
    if not core.rows.ordinals:
        order = np.argsort(cells / shares, axis=1)
        cells, shares = np.take_along_axis(cells, order, 1), core.rows.mass[order]
    gains = np.zeros((core.rows.most + 1, len(cells)))
    cells, shares = np.ascontiguousarray(cells), np.array(shares, order="C")
    _cut_rows(core.traits, cells, shares, masses, gains, budget.flag)
    poll(budget)
    return gains


@kernel
def _cut_rows(
    traits: Traits, cells: Floats, shares: Floats, masses: Floats, gains: Floats, flag: Ints
) -> None:
    rows, most = cells.shape[1], len(gains) - 1
    # best[end, k] is the most that the first `end` rows gain in k intervals.
    best = np.empty((rows + 1, most + 1))
    for column in range(len(cells)):
        if column % _POLLED == 0 and should_stop(flag):
            return
        if masses[column] <= 0:
            continue
        for end in range(rows + 1):
            for k in range(most + 1):
                best[end, k] = 0.0 if end == k == 0 else -np.inf
            cell = share = 0.0
            for start in range(end - 1, -1, -1):
                cell += cells[column, start]
                share += shares[column, start]
                gain = block_gain(traits, False, cell, share, masses[column])
                for k in range(1, min(start + 1, most) + 1):
                    best[end, k] = max(best[end, k], best[start, k - 1] + gain)
        for k in range(most + 1):
            gains[k, column] = best[rows, k]
