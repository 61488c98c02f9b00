"""Searches as generators of short steps, which can be raced, shared out and stopped.

Effort counts operations, not seconds, so every schedule repeats.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from gapless.core.budget import Budget
from gapless.problems.grouping.solution import Grouping

# The effort of one step: about ten milliseconds.
QUANTUM = 10_000_000


class Step(NamedTuple):
    """Work done, and a solution that must be offered before the search goes on.

    Workers may find several in one step, and all must be offered even if a stop has come.
    """

    effort: float
    found: Grouping | None = None
    also_found: tuple[Grouping, ...] = ()

    @property
    def solutions(self) -> tuple[Grouping, ...]:
        return (self.found, *self.also_found) if self.found else ()


Steps: TypeAlias = Iterator[Step]


@dataclass
class Runner:
    """A search in a race. It starts once the others have spent `delay`, and gets a `share`."""

    steps: Steps
    delay: float = 0.0
    share: float = 1.0


def race(runners: list[Runner]) -> Generator[Step, None, int]:
    """Interleave searches until one ends, and return its index."""
    clocks = [runner.delay for runner in runners]
    while True:
        turn = clocks.index(min(clocks))
        step = next(runners[turn].steps, None)
        if step is None:
            return turn
        clocks[turn] += step.effort / runners[turn].share
        yield step


def forever(steps: Iterable[Step] = ()) -> Steps:
    """These steps, and then a wait that lets every other runner in a race go first."""
    yield from steps
    while True:
        yield Step(math.inf)


def in_parts(part_of: Callable[[int, int], Steps], budget: Budget) -> Steps:
    """Run `part_of(0, 1)` or, if that is not short, `part_of(worker, workers)` on every worker."""
    spent = 0.0
    for step in part_of(0, 1):
        yield step
        spent += step.effort
        if spent > 4 * QUANTUM and budget.workers > 1:
            break
    else:
        return
    parts = [part_of(worker, budget.workers) for worker in range(budget.workers)]
    while any(rounds := budget.in_parallel(lambda worker: _round(parts[worker]))):
        effort = max(sum(step.effort for step in steps) for steps in rounds)
        found = [step.found for steps in rounds for step in steps if step.found]
        yield Step(effort, found[0], tuple(found[1:])) if found else Step(effort)


def _round(steps: Steps) -> list[Step]:
    taken, spent = [], 0.0
    for step in steps:
        taken.append(step)
        spent += step.effort
        if step.found or spent >= 3 * QUANTUM:
            break
    return taken
