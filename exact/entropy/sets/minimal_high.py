"""Tells the minimal high sets from the other high ones. A stop drops those in doubt."""

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.exact.entropy.counting.partition import Partition, joint_entropies
from gapless.exact.entropy.counting.projection import relevant
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.problem import Enumeration


def minimal_rows(sets: Ints, limit: float, partition: Partition, budget: Budget) -> Ints:
    """The rows that become low when any one attribute leaves, which is known of their last."""
    chosen = np.arange(len(sets))
    # Later attributes have less entropy, so a set is likelier to stay high without them.
    for leaving in reversed(range(sets.shape[1] - 1)):
        if len(chosen):
            subsets = np.delete(sets[chosen], leaving, axis=1)
            chosen = chosen[joint_entropies(partition, subsets, budget.flag)[1] <= limit]
    return chosen


def minimal_of(high: Batch, problem: Enumeration, partition: Partition, budget: Budget) -> Batch:
    """The same for a batch, whose sets are over the problem's own indices."""
    place_of = np.zeros(problem.size, dtype=np.int64)
    place_of[relevant(problem).original] = np.arange(len(relevant(problem).original))
    minimal = [np.empty(0, dtype=np.int64)]
    for size, chosen in high.by_size():
        sets = place_of[high.take(chosen).nodes].reshape(-1, size)
        minimal.append(chosen[minimal_rows(sets, problem.limit, partition, budget)])
    return high.take(np.concatenate(minimal))
