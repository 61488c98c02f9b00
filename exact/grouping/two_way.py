"""What every task of a two-way search is handed, beside its turn."""

import math
from functools import cached_property

from gapless.core.data import Floats
from gapless.exact.grouping.partitions import partition_counts
from gapless.exact.grouping.splitting import StoppedError
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import value_of
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import shape_divisors, spectral_bounds
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import OVER_LN_2
from gapless.search.turn import Turn

_OFFER_EFFORT = 60_000


class TwoWay:
    """A problem and its matrices by shape. A solution above `enough` ends the search."""

    def __init__(self, problem: GroupingProblem, seed: int, enough: float = math.inf) -> None:
        self.problem, self.seed, self.enough = problem, seed, enough
        self.core = core_of(problem)

    def side(self, flipped: bool) -> Core:
        return self._transposed if flipped else self.core

    def bound(self, upper_bounds: Floats) -> float:
        """The highest of these objectives, as a value of the measure."""
        highest = float(upper_bounds.max(initial=-math.inf))
        return value_of(self.core.traits, highest) if highest >= 0 else -math.inf

    def offer(self, solution: Grouping, turn: Turn) -> None:
        turn.offer(solution)
        turn.spend(_OFFER_EFFORT + 3 * self.problem.size)
        if self.has_enough(turn):
            raise StoppedError

    def has_enough(self, turn: Turn) -> bool:
        return turn.cutoff is not None and turn.cutoff > self.enough

    @cached_property
    def highest(self) -> float:
        """The bound on the whole problem."""
        return self.bound(self.upper_bounds)

    @cached_property
    def upper_bounds(self) -> Floats:
        return spectral_bounds(self.core)

    @cached_property
    def lists_rows(self) -> bool:
        """Whether the search for information lists the rows, which have fewer partitions."""
        if not self.core.traits & OVER_LN_2:
            return False
        axes = self.core.rows, self.core.cols
        rows, cols = (partition_counts(axis)[: axis.most + 1].sum() for axis in axes)
        return bool(rows < cols)

    @cached_property
    def divisors(self) -> Floats:
        return shape_divisors(self.core)

    @cached_property
    def _transposed(self) -> Core:
        return self.core.transposed()
