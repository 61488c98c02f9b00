"""Lower bounds on what an attribute costs, whichever few others are known."""

import numpy as np

from gapless.problems.budget import Budget
from gapless.problems.data import Floats, Ints
from gapless.problems.entropy.attributes import Attributes, entropy_terms
from gapless.problems.entropy.segments import segment_sums


def conditional_floors(data: Attributes, most: int, budget: Budget) -> Floats:
    """`floors[v, j]` is at most H(v | any j other attributes), for j up to `most`. A stop leaves 0.

    The rows in which all j hold their defaults form one cell, and that cell's part of the entropy
    is a lower bound. It only falls when v is coarsened to "default or not", and when either side
    of it loses rows. Each side loses at most its j largest overlaps with other attributes.
    """
    floors = np.zeros((len(data), most + 1))
    starts, departing = data.first_row[data.first_item], data.total - data.default_weights
    for attribute in range(len(data)):
        if budget.expired():
            break
        held = np.zeros_like(data.weights)
        held[data.holders(attribute)] = data.weights[data.holders(attribute)]
        overlaps = segment_sums(held[data.rows], starts)
        others = np.arange(len(data)) != attribute
        rare = _least_left(departing[attribute], overlaps[others], most) / data.total
        lost = (departing - overlaps)[others]
        common = _least_left(data.default_weights[attribute], lost, most) / data.total
        floors[attribute] = (
            entropy_terms(rare) + entropy_terms(common) - entropy_terms(rare + common)
        )
    floors[:, 0] = data.entropies
    return floors


def smallest_sums(values: Floats, most: int) -> Floats:
    """The sum of the k smallest values for k from 0 to `most`; infinite where there are too few."""
    sums = np.full(most + 1, np.inf)
    sums[0] = 0
    sums[1 : len(values) + 1] = np.cumsum(np.sort(values)[:most])
    return sums


def _least_left(weight: int, losses: Ints, most: int) -> Floats:
    """What remains of a weight after its k largest losses, for k from 0 to `most`."""
    return np.maximum(weight - np.abs(smallest_sums(-losses.astype(np.float64), most)), 0)
