"""Lists the column partitions whose scores have a positive sum, without a table of subsets.

Groups are peeled off in order of falling score. If the last m groups must exceed a cutoff together,
the next one scores at least an m-th of it. With the rows unmerged that is a quadratic inequality,
whose few solutions Fincke-Pohst enumeration finds. It is derived in docs/methods/grouping.md,
under "The inequality for peeling".
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.by_shape.completion import BATCH, Completion, Part, Partitions
from gapless.exact.grouping.by_shape.fincke_pohst import (
    Enumeration,
    enumeration_for,
    factorize,
    follow,
    next_subset,
)
from gapless.exact.grouping.by_shape.group_scores import Scorer, charge, group_gain
from gapless.exact.grouping.by_shape.multipliers import multipliers_for
from gapless.exact.grouping.splitting import pieces, spend
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.problems.grouping.traits import INFORMATION, PHI2
from gapless.search.tasks import MILLISECOND

# Room for rounding in sums of shares.
_ROUNDING = 1e-13
# The cache of gains has at most 2^21 slots, or 32 MB. A key holds the most row groups that the gain
# may use, and then the set, if that fits in a word.
_MOST_CACHE_BITS = 21
_MOST_KEY_BITS = 56
# With fewer groups, a set seldom turns up twice.
_FEWEST_CACHED_GROUPS = 4
# Effort may not depend on what a worker's cache holds. So each node has a copy of so many slots,
# as its ancestors left them, and a miss in those is charged for all the others.
_SAMPLED_SLOTS = 512
# Fibonacci hashing, by 2^32 over the golden ratio, makes the first slots a fair sample.
_SCATTER = 2_654_435_769
_START_EFFORT = 60_000
# Multipliers pay for so many atoms, and if a listing without them outlasts a trial of this effort.
PRICED_ATOMS = range(13, 101)
TRIAL_EFFORT = 3 * MILLISECOND


class _Peeling(NamedTuple):
    """A stack with a level for each group."""

    gram: Floats  # G of the derivation
    multipliers: Floats  # [atom]
    atoms: Ints  # [level]: those that no earlier group holds
    size: Ints  # [level]: how many those are
    cutoff: Floats  # [level]: what the scores of this group and the later ones must exceed
    score: Floats  # [level]
    group: Ints  # [atom]: its level
    center: Floats  # scratch: v of the derivation
    cache: Ints  # [slot]: a gain's bits, and those XOR its key. It is empty if it does not pay
    sampled_keys: Ints
    level: Ints  # one cell: where to go on, or -1 at the end
    effort: Ints  # one cell: that of the scores in the current call


class Peelings(NamedTuple):
    """The partitions after a path, which runs through the signs of one level after the other.

    `tried` counts the signs that each depth has tried, and is 2 where the sign is fixed. `order`
    lists the atoms as they are decided, and `scores` has those of the groups on the path. Each
    score is less the `multipliers` of the group's atoms.
    """

    multipliers: Floats
    order: Ints
    signs: Ints
    tried: Ints
    scores: Floats
    sampled_keys: Ints

    def expand(self, work: Completion) -> Iterator[Part]:
        core, turn, scorer, atoms = work.core, work.turn, work.scorer, len(self.order)
        stack, search = self._resumed(work)
        while stack.level[0] >= 0:
            batch = np.empty((BATCH, atoms), dtype=np.int64)
            count, effort = _peel(core, scorer, stack, search, batch, work.allowance)
            spend(turn, effort)
            yield from (left := work.complete(batch[:count]))
            if stack.level[0] >= 0 and (left or work.is_spent):
                yield from self._rest(stack, search, turn.pieces)
                return

    def at_once(self, work: Completion, limit: int) -> Ints | None:
        """All the partitions, if they are one batch and take at most so much effort."""
        stack, search = self._resumed(work)
        batch = np.empty((BATCH, len(self.order)), dtype=np.int64)
        count, effort = _peel(work.core, work.scorer, stack, search, batch, limit)
        spend(work.turn, effort)
        return batch[:count] if stack.level[0] < 0 else None

    def _resumed(self, work: Completion) -> tuple[_Peeling, Enumeration]:
        stack = self._stack(work)
        search = enumeration_for(len(stack.size) - 1, len(self.order))
        effort = _resume(work.core, work.scorer.rate, stack, search, self.signs, self.tried)
        spend(work.turn, _START_EFFORT + effort)
        return stack, search

    def _stack(self, work: Completion) -> _Peeling:
        width, atoms = work.plan.shapes.width, len(self.order)
        cache = np.zeros((0, 2), dtype=np.int64)
        if width >= _FEWEST_CACHED_GROUPS and atoms <= _MOST_KEY_BITS:
            # Gains do not depend on the cutoff or the width, so all listings of a side share them.
            size = 1 << min(atoms + 1, _MOST_CACHE_BITS), 2
            cache = work.turn.shared("gains", work.core.flipped, lambda: np.zeros(size, np.int64))
        stack = _Peeling(
            gram=_gram(work),
            multipliers=self.multipliers,
            atoms=np.empty((width, atoms), dtype=np.int64),
            size=np.full(width, atoms),
            cutoff=np.zeros(width),
            score=self.scores.copy(),
            group=np.empty(atoms, dtype=np.int64),
            center=np.empty(atoms),
            cache=cache,
            sampled_keys=self.sampled_keys[: len(cache)].copy(),
            level=np.zeros(1, dtype=np.int64),
            effort=np.zeros(1, dtype=np.int64),
        )
        stack.atoms[0], stack.cutoff[0] = self.order, -self.multipliers.sum()
        return stack

    def _rest(self, stack: _Peeling, search: Enumeration, most: int) -> Iterator["Peelings"]:
        depths = np.arange(search.sign.shape[1])
        on_path = (depths > 0) & (depths <= search.position[:, None])
        on_path[stack.level[0] + 1 :] = False
        signs, tried = search.sign[on_path].astype(np.int64), search.tried[on_path]
        for length, fixed in pieces(tried < 2, 0, most):
            own = tried[:length].copy()
            own[:fixed] = 2
            yield self._replace(
                signs=signs[:length], tried=own, scores=stack.score, sampled_keys=stack.sampled_keys
            )


def all_peelings(work: Completion) -> Part:
    core, width, scorer, mass = work.core, work.shapes.width, work.scorer, work.core.cols.mass
    # Deciding the weightiest atoms first ends most branches early.
    weight = np.abs(_gram(work) + scorer.rate * np.outer(mass, mass)).sum(1)
    signs, tried = np.zeros((2, 1), dtype=np.int64)
    order, sampled_keys = np.argsort(-weight, kind="stable"), np.zeros(_SAMPLED_SLOTS, np.int64)
    plain = Peelings(np.zeros(len(mass)), order, signs, tried, np.zeros(width), sampled_keys)
    # The multipliers of two groups cancel.
    if not (core.traits & PHI2 and width > 2 and scorer.rate > 0 and len(mass) in PRICED_ATOMS):
        return plain
    if (batch := plain.at_once(work, TRIAL_EFFORT)) is not None:
        return Partitions(batch)
    multipliers, effort = multipliers_for(core, scorer, _gram(work), width)
    spend(work.turn, effort)
    return plain._replace(multipliers=multipliers)


def _gram(work: Completion) -> Floats:
    def gram() -> Floats:
        residuals = core.p - np.outer(core.rows.mass, core.cols.mass)
        return residuals.T @ (residuals / core.rows.mass[:, None])

    core = work.core
    return work.turn.shared("gram", core.flipped, gram)


@lean_kernel
def _resume(
    core: Core, rate: float, stack: _Peeling, search: Enumeration, signs: Ints, tried: Ints
) -> int:
    """Go down a path, and return the effort."""
    level, start, effort = stack.level[0], 0, 0
    while True:
        effort += _open_level(core, rate, stack, search, level)
        end = min(start + stack.size[level], len(signs))
        follow(search, level, signs[start:end], tried[start:end])
        if end == len(signs):
            stack.level[0] = level
            return effort
        _peel_off(stack, search, level)
        stack.cutoff[level + 1] = stack.cutoff[level] - stack.score[level]
        level, start = level + 1, end


@lean_kernel
def _peel_off(stack: _Peeling, search: Enumeration, level: int) -> None:
    """The subset becomes this level's group, and the other atoms pass to the next level."""
    left = 0
    for i in range(stack.size[level]):
        atom, is_outside = stack.atoms[level, i], search.sign[level, i + 1] < 0
        stack.group[atom] = level + is_outside
        stack.atoms[level + 1, left] = atom
        left += is_outside
    stack.size[level + 1] = left


@lean_kernel
def _open_level(core: Core, rate: float, stack: _Peeling, search: Enumeration, level: int) -> int:
    """Start to enumerate the x with x'Gx - 2 m v'x + a m^2 - b m >= d, where m is x's share."""
    atoms, size, gram, v = stack.atoms[level], stack.size[level], stack.gram, stack.center
    form, mass = search.factor[level], search.mass[level]
    groups, cutoff = len(stack.size) - level, stack.cutoff[level]
    total = priced = 0.0
    for i in range(size):
        mass[i + 1] = core.cols.mass[atoms[i]]
        total += mass[i + 1]
        priced += stack.multipliers[atoms[i]]
        v[i] = stack.multipliers[atoms[i]] / 2 if groups > 2 else 0.0

    # The three cases of the derivation.
    if not core.traits & PHI2:
        a, b, d = rate, rate, cutoff / groups
    elif groups > 2:
        a, b, d = rate, rate + cutoff / groups, 0.0
    else:
        q = 0.0
        for i in range(size):
            for j in range(size):
                v[i] += gram[atoms[i], atoms[j]] / total
            q += v[i] / total
        # The inertia between the two must cover the cutoff and both charges, less the union's gain.
        b = cutoff + priced + rate * (2 - total) - q * total
        a, d = b / total + q, 0.0

    # Put x = (1 + s) / 2. Linear terms go to row and column 0, and the diagonal to the constant.
    constant, magnitude = -d, abs(b)
    for i in range(1, size + 1):
        row_sum, magnitude = 0.0, magnitude + abs(v[i - 1])
        for j in range(1, size + 1):
            entry = gram[atoms[i - 1], atoms[j - 1]] + a * mass[i] * mass[j]
            entry -= v[i - 1] * mass[j] + v[j - 1] * mass[i]
            form[i, j] = entry / 4
            row_sum += entry / 4
            magnitude += abs(gram[atoms[i - 1], atoms[j - 1]])
        form[i, 0] = form[0, i] = row_sum - b * mass[i] / 4
        constant += row_sum + form[i, i] - b * mass[i] / 2
        form[i, i] = 0.0
    form[0, 0] = 0.0
    # Mutual information is no quadratic, so every subset passes, and only its scores prune.
    constant += np.inf if core.traits & INFORMATION else _ROUNDING * magnitude

    # This group and each later one need the least share, and an atom.
    search.most_inside[level] = total - (groups - 1) * core.min_col_share + _ROUNDING
    search.most_outside[level] = total - core.min_col_share + _ROUNDING
    search.most_members[level] = size - (groups - 1)
    return factorize(search, level, size, constant)


@lean_kernel
def _fresh_gain(core: Core, scorer: Scorer, group: Ints, level: int, mass: float) -> float:
    """Atoms are added up in one order, so a set has the same gain wherever it turns up."""
    cells, cannot_link = scorer.line.cells, core.cols.cannot_link
    for pair in range(len(cannot_link)):
        if group[cannot_link[pair, 0]] == group[cannot_link[pair, 1]] == level:
            return -np.inf
    for i in range(len(cells)):
        cells[i, 0] = 0.0
    for j in range(len(group)):
        if group[j] == level:
            for i in range(len(cells)):
                cells[i, 0] += core.p[i, j]
    return group_gain(core, scorer, mass)


@lean_kernel
def _gain_of(
    core: Core, scorer: Scorer, stack: _Peeling, level: int, key: int, mass: float
) -> float:
    """Threads share the cache without a lock: a slot that is half written matches no key."""
    cache, sampled, slot, effort = stack.cache, stack.sampled_keys, 0, scorer.effort + core.p.size
    if len(cache):
        # The shifts fold the high bits into the slot.
        slot = (key ^ key >> 21 ^ key >> 42) * _SCATTER & (len(cache) - 1)
        if slot < len(sampled) and sampled[slot] != key:
            sampled[slot] = key
            stack.effort[0] += effort * (len(cache) // len(sampled))
        bits = cache[slot, 0]
        if bits ^ cache[slot, 1] == key:
            return float(np.int64(bits).view(np.float64))
    else:
        stack.effort[0] += effort
    gain = _fresh_gain(core, scorer, stack.group, level, mass)
    if len(cache):
        bits = np.float64(gain).view(np.int64)
        cache[slot, 0], cache[slot, 1] = bits, bits ^ key
    return gain


@lean_kernel
def _score_of(core: Core, scorer: Scorer, stack: _Peeling, level: int) -> float:
    """The score of a level's group, or minus infinity if it is infeasible or out of order."""
    group, key, mass, others, priced = stack.group, scorer.line.best.shape[2], 0.0, 0.0, 0.0
    for j in range(len(group)):
        is_inside = group[j] == level
        key = 2 * key + is_inside
        mass += is_inside * core.cols.mass[j]
        priced += is_inside * stack.multipliers[j]
        others += (not is_inside) * core.cols.mass[j]
    if mass == 0 or mass < core.min_col_share:
        return -np.inf
    score = _gain_of(core, scorer, stack, level, key, mass)
    score -= charge(core.traits, scorer.rate, mass, others) + priced

    # The last two groups come in either order, so both follow the one before them.
    earlier = min(level, len(stack.size) - 2) - 1
    if earlier < 0 or score < stack.score[earlier]:
        return score
    # Of two groups with equal scores, the one with the lowest atom comes first.
    first = 0
    while group[first] != level and group[first] != earlier:
        first += 1
    return score if score == stack.score[earlier] and group[first] == earlier else -np.inf


@lean_kernel
def _peel(
    core: Core,
    scorer: Scorer,
    stack: _Peeling,
    search: Enumeration,
    batch: Ints,
    limit: int,
) -> tuple[int, int]:
    """Fill `batch` with the next partitions. Returns their number, and the effort."""
    level, effort, count = stack.level[0], 0, 0
    stack.effort[0] = 0
    # Invariant: the groups before `level` are fixed, and their scores are taken off cutoff[level].
    while level >= 0 and count < len(batch) and effort + stack.effort[0] < limit:
        groups, size, cutoff = len(stack.size) - level, stack.size[level], stack.cutoff[level]
        # One inequality then covers both groups, so the first atom may be fixed inside.
        paired = bool(groups == 2 and core.traits & PHI2)
        found, spent = next_subset(search, level, size, paired, limit - effort)
        effort += spent
        if not found:
            if search.position[level] == 0:
                level -= 1
            continue

        _peel_off(stack, search, level)
        score = stack.score[level] = _score_of(core, scorer, stack, level)
        effort += 4 * len(stack.group)
        if score == -np.inf or (not paired and score < cutoff / groups):
            continue
        if groups > 2:
            level += 1
            stack.cutoff[level] = cutoff - score
            effort += _open_level(core, scorer.rate, stack, search, level)
        elif score + _score_of(core, scorer, stack, level + 1) > cutoff:
            for atom in range(batch.shape[1]):
                batch[count, atom] = stack.group[atom]
            count += 1
    stack.level[0] = level
    return count, effort + stack.effort[0]
