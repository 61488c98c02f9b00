"""A bound for nominal rows against two columns, under a convex measure and a least share.

Groups are labelled by rising rate. The rows with labels below a *cut* add up to a point: their
mass, and their second cell. Lowering that point onto the Lorenz curve of the rows that may be there
never lowers the sum. See docs/methods/intervals.md, "Nominal rows under constraints".
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.one_side import OneSide
from gapless.heuristics.grouping.shared.sorted_lines import by_odds, needed_cells

# The corners of all curves together. A curve with more than its part is bounded by tangents.
_MOST_CORNERS, _LEAST_TANGENTS = 240, 24
# What rounding may move a sum of cells by, as a part of all cases.
_NOISE = 2e-15
# The measure is used down to this part of a feasible group's least rate, and a secant beyond.
_SECANT = 0.9
# Sums of whole counts up to this are exact.
_MOST_WHOLE = 2**52
# It stands for an infinite slope, and keeps sums finite.
_STEEP = 1e100
# The effort of a bound: for each cut, each pair of places of two cuts, and each cut and row.
_CUT_EFFORT, _STEP_EFFORT, _ROW_EFFORT = 60_000, 40, 10


class Curve(NamedTuple):
    """The `free` rows may be on either side of a cut. It has a corner before and after each."""

    free: Ints
    mass: Floats
    second: Floats


class Relaxed(NamedTuple):
    """Arrays are by cut, from the one before all groups to the one after them."""

    bound: float
    curves: list[Curve]
    masses: Floats  # below each cut, where the bound is reached
    windows: Floats  # [cut, least or most]: the masses at which the cutoff may be beaten
    corners: Ints  # those of each curve within its window, if tangents stood in for them; or 0
    effort: int


class LorenzBound:
    """Rows are numbered by rising rate, and row i is `order[i]` of the side."""

    def __init__(self, side: OneSide) -> None:
        self.side, self.order = side, by_odds(side.cells)
        self.cells = cells = side.cells[self.order]
        self.mass = cells.sum(1)
        self.rates = cells[:, 1] / self.mass
        self.total = float(self.mass.sum())
        self.is_whole = self.total < _MOST_WHOLE and not (cells % 1).any()
        up = np.ceil if self.is_whole else np.asarray
        self.least = float(up(max(side.least_group, 2 * side.least_cell, self.mass.min())))
        smallest = np.where(cells > 0, cells, np.inf).min(0) * needed_cells(side)
        # The least that a group holds of each column.
        self.least_cells = up(np.maximum(smallest, side.least_cell))
        self._ends = [self._end(column) for column in (0, 1)]

    def _end(self, column: int) -> tuple[float, float]:
        """A share of this column that is below every feasible group's, and the secant's slope."""
        rows = slice(None, None, 1 if column else -1)
        mass, held = (
            np.append(0, each[rows].cumsum()) for each in (self.mass, self.cells[:, column])
        )
        masses = np.append(self.least, mass[mass > self.least])
        crossing = max(float(np.interp(self.least_cells[column], held, mass)), self.least)
        masses = np.append(masses, crossing)
        rate = float(
            (np.maximum(np.interp(masses, mass, held), self.least_cells[column]) / masses).min()
        )
        if rate <= 0:
            return 0.0, _STEEP
        rates = np.array([_SECANT, 1]) * min(rate, 1 - _NOISE)
        cells = np.column_stack([1 - rates, rates])[:, rows]
        outer, inner = self.side.terms(cells * self.total) / self.total
        return rates[0], (outer - inner) / (rates[1] - rates[0])

    def terms(self, mass: Floats, second: Floats) -> Floats:
        """The measure's term, extended to all points so that it stays above its tangents."""
        # Rounding may have moved a group toward the overall rate, or a pure one past its limit.
        noise, is_above = _NOISE * self.total, second / self.side.totals[1] > mass / self.total
        shifted = (second + np.where(is_above, noise, -noise)).clip(0, mass)
        second = np.where((second < -noise) | (second > mass + noise), second, shifted)
        (first_rate, first_slope), (second_rate, second_slope) = self._ends
        inside = np.minimum(np.maximum(second, second_rate * mass), (1 - first_rate) * mass)
        beyond = (second - inside) * np.where(second > inside, first_slope, -second_slope)
        terms: Floats = self.side.terms(np.array([mass - inside, inside]).T) + beyond
        return terms

    def relax(self, lowest: Ints, highest: Ints, windows: Floats, cutoff: float) -> Relaxed | None:
        """For rows whose labels lie in these ranges. None means that nothing beats the cutoff."""
        count = len(windows) - 1
        is_placed = lowest == highest
        least = np.maximum(np.bincount(lowest[is_placed], self.mass[is_placed], count), self.least)
        curves = [self._curve(lowest, highest, cut) for cut in range(count + 1)]
        # Less the groups' least masses, the cuts need only be in order.
        offsets = np.append(0, least.cumsum())
        slack = 0 if self.is_whole else _NOISE * self.total * count
        lows = np.maximum(windows[:, 0], [curve.mass[0] for curve in curves]) - offsets
        highs = np.minimum(windows[:, 1], [curve.mass[-1] for curve in curves]) - offsets
        lows = np.maximum.accumulate(lows)
        highs = np.minimum.accumulate(highs[::-1])[::-1]
        if (lows > highs + slack).any():
            return None
        highs = np.maximum(highs, lows)
        spans = np.column_stack([lows, highs]) + offsets[:, None]
        outlines = [self._outline(curves[cut], cut, count, *spans[cut]) for cut in range(count + 1)]
        # The sum is convex between these places, at which one cut or a chain of them has a corner.
        shifted = (each[0] - offset for each, offset in zip(outlines, offsets, strict=True))
        grid = np.unique(np.concatenate([lows, highs, *shifted]))
        ranges = zip(grid.searchsorted(lows), grid.searchsorted(highs, "right"), strict=True)
        places = [grid[start:stop] for start, stop in ranges]
        seconds = [
            self._floored(np.interp(at + offset, *outline[:2]), at + offset, cut, count)
            for cut, (at, offset, outline) in enumerate(zip(places, offsets, outlines, strict=True))
        ]
        steps = self._steps(places, seconds, least)
        before, after = [np.zeros(len(places[0]))], [np.zeros(len(places[-1]))]
        for forward, backward in zip(steps, reversed(steps), strict=True):
            before.append((before[-1][:, None] + forward).max(0))
            after.append((backward + after[-1]).max(1))
        if (bound := float(before[-1].max())) <= cutoff:
            return None
        after.reverse()
        masses, narrowed, at = np.empty(count + 1), np.empty((count + 1, 2)), 0
        for cut, own in enumerate(places):
            at = int((after[cut] + (steps[cut - 1][at] if cut else 0)).argmax())
            through = before[cut] + after[cut]
            kept = np.flatnonzero(through >= min(cutoff, through.max()))
            masses[cut] = own[at]
            narrowed[cut] = own[max(kept[0] - 1, 0)], own[min(kept[-1] + 1, len(own) - 1)]
        narrowed += offsets[:, None]
        if self.is_whole:
            narrowed = np.round(narrowed)
        corners = np.array([outline[2] for outline in outlines])
        effort = count * (_CUT_EFFORT + _ROW_EFFORT * len(lowest))
        effort += _STEP_EFFORT * sum(step.size for step in steps)
        return Relaxed(bound, curves, masses + offsets, narrowed, corners, effort)

    def _steps(self, places: list[Floats], seconds: list[Floats], least: Floats) -> list[Floats]:
        """For each group, its term by the places of the cuts before and after it."""
        spares = [later - earlier[:, None] for earlier, later in pairwise(places)]
        rises = [(later - earlier[:, None]).ravel() for earlier, later in pairwise(seconds)]
        sizes = [each.size for each in spares]
        spare, terms = np.concatenate(spares, axis=None), np.full(sum(sizes), -np.inf)
        fits = spare >= 0
        terms[fits] = self.terms((spare + least.repeat(sizes))[fits], np.concatenate(rises)[fits])
        parts = np.split(terms, np.cumsum(sizes[:-1]))
        return [part.reshape(each.shape) for part, each in zip(parts, spares, strict=True)]

    def _curve(self, lowest: Ints, highest: Ints, cut: int) -> Curve:
        is_below = highest < cut
        free = np.flatnonzero((lowest < cut) & ~is_below)
        points = np.concatenate([[is_below @ self.cells], self.cells[free]]).cumsum(0)
        return Curve(free, points[:, 0] + points[:, 1], points[:, 1])

    def _floored(self, second: Floats, mass: Floats, cut: int, count: int) -> Floats:
        """Each group below a cut needs some of the second column, and each above of the first."""
        lowest, most_first = self._limits(cut, count)
        return np.maximum(second, np.maximum(mass - most_first, lowest))

    def _limits(self, cut: int, count: int) -> tuple[float, float]:
        return cut * self.least_cells[1], self.side.totals[0] - (count - cut) * self.least_cells[0]

    def _outline(
        self, curve: Curve, cut: int, count: int, low: float, high: float
    ) -> tuple[Floats, Floats, int]:
        """The corners of a line on or below a curve, within a window; and `Relaxed.corners`."""
        start = max(int(curve.mass.searchsorted(low, "right")) - 1, 0)
        stop = max(int(curve.mass.searchsorted(high)), start) + 1
        mass, second = curve.mass[start:stop], curve.second[start:stop]
        rates, corners = self.rates[curve.free[start : stop - 1]], 0
        if len(rates) > 1:
            bends = np.flatnonzero(np.concatenate([[True], rates[1:] != rates[:-1], [True]]))
            mass, second, rates = mass[bends], second[bends], rates[bends[:-1]]
        if len(rates) > (most := max(_MOST_CORNERS // count, _LEAST_TANGENTS)):
            corners, (mass, second) = len(rates), _tangents(mass, second, rates, most)
        lowest, most_first = self._limits(cut, count)
        if second[0] < lowest or mass[-1] - second[-1] > most_first:
            crossings = np.interp(lowest, second, mass), np.interp(most_first, mass - second, mass)
            more = np.sort(np.concatenate([mass, crossings, [lowest + most_first]]))
            mass, second = more, np.interp(more, mass, second)
        return mass, second, corners


def _tangents(mass: Floats, second: Floats, rates: Floats, count: int) -> tuple[Floats, Floats]:
    """The corners of the line that extends only some of a convex curve's segments."""
    by_rank = np.linspace(0, len(rates) - 1, math.ceil(count / 2)).round().astype(np.int64)
    by_mass = mass.searchsorted(np.linspace(mass[0], mass[-1], count // 2 + 2)[1:-1]) - 1
    kept = np.unique(np.concatenate([by_rank, by_mass.clip(0)]))
    left, right = kept[:-1], kept[1:]
    width, rise = mass[right] - mass[left + 1], second[right] - second[left + 1]
    along = ((rates[right] * width - rise) / (rates[right] - rates[left])).clip(0, width)
    heights = np.minimum(rates[left] * along, rise - rates[right] * (width - along))
    return (
        np.concatenate([mass[:1], mass[left + 1] + along, mass[-1:]]),
        np.concatenate([second[:1], second[left + 1] + heights, second[-1:]]),
    )
