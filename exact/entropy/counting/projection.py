"""The data that solvers work on: only the attributes that can matter, with equal rows merged."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gapless.core.data import Ints
from gapless.exact.entropy.counting.partition import new_partition, stacked
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.patterns import TIE, Pattern
from gapless.problems.entropy.problem import Enumeration, LowestPatterns


class Projection(NamedTuple):
    """Some attributes, by falling entropy. `original` gives their indices in the problem."""

    data: Attributes
    original: Ints

    def restored(self, pattern: Pattern) -> Pattern:
        return pattern._replace(nodes=tuple(self.original[list(pattern.nodes)].tolist()))


_RELEVANT: WeakKeyDictionary[Enumeration, Projection] = WeakKeyDictionary()


def project(data: Attributes, cutoff: float = math.inf) -> Projection:
    """The attributes of patterns within `cutoff`, as no pattern scores below one of its nodes."""
    order = np.argsort(-data.entropies, kind="stable")
    order = order[data.entropies[order] <= cutoff]
    return Projection(_merge_equal_rows(data.select(order)), order)


def relevant(problem: Enumeration) -> Projection:
    """The attributes that qualify on their own, projected once for all solvers of a problem."""
    if problem not in _RELEVANT:
        _RELEVANT[problem] = project(problem.data, problem.limit)
    return _RELEVANT[problem]


def contenders(problem: LowestPatterns, cutoff: float) -> Projection:
    """The attributes that a pattern can have and still cost at most `cutoff`."""
    return project(problem.data, cutoff + TIE if problem.sense == "min" else math.inf)


def _merge_equal_rows(data: Attributes) -> Attributes:
    """The same distribution, with one row for each combination of values."""
    if not data.weights.all():
        data = data.reweighted(data.weights)
    partition = new_partition(data)
    stacked(partition, np.arange(len(data)))
    cells = partition.cell_count[len(data)]
    representative = np.zeros(cells, dtype=np.int64)
    representative[partition.cell_of] = np.arange(len(data.weights))
    weights = np.zeros_like(data.weights)
    weights[representative] = partition.mass[:cells]
    return data.reweighted(weights)
