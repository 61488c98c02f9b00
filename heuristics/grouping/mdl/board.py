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


class Partition(NamedTuple):
    """One side. Atom i has `amounts[starts[i]:starts[i + 1]]` cases with the atoms in `across`.

    `group` gives each atom's slot. `cases` and `sizes` are by slot, and a slot may be empty.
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
    tally: Ints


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
    # For the side that is moving: its atoms' cases by the other's slots, the shape's term by its
    # number of groups, and room for a number a slot.
    profiles: Floats
    shape_costs: Floats
    costs: Floats


def board_for(problem: MdlProblem) -> tuple[Board, tuple[Partition, Partition]]:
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
        profiles=np.empty(height * width),
        shape_costs=np.empty(max(height, width) + 1),
        costs=np.empty(max(height, width)),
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
        tally=np.zeros(2, dtype=np.int64),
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
def shape_cost(board: Board, own: Partition, other: Partition, groups: int) -> float:
    """For this many groups on `own`, and those that `other` has."""
    if groups < own.fewest:
        return np.inf
    others = other.tally[GROUPS]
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
    return length + shape_cost(board, rows, cols, rows.tally[GROUPS])


@lean_kernel
def _load_groups(board: Board, own: Partition) -> float:
    numbers = board.costs
    for slot in range(len(own.sizes)):
        numbers[slot], own.cases[slot], own.sizes[slot] = -1.0, 0.0, 0.0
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
        length += group_cost(board, own, own.cases[slot], own.sizes[slot])
    for pair in range(len(own.cannot_link)):
        if own.group[own.cannot_link[pair, 0]] == own.group[own.cannot_link[pair, 1]]:
            length += board.penalty[0]
    return length
