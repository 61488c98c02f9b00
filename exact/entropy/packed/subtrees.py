"""The tasks of a search over packed cells. They hold no bits: their path is packed again."""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Ints
from gapless.exact.entropy.packed.cells import Cells, pack, split
from gapless.exact.entropy.tasks import cut


class Subtree(NamedTuple):
    """The level of a `path` of columns: its lanes, of which it branches on `start` up to `stop`."""

    path: tuple[int, ...]
    columns: Ints
    start: int
    stop: int


class Walk(NamedTuple):
    """Where a depth-first kernel stands. Its task has the levels from `base` up to `depth[0]`.

    Level d is in the branch on the column `path[d]`. It has those on the lanes from `cursor[d]` up
    to `stop[d]` left.
    """

    base: int
    depth: Ints
    path: Ints
    cursor: Ints
    stop: Ints


def whole_tree(width: int) -> Subtree:
    return Subtree((), np.arange(width), 0, width)


def enter(subtree: Subtree, cells: Cells) -> tuple[Walk, float]:
    """Pack the way to a subtree, with the rest of the path in the first lanes. It costs effort."""
    base, effort = len(subtree.path), 0.0
    path, cursor, stop = np.zeros((3, len(cells.width)), dtype=np.int64)
    path[:base], cursor[base], stop[base] = subtree.path, subtree.start, subtree.stop
    lanes = np.append(path[:base], subtree.columns)
    for level in range(base):
        effort += pack(cells, level, cells.cell_count[level])
        split(cells, level, lanes[0], lanes[1:])
        lanes = np.arange(len(lanes) - 1)
    return Walk(base, np.array([base]), path, cursor, stop), effort


def left_over(walk: Walk, cells: Cells, pieces: int) -> list[Subtree]:
    """All that a kernel has left, in depth-first order: a subtree or more for each level."""
    levels, left = range(walk.base, walk.depth[0] + 1), (walk.stop - walk.cursor).tolist()
    deep, cuts = cut(levels, left.__getitem__, pieces)
    whole = [(level, 0, left[level]) for level in reversed(deep) if left[level] > 0]
    subtrees = []
    for level, start, stop in [*whole, *cuts]:
        path, cursor = tuple(walk.path[:level].tolist()), int(walk.cursor[level])
        columns = cells.column[level, : cells.width[level]].copy()
        subtrees.append(Subtree(path, columns, cursor + start, cursor + stop))
    return subtrees
