"""Completes listed column partitions with their best row groups."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Bools, Floats, Ints
from gapless.exact.grouping.by_shape.group_scores import Scorer, scorer_for
from gapless.exact.grouping.by_shape.k_means import (
    Clustering,
    clustering_for,
    follow_path,
    next_clustering,
    paths_left,
    start_clustering,
)
from gapless.exact.grouping.by_shape.lagrangian_tasks import MOST_AXES, RelaxedClusterings
from gapless.exact.grouping.by_shape.line_dp import Line, cut_effort, cut_line, groups_of, line_for
from gapless.exact.grouping.by_shape.plans import EVERY, Plan, rows_form_line
from gapless.exact.grouping.dinkelbach import Cutoff
from gapless.exact.grouping.splitting import CALL_EFFORT, allowance, in_pieces, spend
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import block_gain, divisor, side_spread
from gapless.heuristics.grouping.shared.shape_bounds import most_phi2
from gapless.problems.grouping.traits import PHI2, Traits
from gapless.search.tasks import MILLISECOND
from gapless.search.turn import Turn

# How many partitions a listing hands over at once.
BATCH = 256
# The bounds on a clustering pay for more rows than this, and up to so many groups.
_FEW_ROWS = 12
_MOST_BOUNDED_GROUPS = 40
# With fewer rows, they pay only if their axes are all that the column groups have.
_TALL = 60
# A plain clustering gets this effort for each row, which is about what the bounds take to start.
_PATIENCE = 600
# It gets far more until the bounds are worth compiling: one is given up, or all took this much.
_FIRST_PATIENCE, _PLAIN_EFFORT, _PLAIN = 20 * MILLISECOND, 200 * MILLISECOND, "plain clustering"
# A listing is redone once the cutoff has risen by this part. Tuned on the benchmarks' tables.
_STALE_RISE = 0.02
# The effort of one cell in the spectral bound.
_CELL_EFFORT = 30


class StaleError(Exception):
    """A listing for a lower cutoff stays valid, but is worth redoing once that lags far."""


class Part(Protocol):
    """Some of a plan's work, as plain data."""

    def expand(self, work: "Completion") -> Iterable["Part | float"]:
        """Yield the parts that are left, and effort at which to pause."""


class Completion:
    """One task's work on a plan, which leaves the turn its `reserve` of effort.

    Its methods return the parts that they had no effort left for.
    """

    def __init__(self, table: TwoWay, plan: Plan, turn: Turn, reserve: float = 0) -> None:
        self.reserve = reserve
        self.table, self.plan, self.turn, self.shapes = table, plan, turn, plan.shapes
        self.core = table.side(plan.shapes.flipped)
        self.cutoff = Cutoff(table.problem, turn, plan.at_least)
        self.by_line = rows_form_line(self.core, plan.shapes)
        self.gain_cutoffs = np.empty(plan.shapes.most + 1)

    @cached_property
    def scorer(self) -> Scorer:
        assert self.plan.objective is not None
        return scorer_for(self.core, self.shapes, self.plan.objective, self.turn.budget.flag)

    @property
    def allowance(self) -> int:
        return allowance(self.turn, self.reserve)

    @property
    def is_spent(self) -> bool:
        return self.turn.effort <= self.reserve

    def cache_name(self, kind: str) -> str:
        """Rivals take turns, and must not push each other's tables out of a worker's cache."""
        return f"{kind} {self.shapes.flipped} {self.plan.at_least < 0}"

    def check_fresh(self) -> None:
        listed_for = self.plan.objective
        assert listed_for is not None
        has_risen = self.cutoff.objective > listed_for + _STALE_RISE * abs(listed_for)
        if has_risen and self.plan.listing != EVERY:
            raise StaleError

    def complete(self, batch: Ints) -> list[Part]:
        """Offer each solution that beats the cutoff, and then try its partition again."""
        if not len(batch):
            return []
        if self.by_line:
            return self._by_cutting(batch)
        width, most = self.shapes.width, self.shapes.most
        if not self.core.traits & PHI2 or most >= width:
            return self.by_clustering(batch)
        # The rows are clustered only for the partitions that the spectral bound leaves open.
        size = max(1, 10 * self.allowance // (_CELL_EFFORT * width * len(self.core.p)))
        batch, later = batch[:size], batch[size:]
        points = self.residuals(batch)
        kept = batch[most_phi2(points)[:, : most - 1][:, -1] > self.phi2_cutoff(self.shapes.fewest)]
        spend(self.turn, 4 * CALL_EFFORT + _CELL_EFFORT * points.size)
        return self.by_clustering(kept) + self._postponed(later)

    def by_clustering(self, batch: Ints, after: "Clusterings | None" = None) -> list[Part]:
        core, shapes, line, turn = self.core, self.shapes, self._line, self.turn
        search = self.resumed(*after, heavy_first=False) if after else self._clustering
        patience, given_up, at = self._patience(), np.zeros(len(batch), dtype=np.bool_), 0
        while at < len(batch):
            done, found, effort = _cluster_each(
                *(core, line, search, batch[at:], self.cutoff.objective),
                *(self.gain_cutoffs, shapes.fewest, self.allowance, patience, given_up[at:]),
            )
            at += done
            if found:
                self.offer(search.group[search.place[:-1]], batch[at])
            spend(turn, CALL_EFFORT + effort)
            if patience == _FIRST_PATIENCE:
                turn.tally(_PLAIN, effort + _PLAIN_EFFORT * bool(given_up.any()))
            # With patience a clustering is never split, as its pieces could not be given up.
            if self.is_spent and not (patience and found):
                break
        left = self._with_bounds(batch[given_up])
        if paths := paths_left(search, shapes.most, turn.pieces):
            left += [Clusterings(batch[at].copy(), *path) for path in paths]
            at += 1
        return left + self._postponed(batch[at:])

    def _patience(self) -> int:
        """The effort after which a clustering starts again with bounds, or 0 if none would pay."""
        rows, (width, _, most, _) = len(self.core.p), self.shapes
        fits = rows >= _TALL or (rows > _FEW_ROWS and width <= MOST_AXES + 1)
        if not (self.core.traits & PHI2 and fits and most <= _MOST_BOUNDED_GROUPS):
            return 0
        return (
            _PATIENCE * rows if self.turn.known.get(_PLAIN, 0) > _PLAIN_EFFORT else _FIRST_PATIENCE
        )

    def _with_bounds(self, batch: Ints) -> list[Part]:
        left: list[Part] = []
        for groups in range(self.shapes.fewest, self.shapes.most + 1) if len(batch) else ():
            relaxed = RelaxedClusterings(batch, groups)
            left += [relaxed] if self.is_spent else relaxed.expand(self)
        return left

    def resumed(self, cols: Ints, path: Ints, fixed: int, heavy_first: bool) -> Clustering:
        """A clustering that goes on after a path."""
        core, line = self.core, self._line
        search = clustering_for(core, self.shapes.width, fixed)
        self.gain_cutoffs_of(cols)
        effort = start_clustering(core, search, line.cells, line.col_mass, heavy_first)
        follow_path(core.traits, search, path)
        spend(self.turn, 2 * CALL_EFFORT + effort)
        return search

    def gain_cutoffs_of(self, cols: Ints) -> Floats:
        """The gain that each number of row groups must exceed. It leaves the cells in the line."""
        _narrow(self.core, self._line, cols, self.cutoff.objective, self.gain_cutoffs)
        return self.gain_cutoffs

    def residuals(self, batch: Ints) -> Floats:
        """The standardized residuals of the unmerged rows, for each partition of the columns."""
        core, members = self.core, batch[:, None, :] == np.arange(self.shapes.width)[:, None]
        residuals = core.p - np.outer(core.rows.mass, core.cols.mass)
        scales = np.sqrt((members @ core.cols.mass)[..., None] * core.rows.mass)
        points: Floats = (members @ residuals.T / scales).swapaxes(1, 2)
        return points

    def phi2_cutoff(self, rows: int) -> float:
        """The phi2 that a table with so many row groups must exceed."""
        below = divisor(self.core.traits, False, rows, self.shapes.width, 0.0, 0.0, 0.0)
        return self.cutoff.objective * below

    def _by_cutting(self, batch: Ints) -> list[Part]:
        core, shapes, line, turn = self.core, self.shapes, self._line, self.turn
        each = cut_effort(core, shapes.width, shapes.most)
        while len(batch):
            before = self.cutoff.objective
            done, count, effort = _cut_each(
                core, line, batch, before, self.gain_cutoffs, shapes.fewest, each, self.allowance
            )
            if count and not turn.budget.stopped:
                self.offer(groups_of(line, count), batch[done])
                done += self.cutoff.objective == before
            spend(turn, CALL_EFFORT + effort)
            batch = batch[done:]
            if self.is_spent:
                break
        return self._postponed(batch)

    def _postponed(self, batch: Ints) -> list[Part]:
        return list(map(Partitions, in_pieces(batch, self.turn.pieces))) if len(batch) else []

    def offer(self, rows: Ints, cols: Ints) -> None:
        self.table.offer(self.core.solution(rows, cols), self.turn)
        self.check_fresh()

    @cached_property
    def _line(self) -> Line:
        most = self.shapes.most if self.by_line else 0
        return line_for(self.core, self.shapes.width, most, self.turn.budget.flag)

    @cached_property
    def _clustering(self) -> Clustering:
        return clustering_for(self.core, self.shapes.width)


class Partitions(NamedTuple):
    """Partitions of the columns, which are listed but not yet completed."""

    batch: Ints

    def expand(self, work: Completion) -> list[Part]:
        return work.complete(self.batch)


class Clusterings(NamedTuple):
    """For one partition of the columns, the groupings of the rows after a path."""

    cols: Ints
    path: Ints
    fixed: int

    def expand(self, work: Completion) -> list[Part]:
        return work.by_clustering(self.cols[None], self)


@lean_kernel
def _narrow(core: Core, line: Line, cols: Ints, objective: float, gain_cutoffs: Floats) -> None:
    """Merge the columns into the line, and work out the gain that each number of groups needs."""
    cells, col_mass, width = line.cells, line.col_mass, len(line.col_mass)
    for col in range(width):
        col_mass[col] = 0.0
        for i in range(len(cells)):
            cells[i, col] = 0.0
    for j in range(len(cols)):
        col_mass[cols[j]] += core.cols.mass[j]
        for i in range(len(cells)):
            cells[i, cols[j]] += core.p[i, j]
    spread = side_spread(core.traits, col_mass, width)
    for k in range(2, len(gain_cutoffs)):
        gain_cutoffs[k] = objective * divisor(core.traits, False, k, width, 0.0, spread, 0.0)
        # Without a solution to beat, any feasible one will do.
        gain_cutoffs[k] = gain_cutoffs[k] if objective >= 0 else -1.0


@lean_kernel
def _unmerged_gain(traits: Traits, row_mass: Floats, cells: Floats, col_mass: Floats) -> float:
    """No grouping of the rows gains more."""
    gain = 0.0
    for i in range(len(row_mass)):
        for col in range(len(col_mass)):
            gain += block_gain(traits, False, cells[i, col], row_mass[i], col_mass[col])
    return gain


@lean_kernel
def _cut_each(
    core: Core,
    line: Line,
    batch: Ints,
    objective: float,
    gain_cutoffs: Floats,
    fewest: int,
    each: int,
    limit: int,
) -> tuple[int, int, int]:
    """The partitions finished, the row groups with which the next one beats `objective` or 0,
    and the effort, of which one cut takes `each`."""
    effort = 0
    for index in range(len(batch)):
        if effort >= limit:
            return index, 0, effort
        _narrow(core, line, batch[index], objective, gain_cutoffs)
        effort += 2 * core.p.size
        if (
            _unmerged_gain(core.traits, core.rows.mass, line.cells, line.col_mass)
            <= gain_cutoffs[fewest]
        ):
            continue
        cut_line(core, line)
        effort += each
        count, most_excess = 0, 0.0
        for k in range(fewest, len(gain_cutoffs)):
            if line.best[-1, -1, k] - gain_cutoffs[k] > most_excess:
                count, most_excess = k, line.best[-1, -1, k] - gain_cutoffs[k]
        if count:
            return index, count, effort
    return len(batch), 0, effort


@lean_kernel
def _cluster_each(
    core: Core,
    line: Line,
    search: Clustering,
    batch: Ints,
    objective: float,
    gain_cutoffs: Floats,
    fewest: int,
    limit: int,
    patience: int,
    given_up: Bools,
) -> tuple[int, bool, int]:
    """The partitions finished, whether the next one beats `objective`, and the effort.

    With `patience`, a clustering gets that much effort whatever the limit, and is then given up.
    """
    effort = 0
    for index in range(len(batch)):
        _narrow(core, line, batch[index], objective, gain_cutoffs)
        effort += 4 * core.p.size
        if search.depth[0] < 0:
            gain = _unmerged_gain(core.traits, core.rows.mass, line.cells, line.col_mass)
            if gain <= gain_cutoffs[fewest]:
                continue
            effort += start_clustering(core, search, line.cells, line.col_mass, False)
        allowed = patience if patience else max(limit - effort, 1)
        found, spent = next_clustering(core, search, gain_cutoffs, fewest, allowed)
        effort += spent
        if patience and not found and search.depth[0] >= 0:
            given_up[index], search.depth[0] = True, -1
        if search.depth[0] >= 0:
            return index, found > 0, effort
        if effort >= limit:
            return index + 1, False, effort
    return len(batch), False, effort
