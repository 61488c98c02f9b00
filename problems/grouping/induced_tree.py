"""An Arbogodai tree, and how cases find their way down it.

Cases are given by position, one array a predictor: a number stands for itself, and any other
value for its index in the variable. On a scale, a missing value is NaN.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from gapless.problems.data import Floats, Ints
from gapless.problems.grouping.core import Grouping
from gapless.problems.grouping.measures import gini
from gapless.problems.problem import Json


@dataclass(frozen=True, eq=False)
class Branching:
    """A predictor's groups, one a child, and the groups of classes that go with them.

    On a scale, `points` are the cuts between children; otherwise they are the known values.
    `child_of` has the child of each interval or value. `choices` is the logarithm of the number of
    splits of this size that there were to choose from.
    """

    predictor: int
    grouping: Grouping
    on_scale: bool
    points: Floats
    child_of: Ints
    largest: int
    fallback: int
    class_groups: list[Ints]
    conditions: list[str]
    choices: float
    described: Json

    def route(self, positions: Floats) -> Ints:
        """The child of each position, which is `fallback` for a value that the node never saw."""
        places = np.searchsorted(self.points, positions).clip(max=len(self.child_of) - 1)
        known = ~np.isnan(positions) if self.on_scale else self.points[places] == positions
        return np.where(known, self.child_of[places], self.fallback)

    def divide(self, positions: Sequence[Floats], cases: Ints) -> list[Ints]:
        """The cases of each child."""
        child = self.route(positions[self.predictor][cases])
        return [cases[child == number] for number in range(len(self.conditions))]


@dataclass(eq=False)
class Node:
    """`counts` has the cases by class. A root keeps its `branching` even if it is pruned."""

    counts: Floats
    branching: Branching | None = None
    children: list["Node"] = field(default_factory=list)

    def walk(self) -> Iterator["Node"]:
        """Every node, each before its children."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack.extend(reversed(node.children))

    def descend(self, positions: Sequence[Floats]) -> Iterator[tuple["Node", Ints]]:
        """Every node with the cases that reach it, in the order of `walk`."""
        stack = [(self, np.arange(len(positions[0])))]
        while stack:
            node, cases = stack.pop()
            yield node, cases
            if node.branching and node.children:
                parts = node.branching.divide(positions, cases)
                stack.extend(zip(node.children[::-1], parts[::-1], strict=True))

    @property
    def leaves(self) -> int:
        return sum(not node.children for node in self.walk())

    @property
    def depth(self) -> int:
        return max((child.depth + 1 for child in self.children), default=0)

    @property
    def accuracy(self) -> float:
        """The share of the training cases that have the commonest class of their leaf."""
        right = sum(node.counts.max() for node in self.walk() if not node.children)
        return float(right / self.counts.sum())

    def importances(self, predictors: int) -> Floats:
        """Each predictor's share of the Gini impurity that the tree removes."""

        def impurity(node: Node) -> float:
            return float(node.counts.sum() * gini(node.counts / node.counts.sum()))

        removed = np.zeros(predictors)
        for node in self.walk():
            if node.branching and node.children:
                left = sum(map(impurity, node.children))
                removed[node.branching.predictor] += max(impurity(node) - left, 0)
        return removed / (float(removed.sum()) or 1.0)

    def conclusion(self, parent: "Node | None") -> Ints:
        """The commonest class, then those present that the parent's split grouped with it."""
        ranked = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]
        groups = parent.branching.class_groups if parent and parent.branching else []
        group = next((each for each in groups if ranked[0] in each), ranked[:1])
        return ranked[np.isin(ranked, group)]
