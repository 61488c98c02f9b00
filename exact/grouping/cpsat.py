"""Grouping in CP-SAT, shape after shape. It shares no search and few bounds with `search`."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.benders.decomposition import by_decomposition
from gapless.exact.grouping.by_blocks.cpsat import by_blocks, prove_uncompiled
from gapless.exact.grouping.dinkelbach import Cutoff, free_bounds, offer_a_start, report
from gapless.exact.grouping.one_side.cpsat import prove_group_sum
from gapless.exact.grouping.splitting import StoppedError
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping


def cpsat(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    """Rule out each shape that the singular values leave open, the smallest first."""
    if problem.trend:
        raise InputError("cpsat has no model of --trend; use --exact search or exhaustive")
    if problem.measure.group:
        prove_group_sum(problem, best, budget)
        return
    if not problem.measure.compiled:
        prove_uncompiled(problem, best, budget)
        return
    method = by_blocks if problem.measure.ordinal else by_decomposition
    # It offers a shape's better solutions, and returns an objective that none exceeds.
    rule_out: Callable[[int, int], float] = method(problem, best, budget)
    upper_bounds = free_bounds(problem, best, budget)
    with suppress(StoppedError):
        for rows, cols in sorted(np.argwhere(upper_bounds > -1).tolist(), key=np.prod):
            if not best.closed and upper_bounds[rows, cols] > Cutoff(problem, best).objective:
                upper_bounds[rows, cols] = min(upper_bounds[rows, cols], rule_out(rows, cols))
                report(problem, upper_bounds, best, "CP-SAT")
        report(problem, upper_bounds, best, "CP-SAT")
    offer_a_start(problem, best, budget)
