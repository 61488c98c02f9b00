"""Tables with blanks, as solvers build them, and their completion into a readable hierarchy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gapless.heuristics.coloring.hint import hint_colors
from gapless.problems.arrays import Numbered
from gapless.problems.data import Codes, Ints, Variable
from gapless.problems.errors import InputError
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.functions import Known, known_functions
from gapless.problems.hierarchy.model import Concept, Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

MAX_CELLS = 20_000_000
BLANK = -1
_MOST_VALUES_TO_MERGE = 5000
_MOST_CELLS_IN_A_HURRY = 20_000

Node: TypeAlias = "int | Draft"


@dataclass(frozen=True, eq=False)
class Draft:
    """A concept over attributes and other drafts. One of a lone attribute merges its values."""

    inputs: tuple[Node, ...]
    cardinality: int
    table: Codes
    name: str = ""


def is_attribute(node: Node) -> bool:
    """Whether a node is an attribute, be it with merged values."""
    return isinstance(node, int) or len(node.inputs) == 1


def tabulate(examples: Examples, inputs: Sequence[Any], output: Numbered, name: str = "") -> Draft:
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
    if len(inputs) == 1 and isinstance(only := inputs[0], Draft):
        table = np.where(only.table == BLANK, np.int32(BLANK), table[only.table])
        return Draft(only.inputs, output.size, table, only.name)
    return Draft(tuple(inputs), output.size, table, name)


def finish(problem: Decomposition, root: Draft, hurried: bool = False) -> Hierarchy:
    """Fold tables of one input into their users, name known functions and fill the blanks.

    In a hurry, the blanks of a large root simply get its most frequent value.
    """
    concepts: list[Concept] = []

    def source(node: Node) -> _Source:
        if isinstance(node, int):
            attribute = problem.attributes[node]
            return _Source(node, np.arange(len(attribute.values)), attribute)
        if is_attribute(node):
            below = source(node.inputs[0])
            return below._replace(old_values=_filled(node.table)[below.old_values])
        concept, old_values = _inner(*rewired(node))
        concepts.append(concept)
        labels = Variable(node.name, concept.values, ordered=True) if concept.values else None
        return _Source(problem.size + len(concepts) - 1, old_values, labels)

    def rewired(draft: Draft) -> tuple[Concept, list[Known]]:
        """The draft over its finished inputs, and the known functions of those."""
        axes = sorted(range(len(draft.inputs)), key=lambda axis: _first(draft.inputs[axis]))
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
    last = _root(*rewired(root), problem.target)
    return problem.hierarchy([*concepts, last])


class _Source(NamedTuple):
    """What became of a node. `old_values` has the draft's value for each of the final ones."""

    node: int
    old_values: Codes | Ints
    labels: Variable | None


def _first(node: Node) -> int:
    return node if isinstance(node, int) else min(map(_first, node.inputs))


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
    values, first = np.unique(table, return_index=True)
    cardinality = max(len(values), min(concept.cardinality, 2))
    old_values = np.resize(values[np.argsort(first)], cardinality)
    renamed = np.zeros(concept.cardinality, np.int32)
    renamed[old_values[: len(values)]] = np.arange(len(values))
    return replace(concept, cardinality=cardinality, table=renamed[table]), old_values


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
