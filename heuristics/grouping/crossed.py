"""The bottom-up heuristic of Ritschard, Zighed and Nicoloyannis, for several predictors."""

from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import kernel, should_stop
from gapless.core.data import Bools, Floats, Ints
from gapless.heuristics.grouping.greedy import greedy as two_way_greedy
from gapless.heuristics.grouping.shared.objective import (
    TINY_DIVISOR,
    beats,
    block_gain,
    divisor,
    objective_of,
    side_spread,
    spread_of,
)
from gapless.heuristics.grouping.shared.posing import axes_of, from_atoms, is_contradictory
from gapless.heuristics.grouping.uncompiled import allowed_merges, greedy_by_calls
from gapless.heuristics.grouping.walk import walk
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem, combinations
from gapless.problems.grouping.solution import merge_table
from gapless.problems.grouping.traits import Traits

# Keys only find the rows that a merge would join, so a collision could not falsify a result.
_KEY_SEED = 0
_LARGE_CELLS = 20_000
# What a merge costs.
_GAIN, _LINES = range(2)


class SortedLines(NamedTuple):
    """The rows of a merged table, or its columns, sorted by context.

    Merging two groups joins their lines wherever those have the same context.
    """

    shares: Floats
    mass: Floats
    across: Floats  # the masses of the other side
    group: Ints
    context: Ints
    flipped: bool  # whether the lines are columns


def greedy(problem: CrossedProblem, budget: Budget) -> CrossedGrouping | None:
    """Make the best merge within any predictor or the target, until it would lower the measure.

    Ties go to the first predictor, then to the lowest indices. A broken rule forces merges.
    """
    if is_contradictory(problem):
        return None
    if not problem.measure.compiled:
        return greedy_by_calls(problem, budget)
    groups = [np.arange(len(axis.mass)) for axis in axes_of(problem)]
    cells = [
        axis.atom_of[each] for axis, each in zip(axes_of(problem), problem.cells, strict=False)
    ]
    table = merge_table(problem.shares, np.arange(len(cells[0])), axes_of(problem)[-1].atom_of)
    feasible = None
    # Merging a large table takes long, and a stop may come before the rules hold.
    if problem.size > _LARGE_CELLS and not problem.allows(from_atoms(problem, groups)):
        feasible = _best_alone(problem, budget)
    while True:
        row_of, examples = combinations(cells)
        cells = [each[examples] for each in cells]
        table = merge_table(table, row_of, np.arange(table.shape[1]))
        solution = from_atoms(problem, groups)
        now = -1.0
        if problem.allows(solution):
            feasible, now = (
                solution,
                objective_of(problem.measure.traits, problem.measure.of(table)),
            )
        found, side, kept, gone = _best_merge(problem, groups, cells, table, budget)
        if found < 0 or budget.expired() or beats(now, found):
            return feasible or _best_alone(problem, budget) or walk(problem, budget)
        numbers = np.arange(groups[side].max() + 1)
        renumbered = np.where(numbers == gone, kept, numbers - (numbers > gone))
        groups[side] = renumbered[groups[side]]
        if side < len(cells):
            cells[side] = renumbered[cells[side]]
        else:
            table = merge_table(table, np.arange(len(table)), renumbered)


def _best_alone(problem: CrossedProblem, budget: Budget) -> CrossedGrouping | None:
    """After a dead end, collapse all predictors but one, where the rules are easier to foresee."""
    found = [
        problem.from_alone(index, solution)
        for index in range(len(problem.sides))
        if not budget.stopped and (solution := two_way_greedy(problem.alone(index), budget))
    ]
    return max(filter(problem.allows, found), key=problem.score, default=None)


def _best_merge(
    problem: CrossedProblem, groups: list[Ints], cells: list[Ints], table: Floats, budget: Budget
) -> tuple[float, int, int, int]:
    """The objective after the best merge, or -1; its side; and its two groups."""
    row_mass, col_mass = table.sum(1), table.sum(0)
    keys = np.random.default_rng(_KEY_SEED).integers(2**63, size=len(cells))
    whole_key = sum(key * each for key, each in zip(keys, cells, strict=True))
    best = (-1.0, 0, 0, 0)
    for side, axis in enumerate(axes_of(problem)):
        if groups[side].max() < axis.fewest or budget.stopped:
            continue
        if side < len(cells):
            context = whole_key - keys[side] * cells[side]
            order = np.lexsort((cells[side], context))
            lines = SortedLines(
                table[order], row_mass[order], col_mass, cells[side][order], context[order], False
            )
        else:
            columns = np.arange(len(col_mass))
            lines = SortedLines(table.T.copy(), col_mass, row_mass, columns, 0 * columns, True)
        allowed = allowed_merges(axis, groups[side])
        found, kept, gone = _best_pair(
            problem.measure.traits,
            lines,
            allowed,
            problem.shape.fewest,
            np.zeros((2, *allowed.shape)),
            budget.flag,
        )
        if beats(found, best[0]):
            best = (found, side, kept, gone)
    return best


@kernel
def _gain(traits: Traits, lines: SortedLines, first: int, second: int) -> float:
    """The gain of two lines joined. That of a line joined with itself is twice its own."""
    gain, mass = 0.0, lines.mass[first] + lines.mass[second]
    for at, across in enumerate(lines.across):
        share = lines.shares[first, at] + lines.shares[second, at]
        gain += block_gain(traits, lines.flipped, share, mass, across)
    return gain


@kernel
def _with_columns_joined(
    traits: Traits, lines: SortedLines, own: Floats, low: int, high: int
) -> tuple[float, float]:
    """The gain and the spread after a merge of columns, with nothing subtracted."""
    gain, mass = _gain(traits, lines, low, high), lines.mass.copy()
    for column in range(len(own)):
        if column != low and column != high:
            gain += own[column]
    mass[low], mass[high] = mass[low] + mass[high], 0.0
    return gain, side_spread(traits, mass, len(mass))


@kernel
def _best_pair(
    traits: Traits, lines: SortedLines, allowed: Bools, fewest_rows: int, lost: Floats, flag: Ints
) -> tuple[float, int, int]:
    """`lost` is scratch for the gain, and for the lines, that each merge would cost."""
    size, total = len(lines.mass), 0.0
    own = np.empty(size)
    for second in range(size):
        own[second] = _gain(traits, lines, second, second) / 2
        total += own[second]
        first = second - 1
        while first >= 0 and lines.context[first] == lines.context[second]:
            low, high = lines.group[first], lines.group[second]
            if allowed[low, high]:
                lost[_GAIN, low, high] += (
                    own[first] + own[second] - _gain(traits, lines, first, second)
                )
                lost[_LINES, low, high] += 1
            first -= 1
        if should_stop(flag):
            return -1.0, 0, 0
    best, other = (-1.0, 0, 0), len(lines.across)
    col_mass = lines.mass if lines.flipped else lines.across
    spread = side_spread(traits, col_mass, len(col_mass))
    for low in range(len(allowed)):
        for high in range(low + 1, len(allowed)):
            left = size - int(lost[_LINES, low, high])
            if not allowed[low, high] or (left < fewest_rows and not lines.flipped):
                continue
            gain, after = max(total - lost[_GAIN, low, high], 0.0), spread
            if lines.flipped:
                after += spread_of(traits, lines.mass[low] + lines.mass[high])
                after -= spread_of(traits, lines.mass[low]) + spread_of(traits, lines.mass[high])
                if after < TINY_DIVISOR:
                    gain, after = _with_columns_joined(traits, lines, own, low, high)
            below = divisor(traits, lines.flipped, left, other, after, after, 0.0)
            found = gain / below if below > 0 else 0.0
            if beats(found, best[0]):
                best = (found, low, high)
    return best
