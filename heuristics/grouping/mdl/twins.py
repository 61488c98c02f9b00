"""Joint moves of a row and a column that share a heavy cell, as on a mobility table's diagonal.

Moving either alone would take that cell out of its block, so single moves leave both in place.
"""

import numpy as np

from gapless.core.compiled import lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.mdl.board import (
    GROUPS,
    Board,
    Partition,
    add,
    block_cost,
    fill_costs,
    fill_profile,
    gumbel,
    shape_cost,
)
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.problems.grouping.measures import standardized_residuals

# A cell binds its row and its column if it exceeds independence by this many standard deviations.
_LEAST_RESIDUAL = 3.0
_TERMS_PER_BLOCK = 5


def twins_of(core: Core, counts: Floats) -> tuple[Ints, Floats]:
    """The nominal rows and columns that are each other's largest residual, and their cells."""
    residuals = standardized_residuals(core.p) * counts.sum() ** 0.5
    rows, cols = np.arange(len(counts)), residuals.argmax(1)
    are_twins = (residuals.argmax(0)[cols] == rows) & (residuals[rows, cols] > _LEAST_RESIDUAL)
    for atoms, axis in ((rows, core.rows), (cols, core.cols)):
        are_twins &= (atoms >= axis.ordinals) & (axis.fewest < len(axis.mass))
    rows, cols = rows[are_twins], cols[are_twins]
    return np.column_stack([rows, cols]), counts[rows, cols]


@lean_kernel
def move_twins(
    board: Board,
    sides: tuple[Partition, Partition],
    twins: Ints,
    cells: Floats,
    heat: float,
    flag: Ints,
) -> tuple[int, int]:
    """Put each row with its column into the best pair of groups. Returns the moves and effort."""
    moves = 0
    for pair in range(len(twins)):
        if should_stop(flag):
            break
        # The shared cell leaves and returns with the row, so the column's profile is without it.
        for side in range(2):
            own, other, atom = sides[side], sides[1 - side], twins[pair, side]
            shared = other.group[twins[pair, 1 - side]]
            fill_profile(own, other, atom)
            own.profiles[atom, shared] -= cells[pair] * side
            add(board, own, other, atom, own.group[atom], -1.0)
            own.profiles[atom, shared] -= cells[pair] * (1 - side)
        best = _best_slots(board, sides, twins[pair], cells[pair], heat)
        sides[0].profiles[twins[pair, 0], best[1]] += cells[pair]
        for side in (1, 0):
            own, atom = sides[side], twins[pair, side]
            add(board, own, sides[1 - side], atom, best[side], 1.0)
            moves += best[side] != own.group[atom]
            own.group[atom] = best[side]
    return moves, len(twins) * _TERMS_PER_BLOCK * sides[0].tally[GROUPS] * sides[1].tally[GROUPS]


@lean_kernel
def _best_slots(
    board: Board, sides: tuple[Partition, Partition], atoms: Ints, cell: float, heat: float
) -> tuple[int, int]:
    """The two atoms' costs add up, except in the block where they cross."""
    rows, cols = sides
    height = width = 0
    for side in range(2):
        height, width = width, fill_costs(board, sides[side], sides[1 - side], atoms[side])
    for opened in range(4):
        shape = rows.tally[GROUPS] + opened // 2, cols.tally[GROUPS] + opened % 2
        board.shape_costs[opened] = shape_cost(board, rows, cols, shape[0], shape[1])
    best, least = (rows.group[atoms[0]], cols.group[atoms[1]]), np.inf
    for row in range(height):
        for col in range(width):
            block = row * rows.stride + col
            with_row = board.blocks[block] + rows.profiles[atoms[0], col]
            with_col = board.blocks[block] + cols.profiles[atoms[1], row]
            with_both = with_row + cols.profiles[atoms[1], row] + cell
            cost = rows.costs[row] + cols.costs[col] + block_cost(board, with_both)
            cost -= block_cost(board, with_row) + block_cost(board, with_col) - board.terms[block]
            cost += board.shape_costs[2 * (rows.sizes[row] == 0) + (cols.sizes[col] == 0)]
            cost -= heat * gumbel(board)
            if cost < least:
                best, least = (row, col), cost
    return best
