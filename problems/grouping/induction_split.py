"""The problem at one node of a tree: which predictor to split, and into which groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gapless.problems.data import Floats, Ints, Table, Variable
from gapless.problems.errors import InvalidSolutionError, listed
from gapless.problems.grouping.core import Grouping
from gapless.problems.grouping.induced_tree import Branching
from gapless.problems.grouping.induction_tables import Predictor, Tally
from gapless.problems.grouping.measures import CRAMER, GK_TAU, MEASURES
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.problems.problem import Json, Problem


class Split(NamedTuple):
    predictor: int
    grouping: Grouping


@dataclass(frozen=True, eq=False)
class Question:
    """What is asked at every node."""

    predictors: Sequence[Predictor]
    target: Variable
    measure: str
    rows: Rules
    cols: Rules
    min_share: float


class SplitProblem(Problem[Split]):
    """`tallies` holds the table of each predictor that varies, over the `classes` that occur."""

    name = "grouping"
    variant = "split"

    def __init__(self, question: Question, classes: Ints, tallies: Mapping[int, Tally]) -> None:
        self.sense = "max"
        self.notes = []
        self.question = question
        self.classes = classes
        self.tallies = tallies
        self.measure = MEASURES[question.measure]
        self._two_way: dict[int, GroupingProblem] = {}

    @property
    def title(self) -> str:
        return "Split of a node"

    @property
    def objective(self) -> str:
        return self.measure.title

    @property
    def size(self) -> int:
        return sum(tally.counts.size for tally in self.tallies.values())

    @cached_property
    def upper_bounds(self) -> dict[int, float]:
        """A bound on each predictor's best value, roughly the highest first.

        Merging never raises phi2, which bounds the squares of t and v, and also tau.
        """
        if not self.tallies:
            return {}
        counts = np.concatenate([tally.counts for tally in self.tallies.values()])
        starts = np.cumsum([0, *(len(tally.counts) for tally in self.tallies.values())])[:-1]
        by_class = counts[: len(next(iter(self.tallies.values())).counts)].sum(0)
        shares, cols = counts / by_class.sum(), by_class / by_class.sum()
        expected = shares.sum(1, keepdims=True) * cols
        phi2 = np.add.reduceat(((shares - expected) ** 2 / expected).sum(1), starts)
        code = self.measure.code
        bounds = np.minimum(phi2 ** (0.5 if code <= CRAMER else 1.0 if code == GK_TAU else 0.0), 1)
        # Rounding keeps the order of tied predictors from depending on that of the records.
        order = np.argsort(-phi2.round(10), kind="stable")
        return dict(zip(np.array(list(self.tallies))[order].tolist(), bounds[order], strict=True))

    def two_way(self, index: int) -> GroupingProblem:
        """The grouping problem of one predictor against the classes."""
        if index not in self._two_way:
            question, tally = self.question, self.tallies[index]
            predictor, target = question.predictors[index], question.target
            rows = Variable(predictor.variable.name, tally.labels(predictor.variable))
            cols = Variable(target.name, tuple(target.values[code] for code in self.classes))
            self._two_way[index] = GroupingProblem(
                Table(tally.counts, rows, cols),
                question.measure,
                replace(question.rows, ordinal=predictor.on_scale, floating=self._floating(index)),
                question.cols,
                min_share=question.min_share,
            )
        return self._two_way[index]

    def score(self, solution: Split) -> float:
        if solution.predictor not in self.tallies:
            raise InvalidSolutionError("the predictor does not vary at this node")
        return self.two_way(solution.predictor).score(solution.grouping)

    def describe(self, solution: Split) -> Json:
        predictor = self.question.predictors[solution.predictor]
        two_way = self.two_way(solution.predictor)
        described = {"predictor": predictor.variable.name, **two_way.describe(solution.grouping)}
        if predictor.numeric:
            groups = two_way.numbered(solution.grouping).rows
            described["cuts"] = self._cuts(solution.predictor, groups).tolist()
        return described

    def parse(self, described: Mapping[str, Any]) -> Split:
        for index in self.tallies:
            if self.question.predictors[index].variable.name == described.get("predictor"):
                solution = Split(index, self.two_way(index).parse(described))
                if "cuts" in described and described["cuts"] != self.describe(solution).get("cuts"):
                    raise InvalidSolutionError("the cuts do not match the groups")
                return solution
        raise InvalidSolutionError(f"{described.get('predictor')!r} cannot split this node")

    def plain_bound(self) -> float:
        return 1.0

    def branching(self, solution: Split) -> Branching:
        """A split as trees hold it. Values that the node never saw join its largest child."""
        index, two_way = solution.predictor, self.two_way(solution.predictor)
        predictor, described = self.question.predictors[index], self.describe(solution)
        rows, cols = grouping = two_way.numbered(solution.grouping)
        largest = fallback = int(np.bincount(rows, two_way.counts.sum(1)).argmax())
        points, child_of = self.tallies[index].first.astype(float), rows
        conditions = [listed(labels, 8) for labels in described["rows"]]
        children, values = len(conditions), len(rows)
        choices = values * math.log(children) - math.lgamma(children + 1)
        if predictor.on_scale:
            points = self._cuts(index, rows)
            child_of = np.arange(len(points) + 1)
            choices = math.log(math.comb(self.tallies[index].values - 1, children - 1))
            if predictor.numeric:
                conditions[: len(child_of)] = _intervals(points)
            for missing in rows[~two_way.rows.in_scale].tolist():
                fallback, choices = missing, choices + math.log(children)
                if predictor.numeric and missing < len(child_of):
                    conditions[missing] += " or missing"
        elif children == 2:
            choices += math.log1p(-(0.5 ** (values - 1)))
        return Branching(
            predictor=index,
            grouping=grouping,
            on_scale=predictor.on_scale,
            points=points,
            child_of=child_of,
            largest=largest,
            fallback=fallback,
            class_groups=[self.classes[cols == group] for group in range(cols.max() + 1)],
            conditions=conditions,
            choices=choices + math.log(len(self.tallies)),
            described=described,
        )

    def _floating(self, index: int) -> list[Any]:
        predictor = self.question.predictors[index]
        codes = self.tallies[index].first
        return [predictor.variable.values[c] for c in codes[np.isnan(predictor.positions[codes])]]

    def _cuts(self, index: int, groups: Ints) -> Floats:
        """Halfway between neighboring groups of a scale, unless that rounds up to the higher."""
        tally, scale = self.tallies[index], self.two_way(index).rows.in_scale
        positions = self.question.predictors[index].positions
        steps = np.flatnonzero(np.diff(groups[scale]))
        below, above = positions[tally.last[scale][steps]], positions[tally.first[scale][steps + 1]]
        middle = below / 2 + above / 2
        cuts: Floats = np.where(middle < above, middle, below)
        return cuts


def _intervals(cuts: Floats) -> list[str]:
    texts = [f"{cut:.7g}" for cut in cuts]
    if not texts:
        return ["any number"]
    between = [f"> {low}, <= {high}" for low, high in pairwise(texts)]
    return [f"<= {texts[0]}", *between, f"> {texts[-1]}"]
