"""The shape of a hierarchy as text, such as '(a (b c))', and the distance between two shapes."""

import json
import re
from collections.abc import Sequence
from itertools import combinations

from gapless.core.data import find
from gapless.core.errors import InputError

_PLAIN_NAME = r'[^\s(),"]+'
_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|{_PLAIN_NAME}|[()"]')

# For each use of each attribute, the concepts above it.
_Ancestors = dict[str, list[frozenset[int]]]


def quoted(name: str) -> str:
    """Double quotes keep spaces and brackets inside a name."""
    return name if re.fullmatch(_PLAIN_NAME, name) else json.dumps(name, ensure_ascii=False)


def checked(text: str, names: Sequence[str]) -> str:
    """A typed structure with its attributes spelled as in `names`."""
    _ancestors(text)
    return " ".join(
        token if token in "()" else quoted(names[find(_name(token), names, "attribute")])
        for token in _TOKEN.findall(text)
    )


def distance(first: str, second: str) -> float:
    one, other = _ancestors(first), _ancestors(second)
    shared = sorted(one.keys() & other.keys())
    if len(shared) < 2:
        raise InputError("a distance needs two attributes that both hierarchies use")
    differences = [
        abs(_between(one, a, b) - _between(other, a, b)) for a, b in combinations(shared, 2)
    ]
    return sum(differences) / len(differences)


def _between(ancestors: _Ancestors, a: str, b: str) -> int:
    """The concepts above just one of two attributes, and the one where their paths meet.

    An attribute that is used twice counts by its shortest path.
    """
    return min(len(one ^ other) + 1 for one in ancestors[a] for other in ancestors[b])


def _ancestors(text: str) -> _Ancestors:
    ancestors: _Ancestors = {}
    open_concepts: list[int] = []
    mismatch = InputError(f"the brackets or quotes of {text!r} do not match")
    try:
        for place, token in enumerate(_TOKEN.findall(text)):
            if token == "(":
                open_concepts.append(place)
            elif token == ")":
                open_concepts.pop()
            else:
                ancestors.setdefault(_name(token), []).append(frozenset(open_concepts))
    except (IndexError, ValueError):
        raise mismatch from None
    if open_concepts:
        raise mismatch
    return ancestors


def _name(token: str) -> str:
    return str(json.loads(token)) if token.startswith('"') else token
