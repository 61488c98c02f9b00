"""Whether further merges can satisfy the constraints, by a depth-first search of limited length."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Axis, Core
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import ORDINAL

# A least cell count ties the two sides together, so several column partitions are tried.
_CELLS_PER_COLUMN_TRIAL = 200
# How long the search for a way to satisfy the constraints may be, for each merge.
MERGE_NODES = 20_000


def feasible_grouping(core: Core, nodes: int = 400_000) -> Grouping | None:
    """Groups that satisfy every constraint, if about this many nodes of search find any."""
    if core.contradictory:
        return None
    if len(core.p) < core.p.shape[1]:
        core = core.transposed()
    ordinal_measure = bool(core.traits & ORDINAL)
    least_col = np.array([max(core.min_col_share, core.rows.fewest * core.min_cell)])
    trials = nodes // _CELLS_PER_COLUMN_TRIAL if core.min_cell else 1
    partitions = _partitions(core.cols, core.cols.mass[:, None], least_col, ordinal_measure, nodes)
    for cols in islice(partitions, trials):
        cells = core.p @ (cols[:, None] == np.arange(cols.max() + 1))
        least = np.array([core.min_row_share, *[core.min_cell] * cells.shape[1]])
        loads = np.column_stack([core.rows.mass, cells])
        for rows in _partitions(core.rows, loads, least, ordinal_measure, nodes):
            return core.solution(rows, cols)
    return None


def _partitions(
    axis: Axis, loads: Floats, least: Floats, ordinal_measure: bool, nodes: int
) -> Iterator[Ints]:
    """Partitions in which every group's loads reach `least`."""
    atoms = len(loads)
    order = axis.placing_order()
    place = np.argsort(order)
    loads = np.ascontiguousarray(loads[order])
    axis = axis._replace(cannot_link=place[axis.cannot_link])
    rest = np.vstack([loads[::-1].cumsum(0)[::-1], np.zeros_like(least)])
    filled = np.zeros((axis.most, len(least)))
    saved = np.empty_like(loads)
    path = np.zeros((4, atoms + 1), dtype=np.int64)
    state = np.array([0, nodes + atoms * axis.fewest])
    openers = axis.ordinals if ordinal_measure else atoms
    while _advance(axis, openers, loads, rest, least, filled, saved, path, state):
        yield path[0, place]


@lean_kernel
def _advance(
    axis: Axis,
    openers: int,
    loads: Floats,
    rest: Floats,
    least: Floats,
    filled: Floats,
    saved: Floats,
    path: Ints,
    state: Ints,
) -> bool:
    """Move to the next feasible partition. `state` holds the depth and the nodes left.

    `saved` holds each atom's group as it was before, since subtracting would lose tiny loads.
    """
    group, tried, favorite, opened = path[0], path[1], path[2], path[3]
    atom = state[0]
    while atom >= 0 and state[1] > 0:
        state[1] -= 1
        used = opened[atom]
        first = max(used - 1, 0) if atom < axis.ordinals else 0
        last = used if used < axis.most and atom < openers else used - 1
        if tried[atom]:
            for load in range(len(least)):
                filled[group[atom], load] = saved[atom, load]
        else:
            favorite[atom] = _neediest(
                filled,
                least,
                first,
                used,
                last == used and used < axis.fewest,
                atom < axis.ordinals,
            )
        if tried[atom] > last - first:
            tried[atom] = 0
            atom -= 1
            continue
        chosen = first + (favorite[atom] - first + tried[atom]) % (last - first + 1)
        group[atom] = chosen
        tried[atom] += 1
        used = opened[atom + 1] = max(used, chosen + 1)
        viable = used + max(openers - atom - 1, 0) >= axis.fewest
        for load in range(len(least)):
            saved[atom, load] = filled[chosen, load]
            filled[chosen, load] += loads[atom, load]
            lacking = max(axis.fewest - used, 0) * least[load]
            for other in range(used if least[load] else 0):
                lacking += max(least[load] - filled[other, load], 0.0)
            viable &= lacking <= rest[atom + 1, load]
        for pair in range(len(axis.cannot_link)):
            a, b = axis.cannot_link[pair, 0], axis.cannot_link[pair, 1]
            viable &= max(a, b) != atom or group[a] != group[b]
        if viable and atom + 1 == len(loads):
            state[0] = atom
            return True
        atom += viable
    return False


@lean_kernel
def _neediest(
    filled: Floats, least: Floats, first: int, used: int, needs_more: bool, is_ordinal: bool
) -> int:
    """The group to try first. An ordinal side must fill a group before it opens the next."""
    neediest, most_lacking = first, 0.0
    for group in range(first, used):
        for load in range(len(least)):
            if least[load] - filled[group, load] > most_lacking:
                neediest, most_lacking = group, least[load] - filled[group, load]
    return used if needs_more and not (is_ordinal and most_lacking) else neediest
