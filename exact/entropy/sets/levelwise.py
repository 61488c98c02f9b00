"""The papers' method for sets: size by size, scoring only sets whose subsets are all low."""

from typing import NamedTuple

import numpy as np

from gapless.core.arrays import blocks_of, spans
from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.counting.partition import joint_entropies, new_partition
from gapless.exact.entropy.counting.projection import relevant
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration

_BLOCK = 1 << 16


class Level(NamedTuple):
    """Sets of one size in lexical order. Set i less its j-th attribute is `subsets[i, j]` below."""

    sets: Ints
    subsets: Ints
    scores: Floats


@lister
def levelwise(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    data = relevant(problem).data
    partition = new_partition(data)
    singles = np.arange(len(data))[:, None]
    level = Level(singles, np.zeros_like(singles), data.entropies)
    if problem.border is None:
        collector.add_sets(level.sets, level.scores)
    collector.note_low(Pattern((0,)))
    while len(level.sets):
        keys = level.subsets[:, -1] * len(data) + level.sets[:, -1]
        # A set joins with each later one that differs only in its last attribute.
        group_ends = np.searchsorted(keys, (level.subsets[:, -1] + 1) * len(data))
        partners = group_ends - np.arange(len(keys)) - 1
        if level.sets.shape[1] >= problem.most:
            partners[:] = 0
        found, maximal = [], np.ones(len(keys), dtype=bool)
        for block in blocks_of(partners, _BLOCK):
            sets, subsets = _candidates(level, keys, len(data), block, partners[block])
            _, scores = joint_entropies(partition, sets, budget.flag)
            if budget.expired():
                return None
            low = scores <= problem.limit
            found.append(Level(sets[low], subsets[low], scores[low]))
            maximal[subsets[low]] = False
            if low.any():
                collector.note_low(Pattern(tuple(sets[low.argmax()].tolist())))
            if problem.border != "maximal":
                wanted = low if problem.border is None else ~low
                collector.add_sets(sets[wanted], scores[wanted])
        if problem.border == "maximal":
            collector.add_sets(level.sets[maximal], level.scores[maximal])
        level = Level(*map(np.concatenate, zip(*found, strict=True)))
    return "levelwise search"


def _candidates(
    level: Level, keys: Ints, attributes: int, block: Ints, partners: Ints
) -> tuple[Ints, Ints]:
    """The joins whose subsets are all in `level`, with those subsets."""
    first, second = np.repeat(block, partners), spans(block + 1, partners)
    added = level.sets[second, -1]
    wanted = level.subsets[first, :-1] * attributes + added[:, None]
    others = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    known = (keys[others] == wanted).all(axis=1)
    sets = np.column_stack([level.sets[first[known]], added[known]])
    return sets, np.column_stack([others, second, first])[known]
