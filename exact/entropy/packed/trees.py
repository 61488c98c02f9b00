"""Finds the branches that fit into a low U-tree, by a series of scans.

Each scan tightens the bounds for the next. They share those, and the branches, as facts.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.exact.entropy.counting.partition import GAINS_A_PUSH, gain_efforts, new_partition
from gapless.exact.entropy.packed.branches import limits_for, new_scan, scan_branches
from gapless.exact.entropy.packed.cells import bit_columns, new_cells
from gapless.exact.entropy.packed.overlaps import pair_overlaps
from gapless.exact.entropy.packed.reach import Reach, tightened
from gapless.exact.entropy.packed.subtrees import Subtree, enter, left_over, whole_tree
from gapless.exact.entropy.tasks import OUT_OF_EFFORT
from gapless.exact.entropy.trees.branches import Stars, low_stars
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.patterns import TIE
from gapless.search.turn import Turn

# In nanoseconds, as measured: a pair of attributes, for each size in the dynamic program.
_PAIR_EFFORT = 10


class Series(NamedTuple):
    """The scans of one round, for the trees in which no node has more children than `widest`."""

    round_number: int
    widest: int


class Step(NamedTuple):
    width: int
    # Whether it keeps the branches, or only the bounds that they give.
    lists: bool


class Scanner:
    """For attributes by falling entropy. Its columns, and so its `Reach`, run the other way."""

    def __init__(self, data: Attributes, links: list[Stars], size: int) -> None:
        self._data, self._size = data, size
        self._rising = data.select(np.arange(len(data))[::-1])
        self._columns = bit_columns(self._rising)
        self._pairs = pair_overlaps(new_cells(self._rising, self._columns, 1))
        self._scoring_effort = GAINS_A_PUSH * float(gain_efforts(data).mean())
        # H(parent | child).
        self._given = np.full((len(data), len(data)), math.inf)
        for children, parents, excess in links:
            difference = data.entropies[parents] - data.entropies[children[:, 0]]
            self._given[::-1, ::-1][parents, children[:, 0]] = excess + difference

    def steps(self, series: Series) -> list[Step]:
        """A wide branch leaves few nodes outside it, so the narrow ones' bounds must come first.

        Those are too many to list until all widths have bounds. If two of them fit beside a third,
        one can be on another, and a second scan gains from the first.
        """
        widths = range(2, series.widest + 1)
        narrow = [width for width in widths if 2 * width < self._size]
        bounding = [*narrow, *(width for width in narrow if 3 * width < self._size)]
        listing = [*widths[len(narrow) :], *reversed(narrow)]
        return [Step(each, False) for each in bounding] + [Step(each, True) for each in listing]

    def tighten(
        self, series: Series, step: int, hanging: Floats, cutoff: float, turn: Turn
    ) -> None:
        """Learn the bounds that the scans before this step have led to."""
        if step:
            known = Reach(*turn.known["reach", series, step - 1])
        else:
            around = np.maximum(hanging[::-1], 0)
            known = Reach(self._rising.entropies[:, None] + around, around)
        scanned = {
            each.width: Reach(*turn.known["least", series, place])
            for place, each in enumerate(self.steps(series)[:step])
        }
        reach = tightened(known, self._given, scanned, series.widest, cutoff)
        turn.learn(("reach", series, step), np.array(reach))
        turn.spend(_PAIR_EFFORT * self._size * self._given.size)

    def scan(
        self, series: Series, step: int, cutoff: float, part: Subtree | None, turn: Turn
    ) -> list[Subtree]:
        """Work on a subtree of a step, or on all of it, and return what is left."""
        (width, lists), data = self.steps(series)[step], self._data
        reach, part = Reach(*turn.known["reach", series, step]), part or whole_tree(len(data))
        limits = turn.shared(
            "limits", (series, step, cutoff), lambda: limits_for(width, reach, self._pairs, cutoff)
        )
        cells = turn.own(
            "cells", (), lambda: new_cells(self._rising, self._columns, self._size - 1)
        )
        walk, packing = enter(part, cells)
        scan = new_scan(limits, cells, walk, self._scoring_effort if lists else None)
        effort = np.array([turn.effort - packing])
        outcome = scan_branches(cells, walk, limits, scan, effort, turn.budget.flag)
        turn.spend(turn.effort - float(effort[0]))
        turn.learn(("least", series, step), np.array([scan.below, scan.around]))
        if len(found := len(data) - 1 - scan.listed[: scan.filled[0]]):
            partition = turn.own("partition", (), lambda: new_partition(data))
            blocks = low_stars(data, partition, found[:, :-1], found[:, -1], cutoff, turn.budget)
            turn.learn(("listed", series, width, part.path, part.start), list(blocks))
        return left_over(walk, cells, turn.pieces) if outcome == OUT_OF_EFFORT else []

    def outcome(
        self, series: Series, links: list[Stars], cutoff: float, turn: Turn
    ) -> tuple[list[list[Stars]], Floats]:
        """A finished series' branches by width, and the least that nodes add below each one."""
        below, around = turn.known["reach", series, len(self.steps(series))][:, ::-1]
        entropies, levels = self._data.entropies, [list[Stars]() for _ in range(series.widest)]
        hanging = below - entropies[:, None]
        for stars in links:
            outside = hanging[stars.children[:, 0], :-1] + around[stars.parent, -2::-1]
            least = entropies[stars.parent] + stars.excess + outside.min(axis=1)
            levels[0].append(stars.where(least <= cutoff + TIE))
        keys = (key for key in turn.known if isinstance(key, tuple))
        for key in sorted(key for key in keys if key[:2] == ("listed", series)):
            levels[key[2] - 1] += turn.known[key]
        return levels, hanging
