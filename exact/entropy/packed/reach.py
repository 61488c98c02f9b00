"""The least that the nodes below, and around, a U-tree's node can score.

A score is a sum over nodes, so these follow from a dynamic program that may use a node again.
It is derived in docs/methods/entropy.md, under "U-trees on packed cells".
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.problems.entropy.patterns import TIE


class Reach(NamedTuple):
    """Lower bounds that hold for the trees of one size within a cutoff.

    `below[v, n]` is for v's subtree, if that has n nodes beside v. `around[v, n]` is for the rest
    of the tree, if that has n nodes.
    """

    below: Floats
    around: Floats


def shared_out(first: Floats, second: Floats) -> Floats:
    """`[..., n]` is the least `first[..., i] + second[..., n - i]`."""
    least = first[..., :1] + second
    for nodes in range(1, least.shape[-1]):
        sums = first[..., nodes, None] + second[..., :-nodes]
        np.minimum(least[..., nodes:], sums, out=least[..., nodes:])
    return least


def sibling_bounds(below: Floats, most: int) -> Floats:
    """`[r, c, n]` is the least for r distinct subtrees on roots from c on, with n more nodes."""
    least = np.full((most + 1, len(below) + 1, below.shape[1]), math.inf)
    least[0, :, 0] = 0
    for count in range(1, most + 1):
        beginning = shared_out(below, least[count - 1, 1:])
        least[count, :-1] = np.minimum.accumulate(beginning[::-1])[::-1]
    return least


def tightened(
    known: Reach, given: Floats, scanned: Mapping[int, Reach], widest: int, cutoff: float
) -> Reach:
    """Combine the bounds for each width of the branch that a node heads, or is a child in.

    `given[v, c]` is H(v | c), and `scanned` has the bounds for some wider branches.
    """
    size = known.below.shape[1]
    siblings = sibling_bounds(known.below, widest)[:, 0]
    wide = np.full((2, *known.below.shape), math.inf)
    for width in range(2, widest + 1):
        # A parent may cost nothing, but its children do.
        above = shared_out(siblings[width - 1], known.around.min(axis=0))
        least = np.array([siblings[width], above])[:, None, : size - width]
        if width in scanned:
            least = np.maximum(least, np.array(scanned[width])[:, :, width:])
        wide[:, :, width:] = np.minimum(wide[:, :, width:], least)
    below = _with_links(given, wide[0], known.below)
    around = _with_links(given.T, wide[1], known.around)
    fits = below + around[:, ::-1] <= cutoff + TIE
    return Reach(np.where(fits, below, math.inf), np.where(fits[:, ::-1], around, math.inf))


def _with_links(step: Floats, wide: Floats, known: Floats) -> Floats:
    """least[v, n] = min(wide[v, n], min over u of step[v, u] + least[u, n - 1]).

    A step from v to u is not followed by one back to v.
    """
    least, nodes = known.copy(), np.arange(len(known))
    avoiding = known[:, :1]
    for count in range(1, known.shape[1]):
        through = np.maximum(step + avoiding.T, known[:, count, None])
        otherwise, best = np.maximum(wide[:, count], known[:, count]), through.argmin(axis=1)
        least[:, count] = np.minimum(through[nodes, best], otherwise)
        # avoiding[u, v] is least[u, count] without the step from u to v.
        through[nodes, best] = math.inf
        avoiding = np.repeat(least[:, count, None], len(nodes), axis=1)
        avoiding[nodes, best] = np.minimum(through.min(axis=1), otherwise)
    return least
