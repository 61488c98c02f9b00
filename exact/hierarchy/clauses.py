"""SAT: are there tables for some trees, whose values decide the class with the other attributes?"""

from collections.abc import Sequence
from itertools import count

import numpy as np

from gapless.core.data import Codes
from gapless.exact.hierarchy.skeletons import Skeleton

Clauses = list[list[int]]
# The values that a node may have in one example, each with the literals that rule it out.
Options = list[tuple[int, list[int]]]

# Clauses that only speed up the solver are left out past these sizes, where they grow too many.
_ORDERED_CELLS, _EXCLUSIVE_VALUES = 40, 8


class TableClauses:
    """One variable for each value of each cell, and of each concept in each example.

    Examples are added one by one. Those that agree on a concept's attributes share its variables.
    """

    def __init__(self, forest: Sequence[Skeleton]) -> None:
        self._forest = forest
        self._concepts = [concept for tree in forest for concept in tree.concepts()]
        # The caller clears these once its solver has them.
        self.unsent: Clauses = []
        self._variables = count(1)
        self._cells: dict[int, dict[int, list[int]]] = {id(each): {} for each in self._concepts}
        self._known: dict[tuple[int, ...], tuple[int, Options]] = {}
        self._classes: dict[tuple[int, int], dict[int, int]] = {}

    def add(self, values: dict[int, int], row: int, label: int) -> None:
        """`row` numbers the example's values of the attributes outside the trees."""
        sources = [self._options(tree, values)[1] for tree in self._forest]
        for cell, unless in _reached(self._forest, sources):
            classes = self._classes.setdefault((row, cell), {})
            if label not in classes:
                variable = next(self._variables)
                self.unsent += [[-variable, -other] for other in classes.values()]
                classes[label] = variable
            self.unsent.append([*unless, classes[label]])

    def tables(self, model: list[int]) -> dict[Skeleton, Codes]:
        """Cells that no added example reaches hold 0."""
        true, tables = np.array(model) > 0, {}
        for concept in self._concepts:
            table = np.zeros([source.cardinality for source in concept.inputs], np.int32)
            if cells := self._cells[id(concept)]:
                table.flat[list(cells)] = true[np.array(list(cells.values())) - 1].argmax(axis=1)
            tables[concept] = table
        return tables

    def _one_of(self, size: int) -> list[int]:
        variables = [next(self._variables) for _ in range(size)]
        self.unsent.append(variables)
        return variables

    def _cell(self, concept: Skeleton, place: int) -> list[int]:
        """A cell's variables. It may have several values, each of which then has to fit.

        A concept's values can be renamed, so each may appear only after the one before it.
        """
        cells = self._cells[id(concept)]
        if place not in cells:
            cell = self._one_of(concept.cardinality)
            for value in range(1, concept.cardinality):
                if len(cells) < _ORDERED_CELLS:
                    self.unsent.append([-cell[value], *(c[value - 1] for c in cells.values())])
                if value < _EXCLUSIVE_VALUES:
                    self.unsent += [[-cell[value], -lower] for lower in cell[:value]]
            cells[place] = cell
        return cells[place]

    def _options(self, node: Skeleton, values: dict[int, int]) -> tuple[int, Options]:
        """A number that is equal for examples in which a concept must be equal, and its options."""
        numbers, sources = [id(node)], []
        for source in node.inputs:
            if source.inputs:
                number, options = self._options(source, values)
            else:
                number = values[source.attribute]
                options = [(number, [])]
            numbers.append(number)
            sources.append(options)
        key = tuple(numbers)
        if key not in self._known:
            outputs = self._outputs(node, sources)
            self._known[key] = len(self._known), [(v, [-x]) for v, x in enumerate(outputs)]
        return self._known[key]

    def _outputs(self, node: Skeleton, sources: Sequence[Options]) -> list[int]:
        reached = _reached(node.inputs, sources)
        if len(reached) == 1:
            return self._cell(node, reached[0][0])
        outputs = self._one_of(node.cardinality)
        for place, unless in reached:
            for stored, output in zip(self._cell(node, place), outputs, strict=True):
                self.unsent.append([*unless, -stored, output])
        return outputs


def _reached(inputs: Sequence[Skeleton], sources: Sequence[Options]) -> Options:
    """The cells of a table that an example may reach, given the options of its inputs."""
    reached = sources[0]
    for source, options in zip(inputs[1:], sources[1:], strict=True):
        size = source.cardinality
        reached = [
            (cell * size + value, unless + literals)
            for cell, unless in reached
            for value, literals in options
        ]
    return reached
