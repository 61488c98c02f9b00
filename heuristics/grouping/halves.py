"""Good 2x2 groupings to climb from.

With two column groups, the best two row groups come from sorting. So each move of a column is
judged with the rows regrouped to suit it, which escapes most optima of plain hill climbing.
"""

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Core


def improved_halves(core: Core, cols: Ints) -> tuple[Ints, Ints, int]:
    """Climb on phi2 from each split of nominal columns. Returns rows, columns and the effort."""
    residuals = (core.p - np.outer(core.rows.mass, core.cols.mass)).T
    atoms = len(residuals)
    # The first move changes nothing, so it wins ties.
    moves = np.eye(atoms + 1, atoms, -1, dtype=np.int64)
    rows, cols = np.zeros((len(cols), len(core.p)), dtype=np.int64), cols.copy()
    active, effort = np.arange(len(cols)), 0
    for _ in range(atoms):
        trials = cols[active, None] ^ moves
        values, order = _cut_values(core, trials @ residuals, trials @ core.cols.mass)
        effort += 30 * values.size
        move, cut = np.divmod(values.reshape(len(active), -1).argmax(1), values.shape[2])
        each = np.arange(len(active))
        cols[active], rows[active] = trials[each, move], order[each, move].argsort(1) > cut[:, None]
        if not len(active := active[move > 0]):
            break
    return rows, cols, effort


def _cut_values(core: Core, excess: Floats, share: Floats) -> tuple[Floats, Ints]:
    """The phi2 of each cut of the rows, and the order that is cut."""
    rates = np.zeros_like(excess) if core.rows.ordinals else excess / core.rows.mass
    order = rates.argsort(-1, kind="stable")
    above = core.rows.mass[order].cumsum(-1)[..., :-1]
    spread = above * (1 - above) * (share * (1 - share))[..., None]
    gains = np.take_along_axis(excess, order, -1).cumsum(-1)[..., :-1] ** 2
    usable = np.minimum(above, 1 - above) > max(core.min_row_share, 1e-12)
    usable &= np.minimum(share, 1 - share)[..., None] > max(core.min_col_share, 1e-12)
    return np.divide(gains, spread, out=np.full_like(gains, -1), where=usable), order
