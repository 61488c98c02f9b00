"""The best patterns of one size: by branch and bound, or picked from a levelwise listing."""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.entropy.sets.branch_and_bound import rank_sets
from gapless.exact.entropy.top_patterns import TopPatterns
from gapless.exact.entropy.trees.branch_and_bound import rank_trees
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration, LowestPatterns


def search(problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> None:
    ranking = TopPatterns.started(problem, best, budget)
    rank = rank_sets if problem.kind == "set" else rank_trees
    # Constant attributes can fill every place at once, and would leave a search only ties.
    settled = ranking.cutoff < problem.sign * problem.plain_bound()
    unseen = math.inf if settled else rank(problem, ranking, budget)
    ranking.report(best, unseen, "branch and bound")


def levelwise(problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> None:
    """It shares none of the search's bounds, and so checks them."""
    from gapless.exact.entropy.sets.levelwise import levelwise as list_sets
    from gapless.exact.entropy.trees.levelwise import levelwise as list_trees

    ranking = TopPatterns.started(problem, best, budget)

    def rank(batch: Batch) -> None:
        enters = (batch.sizes == problem.length) & (problem.sign * batch.scores <= ranking.cutoff)
        ranking.add_batch(batch.take(np.flatnonzero(enters)))

    # A high entropy says nothing of a set's subsets, so the highest sets take a list of all.
    threshold = ranking.cutoff if problem.sense == "min" else math.inf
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
    ranking.report(best, math.inf if listing.closed else -math.inf, "levelwise search")
