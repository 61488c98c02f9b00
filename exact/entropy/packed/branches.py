"""Scans the U-trees' branches of one width: each set of children, against all parents at once.

A set takes its columns in rising order, which is that of their entropies. The bounds are derived
in docs/methods/entropy.md, under "U-trees on packed cells".
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.packed.cells import Cells, pack, pack_all, split
from gapless.exact.entropy.packed.lanes import Singles, at_most, larger, load, splat, store
from gapless.exact.entropy.packed.overlaps import least_part, most_taken
from gapless.exact.entropy.packed.policy import LANES
from gapless.exact.entropy.packed.reach import Reach, shared_out, sibling_bounds
from gapless.exact.entropy.packed.screen import Screen, apply_screen, new_screen
from gapless.exact.entropy.packed.subtrees import Walk
from gapless.exact.entropy.tasks import FINISHED, OUT_OF_EFFORT, PAUSED

# Limits are compared as 32-bit floats, so the cutoff is raised by far more than their rounding.
_MARGIN = 1e-5
# The branches that one task may list, beside those of its last set of children.
_MOST_LISTED = 1 << 16
# In nanoseconds, as measured: a set of children, a lane of a new level, and a term of a bound.
_BRANCH_EFFORT, _LANE_EFFORT, _TERM_EFFORT = 30, 12, 1.5


class Limits(NamedTuple):
    """What a scan knows beforehand. The last index is the number of nodes outside the branch."""

    width: int
    cutoff: float
    below: Floats
    around: Floats
    # `[r, c]` is the least for r + 1 children that begin with c, and that include c.
    beginning: Floats
    including: Floats
    taken: Ints


class Scan(NamedTuple):
    """What a scan has found, and its scratch space."""

    # The bounds for branches of this width, as in `Reach`.
    below: Floats
    around: Floats
    # Each row has a branch's children and then its parent. It is empty if none are wanted.
    listed: Ints
    filled: Ints
    listing_effort: float
    # For each level, by the nodes outside the branch: the least for the children so far, and for
    # those together with any parent and the nodes around it.
    chosen: Floats
    placed: Floats
    # For each level and lane: as a parent, the least that it costs, and the nodes around it.
    own: Singles
    outside: Singles
    screen: Screen
    above: Floats
    kept: Ints


def limits_for(width: int, reach: Reach, pairs: Ints, cutoff: float) -> Limits:
    below, around = (table[:, :-width].copy() for table in reach)
    siblings, cutoff = sibling_bounds(below, width - 1), cutoff * (1 + _MARGIN) + _MARGIN
    beginning, including = shared_out(below, siblings[:, 1:]), shared_out(below, siblings[:, :1])
    may_be_child = shared_out(including[-1], around.min(axis=0))[:, -1] <= cutoff
    taken = most_taken(pairs, may_be_child, width)
    return Limits(width, cutoff, below, around, beginning, including, taken)


def new_scan(limits: Limits, cells: Cells, walk: Walk, listing_effort: float | None) -> Scan:
    """With the effort that each branch is going to take, it lists them."""
    (nodes, counts), levels, lanes = limits.below.shape, limits.width + 1, cells.bits.shape[2]
    below, around = np.full((2, nodes, limits.width + counts), math.inf)
    chosen, placed = np.full((2, levels, counts), math.inf)
    chosen[0, 0] = 0
    for level in range(walk.base):
        chosen[level + 1] = shared_out(chosen[level], limits.below[walk.path[level]])
    return Scan(
        below,
        around,
        listed=np.empty((_MOST_LISTED + nodes if listing_effort else 0, levels), dtype=np.int64),
        filled=np.zeros(1, dtype=np.int64),
        listing_effort=float(listing_effort or 0),
        chosen=chosen,
        placed=placed,
        own=np.zeros((levels, lanes), dtype=np.float32),
        outside=np.zeros((levels, counts, lanes), dtype=np.float32),
        screen=new_screen(cells),
        above=np.zeros((2, counts)),
        kept=np.zeros(nodes, dtype=np.int64),
    )


@inlined
def _least_sum(first: Floats, second: Floats, nodes: int) -> float:
    """The least for so many nodes, when they are shared out between two tables."""
    least = math.inf
    for count in range(nodes + 1):
        least = min(least, first[np.uint64(count)] + second[np.uint64(nodes - count)])
    return least


@inlined
def _share_out(first: Floats, second: Floats, least: Floats) -> None:
    """`least` may be one of the others."""
    for nodes in range(len(least) - 1, -1, -1):
        least[nodes] = _least_sum(first, second, nodes)


@inlined
def _bound_parents(cells: Cells, limits: Limits, scan: Scan, depth: int) -> None:
    """Fill a new level's `own`, `outside` and `placed`."""
    placed, width = scan.placed[depth], cells.width[depth]
    mass = cells.mass[depth, 0]
    for nodes in range(len(placed)):
        placed[nodes] = math.inf
    for lane in range(width):
        column, ones = cells.column[depth, lane], int(cells.ones[depth, 0, lane])
        own = least_part(cells.terms, mass, ones, limits.taken[column], limits.width - depth)
        scan.own[depth, lane], around = own, limits.around[column]
        for nodes in range(len(placed)):
            scan.outside[depth, nodes, lane] = around[nodes]
            placed[nodes] = min(placed[nodes], own + around[nodes])
    _share_out(placed, scan.chosen[depth], placed)


@inlined
def _keep_lanes(
    cells: Cells, limits: Limits, scan: Scan, depth: int, child: int
) -> tuple[int, int]:
    """Fill `kept` with the lanes that can be the parent, or a later sibling, of a new child.

    It returns how many come before the child, and how many there are.
    """
    later, column = limits.width - depth - 1, cells.column[depth, child]
    children, placed, spare = scan.above[0], scan.above[1], limits.below.shape[1] - 1
    _share_out(scan.chosen[depth], limits.beginning[later, column], children)
    _share_out(scan.placed[depth], limits.below[column], placed)
    earlier = count = 0
    for lane in range(cells.width[depth]):
        if lane == child:
            earlier = count
            continue
        other = cells.column[depth, lane]
        least = scan.own[depth, lane] + _least_sum(children, limits.around[other], spare)
        if lane > child:
            least = min(least, _least_sum(placed, limits.including[later - 1, other], spare))
        scan.kept[count] = lane
        count += least <= limits.cutoff
    return earlier, count


@inlined
def _record(limits: Limits, scan: Scan, children: Ints, parent: int, own: float) -> None:
    """Note a branch that may fit, whose parent costs at least `own`."""
    width, above = limits.width, scan.above[0]
    below, around, chosen = scan.below[parent], limits.around[parent], scan.chosen[width]
    for nodes in range(len(above)):
        below[width + nodes] = min(below[width + nodes], own + chosen[nodes])
        above[nodes] = min(above[nodes], own + around[nodes])
    if len(scan.listed):
        row = scan.listed[scan.filled[0]]
        for place in range(width):
            row[place] = children[place]
        row[width] = parent
        scan.filled[0] += 1


@inlined
def _record_children(limits: Limits, scan: Scan, children: Ints) -> None:
    """Around a child are the best parent with all around that, and its siblings' subtrees."""
    width, least = limits.width, scan.above[1]
    for child in range(width):
        for nodes in range(len(least)):
            least[nodes] = scan.above[0, nodes]
        for sibling in range(width):
            if sibling != child:
                _share_out(least, limits.below[children[sibling]], least)
        around = scan.around[children[child]]
        for nodes in range(len(least)):
            around[width + nodes] = min(around[width + nodes], least[nodes])


@inlined
def _try_parents(cells: Cells, limits: Limits, scan: Scan, children: Ints, last: int) -> float:
    """Record the branches on these children, whose last is in that lane. It returns its effort."""
    depth, spare = limits.width - 1, limits.below.shape[1] - 1
    chosen, screen, width = scan.chosen[limits.width], scan.screen, cells.width[depth]
    for block in range(0, width, LANES):
        slack = splat(-1)
        for nodes in range(spare + 1):
            outside = load(scan.outside[depth, nodes], block)
            slack = larger(slack, splat(limits.cutoff - chosen[spare - nodes]) - outside)
        may_fit = at_most(load(scan.own[depth], block), slack)
        store(screen.limits, block, slack if may_fit else splat(-1))
    screen.limits[last] = -1
    found, effort = apply_screen(screen, cells, depth, last, 0, width)
    if found:
        for nodes in range(spare + 1):
            scan.above[0, nodes] = math.inf
        for lane in screen.within[:found]:
            _record(limits, scan, children, cells.column[depth, lane], screen.gains[lane])
        _record_children(limits, scan, children)
    terms = (spare + 2) * (width / LANES + 2 * found)
    return effort + _TERM_EFFORT * terms + scan.listing_effort * found  # type: ignore[no-any-return]


@lean_kernel
def scan_branches(
    cells: Cells, walk: Walk, limits: Limits, scan: Scan, effort: Floats, flag: Ints
) -> int:
    """Go through the subtree of `walk`, and say why that ended."""
    depth, spare = walk.base, limits.below.shape[1] - 1
    is_new, has_worked = True, False
    while depth >= walk.base:
        if is_new:
            effort[0] -= pack(cells, depth, 1)
            _bound_parents(cells, limits, scan, depth)
            effort[0] -= _LANE_EFFORT * cells.width[depth]
            is_new = False
        later, lane = limits.width - depth - 1, walk.cursor[depth]
        if lane >= walk.stop[depth]:
            depth -= 1
            continue
        column = cells.column[depth, lane]
        if _least_sum(scan.placed[depth], limits.beginning[later, column], spare) > limits.cutoff:
            walk.cursor[depth] += 1
            continue
        if should_stop(flag):
            return PAUSED
        if has_worked and (effort[0] <= 0 or scan.filled[0] > _MOST_LISTED):
            walk.depth[0] = depth
            return OUT_OF_EFFORT
        walk.cursor[depth], walk.path[depth], has_worked = lane + 1, column, True
        _share_out(scan.chosen[depth], limits.below[column], scan.chosen[depth + 1])
        effort[0] -= _BRANCH_EFFORT
        if later == 0:
            effort[0] -= _try_parents(cells, limits, scan, walk.path, lane)
            continue
        earlier, count = _keep_lanes(cells, limits, scan, depth, lane)
        effort[0] -= pack_all(cells, depth)
        split(cells, depth, lane, scan.kept[:count])
        depth, is_new = depth + 1, True
        walk.cursor[depth], walk.stop[depth] = earlier, count
    return FINISHED
