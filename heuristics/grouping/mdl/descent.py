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
    block_cost,
    group_cost,
    shape_cost,
)

# A descent that is this long creeps, and a kick does more for it.
_MOST_TURNS = 60
# A cut's scan moves an atom about as often as this many groups would be tried for it.
_ORDINAL_EFFORT = 12


@lean_kernel
def settle(
    board: Board,
    sides: tuple[Partition, Partition],
    first: int,
    temperatures: Floats,
    gumbels: Floats,
    flag: Ints,
) -> int:
    """The sides take turns: one at each temperature, then until neither gains. Returns the effort.

    The board must be loaded. `gumbels` is used round and round.
    """
    effort = idle = drawn = 0
    for turn in range(len(temperatures) + _MOST_TURNS):
        if idle == 2 or should_stop(flag):
            break
        own, other = sides[(first + turn) % 2], sides[(first + turn + 1) % 2]
        is_heated = turn < len(temperatures)
        changes = 0
        if own.fewest < len(own.group):
            heat = temperatures[turn] if is_heated else 0.0
            room = _begin_turn(board, own, other, is_heated)
            moves, drawn = _move_atoms(board, own, other, room, heat, gumbels, drawn, flag)
            cuts, drawn = _move_cuts(board, own, other, room, heat, gumbels, drawn)
            changes = moves + cuts
            tries = (len(own.group) - own.ordinals) * own.tally[GROUPS]
            tries += _ORDINAL_EFFORT * own.ordinals
            while not is_heated and not should_stop(flag):
                tries += own.tally[GROUPS] * (1 if own.ordinals else own.tally[GROUPS] // 2)
                if not _merge_best(board, own, other):
                    break
                changes += 1
            effort += len(own.amounts) + tries * (other.tally[SLOTS] + 4)
        idle = 0 if changes or is_heated else idle + 1
    return effort


@lean_kernel
def _begin_turn(board: Board, own: Partition, other: Partition, is_heated: bool) -> int:
    """Fill the profiles and the shape's costs. Returns the most groups that the turn may reach."""
    width = other.tally[SLOTS]
    for atom in range(len(own.group)):
        for slot in range(width):
            board.profiles[atom * width + slot] = 0.0
        for entry in range(own.starts[atom], own.starts[atom + 1]):
            board.profiles[atom * width + other.group[own.across[entry]]] += own.amounts[entry]
    groups = own.tally[GROUPS]
    room = groups if is_heated else max(groups, min(2 * groups, own.most))
    for count in range(room + 2):
        is_closed = count > room or (is_heated and count < groups)
        board.shape_costs[count] = np.inf if is_closed else shape_cost(board, own, other, count)
    return int(room)


@lean_kernel
def _add(
    board: Board, own: Partition, other: Partition, atom: int, slot: int, sign: float
) -> float:
    """Put an atom into a slot, or take it out. Returns the change in length, but for the shape."""
    width, change = other.tally[SLOTS], 0.0
    for across in range(width):
        amount = board.profiles[atom * width + across]
        if amount:
            block = slot * own.stride + across * other.stride
            board.blocks[block] += sign * amount
            term = block_cost(board, board.blocks[block])
            change += term - board.terms[block]
            board.terms[block] = term
    change -= group_cost(board, own, own.cases[slot], own.sizes[slot])
    own.tally[GROUPS] -= own.sizes[slot] > 0
    own.cases[slot] += sign * own.atom_cases[atom]
    own.sizes[slot] += sign * own.atom_sizes[atom]
    own.tally[GROUPS] += own.sizes[slot] > 0
    own.tally[SLOTS] = max(own.tally[SLOTS], slot + 1)
    return change + group_cost(board, own, own.cases[slot], own.sizes[slot])


@lean_kernel
def _linked_slot(own: Partition, pair: int, atom: int) -> int:
    """The slot that a cannot-link bars to an atom, or -1 if it concerns other atoms."""
    first, second = own.cannot_link[pair, 0], own.cannot_link[pair, 1]
    return int(own.group[first + second - atom]) if first == atom or second == atom else -1


@lean_kernel
def _empty_slot(own: Partition) -> int:
    slot = 0
    while own.sizes[slot]:
        slot += 1
    return slot


@lean_kernel
def _move_atoms(
    board: Board,
    own: Partition,
    other: Partition,
    room: int,
    heat: float,
    gumbels: Floats,
    drawn: int,
    flag: Ints,
) -> tuple[int, int]:
    """Take each nominal atom out, and put it into any group or a new one."""
    moves, width, costs = 0, other.tally[SLOTS], board.costs
    for atom in range(own.ordinals, len(own.group)):
        if should_stop(flag):
            break
        home = own.group[atom]
        _add(board, own, other, atom, home, -1.0)
        spare = _empty_slot(own) if own.sizes[home] else home
        slots = max(own.tally[SLOTS], spare + 1)
        for slot in range(slots):
            cases, size = own.cases[slot], own.sizes[slot]
            costs[slot] = board.shape_costs[own.tally[GROUPS] + (size == 0)]
            costs[slot] -= group_cost(board, own, cases, size)
            cases, size = cases + own.atom_cases[atom], size + own.atom_sizes[atom]
            costs[slot] += group_cost(board, own, cases, size)
        for across in range(width):
            amount = board.profiles[atom * width + across]
            if amount:
                for slot in range(slots):
                    block = slot * own.stride + across * other.stride
                    grown = block_cost(board, board.blocks[block] + amount)
                    costs[slot] += grown - board.terms[block]
        for pair in range(len(own.cannot_link)):
            barred = _linked_slot(own, pair, atom)
            if barred >= 0:
                costs[barred] += board.penalty[0]
        costs[home] -= board.tolerance
        best, least = home, np.inf
        for slot in range(slots):
            drawn = drawn + 1 if drawn + 1 < len(gumbels) else 0
            cost = costs[slot] - heat * gumbels[drawn]
            if cost < least and (own.sizes[slot] or slot == spare):
                best, least = slot, cost
        _add(board, own, other, atom, best, 1.0)
        own.group[atom] = best
        moves += best != home
    return moves, drawn


@lean_kernel
def _move_cuts(
    board: Board,
    own: Partition,
    other: Partition,
    room: int,
    heat: float,
    gumbels: Floats,
    drawn: int,
) -> tuple[int, int]:
    """Try a new cut within each interval of ordinal atoms, then move the cut at its end."""
    moves = start = 0
    while start < own.ordinals:
        for is_new in (True, False):
            cut = _interval_end(own, start)
            if own.tally[GROUPS] >= room if is_new else cut == own.ordinals:
                continue
            right = _empty_slot(own) if is_new else own.group[cut]
            end = cut if is_new else _interval_end(own, cut)
            best, drawn = _recut(board, own, other, (start, cut, end), right, heat, gumbels, drawn)
            moves += best != cut
        start = _interval_end(own, start)
    return moves, drawn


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
    gumbels: Floats,
    drawn: int,
) -> tuple[int, int]:
    """Slide a cut to the start of its span, try every place up to the end, and go to the best."""
    start, home, end = span
    left = own.group[start]
    cut, best, least, change = home, home, np.inf, 0.0
    for leg in range(3):
        target = start if leg == 0 else end if leg == 1 else best
        while True:
            if leg == 1:
                drawn = drawn + 1 if drawn + 1 < len(gumbels) else 0
                cost = change + board.shape_costs[own.tally[GROUPS]] - heat * gumbels[drawn]
                cost -= board.tolerance * (cut == home)
                if cost < least:
                    best, least = cut, cost
            if cut == target:
                break
            atom, slot = (cut, left) if cut < target else (cut - 1, right)
            cut += 1 if cut < target else -1
            for each, sign in ((own.group[atom], -1.0), (slot, 1.0)):
                change += _add(board, own, other, atom, each, sign)
                for pair in range(len(own.cannot_link)):
                    change += sign * board.penalty[0] * (_linked_slot(own, pair, atom) == each)
            own.group[atom] = slot
    return best, drawn


@lean_kernel
def _merge_best(board: Board, own: Partition, other: Partition) -> bool:
    """Make the best merge of two groups, if it shortens the length."""
    groups, slots, ranks = own.tally[GROUPS], own.tally[SLOTS], board.costs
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
    kept = gone = 0
    for first in range(slots):
        for second in range(first + 1, slots):
            are_distant = ranks[first] * ranks[second] > 0 and abs(ranks[first] - ranks[second]) > 1
            if own.sizes[first] and own.sizes[second] and not are_distant:
                loss = _merge_loss(board, own, other, first, second)
                if loss < least:
                    kept, gone, least = first, second, loss
    if kept == gone:
        return False
    for atom in range(len(own.group)):
        if own.group[atom] == gone:
            for slot, sign in ((gone, -1.0), (kept, 1.0)):
                _add(board, own, other, atom, slot, sign)
            own.group[atom] = kept
    return True


@lean_kernel
def _merge_loss(board: Board, own: Partition, other: Partition, first: int, second: int) -> float:
    cases, size = own.cases[first] + own.cases[second], own.sizes[first] + own.sizes[second]
    loss = group_cost(board, own, cases, size)
    for slot in (first, second):
        loss -= group_cost(board, own, own.cases[slot], own.sizes[slot])
    for across in range(other.tally[SLOTS]):
        one = first * own.stride + across * other.stride
        two = second * own.stride + across * other.stride
        loss += block_cost(board, board.blocks[one] + board.blocks[two])
        loss -= board.terms[one] + board.terms[two]
    for pair in range(len(own.cannot_link)):
        one, two = own.group[own.cannot_link[pair, 0]], own.group[own.cannot_link[pair, 1]]
        if min(one, two) == first and max(one, two) == second:
            loss += board.penalty[0]
    return loss
