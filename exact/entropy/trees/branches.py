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
from gapless.exact.entropy.counting.partition import (
    Partition,
    gain_efforts,
    joint_entropies,
    new_partition,
)
from gapless.exact.entropy.trees.completion_bounds import spread
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.patterns import TIE
from gapless.problems.entropy.problem import check_tree_attributes

MAX_MODELLED_LINKS = 250_000
# Branches a block: enough to hide the cost of a NumPy call, and few enough to heed a stop soon.
_BLOCK = 1 << 17
# In nanoseconds, as measured: a step's NumPy calls, and a branch's part in them beside its gain.
_STEP_EFFORT, _BRANCH_EFFORT = 100_000, 200
# One term in the bounds of `_propose`.
_TERM_EFFORT = 2


class Stars(NamedTuple):
    """Branches with equally many children: `children[i]` under `parent[i]`."""

    children: Codes
    parent: Codes
    excess: Floats

    @property
    def width(self) -> int:
        return self.children.shape[1]  # type: ignore[no-any-return]

    def where(self, kept: Bools | slice) -> "Stars":
        return Stars(self.children[kept], self.parent[kept], self.excess[kept])


def count_of(blocks: list[Stars]) -> int:
    return sum(len(stars.parent) for stars in blocks)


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
        yield from low_stars(data, partition, block[child, None], parent, limit, budget)


def all_caps(data: Attributes, budget: Budget) -> Floats:
    """`[parent]` holds its `information_caps`. After a stop, they are of no use."""
    caps = np.zeros((len(data), len(data)))
    for parent in takewhile(lambda _: not budget.expired(), range(len(data))):
        caps[parent] = information_caps(data, parent)
    return caps


class Step(NamedTuple):
    """The wider branches that come from the first `taken` of some narrower ones."""

    taken: int
    blocks: list[Stars]
    effort: float


class Widener(NamedTuple):
    """Finds U-trees' branches within `limit`, over attributes sorted by falling entropy.

    With the `completions` under `caps`, it keeps only those that fit into a low tree of as many
    nodes as that has columns.
    """

    data: Attributes
    caps: Floats
    limit: float
    completions: Floats | None = None

    def step(self, stars: Stars, partition: Partition, effort: float, budget: Budget) -> Step:
        """Give branches one more child, until the effort is spent or a block is full."""
        data, hanging = self.data, np.zeros((len(self.data), 1))
        if self.completions is not None:
            hanging = self.completions[:, : -stars.width - 1].copy()
        pairs = np.empty((min(_BLOCK, len(stars.parent) * len(data)) + len(data), 2), np.int64)
        bounds = data.entropies, self.caps, hanging, np.empty(hanging.shape[1]), self.limit
        efforts = gain_efforts(data) + _BRANCH_EFFORT
        taken, count, spent = _propose(stars, *bounds, efforts, float(effort), pairs)
        rows, added = pairs[:count].T
        wider = np.column_stack([stars.children[rows], added])
        # Branches with the same children become neighbors, and so share a partition.
        order = np.lexsort(wider.T[::-1].astype(np.uint16))
        proposed = wider[order], stars.parent[rows[order]]
        blocks = list(low_stars(data, partition, *proposed, self.limit, budget))
        return Step(taken, blocks, spent + _STEP_EFFORT)


@lean_kernel
def _propose(
    stars: Stars,
    entropies: Floats,
    caps: Floats,
    hanging: Floats,
    rest: Floats,
    limit: float,
    scoring_effort: Floats,
    effort: float,
    pairs: Ints,
) -> tuple[int, int, float]:
    """Fill `pairs` with each (branch, further child) that the caps do not rule out.

    Children come by rising entropy. A branch scores their entropies and at least what the caps
    leave of the parent's. The nodes outside it hang on its nodes, however they are shared out.

    It returns how many branches it took, how many pairs they gave, and the effort with scoring.
    """
    children, parents, excess = stars
    count, outside, spent = 0, len(rest) - 1, 0.0
    for star in range(len(parents)):
        parent, last = parents[star], children[star, -1]
        # Neighbors with the same children stay together, as they will share partitions.
        is_tired = star > 0 and spent >= effort and last != children[star - 1, -1]
        if is_tired or count + last > len(pairs):
            return star, count, spent
        if entropies[parent] + excess[star] > limit + TIE:
            continue
        leaves, unexplained = 0.0, entropies[parent]
        spread(hanging, parent, children[star], outside, rest)
        spent += _TERM_EFFORT * children.shape[1] * len(rest) ** 2
        for child in children[star]:
            leaves, unexplained = leaves + entropies[child], unexplained - caps[parent, child]
        for child in range(last - 1, -1, -1):
            if leaves + entropies[child] > limit + TIE:
                break
            spent += _TERM_EFFORT * len(rest)
            beyond = math.inf
            for on_child in range(outside + 1):
                beyond = min(beyond, rest[outside - on_child] + hanging[child, on_child])
            least = leaves + entropies[child] + unexplained - caps[parent, child] + beyond
            if child != parent and least <= limit + TIE:
                pairs[count, 0], pairs[count, 1] = star, child
                count += 1
                spent += scoring_effort[parent]
    return len(parents), count, spent


def low_stars(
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
