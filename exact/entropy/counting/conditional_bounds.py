"""Lower bounds on what an attribute costs, whichever few others are known."""

import numpy as np

from gapless.core.arrays import segment_sums
from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.problems.entropy.attributes import Attributes, entropy_terms


def information_caps(data: Attributes, attribute: int) -> Floats:
    """A cap for each c, such that I(attribute; C) is at most the sum of the caps of any set C.

    The rows in which all of C hold their defaults form one cell, whose part of H(attribute | C)
    is a lower bound. Coarsen the attribute to "default or not". That part grows with the weight
    of either side and scales with both, so it loses at most the larger share that a side loses.
    Those shares add up over C at worst. And no c can tell more than its own entropy.
    """
    holders = data.holders(attribute)
    held = np.zeros_like(data.weights)
    held[holders] = data.weights[holders]
    overlaps = segment_sums(held[data.rows], data.first_row[data.first_item])
    departing = data.total - data.default_weights
    sides = np.array([departing[attribute], data.default_weights[attribute]])
    # For each c: the larger share that it takes out of the cell, of the attribute's two sides.
    lost = np.maximum(overlaps / max(sides[0], 1), (departing - overlaps) / max(sides[1], 1))
    coarse = entropy_terms(sides / data.total).sum()
    caps = np.minimum(data.entropies[attribute] - coarse * np.maximum(1 - lost, 0), data.entropies)
    caps[attribute] = 0
    return np.maximum(caps, 0)  # type: ignore[no-any-return]


def least_conditional_entropies(data: Attributes, given: int, budget: Budget) -> Floats:
    """For each attribute, the least of its entropy that so many others leave. A stop leaves 0."""
    least = np.zeros(len(data))
    for attribute in range(len(data)):
        if budget.expired():
            break
        told = np.sort(information_caps(data, attribute))[len(data) - given :].sum()
        least[attribute] = max(data.entropies[attribute] - told, 0)
    return least
