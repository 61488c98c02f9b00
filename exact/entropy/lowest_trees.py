"""Branch and bound for the lowest D-trees and U-trees of one size."""

import math
import sys
from collections.abc import Iterator

import numpy as np

from gapless.exact.entropy.branches import Branches, StarFinder, Stars
from gapless.exact.entropy.floors import smallest_sums
from gapless.exact.entropy.ranking import Ranking
from gapless.exact.entropy.tree_walk import new_growth, new_pruning, plant, walk_trees
from gapless.problems.budget import Budget
from gapless.problems.data import Floats, Ints
from gapless.problems.entropy.problem import LowestPatterns, Projection

# U-trees of branches up to this width are searched at once, to lower the bar for wider ones.
_EARLY_WIDTH = 2


def rank_trees(problem: LowestPatterns, ranking: Ranking, budget: Budget) -> float:
    """Fill the ranking, and return a bound on the score of the trees that a stop left unseen."""
    projection, length = ranking.project(), problem.length
    if len(projection.data) < length:
        return math.inf
    if problem.kind == "d-tree":
        finder = StarFinder(projection.data, min(length - 1, 1), budget)
    else:
        finder = StarFinder(projection.data, length - 1, budget, length)
    while not finder.done:
        finder.widen(_finite(ranking.limit))
        if budget.stopped:
            return finder.least_score()
        if not finder.done and len(finder.levels) <= _EARLY_WIDTH:
            _combine(finder, projection, ranking, budget)
    return max(finder.least_score(), _combine(finder, projection, ranking, budget))


def _finite(limit: float) -> float:
    """A limit that an impossible tree's infinite score exceeds."""
    return min(limit, sys.float_info.max)


def _combine(finder: StarFinder, projection: Projection, ranking: Ranking, budget: Budget) -> float:
    problem, entropies = ranking.problem, projection.data.entropies
    branches, strength = finder.branches(), None
    if problem.kind == "d-tree" and finder.levels:
        strength = _edge_ranks(finder.levels[0], entropies)

    def work(own: Ranking, worker: int) -> float:
        growth = new_growth(projection, problem.kind, problem.length, problem.length)
        shared, outlet = new_pruning(problem.length, problem.top, strength), own.outlet()
        unseen = math.inf
        for root, charges in _roots(finder, branches, problem):
            if root % budget.workers != worker:
                continue
            least = (
                entropies[root] + smallest_sums(np.delete(charges, root), problem.length - 1)[-1]
            )
            done = least > _finite(own.limit)
            if not done:
                cheapest = np.argsort(charges, kind="stable")
                pruning = shared._replace(cheapest=cheapest, charges=charges[cheapest])
                plant(growth, root)
            while not done and not budget.stopped:
                limit, buffer = _finite(own.limit), outlet.buffer
                done = walk_trees(growth, branches, pruning, buffer, limit, -math.inf, budget.flag)
                own.add_batch(outlet.drain())
            unseen = unseen if done else min(unseen, least)
        return float(unseen)

    return ranking.in_parallel(budget, work)


def _roots(
    finder: StarFinder, branches: Branches, problem: LowestPatterns
) -> Iterator[tuple[int, Floats]]:
    """Roots by rising entropy, each with the least that every attribute adds to its trees."""
    entropies = finder.data.entropies
    charges = np.full(len(entropies), math.inf)
    roots = reversed(range(len(entropies)))
    if problem.kind == "u-tree":
        # Any split of a branch's excess among its children will do. This one follows entropy.
        for stars in finder.levels:
            own = entropies[stars.children] + sys.float_info.min
            shares = own / own.sum(axis=1, keepdims=True) * stars.excess[:, None]
            np.minimum.at(charges, stars.children.ravel(), shares.ravel())
        yield from ((root, charges) for root in roots)
        return
    # A D-tree's nodes are its root and later attributes, so only those can be parents.
    for root in roots:
        links = slice(*branches.first[root : root + 2])
        np.minimum.at(charges, branches.children[links], branches.excess[links])
        yield root, np.where(np.arange(len(charges)) > root, charges, math.inf)


def _edge_ranks(links: Stars, entropies: Floats) -> Ints:
    """Each edge's rank by mutual information, without ties; 0 for one that is in no low tree."""
    child = links.children[:, 0]
    ranks = np.zeros((len(entropies), len(entropies)), dtype=np.int64)
    order = np.argsort(entropies[child] - links.excess, kind="stable")
    ranks[links.parent[order], child[order]] = np.arange(len(order)) + 1
    return np.maximum(ranks, ranks.T)
