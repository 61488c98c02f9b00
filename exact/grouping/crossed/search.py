"""The exact solver for several predictors: tables of rising size, until none left can win."""

import math
from collections.abc import Iterator
from itertools import combinations, islice, product

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints, Variable
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.crossed.branch_and_bound import search_targets
from gapless.exact.grouping.crossed.layout import Goal, Layout
from gapless.exact.grouping.exhaustive import one_by_one
from gapless.exact.grouping.partitions import feasible_among, partition_counts, partitions
from gapless.exact.grouping.search import search as two_way_search
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.objective import beats, objective_of, value_of
from gapless.heuristics.grouping.shared.posing import axes_of, is_contradictory
from gapless.heuristics.grouping.shared.shape_bounds import most_phi2
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem
from gapless.problems.grouping.measures import standardized_residuals
from gapless.problems.grouping.problem import MOST_CELLS, GroupingProblem
from gapless.problems.grouping.side import MOST_NOMINAL, Rules
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import INFORMATION, OVER_COL_SPREAD, OVER_MEAN_FREEDOM, Traits

Best = Incumbent[CrossedGrouping]

_BATCH = 256
_MANY_CELLS = 20_000
# A two-way search takes about as long as the kernel does for this many partitions of the target.
_TWO_WAY_COST = 100
_MOST_CROSSINGS = 10**6
_MOST_PAIR_VISITS = 10**8


def search(problem: CrossedProblem, best: Best, budget: Budget) -> None:
    if is_contradictory(problem):
        return best.prove_exhausted("the constraints")
    if not problem.measure.compiled:
        return one_by_one.exhaustive(problem, best, budget)
    layout = Layout(problem, range(len(problem.sides)))
    spectrum = Spectrum(problem.measure.traits, layout.space.p)
    best.prove(value_of(spectrum.traits, spectrum.peak), "the spectral bound")
    if spectrum.traits & OVER_COL_SPREAD:
        _bound_by_unmerged_rows(problem, best, budget)
    singles = layout.space.last_needed < 0
    if singles and not best.closed:
        _split_one_predictor(problem, best, budget)
    if best.closed:
        return None
    if budget.expired():
        highest = max(map(spectrum.upper_bound, _goals(problem, singles=False)))
        return best.prove(value_of(spectrum.traits, highest), "the spectral bound")

    goals = sorted(_goals(problem, singles), key=spectrum.upper_bound, reverse=True)
    goals = [goal for goal in goals if beats(spectrum.upper_bound(goal), _objective(best))]
    if _rows_are_fewer(problem, {goal.cols for goal in goals}):
        _try_all_rows(problem, best, budget)
    else:
        if goals and singles and len(problem.sides) > 2 and len(problem.counts) > _MANY_CELLS:
            _try_pairs(problem, goals[0], best, budget)
        for goal in goals:
            if budget.expired() or not beats(spectrum.upper_bound(goal), _objective(best)):
                break
            # Every shape with a higher upper bound has been searched.
            best.prove(value_of(spectrum.traits, spectrum.upper_bound(goal)), "the spectral bound")
            _try_all_targets(layout, goal, best, budget)
    return None if budget.expired() else best.prove_exhausted("branch and bound")


class Spectrum:
    """The spectral bound for ranges of shapes. `peak` holds for all of them."""

    def __init__(self, traits: Traits, p: Floats) -> None:
        self.traits = traits
        self.sums = most_phi2(standardized_residuals(p))
        self.peak = 1.0 if traits & INFORMATION else float(self.sums[0])

    def upper_bound(self, goal: Goal) -> float:
        """The highest objective of any table that the goal asks for."""
        if self.traits & OVER_COL_SPREAD:
            return self.peak
        # Once the rows outnumber the columns, more of them cannot help.
        enough = min(goal.most_rows, max(goal.fewest_rows, goal.cols))
        rows = np.arange(goal.fewest_rows, enough + 1)
        rank = np.minimum(rows, goal.cols) - 1
        norm = np.sqrt((rows - 1) * (goal.cols - 1)) if self.traits & OVER_MEAN_FREEDOM else rank
        return float((self.sums[np.minimum(rank, len(self.sums)) - 1] / norm).max())


def _objective(best: Best) -> float:
    problem: CrossedProblem = best.problem  # type: ignore[assignment]
    return -1.0 if best.cutoff is None else objective_of(problem.measure.traits, best.cutoff)


def _goals(problem: CrossedProblem, singles: bool) -> Iterator[Goal]:
    """Ranges of shapes. Only Tschuprow's t needs several, as it keeps falling with the rows."""
    target = axes_of(problem)[-1]
    fewest = max(problem.shape.fewest, _fewest_crossed_rows(problem) if singles else 2)
    while fewest <= problem.most_rows:
        most = problem.most_rows
        if problem.measure.traits & OVER_MEAN_FREEDOM:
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
    path.best_objective[0] = _objective(best)
    axis = axes_of(layout.problem)[-1]
    listing = partitions(axis, goal.cols, ordinal_measure=False)
    while (batch := list(islice(listing, _BATCH))) and not budget.expired():
        targets = feasible_among(np.array(batch), axis, layout.space.min_share)
        winner = search_targets(layout.space, goal, targets, tables, path, budget.flag)
        if winner >= 0:
            best.offer(layout.solution(path.best_group, targets[winner]))
    return None


def _try_pairs(problem: CrossedProblem, goal: Goal, best: Best, budget: Budget) -> None:
    """A good solution early, from the small tables of two predictors each."""
    for pair in combinations(range(len(problem.sides)), 2):
        if not budget.expired():
            _try_all_targets(Layout(problem, pair), goal, best, budget)


def _rows_are_fewer(problem: CrossedProblem, col_counts: set[int]) -> bool:
    """Whether it is quicker to list the predictors' partitions than the target's."""
    *predictors, target = axes_of(problem)
    rows = math.prod(float(partition_counts(axis).sum()) for axis in predictors)
    cols = sum(count for n, count in enumerate(partition_counts(target)) if n in col_counts)
    return rows < min(cols / _TWO_WAY_COST, _MOST_CROSSINGS) and _fits_two_way(problem)


def _fits_two_way(problem: CrossedProblem) -> bool:
    return len(problem.counts) <= MOST_NOMINAL and problem.size <= MOST_CELLS


def _try_all_rows(problem: CrossedProblem, best: Best, budget: Budget) -> None:
    """For a long target: each crossing in turn, with its columns left to the two-way search."""

    def every(axis: Axis) -> Ints:
        sizes = range(axis.fewest, axis.most + 1)
        found = [
            groups for size in sizes for groups in partitions(axis, size, ordinal_measure=False)
        ]
        return feasible_among(np.array(found), axis, 0.0)[:, axis.atom_of]

    for rows in product(*map(every, axes_of(problem)[:-1])):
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
    finest = [axis.atom_of for axis in axes_of(problem)[:-1]]
    row_of, examples = problem.rows_of(finest)
    if len(examples) < 2:
        return
    fixed = _with_fixed_rows(problem, row_of)
    free = GroupingProblem(fixed.table, fixed.measure, Rules(unmerged=True), fixed.rules[1])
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
    return _solved(problem, budget, best.cutoff).solution


def _solved(
    problem: GroupingProblem, budget: Budget, cutoff: float | None = None
) -> Incumbent[Grouping]:
    best = Incumbent(problem, cutoff=cutoff)
    two_way_search(problem, best, budget)
    return best
