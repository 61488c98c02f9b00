"""The shape of a hierarchy without its tables, and the distance between two shapes."""

import json
import re
from collections.abc import Sequence
from itertools import combinations
from typing import TypeAlias

from gapless.problems.data import find
from gapless.problems.errors import InputError
from gapless.problems.hierarchy.model import Hierarchy

Structure: TypeAlias = str | tuple["Structure", ...]

MAX_DEPTH = 200
_PLAIN_NAME = r'[^\s(),"]+'
_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|{_PLAIN_NAME}|[()"]')


def nested(hierarchy: Hierarchy) -> Structure:
    nodes: list[Structure] = [attribute.name for attribute in hierarchy.attributes]
    for concept in hierarchy.concepts:
        nodes.append(tuple(nodes[node] for node in concept.inputs))
    return nodes[-1]


def to_text(structure: Structure) -> str:
    if isinstance(structure, tuple):
        return f"({' '.join(map(to_text, structure))})"
    plain = re.fullmatch(_PLAIN_NAME, structure)
    return structure if plain else json.dumps(structure, ensure_ascii=False)


def from_text(text: str) -> Structure:
    """Read '(a (b c))'. Double quotes keep spaces and brackets inside a name."""
    open_concepts: list[list[Structure]] = [[]]
    try:
        for token in _TOKEN.findall(text):
            if token == "(" and len(open_concepts) < MAX_DEPTH:
                open_concepts.append([])
            elif token in ("(", ")"):
                inputs = tuple(open_concepts.pop())
                open_concepts[-1].append(inputs)
            else:
                open_concepts[-1].append(json.loads(token) if token[0] == '"' else token)
        (top,) = open_concepts
    except (IndexError, ValueError):
        raise InputError(f"the brackets or quotes of {text!r} do not match") from None
    return top[0] if len(top) == 1 and isinstance(top[0], tuple) else tuple(top)


def checked(text: str, names: Sequence[str]) -> str:
    """A typed structure with its attributes spelled as in `names`."""

    def spelled(node: Structure) -> Structure:
        if isinstance(node, tuple):
            return tuple(map(spelled, node))
        return names[find(node, names, "attribute")]

    return to_text(spelled(from_text(text)))


def distance(first: Hierarchy | str, second: Hierarchy | str) -> float:
    """An attribute that is used twice counts by its shortest path."""
    paths = [
        _paths(from_text(tree) if isinstance(tree, str) else nested(tree))
        for tree in (first, second)
    ]
    shared = sorted(paths[0].keys() & paths[1].keys())
    if len(shared) < 2:
        raise InputError("a distance needs two attributes that both hierarchies use")
    differences = [
        abs(_between(paths[0][a], paths[0][b]) - _between(paths[1][a], paths[1][b]))
        for a, b in combinations(shared, 2)
    ]
    return sum(differences) / len(differences)


def _paths(root: Structure) -> dict[str, list[frozenset[int]]]:
    """For each use of each attribute, the concepts above it."""
    paths: dict[str, list[frozenset[int]]] = {}
    waiting = [(root, frozenset[int]())]
    number = 0
    while waiting:
        node, above = waiting.pop()
        number += 1
        if isinstance(node, str):
            paths.setdefault(node, []).append(above)
        else:
            waiting += [(child, above | {number}) for child in node]
    return paths


def _between(first: list[frozenset[int]], second: list[frozenset[int]]) -> int:
    """The concepts above just one of two attributes, and the one where their paths meet."""
    return min(len(one ^ other) + 1 for one in first for other in second)
