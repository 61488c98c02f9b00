"""The Dinkelbach test for Theil's U: does I - u H exceed 0 for some grouping?

For mutual information the rate u is 0, and I itself must exceed the cutoff.
It lists the partitions of the columns for which it does with the rows unmerged, and completes
each. Beside the listing, another method solves the dolls, which reach it as facts.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapless.core.data import Ints
from gapless.exact.grouping.by_shape.completion import BATCH
from gapless.exact.grouping.by_shape.group_scores import Shapes
from gapless.exact.grouping.by_shape.line_dp import table_shape
from gapless.exact.grouping.by_shape.plans import table_effort
from gapless.exact.grouping.by_shape.sweep import Sweep
from gapless.exact.grouping.dinkelbach import Cutoff
from gapless.exact.grouping.information.chord_bound import chords_for
from gapless.exact.grouping.information.columns import Columns, columns_of, groups_after
from gapless.exact.grouping.information.row_tasks import Unfinished
from gapless.exact.grouping.information.russian_doll import (
    Goal,
    bounds_for,
    next_partitions,
    trail_for,
)
from gapless.exact.grouping.splitting import allowance, left_by, pieces, spend
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import LN_2
from gapless.problems.grouping.traits import OVER_LN_2
from gapless.search.tasks import MILLISECOND, Expansion, Method, Open, Race, Task
from gapless.search.turn import Turn

# The sweep over shapes races this search with this share, as it does better on noise and on many
# groups. If its tables take less than the head start it goes first, which may save compiling.
_SWEEP_SHARE, HEAD_START = 0.5, 100 * MILLISECOND
# Its subset DP ends here, and peeling has no bound on the information.
_MOST_TABLED_COLUMNS = 20
# The listing is of little use before the short dolls are solved.
_DOLLS_HEAD_START = 10 * MILLISECOND
# The most cells in the table of the dynamic program for ordinal rows.
_MOST_LINE_CELLS = 30_000_000
_CALL_EFFORT = 80_000
_NO_PATH = np.array([-1])


def information_test(table: TwoWay, turn: Turn, at_least: float) -> Expansion:
    """The groupings that beat both the cutoff and `at_least`."""
    core, sweep = table.side(table.lists_rows), Sweep(at_least)
    if core.rows.ordinals and math.prod(table_shape(core, core.rows.most)) > _MOST_LINE_CELLS:
        yield from sweep.expand(table, turn)
        return
    dolls = Method([Task(DollSearch(Doll(at_least, 1), _NO_PATH, -math.inf))], proves=False)
    listing = Method([Task(ColumnBranch(at_least, _NO_PATH, 0))], delay=_DOLLS_HEAD_START)
    own, sweep_effort = Race([dolls, listing]), _sweep_effort(core)
    if sweep_effort is None:
        yield own
    elif sweep_effort >= HEAD_START:
        yield Race([Method([own]), Method([Task(sweep)], _SWEEP_SHARE, sweep_effort)])
    elif left := (yield from left_by(sweep.expand(table, turn))):
        yield Race([Method(left, _SWEEP_SHARE), Method([own], delay=HEAD_START / _SWEEP_SHARE)])


def _sweep_effort(core: Core) -> float | None:
    """What the sweep takes to start, or None if it stands no chance."""
    rows, cols = core.rows, core.cols
    if cols.fewest == len(cols.mass):
        return 0
    if cols.ordinals or len(cols.mass) <= _MOST_TABLED_COLUMNS:
        return table_effort(core, Shapes(cols.most, rows.fewest, rows.most, flipped=False))
    return None


class Doll(NamedTuple):
    """As a fact: a score that no partition of the last `size` columns exceeds.

    It stays true as the cutoff rises, since scores then fall.
    """

    at_least: float
    size: int


class DollSearch(NamedTuple):
    """The search for one doll after `path`, with the best score so far; and then for the next."""

    doll: Doll
    path: Ints
    score: float

    def expand(self, table: TwoWay, turn: Turn) -> Iterator[Task]:
        (at_least, size), columns = self.doll, _columns(table, turn)
        start, goal = len(columns.order) - size, _goal(table, turn, at_least)
        if goal is None or not start:
            return
        goal = goal._replace(start=start, fewest=1, least_share=0.0)
        path, _, score = _branch(columns, goal, at_least, self.path, start, self.score, turn)
        if len(path):
            yield Task(DollSearch(self.doll, path, score))
        else:
            turn.learn(self.doll, score + columns.rounding)
            yield Task(DollSearch(Doll(at_least, size + 1), _NO_PATH, -math.inf))


class ColumnBranch(NamedTuple):
    """The partitions of the columns after `path` that keep its first `fixed` groups."""

    at_least: float
    path: Ints
    fixed: int

    def expand(self, table: TwoWay, turn: Turn) -> Iterator[Open]:
        (at_least, path, fixed), columns = self, _columns(table, turn)
        while goal := _goal(table, turn, at_least):
            # Without a solution to beat, any feasible one will do.
            value = Cutoff(table.problem, turn, at_least).value
            nats = value * LN_2 if table.core.traits & OVER_LN_2 else 0.0
            cutoff = nats - columns.rounding if value >= 0 else -math.inf
            path, batch, _ = _branch(columns, goal, at_least, path, fixed, cutoff, turn)
            yield from Unfinished(at_least, batch).expand(table, turn)
            if not len(path):
                return
            if turn.effort <= 0:
                opened = np.maximum.accumulate(np.append(0, path[:-1] + 1))
                has_siblings = path < np.minimum(opened, goal.most - 1)
                for length, first in pieces(has_siblings, fixed, turn.pieces):
                    yield Task(ColumnBranch(at_least, path[:length], first))
                return


def _columns(table: TwoWay, turn: Turn) -> Columns:
    return turn.shared(
        "information columns", None, lambda: columns_of(table.side(table.lists_rows))
    )


def _goal(table: TwoWay, turn: Turn, at_least: float) -> Goal | None:
    """What the shapes ask of the columns, or None if no grouping can win."""
    core, value = table.side(table.lists_rows), Cutoff(table.problem, turn, at_least).value
    rate = 0.0 if core.traits & OVER_LN_2 else value
    if value >= table.highest or rate >= 1:
        return None
    widths = np.flatnonzero(table.upper_bounds.max(int(table.lists_rows)) >= 0)
    least_share = max(core.min_col_share, core.rows.fewest * core.min_cell) * (1 - 1e-12)
    return Goal(0, int(widths[0]), int(widths[-1]), least_share, max(rate, 0.0))


def _branch(
    columns: Columns, goal: Goal, at_least: float, path: Ints, fixed: int, cutoff: float, turn: Turn
) -> tuple[Ints, Ints, float]:
    """Run the kernel once: the path at which it paused, if any; its partitions; and its cutoff."""
    dolls = [0.0]
    while (doll := Doll(at_least, len(dolls))) in turn.known:
        dolls.append(turn.known[doll])
    groups = groups_after(columns, goal.start, path)
    batch = np.empty((BATCH, len(columns.order)), dtype=np.int64)
    depth, count, cutoff, effort = next_partitions(
        *(columns, goal, bounds_for(columns, goal, dolls), groups, trail_for(columns)),
        *(chords_for(columns, goal.start, goal.most), batch, goal.start + len(path) - 1, fixed),
        *(cutoff, allowance(turn)),
    )
    spend(turn, _CALL_EFFORT + columns.lines.size + effort)
    end = depth + 1 if depth >= fixed else goal.start
    return groups.group[goal.start : end].copy(), batch[:count], cutoff
