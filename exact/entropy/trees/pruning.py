"""What lets a search for the best few trees of one size leave out most."""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined
from gapless.core.data import Bools, Floats, Ints
from gapless.exact.entropy.trees.completion_bounds import Linkage, least_completion, link, spread

NO_RANKS = np.empty((0, 0), dtype=np.int64)
# In nanoseconds, as measured: one term of a bound.
_TERM_EFFORT = 1.0


class Pruning(NamedTuple):
    top: int
    linkage: Linkage
    # A table of `completions`, and room to share them out.
    hanging: Floats
    shared_out: Floats
    # Attributes by rising charge, which is the least that each adds to a tree that it joins.
    cheapest: Ints
    charges: Floats
    # While n nodes are missing, `charge_sums[n, k]` sums the k lowest charges of unused ones.
    charge_sums: Floats
    # For D-trees: each edge's rank, the lowest rank on the path between two positions, and for
    # each size of the tree how many edges could replace a weaker one.
    ranks: Ints
    weakest: Ints
    swaps: Ints


def new_pruning(
    weights: Floats, entropies: Floats, members: Ints, ranks: Ints, hanging: Floats, top: int
) -> Pruning:
    """For trees on `members`, whose edges hold at most the information `weights[parent, child]`."""
    within, length = weights[np.ix_(members, members)], hanging.shape[1]
    charges = np.maximum(entropies[members] - within.max(axis=0), 0)
    order = np.argsort(charges, kind="stable")
    return Pruning(
        top,
        link(np.maximum(within, within.T), members, length),
        hanging,
        np.zeros(length),
        members[order],
        charges[order],
        charge_sums=np.zeros((length, length)),
        ranks=ranks,
        weakest=np.zeros((length, length), dtype=np.int64),
        swaps=np.zeros(length + 1, dtype=np.int64),
    )


def edge_ranks(weights: Floats) -> Ints:
    """Each undirected edge's rank by weight, without ties; 0 for one that weighs nothing."""
    upper = np.triu(np.maximum(weights, weights.T))
    edges, ranks = np.flatnonzero(upper), np.zeros(weights.shape, dtype=np.int64)
    ranks.flat[edges[np.argsort(upper.flat[edges], kind="stable")]] = np.arange(len(edges)) + 1
    return ranks + ranks.T


@inlined
def is_outranked(pruning: Pruning, nodes: Ints, parents: Ints, size: int) -> bool:
    """Whether `top` D-trees on the same nodes beat this one, whose last leaf is new.

    An edge that is stronger than the weakest on the path between its ends can replace that one.
    Each such edge gives another, better tree, and still does when more leaves have joined.
    """
    ranks, weakest, new = pruning.ranks, pruning.weakest, size - 1
    if len(ranks) == 0:  # The rule does not hold for U-trees.
        return False
    swaps = pruning.swaps[size - 1]
    for other in range(new):
        along = ranks[nodes[new], nodes[parents[new]]]
        if other != parents[new]:
            along = min(along, weakest[parents[new], other])
        weakest[new, other] = weakest[other, new] = along
        if ranks[nodes[new], nodes[other]] > along:
            swaps += 1
    pruning.swaps[size] = swaps
    return swaps >= pruning.top  # type: ignore[no-any-return]


@inlined
def sum_charges(pruning: Pruning, used: Bools, missing: int) -> float:
    """Fill `charge_sums[missing]`, and return the least charge of that many unused attributes."""
    charge_sums, found = pruning.charge_sums[missing], 0
    for index in range(len(pruning.cheapest)):
        if found == missing:
            break
        if not used[pruning.cheapest[index]]:
            charge_sums[found + 1] = charge_sums[found] + pruning.charges[index]
            found += 1
    return charge_sums[missing] if found == missing else math.inf


@inlined
def least_rest(
    pruning: Pruning,
    entropies: Floats,
    used: Bools,
    unfinished: Ints,
    missing: int,
    slack: float,
    effort: Floats,
) -> float:
    """The least that `missing` unused attributes add, when only `unfinished` nodes take children.

    The bounds come by rising cost, and the first to pass `slack` will do.
    """
    least = sum_charges(pruning, used, missing)
    if missing > 0 and least <= slack:
        spread(pruning.hanging, unfinished[0], unfinished[1:], missing, pruning.shared_out)
        least = pruning.shared_out[missing]
        effort[0] -= _TERM_EFFORT * len(unfinished) * missing**2 / 2
    if missing > 1 and least <= slack:
        least = least_completion(pruning.linkage, entropies, used, missing)
        effort[0] -= _TERM_EFFORT * len(pruning.cheapest) * (4 * missing + 4)
    return least
