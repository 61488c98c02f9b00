"""What one column group can add to a grouping that beats the cutoff.

A grouping beats the cutoff when its gain exceeds the cutoff times its divisor. Both sides of that
add up over column groups, so its groups' scores have a positive sum. A score lets the group
choose the row groups that suit it best, which can only overstate its gain.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.by_shape.k_means_1d import k_means_1d_effort, k_means_1d_gain
from gapless.exact.grouping.by_shape.line_dp import Line, cut_effort, cut_line, line_for
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import LN_2, block_gain, group_spread
from gapless.problems.grouping.traits import INFORMATION, OVER_LN_2, OVER_MEAN_FREEDOM, PHI2, Traits

# With so few rows, completing a partition costs less than a sharper score.
_FEW_ROWS = 9


class Shapes(NamedTuple):
    """`width` column groups, with `fewest` to `most` row groups, of the table or its transpose."""

    width: int
    fewest: int
    most: int
    flipped: bool

    def within(self, by_shape: NDArray[Any]) -> NDArray[Any]:
        """A view of their entries in a matrix that is indexed by the table's own shapes."""
        return (by_shape.T if self.flipped else by_shape)[self.fewest : self.most + 1, self.width]


class Scorer(NamedTuple):
    """`rate` is the charge for a unit of spread or, for phi2, of the share of the cases outside it.

    Mutual information is charged for the share inside it.
    Rows are left unmerged unless `cuts_rows`. `effort` is that of one score.
    """

    rate: float
    cuts_rows: bool
    effort: int
    line: Line
    scratch: Floats


def scorer_for(core: Core, shapes: Shapes, objective: float, flag: Ints) -> Scorer:
    rate = objective
    if core.traits & PHI2:
        # The shares outside l groups add up to l - 1.
        ratio = (shapes.fewest - 1) / (shapes.width - 1)
        rate *= math.sqrt(ratio) if core.traits & OVER_MEAN_FREEDOM else min(ratio, 1)
    cuts_rows = _cuts_rows(core, shapes)
    line = line_for(core, 1, shapes.most if cuts_rows else 0, flag)
    scratch = np.empty((3 + line.best.shape[2], len(core.p) + 3))
    return Scorer(rate, cuts_rows, score_effort(core, shapes), line, scratch)


def score_effort(core: Core, shapes: Shapes) -> int:
    if not _cuts_rows(core, shapes):
        return 10 * len(core.p)
    if core.rows.ordinals or core.traits & INFORMATION:
        return cut_effort(core, 1, shapes.most)
    return k_means_1d_effort(len(core.p), shapes.most)


def _cuts_rows(core: Core, shapes: Shapes) -> bool:
    return len(core.p) > _FEW_ROWS and shapes.most <= min(len(core.p) // 2, 32)


@lean_kernel
def charge(traits: Traits, rate: float, mass: float, others: float) -> float:
    if traits & OVER_LN_2:
        return rate * LN_2 * mass
    return rate * (others if traits & PHI2 else group_spread(traits, mass, others))


@lean_kernel
def group_gain(core: Core, scorer: Scorer, mass: float) -> float:
    """The most gain of the group whose cells are in the scorer's line."""
    line, gain = scorer.line, 0.0
    if scorer.cuts_rows and not (core.rows.ordinals or core.traits & INFORMATION):
        gain = k_means_1d_gain(core, line, mass, scorer.scratch) / (
            mass if core.traits & PHI2 else 1
        )
    elif scorer.cuts_rows:
        line.col_mass[0] = mass
        cut_line(core, line)
        gain = -np.inf
        for k in range(1, line.best.shape[2]):
            gain = max(gain, line.best[-1, -1, k])
    else:
        for i in range(len(line.cells)):
            gain += block_gain(core.traits, False, line.cells[i, 0], core.rows.mass[i], mass)
    return gain


@lean_kernel
def score_groups(
    core: Core, scorer: Scorer, cells: Floats, mass: Floats, others: Floats, scores: Floats
) -> None:
    """Score each group, but for those that `scores` rules out with minus infinity."""
    for group in range(len(mass)):
        if scores[group] > -np.inf:
            for i in range(cells.shape[1]):
                scorer.line.cells[i, 0] = cells[group, i]
            charged = charge(core.traits, scorer.rate, mass[group], others[group])
            scores[group] = group_gain(core, scorer, mass[group]) - charged
