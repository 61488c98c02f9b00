"""Exhaustion for crossed predictors under a sum over row groups.

With the other predictors grouped, the sum adds up over the groups of the longest one. A batch of
its partitions has few distinct groups, so each is scored once.
"""

from collections.abc import Iterator

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.exhaustive.batched import batches_of, distinct_groups
from gapless.exact.grouping.exhaustive.one_by_one import bound_by_monotony, groupings
from gapless.exact.grouping.partitions import feasible_among, partition_counts
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.posing import axes_of, from_atoms
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem, combinations
from gapless.problems.grouping.solution import merge_table

# The partitions of a batch, and the cells of all its groups, at most.
_BATCH, _BATCH_CELLS = 4096, 1 << 22


def exhaust_group_sums(
    problem: CrossedProblem, best: Incumbent[CrossedGrouping], budget: Budget
) -> None:
    bound_by_monotony(problem, best)
    # Each group of a predictor makes at least one row.
    *predictors, target = axes_of(problem)
    axes = [axis._replace(most=min(axis.most, problem.most_rows)) for axis in predictors]
    atoms = [axis.atom_of[cells] for axis, cells in zip(axes, problem.cells, strict=True)]
    longest = int(np.argmax([partition_counts(axis)[: axis.most + 1].sum() for axis in axes]))
    own, own_atoms = axes.pop(longest), atoms.pop(longest)
    shares = [*[problem.least_share] * len(axes), problem.least_col_share]
    size = max(1, min(_BATCH, _BATCH_CELLS // problem.size))
    for batch in _batches(own, problem.least_share, size):
        if best.closed or budget.expired():
            return
        if not len(batch):
            continue
        # A partition with fewer groups has empty ones, which make no rows.
        sets, index = distinct_groups(batch[:, None, :] == np.arange(batch.max() + 1)[:, None])
        for *others, cols in groupings([*axes, target]):
            if budget.expired():
                return
            if not all(
                len(feasible_among(groups[None], axis, least))
                for groups, axis, least in zip(
                    [*others, cols], [*axes, target], shares, strict=True
                )
            ):
                continue
            codes = [groups[each] for groups, each in zip(others, atoms, strict=True)]
            context = combinations(codes or [np.zeros_like(own_atoms)])[0]
            counts = merge_table(problem.counts, np.arange(len(context)), cols[target.atom_of])
            cells = np.zeros((len(own.mass), context.max() + 1, counts.shape[1]))
            np.add.at(cells, (own_atoms, context), counts)
            values = _objectives(problem, np.tensordot(sets, cells, 1), counts.sum(0), index)
            value = problem.measure.transformed(float(values.max()))
            if value > (-np.inf if best.cutoff is None else best.cutoff):
                others.insert(longest, batch[values.argmax()])
                best.offer(from_atoms(problem, [*others, cols]))
    best.prove_exhausted("exhaustion")


def _batches(axis: Axis, min_share: float, size: int) -> Iterator[Ints]:
    """Small batches of different numbers of groups are joined. Some are empty, to allow a poll."""
    held = none = np.empty((0, len(axis.mass)), dtype=np.int64)
    for batch, _ in batches_of(axis, min_share, False, size):
        held = np.vstack([held, batch])
        is_full = 2 * len(held) >= size
        yield held if is_full else none
        held = none if is_full else held
    yield held


def _objectives(problem: CrossedProblem, cells: Floats, totals: Floats, index: Ints) -> Floats:
    """For the partitions whose sets are in `index`, from the cells by [set, context, column]."""
    measure, mass, total = problem.measure, cells.sum(2), totals.sum()
    exists = mass > 0
    allowed = exists & (mass >= problem.least_share * total)
    allowed &= cells.min(2) >= problem.least_cell * total
    terms = np.where(exists, -np.inf, 0)
    terms[allowed] = measure.terms_of_groups(cells[allowed], totals)
    sums, heights = terms.sum(1)[index].sum(1), exists.sum(1)[index].sum(1)
    sums[(heights < problem.shape.fewest) | (heights > problem.most_rows)] = -np.inf
    for height in np.unique(heights[sums > -np.inf]).tolist() if measure.divisor else ():
        sums[heights == height] /= measure.divisor_of(height, len(totals))
    objectives: Floats = sums
    return objectives
