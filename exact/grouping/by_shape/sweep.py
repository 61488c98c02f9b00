"""Rules out shape after shape: lists the partitions of one side, and completes each on the other.

Tasks learn two kinds of fact. `Shapes` map to an objective that they are known not to exceed. A
`Plan` is known once some task has dropped its part of the listing, as made for too low a cutoff.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gapless.core.data import Bools, Floats, Ints
from gapless.exact.grouping.by_shape.completion import Completion, Part, Partitions, StaleError
from gapless.exact.grouping.by_shape.group_scores import Shapes
from gapless.exact.grouping.by_shape.peeling import all_peelings
from gapless.exact.grouping.by_shape.plans import (
    EVERY,
    HEAD_START,
    PEELED,
    TABLED,
    Plan,
    Rival,
    rivals_for,
    table_effort,
)
from gapless.exact.grouping.by_shape.subset_dp import Tabulation
from gapless.exact.grouping.dinkelbach import Cutoff
from gapless.exact.grouping.partitions import feasible_among, partitions_of
from gapless.exact.grouping.splitting import STEP, Pausing, left_by, spend
from gapless.exact.grouping.two_way import TwoWay
from gapless.search.tasks import Expansion, Method, Open, Race, Task
from gapless.search.turn import Turn

_SHAPE_EFFORT = 100_000
# The races that one task opens. Each takes a pass over all shapes.
_MOST_RACES = 32


class Sweep(NamedTuple):
    """The open shapes, the smallest first: `only` these or all, but for those that races hold."""

    at_least: float
    only: Shapes | None = None
    held: tuple[Shapes, ...] = ()

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        cutoff, upper_bounds = Cutoff(table.problem, turn, self.at_least), table.upper_bounds.copy()
        for key in turn.known:
            if isinstance(key, Shapes):
                _lower(upper_bounds, key, turn.known[key])
        own = self._own(upper_bounds)
        ruled_out: list[Shapes] = []
        held = [each for each in self.held if each.within(upper_bounds).max() > cutoff.objective]
        is_stuck, races, most_races = False, 0, min(turn.pieces, _MOST_RACES)
        while shape := _smallest(own & (upper_bounds > cutoff.objective)):
            is_over = races >= most_races if races else ruled_out and turn.effort <= 0
            if is_over:
                break
            spend(turn, _SHAPE_EFFORT + 4 * own.size)
            rivals = rivals_for(table, *shape, upper_bounds, cutoff)
            if is_stuck := not rivals:
                break
            first = rivals[0].plan
            # Once one shape is hard, idle workers get the next ones without a first try here.
            left: list[Open] = [Task(Attempt(first))]
            if not races and _is_quick_to_start(first, table):
                # Most shapes end within the first plan's head start, and need no race.
                reserve = max(turn.effort - HEAD_START, 0) if rivals[1:] else 0
                left = yield from _attempt(first, table, turn, reserve)
            if left:
                yield self._race(left, rivals, table, upper_bounds)
                held.append(first.shapes)
                first.shapes.within(own)[:] = False
                races += 1
                continue
            _lower(upper_bounds, first.shapes, cutoff.objective)
            ruled_out.append(first.shapes)
        else:
            # The sweep is over, so only other sweeps could use what it has ruled out.
            if self.only is None and not races:
                return
        for shapes in ruled_out:
            turn.learn(shapes, cutoff.objective)
        if (rest := upper_bounds[own]).max(initial=-np.inf) > cutoff.objective:
            yield Task(self._replace(held=tuple(held)), table.bound(rest), is_stuck)

    def _own(self, upper_bounds: Floats) -> Bools:
        own = np.full(upper_bounds.shape, self.only is None)
        if self.only:
            self.only.within(own)[:] = True
        for shapes in self.held:
            shapes.within(own)[:] = False
        return own

    def _race(
        self, begun: list[Open], rivals: list[Rival], table: TwoWay, upper_bounds: Floats
    ) -> Race:
        """If the other side wins, the sequel sees to the shapes that the first plan took along."""
        methods = [Method([Task(Attempt(plan))], share, delay) for plan, share, delay in rivals[1:]]
        bound = max(table.bound(rival.plan.shapes.within(upper_bounds)) for rival in rivals)
        sequel = [Task(Sweep(self.at_least, rivals[0].plan.shapes))] if methods else []
        return Race([Method(begun, rivals[0].share), *methods], sequel, bound)


class Attempt(NamedTuple):
    """A plan before its listing, or after all parts of that are finished or dropped."""

    plan: Plan

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        plan = self.plan
        needs_listing = plan.objective is None or plan in turn.known
        if needs_listing and (left := (yield from _attempt(plan, table, turn))):
            yield from left
        else:
            turn.learn(plan.shapes, Cutoff(table.problem, turn, plan.at_least).objective)


class Listing(NamedTuple):
    """A part of a plan's listing."""

    plan: Plan
    part: Part

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        try:
            yield from _expanded(self.part, Completion(table, self.plan, turn))
        except StaleError:
            turn.learn(self.plan, True)


def _is_quick_to_start(plan: Plan, table: TwoWay) -> bool:
    core = table.side(plan.shapes.flipped)
    return plan.listing != TABLED or table_effort(core, plan.shapes) <= STEP


def _attempt(plan: Plan, table: TwoWay, turn: Turn, reserve: float = 0) -> Pausing[list[Open]]:
    """Begin a listing for the present cutoff. If nothing is left, the shapes are ruled out."""
    while True:
        plan = plan._replace(objective=Cutoff(table.problem, turn, plan.at_least).objective)
        work = Completion(table, plan, turn, reserve)
        try:
            left = yield from left_by(_expanded(_whole_listing(work), work))
        except StaleError:
            continue
        return [Race([Method(left)], then=[Task(Attempt(plan))])] if left else []


def _expanded(part: Part, work: Completion) -> Iterable[Task | float]:
    work.check_fresh()
    for step in part.expand(work):
        if isinstance(step, float | int):
            yield step
            work.check_fresh()
        else:
            yield Task(Listing(work.plan, step))


def _whole_listing(work: Completion) -> Part:
    if work.plan.listing == EVERY:
        cols = work.core.cols
        every = _all_partitions(len(cols.mass), cols.ordinals, work.shapes.width)
        return Partitions(feasible_among(every, cols, work.core.min_col_share))
    return all_peelings(work) if work.plan.listing == PEELED else Tabulation()


def _smallest(is_open: Bools) -> tuple[int, int] | None:
    """The open shape with the fewest degrees of freedom."""
    rows, cols = is_open.nonzero()
    if not len(rows):
        return None
    first = ((rows - 1) * (cols - 1)).argmin()
    return int(rows[first]), int(cols[first])


def _lower(upper_bounds: Floats, shapes: Shapes, objective: float) -> None:
    np.minimum(entries := shapes.within(upper_bounds), objective, out=entries)


@lru_cache(maxsize=256)
def _all_partitions(atoms: int, ordinals: int, width: int) -> Ints:
    return np.array(list(partitions_of(atoms, ordinals, width, atoms)), dtype=np.int64)
