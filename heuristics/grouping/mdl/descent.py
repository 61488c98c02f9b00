"""Kernels for `local`: heat-bath sweeps at a fixed shape, then descent by moves and merges.

A heat bath takes each choice with a chance in proportion to exp(-length / temperature). That is
the choice whose length, less the temperature times a Gumbel variate, is least.
"""

import numpy as np

from gapless.core.compiled import lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.mdl.board import (
    GROUPS,
    SLOTS,
    Board,
    Partition,
    add,
    block_cost,
    empty_slot,
    fill_costs,
    fill_profile,
    group_cost,
    gumbel,
    shape_cost,
)

# A descent that is this long creeps, and a kick does more for it.
_MOST_TURNS = 60
# The scans of the cuts move an atom as often as this many groups would be tried for it.
_ORDINAL_EFFORT = 12
# What trying a group costs beside its blocks, in blocks.
_GROUP_EFFORT = 4


@lean_kernel
def settle(
    board: Board, sides: tuple[Partition, Partition], first: int, temperatures: Floats, flag: Ints
) -> int:
    """The sides of a loaded board take turns: one at each temperature, then until neither gains.

    Returns the effort, in blocks visited.
    """
    effort = idle = 0
    for turn in range(len(temperatures) + _MOST_TURNS):
        if idle == 2 or should_stop(flag):
            break
        own, other = sides[(first + turn) % 2], sides[(first + turn + 1) % 2]
        is_heated = turn < len(temperatures)
        changes = 0
        if own.fewest < len(own.group):
            heat = temperatures[turn] if is_heated else 0.0
            _begin_turn(board, own, other, is_heated)
            changes = _move_atoms(board, own, other, heat, flag)
            changes += _move_cuts(board, own, other, heat)
            tries = (len(own.group) - own.ordinals) * (own.tally[GROUPS] + 2)
            tries += _ORDINAL_EFFORT * own.ordinals
            while not is_heated and not should_stop(flag):
                tries += own.tally[GROUPS] * (1 if own.ordinals else own.tally[GROUPS] // 2)
                if not _merge_best(board, own, other):
                    break
                changes += 1
            effort += len(own.amounts) + tries * (other.tally[SLOTS] + _GROUP_EFFORT)
        idle = 0 if changes or is_heated else idle + 1
    return effort


@lean_kernel
def _begin_turn(board: Board, own: Partition, other: Partition, is_heated: bool) -> None:
    """A heated turn keeps the number of groups, and any other may double it."""
    for atom in range(len(own.group)):
        fill_profile(own, other, atom)
    groups = own.tally[GROUPS]
    most = groups if is_heated else max(groups, min(2 * groups, own.most))
    for count in range(most + 2):
        board.shape_costs[count] = np.inf
    for count in range(groups if is_heated else 2, most + 1):
        board.shape_costs[count] = shape_cost(board, own, other, count, other.tally[GROUPS])


@lean_kernel
def _move_atoms(board: Board, own: Partition, other: Partition, heat: float, flag: Ints) -> int:
    """Take each nominal atom out, and put it into any group or a new one."""
    moves = 0
    for atom in range(own.ordinals, len(own.group)):
        if should_stop(flag):
            break
        home = own.group[atom]
        if heat and own.sizes[home] == own.atom_sizes[atom]:
            continue  # Its group may not vanish.
        add(board, own, other, atom, home, -1.0)
        best, least = home, np.inf
        for slot in range(fill_costs(board, own, other, atom)):
            cost = own.costs[slot] + board.shape_costs[own.tally[GROUPS] + (own.sizes[slot] == 0)]
            cost -= heat * gumbel(board)
            if cost < least:
                best, least = slot, cost
        add(board, own, other, atom, best, 1.0)
        own.group[atom] = best
        moves += best != home
    return moves


@lean_kernel
def _move_cuts(board: Board, own: Partition, other: Partition, heat: float) -> int:
    """Try a new cut within each interval of ordinal atoms, then move the cut at its end."""
    moves = start = 0
    while start < own.ordinals:
        for is_new in (True, False):
            cut = _interval_end(own, start)
            if is_new and board.shape_costs[own.tally[GROUPS] + 1] < np.inf:
                end, right = cut, empty_slot(own)
            elif not is_new and cut < own.ordinals:
                end, right = _interval_end(own, cut), own.group[cut]
            else:
                continue
            moves += _recut(board, own, other, (start, cut, end), right, heat) != cut
        start = _interval_end(own, start)
    return moves


@lean_kernel
def _interval_end(own: Partition, start: int) -> int:
    end = start + 1
    while end < own.ordinals and own.group[end] == own.group[start]:
        end += 1
    return end


@lean_kernel
def _recut(
    board: Board,
    own: Partition,
    other: Partition,
    span: tuple[int, int, int],
    right: int,
    heat: float,
) -> int:
    """Slide a cut to the start of its span, try every place up to the end, and go to the best."""
    start, home, end = span
    left = own.group[start]
    cut, best, least, change = home, home, np.inf, 0.0
    for leg in range(3):
        target = start if leg == 0 else end if leg == 1 else best
        while True:
            if leg == 1:
                cost = change + board.shape_costs[own.tally[GROUPS]] - heat * gumbel(board)
                cost -= board.tolerance * (cut == home)
                if cost < least:
                    best, least = cut, cost
            if cut == target:
                break
            atom, slot = (cut, left) if cut < target else (cut - 1, right)
            change += _move(board, own, other, atom, slot)
            cut += 1 if cut < target else -1
    return best


@lean_kernel
def _move(board: Board, own: Partition, other: Partition, atom: int, slot: int) -> float:
    change = 0.0
    for each, sign in ((own.group[atom], -1.0), (slot, 1.0)):
        change += add(board, own, other, atom, each, sign)
    own.group[atom] = slot
    return change


@lean_kernel
def _merge_best(board: Board, own: Partition, other: Partition) -> bool:
    """Make the best merge of two groups, if it shortens the length."""
    groups, slots, ranks = own.tally[GROUPS], own.tally[SLOTS], own.costs
    least = board.shape_costs[groups] - board.shape_costs[groups - 1] - board.tolerance
    if least == -np.inf:
        return False
    # A slot's rank is its place among the intervals, or 0 without ordinal atoms.
    for slot in range(slots):
        ranks[slot] = 0.0
    intervals = 0
    for atom in range(own.ordinals):
        intervals += ranks[own.group[atom]] == 0
        ranks[own.group[atom]] = intervals
    kept = gone = -1
    for first in range(slots):
        for second in range(first + 1, slots):
            are_distant = ranks[first] * ranks[second] > 0 and abs(ranks[first] - ranks[second]) > 1
            if own.sizes[first] and own.sizes[second] and not are_distant:
                loss = _merge_loss(board, own, other, first, second)
                if loss < least:
                    kept, gone, least = first, second, loss
    for atom in range(len(own.group)):
        if own.group[atom] == gone:
            _move(board, own, other, atom, kept)
    return gone >= 0


@lean_kernel
def _merge_loss(board: Board, own: Partition, other: Partition, first: int, second: int) -> float:
    cases, size = own.cases[first] + own.cases[second], own.sizes[first] + own.sizes[second]
    loss = group_cost(board, own, cases, size) - own.terms[first] - own.terms[second]
    for across in range(other.tally[SLOTS]):
        one = np.uint64(first * own.stride + across * other.stride)
        two = np.uint64(second * own.stride + across * other.stride)
        loss += block_cost(board, board.blocks[one] + board.blocks[two])
        loss -= board.terms[one] + board.terms[two]
    for pair in range(len(own.cannot_link)):
        a, b = own.group[own.cannot_link[pair, 0]], own.group[own.cannot_link[pair, 1]]
        if min(a, b) == first and max(a, b) == second:
            loss += board.penalty[0]
    return float(loss)
