"""The lengths of one listing at many thresholds.

A count runs on one worker and is cut off by counted effort, so it repeats.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.core.incumbent import Incumbent
from gapless.core.polling import poll
from gapless.exact.entropy.collector import Collector
from gapless.exact.entropy.counting.partition import gain_efforts
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.sets.search import SetListing
from gapless.exact.entropy.tails import sets_in
from gapless.exact.entropy.trees.branches import Stars, all_caps, count_of, low_links
from gapless.exact.entropy.trees.search import TreeListing, Widening
from gapless.problems.entropy.patterns import TIE, Pattern
from gapless.problems.entropy.problem import MAX_TREE_ATTRIBUTES, Enumeration
from gapless.search.tasks import MILLISECOND, Search, Task
from gapless.search.turn import Turn

# A count ends between two turns, so they are short.
_TURN_EFFORT = 2 * MILLISECOND
# Trees begin with all pairs of attributes. A quick count does not, if they take more than this.
_MOST_PAIRS_EFFORT = 500 * MILLISECOND
# In nanoseconds, as measured: a pair beside its gain. A U-tree's caps take as much as three gains.
_PAIR_EFFORT, _GAINS_A_CAP = 150, 3
# A larger count says no more, and may be too long for JSON.
_MOST_COUNTED = 10**100


class Count(NamedTuple):
    """A listing's length. If it is not `complete`, that is a lower bound, and `most_saved` None."""

    threshold: float
    patterns: int
    singles: int
    complete: bool = False
    most_saved: float | None = None


class Counts:
    """Counts a problem's low patterns, whatever its own threshold and border are."""

    def __init__(self, problem: Enumeration, budget: Budget) -> None:
        self.problem = replace(
            problem, border=None, count_only=False, keep_patterns=False, sink=None
        )
        self._budget = budget
        self._pairs: _Pairs | None = None

    def low_attributes(self, threshold: float) -> int:
        return replace(self.problem, threshold=threshold).low_attributes

    def within(self, threshold: float, effort: float = math.inf, enough: float = math.inf) -> Count:
        """Count until the effort is spent, or more than `enough` are found."""
        problem = replace(self.problem, threshold=threshold)
        known = singles = problem.low_attributes
        if problem.most <= 1:
            return Count(threshold, singles, singles, complete=True, most_saved=0.0)
        search: Search[Enumeration] = SetListing(problem)
        if problem.kind != "set":
            if (pairs := self._pairs_for(problem, quick=effort < math.inf)) is None:
                return Count(threshold, singles, singles)
            search = listing = _SharingPairs(problem, pairs)
            # A link is a U-tree, and with its reverse a D-tree.
            known += count_of(listing.links) // (2 if problem.kind == "d-tree" else 1)
        if known > enough:
            return Count(threshold, known, singles)
        with self._budget.part(workers=1) as part:
            part.effort = _TURN_EFFORT
            counter = _Counter(problem, part, effort, enough)
            complete = counter.run(search) is not None
        found = counter.total
        if complete and found <= _MOST_COUNTED:
            return Count(threshold, found, singles, complete, counter.most_saved)
        return Count(threshold, min(max(found, known), _MOST_COUNTED), singles)

    def _pairs_for(self, problem: Enumeration, quick: bool) -> "_Pairs | None":
        """None if there are too many, or after a stop."""
        if self._pairs is None or len(self._pairs.data) < problem.low_attributes:
            if problem.low_attributes > MAX_TREE_ATTRIBUTES:
                return None
            if quick and _pairs_effort(problem) > _MOST_PAIRS_EFFORT:
                return None
            self._pairs = _Pairs(problem, self._budget)
        return None if self._budget.stopped else self._pairs


def _pairs_effort(problem: Enumeration) -> float:
    data = relevant(problem).data
    gains = 1 + _GAINS_A_CAP * (problem.kind == "u-tree")
    return len(data) * float((gains * gain_efforts(data) + _PAIR_EFFORT).sum())


class _Pairs:
    """What trees need of all pairs of low attributes, which come by falling entropy.

    So the attributes of a lower threshold are the last ones.
    """

    def __init__(self, problem: Enumeration, budget: Budget) -> None:
        self.data, self._budget = relevant(problem).data, budget
        self._links = []
        for block in low_links(self.data, math.inf, budget):
            poll()
            self._links.append(block)

    @cached_property
    def _caps(self) -> Floats:
        return all_caps(self.data, self._budget)

    def caps(self, attributes: int) -> Floats:
        return np.ascontiguousarray(self._caps[-attributes:, -attributes:])

    def links(self, attributes: int, limit: float) -> list[Stars]:
        first, found = len(self.data) - attributes, []
        for stars in self._links:
            is_low = self.data.entropies[stars.parent] + stars.excess <= limit + TIE
            kept = stars.where(is_low & (np.minimum(stars.parent, stars.children[:, 0]) >= first))
            if len(kept.parent):
                found.append(Stars(kept.children - first, kept.parent - first, kept.excess))
        return found


class _SharingPairs(TreeListing):
    """Scores no pair again for each threshold. It is for one worker in this process."""

    def __init__(self, problem: Enumeration, pairs: _Pairs) -> None:
        super().__init__(problem)
        self._pairs, self.links = pairs, pairs.links(problem.low_attributes, problem.limit)

    def _links(self, budget: Budget) -> tuple[list[Stars], int]:
        return self.links, 0  # There is no other worker's order to compare with.

    def _widen(self, node: Widening, level: list[Stars], turn: Turn) -> list[Task]:
        turn.shared("caps", (), lambda: self._pairs.caps(self.problem.low_attributes))
        return super()._widen(node, level, turn)


class _Counter(Collector):
    """Stops its search between two turns, which does not depend on the clock."""

    def __init__(self, problem: Enumeration, budget: Budget, effort: float, enough: float) -> None:
        super().__init__(problem, Incumbent(problem), budget)
        self._effort, self._enough = effort, enough

    @property
    def total(self) -> int:
        return (self._counts + sets_in(self._tails, self.problem.most)).total()

    @property
    def most_saved(self) -> float:
        return -self._best_few[0].minus_saved

    def flush(self) -> None:
        poll()
        has_enough = self._enough < math.inf and self.total > self._enough
        if has_enough or self.best.effort > self._effort:
            self.budget.stop("time")

    def _offer(self, low: Pattern) -> None:
        """The largest pattern is not wanted, and would be scored again."""
