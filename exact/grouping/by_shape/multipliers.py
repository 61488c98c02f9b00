"""Lagrange multipliers for the columns, which leave few groups with a high score.

A partition holds each column once, so taking its columns' multipliers off each group's score lowers
the sum of every partition alike. Any multipliers are therefore valid. The best ones solve the dual
of the set-partitioning relaxation. These minimize a smooth form of it, over sets that hill climbing
generates. See docs/methods/grouping.md, under "Multipliers for peeling".
"""

import numpy as np

from gapless.core.data import Floats
from gapless.exact.grouping.by_shape.group_scores import Scorer, score_groups
from gapless.heuristics.grouping.shared.atoms import Core

# All were tuned on noise and on the shared tables.
# The softmax's temperature, as a part of the scorer's rate.
_TEMPERATURE = 0.02
# A round adds the peaks of so many climbs to the pool, and so many of their neighbors.
_CLIMBS, _NEW_SETS = 64, 256
# The rounds end once so many in a row have found no set above the pool's best.
_QUIET_ROUNDS, _MOST_ROUNDS = 2, 20
_NEWTON_STEPS = 3
# It keeps a step finite where the pool does not yet pin a multiplier.
_RIDGE = 0.05
_STEP_LENGTHS = 0.5 ** np.arange(8)
# Fitted to timings: the effort of a round, and its part that grows with the squared atoms.
_ROUND_EFFORT, _PAIR_EFFORT = 700_000, 1500


def multipliers_for(core: Core, scorer: Scorer, gram: Floats, width: int) -> tuple[Floats, int]:
    """The multipliers for partitions into `width` groups, and the effort."""
    atoms, random, temperature = len(gram), np.random.default_rng(0), _TEMPERATURE * scorer.rate
    hashing = random.integers(1 << 40, size=atoms).astype(float)
    multipliers, pool, scores = np.zeros(atoms), np.zeros((0, atoms)), np.zeros(0)
    rounds = quiet = 0
    while quiet < _QUIET_ROUNDS and rounds < _MOST_ROUNDS:
        starts = (random.random((_CLIMBS, atoms)) < 1 / width).astype(np.float64)
        sets = np.vstack([pool, _near_peaks(core, scorer.rate, gram, multipliers, starts, hashing)])
        _, first = np.unique(sets @ hashing, return_index=True)
        new = sets[first[first >= len(pool)]]
        mass, new_scores = new @ core.cols.mass, np.zeros(len(new))
        score_groups(core, scorer, new @ core.p.T, mass, 1 - mass, new_scores)
        # A set with which no row groups are feasible scores minus infinity.
        new, new_scores = new[new_scores > -np.inf], new_scores[new_scores > -np.inf]
        best = (scores - pool @ multipliers).max(initial=-np.inf)
        rounds, quiet = (
            rounds + 1,
            0 if (new_scores - new @ multipliers > best).any() else quiet + 1,
        )
        pool, scores = np.vstack([pool, new]), np.concatenate([scores, new_scores])
        for _ in range(_NEWTON_STEPS if len(pool) else 0):
            # In the relaxation, each column is in one of `width` groups.
            excess = pool - 1 / width
            step = newton_step(excess, (scores - excess @ multipliers) / temperature)
            multipliers = multipliers + temperature * step
    effort = rounds * (_ROUND_EFFORT + _PAIR_EFFORT * atoms**2) + len(pool) * scorer.effort
    # A multiplier that is no number would fail every comparison, and so rule out everything.
    return np.where(np.isfinite(multipliers), multipliers, 0.0), effort


def _near_peaks(
    core: Core, rate: float, gram: Floats, multipliers: Floats, sets: Floats, hashing: Floats
) -> Floats:
    """Climb from each set by flipping one atom at a time. Returns the peaks' best neighbors too."""
    climbs, heights = np.arange(len(sets)), np.full(len(sets), -np.inf)
    for _ in range(len(gram)):
        flipped = _flipped_scores(core, rate, gram, multipliers, sets)
        best = flipped.argmax(1)
        if not (rises := flipped[climbs, best] > heights).any():
            break
        heights[rises] = flipped[rises, best[rises]]
        sets[rises, best[rises]] = 1 - sets[rises, best[rises]]
    sets = sets[heights > -np.inf]
    peaks = sets[np.unique(sets @ hashing, return_index=True)[1]]
    flipped = _flipped_scores(core, rate, gram, multipliers, peaks).ravel()
    chosen = np.argsort(-flipped, kind="stable")[:_NEW_SETS]
    peak, atom = np.divmod(chosen[flipped[chosen] > -np.inf], len(gram))
    return np.vstack([peaks, np.abs(peaks[peak] - np.eye(len(gram))[atom])])


def _flipped_scores(
    core: Core, rate: float, gram: Floats, multipliers: Floats, sets: Floats
) -> Floats:
    """The score of each set with each atom flipped, with the rows unmerged."""
    mass, signs, pulls = core.cols.mass, 1 - 2 * sets, sets @ gram
    # Where a share is this small, rounding decides whether the set is empty.
    least = max(core.min_col_share, mass.min() / 2, 1e-9)
    forms = (pulls * sets).sum(1)[:, None] + 2 * signs * pulls + gram.diagonal()
    shares = (sets @ mass)[:, None] + signs * mass
    scores = forms / np.maximum(shares, least) - rate * (1 - shares)
    scores -= (sets @ multipliers)[:, None] + signs * multipliers
    return np.where((shares < least) | (shares > 1 - least), -np.inf, scores)


def newton_step(excess: Floats, reduced: Floats) -> Floats:
    """A step that lowers log sum exp(reduced - excess @ step)."""
    weights = np.exp(reduced - reduced.max())
    weights /= weights.sum()
    mean = weights @ excess
    hessian = (excess.T * weights) @ excess - np.outer(mean, mean) + _RIDGE * np.eye(len(mean))
    step = np.linalg.solve(hessian, mean)
    tried = reduced - np.outer(_STEP_LENGTHS, excess @ step)
    tops = tried.max(1)
    sums = tops + np.log(np.exp(tried - tops[:, None]).sum(1))
    best: Floats = step * _STEP_LENGTHS[sums.argmin()]
    return best
