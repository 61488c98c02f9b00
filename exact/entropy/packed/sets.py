"""The lowest sets, by a depth-first search over packed cells.

A branch's candidates are the lanes before its own. The bounds are derived in
docs/methods/entropy.md, under "Sets on packed cells".
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Floats, Ints, Words
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.counting.projection import contenders
from gapless.exact.entropy.gatherer import Gatherer
from gapless.exact.entropy.packed.cells import (
    Cells,
    bit_columns,
    exact_gain,
    new_cells,
    pack_all,
    split,
)
from gapless.exact.entropy.packed.chain import (
    Chain,
    bound_by_chain,
    new_chain,
    sparse_order,
    taken_by_earlier,
)
from gapless.exact.entropy.packed.lanes import splat, store
from gapless.exact.entropy.packed.overlaps import pair_overlaps
from gapless.exact.entropy.packed.policy import LANES
from gapless.exact.entropy.packed.screen import Screen, apply_screen, new_screen
from gapless.exact.entropy.packed.subtrees import Subtree, Walk, enter, left_over, whole_tree
from gapless.exact.entropy.tasks import FINISHED, OUT_OF_EFFORT, PAUSED, check_order, checksum
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.problem import LowestPatterns
from gapless.search.turn import Turn

# In nanoseconds, as measured: a branch, sorting a lane, and a term of the chain.
_BRANCH_EFFORT, _LANE_EFFORT, _TERM_EFFORT = 60, 25, 4


class _Tables(NamedTuple):
    data: Attributes
    original: Ints
    columns: Words
    # For the chain's bounds, which dense data goes without.
    taken: Ints | None


class _Levels(NamedTuple):
    original: Ints
    screen: Screen
    # For each level: its set's entropy, and the least that the branch on each lane adds to that.
    entropy: Floats
    added: Floats
    # No two of a level's first so many lanes are in one low set, as far as its branches have shown.
    apart: Ints


def search_subtree(
    problem: LowestPatterns, first_cutoff: float, cutoff: float, part: Subtree | None, turn: Turn
) -> list[Subtree]:
    """Report the sets within `cutoff` of a subtree, or of all, and return what is left of it."""
    tables = turn.shared("packed", (), lambda: _tables(problem, first_cutoff))
    if tables is None:
        return []
    check_order(turn, "lanes", checksum(tables.original))
    cells = turn.own("cells", (), lambda: new_cells(tables.data, tables.columns, problem.length))
    walk, packing = enter(part or whole_tree(len(tables.data)), cells)
    levels = _new_levels(tables, cells, walk)
    chain = None if tables.taken is None else new_chain(tables.taken)
    gatherer = Gatherer(problem, turn, problem.length, packing)

    def kernel(buffer: Buffer) -> int:
        limit = min(cutoff, -gatherer.least_merit)
        return _branch(cells, walk, levels, chain, buffer, limit, gatherer.effort, turn.budget.flag)

    outcome = gatherer.run(kernel)
    for batch in gatherer.finish():
        turn.report(batch)
    return left_over(walk, cells, turn.pieces) if outcome == OUT_OF_EFFORT else []


def _tables(problem: LowestPatterns, cutoff: float) -> _Tables | None:
    """None if too few attributes are within the cutoff."""
    data, original = contenders(problem, cutoff)
    if len(data) < problem.length:
        return None
    columns = bit_columns(data)
    pairs = pair_overlaps(new_cells(data, columns, 1))
    if (order := sparse_order(pairs, problem.length)) is None:
        order, taken = np.arange(len(data))[::-1], None
    else:
        taken = taken_by_earlier(pairs[np.ix_(order, order)], problem.length)
    return _Tables(data.select(order), original[order], columns[:, order], taken)


def _new_levels(tables: _Tables, cells: Cells, walk: Walk) -> _Levels:
    length, path = len(walk.path), walk.path[: walk.base].tolist()
    return _Levels(
        tables.original,
        new_screen(cells),
        entropy=np.full(length, tables.data.entropy(path)),
        added=np.zeros((length, len(tables.data))),
        apart=np.zeros(length, dtype=np.int64),
    )


@inlined
def _screen_candidates(
    cells: Cells, levels: _Levels, depth: int, lane: int, slack: float, effort: Floats
) -> int:
    """Find the lanes before a branch's own that may add at most `slack`, and count them.

    Lanes are `apart` only where a branch needs two more. Then it needs one from past those lanes.
    """
    screen, apart, count = levels.screen, levels.apart[depth], 0
    for block in range(0, lane, LANES):
        store(screen.limits, block, splat(slack))
    first = apart if lane >= apart else 0
    while True:
        count, screening = apply_screen(screen, cells, depth, lane, first, lane)
        effort[0] -= _BRANCH_EFFORT + screening
        if count == 0 or first == 0:
            break
        first = 0
    if count and lane < apart:
        levels.apart[depth] = 0
    return count


@inlined
def _sort_by_gain(screen: Screen, count: int, gains: Floats) -> None:
    """By insertion, as the lanes inherit nearly this order."""
    within, one = screen.within, np.uint64(1)
    for position in range(count):
        lane, place = within[position], np.uint64(position)
        gain = screen.gains[np.uint64(lane)]
        while place and gains[place - one] > gain:
            within[place], gains[place], place = (
                within[place - one],
                gains[place - one],
                place - one,
            )
        within[place], gains[place] = lane, gain


@lean_kernel
def _branch(
    cells: Cells,
    walk: Walk,
    levels: _Levels,
    chain: Chain | None,
    buffer: Buffer,
    cutoff: float,
    effort: Floats,
    flag: Ints,
) -> int:
    """Go on from where `walk` stands, and emit the sets within `cutoff`."""
    length, depth, outcome, screen = len(walk.path), walk.depth[0], FINISHED, levels.screen
    while depth >= walk.base:
        missing, lane, slack = (
            length - depth - 1,
            walk.cursor[depth],
            cutoff - levels.entropy[depth],
        )
        if lane >= walk.stop[depth]:
            depth -= 1
            continue
        # A branch with too few candidates may still have to show that its lane is apart from them.
        if levels.added[depth, lane] > slack or (lane < missing and not levels.apart[depth]):
            walk.cursor[depth] += 1
            continue
        if should_stop(flag) or is_full(buffer, length):
            outcome = PAUSED
            break
        if effort[0] <= 0:
            outcome = OUT_OF_EFFORT
            break
        walk.cursor[depth], walk.path[depth] = lane + 1, cells.column[depth, lane]

        # Without a chain, a branch's bound is that on its lane's gain, which needs no packed cell.
        gain, count = levels.added[depth, lane], 0
        if chain is not None:
            effort[0] -= pack_all(cells, depth)
            gain = exact_gain(cells, depth, lane)
        if missing:
            count = _screen_candidates(cells, levels, depth, lane, slack - gain, effort)
            added = levels.added[depth + 1]
            if chain is None:
                effort[0] -= _LANE_EFFORT * count
                _sort_by_gain(screen, count, added)
            elif count >= missing:
                effort[0] -= _TERM_EFFORT * missing * count
                count = bound_by_chain(
                    chain, screen, cells, depth, lane, count, missing, slack - gain, added
                )
            if count < missing:
                continue

        effort[0] -= _BRANCH_EFFORT + pack_all(cells, depth)
        entropy = levels.entropy[depth] + exact_gain(cells, depth, lane)
        if missing:
            split(cells, depth, lane, screen.within[:count])
            depth += 1
            levels.entropy[depth], walk.cursor[depth], walk.stop[depth] = entropy, 0, count
            # The whole blocks that are nearest to half of the lanes leave the fewest pairs.
            half = (count + LANES) // (2 * LANES) * LANES
            levels.apart[depth] = half if missing == 3 and chain is None else 0
        elif entropy <= cutoff:
            emit(buffer, walk.path, length, levels.original, entropy, 0.0)
    walk.depth[0] = depth
    return outcome
