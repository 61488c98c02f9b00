"""A hierarchy as JSON, in the user's labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gapless.problems.data import Variable
from gapless.problems.errors import InvalidSolutionError
from gapless.problems.hierarchy.model import Concept, Hierarchy
from gapless.problems.problem import Json

FORMAT = 1


def describe(hierarchy: Hierarchy) -> Json:
    """Tables are flat lists, the last input varying fastest. Inner values count from 1."""
    names = hierarchy.names
    usual = hierarchy.usual or (0,) * len(hierarchy.attributes)
    concepts = []
    for node, concept in enumerate(hierarchy.concepts, len(hierarchy.attributes)):
        values = labels_of(hierarchy, node)
        concepts.append(
            {
                "name": names[node],
                "values": values,
                "inputs": [names[source] for source in concept.inputs],
                "table": [values[code] for code in concept.table.ravel().tolist()],
            }
        )
    concepts[-1]["ordered"] = hierarchy.target.ordered
    return {
        "format": FORMAT,
        "structure": hierarchy.structure(),
        "cells": hierarchy.cells,
        "attributes": [
            {"name": a.name, "values": list(a.values), "ordered": a.ordered, "usual": a.values[u]}
            for a, u in zip(hierarchy.attributes, usual, strict=True)
        ],
        "concepts": concepts,
    }


def labels_of(hierarchy: Hierarchy, node: int) -> list[Any]:
    if node < len(hierarchy.attributes):
        return list(hierarchy.attributes[node].values)
    concept = hierarchy.concepts[node - len(hierarchy.attributes)]
    if concept is hierarchy.concepts[-1]:
        return list(hierarchy.target.values)
    return list(range(1, concept.cardinality + 1))


def parse(described: Mapping[str, Any]) -> Hierarchy:
    try:
        if (version := described.get("format", FORMAT)) != FORMAT:
            raise InvalidSolutionError(f"its format is {version!r}, and only {FORMAT} is known")
        hierarchy = _parse(described["attributes"], described["concepts"])
        for key, actual in (("cells", hierarchy.cells), ("structure", hierarchy.structure())):
            if described.get(key, actual) != actual:
                raise InvalidSolutionError(f"its tables give {key} {actual}, not {described[key]}")
    except InvalidSolutionError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InvalidSolutionError(f"a part is missing or malformed: {error!r}") from None
    return hierarchy


def _parse(attributes: list[Json], concepts: list[Json]) -> Hierarchy:
    variables = [_variable(entry) for entry in (*attributes, *concepts)]
    nodes = {variable.name: node for node, variable in enumerate(variables[:-1])}
    if not concepts or len(nodes) < len(variables) - 1:
        raise InvalidSolutionError("it needs a concept, and a name of its own for every node")
    parsed = []
    for node, entry in enumerate(concepts, len(attributes)):
        name, values = variables[node].name, variables[node].values
        inputs = tuple(nodes[source] for source in entry["inputs"])
        if any(source >= node for source in inputs):
            raise InvalidSolutionError(f"the concept {name!r} comes before one of its inputs")
        codes = {value: code for code, value in enumerate(values)}
        table = np.array([codes[value] for value in entry["table"]], np.int32)
        shape = [len(variables[source].values) for source in inputs]
        parsed.append(Concept(inputs, len(values), table.reshape(shape), name))
    usual = [a["values"].index(a["usual"]) if "usual" in a else 0 for a in attributes]
    return Hierarchy(tuple(variables[: len(usual)]), variables[-1], tuple(parsed), tuple(usual))


def _variable(entry: Json) -> Variable:
    values = tuple(entry["values"])
    if not values or len(set(values)) < len(values):
        raise InvalidSolutionError(f"{entry['name']!r} needs values, each listed once")
    return Variable(str(entry["name"]), values, bool(entry.get("ordered")))
