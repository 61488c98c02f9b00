"""`greedy` and `local` for a measure that the kernels do not know. Each trial calls it anew."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools, Floats, Ints
from gapless.core.problem import Solution
from gapless.heuristics.grouping.binning import binning_lines, coarse_bins
from gapless.heuristics.grouping.reach import MERGE_NODES, feasible_grouping
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.posing import axes_of, core_of, from_atoms
from gapless.heuristics.grouping.shared.sorted_lines import needed_cells
from gapless.heuristics.grouping.walk import rank_of_table, walk
from gapless.problems.grouping.association import AssociationProblem
from gapless.problems.grouping.crossed import CrossedProblem
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem

# Walks from scratch, beside the one from the greedy solution. Each takes as long as that one.
_RESTARTS = 6


def greedy_by_calls(
    problem: AssociationProblem[Solution], budget: Budget, full_path: bool = False
) -> Solution | None:
    peaks = _peaks_of_merging(problem, budget)
    if full_path:
        groups = max(peaks, key=lambda peak: problem.score(from_atoms(problem, peak)), default=None)
    else:
        groups = next(peaks, None)
    return from_atoms(problem, groups) if groups else any_feasible(problem, budget)


def local_by_calls(problem: AssociationProblem[Solution], budget: Budget) -> Solution | None:
    start = next(_peaks_of_merging(problem, budget), None)
    found = [walk(problem, budget, start) if start else any_feasible(problem, budget)]
    found += [walk(problem, budget, attempt=1 + each) for each in range(_RESTARTS)]
    return max(filter(None, found), key=problem.score, default=None)


def any_feasible(problem: AssociationProblem[Solution], budget: Budget) -> Solution | None:
    """After a dead end or a stop: coarse bins, a walk, or any groups that keep the constraints."""
    if not isinstance(problem, GroupingProblem):
        return walk(problem, budget)
    found: Any = coarse_bins(lines := binning_lines(problem))
    core = core_of(problem)
    if not found and lines and problem.measure.convex and not problem.trend:
        # Such a measure asks at most that no cell is empty, which the search for groups can see to.
        least = core.p[core.p > 0].min() / 2 * needed_cells(lines[0]).any()
        core = core._replace(min_cell=max(core.min_cell, float(least)))
    else:
        found = found or walk(problem, budget)
    found = found or feasible_grouping(core)
    return found if found and problem.allows(found) else None


def _peaks_of_merging(problem: AssociationProblem[Any], budget: Budget) -> Iterator[list[Ints]]:
    """The feasible groups of atoms at which the best merge lowers the measure, or merging ends."""
    groups = [np.arange(len(axis.mass)) for axis in axes_of(problem)]
    fewest_rows = problem.shape.fewest if isinstance(problem, CrossedProblem) else 2
    while True:
        solution = from_atoms(problem, groups)
        feasible = problem.allows(solution)
        trials = []
        for trial in _merges(axes_of(problem), groups):
            if budget.expired():
                if feasible:
                    yield groups
                return
            if len(counts := problem.merged(from_atoms(problem, trial))) >= fewest_rows:
                fault, loss = _rank_of_merge(problem.measure, counts)
                trials.append((fault, _rounded(loss), trial))
        trials.sort(key=lambda each: each[:2])
        best = next((each for each in trials if _may_become_feasible(problem, each[2])), None)
        if feasible and (best is None or best[:2] > (0, _rounded(-problem.score(solution)))):
            yield groups
        if best is None:
            return
        groups = best[2]


def _rank_of_merge(measure: Measure, counts: Floats) -> tuple[float, float]:
    """Counting infeasible row groups would favor the coarsest merge, so the others' sum decides."""
    fault, loss = rank_of_table(measure, counts)
    if not (fault and measure.group):
        return fault, loss
    if measure.columns not in (None, counts.shape[1]):
        return 1 + fault, loss
    terms = measure.terms(counts)
    return 1.0, -float(terms[terms > -np.inf].sum())


def _rounded(value: float) -> float:
    """To 12 digits, so that the order of a sum does not break a tie."""
    return float(f"{value:.12g}")


def _merges(axes: list[Axis], groups: list[Ints]) -> Iterator[list[Ints]]:
    for side, (axis, own) in enumerate(zip(axes, groups, strict=True)):
        if own.max() >= axis.fewest:
            for kept, gone in np.argwhere(allowed_merges(axis, own)):
                merged = np.where(own == gone, kept, own - (own > gone))
                yield [*groups[:side], merged, *groups[side + 1 :]]


def _may_become_feasible(problem: AssociationProblem[Any], groups: list[Ints]) -> bool:
    if not isinstance(problem, GroupingProblem) or not core_of(problem).constrained:
        return True
    return feasible_grouping(core_of(problem).merged(*groups), MERGE_NODES) is not None


def allowed_merges(axis: Axis, groups: Ints) -> Bools:
    """Whether each group may merge with each later one."""
    numbers = np.arange(groups.max() + 1)
    lower, upper = numbers[:, None], numbers
    ordinals = groups[: axis.ordinals].max(initial=-1) + 1
    allowed: Bools = (upper > lower) & ((upper >= ordinals) | (upper == lower + 1))
    first, second = groups[axis.cannot_link.T]
    allowed[first, second] = allowed[second, first] = False
    return allowed
