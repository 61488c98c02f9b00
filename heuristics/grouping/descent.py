"""Hill climbing: moves one category or one cut at a time, first to feasibility, then upward."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import kernel, lean_kernel
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import (
    TINY_DIVISOR,
    beats,
    block_gain,
    objective,
    side_spread,
)
from gapless.problems.grouping.traits import (
    INFORMATION,
    ORDINAL,
    OVER_LEAST_FREEDOM,
    ROWS_ARE_FREE,
    Traits,
)

# A line holds its mass, its number of atoms, how many of those are ordinal, and its cells.
_MASS, _ATOMS, _ORDINALS, _CELLS = range(4)
# `Board.sizes` holds the slots in use, the number of column groups, and the effort spent.
_SLOTS, _WIDTH, _EFFORT = range(3)
# A difference below this part of what was subtracted has lost three digits or more.
_CANCELLED = 1e-3


class Board(NamedTuple):
    """Room for regrouping the rows while the columns' groups stay fixed.

    Groups live in slots. On an ordinal side every other slot starts empty, so a group can split.
    The rules are repeated here, because handing a whole `Core` to the inner loop is slow.
    `has_tiny_atom` says that what a subtraction rounds away may matter.
    """

    atoms: Floats
    slots: Floats
    col_mass: Floats
    col_spread: Floats
    above: Floats
    numbers: Ints
    sizes: Ints
    cannot_link: Ints
    traits: Traits
    flipped: bool
    min_share: float
    min_cell: float
    fewest: int
    most: int
    has_tiny_atom: bool


def board_for(core: Core) -> Board:
    rows, cols = core.p.shape
    return Board(
        np.empty((rows, _CELLS + cols)),
        np.empty((2 * rows + 1, _CELLS + cols)),
        np.empty(cols),
        np.empty(1),
        np.empty(cols),
        np.empty(2 * max(rows, cols) + 1, dtype=np.int64),
        np.zeros(3, dtype=np.int64),
        *(core.rows.cannot_link, core.traits, core.flipped, core.min_row_share, core.min_cell),
        *(core.rows.fewest, core.rows.most),
        bool(min(core.rows.mass.min(), core.cols.mass.min()) < TINY_DIVISOR),
    )


@lean_kernel
def climb(
    core: Core,
    flipped: Core,
    board: Board,
    flipped_board: Board,
    rows: Ints,
    cols: Ints,
    limit: int,
) -> tuple[float, float, int]:
    """Improve the groups in place. Returns their violation, their objective and the effort."""
    board.sizes[_EFFORT] = flipped_board.sizes[_EFFORT] = 0
    effort, moved = 0, True
    while moved and effort < limit:
        violation = 0.0
        # The rows, then the columns. As a loop, the sweep is compiled in only once.
        for _ in range(2):
            side_violation, reached, moved = _sweep(core, board, rows, cols, limit)
            violation += side_violation
            core, flipped = flipped, core
            board, flipped_board = flipped_board, board
            rows, cols = cols, rows
        effort = board.sizes[_EFFORT] + flipped_board.sizes[_EFFORT]
    return violation, reached, effort


@lean_kernel
def _renumber(groups: Ints, numbers: Ints, spaced: bool) -> int:
    """Number groups 0, 1, 2 or 0, 2, 4 by first appearance, and return how many there are."""
    for index in range(len(numbers)):
        numbers[index] = -1
    count = 0
    for atom in range(len(groups)):
        if numbers[groups[atom]] < 0:
            numbers[groups[atom]] = (1 + spaced) * count
            count += 1
        groups[atom] = numbers[groups[atom]]
    return count


@lean_kernel
def _lay_out(core: Core, board: Board, rows: Ints, cols: Ints) -> int:
    """Fill the board for these groups, and return the number of row groups."""
    atoms, slots = board.atoms, board.slots
    spaced = core.rows.ordinals > 0
    width = _renumber(cols, board.numbers, False)
    height = _renumber(rows, board.numbers, spaced)
    board.sizes[_SLOTS], board.sizes[_WIDTH] = (1 + spaced) * height + 1, width
    board.sizes[_EFFORT] += core.p.size
    for col in range(width):
        board.col_mass[col] = 0.0
    for j in range(len(cols)):
        board.col_mass[cols[j]] += core.cols.mass[j]
    board.col_spread[0] = side_spread(core.traits, board.col_mass, width)
    for slot in range(board.sizes[_SLOTS]):
        for at in range(_CELLS + width):
            slots[slot, at] = 0.0
    for i in range(len(rows)):
        for col in range(width):
            atoms[i, _CELLS + col] = 0.0
        atoms[i, _MASS], atoms[i, _ATOMS] = core.rows.mass[i], 1.0
        atoms[i, _ORDINALS] = i < core.rows.ordinals
        for j in range(len(cols)):
            atoms[i, _CELLS + cols[j]] += core.p[i, j]
        for at in range(_CELLS + width):
            slots[rows[i], at] += atoms[i, at]
    return height


@kernel
def _resum_cancelled(sums: Floats, atoms: Floats, rows: Ints, gone: int, slot: int) -> int:
    """Add up anew those sums of a slot that came mostly from the atom that has gone.

    Returns the effort.
    """
    effort = 0
    for at in range(len(sums)):
        if sums[at] < _CANCELLED * atoms[gone, at]:
            sums[at] = 0.0
            for atom in range(len(rows)):
                if rows[atom] == slot:
                    sums[at] += atoms[atom, at]
            effort += len(rows)
    return effort


@lean_kernel
def _move(board: Board, rows: Ints, atom: int, slot: int) -> None:
    source = rows[atom]
    for at in range(_CELLS + board.sizes[_WIDTH]):
        board.slots[source, at] -= board.atoms[atom, at]
        board.slots[slot, at] += board.atoms[atom, at]
    rows[atom] = slot
    if board.has_tiny_atom:
        sums = board.slots[source, : _CELLS + board.sizes[_WIDTH]]
        board.sizes[_EFFORT] += _resum_cancelled(sums, board.atoms, rows, atom, source)


@lean_kernel
def _assess(board: Board, rows: Ints) -> tuple[float, float]:
    """How far the rows' groups and the cells are from feasible, and the table's objective."""
    slots, above, traits, width = board.slots, board.above, board.traits, board.sizes[_WIDTH]
    height = 0
    violation = gain = untied = row_spread = mass_above = 0.0
    for col in range(width):
        above[col] = 0.0
    for slot in range(board.sizes[_SLOTS]):
        if slots[slot, _ATOMS] == 0:
            continue
        height += 1
        mass, left_above, left_here = slots[slot, _MASS], 0.0, 0.0
        row_spread += 2 * mass * mass_above
        mass_above += mass
        violation += max(board.min_share - mass, 0.0)
        if traits & ORDINAL and slots[slot, _ORDINALS] == 0:
            violation += 1
        for col in range(width):
            cell = max(slots[slot, _CELLS + col], 0.0)
            violation += max(board.min_cell - cell, 0.0)
            if not traits & ORDINAL:
                gain += block_gain(traits, board.flipped, cell, mass, board.col_mass[col])
            else:
                concordant, discordant = 2 * left_above * cell, 2 * left_here * above[col]
                gain += concordant - discordant
                untied += concordant + discordant
                left_above += above[col]
                left_here += cell
                above[col] += cell
    for pair in range(len(board.cannot_link)):
        violation += rows[board.cannot_link[pair, 0]] == rows[board.cannot_link[pair, 1]]
    violation += 100 * max(board.fewest - height, height - board.most, 0)
    board.sizes[_EFFORT] += 3 * height * width + len(board.cannot_link) + 30
    col_spread = board.col_spread[0]
    # The loop has summed the rows' Gini index, and only this case wants their entropy.
    if traits & INFORMATION and board.flipped:
        row_spread = side_spread(traits, slots[:, _MASS], board.sizes[_SLOTS])
    reached = objective(traits, board.flipped, gain, untied, height, width, row_spread, col_spread)
    return violation, reached


@lean_kernel
def _is_better(new: tuple[float, float], old: tuple[float, float]) -> bool:
    return beats(old[0], new[0]) or (not beats(new[0], old[0]) and beats(new[1], old[1]))


@lean_kernel
def _sweep(
    core: Core, board: Board, rows: Ints, cols: Ints, limit: int
) -> tuple[float, float, bool]:
    """Try every move of the rows once. Returns violation, objective and whether anything moved."""
    height = _lay_out(core, board, rows, cols)
    best = first = _assess(board, rows)
    atoms, ordinals = len(rows), core.rows.ordinals
    # Only Tschuprow's t and ordinal measures gain by merging the predicting side.
    settled = bool(
        (core.traits & (OVER_LEAST_FREEDOM | ROWS_ARE_FREE)) and not core.flipped and not best[0]
    )
    if height == atoms and (core.rows.fewest == atoms or (settled and atoms > len(cols))):
        return best[0], best[1], False
    for atom in range(ordinals, atoms):
        home = rows[atom]
        for slot in range(board.sizes[_SLOTS] if board.sizes[_EFFORT] < limit else 0):
            if slot != home and (board.slots[slot, _ATOMS] or slot == board.sizes[_SLOTS] - 1):
                _move(board, rows, atom, slot)
                trial = _assess(board, rows)
                if _is_better(trial, best):
                    best, home = trial, slot
        _move(board, rows, atom, home)
    start = int(np.int64(0))  # A literal would have numba compile the callees twice.
    while start < ordinals and board.sizes[_EFFORT] < limit:
        middle = _run_end(rows, start, ordinals)
        if middle < ordinals:
            end = _run_end(rows, middle, ordinals)
            best, middle = _recut(board, rows, start, middle, end, rows[middle], best)
        spare = rows[start] + 1
        if middle > start + 1 and board.slots[spare, _ATOMS] == 0:
            best, _ = _recut(board, rows, start, middle, middle, spare, best)
        start = middle
    return best[0], best[1], _is_better(best, first)


@lean_kernel
def _run_end(rows: Ints, start: int, ordinals: int) -> int:
    end = start
    while end < ordinals and rows[end] == rows[start]:
        end += 1
    return end


@lean_kernel
def _recut(
    board: Board,
    rows: Ints,
    start: int,
    cut: int,
    end: int,
    right: int,
    best: tuple[float, float],
) -> tuple[tuple[float, float], int]:
    """Put the best cut in a run of ordinal atoms; those after it go to the slot `right`."""
    left = rows[start]
    for atom in range(start, cut):
        _move(board, rows, atom, right)
    for atom in range(start, end):
        _move(board, rows, atom, left)
        trial = _assess(board, rows)
        if _is_better(trial, best):
            best, cut = trial, atom + 1
    for atom in range(cut, end):
        _move(board, rows, atom, right)
    return best, cut
