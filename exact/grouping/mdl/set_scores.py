"""The one-sided bound for one shape, in which each set has the other side's groups to itself.

See "One side alone" and "Each set's own merges" in docs/methods/mdl.md.
"""

import math

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.mdl.sides import Side
from gapless.exact.grouping.mdl.stirling import leading, remainder_above
from gapless.exact.grouping.splitting import Pausing

# With more groups than this part of the atoms, merging loses less than the padding adds.
MOST_GROUPS_PER_ATOM = 2 / 3
# The merges' cost grows with the squared atoms. They halved a proof at 40, and slowed one at 73.
_MOST_MERGED_ATOMS = 50
# The sets of one batch, whose arrays stay in the cache.
_BATCH = 1024


def shape_scores(side: Side, sets: Ints, count: int, across: int) -> Pausing[tuple[Floats, float]]:
    """Scores for `sets`, and what to add to those of `count` groups to bound the value.

    The other side has `across` groups.
    """
    atoms = side.counts.shape[1]
    merging_pays = atoms <= _MOST_MERGED_ATOMS and across <= MOST_GROUPS_PER_ATOM * atoms
    # An ordinal side's diagram is small under either bound.
    if merging_pays and not side.axis.ordinals:
        return (yield from _merged_scores(side, sets, count, across))
    scores = side.entropies[sets] + split_remainders(side.cells[sets], across)
    yield 20 * len(sets) * atoms
    return scores, side.one_sided[count, across]


def split_remainders(cells: Floats, count: int) -> Floats:
    """For each line of `cells`, a bound on the sum of s over `count` groups of its cells.

    The most even groups leave the large cells alone, and level the others.
    """
    rising = np.sort(cells, axis=1)
    largest, tails = rising[:, -count:], rising.cumsum(1)[:, -count:]
    level = (tails / np.arange(1, count + 1)).min(1, keepdims=True)
    sums: Floats = remainder_above(np.maximum(largest, level)).sum(1)
    return sums


def _merged_scores(
    side: Side, sets: Ints, count: int, across: int
) -> Pausing[tuple[Floats, float]]:
    margin, scores, padding = side.counts.sum(0), -side.lengths[sets], count / 2
    for start in range(0, len(sets), _BATCH):
        cells = side.cells[sets[start : start + _BATCH]]
        in_order = np.broadcast_to(np.arange(len(margin)), cells.shape)
        order = in_order if side.core.cols.ordinals else (cells / margin).argsort(1)
        inside = np.take_along_axis(cells, order, 1)
        scores[start : start + _BATCH] += _best_cuts(inside, margin[order], across, padding)
        yield 15_000 * len(margin) + cells.size * len(margin) * (5 + across)
    # What the scores leave out is concave, so it is highest for equal groups and equal blocks.
    group = np.array(margin.sum() / across)
    block = group / count
    of_group = leading(group + padding) - leading(group)
    of_block = math.lgamma(block + 1) - leading(block + 0.5)
    offset = across * (of_group + count * of_block) - side.other_overheads[across]
    return scores, float(side.fixed[count, across] + offset)


def _best_cuts(inside: Floats, margin: Floats, groups: int, padding: float) -> Floats:
    """For each line, the highest sum of (x + 1/2) ln((x + 1/2) / (n + padding)) over intervals.

    An interval has x of the cases `inside` and n of the margin's, and may be empty.
    """
    x_before, n_before = np.zeros((2, inside.shape[1] + 1, len(inside)))
    x_before[1:], n_before[1:] = inside.T.cumsum(0), margin.T.cumsum(0)
    empty = math.log(0.5 / padding) / 2
    # best[j, end] is what at most j intervals before an end add to as many empty ones.
    best = np.full((groups + 1, *x_before.shape), -np.inf)
    best[:, 0] = 0
    for end in range(1, len(x_before)):
        x, n = x_before[end] - x_before[:end] + 0.5, n_before[end] - n_before[:end] + padding
        best[1:, end] = (best[:-1, :end] + (x * np.log(x / n) - empty)).max(1)
    sums: Floats = best[-1, -1] + groups * empty
    return sums
