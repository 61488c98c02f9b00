"""The height-one trees from which all low trees are put together.

A branch gives a node its children. Its excess is what that adds to a tree's score: the children's
entropies, less the information that they hold together about the node. It is never negative, so
a tree scores at least as much as each of its branches does as a tree of its own.

A U-tree's node has at most one branch. A D-tree's node has any number, each of one child.

There can be tens of millions, so they come in blocks, and no step works on more than one.
"""

import math
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gapless.core.arrays import blocks_of
from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel
from gapless.core.data import Bools, Codes, Floats, Ints
from gapless.core.errors import InputError
from gapless.exact.entropy.counting.conditional_bounds import information_caps
from gapless.exact.entropy.counting.partition import Partition, joint_entropies, new_partition
from gapless.exact.entropy.trees.completion_bounds import spread
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.patterns import TIE
from gapless.problems.entropy.problem import check_tree_attributes

MAX_MODELLED_LINKS = 250_000
# Branches a block: enough to hide the cost of a NumPy call, and few enough to heed a stop soon.
_BLOCK = 1 << 17


class Stars(NamedTuple):
    """Branches with equally many children: `children[i]` under `parent[i]`."""

    children: Codes
    parent: Codes
    excess: Floats

    @property
    def width(self) -> int:
        return self.children.shape[1]  # type: ignore[no-any-return]

    def where(self, kept: Bools) -> "Stars":
        return Stars(self.children[kept], self.parent[kept], self.excess[kept])


def modelled_links(data: Attributes, limit: float, budget: Budget) -> dict[tuple[int, int], float]:
    """`low_links` by (parent, child), for a solver that spends a variable on each."""
    links: dict[tuple[int, int], float] = {}
    for children, parents, excess in low_links(data, limit, budget):
        if len(links) + len(parents) > MAX_MODELLED_LINKS:
            raise InputError(
                f"the model would have over {MAX_MODELLED_LINKS:,} edges, which is the limit; "
                "use --exact search"
            )
        pairs = zip(parents.tolist(), children[:, 0].tolist(), strict=True)
        links.update(zip(pairs, excess.tolist(), strict=True))
    return links


def low_links(data: Attributes, limit: float, budget: Budget) -> Iterator[Stars]:
    """Each pair that is low as a tree, with the excess H(child | parent). A stop ends them."""
    count, partition = len(data), new_partition(data)
    check_tree_attributes(count)
    for block in blocks_of(np.full(count, count), _BLOCK):
        if budget.stopped:
            return
        child, parent = np.nonzero(block[:, None] != np.arange(count))
        yield from _low_stars(data, partition, block[child, None], parent, limit, budget)


class Widener:
    """Finds U-trees' wider branches, over attributes sorted by falling entropy."""

    def __init__(self, data: Attributes, budget: Budget) -> None:
        self.data, self.budget, self.partition = data, budget, new_partition(data)
        self.caps = np.zeros((len(data), len(data)))
        for parent in takewhile(lambda _: not budget.expired(), range(len(data))):
            self.caps[parent] = information_caps(data, parent)

    def wider(
        self, level: list[Stars], limit: float, completions: Floats | None = None
    ) -> Iterator[Stars]:
        """The low branches with one more child than those of a level. A stop ends them.

        With the `completions` under `caps`, it keeps only those that fit into a low tree of as many
        nodes as that has columns.
        """
        entropies = self.data.entropies
        hanging = np.zeros((len(entropies), 1))
        if completions is not None and level:
            hanging = completions[:, : completions.shape[1] - level[0].width - 1].copy()
        for found in level:
            stars = found.where(entropies[found.parent] + found.excess <= limit + TIE)
            for block in blocks_of(stars.children[:, -1].astype(np.int64), _BLOCK):
                if self.budget.stopped:
                    return
                proposed = self._proposed(
                    stars.children[block], stars.parent[block], limit, hanging
                )
                yield from _low_stars(self.data, self.partition, *proposed, limit, self.budget)

    def _proposed(
        self, children: Codes, parent: Codes, limit: float, hanging: Floats
    ) -> tuple[Ints, Ints]:
        """The children and parents of the wider branches that are worth scoring."""
        known, above = children.astype(np.int64), parent.astype(np.int64)
        pairs = np.empty((known[:, -1].sum(), 2), dtype=np.int64)
        rest = np.empty(hanging.shape[1])
        count = _propose(known, above, self.data.entropies, self.caps, hanging, rest, limit, pairs)
        rows, added = pairs[:count].T
        wider = np.column_stack([known[rows], added])
        # Branches with the same children become neighbors, and so share a partition.
        order = np.lexsort(wider.T[::-1].astype(np.uint16))
        return wider[order], above[rows[order]]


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
        parent = parents[star]
        leaves, unexplained = 0.0, entropies[parent]
        spread(hanging, parent, children[star], outside, rest)
        for child in children[star]:
            leaves, unexplained = leaves + entropies[child], unexplained - caps[parent, child]
        for child in range(children[star, -1] - 1, -1, -1):
            if leaves + entropies[child] > limit + TIE:
                break
            beyond = math.inf
            for on_child in range(outside + 1):
                beyond = min(beyond, rest[outside - on_child] + hanging[child, on_child])
            least = leaves + entropies[child] + unexplained - caps[parent, child] + beyond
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
) -> Iterator[Stars]:
    """The block of those that are low, unless it is empty."""
    before, after = joint_entropies(partition, np.column_stack([children, parent]), budget.flag)
    score = data.entropies[children].sum(axis=1) + after - np.nan_to_num(before, posinf=0)
    excess = np.maximum(score - data.entropies[parent], 0)
    low = score <= limit + TIE
    if low.any():
        yield Stars(children[low].astype(np.int32), parent[low].astype(np.int32), excess[low])
