"""Methods that take turns on one problem.

A method is a generator that does a little work and yields its cost: an estimate in nanoseconds,
made from counted steps and not from the clock, so that a run repeats.
"""

import heapq
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from typing import TypeAlias

from gapless.core.budget import Budget

Work: TypeAlias = Generator[int, None, None]

MILLISECOND = 1_000_000


def in_turns(*methods: Work) -> Work:
    """Always go on with the method that has cost least, until all have ended."""
    waiting = [(0, index) for index in range(len(methods))]
    with ExitStack() as cleanup:
        for method in methods:
            cleanup.callback(method.close)
        while waiting:
            spent, index = heapq.heappop(waiting)
            cost = next(methods[index], None)
            if cost is not None:
                heapq.heappush(waiting, (spent + cost, index))
            yield cost or 0


def until(done: Callable[[], bool], work: Work) -> Work:
    with closing(work):
        while not done() and (cost := next(work, None)) is not None:
            yield cost


def run(work: Work, budget: Budget) -> None:
    for _ in until(budget.expired, work):
        pass
