"""Linear bounds on a set's score, each for the sets whose profile lies in one box.

A profile is a chain of binomial shares: that of the categories among categories and cases, and then
each column's among the columns from it on. See "Boxes" in docs/methods/mdl.md.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.data import Bools, Floats
from gapless.exact.grouping.mdl.points import Scorer

# By Ramanujan's bound, s(n) is at most half the log of pi (2 n + this).
_SHIFT = 0.41


class Boxes(NamedTuple):
    """Each box spans `width` from its `low` corner, in angles whose squared sines are the shares.

    The remainders' tangents touch at the counts in `touching`.
    """

    low: Floats
    width: Floats
    touching: Floats

    def only(self, is_kept: Bools | slice) -> "Boxes":
        return Boxes(self.low[is_kept], self.width, self.touching[is_kept])

    def halved(self) -> "Boxes":
        step = np.where(np.arange(len(self.width)) == self.width.argmax(), self.width / 2, 0)
        low, touching = np.vstack([self.low, self.low + step]), np.tile(self.touching, (2, 1))
        return Boxes(low, self.width - step, touching)


class Lines(NamedTuple):
    """In each box, a set's score less multipliers is at most `base` plus its atoms' `gains`.

    `errors` is the part of the gains that a smaller box would not have.
    """

    base: Floats
    gains: Floats
    errors: Floats

    @property
    def highest(self) -> Floats:
        sums: Floats = self.base + self.gains.clip(0).sum(1)
        return sums


def whole_box(cells: Floats) -> Boxes:
    """`cells` are those of `Points`."""
    columns = cells[:, :-1].sum(0)
    low = np.zeros(len(columns))
    low[0] = math.asin(math.sqrt(0.5 / (columns.sum() + 1)))
    return Boxes(low[None], math.pi / 2 - low, columns[None] / 2)


def lines_of(boxes: Boxes, scorer: Scorer, multipliers: Floats) -> tuple[Boxes, Lines]:
    """The bounds, and the boxes with tangents that suit them better."""
    cells = scorer.points.cells
    columns = cells[:, :-1]
    chain = np.column_stack([cells[:, -1], columns])
    hits, misses = chain[:, :-1], chain[:, :0:-1].cumsum(1)[:, ::-1]
    middle = boxes.low + boxes.width / 2
    ends = (_divergence(end, middle) for end in (boxes.low, boxes.low + boxes.width))
    divergence = np.maximum(*ends)
    log_hit, log_miss = 2 * np.log(np.sin(middle)), 2 * np.log(np.cos(middle))
    errors = divergence @ (hits + misses).T
    gains = log_hit @ hits.T + log_miss @ misses.T + errors - multipliers
    # The first share counts half a category less.
    convex = Lines(-(log_hit[:, 0] + divergence[:, 0]) / 2, gains, errors)
    touching, best = boxes.touching, _with_tangents(convex, scorer, boxes.touching)
    taken = (best.gains > 0) @ columns
    for trial in (taken, np.sqrt((taken + 1) * (touching + 1)) - 1):
        lines = _with_tangents(convex, scorer, trial)
        is_better = (lines.highest < best.highest)[:, None]
        touching = np.where(is_better, trial, touching)
        base = np.where(is_better[:, 0], lines.base, best.base)
        best = Lines(base, np.where(is_better, lines.gains, best.gains), errors)
    return boxes._replace(touching=touching), best


def _with_tangents(convex: Lines, scorer: Scorer, touching: Floats) -> Lines:
    """Add the remainders, and relax the constraints with a Lagrange multiplier each."""
    points, shifted = scorer.points, 2 * touching + _SHIFT
    columns = points.cells[:, :-1]
    base = convex.base + (np.log(math.pi * shifted) / 2 - touching / shifted).sum(1)
    gains = convex.gains + (1 / shifted) @ columns.T
    limits = [(column, points.least_cell) for column in columns.T]
    for loads, least in [(columns.sum(1), points.least_cases), *limits]:
        if least:
            price = _price(gains, loads, least)
            base, gains = base - price * least, gains + np.outer(price, loads)
    for clique in scorer.cliques:
        second = np.sort(gains[:, clique])[:, -2].clip(0)
        gains[:, clique] -= second[:, None]
        base += second
    return Lines(base, gains, convex.errors)


def _price(gains: Floats, loads: Floats, least: float) -> Floats:
    """The least reward for each unit of load, at which the atoms that gain bring enough of it."""
    ratios = -gains[:, loads > 0] / loads[loads > 0]
    order = ratios.argsort(1)
    last = (loads[loads > 0][order].cumsum(1) < least).sum(1).clip(max=order.shape[1] - 1)
    boxes = np.arange(len(gains))
    prices: Floats = ratios[boxes, order[boxes, last]].clip(0)
    return prices


def _divergence(angles: Floats, middle: Floats) -> Floats:
    """The Kullback-Leibler divergence between the shares of two angles."""
    divergence = np.zeros(angles.shape)
    for function in (np.sin, np.cos):
        share = function(angles) ** 2
        divergence += share * np.log(np.where(share > 0, share, 1) / function(middle) ** 2)
    return divergence
