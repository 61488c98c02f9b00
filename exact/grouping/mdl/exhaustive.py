"""Scores every grouping by the criterion itself. It shares no bound with the search's proof."""

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.exhaustive import one_by_one
from gapless.exact.grouping.mdl.shape_bounds import bound_without_search
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.solution import Grouping


def exhaustive(problem: MdlProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    if problem.unassociated is not None:
        best.offer(problem.unassociated)
    one_by_one.exhaustive(problem, best, budget)
    if budget.stopped:
        bound_without_search(problem, best, budget)
