"""The atoms of a long side as points, once the other side's groups are fixed."""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Bools, Floats, Ints
from gapless.exact.grouping.mdl.cliques import cliques
from gapless.exact.grouping.mdl.sides import Side
from gapless.exact.grouping.mdl.stirling import leading
from gapless.exact.grouping.splitting import Pausing
from gapless.problems.grouping.mdl_criterion import row_savings

# A set that is too small loses this many nats in a climb, which thus seeks one that is not.
_BARRIER = 1e3


class Points(NamedTuple):
    """`cells` holds each atom's cases in the other side's groups and, last, its categories.

    A set's *score* is its blocks' terms less its length. Unless `has_remainders`, a block's term is
    e(n) and not ln n!. `clashes` marks the pairs of atoms that must stay apart.
    """

    cells: Floats
    clashes: Bools
    least_cases: float
    least_cell: float
    has_remainders: bool
    factorials: Floats


class Scorer:
    """Scores sets, which are lines of 0 and 1. With no `groups`, it is for the one-sided bound."""

    def __init__(self, side: Side, groups: Ints | None) -> None:
        self.side, self.atoms = side, len(side.sizes)
        clashes = np.zeros((self.atoms, self.atoms), dtype=np.bool_)
        clashes[tuple(side.axis.cannot_link.T)] = True
        self.cliques = cliques(side.axis)
        is_exact = groups is not None
        self.points = Points(
            np.column_stack([side.counts if groups is None else side.against(groups), side.sizes]),
            clashes | clashes.T,
            side.least_cases,
            side.least_cell if is_exact else 0.0,
            is_exact,
            side.factorials,
        )

    def scores(self, sets: Floats) -> Floats:
        """Minus infinity for a set that cannot be a group."""
        scores, is_feasible = self._scores(sets @ self.points.cells)
        is_feasible &= ~np.any(sets[:, self.side.axis.cannot_link].prod(2), 1)
        return np.where(is_feasible, scores, -np.inf)

    def stable_excess(self, sets: Floats, multipliers: Floats) -> Floats:
        """The scores of feasible sets less the multipliers, in a form that tells near ties apart.

        The large part adds up over atoms, so it is rounded alike in every partition.
        """
        columns, sums = self.points.cells[:, :-1], sets @ self.points.cells
        shares = columns.sum(0) / columns.sum()
        small_multipliers = multipliers - columns @ np.log(shares)
        excess: Floats = row_savings(sums[:, :-1], sums[:, -1], shares) - sets @ small_multipliers
        return excess

    def convex(self, sets: Floats) -> Floats:
        """The part of the scores that merging never raises."""
        sums = sets @ self.points.cells
        parts: Floats = leading(sums).sum(1) - leading(sums.sum(1))
        return parts

    def near_peaks(self, starts: Floats, multipliers: Floats, most: int) -> Pausing[Floats]:
        """Climb from each set by flipping atoms. Returns the peaks, and their best neighbors."""
        sets, climbing = starts.copy(), np.arange(len(starts))
        heights = self.scores(sets) - sets @ multipliers
        flipped = np.empty(sets.shape)
        while len(climbing):
            flipped[climbing] = self._flipped(sets[climbing], multipliers)
            yield 60_000 + 15 * len(climbing) * self.points.cells.size
            climbing = np.flatnonzero(flipped.max(1) > heights)
            best = flipped[climbing].argmax(1)
            heights[climbing] = flipped[climbing, best]
            sets[climbing, best] = 1 - sets[climbing, best]
        peaks = distinct(sets)
        chosen = np.argsort(-flipped[peaks].ravel(), kind="stable")[:most]
        peak, atom = np.divmod(chosen, self.atoms)
        return np.vstack([sets[peaks], np.abs(sets[peaks[peak]] - np.eye(self.atoms)[atom])])

    def _flipped(self, sets: Floats, multipliers: Floats) -> Floats:
        """The score less the multipliers, for each set with each atom flipped."""
        cells, signs = self.points.cells, 1 - 2 * sets
        sums = ((sets @ cells)[:, None] + signs[..., None] * cells).clip(0)
        scores, is_feasible = self._scores(sums)
        scores -= (sets @ multipliers)[:, None] + signs * multipliers + _BARRIER * ~is_feasible
        is_void = (sums[..., -1] == 0) | ((signs > 0) & (sets @ self.points.clashes > 0))
        return np.where(is_void, -np.inf, scores)

    def _scores(self, sums: Floats) -> tuple[Floats, Bools]:
        cells, sizes, points = sums[..., :-1], sums[..., -1], self.points
        cases = cells.sum(-1)
        terms = self.side.log_factorials(cells) if points.has_remainders else leading(cells)
        is_feasible = (cases >= points.least_cases) & (sizes > 0)
        if points.least_cell:
            is_feasible &= cells.min(-1) >= points.least_cell
        return terms.sum(-1) - self.side.group_lengths(cases, sizes), is_feasible


def distinct(sets: Floats) -> Ints:
    """Where each set first occurs."""
    bits = np.packbits(sets > 0, axis=1)
    return np.sort(np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True)[1])
