"""The concepts that a user fixes in advance."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from gapless.problems.data import Records, find
from gapless.problems.errors import InputError, InvalidSolutionError
from gapless.problems.hierarchy.model import Hierarchy


class Fixed(NamedTuple):
    """A table with just these inputs: attributes by index, and other fixed concepts."""

    name: str
    inputs: tuple["int | Fixed", ...]

    def attributes(self) -> list[int]:
        nested = [[each] if isinstance(each, int) else each.attributes() for each in self.inputs]
        return [attribute for below in nested for attribute in below]


def fixed_concepts(given: Mapping[str, Sequence[str]], records: Records) -> list[Fixed]:
    """The concepts that are no input of another, from each concept's name and inputs."""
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
    unused: dict[int, int | Fixed] = {place: place for place in range(len(records.names))}
    for place in filter(inputs.__contains__, order):
        sources = []
        for source in inputs[place]:
            if source not in unused:
                raise InputError(f"{names[source]!r} can be an input of only one concept")
            sources.append(unused.pop(source))
        unused[place] = Fixed(names[place], tuple(sources))
    return [node for node in unused.values() if isinstance(node, Fixed)]


def check_fixed(fixed: Sequence[Fixed], hierarchy: Hierarchy, attributes: list[int]) -> None:
    """`attributes` gives the problem's index for each attribute of the hierarchy.

    A fixed concept must count, so neither it nor a concept above it may have a single value.
    """
    first = len(attributes)
    node_of = {frozenset(c.inputs): node for node, c in enumerate(hierarchy.concepts, first)}

    def locate(wanted: int | Fixed) -> int:
        if isinstance(wanted, int):
            return attributes.index(wanted) if wanted in attributes else -1
        if (node := node_of.get(frozenset(map(locate, wanted.inputs)))) is None:
            raise InvalidSolutionError(f"the fixed concept {wanted.name!r} is missing")
        counting.add(node)
        return node

    counting: set[int] = set()
    for concept in fixed:
        locate(concept)
    for node, inner in enumerate(hierarchy.concepts[:-1], first):
        if counting.intersection((node, *inner.inputs)):
            counting.add(node)
            if inner.cardinality < 2:
                raise InvalidSolutionError("a concept with one value hides a fixed concept")
