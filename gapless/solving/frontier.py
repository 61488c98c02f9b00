"""The best grouping of every shape up to a limit."""

from collections.abc import Callable, Sequence
from typing import Any

from gapless.problems.budget import Budget
from gapless.problems.problem import Problem
from gapless.render.shown import ShownResult


def solve_each(
    problems: Sequence[Problem[Any]],
    solve: Callable[[Problem[Any], Budget], ShownResult],
    budget: Budget,
) -> list[ShownResult]:
    """Share the time, so that one hard problem cannot starve the others.

    Each gets an even part of what is left. Those that run out try again with what the rest saved.
    """
    results: dict[int, ShownResult] = {}
    granted = [0.0] * len(problems)
    waiting = list(range(len(problems)))
    for _ in range(2):
        for place, index in enumerate(waiting):
            seconds = budget.remaining / (len(waiting) - place)
            if index in results and (budget.expired() or seconds < 1.5 * granted[index]):
                continue
            granted[index] = seconds
            with budget.part(seconds) as part:
                result = solve(problems[index], part)
            if index not in results or _progress(result) >= _progress(results[index]):
                results[index] = result
        waiting = [index for index in waiting if results[index].stopped]
    return list(results.values())


def _progress(result: ShownResult) -> tuple[bool, float, float]:
    bound = result.exact.bound if result.exact else None
    return not result.stopped, result.value or 0, -(bound or 0)
