"""For a measure that adds up along one side: each partition of the other side in turn."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.by_blocks.own_measure import MOST_NOMINAL_ATOMS, best_sets, best_sums
from gapless.exact.grouping.dinkelbach import free_bounds
from gapless.exact.grouping.exhaustive.batched import exhaustive
from gapless.exact.grouping.exhaustive.one_by_one import bound_by_monotony, prove_objective
from gapless.exact.grouping.families import Family, Subsets
from gapless.exact.grouping.one_side.branch_and_bound import LorenzSearch
from gapless.exact.grouping.partitions import partitions
from gapless.exact.grouping.splitting import StoppedError, poll, without_pause
from gapless.heuristics.grouping.binning import binning_lines, coarse_bins, improved_bins
from gapless.heuristics.grouping.shared.one_side import OneSide, upright_core
from gapless.heuristics.grouping.shared.sorted_lines import sorted_lines
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping
from gapless.search.coordinator import run_search

PROOF = "dynamic programming"
# The program takes seconds on a longer line, so a stop should find a good solution in place.
_LONG_LINE = 2000
# Branching may not end, so a table of all sets of nominal rows is used wherever it fits.
MOST_TABLED_ROWS = MOST_NOMINAL_ATOMS
# Up to so many rows, it is also quicker than sorting them.
FEW_ROWS = 8
# The Lorenz curve is made of running sums, in which a smaller part of the cases would be lost.
_LEAST_SUMMABLE = 1e-10


def search_one_side(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    core = upright_core(problem)
    if core.contradictory:
        return best.prove_exhausted("the constraints")
    is_line = core.rows.ordinals or (problem.measure.convex and core.cols.most == 2)
    if not is_line and len(core.p) > MOST_NOMINAL_ATOMS:
        return exhaustive(problem, best, budget)
    if problem.measure.compiled:
        free_bounds(problem, best, budget)
    else:
        bound_by_monotony(problem, best)
    with suppress(StoppedError):
        _solve(problem, best, budget)
    if budget.stopped and best.value is None and (start := coarse_bins(binning_lines(problem))):
        best.offer(start)
    return None


def sides_of(problem: GroupingProblem, budget: Budget) -> Iterator[OneSide]:
    """One for each feasible partition of the columns."""
    core = upright_core(problem)
    if core.cols.fewest == core.p.shape[1]:
        yield OneSide(problem, core)
        return
    for count in range(core.cols.fewest, core.cols.most + 1):
        for cols in partitions(core.cols, count, ordinal_measure=False):
            poll(budget)
            merged = core.merged(np.arange(len(core.p)), np.array(cols))
            if not merged.contradictory and merged.cols.mass.min() >= core.min_col_share:
                yield OneSide(problem, merged)


def _solve(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    unsettled = []
    for side in sides_of(problem, budget):
        if best.closed:
            return
        if side.core.rows.ordinals:
            _cut(side, best, budget)
        elif not side.sorts or len(side.cells) <= FEW_ROWS:
            _by_subsets(side, best, budget)
        elif (bound := _sorted_bound(side, best, budget)) is not None:
            unsettled.append((bound, side))
    if not unsettled:
        best.prove_exhausted(PROOF)
        return
    prove_objective(problem.measure, max(bound for bound, _ in unsettled), best, "the sorted rows")
    bounds, sides = map(list, zip(*unsettled, strict=True))
    counts = problem.counts
    if best.closed:
        return
    if len(sides[0].cells) <= MOST_TABLED_ROWS:
        for side in sides:
            _by_subsets(side, best, budget)
        best.prove_exhausted(PROOF)
    elif counts[counts > 0].min() < _LEAST_SUMMABLE * counts.sum():
        exhaustive(problem, best, budget)
    else:
        run_search(LorenzSearch(problem, sides, bounds), best, budget)


def _cut(line: OneSide, best: Incumbent[Grouping], budget: Budget) -> None:
    if len(line.cells) > _LONG_LINE:
        for solution in improved_bins([line], None, budget):
            best.offer(solution)
    for solution in line.best_cuts(budget):
        best.offer(solution)
    if budget.stopped:
        raise StoppedError


def _sorted_bound(side: OneSide, best: Incumbent[Grouping], budget: Budget) -> float | None:
    """Offer good cuts of the sorted rows. If others may be better, return a bound on the sum.

    The bound is the optimum with no constraint but the most groups.
    """
    problem, core, rows = side.problem, side.core, side.core.rows
    free = rows._replace(fewest=2, most=side.most, cannot_link=rows.cannot_link[:0])
    relaxed = replace(side, core=core._replace(rows=free, min_row_share=0.0, min_cell=0.0))
    found = [each for line in sorted_lines(relaxed) for each in line.best_cuts(budget)]
    poll(budget)
    if not found:
        return None
    sums = [float(problem.measure.terms(problem.merged(each)).sum()) for each in found]
    if problem.allows(optimum := found[int(np.argmax(sums))]):
        best.offer(optimum)
        return None
    if len(side.cells) > MOST_TABLED_ROWS:
        for solution in improved_bins(list(sorted_lines(side)), best.solution, budget):
            best.offer(solution)
    return max(sums)


def terms_of_sets(side: OneSide, family: Family) -> Floats:
    """The term of each set of rows, or minus infinity if it may not be a group."""
    cells = family.sums(side.cells)
    allowed = family.allowed(side.core.min_row_share) & (cells.min(1) >= side.least_cell)
    terms = np.full(len(cells), -np.inf)
    terms[allowed] = side.terms(cells[allowed])
    return terms


def _by_subsets(side: OneSide, best: Incumbent[Grouping], budget: Budget) -> None:
    """The dynamic program over all sets of rows."""
    family = Subsets(side.core.rows)
    terms, choices = terms_of_sets(side, family), family.choices()
    sums = without_pause(best_sums(choices, terms[:, None], side.most), budget)[:, choices.whole, 0]
    counts = range(side.core.rows.fewest, side.most + 1)
    if feasible := [count for count in counts if sums[count] > -np.inf]:
        count = max(feasible, key=lambda each: sums[each] / side.divisor_of(each))
        sets = without_pause(best_sets(choices, terms, count), budget)
        best.offer(side.solution(np.argmax([family.members(each) for each in sets], 0)))
