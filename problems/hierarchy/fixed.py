"""The concepts that a user fixes in advance."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

from gapless.core.data import Records, find
from gapless.core.errors import InputError, InvalidSolutionError
from gapless.problems.hierarchy.model import Hierarchy, Node

# The name and the inputs of each concept, after those that it reads. An input is an attribute's
# index, or another concept's name.
Fixed: TypeAlias = dict[str, tuple[int | str, ...]]


def fixed_concepts(given: Mapping[str, Sequence[str]], records: Records) -> Fixed:
    names = [*records.names, *given]
    inputs = {}
    for place, (name, typed) in enumerate(given.items(), len(records.names)):
        if not name or name in records.names or (records.target and name == records.target.name):
            raise InputError(f"the concept {name!r} needs a name that no column has")
        if len(typed) < 2:
            raise InputError(f"the concept {name!r} needs two inputs or more")
        inputs[place] = [find(each, names, "attribute or concept") for each in typed]
    try:
        order = list(TopologicalSorter(inputs).static_order())
    except CycleError as error:
        raise InputError(f"the concept {names[error.args[1][0]]!r} depends on itself") from None
    # For each node that is no input yet, the concepts of its tree.
    trees: dict[int, Fixed] = {place: {} for place in range(len(records.names))}
    for place in filter(inputs.__contains__, order):
        trees[place] = {}
        for source in inputs[place]:
            if source not in trees:
                raise InputError(f"{names[source]!r} can be an input of only one concept")
            trees[place] |= trees.pop(source)
        trees[place][names[place]] = tuple(names[s] if s in inputs else s for s in inputs[place])
    return {name: sources for tree in trees.values() for name, sources in tree.items()}


def fixed_attributes(fixed: Fixed) -> set[int]:
    return {source for inputs in fixed.values() for source in inputs if isinstance(source, int)}


def check_fixed(fixed: Fixed, hierarchy: Hierarchy, attributes: list[int]) -> None:
    """`attributes` gives the problem's index for each attribute of the hierarchy.

    A fixed concept must count, so neither it nor a concept above it may have a single value.
    """
    concept_over = {frozenset(concept.inputs): concept for concept in hierarchy.concepts}
    nodes: dict[int | str, Node] = {place: index for index, place in enumerate(attributes)}
    for name, inputs in fixed.items():
        if (found := concept_over.get(frozenset(nodes.get(each, -1) for each in inputs))) is None:
            raise InvalidSolutionError(f"the fixed concept {name!r} is missing")
        nodes[name] = found
    counting = {nodes[name] for name in fixed}
    for inner in hierarchy.concepts[:-1]:
        if counting.intersection((inner, *inner.inputs)):
            counting.add(inner)
            if inner.cardinality < 2:
                raise InvalidSolutionError("a concept with one value hides a fixed concept")
