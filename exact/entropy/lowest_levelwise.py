"""The best patterns of one size, picked from a levelwise listing. It checks the search."""

import math

import numpy as np

from gapless.exact.entropy import set_levelwise, tree_levelwise
from gapless.exact.entropy.ranking import Ranking
from gapless.problems.budget import Budget
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import LowestPatterns, LowSets, LowTrees
from gapless.problems.incumbent import Incumbent


def levelwise(problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> None:
    ranking = Ranking.started(problem, best, budget)

    def rank(batch: Batch) -> None:
        enters = (batch.sizes == problem.length) & (problem.sign * batch.scores <= ranking.limit)
        ranking.add_batch(batch.take(np.flatnonzero(enters)))

    # A high entropy says nothing of a set's subsets, so the highest sets take a list of all.
    threshold = ranking.limit if problem.sense == "min" else math.inf
    kind, method = (LowSets, set_levelwise) if problem.kind == "set" else (LowTrees, tree_levelwise)
    listing = Incumbent(
        kind(
            data=problem.data,
            kind=problem.kind,
            threshold=threshold,
            max_size=problem.length,
            count_only=True,
        )
    )
    method.levelwise(listing.problem, listing, budget, rank)
    ranking.report(best, math.inf if listing.closed else -math.inf, "levelwise search")
