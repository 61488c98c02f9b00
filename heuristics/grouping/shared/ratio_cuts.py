"""Cuts of a line against two classes, for a built-in measure whose divisor depends on the cuts.

This is Dinkelbach's method. See docs/methods/intervals.md, "The program over intervals".
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.interval_dp import Candidates, Weigh
from gapless.heuristics.grouping.shared.objective import group_spreads, row_gains
from gapless.problems.grouping.measures import gini
from gapless.problems.grouping.solution import merge_table
from gapless.problems.grouping.traits import (
    ORDINAL,
    OVER_COL_SPREAD,
    OVER_MEAN_SPREAD,
    OVER_ROW_SPREAD,
    OVER_UNTIED_PAIRS,
)

# The test looks for values higher by this much. Otherwise the rounding in large groups with equal
# rates would outweigh all that a tiny group gains.
_MARGIN = 1e-10
# A chord over a range of roots that is as narrow as this part of them is exact.
_NARROW = 1e-11


def divides_by_spread(core: Core) -> bool:
    """Whether the divisor is a sum over the groups of the core's rows, or the root of one."""
    own = OVER_COL_SPREAD if core.flipped else OVER_ROW_SPREAD
    return bool(core.traits & (own | OVER_MEAN_SPREAD | OVER_UNTIED_PAIRS))


class RatioCuts:
    """`cut` finds the groups of the core's rows with the highest sum of any terms."""

    def __init__(self, core: Core, cut: Callable[[Weigh], Ints | None]) -> None:
        self._core, self._cut = core, cut
        ordinals, mass = core.rows.ordinals, core.rows.mass
        # The cells before each cut; the mass after it, and outside each floating set.
        self._before = np.vstack([np.zeros(2), core.p[:ordinals].cumsum(0)])
        self._after = np.append(mass[:ordinals][::-1].cumsum()[::-1], 0)
        bits = np.arange(len(mass) - ordinals)
        self._outside = (~np.arange(1 << len(bits))[:, None] >> bits & 1) @ mass[ordinals:]

    def rising(self, sign: int) -> Iterator[Ints]:
        """Groups with ever higher ratios. The root in tau-b lies above its chord over a range."""
        core, divides = self._core, divides_by_spread(self._core)
        has_root = bool(core.traits & OVER_MEAN_SPREAD)
        # The ratio for tau-b leaves out the classes' part of the divisor.
        margin = _MARGIN * math.sqrt(gini(core.cols.mass) if has_root else 1)
        best, ranges = -math.inf, [(0.0, 1.0)]
        while ranges:
            low, high = ranges.pop()
            rate = (max(best, 0) + margin) / (low + high) if divides else 0.0
            if (groups := self._cut(partial(self._excess, sign, rate))) is None:
                return
            gain, spread = (float(each.sum()) for each in self._parts(self._candidates(groups)))
            root = math.sqrt(spread)
            if (ratio := sign * gain / (root if has_root else spread)) > best:
                best = ratio
                yield groups
                ranges += [(low, high)] if ratio > 0 and divides else []
            elif has_root and sign * gain > rate * (spread + low * high):
                is_inside = low * (1 + _NARROW) < root < high * (1 - _NARROW)
                ranges += [(low, root), (root, high)] if is_inside else []

    def _excess(self, sign: int, rate: float, each: Candidates) -> Floats:
        gains, spreads = self._parts(each)
        return sign * gains - rate * spreads

    def _parts(self, each: Candidates) -> tuple[Floats, Floats]:
        """Each group's part of the gain, and of the spread or of the untied pairs."""
        core, before, mass = self._core, self._before, each.cells.sum(1)
        if core.traits & ORDINAL:
            concordant = 2 * before[each.start, 0] * each.cells[:, 1]
            discordant = 2 * before[each.start, 1] * each.cells[:, 0]
            gains = concordant - discordant
            if core.traits & OVER_UNTIED_PAIRS:
                return gains, concordant + discordant
        else:
            cells = np.ascontiguousarray(each.cells)
            gains = row_gains(core.traits, core.flipped, cells, mass, core.cols.mass)
        others = before.sum(1)[each.start] + self._after[each.end] + self._outside[each.joining]
        return gains, group_spreads(core.traits, mass, others)

    def _candidates(self, groups: Ints) -> Candidates:
        """The groups of a cut."""
        ordinals, numbers = self._core.rows.ordinals, np.arange(groups.max() + 1)
        line, floating = groups[:ordinals], groups[ordinals:]
        return Candidates(
            merge_table(self._core.p, groups, np.arange(2)),
            line.searchsorted(numbers),
            line.searchsorted(numbers, side="right"),
            (floating == numbers[:, None]) @ (1 << np.arange(len(floating))),
        )
