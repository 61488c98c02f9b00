"""An Arbogodai tree, and how cases find their way down it.

Cases are given by position, one array a predictor: a number stands for itself, and any other
value for its index in the variable. On a scale, a missing value is NaN.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from gapless.core.data import MISSING, Floats, Ints, Variable
from gapless.core.encoding import checked_cuts, cut_text, scale_noun
from gapless.core.errors import InvalidSolutionError, listed
from gapless.core.problem import Json
from gapless.problems.grouping.solution import Grouping
from gapless.problems.induction.tables import Predictor

# The same weights, summed in another order, must give the same largest child.
_TIE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Branching:
    """A predictor's groups, one a child, and the groups of classes that go with them.

    On a scale, `points` are the cuts between children; otherwise they are the known values.
    `child_of` has the child of each interval or value. `choices` is the logarithm of the number of
    splits of this size that there were to choose from, which pruning charges.
    """

    predictor: int
    on_scale: bool
    points: Floats
    child_of: Ints
    largest: int
    fallback: int
    class_groups: list[Ints]
    conditions: list[str]
    described: Json
    # Known only beside the records, and so not in a tree that was loaded.
    grouping: Grouping = field(default=Grouping(np.empty(0, np.int64), np.empty(0, np.int64)))
    choices: float = 0.0

    @staticmethod
    def of(
        index: int, predictor: Predictor, target: Variable, described: Json, sizes: Floats
    ) -> "Branching":
        """The split that is described, whether it was just found or read from a file.

        `sizes` has the cases of each child. Values that have no place join the largest.
        """
        groups, variable = described["rows"], predictor.variable
        largest = fallback = int((sizes >= sizes.max() * _TIE).argmax())
        with_missing = [child for child, group in enumerate(groups) if MISSING in group]
        if predictor.on_scale and with_missing:
            fallback = with_missing[0]
        if predictor.on_scale:
            points = _cuts(predictor, described)
            child_of = np.arange(len(points) + 1)
            if len(groups) != len(child_of) + (groups[-1] == [MISSING]):
                raise InvalidSolutionError("the cuts do not match the groups")
            conditions = _ranges(predictor, points)
            for child in with_missing:
                if child < len(conditions):
                    conditions[child] += " or missing" if predictor.numeric else ", missing"
                else:
                    conditions.append(MISSING)
        else:
            codes = [variable.codes_by_label[label] for group in groups for label in group]
            children = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
            points, child_of = np.sort(codes).astype(float), children[np.argsort(codes)]
            conditions = [listed(group, 8) for group in groups]
        return Branching(
            predictor=index,
            on_scale=predictor.on_scale,
            points=points,
            child_of=child_of,
            largest=largest,
            fallback=fallback,
            class_groups=[
                np.array([target.codes_by_label[label] for label in group])
                for group in described["cols"]
            ],
            conditions=conditions,
            described=described,
        )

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
    def used(self) -> list[int]:
        """The predictors that some split reads."""
        splits = (node.branching for node in self.walk() if node.children)
        return sorted({split.predictor for split in splits if split})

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

    def conclusion(self, parent: "Node | None") -> Ints:
        """The commonest class, then those present that the parent's split grouped with it."""
        ranked = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]
        groups = parent.branching.class_groups if parent and parent.branching else []
        group = next((each for each in groups if ranked[0] in each), ranked[:1])
        return ranked[np.isin(ranked, group)]


def _cuts(predictor: Predictor, described: Json) -> Floats:
    """Those of numbers are described. Ordered labels are cut halfway between the groups."""
    if predictor.numeric:
        return np.array(checked_cuts(described["cuts"]))
    codes = predictor.variable.codes_by_label
    ranks = [[codes[label] for label in group if label != MISSING] for group in described["rows"]]
    neighbors = pairwise(filter(None, ranks))
    return np.array(checked_cuts([(max(below) + min(above)) / 2 for below, above in neighbors]))


def _ranges(predictor: Predictor, cuts: Floats) -> list[str]:
    """What lies between the cuts, with the ordered labels that this node never saw."""
    variable = predictor.variable
    if not predictor.numeric:
        child = np.searchsorted(cuts, predictor.positions)
        child[np.isnan(predictor.positions)] = -1
        groups = (np.flatnonzero(child == number) for number in range(len(cuts) + 1))
        return [listed((variable.values[code] for code in codes), 8) for codes in groups]
    texts = [cut_text(cut, variable.encoding.notation) for cut in cuts]
    if not texts:
        return [f"any {scale_noun(variable.encoding.notation)}"]
    between = [f"> {low}, <= {high}" for low, high in pairwise(texts)]
    return [f"<= {texts[0]}", *between, f"> {texts[-1]}"]
