"""Kernels for `greedy`: what each merge of two rows, or of two columns, adds to the length."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.mdl.atoms import atom_sizes
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.problems.grouping.mdl_terms import group_length, log_factorial


class Lines(NamedTuple):
    """The groups of one side, each at the place of its first atom. One that is gone has size 0.

    `loss[a, 0]` is for merging a with the ordinal line `following[a]`, and `loss[a, 1 + i]` with
    the later line `ordinals + i`. Losses leave out the shape's term. `least[a]` is a lower bound
    on `loss[a]`, which is made exact only when a is the best candidate (Müllner's scheme).
    """

    cells: Floats
    cases: Floats
    sizes: Floats
    ordinals: int
    following: Ints
    loss: Floats
    least: Floats
    # Room for a number and an index a line.
    sums: Floats
    listed: Ints


def lines_of(axis: Axis, counts: Floats) -> Lines:
    atoms = len(counts)
    following = np.arange(1, atoms + 1)
    following[following >= axis.ordinals] = -1
    return Lines(
        cells=counts.copy(),
        cases=counts.sum(1),
        sizes=atom_sizes(axis),
        ordinals=axis.ordinals,
        following=following,
        loss=np.full((atoms, 1 + atoms - axis.ordinals), np.inf),
        least=np.full(atoms, np.inf),
        sums=np.empty(atoms),
        listed=np.empty(atoms, dtype=np.int64),
    )


@lean_kernel
def slot_of(lines: Lines, later: int) -> int:
    return max(1 + later - lines.ordinals, 0)


@lean_kernel
def fill_losses(lines: Lines, other: Lines, line: int, start: int, table: Floats) -> None:
    """Work out the losses between a line and those from `start` on that it may merge with."""
    partners = 0
    for each in range(start, len(lines.sizes)):
        early, late = min(line, each), max(line, each)
        is_allowed = late >= lines.ordinals or lines.following[early] == late
        if each != line and lines.sizes[each] and is_allowed:
            lines.listed[partners], lines.sums[partners] = each, 0.0
            partners += 1
    for across in range(len(other.sizes)):
        # A block that is empty in either line keeps its term.
        count = lines.cells[line, across]
        if count:
            alone = log_factorial(count, table)
            for place in range(partners):
                more = other.cells[across, lines.listed[place]]
                if more:
                    apart = alone + log_factorial(more, table)
                    lines.sums[place] += apart - log_factorial(count + more, table)
    cases, size = lines.cases[line], lines.sizes[line]
    alone = group_length(cases, size, table)
    for place in range(partners):
        each = lines.listed[place]
        loss = group_length(cases + lines.cases[each], size + lines.sizes[each], table)
        loss -= alone + group_length(lines.cases[each], lines.sizes[each], table)
        loss += lines.sums[place]
        early, late = min(line, each), max(line, each)
        lines.loss[early, slot_of(lines, late)] = loss
        lines.least[early] = min(lines.least[early], loss)


@lean_kernel
def best_merge(lines: Lines) -> tuple[float, int, int]:
    """The least loss, which is infinite if no merge is left, and its two lines."""
    while True:
        early = _first_least(lines.least)
        slot = _first_least(lines.loss[early])
        loss = lines.loss[early, slot]
        if loss <= lines.least[early]:
            return loss, early, lines.ordinals + slot - 1 if slot else lines.following[early]
        lines.least[early] = loss


@lean_kernel
def _first_least(values: Floats) -> int:
    best = 0
    for index in range(len(values)):
        if values[index] < values[best]:
            best = index
    return best


@lean_kernel
def merge(lines: Lines, other: Lines, early: int, late: int, table: Floats) -> None:
    """Merge two lines. The caller then fills the losses of `early`."""
    _update_crossing_losses(other, lines.cells[early], lines.cells[late], table)
    for across in range(len(other.sizes)):
        lines.cells[early, across] += lines.cells[late, across]
        other.cells[across, early] = lines.cells[early, across]
        lines.cells[late, across] = other.cells[across, late] = 0.0
    lines.cases[early] += lines.cases[late]
    lines.sizes[early] += lines.sizes[late]
    lines.sizes[late], lines.least[late] = 0.0, np.inf
    for slot in range(lines.loss.shape[1]):
        lines.loss[late, slot] = np.inf
    if late < lines.ordinals:
        lines.following[early], lines.loss[early, 0] = lines.following[late], np.inf
    else:
        for each in range(late):
            lines.loss[each, slot_of(lines, late)] = np.inf


@lean_kernel
def _update_crossing_losses(lines: Lines, first: Floats, second: Floats, table: Floats) -> None:
    """Two lines of the other side merge, which changes two blocks of each line of this side."""
    count = first_free = 0
    for line in range(len(first)):
        if first[line] or second[line]:
            lines.listed[count] = line
            lines.sums[count] = _log_binomial(first[line], second[line], table)
            count += 1
            first_free += line < lines.ordinals
    for place in range(count):
        early = lines.listed[place]
        start = max(place + 1, first_free)
        if place + 1 < first_free and lines.listed[place + 1] == lines.following[early]:
            start -= 1  # for the ordinal neighbor
        for step in range(start, count):
            partner = step if step >= first_free else place + 1
            late = lines.listed[partner]
            joint = _log_binomial(first[early] + first[late], second[early] + second[late], table)
            slot = slot_of(lines, late)
            lines.loss[early, slot] += lines.sums[place] + lines.sums[partner] - joint
            lines.least[early] = min(lines.least[early], lines.loss[early, slot])


@lean_kernel
def _log_binomial(first: float, second: float, table: Floats) -> float:
    apart = log_factorial(first, table) + log_factorial(second, table)
    return log_factorial(first + second, table) - apart
