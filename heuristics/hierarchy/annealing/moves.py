"""Random changes to a tree's shape. Each leaves valid tables, and notes concepts to recolor."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Ints, Words
from gapless.heuristics.hierarchy.annealing.trees import (
    LEFT,
    NONE,
    PARENT,
    RIGHT,
    SIZE,
    Sets,
    Tree,
    best_table,
    draw,
    list_nodes,
    pass_down,
    pass_from_root,
    pass_to_root,
    refit,
    sibling,
)

# A move's kind is the first of these that a number below 100 falls short of.
_RECOLOR, _ROTATE, _REGRAFT, _DROP, _ADD = 15, 45, 70, 78, 90
# A move changes the inputs or the place of at most so many concepts.
MOST_TOUCHED = 5
NO_MOVE = -1


class Scratch(NamedTuple):
    order: Ints  # the nodes in use
    touched: Ints  # the concepts to recolor, of which the first must be
    random: Words


@lean_kernel
def move(tree: Tree, sets: Sets, scratch: Scratch, nodes: int, price: float) -> int:
    """Returns its steps. After `NO_MOVE` the tree is void."""
    links, (order, touched, random) = tree.links, scratch
    kind, top = draw(random, 100), len(links) - 1
    branch = order[1 + draw(random, nodes - 1)]
    join, other = links[branch, PARENT], sibling(links, branch)
    above, site = links[join, PARENT], NONE
    for place in range(MOST_TOUCHED):
        touched[place] = NONE
    if kind < _RECOLOR:
        touched[0], touched[1] = join, above
        return 0 if above != top else NO_MOVE
    if kind >= _ADD:
        return _swap(tree, sets, scratch, branch, nodes)
    if kind >= _DROP:
        branch, other = draw(random, tree.attributes), NONE
        join = tree.attributes
        while join < top and links[join, PARENT] != NONE:
            join += 1
        if links[branch, PARENT] != NONE or join == top:
            return NO_MOVE
    else:
        if above == top and (kind < _ROTATE or links[other, LEFT] == NONE):
            return NO_MOVE
        if kind >= _REGRAFT and links[branch, LEFT] != NONE:
            return NO_MOVE
        if kind < _ROTATE:
            site = sibling(links, join)
        # The branch is cut off, and its sibling takes the place of their parent.
        _put(links, other, join)
        links[branch, PARENT] = links[join, PARENT] = NONE
        if above == top:
            links[other, SIZE], above = links[top, SIZE], other
        pass_from_root(tree, above, sets)
        refit(tree, above, sets, random)
        touched[3], touched[4] = other, above
        if kind >= _REGRAFT:
            return 0
    steps = 0
    if site == NONE:
        site, steps = _best_site(tree, sets, scratch, branch, join, other, price)
    if site == NONE:
        return NO_MOVE
    _put(links, join, site)
    links[join, LEFT], links[join, RIGHT], links[join, SIZE] = site, branch, links[site, SIZE]
    links[site, PARENT] = links[branch, PARENT] = join
    pass_from_root(tree, join, sets)
    refit(tree, join, sets, random)
    if links[join, PARENT] == top:
        touched[0] = site
    else:
        touched[0], touched[1] = join, site
        touched[2] = NONE if kind < _ROTATE else links[join, PARENT]
    return steps


@lean_kernel
def _put(links: Ints, node: int, replaced: int) -> None:
    parent = links[node, PARENT] = links[replaced, PARENT]
    links[parent, LEFT if links[parent, LEFT] == replaced else RIGHT] = node


@lean_kernel
def _best_site(
    tree: Tree, sets: Sets, scratch: Scratch, branch: int, join: int, avoided: int, price: float
) -> tuple[int, int]:
    """Of a random half of the nodes, the one that gains most from a table with the branch.

    One fit finds only a part of the gain, so only half of the cells are set against it.
    """
    links, best, highest, steps = tree.links, NONE, -np.inf, 0
    nodes, _ = list_nodes(links, scratch.order)
    for place in range(nodes):
        site = scratch.order[place]
        pass_down(tree, site, sets)
        if site == avoided or draw(scratch.random, 2):
            continue
        cells = links[site, SIZE] * links[branch, SIZE]
        hits = best_table(links, site, branch, site, sets, tree.tables[join], scratch.random)
        steps += cells * links[site, SIZE] * len(sets.values)
        if price * hits - cells / 2 > highest:
            best, highest = site, price * hits - cells / 2
    return best, steps


@lean_kernel
def _swap(tree: Tree, sets: Sets, scratch: Scratch, node: int, nodes: int) -> int:
    """Exchange a node with another, or an attribute with an unused one."""
    links, (order, touched, random) = tree.links, scratch
    other = draw(random, tree.attributes) if draw(random, 2) else order[draw(random, nodes)]
    first, second = links[node, PARENT], links[other, PARENT]
    if first == second or _is_below(links, node, other) or _is_below(links, other, node):
        return NO_MOVE
    if second == NONE and links[node, LEFT] != NONE:
        return NO_MOVE
    touched[1], touched[2] = first, second
    changed = touched[1 : 2 if second == NONE else 3]
    for parent in changed:
        pass_from_root(tree, parent, sets)
    if second != NONE:
        _put(links, node, other)
    links[first, LEFT if links[first, LEFT] == node else RIGHT] = other
    links[node, PARENT], links[other, PARENT] = second, first
    # Each table is fitted as if the other still gave its old values.
    for parent in changed:
        left, right = links[parent, LEFT], links[parent, RIGHT]
        best_table(links, left, right, parent, sets, tree.tables[parent], random)
    for parent in changed:
        pass_to_root(tree, parent, sets.values)
    return 0


@lean_kernel
def _is_below(links: Ints, node: int, other: int) -> bool:
    while node not in (NONE, other):
        node = links[node, PARENT]
    return node == other
