"""A hierarchy as JSON, in the user's labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gapless.core.data import Variable
from gapless.core.encoding import (
    MODEL_FORMAT,
    check_format,
    describe_variable,
    malformed_as_invalid,
    parse_variable,
)
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import Json
from gapless.problems.hierarchy.functions import known_functions
from gapless.problems.hierarchy.model import Concept, Hierarchy, Node


def describe(hierarchy: Hierarchy) -> Json:
    """Tables are flat lists of labels, the last input varying fastest."""
    variables = hierarchy.variables
    nodes = {node: describe_variable(variable) for node, variable in variables.items()}
    for index, code in enumerate(hierarchy.usual):
        nodes[index]["usual"] = variables[index].values[code]
    for concept in hierarchy.concepts:
        values = variables[concept].values
        nodes[concept] |= {
            "inputs": [variables[source].name for source in concept.inputs],
            "function": concept.function or None,
            "table": [values[code] for code in concept.table.ravel().tolist()],
        }
    return {
        "format": MODEL_FORMAT,
        **_summary(hierarchy),
        "attributes": [nodes[index] for index in range(len(hierarchy.attributes))],
        "concepts": [nodes[concept] for concept in hierarchy.concepts],
    }


def parse(described: Mapping[str, Any]) -> Hierarchy:
    with malformed_as_invalid():
        check_format(described)
        hierarchy = _parse(described["attributes"], described["concepts"])
        for key, actual in _summary(hierarchy).items():
            if described.get(key, actual) != actual:
                raise InvalidSolutionError(f"its tables give {key} {actual}, not {described[key]}")
    return hierarchy


def _summary(hierarchy: Hierarchy) -> Json:
    return {
        "formula": hierarchy.formula(),
        "structure": hierarchy.structure(),
        "cells": hierarchy.cells,
    }


def _parse(attributes: list[Json], concepts: list[Json]) -> Hierarchy:
    variables = [parse_variable(entry) for entry in (*attributes, *concepts)]
    if not all(variable.values for variable in variables):
        raise InvalidSolutionError("every node needs values")
    places = {variable.name: place for place, variable in enumerate(variables[:-1])}
    if not concepts or len(places) < len(variables) - 1:
        raise InvalidSolutionError("it needs a concept, and a name of its own for every node")
    unread: dict[int, Concept] = {}
    for place, entry in enumerate(concepts, len(attributes)):
        sources = [places[name] for name in entry["inputs"]]
        if any(source >= len(attributes) and source not in unread for source in sources):
            raise InvalidSolutionError("a concept must come before the one table that reads it")
        if len(set(sources)) < len(sources):
            raise InvalidSolutionError("a concept's inputs must differ")
        inputs = tuple(unread.pop(source, source) for source in sources)
        unread[place] = _concept(entry, inputs, [variables[s] for s in sources], variables[place])
    *strays, root = unread.values()
    if strays:
        raise InvalidSolutionError("a concept must lead to the root")
    usual = [a["values"].index(a["usual"]) for a in attributes if "usual" in a]
    if 0 < len(usual) < len(attributes):
        raise InvalidSolutionError("only some attributes have a usual value")
    return Hierarchy(tuple(variables[: len(attributes)]), variables[-1], root, (*usual,))


def _concept(
    entry: Json, inputs: tuple[Node, ...], sources: list[Variable], output: Variable
) -> Concept:
    codes = {value: code for code, value in enumerate(output.values)}
    table = np.array([codes[value] for value in entry["table"]], np.int32)
    table = table.reshape([len(source.values) for source in sources])
    function = entry.get("function") or ""
    if function and not any(
        known.name == function and known.renaming(table) is not None
        for known in known_functions(sources)
    ):
        raise InvalidSolutionError(f"the table of {output.name!r} is not {function}")
    values = output.values if function else ()
    return Concept(inputs, len(codes), table, output.name, function, values)
