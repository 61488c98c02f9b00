"""Lists the column partitions that may win, without a table of subsets.

Groups are peeled off in order of falling score. If m groups still owe a sum, the next scores at
least an m-th of it. With the rows unmerged that is a quadratic inequality, which few subsets meet.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapless.exact.grouping import steps
from gapless.exact.grouping.scores import Scorer, group_score
from gapless.exact.grouping.sphere import Decoder, decoder_for, factorize, next_subset
from gapless.exact.grouping.tabled import BATCH
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.problems.compiled import lean_kernel
from gapless.problems.data import Floats, Ints

# Room for rounding in sums of shares.
_ROUNDING = 1e-13


class _Stack(NamedTuple):
    """A level for each group. Its `size` atoms are left, and their scores must exceed `owed`.

    x' gram x / mass is the gain of the subset x. `group` holds each atom's level, and `state`
    the depth and the effort of the last call. `seen` caches sets, as bits, with their scores.
    """

    gram: Floats
    atoms: Ints
    size: Ints
    owed: Floats
    score: Floats
    group: Ints
    shift: Floats
    seen: Ints
    seen_score: Floats
    state: Ints


def peel(
    core: Core, scorer: Scorer, width: int, part: int, parts: int
) -> Iterator[tuple[float, Ints]]:
    """Batches of partitions, each with the effort that it took."""
    atoms = core.p.shape[1]
    residuals = core.p - np.outer(core.rows.mass, core.cols.mass)
    gram = residuals.T @ (residuals / core.rows.mass[:, None])
    # With few groups, a set seldom turns up twice.
    cached = 1 << min(atoms - 2, 20) if width > 3 else 1
    stack = _Stack(
        gram,
        np.empty((width, atoms), dtype=np.int64),
        np.full(width, atoms),
        np.zeros(width),
        np.zeros(width),
        np.empty(atoms, dtype=np.int64),
        np.empty(atoms),
        np.zeros(cached, dtype=np.int64),
        np.empty(cached),
        np.array([0, 0]),
    )
    # Deciding the weightiest atoms first ends most branches early.
    weight = np.abs(gram + scorer.rate * np.outer(core.cols.mass, core.cols.mass)).sum(1)
    stack.atoms[0] = np.argsort(-weight, kind="stable")
    decoder = decoder_for(width - 1, atoms)
    _open_level(core, scorer.rate, stack, decoder, 0)
    while stack.state[0] >= 0:
        batch = np.empty((BATCH, atoms), dtype=np.int64)
        count = _peel(core, scorer, stack, decoder, part, parts, batch, steps.QUANTUM)
        yield stack.state[1], batch[:count]


@lean_kernel
def _open_level(core: Core, rate: float, stack: _Stack, decoder: Decoder, level: int) -> int:
    """Pose x' (gram + bend c c') x - slope c' x >= floor, where c holds the masses."""
    atoms, size, gram, shift = stack.atoms[level], stack.size[level], stack.gram, stack.shift
    form, mass = decoder.factor[level], decoder.mass[level]
    groups, owed = len(stack.size) - level, stack.owed[level]
    total = center = 0.0
    for i in range(size):
        total += core.cols.mass[atoms[i]]
        mass[i + 1], shift[i] = core.cols.mass[atoms[i]], 0.0
    bend, slope, floor = rate, rate, owed / groups
    if core.traits.phi2:
        slope, floor = rate + owed / groups, 0.0
    if core.traits.phi2 and groups == 2:
        # The last two groups gain what their union does, plus the inertia between them. That is
        # the same kind of quadratic about the union's center, and it holds for both at once.
        for i in range(size):
            for j in range(size):
                shift[i] += gram[atoms[i], atoms[j]] / total
            center += shift[i] / total
        slope = owed + rate * (2 - total) - center * total
        bend = slope / total + center
    constant, magnitude = -floor, abs(slope)
    for i in range(1, size + 1):
        row = 0.0
        for j in range(1, size + 1):
            entry = gram[atoms[i - 1], atoms[j - 1]] + bend * mass[i] * mass[j]
            entry -= shift[i - 1] * mass[j] + shift[j - 1] * mass[i]
            form[i, j] = entry / 4
            row += entry / 4
            magnitude += abs(gram[atoms[i - 1], atoms[j - 1]])
        form[i, 0] = form[0, i] = row - slope * mass[i] / 4
        constant += row + form[i, i] - slope * mass[i] / 2
        form[i, i] = 0.0
    form[0, 0] = 0.0
    decoder.most[level, 0] = total - (groups - 1) * core.min_col_share + _ROUNDING
    decoder.most[level, 1] = total - core.min_col_share + _ROUNDING
    decoder.most[level, 2] = size - (groups - 1)
    # Mutual information is no quadratic, so only its scores prune.
    constant += np.inf if core.traits.information else _ROUNDING * magnitude
    return factorize(decoder, level, size, constant)


@lean_kernel
def _fresh_score(core: Core, scorer: Scorer, group: Ints, level: int) -> float:
    """Atoms are added up in one order, so a set has the same score wherever it turns up."""
    cells = scorer.line.cells
    for pair in range(len(core.cols.apart)):
        if group[core.cols.apart[pair, 0]] == group[core.cols.apart[pair, 1]] == level:
            return -np.inf
    mass = others = 0.0
    for i in range(len(cells)):
        cells[i, 0] = 0.0
    for j in range(len(group)):
        if group[j] == level:
            mass += core.cols.mass[j]
            for i in range(len(cells)):
                cells[i, 0] += core.p[i, j]
        else:
            others += core.cols.mass[j]
    if mass == 0 or mass < core.min_col_share:
        return -np.inf
    return group_score(core, scorer, mass, others)


@lean_kernel
def _score_of(core: Core, scorer: Scorer, stack: _Stack, level: int) -> float:
    """The score of a level's group, or minus infinity if it is infeasible or out of order."""
    group, key = stack.group, 0
    for j in range(len(group) if len(group) < 63 else 0):
        key = 2 * key + (group[j] == level)
    slot = (key ^ key >> 17 ^ key >> 39) & (len(stack.seen) - 1)
    if key == 0 or stack.seen[slot] != key:
        stack.seen[slot], stack.seen_score[slot] = key, _fresh_score(core, scorer, group, level)
        stack.state[1] += scorer.effort + core.p.size
    score: float = stack.seen_score[slot]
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
    stack: _Stack,
    decoder: Decoder,
    part: int,
    parts: int,
    batch: Ints,
    limit: int,
) -> int:
    """Fill `batch` with the next partitions, and return their number."""
    level, effort, count, stack.state[1] = stack.state[0], 0, 0, 0
    while level >= 0 and count < len(batch) and effort + stack.state[1] < limit:
        groups, size, owed = len(stack.size) - level, stack.size[level], stack.owed[level]
        paired = groups == 2 and core.traits.phi2
        found, spent = next_subset(decoder, level, size, paired, part, 1 if level else parts, limit)
        effort += spent
        if not found:
            level -= decoder.position[level] == 0
            continue
        left = 0
        for i in range(size):
            atom, outside = stack.atoms[level, i], decoder.sign[level, i + 1] < 0
            stack.group[atom] = level + outside
            stack.atoms[level + 1, left] = atom
            left += outside
        needed = -np.inf if paired else owed / groups
        score = stack.score[level] = _score_of(core, scorer, stack, level)
        effort += 4 * len(stack.group)
        if score < needed or score == -np.inf:
            continue
        if groups > 2:
            level += 1
            stack.size[level], stack.owed[level] = left, owed - score
            effort += _open_level(core, scorer.rate, stack, decoder, level)
        elif score + _score_of(core, scorer, stack, level + 1) > owed:
            for atom in range(batch.shape[1]):
                batch[count, atom] = stack.group[atom]
            count += 1
    stack.state[0], stack.state[1] = level, effort + stack.state[1]
    return count
