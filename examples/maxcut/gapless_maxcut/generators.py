"""Graphs with a good cut hidden in them."""

import random
from itertools import combinations

import networkx as nx


def planted_cut(
    vertices: int = 12, across: float = 0.5, within: float = 0.3, seed: int = 0
) -> nx.Graph:
    """An edge has the chance `across` between an odd and an even vertex, and else `within`."""
    chance, graph = random.Random(seed), nx.empty_graph(vertices)
    for u, v in combinations(range(vertices), 2):
        if chance.random() < (across if (u + v) % 2 else within):
            graph.add_edge(u, v)
    return graph
