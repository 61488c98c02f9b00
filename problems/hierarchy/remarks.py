"""What a reader of a hierarchy could find puzzling."""

from collections.abc import Iterator

from gapless.problems.hierarchy.model import Hierarchy


def remarks(hierarchy: Hierarchy) -> Iterator[str]:
    names = hierarchy.names
    for node, concept in enumerate(hierarchy.concepts[:-1], len(hierarchy.attributes)):
        if len(concept.inputs) != 2 or concept.cardinality < 2 or concept.name:
            continue
        for axis in range(2):
            if (concept.table == concept.table.take([0], axis)).all():
                idle, merged = names[concept.inputs[axis]], names[concept.inputs[1 - axis]]
                yield (
                    f"{idle} has no effect: {names[node]} only merges values of {merged}, "
                    "and a table needs two inputs"
                )
                break
