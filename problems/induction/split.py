"""The problem at one node of a tree: which predictor to split, and into which groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gapless.core.data import Ints, Table, Variable
from gapless.core.encoding import cut_between
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import Json, Problem
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import GINI, PHI2
from gapless.problems.induction.charge import HOPELESS_NATS, Trial, contenders
from gapless.problems.induction.tables import Predictor, Tally
from gapless.problems.induction.tree import Branching

# A predictor whose bound is no more than this above the best split can only tie with it.
ROUNDING = 1e-12


class Split(NamedTuple):
    predictor: int
    grouping: Grouping


@dataclass(frozen=True, eq=False)
class Question:
    """What is asked at every node. A weight of 1 counts as `case_weight` cases."""

    predictors: Sequence[Predictor]
    target: Variable
    measure: Measure
    rows: Rules
    cols: Rules
    min_share: float
    share_binds_classes: bool
    charge: bool
    case_weight: float


class SplitProblem(Problem[Split]):
    """Find the grouping with the highest measure, among those of the `contenders`.

    `tallies` holds the table of each predictor that varies, over the `classes` that occur.
    """

    name = "grouping"
    variant = "split"

    def __init__(self, question: Question, classes: Ints, tallies: Mapping[int, Tally]) -> None:
        self.sense = "max"
        self.notes = []
        self.question = question
        self.classes = classes
        self.tallies = tallies
        self.measure = question.measure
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
    def contenders(self) -> list[int]:
        """The predictors that may split this node. They follow from its tables, with no search."""
        if not self.question.charge:
            return list(self.tallies)
        return contenders(self._trials, self.question.min_share)

    @property
    def hopeless(self) -> bool:
        """Whether all that varies here is noise with many values."""
        return self.question.charge and all(
            trial.cost > HOPELESS_NATS and trial.net_saving < -HOPELESS_NATS
            for trial in self._trials.values()
        )

    @cached_property
    def _trials(self) -> dict[int, Trial]:
        predictors, case_weight = self.question.predictors, self.question.case_weight
        return {i: Trial(predictors[i], tally, case_weight) for i, tally in self.tallies.items()}

    @cached_property
    def upper_bounds(self) -> dict[int, float]:
        """A bound on each contender's best value, roughly the highest first.

        Merging never raises phi2, which bounds the squares of t and v, and also tau.
        """
        tables = [self.tallies[index].counts for index in self.contenders]
        if not tables:
            return {}
        counts, by_class = np.concatenate(tables), tables[0].sum(0)
        starts = np.cumsum([0, *map(len, tables)])[:-1]
        shares, cols = counts / by_class.sum(), by_class / by_class.sum()
        expected = shares.sum(1, keepdims=True) * cols
        phi2 = np.add.reduceat(((shares - expected) ** 2 / expected).sum(1), starts)
        traits, most = self.measure.traits, self.measure.upper_bound
        bounds = np.full(len(phi2), math.inf if most is None else most)
        if traits & (PHI2 | GINI):
            bounds = np.minimum(bounds, phi2**0.5 if traits & PHI2 else phi2)
        if self.measure.bound:
            own = (self.measure.bound_for(table) for table in tables)
            bounds = np.minimum(bounds, [math.inf if each is None else each for each in own])
        # Rounding keeps the order of tied predictors from depending on that of the records.
        order = np.argsort(-phi2.round(10), kind="stable")
        return dict(zip(np.array(self.contenders)[order].tolist(), bounds[order], strict=True))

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
                share_binds_cols=question.share_binds_classes,
            )
        return self._two_way[index]

    def score(self, solution: Split) -> float:
        if solution.predictor not in self.tallies:
            raise InvalidSolutionError("the predictor does not vary at this node")
        if solution.predictor not in self.contenders:
            raise InvalidSolutionError("the predictor's groupings cost more than they save")
        return self.two_way(solution.predictor).score(solution.grouping)

    def describe(self, solution: Split) -> Json:
        predictor = self.question.predictors[solution.predictor]
        two_way = self.two_way(solution.predictor)
        described = {"predictor": predictor.variable.name, **two_way.describe(solution.grouping)}
        if predictor.numeric:
            notation = predictor.variable.encoding.notation
            described["cuts"] = [cut_between(*gap, notation) for gap in self._gaps(solution)]
        return described

    def parse(self, described: Mapping[str, Any]) -> Split:
        for index in self.tallies:
            if self.question.predictors[index].variable.name == described.get("predictor"):
                solution = Split(index, self.two_way(index).parse(described))
                if "cuts" in described and not self._are_cuts_of(solution, described["cuts"]):
                    raise InvalidSolutionError("the cuts do not match the groups")
                return solution
        raise InvalidSolutionError(f"{described.get('predictor')!r} cannot split this node")

    def plain_bound(self) -> float | None:
        return self.measure.upper_bound

    def branching(self, solution: Split, described: Json | None = None) -> Branching:
        """A split as trees hold it. One that was parsed keeps the cuts that it came with."""
        index, two_way = solution.predictor, self.two_way(solution.predictor)
        own = self.describe(solution)
        if described and "cuts" in described:
            own["cuts"] = described["cuts"]
        grouping = two_way.numbered(solution.grouping)
        sizes = np.bincount(grouping.rows, two_way.counts.sum(1)).astype(float)
        predictor = self.question.predictors[index]
        branching = Branching.of(index, predictor, self.question.target, own, sizes)
        return replace(branching, grouping=grouping, choices=self._choices(index, len(sizes)))

    def _choices(self, index: int, children: int) -> float:
        """The logarithm of the number of splits with this many children, for any predictor."""
        values = self.tallies[index].values
        if self.question.predictors[index].on_scale:
            choices = math.log(math.comb(values - 1, children - 1))
            choices += len(self.two_way(index).rows.floating) * math.log(children)
        else:
            choices = values * math.log(children) - math.lgamma(children + 1)
            if children == 2:
                choices += math.log1p(-(0.5 ** (values - 1)))
        return choices + math.log(len(self.tallies))

    def _floating(self, index: int) -> list[Any]:
        predictor = self.question.predictors[index]
        codes = self.tallies[index].first
        return [predictor.variable.values[c] for c in codes[np.isnan(predictor.positions[codes])]]

    def _gaps(self, solution: Split) -> list[tuple[float, float]]:
        """The numbers on either side of each cut."""
        tally, two_way = self.tallies[solution.predictor], self.two_way(solution.predictor)
        scale = two_way.rows.is_ordinal
        positions = self.question.predictors[solution.predictor].positions
        steps = np.flatnonzero(np.diff(two_way.numbered(solution.grouping).rows[scale]))
        below, above = positions[tally.last[scale][steps]], positions[tally.first[scale][steps + 1]]
        return list(zip(below.tolist(), above.tolist(), strict=True))

    def _are_cuts_of(self, solution: Split, cuts: Any) -> bool:
        """Cuts may be rounded for print, or lie exactly halfway, as those of format 1 do."""
        if not self.question.predictors[solution.predictor].numeric:
            return False
        middles = ((low, low / 2 + high / 2, high) for low, high in self._gaps(solution))
        halfway = [middle if middle < high else low for low, middle, high in middles]
        return cuts in (self.describe(solution)["cuts"], halfway)
