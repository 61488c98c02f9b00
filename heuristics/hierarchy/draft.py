"""Tables with blanks, as solvers build them, and their completion into a readable hierarchy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gapless.heuristics.coloring.hint import hint_colors
from gapless.problems.coloring.matrix import Numbered
from gapless.problems.data import Codes, Ints, Variable
from gapless.problems.errors import InputError
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.functions import known_functions
from gapless.problems.hierarchy.model import Concept, Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

MAX_CELLS = 20_000_000
BLANK = -1
_MOST_VALUES_TO_MERGE = 5000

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


def finish(problem: Decomposition, root: Draft) -> Hierarchy:
    """Fold tables of one input into their users, name known functions and fill the blanks."""
    finisher = _Finisher(problem)
    finisher.add(root, problem.target)
    return problem.hierarchy(finisher.concepts)


class _Source(NamedTuple):
    """What became of a node. `old_values` has the draft's value for each of the final ones."""

    node: int
    old_values: Codes | Ints
    labels: Variable | None


class _Finisher:
    def __init__(self, problem: Decomposition) -> None:
        self.concepts: list[Concept] = []
        self.first_concept = len(problem.attributes)
        self.sources: dict[Node, _Source] = {
            index: _Source(index, np.arange(len(attribute.values)), attribute)
            for index, attribute in enumerate(problem.attributes)
        }

    def source(self, node: Node) -> _Source:
        if isinstance(node, Draft) and node not in self.sources:
            if len(node.inputs) == 1:
                below = self.source(node.inputs[0])
                merged = _filled(node.table)[below.old_values]
                self.sources[node] = below._replace(old_values=merged)
            else:
                self.sources[node] = self.add(node, None)
        return self.sources[node]

    def add(self, draft: Draft, target: Variable | None) -> _Source:
        axes = sorted(range(len(draft.inputs)), key=lambda axis: _first(draft.inputs[axis]))
        sources = [self.source(draft.inputs[axis]) for axis in axes]
        table = draft.table.transpose(axes)
        for axis, source in enumerate(sources):
            table = table.take(source.old_values, axis)
        inputs = tuple(source.node for source in sources)
        concept, old_values = _named(draft, inputs, table, sources, target)
        self.concepts.append(concept)
        labels = Variable(draft.name, concept.values, ordered=True) if concept.values else None
        return _Source(self.first_concept + len(self.concepts) - 1, old_values, labels)


def _first(node: Node) -> int:
    return node if isinstance(node, int) else min(map(_first, node.inputs))


def _named(
    draft: Draft,
    inputs: tuple[int, ...],
    table: Codes,
    sources: list[_Source],
    target: Variable | None,
) -> tuple[Concept, Codes | Ints]:
    """The concept, and the draft's value for each of its own."""
    labelled = [source.labels for source in sources if source.labels]
    for known in known_functions(labelled) if len(labelled) == len(sources) else ():
        if (renaming := known.renaming(table)) is None:
            continue
        if target is None:
            results = known.results
            return Concept(
                inputs, len(results), known.table, draft.name, known.name, results
            ), renaming
        if known.gives(target, renaming):
            return Concept(
                inputs, draft.cardinality, renaming[known.table], "", known.name
            ), renaming
    table = _filled(table)
    if target is not None:
        return Concept(inputs, draft.cardinality, table), np.arange(draft.cardinality)
    # Values are numbered as they appear. A fixed concept keeps two, even if one is unused.
    values, first = np.unique(table, return_index=True)
    old_values = np.resize(values[np.argsort(first)], max(len(values), min(draft.cardinality, 2)))
    renamed = np.zeros(draft.cardinality, np.int32)
    renamed[old_values[: len(values)]] = np.arange(len(values))
    return Concept(inputs, len(old_values), renamed[table], draft.name), old_values


def _filled(table: Codes) -> Codes:
    """Values of an input that never disagree are redundant, and fill each other's blanks.

    Any blank that is left gets the table's most frequent value.
    """
    for axis in range(table.ndim):
        if 1 < table.shape[axis] <= _MOST_VALUES_TO_MERGE and table.ndim > 1 and table.min() < 0:
            table = _with_values_merged(table.swapaxes(0, axis)).swapaxes(0, axis)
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
