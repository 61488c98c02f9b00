"""Subgraphs that prove a lower bound on the colors, and can be checked without a solver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from gapless.core.data import Bools, Ints
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import Json
from gapless.problems.coloring.graph import ConflictGraph


class Layer(NamedTuple):
    """A step of Mycielski's construction: each of `vertices` has a shadow adjacent to `apex`.

    The inner graph keeps the edges v-w for which v's shadow is adjacent to w, and w's to v. It
    needs one color fewer: give each vertex that has the apex's color the color of its shadow.
    """

    apex: int
    vertices: Ints
    shadows: Ints

    def inner(self, adjacent: Bools) -> Bools:
        """The adjacency matrix of the inner graph, in which other vertices have no edges."""
        followed = np.zeros_like(adjacent)
        followed[self.vertices] = adjacent[self.shadows]
        return adjacent & followed & followed.T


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
        parts = [part for layer in self.layers for part in ([layer.apex], *layer[1:])]
        return np.unique(np.concatenate([self.vertices, *parts]))

    def renamed(self, rename: Callable[[Any], Any]) -> Self:
        """The same witness, after `rename` has mapped each of its lists of vertices."""
        layers = tuple(
            Layer(rename([apex])[0], rename(vertices), rename(shadows))
            for apex, vertices, shadows in self.layers
        )
        return type(self)(self.kind, rename(self.vertices), layers)

    def to_json(self) -> Json:
        layers = {"mycielski": [layer._asdict() for layer in self.layers]} if self.layers else {}
        return {self.kind: self.vertices, **layers}

    @classmethod
    def from_json(cls, described: Mapping[str, Any]) -> Self:
        try:
            layers = tuple(Layer(**layer) for layer in described.get("mycielski", ()))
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
                len(layer.shadows) == len(layer.vertices) > 0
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
