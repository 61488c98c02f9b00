"""Narrows the values that the cells of a subtree may hold, by a block of pairs at a time.

A cell's domain is a bit mask of values. The rows of `possible` have, for each value of each node,
the examples in which the node may take it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import inlined, lean_kernel, lowest_bit
from gapless.core.data import Ints, Words
from gapless.heuristics.hierarchy.bits import count, empty, load, partners, some, store

UNCHANGED, NARROWED, FAILED = range(3)
# A cell whose example must differ from one in another known cell narrows that at once. Measured.
_OPPOSED_WEIGHT = 6

# A leaf or a table. Its values have the rows from `row` on, and a table's cells begin at `cell`.
# `left` is -1 for a leaf, whose rows in a block begin at `cell`.
NODE = np.dtype([(name, np.int64) for name in ("left", "right", "size", "row", "cell")])


class Space(NamedTuple):
    """Scratch space. All but `possible` and `support` have a row of bits for each node."""

    possible: Words
    known: Words  # the examples in which it has only one value left
    equal: Words  # the pairs in which it must be equal
    unequal: Words  # and those in which it must differ
    pivotal: Words  # the examples in which all that it meets on its way up is known
    support: Words  # for each value of a right input, the examples that some cell allows it


@lean_kernel
def revise(
    nodes: NDArray[np.void],
    block: Words,
    class_row: int,
    domains: Ints,
    reached: Ints,
    space: Space,
) -> int:
    """One pass up and one down. The top node must differ in every pair.

    With a `class_row`, it must give the class. `reached` weighs the examples sure to reach a cell.
    """
    for index in range(len(nodes)):
        if nodes[index].left < 0:
            _read_leaf(nodes, index, block, space)
        else:
            _pass_up(nodes, index, domains, space)
    top = len(nodes) - 1
    store(space.unequal, top, ~empty())
    store(space.pivotal, top, ~empty())
    if some(load(space.equal, top)):
        return FAILED
    for value in range(nodes[top].size if class_row else 0):
        row = nodes[top].row + value
        store(space.possible, row, load(space.possible, row) & load(block, class_row + value))
    outcome = UNCHANGED
    for index in range(top, -1, -1):
        if nodes[index].left >= 0:
            outcome = max(outcome, _pass_down(nodes, index, domains, reached, space))
            if outcome == FAILED:
                break
    return outcome


@inlined
def _read_leaf(nodes: NDArray[np.void], index: int, block: Words, space: Space) -> None:
    leaf, equal = nodes[index], empty()
    for value in range(leaf.size):
        examples = load(block, leaf.cell + value)
        store(space.possible, leaf.row + value, examples)
        equal |= examples & partners(examples)
    store(space.known, index, ~empty())
    store(space.equal, index, equal)


@inlined
def _pass_up(nodes: NDArray[np.void], index: int, domains: Ints, space: Space) -> None:
    possible, table = space.possible, nodes[index]
    left, right = nodes[table.left], nodes[table.right]
    row, size, cell = table.row, table.size, table.cell
    for value in range(size):
        store(possible, row + value, empty())
    anything = empty()
    for first in range(left.row, left.row + left.size):
        examples = load(possible, first)
        for second in range(right.row, right.row + right.size):
            reaching, domain = examples & load(possible, second), domains[np.uint64(cell)]
            cell += 1
            if domain == (1 << size) - 1:
                anything |= reaching
                continue
            while domain:
                target = row + lowest_bit(domain)
                store(possible, target, load(possible, target) | reaching)
                domain &= domain - 1
    once = twice = shared = empty()
    for value in range(size):
        examples = load(possible, row + value) | anything
        store(possible, row + value, examples)
        twice |= once & examples
        once |= examples
        shared |= examples & partners(examples)
    store(space.known, index, ~twice)
    equal_inputs = load(space.equal, table.left) & load(space.equal, table.right)
    store(space.equal, index, equal_inputs | shared & ~twice & ~partners(twice))


@inlined
def _pass_down(
    nodes: NDArray[np.void], index: int, domains: Ints, reached: Ints, space: Space
) -> int:
    possible, support, table = space.possible, space.support, nodes[index]
    left, right = nodes[table.left], nodes[table.right]
    row, size, cell = table.row, table.size, table.cell
    # If one input is equal in a pair, the other has to tell it apart.
    unequal = load(space.unequal, index)
    store(space.unequal, table.left, unequal & load(space.equal, table.right))
    store(space.unequal, table.right, unequal & load(space.equal, table.left))
    pivotal = load(space.pivotal, index)
    store(space.pivotal, table.left, pivotal & load(space.known, table.right))
    store(space.pivotal, table.right, pivotal & load(space.known, table.left))
    # An example cannot take the only value that its partner has left.
    once = twice = alive = empty()
    for value in range(size):
        twice |= once & load(possible, row + value)
        once |= load(possible, row + value)
    for value in range(size):
        examples = load(possible, row + value)
        examples &= ~(unequal & partners(examples & ~twice))
        store(possible, row + value, examples)
        alive |= examples
    if some(~alive):
        return FAILED
    outcome = UNCHANGED
    sure = load(space.known, table.left) & load(space.known, table.right)
    opposed = unequal & partners(sure)
    has_concepts = left.left >= 0 or right.left >= 0
    for second in range(right.size):
        store(support, second, empty())
    for first in range(left.row, left.row + left.size):
        examples, supported = load(possible, first), empty()
        for second in range(right.size):
            reaching = examples & load(possible, right.row + second)
            domain = rest = domains[np.uint64(cell)]
            here = reaching & sure
            if domain & (domain - 1) and some(here):
                weight = 1 + count(here & pivotal) + _OPPOSED_WEIGHT * count(here & opposed)
                reached[np.uint64(cell)] += weight
                while rest:
                    if some(here & ~load(possible, row + lowest_bit(rest))):
                        domain ^= rest & -rest
                        outcome = NARROWED
                    rest &= rest - 1
                if not domain:
                    return FAILED
                domains[np.uint64(cell)] = domain
            cell += 1
            if not has_concepts:
                continue
            if domain != (1 << size) - 1:
                allowed = empty()
                while domain:
                    allowed |= load(possible, row + lowest_bit(domain))
                    domain &= domain - 1
                reaching &= allowed
            supported |= reaching
            store(support, second, load(support, second) | reaching)
        store(possible, first, supported)
    for second in range(right.size):
        store(possible, right.row + second, load(support, second))
    return outcome
