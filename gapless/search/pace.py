"""How long turns are, and how many are under way. It all follows from counted effort."""

import math
from typing import Any

from gapless.core.budget import Budget
from gapless.search.executors import Executor, Threads, parallel_executor
from gapless.search.open_tasks import Route
from gapless.search.tasks import MILLISECOND, Search

# The window holds this many turns for each worker, so that a slow turn does not idle the others.
DEPTH = 4
# A full window is at most this part of all the effort so far. That bounds the work that is done on
# a stale cutoff, and the time that workers idle at the end.
_WINDOW_SHARE = 1 / 16
# Longer turns would save next to nothing, and a stop loses those that are under way.
_LONGEST_TURN = 100 * MILLISECOND
# A search that starts its threads early has turns of this part of its effort, up to the usual ones.
_EARLY_SHARE = 1 / 8
# Among rivals, a turn is at most this part of what its method has had.
_RIVAL_SHARE = 1 / 4
# Before a cluster is asked for its size, work is split as for so many workers.
_LIKELY_CLUSTER = 16


class Pace:
    def __init__(self, search: Search[Any], budget: Budget) -> None:
        # What takes over from the coordinator's own thread if the search lasts.
        self.parallel = parallel_executor(search, budget)
        # A run that goes on from a checkpoint begins with short turns again, as it may be short.
        self.spent = self.spent_earlier = 0.0
        self._first, self._fixed = search.first_effort, budget.effort
        self._early = search.thread_warm_up if self.parallel is Threads else None
        self._has_cluster = budget.cluster is not None

    @property
    def total(self) -> float:
        return self.spent_earlier + self.spent

    @property
    def is_warm(self) -> bool:
        """Whether other workers are worth their start. An easy instance ends before that."""
        if self.parallel is None:
            return False
        return bool(self._fixed) or self.total >= (self._early or self.parallel.warm_up)

    def effort(self, executor: Executor, window: int) -> int:
        """The length of a turn, which grows with the run."""
        least: float = max(self._first, executor.least_effort)
        if self._early:
            least = min(least, max(self._early, _EARLY_SHARE * self.spent))
        grown = min(_WINDOW_SHARE * self.spent / window, _LONGEST_TURN)
        return self._fixed or int(max(least, grown))

    def among_rivals(self, effort: int, executor: Executor, route: Route) -> int:
        """A young race has short turns, or a long run would give each loser a long one."""
        least = max(self._first, executor.least_effort)
        for race, method in route:
            if sum(each.proves for each in race.methods) > 1 and not self._fixed:
                effort = min(effort, int(max(least, _RIVAL_SHARE * method.clock * method.share)))
        return effort

    def catching_up(self, effort: int, workers: int, route: Route) -> int:
        """A method with one task has one order in a window. A long turn then makes up its share.

        It can last as long as the window does. Among many workers it starts late, and gets half.
        """
        lags = ((race.clock - method.clock) * method.share for race, method in route)
        longest = DEPTH if workers <= DEPTH else DEPTH // 2
        return int(min(max(effort, *lags, 0), longest * effort))

    def pieces(self, others: int, workers: int) -> int:
        """Enough to fill the window, if each of a method's tasks and orders hands back as many."""
        if self.parallel is None and not self._fixed:
            return 1
        if self._has_cluster and not self.is_warm:
            workers = _LIKELY_CLUSTER
        return max(2, math.ceil(DEPTH * workers / others))
