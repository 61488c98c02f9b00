"""Branch and bound for the lowest D-trees and U-trees of one size.

The work grows steeply with the cutoff, and the first one may be poor. So, as in iterative
deepening, the search starts just above a lower bound and raises it until enough trees have met it.
"""

import math
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.exact.entropy.counting.projection import Projection
from gapless.exact.entropy.top_patterns import TopPatterns
from gapless.exact.entropy.trees.branch_table import branches_of
from gapless.exact.entropy.trees.branches import Stars, Widener, low_links
from gapless.exact.entropy.trees.completion_bounds import completions
from gapless.exact.entropy.trees.depth_first import grow_trees, new_tree, plant
from gapless.exact.entropy.trees.pruning import NO_RANKS, edge_ranks, new_pruning
from gapless.problems.entropy.patterns import TIE
from gapless.problems.entropy.problem import LowestPatterns

# The cutoff takes this many even steps from the lower bound to a known tree, then doubling ones.
_STEPS = 8
# Smaller trees are too few for rounds to pay.
_ROUNDS_FROM = 4
# The least step, as a share of the upper bound, so that doubling gets there in 20 rounds.
_LEAST_STEP = 1e-6


def rank_trees(problem: LowestPatterns, ranking: TopPatterns, budget: Budget) -> float:
    """Fill the ranking, and return a bound on the score of the trees that a stop left unseen."""
    projection, length = ranking.project(), problem.length
    entropies = projection.data.entropies
    if len(entropies) < length:
        return math.inf
    # No tree scores more than its nodes do apart.
    upper_bound = float(entropies[:length].sum()) + TIE
    links = list(low_links(projection.data, min(ranking.cutoff, upper_bound), budget))
    widener = Widener(projection.data, budget) if problem.kind == "u-tree" and length > 2 else None
    weights = widener.caps if widener else _edge_weights(links, entropies, budget)
    if budget.stopped:
        return -math.inf
    known = min(ranking.cutoff, float(entropies[-length:].sum()))
    least = entropies + completions(weights, entropies, length - 1, known, budget)[:, -1]
    proven = min(float(least.min()), known) - TIE
    for cutoff in (
        _rising_cutoffs(proven, known, upper_bound) if length >= _ROUNDS_FROM else [upper_bound]
    ):
        cutoff = min(cutoff, ranking.cutoff)
        hanging = completions(weights, entropies, length - 1, cutoff, budget)
        fits = np.isfinite(hanging[:, -1])
        level = [each.where(fits[each.parent] & fits[each.children[:, 0]]) for each in links]
        blocks = list(level)
        while widener and level and level[0].width < length - 1:
            level = list(widener.wider(level, cutoff, hanging))
            blocks += level
        if budget.stopped or not _rank_within(cutoff, blocks, projection, ranking, budget):
            return proven
        if ranking.cutoff <= cutoff:
            break
        proven = cutoff
    return math.inf


def _rising_cutoffs(least: float, known: float, upper_bound: float) -> Iterator[float]:
    step = max((known - least) / _STEPS, upper_bound * _LEAST_STEP, TIE)
    cutoff = least + step
    while cutoff < upper_bound:
        yield cutoff
        step *= 2 if cutoff >= known else 1
        cutoff += step
    yield upper_bound


def _rank_within(
    cutoff: float, blocks: list[Stars], projection: Projection, ranking: TopPatterns, budget: Budget
) -> bool:
    """Rank the trees that these branches make within `cutoff`, and say whether that finished."""
    problem, entropies = ranking.problem, projection.data.entropies
    branches = branches_of(blocks, len(entropies), budget)
    weights = _edge_weights(blocks, entropies, budget)
    if branches is None or budget.stopped:
        return False
    ranks = edge_ranks(weights) if problem.kind == "d-tree" else NO_RANKS
    hanging = completions(weights, entropies, problem.length - 1, cutoff, budget)
    least = entropies + hanging[:, -1]
    excluded = np.isinf(least)

    def work(own: TopPatterns, worker: int) -> float:
        tree = new_tree(projection, problem.kind, problem.length, problem.length)
        outlet, pruning = own.outlet(), None
        for root in np.argsort(least, kind="stable")[worker :: budget.workers]:
            if least[root] > min(own.cutoff, cutoff) + TIE:
                break
            plant(tree, root, excluded)
            # Each D-tree root leaves fewer attributes open, which tightens the bounds.
            if pruning is None or tree.is_d_tree:
                members = np.append(np.flatnonzero(~tree.used), root)
                pruning = new_pruning(weights, entropies, members, ranks, hanging, problem.top)
            done = False
            while not done:
                if budget.stopped:
                    return False
                within, buffer = min(own.cutoff, cutoff), outlet.buffer
                done = grow_trees(tree, branches, pruning, buffer, within, -math.inf, budget.flag)
                own.add_batch(outlet.drain())
        return True

    return bool(ranking.in_parallel(budget, work))


def _edge_weights(blocks: list[Stars], entropies: Floats, budget: Budget) -> Floats:
    """`[parent, child]`, so that every branch's edges weigh at least the information in it.

    A pair's weight starts as its mutual information. Where a wider branch holds more than its
    edges weigh so far, they share the difference. After a stop, the weights are of no use.
    """
    weights = np.zeros((len(entropies), len(entropies)))
    for stars in takewhile(lambda _: not budget.stopped, blocks):
        edges = stars.parent[:, None], stars.children
        missing = entropies[stars.children].sum(axis=1) - stars.excess - weights[edges].sum(axis=1)
        np.maximum.at(weights, edges, weights[edges] + missing[:, None] / stars.width)
    return weights
