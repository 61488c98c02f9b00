"""A grouping, and then its frontier, permutation test and bootstrap, within one time limit."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gapless.commands.group_bootstrap import bootstrap
from gapless.commands.group_frontier import frontier_shapes, keep_better, solve_shapes
from gapless.commands.group_options import group_counts
from gapless.commands.group_permutations import permutation_test
from gapless.core.budget import Budget
from gapless.core.result import LiveResult

if TYPE_CHECKING:
    from gapless.commands.group import Group


def solve_in_stages(
    command: "Group", problem: Any, solve: Callable[[Any, Budget], LiveResult], budget: Budget
) -> LiveResult:
    """Each stage gets an even part of the time that the earlier ones have left."""
    limits = group_counts(command.max_shape or (None, None))
    shapes = frontier_shapes(problem, limits) if command.frontier else []
    resamplings = bool(command.permutations) + bool(command.bootstrap)
    with budget.part(budget.remaining / (1 + command.frontier + resamplings)) as part:
        result = solve(problem, part)
    with budget.part(budget.remaining / (1 + resamplings)) as part:
        parts = solve_shapes(problem, shapes, solve, part)
    if result.exact and result.stopped:
        keep_better(result, parts=parts)
    result.parts = [*parts]
    stops = [each.stopped for each in (result, *result.parts)]
    if command.permutations and result.value is not None:
        with budget.part(budget.remaining / resamplings) as part:
            budget.activity = lambda: part.activity()
            test = permutation_test(problem, result, command.permutations, part, solve)
        result.details["permutations"] = test
        stops.append((budget.stopped or "time") if test["undecided"] else None)
    if command.bootstrap and result.value is not None:
        result.details["bootstrap"] = found = bootstrap(problem, command, budget)
        stops.append((budget.stopped or "time") if found["unfinished"] else None)
    result.stopped = next(filter(None, stops), None)
    return result
