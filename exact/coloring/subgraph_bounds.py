"""Lower bounds from subgraphs, which come with a witness: cliques, odd cycles, Mycielskians."""

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools
from gapless.exact.coloring.bracket import MAX_DENSE_ORDER, Bracket
from gapless.exact.coloring.clique_search import CliqueSearch
from gapless.exact.coloring.reductions import Forest
from gapless.exact.turns import MILLISECOND, Work
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.witness import Layer, Witness

_MAX_MYCIELSKI_ORDER = 2000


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


def largest_clique(bracket: Bracket, budget: Budget) -> Work:
    if bracket.graph.order > MAX_DENSE_ORDER:
        return
    yield 2 * bracket.graph.order**2
    search = CliqueSearch(bracket.graph.dense(), len(bracket.clique) + 1, rising=True)
    spent = 0
    while not search.finished:
        sizes, members, steps = search.advance(MILLISECOND, budget.flag)
        if len(sizes):
            bracket.clique = np.sort(members[-sizes[-1] :]).astype(np.int64)
            bracket.prove_by(Witness("clique", bracket.clique))
        spent += steps
        # A search that has run for long is unlikely to end soon.
        yield steps * (1 + spent // (500 * MILLISECOND))


def mycielski(bracket: Bracket) -> Work:
    """Peel Mycielski layers off the graph, greedily, and look for a plain witness in each."""
    order = bracket.graph.order
    if order > _MAX_MYCIELSKI_ORDER:
        return
    cost = MILLISECOND + order**3 // 20
    yield cost
    adjacent = bracket.graph.dense()
    layers: tuple[Layer, ...] = ()
    while adjacent.any():
        options = [_layer(adjacent, apex) for apex in _likely_apexes(adjacent)]
        inner = [ConflictGraph.from_dense(option.inner(adjacent)) for option in options]
        bases = [plain_witness(graph, Witness("clique", greedy_clique(graph))) for graph in inner]
        best = max(range(len(options)), key=lambda i: (bases[i].bound, len(inner[i].neighbors)))
        # True layers keep the cliques whole.
        if bases[best].bound < max(2, len(bracket.clique) - 1):
            return
        adjacent, layers = inner[best].dense(), (*layers, options[best])
        bracket.prove_by(Witness(bases[best].kind, bases[best].vertices, layers))
        yield cost


def _likely_apexes(adjacent: Bools) -> set[int]:
    """The vertices of highest degree, outright and for the triangles that they are in."""
    edges = adjacent.astype(np.float32)
    degrees, triangles = edges.sum(axis=1), (edges @ edges * edges).sum(axis=1)
    return {int(degrees.argmax()), int((degrees / (1 + triangles)).argmax())}


def _layer(adjacent: Bools, apex: int) -> Layer:
    """A neighbor of the apex is its own shadow. Other vertices take the most similar neighbor."""
    near = np.flatnonzero(adjacent[apex])
    far = np.setdiff1d(np.flatnonzero(adjacent.any(axis=1)), [apex, *near])
    edges = adjacent[far].astype(np.float32)
    shadows = near[(edges[:, far] @ edges[:, near]).argmax(axis=1)]
    return Layer(apex, np.concatenate([near, far]), np.concatenate([near, shadows]))
