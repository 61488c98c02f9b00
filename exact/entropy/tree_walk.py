"""Puts trees together from branches, depth first, making each rooted tree once.

Nodes take their branches in the order in which they joined, and a D-tree's node takes its own in
the table's order. A D-tree is rooted at its lowest index, so it is made from one root only.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.exact.entropy.branches import Branches
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.problems.compiled import inlined, kernel, should_stop
from gapless.problems.data import Bools, Floats, Ints
from gapless.problems.entropy.patterns import Kind
from gapless.problems.entropy.problem import Projection

# The cursor of a root that has not been recorded yet.
_UNSEEN = -2


class Growth(NamedTuple):
    """A tree under construction, for sizes from `least` to `most`."""

    directed_down: bool
    least: int
    most: int
    own_entropy: Floats
    label: Ints
    used: Bools
    nodes: Ints
    parents: Ints
    # A step adds one branch. After each: the size, the score, the sum of the nodes' own entropies,
    # the position whose turn it is to take a branch, and that position's next branch or -1.
    step: Ints
    size: Ints
    score: Floats
    apart: Floats
    place: Ints
    cursor: Ints
    # The trees made, by size, and the nodes and parents of the first of the largest.
    counts: Ints
    largest: Ints
    largest_size: Ints


class Pruning(NamedTuple):
    """What a search for the best few knows. An enumeration leaves it empty."""

    # Attributes by rising charge, which is the least that each adds to a tree that it joins.
    cheapest: Ints
    charges: Floats
    # rest[step, k] is the sum of the k lowest charges of unused attributes.
    rest: Floats
    # For D-trees: each edge's rank by mutual information, the weakest rank on the path between
    # two positions, and for each step the edges that could replace a weaker one.
    strength: Ints
    weakest: Ints
    swaps: Ints
    top: int


def new_growth(projection: Projection, kind: Kind, least: int, most: int) -> Growth:
    nodes, parents, size, place, cursor, counts = np.zeros((6, most + 1), dtype=np.int64)
    return Growth(
        kind == "d-tree",
        least,
        most,
        projection.data.entropies,
        projection.original,
        used=np.zeros(len(projection.data), dtype=bool),
        nodes=nodes,
        parents=parents,
        step=np.zeros(1, dtype=np.int64),
        size=size,
        score=np.zeros(most + 1),
        apart=np.zeros(most + 1),
        place=place,
        cursor=cursor,
        counts=counts,
        largest=np.zeros((2, most + 1), dtype=np.int64),
        largest_size=np.zeros(1, dtype=np.int64),
    )


def new_pruning(length: int = 0, top: int = 0, strength: Ints | None = None) -> Pruning:
    return Pruning(
        cheapest=np.empty(0, dtype=np.int64),
        charges=np.empty(0),
        rest=np.zeros((length + 1, length + 1)),
        strength=np.empty((0, 0), dtype=np.int64) if strength is None else strength,
        weakest=np.zeros((length, length), dtype=np.int64),
        swaps=np.zeros(length + 1, dtype=np.int64),
        top=top,
    )


def plant(growth: Growth, root: int) -> None:
    """Start over from a bare root."""
    growth.used[:] = False
    growth.used[0 if growth.directed_down else root : root + 1] = True
    growth.nodes[0], growth.parents[0] = root, -1
    growth.step[0], growth.size[0], growth.place[0], growth.cursor[0] = 0, 1, 0, _UNSEEN
    growth.score[0] = growth.apart[0] = growth.own_entropy[root]


@inlined
def _record(growth: Growth, step: int, buffer: Buffer, floor: float) -> None:
    size, score = growth.size[step], growth.score[step]
    growth.counts[size] += 1
    if size > growth.largest_size[0]:
        growth.largest_size[0] = size
        for position in range(size):
            growth.largest[0, position] = growth.nodes[position]
            growth.largest[1, position] = growth.parents[position]
    if growth.apart[step] - score > floor:
        start = emit(buffer, growth.nodes, size, growth.label, score, growth.apart[step] - score)
        for position in range(size):
            buffer.parents[start + position] = growth.parents[position]


@inlined
def _sum_charges(growth: Growth, pruning: Pruning, step: int) -> None:
    """The nodes still to come are unused attributes, and each adds its charge or more."""
    rest, wanted, found = pruning.rest[step], growth.least - growth.size[step], 0
    for index in range(len(pruning.cheapest)):
        if found == wanted:
            break
        if not growth.used[pruning.cheapest[index]]:
            rest[found + 1] = rest[found] + pruning.charges[index]
            found += 1
    for missing in range(found, wanted):
        rest[missing + 1] = math.inf


@inlined
def _outranked(growth: Growth, pruning: Pruning, step: int) -> bool:
    """Whether `top` D-trees on the same nodes beat every tree that holds this one.

    An edge that is stronger than the weakest on the path between its ends can replace that one.
    Each such edge gives another, better tree, and still does when more leaves have joined.
    """
    strength, weakest, new = pruning.strength, pruning.weakest, growth.size[step] - 1
    leaf, parent = growth.nodes[new], growth.parents[new]
    link, swaps = strength[leaf, growth.nodes[parent]], pruning.swaps[step - 1]
    for other in range(new):
        along = link if other == parent else min(link, weakest[parent, other])
        weakest[new, other] = weakest[other, new] = along
        swaps += strength[leaf, growth.nodes[other]] > along
    pruning.swaps[step] = swaps
    return swaps >= pruning.top  # type: ignore[no-any-return]


@inlined
def _attach(growth: Growth, branches: Branches, step: int, branch: int) -> bool:
    """Make the next step with this branch, unless one of its children is taken."""
    size, place, apart = growth.size[step], growth.place[step], growth.apart[step]
    for index in range(branches.offset[branch], branches.offset[branch + 1]):
        child = branches.children[index]
        if growth.used[child]:
            return False
        growth.nodes[size], growth.parents[size] = child, place
        size, apart = size + 1, apart + growth.own_entropy[child]
    growth.size[step + 1], growth.apart[step + 1] = size, apart
    growth.score[step + 1] = growth.score[step] + branches.excess[branch]
    growth.place[step + 1] = place if growth.directed_down else place + 1
    growth.cursor[step + 1] = branch + 1 if growth.directed_down else -1
    return True


@inlined
def _mark(growth: Growth, step: int, used: bool) -> None:
    for position in range(growth.size[step - 1], growth.size[step]):
        growth.used[growth.nodes[position]] = used


@kernel
def walk_trees(
    growth: Growth,
    branches: Branches,
    pruning: Pruning,
    buffer: Buffer,
    limit: float,
    floor: float,
    flag: Ints,
) -> bool:
    """Go on from the planted root. It returns true when done, and false when stopped or full.

    It counts the trees within `limit`, and emits those that save more than `floor`.
    """
    step, bounded = growth.step[0], pruning.top > 0
    if growth.cursor[0] == _UNSEEN:
        growth.cursor[0] = -1
        if growth.least == 1 and growth.score[0] <= limit:
            _record(growth, step, buffer, floor)
        if bounded:
            _sum_charges(growth, pruning, step)
    while not (should_stop(flag) or is_full(buffer, growth.most)):
        size, place, branch = growth.size[step], growth.place[step], growth.cursor[step]
        if place == size:
            if step == 0:
                return True
            _mark(growth, step, False)
            step -= 1
            continue
        node = growth.nodes[place]
        branch = branches.first[node] if branch < 0 else branch
        grown = growth.most + 1
        if branch < branches.first[node + 1]:
            grown = size + branches.offset[branch + 1] - branches.offset[branch]
        if grown > growth.most:
            growth.place[step], growth.cursor[step] = place + 1, -1
            continue
        rest = pruning.rest[step, growth.least - grown] if bounded else 0.0
        if growth.score[step] + branches.excess[branch] + rest > limit:
            growth.cursor[step] = branches.width_end[branch]
            continue
        growth.cursor[step] = branch + 1
        if not _attach(growth, branches, step, branch):
            continue
        if len(pruning.strength) and _outranked(growth, pruning, step + 1):
            continue
        if grown >= growth.least:
            _record(growth, step + 1, buffer, floor)
        if grown < growth.most:
            step += 1
            _mark(growth, step, True)
            if bounded:
                _sum_charges(growth, pruning, step)
    growth.step[0] = step
    return False
