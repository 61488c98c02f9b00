"""Lower bounds from subgraphs, which come with a witness: cliques, odd cycles, Mycielskians."""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Bools
from gapless.exact.coloring.bracket import MAX_DENSE_ORDER, Bracket
from gapless.exact.coloring.clique_search import Bitsets, CliqueSearch, Piece
from gapless.exact.coloring.reductions import Forest
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.witness import Layer, Witness
from gapless.search.tasks import MILLISECOND, Expansion

_MAX_MYCIELSKI_ORDER = 2000
# Each level of a layer takes a product of matrices, and long paths would make hundreds.
_MOST_LEVELS = 16
# A clique search that has run for long is unlikely to end soon. So its effort counts once more for
# each such period.
_CLIQUE_PATIENCE = 500 * MILLISECOND
# A clique that does not raise the bound still fixes colors for SAT. That is no help if it leaves
# more than about this many free.
_MOST_FREE_COLORS = 5


def plain_witness(graph: ConflictGraph, clique: Witness) -> Witness:
    """The clique, or an odd cycle if there is one and it proves more."""
    if clique.bound != 2:
        return clique
    _, parent, depth = Forest.of(graph)
    tails = graph.tails()
    level = np.flatnonzero(depth[tails] == depth[graph.neighbors])
    if not len(level):
        return clique
    one, other = [tails[level[0]]], [graph.neighbors[level[0]]]
    while one[-1] != other[-1]:
        one.append(parent[one[-1]])
        other.append(parent[other[-1]])
    return Witness("odd_cycle", np.array(one + other[-2::-1], np.int64))


class LargestClique(NamedTuple):
    piece: Piece | None = None

    def expand(self, bracket: Bracket) -> Expansion:
        if bracket.graph.order > MAX_DENSE_ORDER:
            return
        turn, size = bracket.turn, len(bracket.clique)
        if bracket.lower > size + _MOST_FREE_COLORS:
            size = bracket.lower
        graph = bracket.table("bitsets", lambda: Bitsets.of(bracket.graph.dense()))
        search = CliqueSearch(graph, size + 1, rising=True, piece=self.piece)
        clique, steps = search.largest(turn.effort, turn.budget.flag)
        if len(clique):
            bracket.learn("clique", clique)
            bracket.prove_by(Witness("clique", clique))
        turn.spend(steps, weight=1 + bracket.tally("clique effort", steps) // _CLIQUE_PATIENCE)
        yield from (bracket.task(LargestClique(piece)) for piece in search.pieces())


class Mycielski(NamedTuple):
    """Peel one more Mycielski layer off the graph, greedily, and look for a plain witness in it."""

    layers: tuple[Layer, ...] = ()

    @staticmethod
    def layer_cost(order: int) -> int:
        return MILLISECOND // 2 + order**3 // 20

    def expand(self, bracket: Bracket) -> Expansion:
        if bracket.graph.order > _MAX_MYCIELSKI_ORDER:
            return
        bracket.turn.spend(self.layer_cost(bracket.graph.order))
        adjacent = bracket.graph.dense()
        for layer in self.layers:
            adjacent = layer.inner(adjacent)
        if not adjacent.any():
            return
        options = [_layer(adjacent, apex) for apex in _likely_apexes(adjacent)]
        inner = [ConflictGraph.from_dense(option.inner(adjacent)) for option in options]
        bases = [plain_witness(graph, Witness("clique", greedy_clique(graph))) for graph in inner]
        best = max(range(len(options)), key=lambda i: (bases[i].bound, len(inner[i].neighbors)))
        # True layers keep the cliques whole.
        if bases[best].bound >= max(2, len(bracket.clique) - 1):
            layers = (*self.layers, options[best])
            bracket.prove_by(Witness(bases[best].kind, bases[best].vertices, layers))
            yield bracket.task(Mycielski(layers))


def _likely_apexes(adjacent: Bools) -> set[int]:
    """The vertices of highest degree, outright and for the triangles that they are in."""
    edges = adjacent.astype(np.float32)
    degrees, triangles = edges.sum(axis=1), (edges @ edges * edges).sum(axis=1)
    return {int(degrees.argmax()), int((degrees / (1 + triangles)).argmax())}


def _layer(adjacent: Bools, apex: int) -> Layer:
    """A layer with a level for each ring around the apex, up to the first that has an edge inside.

    A vertex that is close enough to the apex is its own copy. Others take the vertex of the ring
    that is adjacent to the most of their neighbors' copies on the level before.
    """
    vertices = np.flatnonzero(adjacent.any(axis=1))
    vertices = vertices[vertices != apex]
    distances = np.where(adjacent[apex], 1, len(adjacent))
    distances[apex], rings = 0, [np.flatnonzero(adjacent[apex])]
    while len(rings) < _MOST_LEVELS:
        ring = np.flatnonzero(adjacent[rings[-1]].any(axis=0) & (distances > len(rings)))
        if not len(ring) or adjacent[ring][:, ring].any():
            break
        rings.append(ring)
        distances[ring] = len(rings)
    is_far = distances[vertices] > len(rings)
    edges, levels = adjacent[vertices][:, vertices[is_far]].astype(np.float32), [vertices]
    for distance, ring in reversed(list(enumerate(rings, 1))):
        level = levels[-1].copy()
        moves = distances[level] > distance
        followed = edges[moves] @ adjacent[level[is_far]][:, ring].astype(np.float32)
        level[moves] = ring[followed.argmax(axis=1)]
        levels.append(level)
    return Layer(apex, vertices, levels[-1], tuple(levels[1:-1]))
