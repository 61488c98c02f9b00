"""The tasks that join branches to trees: a range of roots, or a tree with its branches left."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.entropy.buffer import Buffer
from gapless.exact.entropy.gatherer import Gatherer
from gapless.exact.entropy.tasks import FINISHED, OUT_OF_EFFORT, cut, even_ranges
from gapless.exact.entropy.trees.branch_table import Branches
from gapless.exact.entropy.trees.depth_first import PartialTree, climb, grow_trees
from gapless.exact.entropy.trees.pruning import Pruning
from gapless.problems.entropy.patterns import TIE
from gapless.search.turn import Turn

# In nanoseconds: planting a root and calling the kernel.
_ROOT_EFFORT = 20_000


class Roots(NamedTuple):
    """Places in the order in which a search takes its roots."""

    start: int
    stop: int


class Stack(NamedTuple):
    """The levels of a `PartialTree` from `base` on, with the way up to them."""

    root: int
    base: int
    turn: Ints
    cursor: Ints
    end: tuple[int, int]


class Joiner(NamedTuple):
    """`plant` starts the tree over at a root, and returns what prunes the trees on that root."""

    tree: PartialTree
    branches: Branches
    roots: Ints
    # For each root, the least that its trees score.
    least: Floats
    plant: Callable[[int], Pruning | None]
    # The most that a tree may score, and the bits that it must save to be emitted.
    cutoffs: Callable[[], tuple[float, float]]

    def join(self, part: Roots | Stack, gatherer: Gatherer, turn: Turn) -> list[Roots | Stack]:
        """Work on a part, and return what is left of it, in depth-first order."""
        if isinstance(part, Stack):
            pruning = self.plant(part.root)
            self.tree.base[0], self.tree.end[:] = part.base, part.end
            climb(self.tree, self.branches, pruning, part.turn, part.cursor)
            outcome, roots = self._grow(pruning, gatherer, turn), Roots(0, 0)
        else:
            outcome, roots = FINISHED, part
            while outcome == FINISHED and roots.start < roots.stop and gatherer.effort[0] > 0:
                root, roots = int(self.roots[roots.start]), Roots(roots.start + 1, roots.stop)
                if self.least[root] <= self.cutoffs()[0] + TIE:
                    outcome = self._grow(self.plant(root), gatherer, turn)
                    gatherer.effort[0] -= _ROOT_EFFORT
        later = [Roots(*each) for each in even_ranges(*roots, max(turn.pieces - 1, 1))]
        if outcome != OUT_OF_EFFORT:
            return [*later]
        return [*self._handed_back(max(turn.pieces - len(later), 1)), *later]

    def _grow(self, pruning: Pruning | None, gatherer: Gatherer, turn: Turn) -> int:
        def kernel(buffer: Buffer) -> int:
            limits = *self.cutoffs(), gatherer.effort, turn.budget.flag
            return grow_trees(self.tree, self.branches, pruning, buffer, *limits)

        return gatherer.run(kernel)

    def _handed_back(self, pieces: int) -> list[Stack]:
        tree, choices = self.tree, cache(self._choices)
        levels = range(tree.base[0], tree.depth[0] + 1)
        deep, cuts = cut(levels, lambda level: len(choices(level)), pieces)
        stacks = [self._copied(deep[0], deep[-1])] if deep else []
        for level, start, stop in cuts:
            stack = self._copied(level, level)
            stack.turn[level], stack.cursor[level] = choices(level)[start]
            if stop < len(choices(level)):
                stack = stack._replace(end=tuple(choices(level)[stop].tolist()))
            stacks.append(stack)
        return stacks

    def _copied(self, base: int, depth: int) -> Stack:
        tree = self.tree
        way = tree.turn[: depth + 1].copy(), tree.cursor[: depth + 1].copy()
        return Stack(int(tree.nodes[0]), base, *way, self._end(base))

    def _end(self, level: int) -> tuple[int, int]:
        turn, branch = self.tree.end.tolist()
        return (turn, branch) if level == self.tree.base[0] else (self.tree.max_size, 0)

    def _choices(self, level: int) -> Ints:
        """The rows (position, branch) that a level has left, where the branch is not too large."""
        tree, table, (last_turn, end) = self.tree, self.branches, self._end(level)
        size, found = tree.size[level], [np.empty((0, 2), dtype=np.int64)]
        for turn in range(tree.turn[level], min(size, last_turn + 1)):
            start, stop = table.first[tree.nodes[turn] : tree.nodes[turn] + 2]
            start = max(start, tree.cursor[level]) if turn == tree.turn[level] else start
            stop = max(start, min(stop, end)) if turn == last_turn else stop
            is_low = tree.score[level] + table.excess[start:stop] <= self.cutoffs()[0]
            fits = size + np.diff(table.offset[start : stop + 1]) <= tree.max_size
            branches = start + np.flatnonzero(is_low & fits)
            found.append(np.column_stack([np.full(len(branches), turn), branches]))
        return np.concatenate(found)
