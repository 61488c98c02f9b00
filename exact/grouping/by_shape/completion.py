"""Completes listed column partitions with their best row groups."""

from collections.abc import Iterable

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping import steps
from gapless.exact.grouping.by_shape.group_scores import Shapes
from gapless.exact.grouping.by_shape.k_means import (
    Clustering,
    clustering_for,
    next_clustering,
    start_clustering,
)
from gapless.exact.grouping.by_shape.lagrangian import may_exceed
from gapless.exact.grouping.by_shape.line_dp import Line, cut_effort, cut_line, groups_of, line_for
from gapless.exact.grouping.dinkelbach import Cutoff
from gapless.exact.grouping.steps import Step, Steps
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import block_gain, divisor, side_spread
from gapless.heuristics.grouping.shared.shape_bounds import most_phi2
from gapless.problems.grouping.traits import PHI2, Traits

# With fewer rows, clustering them takes less time than the bounds of `may_exceed`.
TALL = 60
_MOST_BOUNDED_GROUPS = 40


def rows_form_line(core: Core, shapes: Shapes) -> bool:
    """Whether the dynamic program is exact for these rows."""
    plain = not (core.min_row_share or core.min_cell or len(core.rows.cannot_link))
    return shapes.fewest < len(core.p) and (core.rows.ordinals > 0 or (shapes.width == 2 and plain))


def completed(
    core: Core, shapes: Shapes, batches: Iterable[tuple[float, Ints]], cutoff: Cutoff, flag: Ints
) -> Steps:
    """Yield each solution that beats the cutoff, and then try its partition again."""
    by_line = rows_form_line(core, shapes)
    line = line_for(core, shapes.width, shapes.most if by_line else 0, flag)
    for effort, batch in batches:
        yield Step(effort)
        if len(batch) and by_line:
            yield from _by_cutting(core, shapes, batch, cutoff, line)
        elif len(batch):
            yield from _by_bounding(core, shapes, batch, cutoff, line)


def _by_cutting(core: Core, shapes: Shapes, batch: Ints, cutoff: Cutoff, line: Line) -> Steps:
    effort = cut_effort(core, shapes.width, shapes.most)
    gain_cutoffs = np.empty(shapes.most + 1)
    while len(batch):
        chunk = batch[: max(1, steps.QUANTUM // effort)]
        done, count = _cut_each(core, line, chunk, cutoff.objective, gain_cutoffs, shapes.fewest)
        if count and line.flag[0] != 1:
            before = cutoff.value
            yield Step(effort * (done + 1), core.solution(groups_of(line, count), batch[done]))
            done += cutoff.value == before
        else:
            yield Step(effort * done)
        batch = batch[done:]


def _by_clustering(core: Core, shapes: Shapes, batch: Ints, cutoff: Cutoff, line: Line) -> Steps:
    search = clustering_for(core, shapes.width)
    gain_cutoffs = np.empty(shapes.most + 1)
    while len(batch):
        done, found, effort = _cluster_each(
            core, line, search, batch, cutoff.objective, gain_cutoffs, shapes.fewest, steps.QUANTUM
        )
        rows = search.group[search.place[:-1]]
        yield Step(effort, core.solution(rows, batch[done]) if found else None)
        batch = batch[done:]


def _by_bounding(core: Core, shapes: Shapes, batch: Ints, cutoff: Cutoff, line: Line) -> Steps:
    """Cluster the rows only for the partitions that bounds on phi2 leave open."""
    tall = len(core.p) >= TALL and shapes.width > 2 and shapes.most <= _MOST_BOUNDED_GROUPS
    if not core.traits & PHI2 or not (tall or shapes.most < shapes.width):
        yield from _by_clustering(core, shapes, batch, cutoff, line)
        return
    size = max(1, 20 * steps.QUANTUM // (shapes.width * core.p.size))
    for start in range(0, len(batch), size):
        part = batch[start : start + size]
        points = _standardized(core, part, shapes.width)
        phi2 = most_phi2(points)[:, : shapes.most - 1][:, -1]
        kept = phi2 > _phi2_cutoff(cutoff, shapes.fewest, shapes.width)
        yield Step(points.size)
        if not tall:
            yield from _by_clustering(core, shapes, part[kept], cutoff, line)
            continue
        for index in np.flatnonzero(kept):
            for k in range(shapes.fewest, shapes.most + 1):
                phi2_cutoff = _phi2_cutoff(cutoff, k, shapes.width)
                if (yield from may_exceed(points[index], core.rows.mass, k, phi2_cutoff)):
                    yield from _by_clustering(core, shapes, part[index : index + 1], cutoff, line)
                    break


def _standardized(core: Core, batch: Ints, width: int) -> Floats:
    """The standardized residuals of the unmerged rows, for each partition of the columns."""
    members = batch[:, None, :] == np.arange(width)[:, None]
    residuals = core.p - np.outer(core.rows.mass, core.cols.mass)
    scales = np.sqrt((members @ core.cols.mass)[..., None] * core.rows.mass)
    points: Floats = (members @ residuals.T / scales).swapaxes(1, 2)
    return points


def _phi2_cutoff(cutoff: Cutoff, rows: int, cols: int) -> float:
    """The phi2 that a table of this shape must exceed."""
    return cutoff.objective * divisor(
        cutoff.problem.measure.traits, False, rows, cols, 0.0, 0.0, 0.0
    )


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
    core: Core, line: Line, batch: Ints, objective: float, gain_cutoffs: Floats, fewest: int
) -> tuple[int, int]:
    """The first partition that beats `objective` and its number of row groups, or the end and 0."""
    for index in range(len(batch)):
        _narrow(core, line, batch[index], objective, gain_cutoffs)
        if (
            _unmerged_gain(core.traits, core.rows.mass, line.cells, line.col_mass)
            <= gain_cutoffs[fewest]
        ):
            continue
        cut_line(core, line)
        count, most_excess = 0, 0.0
        for k in range(fewest, len(gain_cutoffs)):
            if line.best[-1, -1, k] - gain_cutoffs[k] > most_excess:
                count, most_excess = k, line.best[-1, -1, k] - gain_cutoffs[k]
        if count:
            return index, count
    return len(batch), 0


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
) -> tuple[int, bool, int]:
    """The partitions finished, whether the next one beats `objective`, and the effort."""
    effort = 0
    for index in range(len(batch)):
        _narrow(core, line, batch[index], objective, gain_cutoffs)
        effort += 4 * core.p.size
        if search.depth[0] < 0:
            gain = _unmerged_gain(core.traits, core.rows.mass, line.cells, line.col_mass)
            if gain <= gain_cutoffs[fewest]:
                continue
            effort += start_clustering(core, search, line.cells, line.col_mass)
        found, spent = next_clustering(core, search, gain_cutoffs, fewest, limit)
        effort += spent
        if search.depth[0] >= 0:
            return index, found > 0, effort
        if effort >= limit:
            return index + 1, False, effort
    return len(batch), False, effort
