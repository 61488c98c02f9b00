"""The best patterns of one size: by branch and bound, or picked from a levelwise listing."""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.entropy.sets.branch_and_bound import SetRanking
from gapless.exact.entropy.top_patterns import TopPatterns
from gapless.exact.entropy.trees.branch_and_bound import TreeRanking
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration, LowestPatterns
from gapless.search.coordinator import run_search


def search(problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> None:
    method = SetRanking(problem) if problem.kind == "set" else TreeRanking(problem)
    run_search(method, best, budget, TopPatterns.started(problem, best, budget))


def levelwise(problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> None:
    """It shares none of the search's bounds, and so checks them."""
    from gapless.exact.entropy.sets.levelwise import levelwise as list_sets
    from gapless.exact.entropy.trees.levelwise import levelwise as list_trees

    ranking = TopPatterns.started(problem, best, budget)

    def rank(batch: Batch) -> None:
        ranking.enter([batch.take(np.flatnonzero(batch.sizes == problem.length))])

    # A high entropy says nothing of a set's subsets, so the highest sets take a list of all.
    threshold = ranking.most_cost if problem.sense == "min" else math.inf
    candidates = Enumeration(
        data=problem.data,
        kind=problem.kind,
        threshold=threshold,
        max_size=problem.length,
        count_only=True,
        sink=rank,
    )
    listing = Incumbent(candidates)
    (list_sets if problem.kind == "set" else list_trees)(candidates, listing, budget)
    ranking.prove(problem.sign * (math.inf if listing.closed else -math.inf), "levelwise search")
