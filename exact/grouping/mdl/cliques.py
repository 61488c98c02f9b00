"""The pairs of atoms that must stay apart, as cliques."""

from itertools import combinations

import numpy as np

from gapless.heuristics.grouping.shared.atoms import Axis


def cliques(axis: Axis) -> list[list[int]]:
    """Sets of atoms of which no two share a group. They cover all pairs that must stay apart."""
    pairs = {tuple(pair) for pair in np.sort(axis.cannot_link).tolist()}
    atoms, found = np.unique(axis.cannot_link).tolist(), list[list[int]]()
    uncovered = set(pairs)
    while uncovered:
        clique = list(min(uncovered))
        for atom in atoms:
            if all((min(atom, each), max(atom, each)) in pairs for each in clique):
                clique.append(atom)
        uncovered -= set(combinations(sorted(clique), 2))
        found.append(clique)
    return found
