"""Completes the column partitions that a plain clustering has given up on, with bounds on phi2."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.by_shape.bounded_k_means import centers_for, next_bounded
from gapless.exact.grouping.by_shape.k_means import Clustering, paths_left
from gapless.exact.grouping.by_shape.lagrangian import Relaxation, first_open, relaxation_for
from gapless.exact.grouping.splitting import CALL_EFFORT, STEP, in_pieces, spend

if TYPE_CHECKING:
    from gapless.exact.grouping.by_shape.completion import Completion

# The Lagrangian bound's centers range over this many principal axes. Each more triples its effort.
MOST_AXES = 4
# The effort of one cell in finding those axes.
_CELL_EFFORT = 40
# Branching goes on for this many times the effort of its start, to which a task adds so much. Then
# it splits in two, and each piece starts again. Tuned on the shared tables under a least share.
_BRANCHING, _TASK_EFFORT = 4, 300_000
# Room for rounding in the singular values.
_ROUNDING = 1e-11


class RelaxedClusterings(NamedTuple):
    """Partitions of the columns, each with all its groupings of the rows into so many `groups`.

    A lone partition may have a path, and then has only the groupings after that.
    """

    batch: Ints
    groups: int
    path: tuple[int, ...] = (-1,)
    fixed: int = 0

    def expand(self, work: "Completion") -> Iterator["RelaxedClusterings"]:
        core, turn, batch = work.core, work.turn, self.batch
        residuals = work.residuals(batch)
        if self.fixed:
            rows = self._resumed(work).order[: self.fixed]
            _move_to_means(residuals[0], core.rows.mass, rows, np.array(self.path[: self.fixed]))
        points, ceilings = principal_points(residuals, core.rows.mass, self.groups)
        relaxed = relaxation_for(
            points.shape[1], core.rows.mass, core.min_row_share, self.groups, turn.budget.flag
        )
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
                    RelaxedClusterings(each, self.groups)
                    for each in in_pieces(batch[at:], turn.pieces)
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
    ) -> Iterator["RelaxedClusterings"]:
        core, turn, cols = work.core, work.turn, self.batch[0]
        centers, effort = centers_for(relaxed, top, gap)
        spend(turn, 5 * CALL_EFFORT + effort)
        search, listed = self._resumed(work), 0
        limit = int(min(_BRANCHING * (spent + effort + _TASK_EFFORT), turn.budget.effort or np.inf))
        while search.depth[0] >= 0 and limit > 0:
            cutoffs = work.gain_cutoffs_of(cols)[: self.groups + 1]
            cost = ceiling - cutoffs[-1]
            found, effort = next_bounded(
                core, search, relaxed, centers, cutoffs, cost, listed, min(limit, STEP)
            )
            if found:
                work.offer(search.group[search.place[:-1]], cols)
            spend(turn, CALL_EFFORT + effort)
            listed, limit = int(search.depth[0]), limit - effort
        # The deeper piece has more rows fixed, and so gets better multipliers.
        for path, fixed in paths_left(search, self.groups, 2):
            yield RelaxedClusterings(self.batch, self.groups, tuple(path.tolist()), fixed)

    def _resumed(self, work: "Completion") -> Clustering:
        # The bound on the loss to come is tightest for light rows.
        return work.resumed(self.batch[0], np.array(self.path), self.fixed, heavy_first=True)


def _move_to_means(residuals: Floats, mass: Floats, rows: Ints, groups: Ints) -> None:
    """Give these rows their groups' profiles. Any grouping that keeps them has the same phi2."""
    roots, members = np.sqrt(mass[rows])[:, None], groups == np.arange(groups.max() + 1)[:, None]
    means = members @ (roots * residuals[rows]) / (members @ mass[rows])[:, None]
    residuals[rows] = roots * means[groups]


def principal_points(residuals: Floats, mass: Floats, groups: int) -> tuple[Floats, Floats]:
    """Each table's rows on their first principal axes, and the phi2 of groups that lose none there.

    On the other axes, k groups keep at most the next k - 1 squared singular values.
    """
    axes = min(residuals.shape[2] - 1, residuals.shape[1], MOST_AXES)
    _, values, directions = np.linalg.svd(residuals, full_matrices=False)
    points = directions[:, :axes] @ residuals.swapaxes(1, 2) / np.sqrt(mass)
    ceilings = np.square(values[:, : axes + groups - 1]).sum(1) * (1 + _ROUNDING)
    return np.ascontiguousarray(points), ceilings
