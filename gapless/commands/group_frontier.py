"""The best grouping of every shape up to a limit."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Problem
from gapless.core.result import LiveResult
from gapless.problems.grouping.crossed import CrossedProblem
from gapless.problems.grouping.problem import GroupingProblem
from gapless.solving.solve import conclude

DEFAULT_GROUPS = 5
MOST_SHAPES = 2_500


def frontier_shapes(
    problem: GroupingProblem | CrossedProblem, limits: tuple[int | None, int | None]
) -> list[tuple[int, int]]:
    """The allowed shapes up to the limits. --shape and --unmerged fix a side, however long."""
    if isinstance(problem, GroupingProblem):
        rows = problem.rows.fewest, problem.rows.most
    else:
        rows = problem.shape.fewest, problem.most_rows
    sides = rows, (problem.cols.fewest, problem.cols.most)
    heights, widths = (
        range(fewest, min(most, limit or max(fewest, DEFAULT_GROUPS)) + 1)
        for (fewest, most), limit in zip(sides, limits, strict=True)
    )
    if len(heights) * len(widths) > MOST_SHAPES:
        raise InputError(f"--frontier takes at most {MOST_SHAPES:,} shapes")
    return list(product(heights, widths))


def solve_shapes(
    problem: GroupingProblem | CrossedProblem,
    shapes: Sequence[tuple[int, int]],
    solve: Callable[[Problem[Any], Budget], LiveResult],
    budget: Budget,
) -> list[LiveResult]:
    """Share the time, so that one hard shape cannot starve the others.

    Each gets an even part of what is left. Those that run out try again with what the rest saved.
    """
    results: dict[int, LiveResult] = {}
    granted = [0.0] * len(shapes)
    waiting = list(range(len(shapes)))
    for _ in range(2):
        for place, index in enumerate(waiting):
            seconds = budget.remaining / (len(waiting) - place)
            if index in results and (budget.expired() or seconds < 1.5 * granted[index]):
                continue
            granted[index] = seconds
            with budget.part(seconds) as part:
                result = solve(problem.with_shape(*shapes[index]), part)
            result.details["shape"] = list(shapes[index])
            if index in results and result.stopped:
                keep_better(result, [results[index]])
            results[index] = result
        waiting = [index for index in waiting if results[index].stopped]
    return list(results.values())


def keep_better(
    result: LiveResult, earlier: Sequence[LiveResult] = (), parts: Sequence[LiveResult] = ()
) -> None:
    """Give a stopped run whatever is better in earlier tries, and its parts' best solution."""
    best, tries = Incumbent(result.instance), (*earlier, result)
    for each in (*tries, *parts):
        if each.best is not None:
            best.offer(each.best)
    for each in tries:
        if each.exact and each.exact.bound is not None:
            best.prove(each.exact.bound, each.exact.proof or "")
    found = [each.heuristic for each in tries if each.heuristic and each.heuristic.solution]
    quick = max(found, key=lambda run: run.value or 0, default=result.heuristic)
    joint = conclude(best, quick, result.exact)
    for name in ("status", "heuristic", "exact", "gap", "best"):
        setattr(result, name, getattr(joint, name))
    if result.exact and best.closed:
        result.stopped = None
