"""Binary trees of tables for kernels, and their passes over sets of examples.

The attributes are the first nodes. The last node is no table: it has the root as its left input.
A concept with a value for each cell only puts its inputs side by side, and so has no cells.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import lean_kernel
from gapless.core.data import Ints, Words
from gapless.heuristics.hierarchy.annealing import MOST_VALUES
from gapless.heuristics.hierarchy.bits import count, empty, load, store

# The columns of `links`. An attribute's inputs are `NONE`, like the parent of a node not in use.
LEFT, RIGHT, PARENT, SIZE = range(4)
NONE = -1
# A node has so many rows of bits in a block. An odd number spreads them over the CPU's cache.
ROWS = MOST_VALUES + 1
# Equal counts are told apart by so many random steps between two whole numbers.
TIES = 64


class Tree(NamedTuple):
    """A node's line of `tables` has its cells, with the right input varying fastest."""

    links: Ints
    tables: NDArray[np.uint8]
    attributes: int


class Sets(NamedTuple):
    """By block, node and value: the examples in which the node has that value, and those whose
    class would come out right if it had. The last node's `suited` rows are the classes."""

    values: Words
    suited: Words


@lean_kernel
def draw(random: Words, limit: int) -> int:
    """A number below `limit`, from Knuth's 64-bit linear congruential generator."""
    random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(random[0] >> np.uint64(33)) * limit >> 31  # type: ignore[return-value]


@lean_kernel
def uniform(random: Words) -> float:
    """Above 0, and at most 1."""
    return (1 + draw(random, 2**20)) / 2**20


@lean_kernel
def sibling(links: Ints, node: int) -> int:
    parent = links[node, PARENT]
    return int(links[parent, LEFT] + links[parent, RIGHT] - node)


@lean_kernel
def combinations(links: Ints, node: int) -> int:
    return int(links[links[node, LEFT], SIZE] * links[links[node, RIGHT], SIZE])


@lean_kernel
def list_nodes(links: Ints, order: Ints) -> tuple[int, int]:
    """Put the nodes in use in preorder. Returns their number, and the tree's cells."""
    top = len(links) - 1
    node, nodes, cells = links[top, LEFT], 0, 0
    while True:
        order[nodes] = node
        nodes += 1
        if links[node, LEFT] != NONE:
            if nodes == 1 or links[node, SIZE] < combinations(links, node):
                cells += combinations(links, node)
            node = links[node, LEFT]
            continue
        while links[links[node, PARENT], RIGHT] == node:
            node = links[node, PARENT]
        if links[node, PARENT] == top:
            return nodes, cells
        node = sibling(links, node)


@lean_kernel
def pass_up(tree: Tree, node: int, values: Words) -> None:
    """A concept's values, from those of its inputs."""
    links, tables, _ = tree
    left, right = links[node, LEFT], links[node, RIGHT]
    for block in range(len(values)):
        rows, cell = values[block], 0
        for value in range(links[node, SIZE]):
            store(rows, node * ROWS + value, empty())
        for first in range(links[left, SIZE]):
            examples = load(rows, left * ROWS + first)
            for second in range(links[right, SIZE]):
                row = node * ROWS + tables[node, cell]
                store(rows, row, load(rows, row) | examples & load(rows, right * ROWS + second))
                cell += 1


@lean_kernel
def pass_to_root(tree: Tree, node: int, values: Words) -> None:
    while node != len(tree.links) - 1:
        pass_up(tree, node, values)
        node = tree.links[node, PARENT]


@lean_kernel
def pass_down(tree: Tree, node: int, sets: Sets) -> None:
    """The examples that each of a node's values suits, from those of its parent."""
    links, tables, _ = tree
    parent, size = links[node, PARENT], links[node, SIZE]
    for block in range(len(sets.values)):
        values, suited = sets.values[block], sets.suited[block]
        if parent == len(links) - 1:
            for value in range(size):
                store(suited, node * ROWS + value, load(suited, parent * ROWS + value))
            continue
        other = sibling(links, node)
        step, other_step = (links[other, SIZE], 1) if links[parent, LEFT] == node else (1, size)
        for value in range(size):
            examples = empty()
            for beside in range(links[other, SIZE]):
                row = parent * ROWS + tables[parent, value * step + beside * other_step]
                examples |= load(suited, row) & load(values, other * ROWS + beside)
            store(suited, node * ROWS + value, examples)


@lean_kernel
def pass_from_root(tree: Tree, node: int, sets: Sets) -> None:
    done = len(tree.links) - 1
    while done != node:
        below = node
        while tree.links[below, PARENT] != done:
            below = tree.links[below, PARENT]
        pass_down(tree, below, sets)
        done = below


@lean_kernel
def best_table(
    links: Ints,
    left: int,
    right: int,
    node: int,
    sets: Sets,
    table: NDArray[np.uint8],
    random: Words,
) -> int:
    """The table of two inputs that would suit the most examples in a node's place, and how many.

    Ties are broken at random, so that a search drifts among equally good trees.
    """
    hits = cell = 0
    size = links[node, SIZE]
    for first in range(left * ROWS, left * ROWS + links[left, SIZE]):
        for second in range(right * ROWS, right * ROWS + links[right, SIZE]):
            best = 0
            for value in range(size):
                suits = 0
                for block in range(len(sets.values)):
                    values = sets.values[block]
                    reaching = load(values, first) & load(values, second)
                    suits += count(reaching & load(sets.suited[block], node * ROWS + value))
                best = max(best, (suits * TIES + draw(random, TIES)) * MOST_VALUES + value)
            table[cell] = best % MOST_VALUES
            hits += best // (TIES * MOST_VALUES)
            cell += 1
    return hits


@lean_kernel
def refit(tree: Tree, node: int, sets: Sets, random: Words) -> None:
    """Give a concept its best table, once it is known what suits it."""
    links, tables, _ = tree
    best_table(links, links[node, LEFT], links[node, RIGHT], node, sets, tables[node], random)
    pass_to_root(tree, node, sets.values)
