"""`greedy` where the measure adds up along one side, which is a line or is sorted."""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools, Floats, Ints
from gapless.heuristics.grouping.binning import best_of
from gapless.heuristics.grouping.shared.one_side import OneSide
from gapless.heuristics.grouping.shared.posing import trend_by_atoms
from gapless.problems.grouping.solution import SLACK, Grouping, merge_table
from gapless.problems.grouping.trend import COURSES, wrong_steps

# A round makes one merge, and another for each few groups past so many.
_MANY_GROUPS, _SURPLUS_PER_MERGE = 64, 4


def merged_bins(lines: list[OneSide], budget: Budget, full_path: bool) -> Grouping | None:
    found = [each for line in lines if (each := _merge_bins(line, budget, full_path))]
    return best_of(lines[0].problem, found)


def _merge_bins(side: OneSide, budget: Budget, full_path: bool) -> Grouping | None:
    """Merge the groups that break a rule, and then others until that would lower the measure."""
    rows, over = side.core.rows, side.divisor_of
    groups, columns = np.arange(len(rows.mass)), np.arange(len(side.totals))
    best, best_value = None, -math.inf
    while True:
        cells = merge_table(side.cells, groups, columns)
        count, ordinals = len(cells), int(groups[rows.ordinals - 1]) + 1
        first, second = _pairs(count, ordinals)
        terms = side.terms(np.concatenate([cells, cells[first] + cells[second]]))
        is_faulty = terms[:count] == -np.inf
        own = np.where(is_faulty, 0, terms[:count])
        changes = terms[count:] - own[first] - own[second]
        # Infeasible groups that stay so together, as for lack of one class, are pooled first.
        changes[is_faulty[first] & is_faulty[second] & (changes == -np.inf)] = np.inf
        is_faulty |= (cells.sum(1) < side.least_group) | (cells.min(1) < side.least_cell)
        mends = is_faulty[first] | is_faulty[second]
        if not is_faulty.any() and (trend := trend_by_atoms(side.problem)):
            mends[: ordinals - 1] = _against(trend, cells[:ordinals])
        total, is_sound = float(own.sum()), not (is_faulty.any() or mends.any())
        if is_sound and count <= rows.most and total / over(count) >= best_value:
            best, best_value = groups, total / over(count)
        if count == rows.fewest or budget.expired():
            break
        ranked = np.argsort(-changes, kind="stable")
        for a, b in np.sort(groups[rows.cannot_link]).tolist():
            ranked = ranked[(first[ranked] != a) | (second[ranked] != b)]
        surplus = count - max(_MANY_GROUPS, rows.most if count > rows.most else 0)
        merges = 1 + max(surplus, 0) // _SURPLUS_PER_MERGE
        if not is_sound:
            ranked = ranked[mends[ranked]]
            merges = (len(ranked) + 1) // 2
        elif count <= rows.most and not full_path:
            ranked = ranked[(total + changes[ranked]) / over(count - 1) >= total / over(count)]
        if not len(chosen := ranked[: min(merges, count - rows.fewest)]):
            break
        groups = _after_merges(count, first[chosen], second[chosen])[groups]
    return None if best is None else side.solution(best)


def _pairs(count: int, ordinals: int) -> tuple[Ints, Ints]:
    """The neighbors, and then each floating group with every one before it."""
    firsts = [np.arange(ordinals - 1), *map(np.arange, range(ordinals, count))]
    seconds = [np.arange(1, ordinals), *(np.full(each, each) for each in range(ordinals, count))]
    return np.concatenate(firsts), np.concatenate(seconds)


def _against(trend: str, cells: Floats) -> Bools:
    """The steps that break a trend, with its turn where pooling them would lose the least."""
    wrong, mass = wrong_steps(cells, SLACK), cells.sum(1) / cells.sum()
    losses = np.diff(cells[:, 1] / cells.sum(1)) ** 2 / (1 / mass[:-1] + 1 / mass[1:])
    summed = np.zeros((2, len(cells)))
    summed[:, 1:] = (wrong * (losses + SLACK)).cumsum(1)
    options = []
    for first, last in ((course[0], course[-1]) for course in COURSES[trend]):
        costs = summed[first] + (summed[last, -1] - summed[last])
        turn = int(costs.argmin())
        options.append((costs[turn], np.concatenate([wrong[first, :turn], wrong[last, turn:]])))
    return min(options, key=lambda option: option[0])[1]


def _after_merges(count: int, first: Ints, second: Ints) -> Ints:
    """The groups' new numbers. A merge is left out if an earlier one has taken one of its pair."""
    target, taken = np.arange(count), set()
    for a, b in zip(first.tolist(), second.tolist(), strict=True):
        if a not in taken and b not in taken:
            taken |= {a, b}
            target[b] = a
    numbers: Ints = (target == np.arange(count)).cumsum() - 1
    return numbers[target]
