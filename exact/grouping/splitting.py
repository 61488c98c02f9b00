"""What the searches' tasks share: how long a kernel runs, and how its stack is handed back.

Every depth-first kernel can go on after a *path*, which holds its choice at each depth. It tries
what follows that path in its own order, and never changes the first `fixed` choices.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools, Ints
from gapless.search.tasks import MILLISECOND
from gapless.search.turn import Turn

Outcome = TypeVar("Outcome")
# Work that yields its effort now and then, so that it can be paused or stopped.
Pausing: TypeAlias = Generator[float, None, Outcome]

# The effort between two pauses.
STEP = 5 * MILLISECOND
# That of calling a kernel.
CALL_EFFORT = 20_000
# A kernel may overrun its turn by this much, rather than split a task that it has hardly begun.
_GRACE = MILLISECOND


class StoppedError(Exception):
    """Unwinds a task of which no more is wanted. A kernel that was stopped has no valid answer."""


def poll(budget: Budget) -> None:
    if budget.expired():
        raise StoppedError


def spend(turn: Turn, effort: float) -> None:
    turn.spend(effort)
    poll(turn.budget)


def allowance(turn: Turn, reserve: float = 0) -> int:
    """The effort after which a kernel must return."""
    return int(max(turn.effort - reserve, min(_GRACE, turn.budget.effort or _GRACE)))


def without_pause(work: Pausing[Outcome], budget: Budget) -> Outcome:
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        poll(budget)


def left_by(expansion: Iterable[Any]) -> Pausing[list[Any]]:
    """Carry out one task within another, and return what it leaves open."""
    left = []
    for step in expansion:
        if isinstance(step, tuple):
            left.append(step)
        else:
            yield step
    return left


def pieces(has_siblings: Bools, fixed: int, most: int) -> list[tuple[int, int]]:
    """Divide what follows a path: the length and the `fixed` of each piece's path, deepest first.

    The shallow siblings are the large ones, and each depth of those makes a piece. The pieces cover
    all depths from `fixed` on, whatever `has_siblings` says.

    >>> pieces(np.array([True, True, False, True, True]), fixed=1, most=4)
    [(5, 4), (4, 2), (2, 1)]
    """
    ends = fixed + 1 + np.flatnonzero(has_siblings[fixed:-1])[: most - 1]
    limits = [fixed, *ends.tolist(), len(has_siblings)]
    return [(length, first) for first, length in pairwise(limits)][::-1]


def in_pieces(batch: Ints, most: int) -> Iterator[Ints]:
    """Divide a batch of partitions. Copies keep no larger batch alive."""
    size = math.ceil(len(batch) / most)
    return (batch[start : start + size].copy() for start in range(0, len(batch), size))
