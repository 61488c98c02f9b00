"""Lagrange multipliers for the atoms of a long nominal side, by column generation.

With any multipliers, k groups score at most the multipliers' sum plus k times the highest excess of
a set. The best ones solve the dual of the set-partitioning relaxation. These minimize a softmax
form of it, which leaves fewer sets near the top than a vertex of that dual does.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.exact.grouping.by_shape.multipliers import newton_step
from gapless.exact.grouping.mdl.points import Scorer, distinct
from gapless.exact.grouping.mdl.posing import Work
from gapless.exact.grouping.mdl.pricing import Pricing
from gapless.exact.grouping.splitting import Pausing

# All were tuned on the shared tables, and on generated ones with 2 to 4 columns.
# The pool keeps so many sets, and a round adds so many neighbors of its climbs' peaks.
_POOL, _NEIGHBORS = 3000, 600
# It climbs from this many more single atoms than there are groups.
_LONE_STARTS = 6
_NEWTON_STEPS, _MOST_ROUNDS = 4, 60
# The temperature is a part of the gap for each group. That part starts at the first, and falls by
# the second once climbs and steps gain little. Below the third, the multipliers are final.
_WARM, _COOLING, _COLD = 0.3, 0.6, 0.02
# A Newton step moves no multiplier by more nats than a radius, which widens after a good round.
_FIRST_RADIUS, _WIDENING = 2.0, 2.0
# The steps of a round gain little if they leave this part of the gap, and not for the radius.
_STALLED = 0.9
# Listing settles a gap of this many nats sooner than better multipliers would.
SMALL_GAP = 0.2
# Pricing shows that the pool was good enough if it widens the gap by less than this factor.
_CLOSE_ENOUGH = 1.1
_EPSILON = float(np.finfo(float).eps)


class Dual(NamedTuple):
    """Multipliers that were fitted for so many `groups`."""

    groups: int
    multipliers: Floats


class Master:
    """A pool of sets, and the multipliers that are fitted to it.

    `fixed` is what a grouping has beside its sets' scores, by the number of groups.
    """

    def __init__(self, work: Work, scorer: Scorer, fixed: Floats, dual: Dual | None) -> None:
        self.work, self.scorer, self.fixed = work, scorer, fixed
        self.pool, self.scores = np.empty((0, scorer.atoms)), np.empty(0)
        self.random = np.random.default_rng(0)
        known = self._known_sets()
        self.groups, self.multipliers = dual or (len(known), self._first_multipliers(known))
        self.starts = known
        self._add(np.vstack([known, np.eye(scorer.atoms)]))

    @property
    def rounding(self) -> float:
        """That of an excess. The dolls build on each other, so theirs adds up."""
        own = _EPSILON * self.scorer.atoms * float(np.abs(self.multipliers).sum())
        return (self.scorer.atoms + 2) * (self.work.problem.rounding + own)

    @property
    def dual(self) -> Dual:
        return Dual(self.groups, self.multipliers)

    def sums(self, excess: float) -> Floats:
        """Bounds on the sum of the scores, by the number of groups, if no excess is higher."""
        counts = np.arange(len(self.fixed)).clip(1)
        sums: Floats = self.multipliers.sum() + counts * (excess + self.rounding)
        return sums

    def bounds(self, excess: float) -> Floats:
        return self.fixed + self.sums(excess)

    def minimize(self, groups: int) -> Pausing[tuple[float, Pricing]]:
        """Fit the multipliers for so many groups. Returns the highest excess, and its search."""
        self.groups, warmth, radius, center = groups, _WARM, _FIRST_RADIUS, self.multipliers
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            before = self._highest()
            alone = self.random.permutation(np.eye(self.scorer.atoms))[: groups + _LONE_STARTS]
            starts = np.vstack([self.starts, alone, self._likely(2 * groups)])
            self._add((yield from self.scorer.near_peaks(starts, self.multipliers, _NEIGHBORS)))
            gap, central = self._gap(), self._gap(center)
            is_complete = self._highest() <= before + warmth * gap / groups
            if gap > central and not is_complete:
                # The pool misled. Take a shorter step from the last good multipliers.
                self.multipliers, gap, radius = center, central, radius / 2
            elif center is not self.multipliers:
                center, radius = self.multipliers, min(radius * _WIDENING, abs(gap) + _FIRST_RADIUS)
            if gap <= 0 or not rounds_left or (is_complete and (gap < SMALL_GAP or warmth < _COLD)):
                pricing = Pricing(self.scorer, self.multipliers, groups)
                excess, sets = yield from pricing.best(self._highest())
                self._add(sets)
                if not rounds_left or self._gap() <= max(0, _CLOSE_ENOUGH * gap):
                    break
                self.starts = np.vstack([self.starts, sets[-1:]])
            elif is_complete and central - gap < min((1 - _STALLED) * central, radius / 2):
                warmth *= _COOLING
            temperature = warmth * max(self._gap(), SMALL_GAP) / groups
            yield from self._descend(min(temperature, radius), radius)
        return excess, pricing

    def _excess(self) -> Floats:
        return self.scores - self.pool @ self.multipliers

    def _highest(self) -> float:
        """The pool's highest excess. An empty pool has one that would close the gap."""
        if len(self.pool):
            return float(self._excess().max())
        return float(self.work.cutoff_or_least - self.bounds(0)[self.groups]) / self.groups - 1

    def _gap(self, others: Floats | None = None) -> float:
        """How far the pool's bound is above the cutoff, with these multipliers or with `others`."""
        gap = float(self.bounds(self._highest())[self.groups]) - self.work.cutoff_or_least
        if others is None or not len(self.pool):
            return gap
        rise = (self.scores - self.pool @ others).max() - self._highest()
        return gap + float(others.sum() - self.multipliers.sum() + self.groups * rise)

    def _likely(self, count: int) -> Floats:
        """Some of the pool's best sets, to climb from."""
        best = np.argsort(-self._excess(), kind="stable")[:_NEIGHBORS]
        sets: Floats = self.pool[self.random.permutation(best)[:count]]
        return sets

    def _add(self, sets: Floats) -> None:
        pool = np.vstack([self.pool, sets])
        scores = np.append(self.scores, self.scorer.scores(sets))
        kept = distinct(pool)
        kept = kept[scores[kept] > -np.inf]
        kept = kept[np.argsort(pool[kept] @ self.multipliers - scores[kept], kind="stable")[:_POOL]]
        self.pool, self.scores = pool[kept], scores[kept]

    def _descend(self, temperature: float, radius: float) -> Pausing[None]:
        # In the relaxation, each atom is in one of the groups. The scale evens the curvature.
        scale = self.groups**0.5
        centered = scale * (self.pool - 1 / self.groups)
        for _ in range(_NEWTON_STEPS):
            step = temperature * scale * newton_step(centered, self._excess() / temperature)
            self.multipliers = self.multipliers + step * radius / max(radius, np.abs(step).max())
            yield 100_000 + centered.size * (5 + self.scorer.atoms // 20)
            if self._gap() < -SMALL_GAP:
                return

    def _known_sets(self) -> Floats:
        """The side's groups in the best solution."""
        core, groups = self.scorer.side.core, np.zeros(self.scorer.atoms, dtype=np.int64)
        if (solution := self.work.turn.solution) is not None:
            groups[core.rows.atom_of] = solution[core.flipped]
        sets: Floats = (np.unique(groups)[:, None] == groups).astype(float)
        return sets

    def _first_multipliers(self, known: Floats) -> Floats:
        """Each atom's convex part, less an even share of what its known group loses by merging."""
        alone = self.scorer.convex(np.eye(self.scorer.atoms))
        losses = known @ alone - self.scorer.convex(known)
        multipliers: Floats = alone - losses / known.sum(1) @ known
        return multipliers
