"""A grouping under local search: its merged table, and the terms of its penalized length.

A broken constraint costs `penalty[0]` nats or so. Lengths leave out a constant.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.mdl.atoms import atom_counts, atom_sizes
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.mdl_terms import factorial_table, group_length, log_factorial

# The part of the penalty that even the slightest shortfall of cases costs.
_STEP = 0.1
# A group too many costs this many barriers, so that merging it away may break another rule.
_CROWDING = 4.0
# The places in a side's `tally`: the slots that may be in use, and the groups in them.
SLOTS, GROUPS = 0, 1
GUMBELS = 1 << 13


class Partition(NamedTuple):
    """One side. Atom i has `amounts[starts[i]:starts[i + 1]]` cases with the atoms in `across`.

    `group` gives each atom's slot. `cases`, `sizes`, `terms` and `costs` are by slot, which may
    be empty. `profiles` holds each atom's cases by the other side's slots, as of `fill_profile`.
    """

    starts: Ints
    across: Ints
    amounts: Floats
    atom_cases: Floats
    atom_sizes: Floats
    ordinals: int
    fewest: int
    most: int
    least_cases: float
    cannot_link: Ints
    partition_lengths: Floats
    stride: int
    group: Ints
    cases: Floats
    sizes: Floats
    terms: Floats
    tally: Ints
    profiles: Floats
    costs: Floats


class Board(NamedTuple):
    """`blocks` is the merged table, flat by the sides' strides, and `terms` what each block adds.

    Both are 0 outside the slots in use. `barrier` is a penalty that no gain in length outweighs,
    and `tolerance` a gain that may be rounding.
    """

    blocks: Floats
    terms: Floats
    cases: float
    least_cell: float
    table: Floats
    barrier: float
    tolerance: float
    penalty: Floats
    gumbels: Floats
    drawn: Ints
    # The shape's term, by the number of groups on the side that is moving.
    shape_costs: Floats


def board_for(
    problem: MdlProblem, random: np.random.Generator
) -> tuple[Board, tuple[Partition, Partition]]:
    core, counts, cases = core_of(problem), atom_counts(problem), problem.cases
    height, width = (atoms + 1 for atoms in counts.shape)
    barrier = 2 / _STEP * (cases + problem.size) * math.log(cases + problem.size)
    # A least cell's penalty enters every block's term, and cancels in their sum.
    tolerance = problem.rounding + (1e-13 * barrier if core.min_cell else 0)
    board = Board(
        blocks=np.zeros(height * width),
        terms=np.zeros(height * width),
        cases=cases,
        least_cell=core.min_cell * cases,
        table=factorial_table(problem.counts),
        barrier=barrier,
        tolerance=tolerance,
        penalty=np.array([barrier]),
        gumbels=random.gumbel(size=GUMBELS),
        drawn=np.zeros(1, dtype=np.int64),
        shape_costs=np.empty(max(height, width) + 1),
    )
    rows, cols = problem.partition_lengths
    return board, (
        _partition(core.rows, counts, core.min_row_share * cases, rows, width),
        _partition(core.cols, counts.T, core.min_col_share * cases, cols, 1),
    )


def _partition(axis: Axis, counts: Floats, least: float, lengths: Floats, stride: int) -> Partition:
    atoms, across = np.nonzero(counts)
    return Partition(
        starts=atoms.searchsorted(np.arange(len(counts) + 1)),
        across=across.copy(),
        amounts=counts[atoms, across],
        atom_cases=counts.sum(1),
        atom_sizes=atom_sizes(axis),
        ordinals=axis.ordinals,
        fewest=axis.fewest,
        most=axis.most,
        least_cases=least,
        cannot_link=np.ascontiguousarray(axis.cannot_link),
        partition_lengths=lengths,
        stride=stride,
        group=np.zeros(len(counts), dtype=np.int64),
        cases=np.zeros(len(counts) + 1),
        sizes=np.zeros(len(counts) + 1),
        terms=np.zeros(len(counts) + 1),
        tally=np.zeros(2, dtype=np.int64),
        profiles=np.empty((len(counts), counts.shape[1] + 1)),
        costs=np.empty(len(counts) + 1),
    )


@lean_kernel
def block_cost(board: Board, cases: float) -> float:
    """An empty block costs 0. The shape's term holds its penalty, which cases earn back."""
    cost = -log_factorial(cases, board.table)
    if board.least_cell:
        filled = cases / board.least_cell if cases < board.least_cell else 1 + _STEP
        cost -= board.penalty[0] * filled
    return cost


@lean_kernel
def group_cost(board: Board, own: Partition, cases: float, size: float) -> float:
    cost = group_length(cases, size, board.table)
    if size and cases < own.least_cases:
        cost += board.penalty[0] * (1 + _STEP - cases / own.least_cases)
    return cost


@lean_kernel
def shape_cost(board: Board, own: Partition, other: Partition, groups: int, others: int) -> float:
    if groups < own.fewest or others < other.fewest:
        return np.inf
    cost = own.partition_lengths[min(groups, own.most)]
    cost += other.partition_lengths[min(others, other.most)]
    cost += group_length(board.cases, float(groups * others), board.table)
    cost += _CROWDING * board.barrier * (max(groups - own.most, 0) + max(others - other.most, 0))
    if board.least_cell:
        cost += board.penalty[0] * (1 + _STEP) * groups * others
    return float(cost)


@lean_kernel
def load(board: Board, sides: tuple[Partition, Partition]) -> float:
    """Number the groups from 0, add up their table afresh, and return the penalized length."""
    rows, cols = sides
    for row in range(rows.tally[SLOTS]):
        for block in range(row * rows.stride, row * rows.stride + cols.tally[SLOTS]):
            board.blocks[block] = board.terms[block] = 0.0
    length = 0.0
    for side in range(2):
        length += _load_groups(board, sides[side])
    for atom in range(len(rows.group)):
        row = rows.group[atom] * rows.stride
        for entry in range(rows.starts[atom], rows.starts[atom + 1]):
            board.blocks[row + cols.group[rows.across[entry]]] += rows.amounts[entry]
    for row in range(rows.tally[SLOTS]):
        for block in range(row * rows.stride, row * rows.stride + cols.tally[SLOTS]):
            board.terms[block] = block_cost(board, board.blocks[block])
            length += board.terms[block]
    return length + shape_cost(board, rows, cols, rows.tally[GROUPS], cols.tally[GROUPS])


@lean_kernel
def _load_groups(board: Board, own: Partition) -> float:
    numbers = own.costs
    for slot in range(len(own.sizes)):
        numbers[slot] = -1.0
        own.cases[slot] = own.sizes[slot] = own.terms[slot] = 0.0
    groups = 0
    for atom in range(len(own.group)):
        if numbers[own.group[atom]] < 0:
            numbers[own.group[atom]] = groups
            groups += 1
        slot = own.group[atom] = int(numbers[own.group[atom]])
        own.cases[slot] += own.atom_cases[atom]
        own.sizes[slot] += own.atom_sizes[atom]
    own.tally[SLOTS] = own.tally[GROUPS] = groups
    length = 0.0
    for slot in range(groups):
        own.terms[slot] = group_cost(board, own, own.cases[slot], own.sizes[slot])
        length += own.terms[slot]
    for pair in range(len(own.cannot_link)):
        if own.group[own.cannot_link[pair, 0]] == own.group[own.cannot_link[pair, 1]]:
            length += board.penalty[0]
    return length


@lean_kernel
def fill_profile(own: Partition, other: Partition, atom: int) -> None:
    # One slot more, which the other side may open.
    for slot in range(min(other.tally[SLOTS] + 1, len(other.sizes))):
        own.profiles[atom, slot] = 0.0
    for entry in range(own.starts[atom], own.starts[atom + 1]):
        own.profiles[atom, other.group[own.across[entry]]] += own.amounts[entry]


@lean_kernel
def add(board: Board, own: Partition, other: Partition, atom: int, slot: int, sign: float) -> float:
    """Put an atom into a slot, or take it out. Returns the change in length, but for the shape."""
    change = 0.0
    for across in range(other.tally[SLOTS]):
        amount = own.profiles[atom, across]
        if amount:
            block = slot * own.stride + across * other.stride
            board.blocks[block] += sign * amount
            term = block_cost(board, board.blocks[block])
            change += term - board.terms[block]
            board.terms[block] = term
    own.tally[GROUPS] -= own.sizes[slot] > 0
    own.cases[slot] += sign * own.atom_cases[atom]
    own.sizes[slot] += sign * own.atom_sizes[atom]
    own.tally[GROUPS] += own.sizes[slot] > 0
    own.tally[SLOTS] = max(own.tally[SLOTS], slot + 1)
    term = group_cost(board, own, own.cases[slot], own.sizes[slot])
    change += term - own.terms[slot]
    own.terms[slot] = term
    for pair in range(len(own.cannot_link)):
        change += sign * board.penalty[0] * (_barred_slot(own, pair, atom) == slot)
    return float(change)


@lean_kernel
def fill_costs(board: Board, own: Partition, other: Partition, atom: int) -> int:
    """What an atom that was taken out would add in each slot, but for the shape.

    Returns how many slots there are to choose from. Of the empty ones, only one has a finite cost.
    """
    home, costs = own.group[atom], own.costs
    spare = empty_slot(own) if own.sizes[home] else home
    slots = max(own.tally[SLOTS], spare + 1)
    for slot in range(slots):
        cases, size = own.cases[slot] + own.atom_cases[atom], own.sizes[slot] + own.atom_sizes[atom]
        costs[slot] = group_cost(board, own, cases, size) - own.terms[slot]
        if not own.sizes[slot] and slot != spare:
            costs[slot] = np.inf
    for across in range(other.tally[SLOTS]):
        amount = own.profiles[atom, across]
        if amount:
            for slot in range(slots):
                # Unsigned, so that no test for a negative index slows the innermost loop.
                block = np.uint64(slot * own.stride + across * other.stride)
                grown = block_cost(board, board.blocks[block] + amount)
                costs[np.uint64(slot)] += grown - board.terms[block]
    for pair in range(len(own.cannot_link)):
        barred = _barred_slot(own, pair, atom)
        if barred >= 0:
            costs[barred] += board.penalty[0]
    costs[home] -= board.tolerance
    return int(slots)


@lean_kernel
def empty_slot(own: Partition) -> int:
    slot = 0
    while own.sizes[slot]:
        slot += 1
    return slot


@lean_kernel
def _barred_slot(own: Partition, pair: int, atom: int) -> int:
    """The slot that a cannot-link bars to an atom, or -1 if it concerns other atoms."""
    first, second = own.cannot_link[pair, 0], own.cannot_link[pair, 1]
    return int(own.group[first + second - atom]) if first == atom or second == atom else -1


@lean_kernel
def gumbel(board: Board) -> float:
    """The next of the variates, which go round and round."""
    board.drawn[0] = (board.drawn[0] + 1) % GUMBELS
    return float(board.gumbels[board.drawn[0]])
