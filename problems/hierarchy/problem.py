"""Find the hierarchy of concepts with the fewest cells. A solution is a `Hierarchy`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gapless.core.arrays import Numbered
from gapless.core.data import Codes, Ints, Records, Variable
from gapless.core.encoding import MODEL_FORMAT
from gapless.core.errors import InputError, InvalidSolutionError, counted
from gapless.core.problem import Json, Problem
from gapless.problems.hierarchy import stored
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.fixed import check_fixed, fixed_concepts
from gapless.problems.hierarchy.model import Concept, Hierarchy, nodes_of

MAX_ATTRIBUTES = 1000


class Decomposition(Problem[Hierarchy]):
    """A tree of tables that uses each attribute at most once and reproduces every example.

    Two relaxations leave that definition, and have no exact side: `noisy` allows errors, and
    `overlap` lets that many attributes of a concept be used beside it. `noisy=None` allows errors
    if examples conflict. `fixed` maps the names of concepts that must occur to their inputs.
    """

    name = "hierarchy"
    variant = "smallest"

    def __init__(
        self,
        records: Records,
        *,
        fixed: Mapping[str, Sequence[str]] | None = None,
        noisy: bool | None = None,
        overlap: int = 0,
    ) -> None:
        if records.target is None:
            raise InputError("a hierarchy needs a target")
        if len(records.attributes) > MAX_ATTRIBUTES:
            found = f"{len(records.attributes):,} attributes"
            raise InputError(f"{found} are more than {MAX_ATTRIBUTES:,}; choose with --columns")
        self.sense = "min"
        self.notes = list(records.notes)
        self.attributes = tuple(column.without_codes() for column in records.attributes)
        self.target = records.target.without_codes()
        self.fixed = fixed_concepts(fixed or {}, records)
        self.overlap = overlap
        columns = [Numbered(c.codes, len(c.values)) for c in (*records.attributes, records.target)]
        self.examples = Examples.distinct(
            dict(enumerate(columns[:-1])), columns[-1], records.weights
        )
        if not self.examples.counts.all():
            self.examples = self.examples.subset(self.examples.counts > 0)
            self.notes.append("left out the rows whose weight is zero")
        self.noisy = bool(noisy)
        if not noisy and not self.examples.consistent:
            conflict = "rows {} and {} have equal inputs and different classes".format(
                *_conflicting_lines(records, columns)
            )
            if any(attribute.encoding.cuts is not None for attribute in self.attributes):
                conflict = f"with measurements cut into intervals, {conflict}"
            if noisy is not None:
                raise InputError(f"{conflict}, so no hierarchy reproduces both")
            self.noisy = True
            self.notes.append(f"{conflict}, so this is a minimal-error decomposition")

    @property
    def relaxed(self) -> bool:
        return self.noisy or self.overlap > 0

    @property
    def title(self) -> str:
        kinds = ["non-disjoint"] * bool(self.overlap) + ["minimal-error"] * self.noisy
        return (
            f"{' '.join([*kinds, 'hierarchy']).capitalize()} for {self.target.name} from "
            f"{counted(len(self.attributes), 'attribute')} and "
            f"{counted(len(self.examples), 'distinct example')}"
        )

    @property
    def objective(self) -> str:
        return "cells"

    @property
    def provable(self) -> bool:
        return not self.relaxed

    @property
    def size(self) -> int:
        return len(self.attributes)

    def hierarchy(self, root: Concept) -> Hierarchy:
        counts = self.examples.counts
        usual = [np.bincount(codes, counts).argmax() for codes, _ in self.examples.inputs.values()]
        return Hierarchy(self.attributes, self.target, root, tuple(map(int, usual)))

    def score(self, solution: Hierarchy) -> int:
        self._check_shape(solution)
        check_fixed(self.fixed, solution, self._places(solution))
        if not self.noisy and (errors := self.errors(solution)):
            raise InvalidSolutionError(f"the hierarchy misclassifies {errors:g} of the examples")
        return solution.cells

    def errors(self, solution: Hierarchy) -> int | float:
        """How many examples get the wrong class."""
        classes = _recoding(self.target, solution.target)[self.examples.labels.codes]
        wrong = float(
            self.examples.counts[solution.classify(self.codes(solution)) != classes].sum()
        )
        return int(wrong) if wrong.is_integer() else wrong

    def codes(self, solution: Hierarchy) -> Codes:
        """The examples in the codes of a solution, which may order attributes and values anew."""
        codes = np.empty((len(solution.attributes), len(self.examples)), np.int32)
        for index, place in enumerate(self._places(solution)):
            recoding = _recoding(self.attributes[place], solution.attributes[index])
            codes[index] = recoding[self.examples.inputs[place].codes]
        return codes.T

    def describe(self, solution: Hierarchy) -> Json:
        return {"errors": self.errors(solution) if self.noisy else 0} | stored.describe(solution)

    def parse(self, described: Mapping[str, Any]) -> Hierarchy:
        solution = stored.parse(described)
        if described.get("format") == MODEL_FORMAT:
            for attribute, place in zip(solution.attributes, self._places(solution), strict=True):
                if attribute.encoding != self.attributes[place].encoding:
                    raise InvalidSolutionError(f"{attribute.name!r} is not read as in the data")
        errors = self.errors(solution)
        claimed = described.get("errors", errors)
        if not isinstance(claimed, int | float) or not np.isclose(claimed, errors, rtol=1e-9):
            raise InvalidSolutionError(f"the hierarchy makes {errors:g} errors, not {claimed}")
        return solution

    def plain_bound(self) -> int | None:
        return None if self.relaxed else 1

    def _places(self, solution: Hierarchy) -> list[int]:
        places = {attribute.name: place for place, attribute in enumerate(self.attributes)}
        try:
            return [places.pop(attribute.name) for attribute in solution.attributes]
        except KeyError as error:
            raise InvalidSolutionError(f"the attribute {error} is unknown or repeated") from None

    def _check_shape(self, solution: Hierarchy) -> None:
        if solution.root.cardinality != len(self.target.values):
            raise InvalidSolutionError("the root must have the target's values")
        if len(set(solution.concepts)) < len(solution.concepts):
            raise InvalidSolutionError("a concept must lead to the root by one path")
        for concept in solution.concepts:
            inputs, table = concept.inputs, concept.table
            if len(solution.variables.keys() & inputs) < len(inputs):
                raise InvalidSolutionError("a concept's inputs must exist, and differ")
            if len(inputs) < 2 and len(solution.concepts) > 1:
                raise InvalidSolutionError("a table needs two inputs, unless it is the only one")
            if table.shape != tuple(len(solution.variables[source].values) for source in inputs):
                raise InvalidSolutionError("a table needs a cell for each combination of inputs")
            if table.min() < 0 or table.max() >= concept.cardinality:
                raise InvalidSolutionError("a table holds a value that its concept does not have")
        nodes = list(nodes_of(solution.root))
        if not self.overlap and len(set(nodes)) < len(nodes):
            raise InvalidSolutionError("an attribute is used twice")


def _recoding(own: Variable, other: Variable) -> Ints:
    """The other variable's code for each of our values."""
    if own.values == other.values:
        return np.arange(len(own.values))
    codes = {str(value): code for code, value in enumerate(other.values)}
    if len(other.values) != len(own.values) or codes.keys() != set(map(str, own.values)):
        raise InvalidSolutionError(f"the values of {own.name!r} differ from those in the data")
    return np.array([codes[str(value)] for value in own.values])


def _conflicting_lines(records: Records, columns: list[Numbered]) -> list[int]:
    weights = np.ones(len(records)) if records.weights is None else records.weights
    # In reverse, so that each group's first row is the one that the others are compared with.
    chosen = np.flatnonzero(weights)[::-1]
    rows = Examples(dict(enumerate(columns[:-1])), columns[-1], weights).subset(chosen)
    lines: list[int] = records.lines[chosen[rows.clashes(rows.numbered(rows.inputs))[-1]]].tolist()
    return lines
