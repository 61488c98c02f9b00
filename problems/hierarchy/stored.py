"""A hierarchy as JSON, in the user's labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gapless.problems.data import Variable
from gapless.problems.encoding import (
    MODEL_FORMAT,
    check_format,
    describe_variable,
    malformed_as_invalid,
    parse_variable,
)
from gapless.problems.errors import InvalidSolutionError
from gapless.problems.hierarchy.functions import known_functions
from gapless.problems.hierarchy.model import Concept, Hierarchy
from gapless.problems.problem import Json


def describe(hierarchy: Hierarchy) -> Json:
    """Tables are flat lists of labels, the last input varying fastest."""
    variables = hierarchy.variables
    nodes = [describe_variable(variable) for variable in variables]
    for node, code in enumerate(hierarchy.usual):
        nodes[node]["usual"] = variables[node].values[code]
    for node, concept in enumerate(hierarchy.concepts, len(hierarchy.attributes)):
        values = variables[node].values
        nodes[node] |= {
            "inputs": [variables[source].name for source in concept.inputs],
            "function": concept.function or None,
            "table": [values[code] for code in concept.table.ravel().tolist()],
        }
    return {
        "format": MODEL_FORMAT,
        **_summary(hierarchy),
        "attributes": nodes[: len(hierarchy.attributes)],
        "concepts": nodes[len(hierarchy.attributes) :],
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
    nodes = {variable.name: node for node, variable in enumerate(variables[:-1])}
    if not concepts or len(nodes) < len(variables) - 1:
        raise InvalidSolutionError("it needs a concept, and a name of its own for every node")
    parsed, unused = [], set[int]()
    for node, entry in enumerate(concepts, len(attributes)):
        output = variables[node]
        inputs = tuple(nodes[source] for source in entry["inputs"])
        for source in inputs:
            if source >= len(attributes) and source not in unused:
                raise InvalidSolutionError("a concept must come before the one table that reads it")
            unused.discard(source)
        unused.add(node)
        parsed.append(_concept(entry, inputs, [variables[source] for source in inputs], output))
    usual = [a["values"].index(a["usual"]) for a in attributes if "usual" in a]
    if 0 < len(usual) < len(attributes):
        raise InvalidSolutionError("only some attributes have a usual value")
    return Hierarchy(tuple(variables[: len(attributes)]), variables[-1], (*parsed,), (*usual,))


def _concept(
    entry: Json, inputs: tuple[int, ...], sources: list[Variable], output: Variable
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
