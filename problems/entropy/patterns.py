"""Sets, D-trees and U-trees of attributes: their scores and their descriptions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import Json

Kind: TypeAlias = Literal["set", "d-tree", "u-tree"]

# Scores this close are a tie. It is above their rounding errors and far below the tolerance.
TIE = 1e-12


class Pattern(NamedTuple):
    """Attributes by index. A tree also has `parents`, and a set has none.

    `parents[i]` is the position in `nodes` of the neighbor of `nodes[i]` toward the root. The
    root comes first, with -1, and every other node after its parent.
    """

    nodes: tuple[int, ...]
    parents: tuple[int, ...] = ()

    def children(self) -> list[list[int]]:
        """For each node, the positions of its children."""
        below: list[list[int]] = [[] for _ in self.nodes]
        for child, parent in enumerate(self.parents[1:], start=1):
            below[parent].append(child)
        return below

    def links(self) -> list[tuple[int, int]]:
        """Each edge as the attributes (parent, child)."""
        pairs = zip(self.parents[1:], self.nodes[1:], strict=False)
        return [(self.nodes[parent], child) for parent, child in pairs]

    def identity(self, kind: Kind) -> tuple[Any, ...]:
        """Equal for patterns that are counted as one, and fit to be sorted."""
        links = [tuple(sorted(link)) if kind == "d-tree" else link for link in self.links()]
        return tuple(sorted(self.nodes)), tuple(sorted(links))


def tree_of(root: int, links: Iterable[tuple[int, int]]) -> Pattern:
    """The tree that (parent, child) pairs reach from `root`. Each child must occur only once."""
    children: dict[int, list[int]] = {}
    for parent, child in sorted(links):
        children.setdefault(parent, []).append(child)
    nodes, parents = [root], [-1]
    for position, node in enumerate(nodes):
        nodes += children.get(node, [])
        parents += [position] * (len(nodes) - len(parents))
    return Pattern(tuple(nodes), tuple(parents))


def check(pattern: Pattern, kind: Kind, attributes: int) -> None:
    nodes, parents = pattern
    if not nodes or len(set(nodes)) < len(nodes):
        raise InvalidSolutionError("a pattern needs one attribute or more, each only once")
    if not all(0 <= node < attributes for node in nodes):
        raise InvalidSolutionError(f"attributes are numbered from 0 to {attributes - 1}")
    if len(parents) != (0 if kind == "set" else len(nodes)):
        raise InvalidSolutionError("a tree has a parent for each node, and a set has none")
    if not all(min(0, place - 1) <= parent < place for place, parent in enumerate(parents)):
        raise InvalidSolutionError("the root must come first, and each node after its parent")


def node_costs(
    pattern: Pattern, kind: Kind, entropy: Callable[[Sequence[int]], float]
) -> list[float]:
    """Each node's entropy given the nodes that point to it. A tree's score is their sum."""
    nodes, children = pattern.nodes, pattern.children()
    costs = []
    for position, parent in enumerate(pattern.parents):
        sources = children[position] if kind == "u-tree" else [parent] * (parent >= 0)
        given = [nodes[source] for source in sources]
        costs.append(max(0.0, entropy([*given, nodes[position]]) - entropy(given)))
    return costs


def score_of(pattern: Pattern, kind: Kind, entropy: Callable[[Sequence[int]], float]) -> float:
    return entropy(pattern.nodes) if kind == "set" else sum(node_costs(pattern, kind, entropy))


def described(
    pattern: Pattern, kind: Kind, names: Sequence[str], score: float, saved: float
) -> Json:
    """Edges run as the arrows do: away from a D-tree's root, and toward a U-tree's."""
    nodes = sorted(pattern.nodes) if kind == "set" else pattern.nodes
    description: Json = {"attributes": [names[node] for node in nodes]}
    if kind != "set":
        step = 1 if kind == "d-tree" else -1
        description["root"] = names[nodes[0]]
        description["edges"] = [[names[end] for end in link[::step]] for link in pattern.links()]
    return description | {"score": score, "saved": saved}


def parsed(description: Mapping[str, Any], kind: Kind, names: Sequence[str]) -> Pattern:
    """The inverse of `described`, but for the scores."""
    index = {name: attribute for attribute, name in enumerate(names)}
    try:
        nodes = tuple(index[str(name)] for name in description["attributes"])
        if kind == "set":
            return Pattern(nodes)
        root = index[str(description["root"])]
        arrows = [(index[str(tail)], index[str(head)]) for tail, head in description["edges"]]
    except KeyError as error:
        raise InvalidSolutionError(f"there is no attribute or field {error}") from None
    except (TypeError, ValueError):
        raise InvalidSolutionError("attributes must be a list, and edges a list of pairs") from None
    links = arrows if kind == "d-tree" else [(head, tail) for tail, head in arrows]
    linked = [root, *(child for _, child in links)]
    if len(set(linked)) == len(linked):
        tree = tree_of(root, links)
        if sorted(tree.nodes) == sorted(linked) == sorted(nodes):
            return tree
    raise InvalidSolutionError(f"the edges do not make a {kind} of the attributes")
