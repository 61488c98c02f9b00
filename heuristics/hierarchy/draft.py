"""Drafts, the concepts that solvers build, and their completion into a readable hierarchy.

A draft may have blank cells, and a single input, whose values it merges.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gapless.core.arrays import Numbered, by_appearance, first_of_each
from gapless.core.data import Codes, Ints, Variable
from gapless.core.errors import InputError
from gapless.heuristics.coloring.hint import hint_colors
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.functions import Known, known_functions
from gapless.problems.hierarchy.model import Concept, Hierarchy, Node, attributes_of
from gapless.problems.hierarchy.problem import Decomposition

MAX_CELLS = 20_000_000
BLANK = -1
# Merging colors a conflict graph, which grows with the square of the values.
_MOST_VALUES_TO_MERGE = 5000
# Larger tables take too long to fill by merging, in the moment that a stopped run has left.
_MOST_CELLS_IN_A_HURRY = 20_000


def is_attribute(node: Node) -> bool:
    """Whether a node is an attribute, be it with merged values."""
    return isinstance(node, int) or len(node.inputs) == 1


def tabulate(
    examples: Examples, inputs: Sequence[Any], output: Numbered, name: str = ""
) -> Concept:
    """The table that gives each example its `output`, which must be a function of the inputs.

    A table of one concept is folded into that concept.
    """
    if (cells := examples.cells(inputs)) > MAX_CELLS:
        raise InputError(
            f"a table would have {cells:.3g} cells and the limit is {MAX_CELLS:,}; "
            "leave out attributes with many values, or group their values"
        )
    table = np.full([examples.inputs[key].size for key in inputs], BLANK, np.int32)
    where = tuple(examples.inputs[key].codes for key in inputs)
    table[where] = output.codes if inputs else output.codes[0]
    if len(inputs) == 1 and isinstance(only := inputs[0], Concept):
        table = np.where(only.table == BLANK, np.int32(BLANK), table[only.table])
        return Concept(only.inputs, output.size, table, only.name)
    return Concept(tuple(inputs), output.size, table, name)


def finish(problem: Decomposition, root: Concept, hurried: bool = False) -> Hierarchy:
    """Fold tables of one input into their users, name known functions and fill the blanks.

    In a hurry, the blanks of a large root simply get its most frequent value.
    """

    def source(node: Node) -> _Source:
        if isinstance(node, int):
            attribute = problem.attributes[node]
            return _Source(node, np.arange(len(attribute.values)), attribute)
        if is_attribute(node):
            below = source(node.inputs[0])
            return below._replace(old_values=_filled(node.table)[below.old_values])
        concept, old_values = _inner(*rewired(node))
        labels = Variable(node.name, concept.values, ordered=True) if concept.values else None
        return _Source(concept, old_values, labels)

    def rewired(draft: Concept) -> tuple[Concept, list[Known]]:
        """The draft over its finished inputs, and the known functions of those."""
        axes = np.argsort([min(attributes_of(node)) for node in draft.inputs], stable=True).tolist()
        sources = [source(draft.inputs[axis]) for axis in axes]
        table = draft.table.transpose(axes)
        for axis, each in enumerate(sources):
            table = table.take(each.old_values, axis)
        labelled = [each.labels for each in sources if each.labels]
        known = list(known_functions(labelled)) if len(labelled) == len(sources) else []
        inputs = tuple(each.node for each in sources)
        return Concept(inputs, draft.cardinality, table, draft.name), known

    if hurried and root.table.size > _MOST_CELLS_IN_A_HURRY:
        root = replace(root, table=_with_usual_value(root.table))
    return problem.hierarchy(_root(*rewired(root), problem.target))


class _Source(NamedTuple):
    """What became of a node. `old_values` has the draft's value for each of the final ones."""

    node: Node
    old_values: Codes | Ints
    labels: Variable | None


def _root(concept: Concept, functions: list[Known], target: Variable) -> Concept:
    for known in functions:
        renaming = known.renaming(concept.table)
        if renaming is not None and known.gives(target, renaming):
            return replace(concept, table=renaming[known.table], function=known.name)
    return replace(concept, table=_filled(concept.table))


def _inner(concept: Concept, functions: list[Known]) -> tuple[Concept, Codes]:
    """The concept with its values in their final order, and the old value of each."""
    for known in functions:
        if (renaming := known.renaming(concept.table)) is not None:
            named = replace(concept, function=known.name, values=known.results)
            return replace(named, cardinality=len(renaming), table=known.table), renaming
    table = _filled(concept.table)
    # Values are numbered as they appear. A fixed concept keeps two, even if one is unused.
    renamed = by_appearance(table.ravel())
    cardinality = max(renamed.size, min(concept.cardinality, 2))
    old_values = np.resize(table.flat[first_of_each(renamed)], cardinality)
    table = renamed.codes.reshape(table.shape)
    return replace(concept, cardinality=cardinality, table=table), old_values


def _filled(table: Codes) -> Codes:
    """Values of an input that never disagree are redundant, and fill each other's blanks.

    Any blank that is left gets the table's most frequent value.
    """
    for axis in range(table.ndim):
        if 1 < table.shape[axis] <= _MOST_VALUES_TO_MERGE and table.ndim > 1 and table.min() < 0:
            table = _with_values_merged(table.swapaxes(0, axis)).swapaxes(0, axis)
    return _with_usual_value(table)


def _with_usual_value(table: Codes) -> Codes:
    usual = np.bincount(table[table != BLANK], minlength=1).argmax()
    return np.where(table == BLANK, usual, table).astype(np.int32, order="C")


def _with_values_merged(table: Codes) -> Codes:
    slices = table.reshape(len(table), -1)
    values, rest = (slices != BLANK).nonzero()
    inputs = {0: Numbered(values, len(slices)), 1: Numbered(rest, slices.shape[1])}
    labels = Numbered(slices[values, rest], int(table.max()) + 1)
    matrix, columns = Examples(inputs, labels, np.ones(len(values))).matrix([0])
    colors = hint_colors(matrix)[columns.codes]
    # A value without examples keeps the last slice, which stays blank.
    merged = np.full((colors.max() + 2, slices.shape[1]), BLANK, np.int32)
    merged[colors, rest] = labels.codes
    color_of = np.full(len(slices), -1)
    color_of[values] = colors
    return merged.take(color_of, axis=0).reshape(table.shape)
