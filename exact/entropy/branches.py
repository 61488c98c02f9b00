"""The height-one trees from which all low trees are put together.

A branch gives a node its children. Its excess is what that adds to a tree's score: the children's
entropies, less the information that they hold together about the node. It is never negative, so
a tree scores at least as much as each of its branches does as a tree of its own.

A U-tree's node has at most one branch. A D-tree's node has any number, each of one child.
"""

import math
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gapless.exact.entropy.floors import information_caps
from gapless.exact.entropy.linkage import spread
from gapless.problems.budget import Budget
from gapless.problems.compiled import lean_kernel
from gapless.problems.data import Bools, Floats, Ints
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.partition import Partition, joint_entropies, new_partition
from gapless.problems.entropy.patterns import TIE
from gapless.problems.entropy.segments import blocks_of, gather_segments, starts_of
from gapless.problems.errors import InputError

MAX_TREE_ATTRIBUTES = 10_000
MAX_MODELLED_LINKS = 250_000
_BLOCK = 1 << 19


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


def modelled_links(data: Attributes, limit: float, budget: Budget) -> dict[tuple[int, int], float]:
    """`low_links` by (parent, child), for a solver that spends a variable on each."""
    children, parents, excess = low_links(data, limit, budget)
    if len(parents) > MAX_MODELLED_LINKS:
        raise InputError(
            f"the model would have {len(parents):,} edges, where the limit is "
            f"{MAX_MODELLED_LINKS:,}; use --exact search"
        )
    links = zip(parents.tolist(), children[:, 0].tolist(), strict=True)
    return dict(zip(links, excess.tolist(), strict=True))


def low_links(data: Attributes, limit: float, budget: Budget) -> Stars:
    """Each pair that is low as a tree, with the excess H(child | parent). A stop leaves none."""
    count, partition, found = len(data), new_partition(data), []
    if count > MAX_TREE_ATTRIBUTES:
        raise InputError(
            f"{count:,} attributes could be in a tree, where the limit is "
            f"{MAX_TREE_ATTRIBUTES:,}; try --min-frequency"
        )
    for block in blocks_of(np.full(count, count), _BLOCK):
        child, parent = np.nonzero(block[:, None] != np.arange(count))
        found.append(_low_stars(data, partition, block[child, None], parent, limit, budget))
        if budget.stopped:
            return _none_like(found[-1])
    return _joined(found)


class Widener:
    """Finds U-trees' wider branches, over attributes sorted by falling entropy."""

    def __init__(self, data: Attributes, budget: Budget) -> None:
        self.data, self.budget, self.partition = data, budget, new_partition(data)
        self.caps = np.zeros((len(data), len(data)))
        for parent in takewhile(lambda _: not budget.expired(), range(len(data))):
            self.caps[parent] = information_caps(data, parent)

    def wider(self, stars: Stars, limit: float, completions: Floats | None = None) -> Stars:
        """The low branches with one more child. A stop leaves none.

        With the `completions` under `caps`, it keeps only those that fit into a low tree of as many
        nodes as that has columns.
        """
        entropies, width = self.data.entropies, stars.children.shape[1] + 1
        stars = stars.where(entropies[stars.parent] + stars.excess <= limit + TIE)
        hanging = np.zeros((len(entropies), 1))
        if completions is not None:
            hanging = completions[:, : completions.shape[1] - width].copy()
        found = []
        for block in blocks_of(stars.children[:, -1], _BLOCK):
            children, parent = stars.children[block], stars.parent[block]
            pairs = np.empty((children[:, -1].sum(), 2), dtype=np.int64)
            rest = np.empty(hanging.shape[1])
            count = _propose(children, parent, entropies, self.caps, hanging, rest, limit, pairs)
            rows, added = pairs[:count].T
            children, parent = np.column_stack([children[rows], added]), parent[rows]
            # Branches with the same children become neighbors, and so share a partition.
            order = np.lexsort(children.T[::-1])
            ordered = children[order], parent[order]
            found.append(_low_stars(self.data, self.partition, *ordered, limit, self.budget))
            if self.budget.stopped:
                return _none_like(found[-1])
        return _joined(found)


@lean_kernel
def _propose(
    children: Ints,
    parents: Ints,
    entropies: Floats,
    caps: Floats,
    hanging: Floats,
    rest: Floats,
    limit: float,
    pairs: Ints,
) -> int:
    """Fill `pairs` with each (branch, further child) that the caps do not rule out.

    Children come by rising entropy. A branch scores their entropies and at least what the caps
    leave of the parent's. The nodes outside it hang on its nodes, however they are shared out.
    """
    count, outside = 0, len(rest) - 1
    for star in range(len(parents)):
        parent, leaves, left = parents[star], 0.0, entropies[parents[star]]
        spread(hanging, parent, children[star], outside, rest)
        for child in children[star]:
            leaves, left = leaves + entropies[child], left - caps[parent, child]
        for child in range(children[star, -1] - 1, -1, -1):
            if leaves + entropies[child] > limit + TIE:
                break
            beyond = math.inf
            for on_child in range(outside + 1):
                beyond = min(beyond, rest[outside - on_child] + hanging[child, on_child])
            least = leaves + entropies[child] + left - caps[parent, child] + beyond
            if child != parent and least <= limit + TIE:
                pairs[count, 0], pairs[count, 1] = star, child
                count += 1
    return count


def _low_stars(
    data: Attributes,
    partition: Partition,
    children: Ints,
    parent: Ints,
    limit: float,
    budget: Budget,
) -> Stars:
    before, after = joint_entropies(partition, np.column_stack([children, parent]), budget.flag)
    score = data.entropies[children].sum(axis=1) + after - np.nan_to_num(before, posinf=0)
    excess = np.maximum(score - data.entropies[parent], 0)
    return Stars(children, parent, excess).where(score <= limit + TIE)


def _none_like(stars: Stars) -> Stars:
    return stars.where(np.zeros(len(stars.parent), dtype=bool))


def _joined(parts: list[Stars]) -> Stars:
    return Stars(*map(np.concatenate, zip(*parts, strict=True)))


def branches_of(levels: list[Stars], attributes: int) -> Branches:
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
