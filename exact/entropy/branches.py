"""The height-one trees from which all low trees are put together.

A branch gives a node its children. Its excess is what that adds to a tree's score: the children's
entropies, less the information that they hold together about the node. It is never negative, so
a tree scores at least as much as each of its branches does as a tree of its own.

A U-tree's node has at most one branch. A D-tree's node has any number, each of one child.
"""

from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gapless.exact.entropy.floors import information_caps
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

    def where(self, kept: Bools) -> "Stars":
        return Stars(self.children[kept], self.parent[kept], self.excess[kept])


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
    """Finds the low branches one width at a time, over attributes sorted by falling entropy."""

    def __init__(self, data: Attributes, widest: int, budget: Budget) -> None:
        self.data, self.widest, self.budget = data, widest, budget
        self.partition = new_partition(data)
        self.levels: list[Stars] = []
        # `caps[parent, child]`, from `information_caps`. Pairs are cheaper to score than to cap.
        self.caps: Floats | None = None
        # Once set to the `completions` under those caps, only branches are kept that fit into a low
        # tree with as many nodes as it has columns.
        self.completions: Floats | None = None
        if widest > 1:
            self.caps = np.zeros((len(data), len(data)))
            for parent in takewhile(lambda _: not budget.expired(), range(len(data))):
                self.caps[parent] = information_caps(data, parent)

    @property
    def done(self) -> bool:
        return len(self.levels) >= self.widest or any(not len(each.parent) for each in self.levels)

    def widen(self, limit: float) -> None:
        """Add the next width, from the last one and a further child. A stop leaves it short."""
        entropies, count = self.data.entropies, len(self.data)
        bare = Stars(np.empty((count, 0), dtype=np.int64), np.arange(count), np.zeros(count))
        stars = self.levels[-1] if self.levels else bare
        stars = stars.where(entropies[stars.parent] + stars.excess <= limit + TIE)
        # Children come by rising entropy, so the next lies between a cut and the last.
        further = 0.0 if self.caps is None else self.caps.max(axis=1)[stars.parent]
        spare = limit - self._least_score(stars.children, stars.parent, further)
        firsts = np.searchsorted(-entropies, -spare - TIE)
        choices = np.maximum(stars.children.min(axis=1, initial=count) - firsts, 0)
        found = []
        for block in blocks_of(choices, _BLOCK):
            rows, added = np.repeat(block, choices[block]), spans(firsts[block], choices[block])
            children = np.column_stack([stars.children[rows], added])
            found.append(self._scored(children, stars.parent[rows], limit))
            if self.budget.stopped:
                break
        self.levels.append(Stars(*map(np.concatenate, zip(*found, strict=True))))

    def _scored(self, children: Ints, parent: Ints, limit: float) -> Stars:
        kept = np.flatnonzero((children[:, -1] != parent) & self._may_fit(children, parent, limit))
        # Branches with the same children become neighbors, and so share a partition.
        kept = kept[np.lexsort(children[kept].T[::-1])]
        children, parent = children[kept], parent[kept]
        sets = np.column_stack([children, parent])
        before, after = joint_entropies(self.partition, sets, self.budget.flag)
        score = self.data.entropies[children].sum(axis=1) + after - np.nan_to_num(before, posinf=0)
        excess = np.maximum(score - self.data.entropies[parent], 0)
        return Stars(children, parent, excess).where(score <= limit + TIE)

    def _least_score(self, children: Ints, parent: Ints, further: Floats | float) -> Floats:
        """The children's entropies, and what the caps leave of the parent's less `further`."""
        entropies = self.data.entropies
        least: Floats = entropies[children].sum(axis=1)
        if self.caps is not None:
            told = self.caps[parent[:, None], children].sum(axis=1) + further
            least += np.maximum(entropies[parent] - told, 0)
        return least

    def _may_fit(self, children: Ints, parent: Ints, limit: float) -> Bools:
        """The nodes outside a branch hang on its nodes, however they are shared among them."""
        if self.completions is None or self.caps is None:
            return self._least_score(children, parent, 0.0) <= limit + TIE
        outside = self.completions.shape[1] - children.shape[1] - 1
        hanging = self.completions.T[: outside + 1]
        rest = hanging[:, parent]
        for child in children.T:
            on_child = hanging[:, child]
            for nodes in range(outside, 0, -1):
                rest[nodes] = (rest[: nodes + 1] + on_child[nodes::-1]).min(axis=0)
        entropies = self.data.entropies
        edges = (entropies[children] - self.caps[parent[:, None], children]).sum(axis=1)
        least = np.maximum(
            entropies[parent] + edges + rest[outside], self._least_score(children, parent, 0.0)
        )
        return least <= limit + TIE  # type: ignore[no-any-return]


def branches_of(levels: list[Stars], attributes: int) -> Branches:
    none = np.empty(0, dtype=np.int64)
    levels = levels or [Stars(none[:, None], none, np.empty(0))]
    parent = np.concatenate([stars.parent for stars in levels])
    excess = np.concatenate([stars.excess for stars in levels])
    widths = np.repeat(np.arange(len(levels)) + 1, [len(stars.parent) for stars in levels])
    group = parent * (len(levels) + 1) + widths
    order = np.lexsort((excess, group))
    places, offset = gather_segments(starts_of(widths), order)
    return Branches(
        first=starts_of(np.bincount(parent, minlength=attributes)),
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
