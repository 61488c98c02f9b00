"""A soft hierarchy: a binary tree whose tables give each value a chance."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.heuristics.hierarchy.fit_lanes import Singles
from gapless.problems.data import Floats

# The way from the root to a node: 0 for a left input and 1 for a right one.
Path: TypeAlias = tuple[int, ...]
Chances: TypeAlias = Singles | Floats


@dataclass(eq=False)
class Leaf:
    """An attribute, with the share of the examples that has each of its values."""

    attribute: int
    shares: Floats

    @property
    def size(self) -> int:
        return len(self.shares)


@dataclass(eq=False)
class Fork:
    """A concept. `table[a, b, v]` is the chance of value v when the inputs are a and b.

    Trees share their unchanged parts, so a fork is never modified.
    """

    left: "Node"
    right: "Node"
    table: Chances

    @property
    def size(self) -> int:
        return int(self.table.shape[2])

    @cached_property
    def shares(self) -> Floats:
        """How often each value would occur if the attributes were independent."""
        return self.left.shares @ (self.right.shares @ self.table)

    @cached_property
    def nodes(self) -> list[tuple[Path, "Node"]]:
        """Every node with its path, inputs before their concept."""
        return list(_walk(self, ()))

    @cached_property
    def attributes(self) -> set[int]:
        return {node.attribute for _, node in self.nodes if isinstance(node, Leaf)}

    def facing(self, side: int) -> "Fork":
        """The same concept, with the input on that side as its left one."""
        return Fork(self.right, self.left, self.table.transpose(1, 0, 2)) if side else self

    def at(self, path: Path) -> "Fork":
        """The concept at the end of a path."""
        node: Node = self
        for side in path:
            assert isinstance(node, Fork)
            node = node.right if side else node.left
        assert isinstance(node, Fork)
        return node

    def user_of(self, path: Path) -> "Fork":
        """The concept that uses the node at `path`, turned to have it on the left."""
        return self.at(path[:-1]).facing(path[-1])

    def replaced(self, path: Path, node: "Node", meaning: Chances | None = None) -> "Fork":
        """The tree with another node at `path`. `meaning[new, old]` translates its values."""
        if not path:
            assert isinstance(node, Fork)
            return node
        user = self.user_of(path)
        table = user.table
        if meaning is not None:
            table = (meaning @ table.reshape(len(table), -1)).reshape(-1, *table.shape[1:])
        return self.replaced(path[:-1], Fork(node, user.right, table).facing(path[-1]))

    def with_tables(self, tables: Singles) -> "Fork":
        """The same tree with other tables, which come as in a `Layout`."""
        start = 0

        def rebuilt(fork: Fork) -> Fork:
            nonlocal start
            left = rebuilt(fork.left) if isinstance(fork.left, Fork) else fork.left
            right = rebuilt(fork.right) if isinstance(fork.right, Fork) else fork.right
            start += fork.table.size
            table = tables[start - fork.table.size : start]
            return Fork(left, right, table.reshape(fork.table.shape))

        return rebuilt(self)


Node: TypeAlias = Leaf | Fork


def _walk(node: Node, path: Path) -> Iterator[tuple[Path, Node]]:
    if isinstance(node, Fork):
        yield from _walk(node.left, (*path, 0))
        yield from _walk(node.right, (*path, 1))
    yield path, node


def shape(node: Node) -> Hashable:
    """The tree and its numbers of values, without the tables or the order of inputs."""
    if isinstance(node, Leaf):
        return node.attribute
    return node.size, frozenset({shape(node.left), shape(node.right)})


class Layout(NamedTuple):
    """Trees as kernels take them. `rows` has each node's first row, in the order of `nodes`."""

    plan: list[tuple[int, ...]]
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
        if isinstance(node, Leaf):
            rows.append(attribute_rows[node.attribute])
        else:
            left, right = place(node.left), place(node.right)
            left_size, right_size, size = node.table.shape
            plan.append((left, left_size, right, right_size, free_row, size, start))
            tables.append(node.table)
            rows.append(free_row)
            free_row += size
            start += node.table.size
        return rows[-1]

    for tree in trees:
        place(tree)
    return Layout(plan, np.concatenate(tables, axis=None, dtype=np.float32), rows, free_row)
