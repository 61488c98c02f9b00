"""The bottom-up heuristic of Ritschard, Zighed and Nicoloyannis."""

import numpy as np

from gapless.problems.budget import Budget
from gapless.problems.grouping.core import Grouping, merge_table
from gapless.problems.grouping.problem import GroupingProblem


def greedy(problem: GroupingProblem, budget: Budget) -> Grouping | None:
    core = problem.core
    rows, cols = np.arange(len(core.p)), np.arange(core.p.shape[1])

    def value(r, c):
        return problem.measure.of(merge_table(core.p, r, c))

    now = value(rows, cols)
    while True:
        found = None
        for s, (g, axis) in enumerate(((rows, core.rows), (cols, core.cols))):
            k = g.max() + 1
            scale = g[: axis.scale].max(initial=-1) + 1
            for a in range(k if k > axis.fewest else 0):
                for b in range(a + 1, k):
                    if b < scale and b > a + 1:
                        continue
                    h = np.where(g == b, a, g - (g > b))
                    pair = (rows, h) if s else (h, cols)
                    v = value(*pair)
                    if found is None or v > found[0] + 1e-12:
                        found = v, pair
        try:
            problem.score(core.solution(rows, cols))
            holds = True
        except ValueError:
            holds = False
        if found is None or (holds and found[0] < now - 1e-12):
            return core.solution(rows, cols) if holds else None
        now, (rows, cols) = found
