"""Branch and bound for the lowest D-trees and U-trees of one size.

The work grows steeply with the bar that a tree must meet, and the first bar may be poor. So the
search starts just above a lower bound, and raises the bar until enough trees have met it.
"""

import math
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from gapless.exact.entropy.branch_table import branches_of
from gapless.exact.entropy.branches import Stars, Widener, low_links
from gapless.exact.entropy.linkage import completions
from gapless.exact.entropy.ranking import Ranking
from gapless.exact.entropy.tree_pruning import NO_RANKS, edge_ranks, new_pruning
from gapless.exact.entropy.tree_walk import new_growth, plant, walk_trees
from gapless.problems.budget import Budget
from gapless.problems.data import Floats
from gapless.problems.entropy.patterns import TIE
from gapless.problems.entropy.problem import LowestPatterns, Projection

# The bar takes this many even steps from the lower bound to a known tree, and doubling ones after.
_STEPS = 8
# Smaller trees are too few for rounds to pay.
_ROUNDS_FROM = 4


def rank_trees(problem: LowestPatterns, ranking: Ranking, budget: Budget) -> float:
    """Fill the ranking, and return a bound on the score of the trees that a stop left unseen."""
    projection, length = ranking.project(), problem.length
    entropies = projection.data.entropies
    if len(entropies) < length:
        return math.inf
    # No tree scores more than its nodes do apart.
    ceiling = float(entropies[:length].sum()) + TIE
    links = list(low_links(projection.data, min(ranking.limit, ceiling), budget))
    widener = Widener(projection.data, budget) if problem.kind == "u-tree" and length > 2 else None
    weights = widener.caps if widener else _edge_weights(links, entropies, budget)
    if budget.stopped:
        return -math.inf
    known = min(ranking.limit, float(entropies[-length:].sum()))
    least = entropies + completions(weights, entropies, length - 1, known, budget)[:, -1]
    proven = min(float(least.min()), known) - TIE
    for bar in _bars(proven, known, ceiling) if length >= _ROUNDS_FROM else [ceiling]:
        bar = min(bar, ranking.limit)
        hanging = completions(weights, entropies, length - 1, bar, budget)
        fits = np.isfinite(hanging[:, -1])
        level = [each.where(fits[each.parent] & fits[each.children[:, 0]]) for each in links]
        blocks = list(level)
        while widener and level and level[0].width < length - 1:
            level = list(widener.wider(level, bar, hanging))
            blocks += level
        if budget.stopped or not _rank_within(bar, blocks, projection, ranking, budget):
            return proven
        if ranking.limit <= bar:
            break
        proven = bar
    return math.inf


def _bars(least: float, known: float, ceiling: float) -> Iterator[float]:
    step = max((known - least) / _STEPS, ceiling * 1e-6, TIE)
    bar = least + step
    while bar < ceiling:
        yield bar
        step *= 2 if bar >= known else 1
        bar += step
    yield ceiling


def _rank_within(
    bar: float, blocks: list[Stars], projection: Projection, ranking: Ranking, budget: Budget
) -> bool:
    """Rank the trees that these branches make within `bar`, and say whether that finished."""
    problem, entropies = ranking.problem, projection.data.entropies
    branches = branches_of(blocks, len(entropies), budget)
    weights = _edge_weights(blocks, entropies, budget)
    if branches is None or budget.stopped:
        return False
    ranks = edge_ranks(weights) if problem.kind == "d-tree" else NO_RANKS
    hanging = completions(weights, entropies, problem.length - 1, bar, budget)
    least = entropies + hanging[:, -1]
    barred = np.isinf(least)

    def work(own: Ranking, worker: int) -> float:
        growth = new_growth(projection, problem.kind, problem.length, problem.length)
        outlet, pruning = own.outlet(), None
        for root in np.argsort(least, kind="stable")[worker :: budget.workers]:
            if least[root] > min(own.limit, bar) + TIE:
                break
            plant(growth, root, barred)
            # Each D-tree root leaves fewer attributes open, which tightens the bounds.
            if pruning is None or growth.directed_down:
                members = np.append(np.flatnonzero(~growth.used), root)
                pruning = new_pruning(weights, entropies, members, ranks, hanging, problem.top)
            done = False
            while not done:
                if budget.stopped:
                    return False
                limit, buffer = min(own.limit, bar), outlet.buffer
                done = walk_trees(growth, branches, pruning, buffer, limit, -math.inf, budget.flag)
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
