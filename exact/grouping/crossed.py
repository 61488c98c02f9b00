"""The exact solver for several predictors: tables of rising size, until none left can win."""

import math
from collections.abc import Iterator
from itertools import combinations, islice, product

import numpy as np

from gapless.exact.grouping.crossed_kernel import search_targets
from gapless.exact.grouping.crossed_layout import Goal, Layout
from gapless.exact.grouping.exhaustive import partitions
from gapless.exact.grouping.search import search as two_way_search
from gapless.problems.budget import Budget
from gapless.problems.data import Floats, Ints, Variable
from gapless.problems.grouping.core import Axis, Grouping
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem
from gapless.problems.grouping.measures import (
    GK_TAU,
    THEIL_U,
    TSCHUPROW,
    standardized_residuals,
)
from gapless.problems.grouping.problem import MOST_CELLS, GroupingProblem
from gapless.problems.grouping.side import MOST_NOMINAL, Rules
from gapless.problems.grouping.terms import beats, merit_of, value_of
from gapless.problems.incumbent import Incumbent

Best = Incumbent[CrossedGrouping]

_BATCH = 256
_MANY_CELLS = 20_000
# A two-way search takes about as long as the kernel does for this many partitions of the target.
_TWO_WAY_COST = 100
_MOST_CROSSINGS = 10**6
_MOST_PAIR_VISITS = 10**8


def search(problem: CrossedProblem, best: Best, budget: Budget) -> None:
    if problem.contradictory:
        return best.prove_exhausted("the constraints")
    layout = Layout(problem, range(len(problem.sides)))
    spectrum = Spectrum(problem.measure.code, layout.space.p)
    best.prove(value_of(spectrum.measure, spectrum.peak), "the spectral bound")
    if spectrum.measure in (GK_TAU, THEIL_U):
        _bound_by_unmerged_rows(problem, best, budget)
    singles = layout.space.last_needed < 0
    if singles and not best.closed:
        _split_one_predictor(problem, best, budget)
    if best.closed:
        return None
    if budget.expired():
        highest = max(map(spectrum.ceiling, _goals(problem, singles=False)))
        return best.prove(value_of(spectrum.measure, highest), "the spectral bound")

    goals = sorted(_goals(problem, singles), key=spectrum.ceiling, reverse=True)
    goals = [goal for goal in goals if beats(spectrum.ceiling(goal), _merit(best))]
    if _rows_are_fewer(problem, {goal.cols for goal in goals}):
        _try_all_rows(problem, best, budget)
    else:
        if goals and singles and len(problem.sides) > 2 and len(problem.counts) > _MANY_CELLS:
            _try_pairs(problem, goals[0], best, budget)
        for goal in goals:
            if budget.expired() or not beats(spectrum.ceiling(goal), _merit(best)):
                break
            # Every shape with a higher ceiling has been searched.
            best.prove(value_of(spectrum.measure, spectrum.ceiling(goal)), "the spectral bound")
            _try_all_targets(layout, goal, best, budget)
    return None if budget.expired() else best.prove_exhausted("branch and bound")


class Spectrum:
    """Bounds from the singular values of a table's standardized residuals.

    Merged into k x l, it keeps at most the top min(k, l) - 1 squared ones as its phi2. Goodman
    and Kruskal's tau is a weighted mean of the phi2 of two-column tables, so the top one bounds it.
    """

    def __init__(self, measure: int, p: Floats) -> None:
        self.measure = measure
        squares = np.linalg.svd(standardized_residuals(p), compute_uv=False) ** 2
        self.sums = np.minimum(squares * (1 + 1e-13), 1).cumsum()
        self.peak = 1.0 if measure == THEIL_U else float(self.sums[0])

    def ceiling(self, goal: Goal) -> float:
        """The highest merit of any table that the goal asks for."""
        if self.measure in (GK_TAU, THEIL_U):
            return self.peak
        # Once the rows outnumber the columns, more of them cannot help.
        enough = min(goal.most_rows, max(goal.fewest_rows, goal.cols))
        rows = np.arange(goal.fewest_rows, enough + 1)
        rank = np.minimum(rows, goal.cols) - 1
        norm = np.sqrt((rows - 1) * (goal.cols - 1)) if self.measure == TSCHUPROW else rank
        return float((self.sums[np.minimum(rank, len(self.sums)) - 1] / norm).max())


def _merit(best: Best) -> float:
    problem: CrossedProblem = best.problem  # type: ignore[assignment]
    return -1.0 if best.value is None else merit_of(problem.measure.code, best.value)


def _goals(problem: CrossedProblem, singles: bool) -> Iterator[Goal]:
    """Ranges of shapes. Only Tschuprow's t needs several, as it keeps falling with the rows."""
    target = problem.axes[-1]
    fewest = max(problem.shape.fewest, _fewest_crossed_rows(problem) if singles else 2)
    while fewest <= problem.most_rows:
        most = problem.most_rows
        if problem.measure.code == TSCHUPROW:
            most = min(most, fewest + fewest // 2)
        yield from (Goal(fewest, most, n, singles) for n in range(target.fewest, target.most + 1))
        fewest = most + 1


def _fewest_crossed_rows(problem: CrossedProblem) -> int:
    """Any table with fewer rows is also the split of one predictor alone.

    Two split predictors make four rows, unless some pair of their values has no cases.
    """
    if len(problem.sides) ** 2 * len(problem.counts) > _MOST_PAIR_VISITS:
        return 3
    for first, second in combinations(problem.cells, 2):
        width = second.max() + 1
        pairs = (first.max() + 1) * width
        if pairs > len(first) or np.count_nonzero(np.bincount(first * width + second)) < pairs:
            return 3
    return 4


def _try_all_targets(layout: Layout, goal: Goal, best: Best, budget: Budget) -> None:
    if layout.bytes_needed(goal.cols) > max(budget.free_memory(), 0):
        return budget.stop("memory")
    tables, path = layout.workspace(goal.cols)
    path.best_merit[0] = _merit(best)
    axis = layout.problem.axes[-1]
    listing = partitions(axis, goal.cols, ranked=False)
    while (batch := list(islice(listing, _BATCH))) and not budget.expired():
        targets = _keeping_apart(axis, np.array(batch, dtype=np.int64))
        masses = (targets[:, None] == np.arange(goal.cols)[:, None]) @ axis.mass
        targets = targets[masses.min(1) >= layout.space.min_share]
        winner = search_targets(layout.space, goal, targets, tables, path, budget.flag)
        if winner >= 0:
            best.offer(layout.solution(path.best_group, targets[winner]))
    return None


def _try_pairs(problem: CrossedProblem, goal: Goal, best: Best, budget: Budget) -> None:
    """A good solution early, from the small tables of two predictors each."""
    for pair in combinations(range(len(problem.sides)), 2):
        if not budget.expired():
            _try_all_targets(Layout(problem, pair), goal, best, budget)


def _keeping_apart(axis: Axis, groups: Ints) -> Ints:
    kept: Ints = groups[(groups[:, axis.apart[:, 0]] != groups[:, axis.apart[:, 1]]).all(1)]
    return kept


def _rows_are_fewer(problem: CrossedProblem, col_counts: set[int]) -> bool:
    """Whether it is quicker to list the predictors' partitions than the target's."""
    *predictors, target = problem.axes
    rows = math.prod(float(_partition_counts(axis).sum()) for axis in predictors)
    cols = sum(count for n, count in enumerate(_partition_counts(target)) if n in col_counts)
    return rows < min(cols / _TWO_WAY_COST, _MOST_CROSSINGS) and _fits_two_way(problem)


def _partition_counts(axis: Axis) -> Floats:
    """The number of partitions into 0, 1, 2, ... groups. Past 100 atoms, any is too many."""
    ways = np.ones(1)
    for atom in range(min(len(axis.mass), 100)):
        choices = np.arange(len(ways)).clip(max=1 if atom < axis.scale else atom)
        ways = np.append(ways * choices, 0) + np.append(0, ways)
    return ways


def _fits_two_way(problem: CrossedProblem) -> bool:
    return len(problem.counts) <= MOST_NOMINAL and problem.size <= MOST_CELLS


def _try_all_rows(problem: CrossedProblem, best: Best, budget: Budget) -> None:
    """For a long target: each crossing in turn, with its columns left to the two-way search."""

    def every(axis: Axis) -> Ints:
        sizes = range(axis.fewest, axis.most + 1)
        found = [groups for size in sizes for groups in partitions(axis, size, ranked=False)]
        return _keeping_apart(axis, np.array(found, dtype=np.int64))[:, axis.atom_of]

    for rows in product(*map(every, problem.axes[:-1])):
        if budget.expired():
            return
        row_of, examples = problem.rows_of(rows)
        if problem.shape.fewest <= len(examples) <= problem.most_rows:
            fixed = _with_fixed_rows(problem, row_of)
            if found := _challenger(fixed, best, budget):
                best.offer(CrossedGrouping(rows, found.cols))


def _split_one_predictor(problem: CrossedProblem, best: Best, budget: Budget) -> None:
    """With all other predictors collapsed, the problem is two-way."""
    for index in np.argsort(list(map(len, problem.sides)), kind="stable"):
        if not budget.expired() and (found := _challenger(problem.alone(index), best, budget)):
            best.offer(problem.from_alone(index, found))


def _bound_by_unmerged_rows(problem: CrossedProblem, best: Best, budget: Budget) -> None:
    """Merging rows never raises these measures, so only a constraint can call for it."""
    if not _fits_two_way(problem):
        return
    finest = [axis.atom_of for axis in problem.axes[:-1]]
    row_of, examples = problem.rows_of(finest)
    if len(examples) < 2:
        return
    fixed = _with_fixed_rows(problem, row_of)
    free = GroupingProblem(fixed.table, fixed.measure.name, Rules(unmerged=True), fixed.rules[1])
    relaxed = _solved(free, budget)
    if relaxed.bound is not None:
        best.prove(relaxed.bound, "the best table with unmerged rows")
    if relaxed.solution is not None and problem.allows(
        solution := CrossedGrouping(finest, relaxed.solution.cols)
    ):
        best.offer(solution)


def _with_fixed_rows(problem: CrossedProblem, row_of: Ints) -> GroupingProblem:
    rows = Variable("rows", tuple(range(row_of.max() + 1)))
    return problem.two_way(row_of, rows, Rules(unmerged=True))


def _challenger(problem: GroupingProblem, best: Best, budget: Budget) -> Grouping | None:
    """A two-way problem's best solution, if that beats the best so far."""
    return _solved(problem, budget, best.value).solution


def _solved(
    problem: GroupingProblem, budget: Budget, to_beat: float | None = None
) -> Incumbent[Grouping]:
    best = Incumbent(problem)
    best.value = to_beat
    two_way_search(problem, best, budget)
    return best
