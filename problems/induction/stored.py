"""An Arbogodai tree as JSON, in the user's labels. The root also says how to read new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gapless.core.data import Floats, Variable
from gapless.core.encoding import (
    MODEL_FORMAT,
    check_format,
    describe_variable,
    malformed_as_invalid,
    parse_variable,
)
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import Json
from gapless.problems.induction.tables import Predictor
from gapless.problems.induction.tree import Branching, Node


def describe_tree(predictors: Sequence[Predictor], target: Variable, root: Node) -> Json:
    used = set(root.used)
    attributes = [
        _describe_predictor(predictor) if index in used else {"name": predictor.variable.name}
        for index, predictor in enumerate(predictors)
    ]
    head = {"format": MODEL_FORMAT, "target": describe_variable(target), "attributes": attributes}
    return head | describe_node(root, target)


def describe_node(node: Node, target: Variable, parent: Node | None = None) -> Json:
    labels = target.values
    conclusion = [labels[code] for code in node.conclusion(parent)]
    described: Json = {
        "counts": [[labels[code], node.counts[code].item()] for code in node.counts.nonzero()[0]],
        "class": conclusion[0],
        "classes": conclusion,
        **(node.branching.described if node.branching else {}),
    }
    if node.children:
        described["children"] = [describe_node(child, target, node) for child in node.children]
    return described


def parse_tree(described: Mapping[str, Any]) -> tuple[list[Predictor], Variable, Node]:
    """A tree from its description alone, without the records that it was grown on."""
    with malformed_as_invalid():
        check_format(described)
        if "attributes" not in described:
            raise InvalidSolutionError("a tree of format 1 cannot read new rows; run induce again")
        predictors = [_parse_predictor(entry) for entry in described["attributes"]]
        target = parse_variable(described["target"])
        return predictors, target, _parse_node(described, None, predictors, target)


def _describe_predictor(predictor: Predictor) -> Json:
    """A numeric predictor needs no values, as its splits hold their cuts."""
    variable = predictor.variable
    if predictor.numeric:
        return {"name": variable.name, "notation": variable.encoding.notation or "point"}
    return describe_variable(replace(variable, ordered=predictor.on_scale))


def _parse_predictor(entry: Mapping[str, Any]) -> Predictor:
    variable = parse_variable({"values": (), **entry})
    numeric = "notation" in entry and "values" not in entry
    return Predictor(variable, on_scale=numeric or variable.ordered, numeric=numeric)


def _parse_node(
    described: Mapping[str, Any], parent: Node | None, predictors: list[Predictor], target: Variable
) -> Node:
    node = Node(_counts(described, target))
    if children := described.get("children"):
        index = [each.variable.name for each in predictors].index(described["predictor"])
        if len(children) != len(described["rows"]):
            raise InvalidSolutionError("a split needs one child for each group")
        split = {
            key: value
            for key, value in described.items()
            if key in ("predictor", "rows", "cols", "cuts", "sign")
        }
        sizes = np.array([_counts(child, target).sum() for child in children])
        node.branching = Branching.of(index, predictors[index], target, split, sizes)
        node.children = [_parse_node(child, node, predictors, target) for child in children]
    if described["class"] != target.values[node.conclusion(parent)[0]]:
        raise InvalidSolutionError("a node's class must be the commonest in its counts")
    return node


def _counts(described: Mapping[str, Any], target: Variable) -> Floats:
    counts = np.zeros(len(target.values))
    for label, count in described["counts"]:
        counts[target.codes_by_label[label]] = count
    if not (counts.min() >= 0 and 0 < counts.sum() < np.inf):
        raise InvalidSolutionError("a node needs cases")
    return counts
