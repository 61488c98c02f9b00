"""What the four searches share: how a depth-first kernel ends, and how its stack becomes tasks."""

import zlib
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any, NamedTuple

from numpy.typing import NDArray

from gapless.core.errors import SolverError
from gapless.search.tasks import Method, Open, Posed, Race, Search, Task
from gapless.search.turn import Turn

# Why a kernel returns. It pauses at a stop, and when its buffer is full.
FINISHED, PAUSED, OUT_OF_EFFORT, TOO_DEEP = range(4)


class PatternSearch(Search[Posed]):
    frees_gil = True
    # Loading a stack, calling the kernel and reporting.
    node_effort = 100_000


class Piece(NamedTuple):
    """The branches from `start` up to `stop`, of those that a level of the stack has left."""

    level: int
    start: int
    stop: int


def even_ranges(start: int, stop: int, most: int) -> list[tuple[int, int]]:
    count = min(most, stop - start)
    return list(pairwise(start + (stop - start) * k // max(count, 1) for k in range(count + 1)))


def cut(levels: range, left: Callable[[int], int], pieces: int) -> tuple[range, list[Piece]]:
    """The deep levels that stay together, and pieces of the others, in depth-first order.

    The shallowest levels are cut first, as their branches are the largest.
    """
    found: list[Piece] = []
    for level in levels:
        # One piece is kept for the deeper levels.
        if not (spare := pieces - len(found) - (level < levels[-1])):
            return range(level, levels.stop), found
        found[:0] = [Piece(level, *each) for each in even_ranges(0, left(level), spare)]
    return range(0), found


def followed_by(tasks: list[Task], sequel: Task) -> Open:
    """A sequel that waits for the tasks, if there are any."""
    return Race([Method(tasks)], then=[sequel]) if tasks else sequel


def checksum(*arrays: NDArray[Any]) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(array.ravel().data, total)
    return total


def check_order(turn: Turn, table: Hashable, its_checksum: int) -> None:
    """Tasks name places in tables that each worker sorts for itself, by floating-point keys."""
    if table not in turn.known:
        turn.learn(table, its_checksum)
    elif turn.known[table] != its_checksum:
        raise SolverError(
            "two machines of this run round entropies differently, and cannot share its tasks; "
            "use machines with the same kind of processor and the same libraries"
        )
