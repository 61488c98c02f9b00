"""The best split of a tree's node: a two-way solver, run on the predictors that can still win."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from gapless.problems.budget import Budget
from gapless.problems.grouping.induction_split import Split, SplitProblem
from gapless.problems.incumbent import Incumbent

_ROUNDING = 1e-12
# A table past this many cells may be hard, and must not use up the time of the whole tree.
_EASY_CELLS = 150
_TIME_SHARE = 0.05


def quick_split(
    heuristic: Callable[..., Any], problem: SplitProblem, budget: Budget
) -> Split | None:
    best = Incumbent(problem)
    for index, ceiling in problem.ceilings.items():
        if best.value is not None and (ceiling <= best.value + _ROUNDING or budget.expired()):
            break
        two_way = problem.two_way(index)
        if (found := heuristic(two_way, budget)) is not None:
            best.offer(Split(index, two_way.parse(found) if isinstance(found, Mapping) else found))
    return best.solution


def optimal_split(
    exact: Callable[..., Any], problem: SplitProblem, best: Incumbent[Split], budget: Budget
) -> None:
    unsettled = []
    for index, ceiling in problem.ceilings.items():
        if best.value is not None and ceiling <= best.value + _ROUNDING:
            break
        if budget.expired():
            unsettled.append(ceiling)
            break
        two_way = Incumbent(problem.two_way(index))
        # The solver need only decide whether this predictor beats the others.
        two_way.value = best.value
        hard = problem.tallies[index].counts.size > _EASY_CELLS
        with budget.part(budget.remaining * _TIME_SHARE) if hard else nullcontext(budget) as share:
            exact(two_way.problem, two_way, share)
        if two_way.solution is not None:
            best.offer(Split(index, two_way.solution))
        if not two_way.closed:
            unsettled.append(ceiling if two_way.bound is None else min(ceiling, two_way.bound))
    if unsettled:
        best.prove(max(*unsettled, best.value or 0), "the predictors' bounds")
    else:
        best.prove_exhausted("a search of every predictor that could win")
