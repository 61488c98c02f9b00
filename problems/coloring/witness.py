"""Subgraphs that prove a lower bound on the colors, and can be checked without a solver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from gapless.core.data import Bools, Ints
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import Json
from gapless.problems.coloring.graph import ConflictGraph


class Layer(NamedTuple):
    """A step of Mycielski's construction: each of `vertices` has a shadow adjacent to `apex`.

    The generalized construction has more levels of copies `between` the vertices and their shadows.
    The inner graph keeps the edges v-w for which each copy of v is adjacent to w's copy on the next
    level, and the other way round. docs/methods/coloring.md says why that is worth a color.
    """

    apex: int
    vertices: Ints
    shadows: Ints
    between: tuple[Ints, ...] = ()

    @property
    def levels(self) -> tuple[Ints, ...]:
        return self.vertices, *self.between, self.shadows

    def inner(self, adjacent: Bools) -> Bools:
        """The adjacency matrix of the inner graph, in which other vertices have no edges."""
        # A vertex that is listed twice has the copies of its first place.
        vertices, places = np.unique(self.vertices, return_index=True)
        kept = adjacent[vertices].take(vertices, axis=1)
        for lower, upper in pairwise(self.levels):
            followed = adjacent[upper[places]].take(lower[places], axis=1)
            kept &= followed & followed.T
        inner = np.zeros_like(adjacent)
        inner[np.ix_(vertices, vertices)] = kept
        return inner

    def to_json(self) -> Json:
        plain = {"apex": self.apex, "vertices": self.vertices, "shadows": self.shadows}
        return plain | ({"between": list(self.between)} if self.between else {})


@dataclass(frozen=True)
class Witness:
    """A clique or an odd cycle, inside any number of Mycielski layers, the outermost first."""

    kind: Literal["clique", "odd_cycle"]
    vertices: Ints
    layers: tuple[Layer, ...] = ()

    @property
    def bound(self) -> int:
        return (len(self.vertices) if self.kind == "clique" else 3) + len(self.layers)

    def __str__(self) -> str:
        shape = "a clique" if self.kind == "clique" else "an odd cycle"
        return "a Mycielski subgraph" if self.layers else f"{shape} of {len(self.vertices):,}"

    def involved(self) -> Ints:
        parts = [part for layer in self.layers for part in ([layer.apex], *layer.levels)]
        return np.unique(np.concatenate([self.vertices, *parts]))

    def renamed(self, rename: Callable[[Any], Any]) -> Self:
        """The same witness, after `rename` has mapped each of its lists of vertices."""
        layers = tuple(
            Layer(rename([apex])[0], rename(vertices), rename(shadows), (*map(rename, between),))
            for apex, vertices, shadows, between in self.layers
        )
        return type(self)(self.kind, rename(self.vertices), layers)

    def to_json(self) -> Json:
        layers = {"mycielski": [layer.to_json() for layer in self.layers]} if self.layers else {}
        return {self.kind: self.vertices, **layers}

    @classmethod
    def from_json(cls, described: Mapping[str, Any]) -> Self:
        try:
            layers = tuple(
                Layer(**{**layer, "between": tuple(layer.get("between", ()))})
                for layer in described.get("mycielski", ())
            )
            if "clique" in described:
                return cls("clique", described["clique"], layers)
            return cls("odd_cycle", described["odd_cycle"], layers)
        except (KeyError, TypeError, AttributeError):
            raise InvalidSolutionError("the witness is not in a known form") from None

    def check(self, graph: ConflictGraph) -> None:
        """Raise `InvalidSolutionError` unless the graph holds this witness."""
        for layer in self.layers:
            adjacent = graph.dense()
            if not (
                all(len(level) == len(layer.vertices) > 0 for level in layer.levels)
                and adjacent[layer.apex, layer.shadows].all()
            ):
                raise InvalidSolutionError("a vertex of the witness has no shadow beside its apex")
            graph = ConflictGraph.from_dense(layer.inner(adjacent))
        size = len(self.vertices)
        if self.kind == "clique":
            # Inside a layer, a lone vertex could be one that the layer left out.
            holds = len(set(self.vertices.tolist())) == size and (size > 1 or not self.layers)
            holds = holds and len(graph.induced(self.vertices).neighbors) == size * (size - 1)
        else:
            steps = zip(self.vertices, np.roll(self.vertices, 1), strict=True)
            holds = size % 2 == 1 and all(other in graph.adjacent(one) for one, other in steps)
        if not holds:
            raise InvalidSolutionError(f"the witness is not {self}")
