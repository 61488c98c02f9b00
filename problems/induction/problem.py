"""Arbogodai trees (Zighed, Ritschard, Erray and Scuturici): a joint grouping at every node."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from gapless.core.data import Column, Floats, Ints, Records, Variable
from gapless.core.errors import InputError, InvalidSolutionError, counted
from gapless.core.precision import check_range
from gapless.core.problem import Json, Problem
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.measures import find_measure
from gapless.problems.grouping.side import MOST_NOMINAL, Rules
from gapless.problems.induction.split import Question, Split, SplitProblem
from gapless.problems.induction.stored import describe_node, describe_tree
from gapless.problems.induction.tables import Predictor, tally
from gapless.problems.induction.tree import Node

MOST_CLASSES = 500
MOST_COUNTS = 50_000_000
MOST_DEPTH = 100


class InductionProblem(Problem[Node]):
    """A solution is the root of a tree. Its value is the measure of the root's split, or 0.

    Numbers and ordered variables are scales, unless `nominal` names them; `ordinal` says which
    sides are scales whatever they hold. `charge` lets only the predictors that are worth the cost
    of their groupings contend for a node.
    """

    name = "grouping"
    variant = "tree"

    def __init__(
        self,
        records: Records,
        measure: str | Measure = "tschuprow",
        *,
        ordinal: str | None = None,
        nominal: Collection[int] = (),
        min_share: float = 0.0,
        share_binds_classes: bool = False,
        bins: int = 32,
        charge: bool = True,
    ) -> None:
        target = records.target
        assert target is not None
        if not records.attributes:
            raise InputError("a tree needs a predictor beside the target")
        check_classes(target)
        self.sense = "max"
        self.notes = list(records.notes)
        self.bins = bins
        weights = np.ones(len(records)) if records.weights is None else records.weights
        self.weights: Floats = weights[weights > 0]
        check_range(self.weights, "record")
        self.classes = target.codes[weights > 0]
        self.codes = [column.codes[weights > 0] for column in records.attributes]
        predictors = [
            predictor_of(column, ordinal, index in nominal)
            for index, column in enumerate(records.attributes)
        ]
        self.positions = [p.positions[c] for p, c in zip(predictors, self.codes, strict=True)]
        ordinal_target = ordinal in ("cols", "both") or (target.ordered and ordinal != "none")
        classes = Variable(target.name, target.values)
        cols = Rules(ordinal=ordinal_target, floating=())
        # Weights count as cases, but shares that add up to 1 would never justify a split.
        case_weight = max(1.0, 1 / float(self.weights.mean()))
        self.question = Question(
            predictors,
            classes,
            find_measure(measure),
            Rules(),
            cols,
            min_share,
            share_binds_classes,
            charge,
            case_weight,
        )
        self._check_predictors()

    @property
    def title(self) -> str:
        cases = counted(len(self.classes), "record")
        return f"Root split of a tree for {self.question.target.name}, from {cases}"

    @property
    def objective(self) -> str:
        return self.question.measure.title

    @property
    def size(self) -> int:
        return len(self.classes) * len(self.codes)

    def node(self, cases: Ints) -> Node:
        """A leaf for these records."""
        width = len(self.question.target.values)
        return Node(np.bincount(self.classes[cases], self.weights[cases], width).astype(float))

    def stump(self, split: Json | None) -> Node:
        """The root alone, with a described split or none."""
        return self._parse(split or {}, np.arange(len(self.classes)), 0)

    @cached_property
    def root_problem(self) -> SplitProblem:
        return self._tallied(np.arange(len(self.classes)))

    def split_problem(self, cases: Ints) -> SplitProblem:
        return self.root_problem if len(cases) == len(self.classes) else self._tallied(cases)

    def _tallied(self, cases: Ints) -> SplitProblem:
        occurs = np.bincount(self.classes[cases]) > 0
        present, classes = np.flatnonzero(occurs), (occurs.cumsum() - 1)[self.classes[cases]]
        weights, tallies = self.weights[cases], {}
        for index, predictor in enumerate(self.question.predictors if len(present) > 1 else ()):
            codes = self.codes[index].take(cases)
            found = tally(predictor, codes, classes, weights, len(present), self.bins)
            if len(found.counts) > 1:
                tallies[index] = found
        return SplitProblem(self.question, present, tallies)

    def score(self, solution: Node) -> float:
        value = 0.0
        for node, cases in solution.descend(self.positions):
            if not np.array_equal(node.counts, self.node(cases).counts):
                raise InvalidSolutionError("a node's counts are not those of its cases")
            if node is solution and node.branching:
                split = Split(node.branching.predictor, node.branching.grouping)
                value = self.root_problem.score(split)
        return value

    def describe(self, solution: Node) -> Json:
        return describe_tree(self.question.predictors, self.question.target, solution)

    def parse(self, described: Mapping[str, Any]) -> Node:
        root = self._parse(described, np.arange(len(self.classes)), MOST_DEPTH)
        # A tree of format 1 has its nodes alone.
        if described not in (self.describe(root), describe_node(root, self.question.target)):
            raise InvalidSolutionError("the tree's counts or conclusions do not match the records")
        return root

    def plain_bound(self) -> float | None:
        return self.question.measure.upper_bound

    def _parse(self, described: Any, cases: Ints, depth_left: int) -> Node:
        if not isinstance(described, Mapping) or depth_left < 0:
            raise InvalidSolutionError(f"a tree is made of nodes, {MOST_DEPTH} deep at most")
        node = self.node(cases)
        if "predictor" in described:
            problem = self.split_problem(cases)
            split = problem.parse(described)
            problem.score(split)
            node.branching = problem.branching(split, dict(described))
            parts = node.branching.divide(self.positions, cases)
            children = described.get("children", [])
            if not isinstance(children, list) or len(children) not in (0, len(parts)):
                raise InvalidSolutionError("a split needs one child for each group")
            node.children = [
                self._parse(child, part, depth_left - 1)
                for child, part in zip(children, parts, strict=False)
            ]
        return node

    def _check_predictors(self) -> None:
        question = self.question
        if question.measure.name == "mdl":
            raise InputError(
                "mdl does not work in a tree, which chooses its own size by pruning; "
                "use it in `group` or CategoryGrouper, or choose another measure"
            )
        ordinal = question.measure.ordinal
        if ordinal and not (question.cols.ordinal and all(p.on_scale for p in question.predictors)):
            raise InputError(
                f"{question.measure.name} needs an order on both sides: add --ordinal both"
            )
        for predictor in question.predictors:
            name, size = predictor.variable.name, len(predictor.variable.values)
            limit = (
                MOST_COUNTS // len(question.target.values) if predictor.numeric else MOST_NOMINAL
            )
            if size > limit:
                raise InputError(f"{name!r} has {size:,} values; the limit is {limit:,}")
        binned = sum(p.numeric and len(p.variable.values) > self.bins for p in question.predictors)
        if binned:
            self.notes.append(
                f"{counted(binned, 'numeric predictor')} binned anew at each node (--bins); "
                "optimal means among the cuts between bins"
            )


def check_classes(target: Variable) -> None:
    if len(target.values) > MOST_CLASSES:
        raise InputError(
            f"the target {target.name!r} has {len(target.values):,} classes; "
            f"the limit is {MOST_CLASSES}"
        )


def predictor_of(column: Column, ordinal: str | None, nominal: bool) -> Predictor:
    """How a column is split. A declared order comes before that of its numbers."""
    variable = column.without_codes()
    if nominal or ordinal == "none":
        return Predictor(variable, on_scale=False, numeric=False)
    numbers = None if column.ordered or isinstance(column.values[0], bool) else column.numbers
    # The labels '1' and '1.0' are two values, which no cut could part.
    numeric = numbers is not None and not (np.diff(numbers) == 0).any()
    return Predictor(variable, numeric or column.ordered or ordinal in ("rows", "both"), numeric)
