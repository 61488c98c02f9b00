"""Puts trees together from branches, depth first, making each rooted tree once.

Nodes take their branches in the order in which they joined, and a D-tree's node takes its own in
the table's order. A D-tree is rooted at its lowest index, so it is made from one root only.
"""

from typing import NamedTuple

import numpy as np

from gapless.exact.entropy.branch_table import Branches
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.tree_pruning import Pruning, is_outranked, least_rest
from gapless.problems.compiled import inlined, lean_kernel, should_stop
from gapless.problems.data import Bools, Floats, Ints
from gapless.problems.entropy.patterns import Kind
from gapless.problems.entropy.problem import Projection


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
    # Whether the newest step has yet to be judged and recorded.
    fresh: Bools
    # The trees made, by size, and the nodes and parents of the first of the largest.
    counts: Ints
    largest: Ints
    largest_size: Ints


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
        fresh=np.zeros(1, dtype=bool),
        counts=counts,
        largest=np.zeros((2, most + 1), dtype=np.int64),
        largest_size=np.zeros(1, dtype=np.int64),
    )


def plant(growth: Growth, root: int, barred: Bools | bool = False) -> None:
    """Start over from a bare root, for trees without the `barred` attributes."""
    growth.used[:] = barred
    growth.used[0 if growth.directed_down else root : root + 1] = True
    growth.nodes[0], growth.parents[0] = root, -1
    growth.step[0], growth.size[0], growth.place[0], growth.cursor[0] = 0, 1, 0, -1
    growth.fresh[0] = True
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
def _may_rank(growth: Growth, pruning: Pruning, step: int, limit: float) -> bool:
    size, spare = growth.size[step], limit - growth.score[step]
    if is_outranked(pruning, growth.nodes, growth.parents, size):
        return False
    unfinished, need = growth.nodes[growth.place[step] : size], growth.most - size
    return least_rest(pruning, growth.own_entropy, growth.used, unfinished, need, spare) <= spare  # type: ignore[no-any-return]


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


@lean_kernel
def walk_trees(
    growth: Growth,
    branches: Branches,
    pruning: Pruning | None,
    buffer: Buffer,
    limit: float,
    floor: float,
    flag: Ints,
) -> bool:
    """Go on from the planted root. It returns true when done, and false when stopped or full.

    It counts the trees within `limit`, and emits those that save more than `floor`. `pruning`
    is for trees of one size; without it, numba leaves its lines out.
    """
    step, fresh = growth.step[0], growth.fresh[0]
    while not (should_stop(flag) or is_full(buffer, growth.most)):
        size, place, branch = growth.size[step], growth.place[step], growth.cursor[step]
        if fresh:
            fresh, promising = False, growth.score[step] <= limit
            if pruning is not None:
                promising = _may_rank(growth, pruning, step, limit)
            if promising and size >= growth.least:
                _record(growth, step, buffer, floor)
            if not promising or size == growth.most:
                growth.place[step] = size
            continue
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
        score = growth.score[step] + branches.excess[branch]
        if pruning is not None:
            score += pruning.rest[growth.most - size, growth.most - grown]
        growth.cursor[step] = branches.width_end[branch] if score > limit else branch + 1
        if score <= limit and _attach(growth, branches, step, branch):
            step, fresh = step + 1, True
            _mark(growth, step, True)
    growth.step[0], growth.fresh[0] = step, fresh
    return False
