"""Refutes subtrees: a search over the cells of their tables, which keeps arc consistency."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import inlined, lean_kernel, lowest_bit, popcount
from gapless.core.data import Ints, Words
from gapless.exact.hierarchy.bottom_up import MOST_VALUES
from gapless.exact.hierarchy.bottom_up.pairs import MOST_BLOCKS
from gapless.exact.hierarchy.bottom_up.propagation import (
    FAILED,
    NODE,
    UNCHANGED,
    Space,
    revise,
)
from gapless.exact.hierarchy.bottom_up.subtrees import LEAF, SIDE_BY_SIDE, Tokens
from gapless.heuristics.hierarchy.bits import empty_sets

REFUTED, SOLVED, UNDECIDED = range(3)
# About the nanoseconds of a step, which is one cell in one `revise`, and of a call of the kernel.
_STEP_COST, _CALL_COST = 14, 20_000
# Laying out a subtree takes as long as so many steps. After so many, the search may be paused.
_LAYOUT_STEPS, STEPS_AT_ONCE = 50, 500_000
# A subtree of 16 leaves has fewer nodes. One with more cells stays undecided.
_MOST_NODES, _MOST_CELLS = 64, 512
# After so many blocks in a row that narrow nothing, branching is quicker than revising the rest.
_QUIET_BLOCKS = 4
# Where a paused search stands: its subtree, with that one's nodes, cells and steps, and the depth.
_LINE, _NODES, _CELLS, _STEPS, _DEPTH = range(5)


class Stack(NamedTuple):
    """The state of the search. The first four have a line for each depth."""

    domains: Ints
    opened: Ints  # for each table, how many values it has been given
    chosen: Ints  # the cell that is branched on
    tried: Ints  # the values that its first branch stands for
    nodes: NDArray[np.void]
    owners: Ints  # each cell's table
    reached: Ints
    failures: Ints
    order: Ints  # of the blocks, those that narrowed a domain lately first
    space: Space
    place: Ints


def new_stack(blocks: int = MOST_BLOCKS) -> Stack:
    depths = _MOST_CELLS + 1
    chosen, tried, owners, reached = np.zeros((4, depths), np.int64)
    rows = (_MOST_NODES * MOST_VALUES, *[_MOST_NODES] * 4, MOST_VALUES)
    return Stack(
        np.zeros((depths, _MOST_CELLS), np.int64),
        np.zeros((depths, _MOST_NODES), np.int64),
        chosen,
        tried,
        np.zeros(_MOST_NODES, NODE),
        owners,
        reached,
        np.zeros(_MOST_CELLS, np.int64),
        np.zeros(blocks, np.int64),
        Space(*map(empty_sets, rows)),
        np.zeros(_DEPTH + 1, np.int64),
    )


def decide(
    subtrees: Tokens, blocks: Words, first_rows: Ints, is_root: bool, most_steps: int, stack: Stack
) -> Generator[int, None, Ints]:
    """For each line, whether that subtree has tables that tell all the pairs apart.

    It yields its costs. The cells of the last one's solution are left in `stack.chosen`.
    """
    verdicts = np.full(len(subtrees), UNDECIDED)
    stack.place[:] = 0
    while len(blocks) and stack.place[_LINE] < len(subtrees):
        steps = _go_on(
            subtrees, verdicts, blocks, first_rows, is_root, most_steps, STEPS_AT_ONCE, stack
        )
        yield _CALL_COST + _STEP_COST * steps
    return verdicts


@lean_kernel
def _go_on(
    subtrees: Tokens,
    verdicts: Ints,
    blocks: Words,
    first_rows: Ints,
    is_root: bool,
    most_steps: int,
    at_once: int,
    stack: Stack,
) -> int:
    place, steps = stack.place, 0
    while place[_LINE] < len(subtrees) and steps < at_once:
        line = place[_LINE]
        # Narrower tables over the same inputs follow, and fail with the first that does.
        if (
            line
            and verdicts[line - 1] == REFUTED
            and _is_narrower(subtrees[line], subtrees[line - 1])
        ):
            verdicts[line] = REFUTED
        else:
            if not place[_STEPS]:
                place[_NODES], place[_CELLS] = _lay_out(subtrees[line], first_rows, is_root, stack)
            count, cells = place[_NODES], place[_CELLS]
            if cells:
                class_row, limit = (
                    first_rows[-2] if is_root else 0,
                    min(at_once, most_steps - place[_STEPS]),
                )
                verdicts[line], spent = _search(count, cells, blocks, class_row, limit, stack)
                place[_STEPS] += spent
                steps += spent + _LAYOUT_STEPS
                if verdicts[line] == UNDECIDED and place[_STEPS] < most_steps:
                    break
        place[_LINE], place[_STEPS], place[_DEPTH] = line + 1, 0, 0
    return steps


@inlined
def _is_narrower(tokens: Tokens, other: Tokens) -> bool:
    """Whether they differ only in their last tables, and the first has fewer values."""
    for place in range(len(tokens) - 1):
        if tokens[place] != other[place]:
            is_last = not (tokens[place + 1] or other[place + 1])
            is_wider = other[place] == SIDE_BY_SIDE or other[place] > tokens[place]
            return is_last and is_wider and tokens[place] > SIDE_BY_SIDE
    return False


@inlined
def _search(
    count: int, cells: int, blocks: Words, class_row: int, most_steps: int, stack: Stack
) -> tuple[int, int]:
    """The verdict on the subtree that is laid out, and the steps that it took."""
    nodes, failures = stack.nodes[:count], stack.failures
    if not stack.place[_STEPS]:
        for block in range(len(blocks)):
            stack.order[block] = block
    depth, steps, failed_last = stack.place[_DEPTH], 0, -1
    while steps < most_steps:
        outcome, revised = _propagate(nodes, blocks, class_row, depth, cells, stack)
        steps += revised * cells
        if outcome == FAILED:
            if not depth:
                return REFUTED, steps
            depth -= 1
            failed_last = stack.chosen[depth]
            stack.domains[depth, failed_last] &= ~stack.tried[depth]
            failures[failed_last] += 1
            continue
        cell = _branching_cell(stack.domains[depth], cells, failed_last, stack)
        if cell >= 0:
            failed_last = failed_last if cell == failed_last else -1
            _branch(depth, cell, cells, count, stack)
            depth += 1
        elif outcome == UNCHANGED:
            for each in range(cells):
                stack.chosen[each] = lowest_bit(stack.domains[depth, each])
            return SOLVED, steps
    stack.place[_DEPTH] = depth
    return UNDECIDED, steps


@inlined
def _propagate(
    nodes: NDArray[np.void], blocks: Words, class_row: int, depth: int, cells: int, stack: Stack
) -> tuple[int, int]:
    """Revise blocks until they narrow nothing. Returns the outcome and the revisions.

    It leaves blocks out only if there is a cell to branch on.
    """
    order, domains, outcome = stack.order, stack.domains[depth], UNCHANGED
    for cell in range(cells):
        stack.reached[cell] = 0
    place = revised = quiet = 0
    while place < len(blocks):
        own = revise(nodes, blocks[order[place]], class_row, domains, stack.reached, stack.space)
        revised += 1
        if own != UNCHANGED:
            order[place], order[place // 2] = order[place // 2], order[place]
            if own == FAILED:
                return FAILED, revised
            outcome, quiet = own, 0
            continue
        quiet += 1
        if quiet >= _QUIET_BLOCKS and _branching_cell(domains, cells, -1, stack) >= 0:
            # This block goes last, so that those left out get their turn.
            for later in range(place + 1, len(blocks)):
                order[later - 1], order[later] = order[later], order[later - 1]
            break
        place += 1
    return outcome, revised


@inlined
def _branching_cell(domains: Ints, cells: int, failed_last: int, stack: Stack) -> int:
    """Of the open cells that an example is sure to reach, the one that failed last, or else the
    likeliest to fail. If there is none, -1."""
    best, highest = -1, 0.0
    for cell in range(cells):
        others = popcount(domains[cell]) - 1
        if others and stack.reached[cell]:
            if cell == failed_last:
                return cell
            score = stack.failures[cell] * stack.reached[cell] / others
            if score > highest:
                best, highest = cell, score
    return best


@inlined
def _branch(depth: int, cell: int, cells: int, count: int, stack: Stack) -> None:
    """Give a cell its lowest value, one level down.

    The values that no branch has given to a table are interchangeable, so one stands for all. The
    root's are not, and count as given.
    """
    for each in range(cells):
        stack.domains[depth + 1, each] = stack.domains[depth, each]
    for each in range(count):
        stack.opened[depth + 1, each] = stack.opened[depth, each]
    value, table = lowest_bit(stack.domains[depth, cell]), stack.owners[cell]
    stack.domains[depth + 1, cell] = stack.tried[depth] = 1 << value
    stack.chosen[depth] = cell
    if value >= stack.opened[depth, table]:
        stack.tried[depth] = -1 << value
        stack.opened[depth + 1, table] = value + 1


@inlined
def _lay_out(tokens: Tokens, first_rows: Ints, is_root: bool, stack: Stack) -> tuple[int, int]:
    """The numbers of nodes and of cells. A subtree that is too large gets no cells."""
    nodes, unused = stack.nodes, stack.chosen
    height = row = cells = count = 0
    while count < len(tokens) and tokens[count]:
        token, node = np.int64(tokens[count]), nodes[count]
        stack.opened[0, count] = 0
        if token >= LEAF:
            node.left, node.cell = -1, first_rows[token - LEAF]
            node.size = first_rows[token - LEAF + 1] - node.cell
        else:
            height -= 2
            node.left, node.right, node.cell = unused[height], unused[height + 1], cells
            combinations = nodes[node.left].size * nodes[node.right].size
            node.size = combinations if token == SIDE_BY_SIDE else token
            if is_root and (count + 1 == len(tokens) or not tokens[count + 1]):
                token = node.size = stack.opened[0, count] = first_rows[-1] - first_rows[-2]
            if node.size > MOST_VALUES or cells + combinations > _MOST_CELLS:
                return 0, 0
            for place in range(combinations):
                domain = 1 << place if token == SIDE_BY_SIDE else (1 << node.size) - 1
                stack.domains[0, cells], stack.owners[cells] = domain, count
                stack.failures[cells] = 1
                cells += 1
        node.row, unused[height] = row, count
        row += node.size
        height += 1
        count += 1
    return count, cells
