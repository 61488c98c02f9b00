"""The least that more nodes add to a tree, from weights on the edges.

A D-tree scores the sum of its nodes' entropies less its edges' mutual information. A U-tree
scores at least that, with weights that cap the information which children hold together.
The bounds are derived in docs/methods/entropy.md, under "Trees".
"""

import math
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel
from gapless.core.data import Bools, Floats, Ints
from gapless.problems.entropy.patterns import TIE


class Linkage(NamedTuple):
    """The single-linkage clusters of some attributes, with room for one thread's work.

    Cluster i is `members[i]` alone. Merge m makes cluster `len(members) + m` of the two in
    `merged[m]`, between which the heaviest edge weighs `level[m]`.
    """

    members: Ints
    merged: Ints
    level: Floats
    # For each cluster: whether the tree has a node in it, how many more it can give, and the
    # least that so many cost.
    entered: Bools
    available: Ints
    cost: Floats


def link(weights: Floats, members: Ints, most: int) -> Linkage:
    """Cluster `members` by their symmetric weights, for completions of up to `most` nodes.

    In the order in which Prim's algorithm takes the members, every cluster is an interval, and two
    neighbors merge at the weight by which the later one joined. `scipy.cluster.hierarchy` would do
    too, but importing it takes 0.16 s, which is longer than most of these proofs.
    """
    count = len(members)
    order, reach = np.zeros(count, dtype=np.int64), np.full(count, -1.0)
    _prim(np.ascontiguousarray(weights), np.ones(count, dtype=bool), order, reach)
    levels = reach[order[1:]]
    gaps = np.argsort(-levels, kind="stable")
    # At both ends of each interval: its cluster, and its other end.
    cluster, other_end, merged = order.tolist(), list(range(count)), []
    for whole, gap in enumerate(gaps.tolist(), count):
        merged.append((cluster[gap], cluster[gap + 1]))
        first, last = other_end[gap], other_end[gap + 1]
        other_end[first], other_end[last] = last, first
        cluster[first] = cluster[last] = whole
    clusters = 2 * count - 1
    return Linkage(
        members,
        np.array(merged, dtype=np.int64).reshape(-1, 2),
        levels[gaps],
        entered=np.zeros(clusters, dtype=bool),
        available=np.zeros(clusters, dtype=np.int64),
        cost=np.zeros((clusters, most + 1)),
    )


def completions(
    weights: Floats, entropies: Floats, more: int, cutoff: float, budget: Budget
) -> Floats:
    """`[v, k]` is the least that k nodes add to a tree within `cutoff` when they all hang on v.

    It is infinite for a node that no such tree of `more + 1` nodes can have. Without those nodes'
    edges the bounds of the others rise, so this is repeated until no node goes.
    """
    weights, members = np.maximum(weights, weights.T), np.arange(len(entropies))
    least = np.zeros((len(entropies), more + 1))
    while more and len(members) and not budget.stopped:
        own = entropies[members]
        bounds = _by_clusters(weights, own, more, budget), _by_repeats(weights, own, more, budget)
        least[members] = np.maximum(*bounds)
        fits = own + least[members, -1] <= cutoff + TIE
        if fits.all():
            break
        least[members[~fits]], members = math.inf, members[fits]
        weights = weights[np.ix_(fits, fits)]
    return least


def _by_clusters(weights: Floats, entropies: Floats, more: int, budget: Budget) -> Floats:
    """The nodes are distinct, but their edges are too heavy."""
    linkage = link(weights, np.arange(len(weights)), more)
    least = np.zeros((len(weights), more + 1))
    for node in takewhile(lambda _: not budget.stopped, linkage.members):
        least[node, -1] = least_completion(linkage, entropies, linkage.members == node, more)
        least[node, :-1] = linkage.cost[-1, :-1]
    return least


def _by_repeats(weights: Floats, entropies: Floats, more: int, budget: Budget) -> Floats:
    """The edges are true, but a node may be used again.

    through_one[k, v] = min over u of H(u) - weight(v, u) + least[k - 1, u]
    least[k, v] = min over j of through_one[j, v] + least[k - j, v]
    """
    steps = entropies - weights
    np.fill_diagonal(steps, math.inf)
    least, through_one = np.zeros((2, more + 1, len(weights)))
    for nodes in takewhile(lambda _: not budget.stopped, range(1, more + 1)):
        through_one[nodes] = (steps + least[nodes - 1]).min(axis=1)
        least[nodes] = (through_one[1 : nodes + 1] + least[:nodes][::-1]).min(axis=0)
    return least.T


@lean_kernel
def spread(hanging: Floats, first: int, others: Ints, most: int, least: Floats) -> None:
    """Set `least[k]` to the least that k nodes add when shared out among `first` and `others`.

    `hanging` is a table of `completions`.
    """
    for nodes in range(most + 1):
        least[nodes] = hanging[first, nodes]
    for other in others:
        for nodes in range(most, 0, -1):
            for taken in range(1, nodes + 1):
                least[nodes] = min(least[nodes], least[nodes - taken] + hanging[other, taken])


@lean_kernel
def _prim(weights: Floats, outside: Bools, order: Ints, reach: Floats) -> None:
    """Grow a heaviest spanning tree from member 0. Each other one joins by an edge of `reach`."""
    for place in range(1, len(weights)):
        newest, nearest = order[place - 1], -1
        outside[newest] = False
        for other in range(len(weights)):
            if outside[other]:
                reach[other] = max(reach[other], weights[newest, other])
                if nearest < 0 or reach[other] > reach[nearest]:
                    nearest = other
        order[place] = nearest


@lean_kernel
def least_completion(linkage: Linkage, entropies: Floats, used: Bools, missing: int) -> float:
    """The least that `missing` more members add to the tree on the `used` ones.

    No edge between two clusters is heavier than their merge. With each edge raised to that level,
    the best way to join nodes takes one edge at every merge that has nodes on both sides, unless
    the tree already spans it. So the cheapest choice of nodes is a knapsack over the clusters:

        cost[whole, k] = min over j of cost[left, j] + cost[right, k - j] - level if both have nodes
    """
    entered, available, cost = linkage.entered, linkage.available, linkage.cost
    for cluster in range(len(linkage.members)):
        attribute = linkage.members[cluster]
        entered[cluster], available[cluster] = used[attribute], not used[attribute]
        cost[cluster, 1] = entropies[attribute]
    whole = len(linkage.members) - 1
    for merge in range(len(linkage.level)):
        left, right, whole = linkage.merged[merge, 0], linkage.merged[merge, 1], whole + 1
        entered[whole] = entered[left] or entered[right]
        available[whole] = min(available[left] + available[right], missing)
        level = 0.0 if entered[left] and entered[right] else linkage.level[merge]
        for taken in range(1, available[whole] + 1):
            least = math.inf
            for on_left in range(max(taken - available[right], 0), min(taken, available[left]) + 1):
                joins = (on_left > 0 or entered[left]) and (on_left < taken or entered[right])
                both = cost[left, on_left] + cost[right, taken - on_left]
                least = min(least, both - level if joins else both)
            cost[whole, taken] = least
    return cost[whole, missing] if available[whole] == missing else math.inf
