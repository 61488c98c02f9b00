"""Puts trees together from branches, depth first, making each rooted tree once.

Nodes take their branches in the order in which they joined, and a D-tree's node takes its own in
the table's order. A D-tree is rooted at its lowest index, so it is made from one root only.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Bools, Floats, Ints
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.counting.projection import Projection
from gapless.exact.entropy.tasks import FINISHED, OUT_OF_EFFORT, PAUSED
from gapless.exact.entropy.trees.branch_table import Branches
from gapless.exact.entropy.trees.pruning import Pruning, is_outranked, least_rest, sum_charges
from gapless.problems.entropy.patterns import Kind

# In nanoseconds, as measured: one step of the search, and judging a tree by the cheapest bounds.
_STEP_EFFORT, _JUDGING_EFFORT = 5, 50


class PartialTree(NamedTuple):
    """A tree under construction, for sizes from `min_size` to `max_size`."""

    is_d_tree: bool
    min_size: int
    max_size: int
    own_entropy: Floats
    original: Ints
    used: Bools
    nodes: Ints
    parents: Ints
    # Each level of the search adds one branch. At each: the tree's size and score, the sum of its
    # nodes' own entropies, the position whose turn it is to take a branch, and that position's
    # next branch, or -1 for its first.
    depth: Ints
    size: Ints
    score: Floats
    independent: Floats
    turn: Ints
    cursor: Ints
    # A task has the levels from `base[0]` on, and of that one the (turn, branch) before `end`.
    base: Ints
    end: Ints
    # Whether the newest tree has yet to be judged and recorded.
    fresh: Bools
    # The trees made, by size.
    counts: Ints


def new_tree(projection: Projection, kind: Kind, min_size: int, max_size: int) -> PartialTree:
    def by_size() -> Ints:
        return np.zeros(max_size + 1, dtype=np.int64)

    return PartialTree(
        kind == "d-tree",
        min_size,
        max_size,
        projection.data.entropies,
        projection.original,
        used=np.zeros(len(projection.data), dtype=bool),
        nodes=by_size(),
        parents=by_size(),
        depth=np.zeros(1, dtype=np.int64),
        size=by_size(),
        score=np.zeros(max_size + 1),
        independent=np.zeros(max_size + 1),
        turn=by_size(),
        cursor=by_size(),
        base=np.zeros(1, dtype=np.int64),
        end=np.zeros(2, dtype=np.int64),
        fresh=np.zeros(1, dtype=bool),
        counts=by_size(),
    )


def plant(tree: PartialTree, root: int, excluded: Bools | bool = False) -> None:
    """Start over from a bare root, for trees without the `excluded` attributes."""
    tree.used[:] = excluded
    tree.used[root] = True
    if tree.is_d_tree:
        tree.used[:root] = True
    tree.nodes[0], tree.parents[0] = root, -1
    tree.depth[0], tree.size[0], tree.turn[0], tree.cursor[0] = 0, 1, 0, -1
    tree.base[0], tree.end[0], tree.fresh[0] = 0, tree.max_size, True
    tree.score[0] = tree.independent[0] = tree.own_entropy[root]


@inlined
def _record(tree: PartialTree, depth: int, buffer: Buffer, saved_cutoff: float) -> None:
    size, score = tree.size[depth], tree.score[depth]
    tree.counts[size] += 1
    saved = tree.independent[depth] - score
    # The first tree of each size is emitted in any case, as it may be the largest.
    if saved > saved_cutoff or tree.counts[size] == 1:
        start = emit(buffer, tree.nodes, size, tree.original, score, saved)
        for position in range(size):
            buffer.parents[start + position] = tree.parents[position]


@inlined
def _may_rank(
    tree: PartialTree, pruning: Pruning, depth: int, cutoff: float, effort: Floats
) -> bool:
    size, slack = tree.size[depth], cutoff - tree.score[depth]
    effort[0] -= _JUDGING_EFFORT
    if is_outranked(pruning, tree.nodes, tree.parents, size):
        return False
    unfinished, missing = tree.nodes[tree.turn[depth] : size], tree.max_size - size
    least = least_rest(pruning, tree.own_entropy, tree.used, unfinished, missing, slack, effort)
    return least <= slack  # type: ignore[no-any-return]


@inlined
def _attach(tree: PartialTree, branches: Branches, depth: int, branch: int) -> bool:
    """Make the next level with this branch, unless one of its children is taken."""
    size, turn, independent = tree.size[depth], tree.turn[depth], tree.independent[depth]
    for index in range(branches.offset[branch], branches.offset[branch + 1]):
        child = branches.children[index]
        if tree.used[child]:
            return False
        tree.nodes[size], tree.parents[size] = child, turn
        size, independent = size + 1, independent + tree.own_entropy[child]
    tree.size[depth + 1], tree.independent[depth + 1] = size, independent
    tree.score[depth + 1] = tree.score[depth] + branches.excess[branch]
    if tree.is_d_tree:  # The node may take further branches.
        tree.turn[depth + 1], tree.cursor[depth + 1] = turn, branch + 1
    else:
        tree.turn[depth + 1], tree.cursor[depth + 1] = turn + 1, -1
    return True


@inlined
def _mark(tree: PartialTree, depth: int, used: bool) -> None:
    for position in range(tree.size[depth - 1], tree.size[depth]):
        tree.used[tree.nodes[position]] = used


@lean_kernel
def climb(
    tree: PartialTree, branches: Branches, pruning: Pruning | None, turn: Ints, cursor: Ints
) -> None:
    """From the planted root, stand where a search with these turns and cursors did."""
    for depth in range(len(turn)):
        if depth:
            _attach(tree, branches, depth - 1, cursor[depth - 1] - 1)
            _mark(tree, depth, True)
        tree.turn[depth], tree.cursor[depth] = turn[depth], cursor[depth]
        if pruning is not None:  # Both leave tables for the steps that follow.
            is_outranked(pruning, tree.nodes, tree.parents, tree.size[depth])
            sum_charges(pruning, tree.used, tree.max_size - tree.size[depth])
    tree.depth[0], tree.fresh[0] = len(turn) - 1, False


@lean_kernel
def grow_trees(
    tree: PartialTree,
    branches: Branches,
    pruning: Pruning | None,
    buffer: Buffer,
    cutoff: float,
    saved_cutoff: float,
    effort: Floats,
    flag: Ints,
) -> int:
    """Go on from where the tree stands, and say why that ended.

    It counts the trees within `cutoff`, and emits those that save more than `saved_cutoff`.
    `pruning` is for trees of one size; without it, numba leaves its lines out.
    """
    depth, fresh, left, outcome = tree.depth[0], tree.fresh[0], effort[0], PAUSED
    base, end = tree.base[0], (tree.end[0], tree.end[1])
    while True:
        size, turn, branch = tree.size[depth], tree.turn[depth], tree.cursor[depth]
        if fresh:
            if should_stop(flag) or is_full(buffer, tree.max_size):
                break
            fresh = False
            promising = tree.score[depth] <= cutoff
            if pruning is not None:
                effort[0] = left
                promising = _may_rank(tree, pruning, depth, cutoff, effort)
                left = effort[0]
            if promising and size >= tree.min_size:
                _record(tree, depth, buffer, saved_cutoff)
            if not promising or size == tree.max_size:
                tree.turn[depth] = size
            continue
        if turn == size:  # Every node has had its turn, so backtrack.
            if depth == base:
                outcome = FINISHED
                break
            _mark(tree, depth, False)
            depth -= 1
            continue

        if left <= 0:
            outcome = OUT_OF_EFFORT
            break
        left -= _STEP_EFFORT

        # A node's branches come by width, so its turn ends with the first that is too wide.
        node = tree.nodes[turn]
        if branch < 0:
            branch = branches.first[node]
        if depth == base and (turn, branch) >= end:
            outcome = FINISHED
            break
        new_size = tree.max_size + 1
        if branch < branches.first[node + 1]:
            new_size = size + branches.offset[branch + 1] - branches.offset[branch]
        if new_size > tree.max_size:
            tree.turn[depth], tree.cursor[depth] = turn + 1, -1
            continue

        lower_bound = tree.score[depth] + branches.excess[branch]
        if pruning is not None:
            lower_bound += pruning.charge_sums[tree.max_size - size, tree.max_size - new_size]
        if lower_bound > cutoff:  # The later branches of this width have no less excess.
            tree.cursor[depth] = branches.width_end[branch]
            continue
        tree.cursor[depth] = branch + 1
        if _attach(tree, branches, depth, branch):
            depth, fresh = depth + 1, True
            _mark(tree, depth, True)
    tree.depth[0], tree.fresh[0], effort[0] = depth, fresh, left
    return outcome
