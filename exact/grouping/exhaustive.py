"""The papers' method: score every pair of a row partition and a column partition."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from gapless.problems.budget import Budget
from gapless.problems.data import Floats, Ints
from gapless.problems.grouping.core import Axis, Core, Grouping
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.incumbent import Incumbent

# Cells in one batch of merged tables. More would fall out of the cache.
_BATCH_CELLS = 1 << 17


def exhaustive(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    core, flipped = problem.core, problem.core.transposed()
    for cols, col_members in _batches(core, problem.measure.ranked, 512):
        narrowed = np.einsum("ij,blj->ilb", core.p, col_members)
        size = max(1, _BATCH_CELLS // max(narrowed.size, 1))
        for rows, row_members in _batches(flipped, problem.measure.ranked, size):
            if budget.expired():
                return
            if not len(rows) or not len(cols):
                continue
            # One product gives every merged table. The batch's axis stays last in memory,
            # where NumPy is quickest.
            merged = np.tensordot(row_members, narrowed, 1).transpose(0, 3, 1, 2)
            values = np.abs(problem.measure.formula(merged))
            if core.min_cell:
                values[merged.min((-2, -1)) < core.min_cell] = -1
            row, col = np.unravel_index(values.argmax(), values.shape)
            if values[row, col] > (-1 if best.value is None else best.value):
                best.offer(core.solution(rows[row], cols[col]))
    if not budget.expired():
        best.prove_exhausted("exhaustion")


def _batches(core: Core, ranked: bool, size: int) -> Iterator[tuple[Ints, Floats]]:
    """The columns' feasible partitions, as group numbers and as 0/1 membership matrices."""
    axis = core.cols
    for count in range(axis.fewest, axis.most + 1):
        listing = partitions(axis, count, ranked)
        while batch := list(islice(listing, max(1, min(size, _BATCH_CELLS // len(axis.mass))))):
            groups = feasible_among(np.array(batch), core)
            yield groups, (groups[:, None, :] == np.arange(count)[:, None]).astype(float)


def feasible_among(groups: Ints, core: Core) -> Ints:
    """Those of some column partitions, all of one size, that keep the columns' constraints."""
    if not core.constrained:
        return groups
    members = groups[:, None, :] == np.arange(groups.max() + 1)[:, None]
    first, second = core.cols.apart.T
    feasible = (members @ core.cols.mass).min(1) >= core.min_share
    kept: Ints = groups[feasible & (groups[:, first] != groups[:, second]).all(1)]
    return kept


def partitions(axis: Axis, count: int, ranked: bool) -> Iterator[tuple[int, ...]]:
    """Each partition of a side's atoms into `count` groups, numbered by first appearance."""
    atoms = len(axis.mass)
    return partitions_of(atoms, axis.scale, count, axis.scale if ranked else atoms)


def partitions_of(atoms: int, scale: int, count: int, openers: int) -> Iterator[tuple[int, ...]]:
    """The first `scale` atoms are in order, and only the first `openers` may start a group."""
    stack: list[tuple[tuple[int, ...], int]] = [((0,), 1)]
    while stack:
        groups, used = stack.pop()
        atom = len(groups)
        if count - used > max(0, openers - atom):
            continue
        if atom == atoms:
            yield groups
            continue
        if used < count:
            stack.append(((*groups, used), used + 1))
        first = used - 1 if atom < scale else 0
        if count - used < max(1, openers - atom):
            stack.extend(((*groups, group), used) for group in range(first, used))
