"""The best patterns of one size, by branch and bound."""

import math

from gapless.exact.entropy.lowest_sets import rank_sets
from gapless.exact.entropy.lowest_trees import rank_trees
from gapless.exact.entropy.ranking import Ranking
from gapless.problems.budget import Budget
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import LowestPatterns
from gapless.problems.incumbent import Incumbent


def search(problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> None:
    ranking = Ranking.started(problem, best, budget)
    rank = rank_sets if problem.kind == "set" else rank_trees
    # Constant attributes can fill every place at once, and would leave a search only ties.
    settled = ranking.limit < problem.sign * problem.plain_bound()
    unseen = math.inf if settled else rank(problem, ranking, budget)
    ranking.report(best, unseen, "branch and bound")
