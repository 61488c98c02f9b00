"""Completes the column partitions that a plain clustering has given up on, with bounds on phi2."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.by_shape.bounded_k_means import centers_for, next_bounded
from gapless.exact.grouping.by_shape.lagrangian import Relaxation, first_open, relaxation_for
from gapless.exact.grouping.splitting import CALL_EFFORT, in_pieces, spend

if TYPE_CHECKING:
    from gapless.exact.grouping.by_shape.completion import Completion

# The Lagrangian bound's centers range over this many principal axes. Each more triples its effort.
MOST_AXES = 4
# The effort of one cell in finding those axes.
_CELL_EFFORT = 40
# Room for rounding in the singular values.
_ROUNDING = 1e-11


class Stubborn(NamedTuple):
    """Partitions of the columns, each with all its groupings of the rows into so many `groups`.

    A lone partition may have a path, and then has only the groupings after that.
    """

    batch: Ints
    groups: int
    path: tuple[int, ...] = (-1,)
    fixed: int = 0

    def expand(self, work: "Completion") -> Iterator["Stubborn"]:
        core, turn, batch = work.core, work.turn, self.batch
        points, ceilings = principal_points(work.residuals(batch), core.rows.mass, self.groups)
        relaxed = relaxation_for(points.shape[1], core.rows.mass, core.min_row_share, self.groups)
        spend(turn, 6 * CALL_EFFORT + _CELL_EFFORT * points.size)
        at = 0
        while at < len(batch):
            costs = ceilings[at:] - work.phi2_cutoff(self.groups)
            done, gap, top, effort = first_open(relaxed, points[at:], costs, work.allowance)
            spend(turn, CALL_EFFORT + effort)
            at += done
            if gap:
                lone = self._replace(batch=batch[at : at + 1].copy())
                yield from lone._branch(work, relaxed, ceilings[at], gap, top, effort)
                at += 1
            if at < len(batch) and work.is_spent:
                yield from (
                    Stubborn(each, self.groups) for each in in_pieces(batch[at:], turn.pieces)
                )
                return

    def _branch(
        self,
        work: "Completion",
        relaxed: Relaxation,
        ceiling: float,
        gap: float,
        top: float,
        spent: int,
    ) -> Iterator["Stubborn"]:
        core, turn, cols = work.core, work.turn, self.batch[0]
        centers, effort = centers_for(relaxed, top, gap)
        spend(turn, 5 * CALL_EFFORT + effort)
        # Heavy rows go early, as the bound on the loss to come is tightest for light ones.
        search, listed = work.resumed(cols, np.array(self.path), self.fixed, ceiling), 0
        # It goes on for at least as long as it took to start, which each piece has to do again.
        limit = max(work.allowance, min(spent + effort, turn.budget.effort or spent + effort))
        while search.depth[0] >= 0 and limit > 0:
            cutoffs = work.gain_cutoffs_of(cols)[: self.groups + 1]
            found, effort = next_bounded(
                core, search, relaxed, centers, cutoffs, ceiling - cutoffs[-1], listed, limit
            )
            if found:
                work.offer(search.group[search.place[:-1]], cols)
            spend(turn, CALL_EFFORT + effort)
            listed, limit = int(search.depth[0]), limit - effort
        for path, fixed in work.paths_left(search, self.groups):
            yield Stubborn(self.batch, self.groups, tuple(path.tolist()), fixed)


def principal_points(residuals: Floats, mass: Floats, groups: int) -> tuple[Floats, Floats]:
    """Each table's rows on their first principal axes, and the phi2 of groups that lose none there.

    On the other axes, k groups keep at most the next k - 1 squared singular values.
    """
    axes = min(residuals.shape[2] - 1, residuals.shape[1], MOST_AXES)
    _, values, directions = np.linalg.svd(residuals, full_matrices=False)
    points = directions[:, :axes] @ residuals.swapaxes(1, 2) / np.sqrt(mass)
    ceilings = np.square(values[:, : axes + groups - 1]).sum(1) * (1 + _ROUNDING)
    return np.ascontiguousarray(points), ceilings
