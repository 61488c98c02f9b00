"""Vertex weights that rule out covers of a graph by k independent sets.

Whatever the weights, the sets of a cover together weigh at least as much as all vertices. So the
slack, which is the weight of the k heaviest sets minus that of all vertices, is not negative.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Bools, Codes, Floats, Ints

# Far above the rounding error in sums of a few thousand weights near 1.
_MARGIN = 1e-7
# The effort at a node, and the augmented Lagrangian's penalty. The bound holds for any weights, so
# these trade only the time of a node against the number of nodes.
_ROUNDS, _SWEEPS = 5, 8
_PENALTY = 0.03
# At the optimum no set weighs more than 1, and those much lighter have no share.
_ACTIVE_WEIGHT = 0.95


class Sets(NamedTuple):
    """Set s holds `members[starts[s]:starts[s + 1]]`, and has a share in a fractional cover."""

    starts: Ints
    members: Codes
    shares: Floats


class Weighing(NamedTuple):
    slack: float
    totals: Floats  # each set's weight
    least_total: float  # a lighter set, in place of the k-th heaviest, would use up the slack
    steps: int


def reweigh(sets: Sets, weights: Floats, uncovered: Bools, k: int, flag: Ints) -> Weighing:
    """Improve the weights and shares in place."""
    totals, heaviest = np.empty(len(sets.shares)), np.empty(k)
    active, lacking = np.empty(len(totals), np.int64), uncovered.astype(np.float64)
    slack, steps = _reweigh(sets, weights, lacking, totals, heaviest, active, flag)
    return Weighing(slack, totals, heaviest[-1] - slack, steps)


@inlined
def _slack(sets: Sets, weights: Floats, totals: Floats, heaviest: Floats) -> float:
    """Also fill in each set's total weight, and the k heaviest totals in falling order."""
    starts, members, _ = sets
    for rank in range(len(heaviest)):
        heaviest[rank] = 0.0
    for each in range(len(totals)):
        total = 0.0
        for place in range(np.uint64(starts[each]), np.uint64(starts[each + 1])):
            total += weights[np.uint32(members[place])]
        totals[each] = total
        rank = len(heaviest) - 1
        if total > heaviest[rank]:
            while rank and total > heaviest[rank - 1]:
                heaviest[rank] = heaviest[rank - 1]
                rank -= 1
            heaviest[rank] = total
    slack = _MARGIN
    for total in heaviest:
        slack += total
    for weight in weights:
        slack -= weight
    return slack


@inlined
def _sweep(sets: Sets, active: Ints, weights: Floats, lacking: Floats) -> int:
    """Coordinate descent on the augmented Lagrangian of the fractional covering program, whose
    dual solution has the least slack. `lacking` is 1 minus the shares of a vertex's sets."""
    starts, members, shares = sets
    steps = len(weights)
    for each in active:
        first, end = np.uint64(starts[each]), np.uint64(starts[each + 1])
        total = 0.0
        for place in range(first, end):
            vertex = np.uint32(members[place])
            total += max(0.0, weights[vertex] + _PENALTY * lacking[vertex])
        if total > 1 or shares[each] > 0:
            change = max((total - 1) / (_PENALTY * (end - first)), -shares[each])
            shares[each] += change
            for place in range(first, end):
                lacking[np.uint32(members[place])] -= change
        steps += starts[each + 1] - starts[each] + 4
    for index in range(len(weights)):
        weights[index] = max(0.0, weights[index] + _PENALTY * lacking[index])
    return steps


@kernel
def _reweigh(
    sets: Sets,
    weights: Floats,
    lacking: Floats,
    totals: Floats,
    heaviest: Floats,
    active: Ints,
    flag: Ints,
) -> tuple[float, int]:
    starts, members, shares = sets
    for each in range(len(shares)):
        if shares[each] > 0:
            for place in range(starts[each], starts[each + 1]):
                lacking[members[place]] -= shares[each]
    steps, rounds = 0, 0
    while True:
        slack = _slack(sets, weights, totals, heaviest)
        steps += len(members) + 4 * len(shares)
        if slack < 0 or rounds == _ROUNDS or should_stop(flag):
            return slack, steps
        rounds += 1
        count = 0
        for each in range(len(shares)):
            active[count] = each
            count += totals[each] > _ACTIVE_WEIGHT or shares[each] > 0
        for _ in range(_SWEEPS):
            steps += _sweep(sets, active[:count], weights, lacking)
