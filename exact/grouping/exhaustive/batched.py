"""The papers' method: score every pair of a row partition and a column partition."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeAlias

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools, Floats, Ints
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.dinkelbach import free_bounds, offer_a_start
from gapless.exact.grouping.exhaustive import one_by_one
from gapless.exact.grouping.partitions import feasible_among, partitions
from gapless.heuristics.grouping.shared.atoms import Axis, Core
from gapless.heuristics.grouping.shared.posing import core_of, trend_by_atoms
from gapless.heuristics.grouping.shared.shape_bounds import shape_divisors
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import SLACK, Grouping, merge_table
from gapless.problems.grouping.traits import PHI2
from gapless.problems.grouping.trend import follows

# Numbers in one batch's arrays. More would fall out of the cache.
_BATCH_CELLS = 1 << 18

# The value of each row partition of a batch with each of some column partitions' members.
Values: TypeAlias = Callable[[Floats], Floats]


def exhaustive(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    if not (problem.measure.compiled or problem.measure.group):
        one_by_one.exhaustive(problem, best, budget)
        return
    offer_a_start(problem, best, budget)
    if core_of(problem).contradictory:
        best.prove_exhausted("the constraints")
        return
    if problem.measure.group:
        one_by_one.bound_by_monotony(problem, best)
    _score_all(problem, best, budget)
    if budget.stopped and problem.measure.compiled:
        free_bounds(problem, best, budget)


def _score_all(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    core, measure = core_of(problem), problem.measure
    additive = bool(core.traits & PHI2 and not core.min_cell)
    for rows, row_members in _batches(problem, core.transposed(), 4096 if additive else 256):
        if budget.expired():
            return
        if not len(rows):
            continue
        if measure.group:
            values_with = _by_terms(problem, row_members)
        else:
            values_with = (_by_groups if additive else _by_tables)(core, measure, row_members)
        for cols, col_members in _batches(problem, core, max(32, 2**15 // len(rows))):
            if budget.expired():
                return
            if not len(cols):
                continue
            values = values_with(col_members)
            if values.max() > (-np.inf if best.cutoff is None else best.cutoff):
                row, col = np.unravel_index(values.argmax(), values.shape)
                best.offer(core.solution(rows[row], cols[col]))
    best.prove_exhausted("exhaustion")


def _by_tables(core: Core, measure: Measure, row_members: Floats) -> Values:
    """Build every merged table, and apply the measure's definition."""
    lines = row_members @ core.p

    def values_with(col_members: Floats) -> Floats:
        # The columns' batch stays last in memory, where NumPy is quickest.
        merged = np.tensordot(lines, col_members.T, 1).transpose(0, 3, 1, 2)
        values: Floats = measure.of_each(merged, core.p)
        if core.min_cell:
            values[merged.min((-2, -1)) < core.min_cell] = -np.inf
        return values

    return values_with


def _by_terms(problem: GroupingProblem, row_members: Floats) -> Values:
    """A sum over row groups takes the counts, with one partition of the columns at a time."""
    core = core_of(problem)
    lines = row_members @ merge_table(problem.counts, core.rows.atom_of, core.cols.atom_of)
    least = core.min_cell * problem.counts.sum()

    def values_with(col_members: Floats) -> Floats:
        values = np.full((len(lines), len(col_members)), -np.inf)
        for col, members in enumerate(col_members):
            tables = lines @ members.T
            allowed = tables.min((1, 2)) >= least
            values[allowed, col] = problem.measure.of_tables(tables[allowed])
        return values

    return values_with


def _by_groups(core: Core, measure: Measure, row_members: Floats) -> Values:
    """Phi2 adds up over row groups, and a batch of partitions has few distinct ones."""
    groups, index = distinct_groups(row_members)
    mass = groups @ core.rows.mass
    residuals = (groups @ core.p - np.outer(mass, core.cols.mass)) / np.sqrt(mass)[:, None]
    divisors = shape_divisors(core)[index.shape[1]]

    def values_with(col_members: Floats) -> Floats:
        scaled = col_members / np.sqrt(col_members @ core.cols.mass)[..., None]
        gains = (np.tensordot(residuals, scaled.T, 1) ** 2).sum(1) / divisors[scaled.shape[1]]
        values: Floats = np.sqrt(sum(gains[each] for each in index.T))
        return values

    return values_with


def distinct_groups(members: Floats | Bools) -> tuple[Floats, Ints]:
    """The members of a batch's distinct groups, and which of them each partition has."""
    flat = members.reshape(-1, members.shape[2])
    bits = np.packbits(flat > 0, axis=1)
    _, distinct, index = np.unique(
        bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    return flat[distinct].astype(float), index.reshape(members.shape[:2])


def _batches(problem: GroupingProblem, core: Core, size: int) -> Iterator[tuple[Ints, Floats]]:
    """The columns' partitions that keep their constraints, among them a trend."""
    axis, trend = core.cols, trend_by_atoms(problem)
    for groups, members in batches_of(axis, core.min_col_share, problem.measure.ordinal, size):
        kept: Bools | slice = slice(None)
        if trend and core.flipped != problem.trend_axis:
            # A group of floating atoms alone stands in as a repeat of the last one in order.
            ranks = np.minimum(np.arange(members.shape[1]), groups[:, axis.ordinals - 1, None])
            kept = follows(
                trend, np.take_along_axis(members @ core.p.T, ranks[..., None], 1), SLACK
            )
        yield groups[kept], members[kept]


def batches_of(
    axis: Axis, min_share: float, ordinal_measure: bool, size: int
) -> Iterator[tuple[Ints, Floats]]:
    """A side's feasible partitions, as group numbers and as 0/1 membership matrices."""
    for count in range(axis.fewest, axis.most + 1):
        listing = partitions(axis, count, ordinal_measure)
        while batch := list(
            islice(listing, max(1, min(size, _BATCH_CELLS // (count * len(axis.mass)))))
        ):
            groups = feasible_among(np.array(batch), axis, min_share)
            yield groups, (groups[:, None, :] == np.arange(count)[:, None]).astype(float)
