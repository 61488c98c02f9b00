"""The ranges of shapes that the crossed search takes one at a time, and their spectral bounds."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from gapless.core.data import Floats
from gapless.exact.grouping.crossed.layout import Goal
from gapless.heuristics.grouping.shared.objective import value_of
from gapless.heuristics.grouping.shared.posing import axes_of
from gapless.heuristics.grouping.shared.shape_bounds import most_bits, most_phi2
from gapless.problems.grouping.crossed import CrossedProblem
from gapless.problems.grouping.measures import standardized_residuals
from gapless.problems.grouping.traits import (
    INFORMATION,
    OVER_COL_SPREAD,
    OVER_LN_2,
    OVER_MEAN_FREEDOM,
    Traits,
)

_MOST_PAIR_VISITS = 10**8


class Spectrum:
    """The spectral bound for ranges of shapes. `peak` holds for all of them."""

    def __init__(self, traits: Traits, p: Floats) -> None:
        self.traits = traits
        self.sums = most_phi2(standardized_residuals(p))
        self.peak = 1.0 if traits & INFORMATION else value_of(traits, float(self.sums[0]))
        if traits & OVER_LN_2:
            self.peak = float(most_bits(self.sums)[-1])

    def upper_bound(self, goal: Goal) -> float:
        """The highest value of any table that the goal asks for."""
        if self.traits & OVER_COL_SPREAD:
            return self.peak
        if self.traits & OVER_LN_2:
            return float(most_bits(self.sums[: min(goal.most_rows, goal.cols) - 1])[-1])
        # Once the rows outnumber the columns, more of them cannot help.
        enough = min(goal.most_rows, max(goal.fewest_rows, goal.cols))
        rows = np.arange(goal.fewest_rows, enough + 1)
        rank = np.minimum(rows, goal.cols) - 1
        norm = np.sqrt((rows - 1) * (goal.cols - 1)) if self.traits & OVER_MEAN_FREEDOM else rank
        objectives = self.sums[np.minimum(rank, len(self.sums)) - 1] / norm
        return value_of(self.traits, float(objectives.max()))


def goals_of(problem: CrossedProblem, singles: bool) -> Iterator[Goal]:
    """Ranges of shapes. Only Tschuprow's t needs several, as it keeps falling with the rows."""
    target = axes_of(problem)[-1]
    fewest = max(problem.shape.fewest, _fewest_crossed_rows(problem) if singles else 2)
    while fewest <= problem.most_rows:
        most = problem.most_rows
        if problem.measure.traits & OVER_MEAN_FREEDOM:
            most = min(most, fewest + fewest // 2)
        yield from (Goal(fewest, most, n, singles) for n in range(target.fewest, target.most + 1))
        fewest = most + 1


def _fewest_crossed_rows(problem: CrossedProblem) -> int:
    """Any table with fewer rows is also the split of one predictor alone.

    Two split predictors make four rows, unless some pair of their values has no cases.
    """
    if len(problem.sides) ** 2 * len(problem.counts) > _MOST_PAIR_VISITS:
        return 3
    for first, second in combinations(problem.cells, 2):
        width = second.max() + 1
        pairs = (first.max() + 1) * width
        if pairs > len(first) or np.count_nonzero(np.bincount(first * width + second)) < pairs:
            return 3
    return 4
