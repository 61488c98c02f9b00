"""Soft trees: binary trees of concepts whose tables have one more axis, for the output.

`table[a, b, v]` is the chance of value v when the inputs are a and b.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.data import Floats
from gapless.heuristics.hierarchy.joint.lanes import Singles
from gapless.heuristics.hierarchy.joint.messages import PLAN, Plan
from gapless.problems.hierarchy.model import Concept, Node

# The way from the root to a node: 0 for a left input and 1 for a right one.
Path: TypeAlias = tuple[int, ...]
Chances: TypeAlias = Singles | Floats


def soft(inputs: tuple[Node, ...], table: Chances) -> Concept:
    return Concept(inputs, table.shape[2], table)


def sites(node: Node, path: Path = ()) -> list[tuple[Path, Node]]:
    """Every node with its path, inputs before their concept."""
    if isinstance(node, int):
        return [(path, node)]
    left, right = node.inputs
    return [*sites(left, (*path, 0)), *sites(right, (*path, 1)), (path, node)]


def facing(concept: Concept, side: int) -> Concept:
    """The same concept, with the input on that side as its left one."""
    return soft(concept.inputs[::-1], concept.table.transpose(1, 0, 2)) if side else concept


def concept_at(node: Node, path: Path) -> Concept:
    assert isinstance(node, Concept)
    return concept_at(node.inputs[path[0]], path[1:]) if path else node


def user_of(tree: Concept, path: Path) -> Concept:
    """The concept that uses the node at `path`, turned to have it on the left."""
    return facing(concept_at(tree, path[:-1]), path[-1])


def replaced(tree: Concept, path: Path, node: Node, meaning: Chances | None = None) -> Concept:
    """The tree with another node at `path`. `meaning[new, old]` translates its values."""
    if not path:
        return concept_at(node, path)
    user = user_of(tree, path)
    table = user.table
    if meaning is not None:
        table = (meaning @ table.reshape(len(table), -1)).reshape(-1, *table.shape[1:])
    return replaced(tree, path[:-1], facing(soft((node, user.inputs[1]), table), path[-1]))


def with_tables(tree: Concept, tables: Singles) -> Concept:
    """The same tree with other tables, which come as in a `Layout`."""
    end = 0

    def rebuilt(old: Concept) -> Concept:
        nonlocal end
        left, right = old.inputs
        left = left if isinstance(left, int) else rebuilt(left)
        right = right if isinstance(right, int) else rebuilt(right)
        start, end = end, end + old.table.size
        return Concept((left, right), old.cardinality, tables[start:end].reshape(old.table.shape))

    return rebuilt(tree)


def shape(node: Node) -> Hashable:
    """The tree and its numbers of values, without the tables or the order of inputs."""
    return node if isinstance(node, int) else (node.cardinality, frozenset(map(shape, node.inputs)))


class Layout(NamedTuple):
    """Trees as kernels take them. `rows` has each node's first row, in the order of `sites`."""

    plan: Plan
    tables: Singles
    rows: list[int]
    free_row: int


def lay_out(trees: Sequence[Node], attribute_rows: Sequence[int]) -> Layout:
    """`attribute_rows` has each attribute's first row, and then the first one for concepts."""
    plan: list[tuple[int, ...]] = []
    tables, rows = [], []
    free_row, start = attribute_rows[-1], 0

    def place(node: Node) -> int:
        nonlocal free_row, start
        if isinstance(node, int):
            rows.append(attribute_rows[node])
        else:
            left, right = place(node.inputs[0]), place(node.inputs[1])
            left_size, right_size, size = node.table.shape
            plan.append((left, left_size, right, right_size, free_row, size, start))
            tables.append(node.table)
            rows.append(free_row)
            free_row += size
            start += node.table.size
        return rows[-1]

    for tree in trees:
        place(tree)
    entries = np.concatenate(tables, axis=None, dtype=np.float32)
    return Layout(np.array(plan, PLAN), entries, rows, free_row)
