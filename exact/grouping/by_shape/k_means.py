"""The best row groups for fixed column groups, by branch and bound on the gain that is lost.

This is weighted k-means, or its relative for mutual information, under the user's constraints.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.splitting import pieces
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import CANCELLATION, block_gain
from gapless.problems.grouping.traits import OVER_LN_2, Traits

# A search that is pruned at all seldom gets past so many rows, so only their order matters.
_MOST_PICKS = 32


class Clustering(NamedTuple):
    """A search that can pause. Each of `points`, `rest`, `sums` and `saved` holds lines: the
    cells, then the mass, then the gain.

    At depth d, row `order[d]` goes to `group[d]`, whose line before that is `saved[d]`; `rest[d]`
    adds up the rows from d on. `kept[d]` is the gain with the first d rows placed in `opened[d]`
    groups and the others unmerged. `by_rate` lists the depths by the first cell's part of the mass.
    `depth` is -1 between searches, and the groups before the depth `fixed` stay as they are.
    """

    points: Floats
    rest: Floats
    sums: Floats
    saved: Floats
    least: Floats
    col_mass: Floats
    kept: Floats
    keys: Floats
    order: Ints
    place: Ints
    group: Ints
    opened: Ints
    by_rate: Ints
    depth: Ints
    fixed: int


def clustering_for(core: Core, width: int, fixed: int = 0) -> Clustering:
    size = len(core.p) + 1
    points, rest, sums, saved = np.zeros((4, size, width + 2))
    order, place, group, opened, by_rate = np.zeros((5, size), dtype=np.int64)
    least = np.array([*[core.min_cell] * width, core.min_row_share])
    col_mass, kept, depth = np.empty(width), np.empty(size), np.array([-1])
    return Clustering(
        points,
        rest,
        sums,
        saved,
        least,
        col_mass,
        kept,
        np.empty(size),
        order,
        place,
        group,
        opened,
        by_rate,
        depth,
        fixed,
    )


def paths_left(search: Clustering, groups: int, most: int) -> list[tuple[Ints, int]]:
    """Divide what is left of a search into at most so many pieces: their paths and `fixed`."""
    if search.depth[0] < 0:
        return []
    path = search.group[: search.depth[0] + 1].copy()
    has_siblings = path < np.minimum(search.opened[: len(path)], groups - 1)
    return [(path[:end], fixed) for end, fixed in pieces(has_siblings, search.fixed, most)]


@lean_kernel
def start_clustering(
    core: Core, search: Clustering, cells: Floats, col_mass: Floats, heavy_first: bool
) -> int:
    """Start a search, and return the effort.

    Rows are placed by falling gain: the outliers settle the groups, and the losses come early.
    Mutual information has no other bound here, so it takes more care over the order.
    If `heavy_first`, a row's part of the cases counts as much as its part of the gain.
    """
    atoms, width = len(cells), len(col_mass)
    points, order, gains = search.points, search.order, search.kept
    total = 0.0
    for i in range(atoms):
        gains[i] = 0.0
        for col in range(width):
            search.col_mass[col] = col_mass[col]
            gains[i] += block_gain(
                core.traits, False, cells[i, col], core.rows.mass[i], col_mass[col]
            )
        total += gains[i]
    for i in range(atoms):
        search.keys[i] = gains[i] + heavy_first * total * core.rows.mass[i]
        _insert(order, search.keys, i)
    effort = atoms * atoms // 2
    if core.traits & OVER_LN_2:
        effort += _farthest_first(search, cells, core.rows.mass)
    for depth in range(atoms - 1, -1, -1):
        i = order[depth]
        search.place[i] = depth
        for col in range(width):
            points[depth, col] = cells[i, col]
        points[depth, width], points[depth, width + 1] = core.rows.mass[i], gains[i]
        for at in range(width + 2):
            search.rest[depth, at] = search.rest[depth + 1, at] + points[depth, at]
            search.sums[depth, at] = 0.0
    for depth in range(atoms if width == 2 else 0):
        search.keys[depth] = points[depth, 0] / points[depth, 2]
        _insert(search.by_rate, search.keys, depth)
    search.kept[0], search.group[0], search.depth[0] = total * (1 + CANCELLATION), -1, 0
    return effort


@lean_kernel
def _farthest_first(search: Clustering, cells: Floats, mass: Floats) -> int:
    """Reorder the rows, so that each is the one that loses most by joining any before it.

    Ward's distance between the roots of the profiles stands for that loss. Returns the effort.
    """
    (atoms, width), order, nearest, roots = cells.shape, search.order, search.keys, search.saved
    for i in range(atoms):
        nearest[i] = np.inf
        for col in range(width):
            roots[i, col] = math.sqrt(cells[i, col] / mass[i])
    picks = min(atoms, _MOST_PICKS)
    for depth in range(1, picks):
        last, farthest, most = order[depth - 1], depth, -1.0
        for later in range(depth, atoms):
            i, distance = order[later], 0.0
            for col in range(width):
                distance += (roots[i, col] - roots[last, col]) ** 2
            nearest[i] = min(nearest[i], distance * mass[i] * mass[last] / (mass[i] + mass[last]))
            if nearest[i] > most:
                farthest, most = later, nearest[i]
        order[depth], order[farthest] = order[farthest], order[depth]
    return int(picks * atoms * width)


@lean_kernel
def follow_path(traits: Traits, search: Clustering, path: Ints) -> None:
    """Go down a path of a search that is just started, so as to go on after it."""
    for depth in range(len(path)):
        search.group[depth] = path[depth]
        if path[depth] >= 0:
            _place(traits, search, depth, path[depth])
    search.depth[0] = len(path) - 1


@lean_kernel
def _place(traits: Traits, search: Clustering, depth: int, group: int) -> None:
    sums, col_mass, width = search.sums, search.col_mass, len(search.col_mass)
    for at in range(width + 2):
        search.saved[depth, at] = sums[group, at]
        sums[group, at] += search.points[depth, at]
    gain = 0.0
    for col in range(width):
        gain += block_gain(traits, False, sums[group, col], sums[group, width], col_mass[col])
    search.kept[depth + 1] = search.kept[depth] + (gain - sums[group, width + 1])
    sums[group, width + 1] = gain
    search.opened[depth + 1] = max(search.opened[depth], group + 1)


@lean_kernel
def _insert(order: Ints, keys: Floats, item: int) -> None:
    """Add the next item to an order of falling keys."""
    at = item
    while at > 0 and keys[order[at - 1]] < keys[item]:
        order[at] = order[at - 1]
        at -= 1
    order[at] = item


@lean_kernel
def _two_by_two_bound(core: Core, search: Clustering, placed: int) -> float:
    """The most gain of a 2x2 table with the least share, if the other rows could be divided.

    The first group then takes them by rate, from either end. The gain is convex, so it peaks where
    a row is used up or where the group's share meets a limit.
    """
    atoms, col_mass, best = len(core.p), search.col_mass, -np.inf
    least = max(core.min_row_share, 2 * core.min_cell)
    for rising in range(2):
        cell, mass = search.sums[0, 0], search.sums[0, 2]
        for rank in range(atoms):
            depth = search.by_rate[atoms - 1 - rank if rising else rank]
            if depth < placed:
                continue
            more, more_mass = search.points[depth, 0], search.points[depth, 2]
            low, high = max(mass, least), min(mass + more_mass, 1 - least)
            for end in range(2 if low <= high else 0):
                share = high if end else low
                inside = cell + more * (share - mass) / more_mass
                gain = 0.0
                for side in range(2):
                    first, row = (col_mass[0] - inside, 1 - share) if side else (inside, share)
                    gain += block_gain(core.traits, False, first, row, col_mass[0])
                    gain += block_gain(core.traits, False, row - first, row, col_mass[1])
                best = max(best, gain)
            cell, mass = cell + more, mass + more_mass
    return best


@lean_kernel
def next_clustering(
    core: Core, search: Clustering, gain_cutoffs: Floats, fewest: int, limit: int
) -> tuple[int, int]:
    """Move to the next grouping into k >= `fewest` groups whose gain exceeds `gain_cutoffs[k]`.

    Returns k, or 0 at a pause and at the end, and the effort. Placing a row never raises the
    gain and `gain_cutoffs` never falls, so `kept` bounds all that lies below a node.
    """
    sums, saved, least = search.sums, search.saved, search.least
    group, opened, kept, cannot_link = (
        search.group,
        search.opened,
        search.kept,
        core.rows.cannot_link,
    )
    col_mass, place, rest = search.col_mass, search.place, search.rest
    atoms, width, most = len(core.p), len(col_mass), len(gain_cutoffs) - 1
    constrained = core.min_row_share > 0 or core.min_cell > 0
    two_by_two = width == most == 2 and max(core.min_row_share, core.min_cell) > 1e-6
    depth, effort, found = search.depth[0], 0, 0
    while depth >= search.fixed and effort < limit and not found:
        used, chosen = opened[depth], group[depth]
        if chosen >= 0:
            for at in range(width + 2):
                sums[chosen, at] = saved[depth, at]
        chosen = used if atoms - depth <= fewest - used and chosen < 0 else chosen + 1
        if chosen > used or chosen == most:
            depth -= 1
            continue
        group[depth] = chosen
        _place(core.traits, search, depth, chosen)
        used = opened[depth + 1]
        effort += 4 * width + 10
        if kept[depth + 1] <= gain_cutoffs[max(used, fewest)]:
            continue
        feasible = True
        for at in range(width + 1 if constrained else 0):
            lacking = max(fewest - used, 0) * least[at]
            for other in range(used):
                lacking += max(least[at] - sums[other, at], 0.0)
            feasible &= lacking <= rest[depth + 1, at]
            effort += used
        for pair in range(len(cannot_link)):
            first, second = place[cannot_link[pair, 0]], place[cannot_link[pair, 1]]
            feasible &= max(first, second) != depth or group[first] != group[second]
        if feasible and two_by_two and depth + 1 < atoms:
            feasible = _two_by_two_bound(core, search, depth + 1) > gain_cutoffs[2] - 1e-14
            effort += 40 * atoms
        if feasible and depth + 1 == atoms:
            found = used
        elif feasible:
            depth += 1
            group[depth] = -1
    search.depth[0] = depth if depth >= search.fixed else -1
    return found, effort
