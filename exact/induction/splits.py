"""The best split of a tree's node: a two-way solver, run on the predictors that can still win."""

from collections.abc import Callable
from typing import Any

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.problems.induction.split import ROUNDING, Split, SplitProblem

# A table past this many cells may be hard, and must not use up the time of the whole tree.
_EASY_CELLS = 150
_TIME_SHARE = 0.05


def optimal_split(
    exact: Callable[..., Any], problem: SplitProblem, best: Incumbent[Split], budget: Budget
) -> None:
    """Each predictor is judged by its own bound, so the order of the search proves nothing."""
    unsettled = dict(problem.upper_bounds)

    def prove_what_is_known() -> None:
        best.prove(max(*unsettled.values(), best.value or 0), "the predictors' bounds")

    for index, upper_bound in problem.upper_bounds.items():
        if best.value is not None and upper_bound <= best.value + ROUNDING:
            del unsettled[index]
            continue
        if budget.expired():
            continue
        # The solver need only decide whether this predictor beats the others.
        two_way = Incumbent(problem.two_way(index), cutoff=best.value)
        if problem.tallies[index].counts.size > _EASY_CELLS:
            prove_what_is_known()  # A solver that overruns its stop is left behind.
            with budget.part(budget.remaining * _TIME_SHARE) as share:
                exact(two_way.problem, two_way, share)
        else:
            exact(two_way.problem, two_way, budget)
        if two_way.solution is not None:
            best.offer(Split(index, two_way.solution))
        if two_way.closed:
            del unsettled[index]
        elif two_way.bound is not None:
            unsettled[index] = min(upper_bound, two_way.bound)
    if unsettled:
        prove_what_is_known()
    else:
        best.prove_exhausted("a search of every predictor that could win")
