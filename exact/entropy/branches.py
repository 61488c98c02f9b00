"""The height-one trees from which all low trees are put together.

A branch gives a node its children. Its excess is what that adds to a tree's score: the children's
entropies, less the information that they hold together about the node. It is never negative, so
a tree scores at least as much as each of its branches does as a tree of its own.

A U-tree's node has at most one branch. A D-tree's node has any number, each of one child.
"""

from typing import NamedTuple

import numpy as np

from gapless.exact.entropy.floors import conditional_floors, smallest_sums
from gapless.problems.budget import Budget
from gapless.problems.data import Bools, Floats, Ints
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.partition import joint_entropies, new_partition
from gapless.problems.entropy.patterns import TIE
from gapless.problems.entropy.segments import blocks_of, gather_segments, spans, starts_of

_BLOCK = 1 << 18


class Stars(NamedTuple):
    """Branches with equally many children: `children[i]` under `parent[i]`."""

    children: Ints
    parent: Ints
    excess: Floats


class Branches(NamedTuple):
    """Node v's branches run from `first[v]` to `first[v + 1]`, by width and then by excess.

    Branch b has `children[offset[b]:offset[b + 1]]`, and those of its width end at `width_end[b]`.
    """

    first: Ints
    offset: Ints
    children: Ints
    excess: Floats
    width_end: Ints


class StarFinder:
    """Finds the low branches one width at a time, over attributes sorted by falling entropy.

    With `length`, it keeps only those that fit into a low U-tree of that many nodes.
    """

    def __init__(self, data: Attributes, widest: int, budget: Budget, length: int = 0) -> None:
        self.data, self.widest, self.budget, self.length = data, widest, budget, length
        self.partition = new_partition(data)
        self.levels: list[Stars] = []
        self._floors = np.zeros((len(data), widest + 1))
        if widest > 1:
            self._floors = conditional_floors(data, widest, budget)

    @property
    def done(self) -> bool:
        return len(self.levels) >= self.widest or any(not len(each.parent) for each in self.levels)

    def widen(self, limit: float) -> None:
        """Add the next width, from the last one and a further child. A stop leaves it short."""
        entropies, count = self.data.entropies, len(self.data)
        bare = Stars(np.empty((count, 0), dtype=np.int64), np.arange(count), np.zeros(count))
        stars = self.levels[-1] if self.levels else bare
        # Children come by rising entropy, and theirs leave room for the parent's floor.
        spare = limit - entropies[stars.children].sum(axis=1)
        spare -= self._floors[stars.parent, len(self.levels) + 1]
        firsts = np.searchsorted(-entropies, -spare - TIE)
        choices = np.maximum(stars.children.min(axis=1, initial=count) - firsts, 0)
        choices *= entropies[stars.parent] + stars.excess <= limit + TIE
        found = []
        for block in blocks_of(choices, _BLOCK):
            rows = np.repeat(block, choices[block])
            found.append(self._scored(stars, rows, spans(firsts[block], choices[block]), limit))
            if self.budget.stopped:
                break
        self.levels.append(Stars(*map(np.concatenate, zip(*found, strict=True))))

    def _scored(self, stars: Stars, rows: Ints, added: Ints, limit: float) -> Stars:
        children, parent = np.column_stack([stars.children[rows], added]), stars.parent[rows]
        kept = np.flatnonzero((added != parent) & self._may_fit(children, parent, limit))
        # Branches with the same children become neighbors, and so share a partition.
        kept = kept[np.lexsort(children[kept].T[::-1])]
        children, parent = children[kept], parent[kept]
        sets = np.column_stack([children, parent])
        before, after = joint_entropies(self.partition, sets, self.budget.flag)
        score = self.data.entropies[children].sum(axis=1) + after - np.nan_to_num(before, posinf=0)
        low = score <= limit + TIE
        excess = np.maximum(score - self.data.entropies[parent], 0)
        return Stars(children[low], parent[low], excess[low])

    def _may_fit(self, children: Ints, parent: Ints, limit: float) -> Bools:
        """Every node of a U-tree costs its floor or more.

        Only the nodes outside a branch can be the children of anything but its parent, and the
        parent itself takes the place of one that adopts it.
        """
        if not self.length:
            return np.ones(len(parent), dtype=bool)
        outside = self.length - children.shape[1] - 1
        floors = self._floors[:, outside]
        least = floors[children].sum(axis=1) + self._floors[parent, -1]
        return least + smallest_sums(floors, outside)[-1] <= limit + TIE  # type: ignore[no-any-return]

    def least_score(self) -> float:
        """No U-tree of `length` nodes scores less, as each node costs its floor or more."""
        return float(smallest_sums(self._floors[:, -1], self.length)[-1])

    def branches(self) -> Branches:
        levels = self.levels or [
            Stars(np.empty((0, 1), np.int64), np.empty(0, np.int64), np.empty(0))
        ]
        parent = np.concatenate([stars.parent for stars in levels])
        excess = np.concatenate([stars.excess for stars in levels])
        widths = np.repeat(np.arange(len(levels)) + 1, [len(stars.parent) for stars in levels])
        group = parent * (len(levels) + 1) + widths
        order = np.lexsort((excess, group))
        places, offset = gather_segments(starts_of(widths), order)
        return Branches(
            first=starts_of(np.bincount(parent, minlength=len(self.data))),
            offset=offset,
            children=np.concatenate([stars.children.ravel() for stars in levels])[places],
            excess=excess[order],
            width_end=np.cumsum(np.bincount(group))[group[order]],
        )


def low_links(data: Attributes, limit: float, budget: Budget) -> Stars:
    """Each (parent, child) that is low as a tree of two. The excess is H(child | parent)."""
    finder = StarFinder(data, 1, budget)
    finder.widen(limit)
    return finder.levels[0]
