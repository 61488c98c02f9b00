"""The tasks that list the target's partitions, and search the predictors' splits for each."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from gapless.core.data import Ints
from gapless.exact.grouping.crossed.branch_and_bound import follow_choices, search_targets
from gapless.exact.grouping.crossed.layout import Goal, Layout, Path, Tables
from gapless.exact.grouping.partitions import feasible_among, partitions_of
from gapless.exact.grouping.splitting import StoppedError, allowance, pieces, spend
from gapless.heuristics.grouping.shared.objective import objective_of
from gapless.heuristics.grouping.shared.posing import axes_of
from gapless.search.turn import Turn

# Batches double between these sizes, as the end of a turn wastes the rest of one.
_FIRST_BATCH, _LARGEST_BATCH = 16, 256
_LISTING_EFFORT_PER_ATOM, _CALL_EFFORT = 300, 30_000


class Targets(NamedTuple):
    """The partitions of the target after a path, or all of them."""

    goal: Goal
    after: tuple[int, ...] = ()
    fixed: int = 0

    def expand(self, layout: Layout, turn: Turn) -> Iterator["Targets | Splits"]:
        axis, size = axes_of(layout.problem)[-1], _FIRST_BATCH
        atoms = len(axis.mass)
        listing = partitions_of(atoms, axis.ordinals, self.goal.cols, atoms, self.after, self.fixed)
        while batch := list(islice(listing, size)):
            targets = feasible_among(np.array(batch), axis, layout.space.min_share)
            done, left = _search(
                layout, self.goal, targets, _workspace(layout, self.goal, turn), turn
            )
            turn.spend(_LISTING_EFFORT_PER_ATOM * atoms * len(batch))
            yield from left
            if done < len(targets) or turn.effort <= 0 or left:
                last = tuple(targets[done - 1].tolist()) if done < len(targets) else batch[-1]
                yield from self._rest(last, turn.pieces)
                return
            size = min(2 * size, _LARGEST_BATCH)

    def _rest(self, last: tuple[int, ...], most: int) -> Iterator["Targets"]:
        # Opening a group is an atom's last choice, and group 0 the one before.
        used = np.maximum.accumulate([-1, *last[:-1]]) + 1
        has_siblings = (last < used) & ((used < self.goal.cols) | np.greater(last, 0))
        for length, fixed in pieces(has_siblings, self.fixed, most):
            yield Targets(self.goal, last[:length], fixed)


class Splits(NamedTuple):
    """For one partition of the target, the splits of the predictors after a path."""

    goal: Goal
    target: Ints
    choices: Ints
    fixed: int

    def expand(self, layout: Layout, turn: Turn) -> list["Splits"]:
        tables, path = workspace = _workspace(layout, self.goal, turn)
        follow_choices(layout.space, self.goal, self.target, self.choices, tables, path)
        spend(turn, _CALL_EFFORT + int(path.effort[0]))
        if path.paused_at[0] < 0:
            return []
        path.fixed[0], path.effort[0] = self.fixed, 0
        return _search(layout, self.goal, self.target[None], workspace, turn)[1]


def _search(
    layout: Layout, goal: Goal, targets: Ints, workspace: tuple[Tables, Path], turn: Turn
) -> tuple[int, list[Splits]]:
    """How many of the targets are begun, and what is left of the last of those."""
    tables, path = workspace
    winner, done = search_targets(layout.space, goal, targets, tables, path, allowance(turn))
    if winner >= 0:
        turn.offer(layout.solution(path.best_group, targets[winner]))
    spend(turn, _CALL_EFFORT + int(path.effort[0]))
    if path.paused_at[0] < 0:
        return done, []
    (choices, has_siblings), target = layout.choices(path), targets[done].copy()
    rest = pieces(has_siblings, int(path.fixed[0]), turn.pieces)
    return done + 1, [Splits(goal, target, choices[:length], fixed) for length, fixed in rest]


def _workspace(layout: Layout, goal: Goal, turn: Turn) -> tuple[Tables, Path]:
    """This thread's arrays, set for a fresh search."""

    def build() -> tuple[Tables, Path]:
        if layout.bytes_needed(goal.cols) > max(turn.budget.free_memory(), 0):
            turn.budget.stop("memory")
            raise StoppedError
        return layout.workspace(goal.cols)

    tables, path = turn.own("workspace", (*layout.order, goal.cols), build)
    path.paused_at[0], path.fixed[0], path.effort[0] = -1, 0, 0
    cutoff = turn.cutoff
    path.best_objective[0] = -1.0 if cutoff is None else objective_of(layout.space.traits, cutoff)
    return tables, path
