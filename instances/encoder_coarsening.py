"""Gives a column few enough values to index a table: intervals, or a pool for rare labels."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from gapless.core.data import MISSING, Codes, Column, Encoding, Floats, Ints
from gapless.core.encoding import cut_between, interval_labels
from gapless.instances.encoder import MOST_CODES, encode

MOST_LABELS = 64
OTHER = "(other)"

# Numbers stay labels if they are this few, or up to MOST_CODES with ten examples each.
_FEW_NUMBERS, _EXAMPLES_A_NUMBER = 8, 10
# The intervals grow with the cube root of the examples, as a histogram's do, within these limits.
_FEWEST_INTERVALS, _MOST_INTERVALS = 3, 10


def as_intervals(column: Column, classes: Codes, weights: Floats) -> Column:
    """A column of many measurements as intervals. Any other comes back as it is."""
    most_numbers = np.clip(weights.sum() / _EXAMPLES_A_NUMBER, _FEW_NUMBERS, MOST_CODES)
    most = MOST_LABELS if column.ordered else most_numbers
    if column.numbers is None or len(column.values) <= most:
        return column
    numbers, notation = column.numbers[column.codes], column.encoding.notation or "point"
    known = ~np.isnan(numbers) & (weights > 0)
    distinct, ranks = np.unique(numbers[known], return_inverse=True)
    if len(distinct) < 2:
        return column
    cuts = tuple(
        cut_between(distinct[last].item(), distinct[last + 1].item(), notation)
        for last in _last_ranks(ranks, classes[known], weights[known])
    )
    missing = np.isnan(numbers)
    values = interval_labels(cuts, notation) + (MISSING,) * bool(missing.any())
    codes = np.where(missing, len(cuts) + 1, np.searchsorted(cuts, numbers)).astype(np.int32)
    return Column(column.name, values, True, None, Encoding(notation, cuts), codes=codes)


def with_rare_labels_pooled(column: Column, weights: Floats) -> Column:
    """Of many labels the frequent ones are kept, so that a column of names has no effect."""
    if len(column.values) <= MOST_LABELS:
        return column
    counts = np.bincount(column.codes, weights)
    frequent = np.argsort(-counts, kind="stable")[: MOST_LABELS - 1]
    kept = [column.values[code] for code in sorted(frequent) if counts[code] > counts.min()]
    values = (*(value for value in kept if value != OTHER), OTHER)
    pooled = Column(column.name, values, encoding=Encoding(pooled=True), codes=column.codes)
    return replace(pooled, codes=encode(pooled, column, []))


def _last_ranks(ranks: Ints, classes: Codes, weights: Floats) -> list[int]:
    """Where intervals end: where the class clearly changes, and then at quantiles.

    The quantiles serve effects that show only jointly with another column.
    """
    distinct = int(ranks.max()) + 1
    examples = max(float(weights.sum()), distinct)
    most = int(np.clip(round(examples ** (1 / 3)), _FEWEST_INTERVALS, _MOST_INTERVALS))
    order = np.argsort(ranks, kind="stable")
    rising = ranks[order]
    telling = _telling_cuts(
        rising, classes[order], weights[order] * examples / weights.sum(), most - 1
    )
    levels = np.linspace(0, 1, most - len(telling) + 1)[1:-1]
    mass = weights[order].cumsum()
    even = rising[np.searchsorted(mass, levels * mass[-1])]
    return sorted({*telling, *even.tolist()} - {distinct - 1})


def _telling_cuts(ranks: Ints, classes: Codes, weights: Floats, most: int) -> list[int]:
    """Of rows sorted by rank, the ranks after which cuts lower the entropy most, best first."""
    # A cut must save more than it takes to state it and the new shares of the classes.
    least_nats = 2 * np.log(weights.sum())
    ends = [0, len(ranks)]
    best: dict[tuple[int, int], tuple[float, int]] = {}
    while len(ends) - 2 < most:
        for start, stop in set(pairwise(ends)) - set(best):
            rows = slice(start, stop)
            saved = _nats_saved(classes[rows], weights[rows]) * (np.diff(ranks[rows]) > 0)
            last = int(saved.argmax()) if len(saved) else 0
            best[start, stop] = float(saved.max(initial=0)), start + last + 1
        nats, end = max(best[interval] for interval in pairwise(ends))
        if nats < least_nats:
            break
        ends = sorted([*ends, end])
    return [int(ranks[end - 1]) for end in ends[1:-1]]


def _nats_saved(classes: Codes, weights: Floats) -> Floats:
    """For a cut after each row but the last, how much shorter the code of the classes gets."""
    left, right = _code_lengths(classes, weights), _code_lengths(classes[::-1], weights[::-1])
    saved: Floats = left[-1] - left[:-1] - right[-2::-1]
    return saved


def _code_lengths(classes: Codes, weights: Floats) -> Floats:
    """For the rows up to each one, n ln n less the sum of that over the classes."""
    order = np.argsort(classes, kind="stable")
    by_class = np.split(weights[order], np.flatnonzero(np.diff(classes[order])) + 1)
    growth = np.empty(len(weights))
    growth[order] = np.concatenate([np.diff(_n_log_n(w.cumsum()), prepend=0) for w in by_class])
    lengths: Floats = _n_log_n(weights.cumsum()) - growth.cumsum()
    return lengths


def _n_log_n(counts: Floats) -> Floats:
    terms: Floats = counts * np.log(counts)
    return terms
