"""The exact search for mdl. docs/methods/mdl.md derives its bounds."""

import math
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.core.problem import tolerance
from gapless.exact.grouping.families import Hosts, both_pinned, next_hosts_of_both
from gapless.exact.grouping.mdl.both_sides import shape_tasks
from gapless.exact.grouping.mdl.one_side import prefix_tasks
from gapless.exact.grouping.mdl.posing import Work
from gapless.exact.grouping.mdl.shape_bounds import ShapeBounds, bound_without_search
from gapless.exact.grouping.mdl.sides import Side
from gapless.exact.grouping.mdl.tightening import Tightening
from gapless.exact.grouping.splitting import StoppedError
from gapless.heuristics.grouping.mdl.local import best_found
from gapless.heuristics.grouping.mdl.trend import trend_cuts
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.solution import Grouping
from gapless.search.coordinator import run_search
from gapless.search.tasks import MILLISECOND, Expansion, Method, Race, Search, Task
from gapless.search.turn import Turn

# With no more categories on a side, the proof is as quick without a first solution.
FEW_CATEGORIES = 12
# Past so many ordinal atoms, the open shapes outnumber the 51 partitions of so few atoms.
_MANY_ORDINALS, _FEW_ACROSS = 100, 5
# With a long side, each side's bound gets this much effort for each unit that the proof gets, once
# that has had the delay.
_TIGHTENING_SHARE, _TIGHTENING_DELAY = 0.15, 1000 * MILLISECOND


def search(problem: MdlProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    _search(problem, best, budget, enough=math.inf)


def exceeds(problem: MdlProblem, value: float, budget: Budget, seconds: float) -> bool | None:
    """Whether some grouping scores above `value`, or None if time runs out first."""
    # A bound within the tolerance of the incumbent's cutoff would count as a tie.
    best = Incumbent(problem, cutoff=value - 2 * tolerance(value, value))
    with budget.part(seconds) as part:
        _search(problem, best, part, enough=value)
    if best.value is not None and best.value > value:
        return True
    return False if best.closed else None


def _search(problem: MdlProblem, best: Incumbent[Grouping], budget: Budget, enough: float) -> None:
    bounds = bound_without_search(problem, best, budget)
    if bounds is None or best.closed or budget.stopped:
        return
    if problem.trend_binds:
        for cut in trend_cuts(problem, budget):
            best.offer(cut)
        if not budget.stopped:
            best.prove_exhausted("a dynamic program over intervals")
        return
    if max(problem.counts.shape) > FEW_CATEGORIES and (found := best_found(problem, budget)):
        best.offer(found)
    if not (best.closed or budget.stopped):
        run_search(MdlSearch(problem, bounds, enough), best, budget)


class MdlSearch(Search[MdlProblem]):
    """Each kind of node has its own `expand`. A value above `enough` ends it without a proof."""

    frees_gil = True
    pauses = True

    def __init__(self, problem: MdlProblem, bounds: ShapeBounds, enough: float) -> None:
        super().__init__(problem)
        self.bounds, self.enough = bounds, enough

    def roots(self) -> list[Task]:
        return [Task(Pinning())]

    def expand(self, node: Any, turn: Turn) -> Expansion:
        if turn.cutoff is not None and turn.cutoff > self.enough:
            return
        with suppress(StoppedError):
            yield from node.expand(Work(self.problem, self.bounds, turn))

    def merged(self, key: Hashable, old: Any, new: Any) -> Any:
        return np.minimum(old, new)


class Pinning(NamedTuple):
    """The groupings in which the first floating atoms have these hosts."""

    hosts: Hosts = ()

    def expand(self, work: Work) -> Expansion:
        core = core_of(work.problem)
        if further := next_hosts_of_both(core, self.hosts):
            yield from (Task(Pinning(hosts)) for hosts in further)
        elif not both_pinned(core, self.hosts).contradictory:
            yield from self._pinned(work)

    def _pinned(self, work: Work) -> Expansion:
        rows, cols = sides = work.sides(self.hosts)
        are_long = _is_long(rows), _is_long(cols)
        if not any(are_long):
            yield from shape_tasks(work, self.hosts)
            return
        long, tasks = rows if are_long[0] else cols, [Task(None, stuck=True)]
        if not all(are_long) and (long.axis.ordinals or long.can_be_clustered):
            tasks = prefix_tasks(work, self.hosts, int(are_long[0]))
        methods = [
            Method([Task(Tightening(index))], _TIGHTENING_SHARE, _TIGHTENING_DELAY, proves=False)
            for index, side in enumerate(sides)
            if (side.can_be_clustered or not are_long[index]) and not self.hosts
        ]
        yield from [Race([Method(tasks), *methods])] if tasks and methods else tasks


def _is_long(side: Side) -> bool:
    """Whether it is better grouped for each partition of the other side than for each shape."""
    if side.axis.ordinals > _MANY_ORDINALS and side.counts.shape[1] <= _FEW_ACROSS:
        return True
    return not side.is_tabulated
