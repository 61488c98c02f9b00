"""The best bins of a column: the program over intervals, once for each penalty."""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.core.incumbent import Incumbent
from gapless.heuristics.grouping.shared.interval_dp import IntervalDP
from gapless.problems.induction.bins import BinningProblem

# A stop leaves no column as one group for want of a search this short.
_QUICK_PREBINS = 256


def search(problem: BinningProblem, best: Incumbent[Ints], budget: Budget) -> None:
    """A solution pays its least penalty, so the optimum is the best under some single one."""
    counts = problem.prebins.counts
    program = IntervalDP(counts, problem.ordered, lambda each: problem.gains(each.cells))
    is_split = best.solution is not None and best.solution.any()
    limit = budget if is_split or len(counts) > _QUICK_PREBINS else None
    if problem.fewest == 1:
        best.keep(np.zeros(len(counts), np.int64), 0.0)
    for penalty in problem.penalties:
        cutoff = -math.inf if best.value is None else best.value
        if problem.upper_bound(penalty) <= cutoff:
            continue
        trend, each, once = penalty
        cut = program.best(trend, problem.fewest, problem.most, penalty=each, budget=limit)
        if cut is None and limit and limit.stopped:
            return
        # The program charges the first group too.
        if cut is not None and cut.value + each - once > cutoff:
            best.offer(cut.groups)
    best.prove_exhausted("dynamic programming")
