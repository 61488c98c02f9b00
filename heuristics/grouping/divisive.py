"""The top-down heuristic: split one group at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.local import LocalSearch
from gapless.heuristics.grouping.reach import feasible_grouping
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.posing import core_of, trend_by_atoms
from gapless.heuristics.grouping.uncompiled import any_feasible
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import SLACK, Grouping, merge_table
from gapless.problems.grouping.trend import follows

_BATCH_CELLS = 1 << 20
# A larger group's principal axis is approximated, as its singular values would take seconds.
_MOST_DECOMPOSED = 200
_POWER_STEPS = 30


def divisive(problem: GroupingProblem, budget: Budget) -> Grouping | None:
    """Split the rows in two, then the columns, then make the best split while the measure rises.

    It splits on until the constraints hold, and hill climbing repairs a dead end.
    """
    core = core_of(problem)
    if core.contradictory:
        return None
    sides = core, core.transposed()
    groups = [np.zeros(atoms, dtype=np.int64) for atoms in core.p.shape]
    for side in (0, 1):
        if sides[side].rows.fewest == len(groups[side]):
            groups[side] = np.arange(len(groups[side]))
    # A measure that needs a certain number of column groups can judge no rows without them.
    value, order = -np.inf, (1, 0) if problem.measure.columns else (0, 1)
    while not budget.expired():
        feasible = problem.allows(core.solution(*groups))
        if feasible:
            value = problem.score(core.solution(*groups))
        splits = [
            (
                *_best_split(sides[side], problem, groups[side], groups[1 - side], budget),
                side,
            )
            for side in _sides_to_split(sides, groups, order)
        ]
        best = max(splits, key=lambda split: round(split[0], 12), default=None)
        if best is None or best[0] == -np.inf or (feasible and best[0] <= value + 1e-12):
            break
        groups[best[2]] = best[1]
    return _repaired(problem, core.solution(*groups), budget)


def _sides_to_split(
    sides: tuple[Core, Core], groups: list[Ints], order: Sequence[int]
) -> list[int]:
    """The first side in this order that breaks a constraint, or else all that may grow."""
    counts = [int(group.max()) + 1 for group in groups]
    growing = [side for side in order if counts[side] < sides[side].rows.most]
    for side in growing:
        if counts[side] < sides[side].rows.fewest or _clashes(sides[side], groups[side]):
            return [side]
    return growing


def _clashes(core: Core, rows: Ints) -> set[int]:
    """The groups that hold two atoms that must stay apart."""
    first, second = rows[core.rows.cannot_link].T
    return set(first[first == second].tolist())


def _best_split(
    core: Core, problem: GroupingProblem, rows: Ints, cols: Ints, budget: Budget
) -> tuple[float, Ints]:
    """The best value that splitting one row group reaches, if any, and the groups after it."""
    # Columns that have yet to get their groups count as unmerged.
    unsplit = cols.max() + 1 < core.cols.fewest
    cells = merge_table(core.p, np.arange(len(rows)), np.arange(len(cols)) if unsplit else cols)
    merged = merge_table(cells, rows, np.arange(cells.shape[1]))
    best, best_rows = -np.inf, rows
    for group in sorted(_clashes(core, rows)) or range(len(merged)):
        order, cuts = _in_line(core, cells, np.flatnonzero(rows == group))
        for batch, tables in _split_tables(merged, group, cells[order], cuts):
            upright = tables.swapaxes(1, 2) if core.flipped else tables
            values = problem.measure.of_each(upright, problem.counts)
            values[tables[:, group : group + 2].sum(2).min(1) < core.min_row_share] = -np.inf
            values[tables.min((1, 2)) < (0 if unsplit else core.min_cell)] = -np.inf
            if trend := trend_by_atoms(problem):
                values[~follows(trend, tables, SLACK)] = -np.inf
            if values.max() > best + 1e-12:
                best, best_rows = float(values.max()), rows + (rows > group)
                best_rows[order[batch[values.argmax()] :]] += 1
            if budget.stopped:
                return best, best_rows
    return best, best_rows


def _in_line(core: Core, cells: Floats, members: Ints) -> tuple[Ints, Ints]:
    """A group's atoms in a line, and the places where it may be cut.

    An ordinal side is its own line, and floating atoms stay at its start. Other groups are sorted
    along their first principal axis.
    """
    is_ordinal = members < core.rows.ordinals
    if is_ordinal.any():
        order = np.concatenate([members[~is_ordinal], members[is_ordinal]])
        cuts = np.arange(np.count_nonzero(~is_ordinal) + 1, len(members))
    else:
        mass = core.rows.mass[members, None]
        center = cells[members].sum(0) / mass.sum()
        points = (cells[members] / mass - center) / np.sqrt(cells.sum(0))
        axis = _principal_axis(points * np.sqrt(mass))
        order, cuts = members[np.argsort(points @ axis, kind="stable")], np.arange(1, len(members))
    place = dict(zip(order.tolist(), range(len(order)), strict=True))
    for first, second in core.rows.cannot_link.tolist():
        if first in place and second in place:
            low, high = sorted((place[first], place[second]))
            return order, cuts[(cuts > low) & (cuts <= high)]
    return order, cuts


def _principal_axis(points: Floats) -> Floats:
    if min(points.shape) <= _MOST_DECOMPOSED:
        return np.asarray(np.linalg.svd(points, full_matrices=False)[2][0])
    axis = points[np.linalg.norm(points, axis=1).argmax()]
    for _ in range(_POWER_STEPS):
        axis = points @ (axis / (np.linalg.norm(axis) or 1)) @ points
    return np.asarray(axis)


def _split_tables(
    merged: Floats, group: int, line: Floats, cuts: Ints
) -> Iterator[tuple[Ints, Floats]]:
    """The merged table after each cut of one group's line, in batches."""
    before, after = line.cumsum(0), line[::-1].cumsum(0)[::-1]
    size = max(1, _BATCH_CELLS // merged.size)
    for start in range(0, len(cuts), size):
        batch = cuts[start : start + size]
        tables = np.repeat(np.insert(merged, group, 0, axis=0)[None], len(batch), axis=0)
        tables[:, group], tables[:, group + 1] = before[batch - 1], after[batch]
        yield batch, tables


def _repaired(problem: GroupingProblem, solution: Grouping, budget: Budget) -> Grouping | None:
    if problem.allows(solution):
        return solution
    if problem.trend or not problem.measure.compiled:
        return any_feasible(problem, budget)
    if budget.stopped:
        return feasible_grouping(core_of(problem))
    search = LocalSearch(problem, budget.seed)
    search.climb_from(solution)
    if search.best is None and (feasible := feasible_grouping(core_of(problem))):
        search.climb_from(feasible)
        return search.best or feasible
    return search.best
