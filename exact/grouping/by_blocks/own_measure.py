"""Proofs for a user's sum over blocks, of which nothing else is known.

The objective is that sum over the shape's divisor. The search branches on the column groups. Each
set of rows is credited with its blocks so far, plus the most that it could get by grouping the
other columns in its own way. The best partition of the rows over those credits is an upper bound,
and is exact once no columns are left. See "Your own measure" in docs/grouping.md.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.by_blocks.blocks import Blocks
from gapless.exact.grouping.exhaustive import one_by_one
from gapless.exact.grouping.exhaustive.one_by_one import (
    ROUNDING,
    bound_by_monotony,
    prove_objective,
)
from gapless.exact.grouping.families import Choices, family_size, with_both_pinned
from gapless.exact.grouping.partitions import partition_counts
from gapless.exact.grouping.steps import Step, Steps
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import allowed_shapes
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping, merge_table

# Each block is a call into Python, of about a microsecond.
MOST_CALLS = 2_200_000
# The choices of a nominal side triple with each atom, and take 60 MB at this size.
MOST_NOMINAL_ATOMS = 14
# The blocks and the sums of one step, which takes some hundredths of a second.
_CALLS_PER_STEP = 20_000
_SUMS_PER_STEP = 30_000_000


@dataclass
class SumCutoff:
    """The objective that a grouping must beat."""

    problem: GroupingProblem
    objective: float = -math.inf

    def raise_to(self, solution: Grouping) -> None:
        measure, counts = self.problem.measure, self.problem.merged(solution)
        reached = above_rounding(measure.terms(counts)) / measure.divisor_of(*counts.shape)
        self.objective = max(self.objective, reached)


def above_rounding(terms: Floats) -> float:
    """The least sum that is more than a tie with that of these terms."""
    return math.fsum(terms.flat) + ROUNDING * float(np.abs(terms).sum())


class BlockSum:
    """The terms of a problem without floating atoms, and the bounds that follow from them.

    `ahead[m, state, I]` is the most that the row set I gets from m groups of the columns that are
    left. `divisors` and `upper_bounds` are indexed by shape, and the latter are set by `prepare`.
    """

    def __init__(self, problem: GroupingProblem, core: Core) -> None:
        self.problem, self.core, self.blocks = problem, core, Blocks(core)
        self.rows, self.cols = self.blocks.rows.choices(), self.blocks.cols.choices()
        self.terms = np.full(self.blocks.allowed.shape, -np.inf)
        self.divisors = np.ones((core.rows.most + 1, core.cols.most + 1))
        self.upper_bounds = np.full(self.divisors.shape, -np.inf)

    def prepare(self) -> Steps:
        core, measure = self.core, self.problem.measure
        yield from self._call_measure()
        self.ahead = yield from _best_sums(self.cols, self.terms, core.cols.most)
        credits = np.ascontiguousarray(self.ahead[:, self.cols.whole].T)
        sums = yield from _best_sums(self.rows, credits, core.rows.most)
        for rows, cols in np.argwhere(allowed_shapes(core)).tolist():
            if (most := sums[rows, self.rows.whole, cols]) > -np.inf:
                divisor = measure.divisor_of(*((cols, rows) if core.flipped else (rows, cols)))
                self.divisors[rows, cols], self.upper_bounds[rows, cols] = divisor, most / divisor

    def _call_measure(self) -> Steps:
        """Shares come from sums of counts, so whole counts give the very numbers of `score`."""
        core, rows, cols = self.core, self.blocks.rows, self.blocks.cols
        counts = self.problem.counts.T if core.flipped else self.problem.counts
        counts = merge_table(counts, core.rows.atom_of, core.cols.atom_of)
        cells, total = cols.sums(rows.sums(counts).T), counts.sum()
        row_counts, col_counts = rows.sums(counts.sum(1)), cols.sums(counts.sum(0))
        allowed = np.argwhere(self.blocks.allowed)
        for start in range(0, len(allowed), _CALLS_PER_STEP):
            j, i = allowed[start : start + _CALLS_PER_STEP].T
            margins = [row_counts[i] / total, col_counts[j] / total][:: -1 if core.flipped else 1]
            self.terms[j, i] = self.problem.measure.terms_of(cells[j, i] / total, *margins)
            yield Step(0)
        self.blocks.allowed &= self.terms > -np.inf


# Ends once no grouping with this many column groups beats the cutoff.
SearchWidth = Callable[[BlockSum, int, SumCutoff], Steps]


def search_uncompiled(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    """Branch and bound where the measure and the size allow it, and otherwise exhaustion."""
    if problem.measure.block and (cores := pinned_within(core_of(problem), MOST_CALLS)):
        prove_block_sum(problem, cores, best, budget, _branch, "branch and bound")
    else:
        one_by_one.exhaustive(problem, best, budget)


def pinned_within(core: Core, most_blocks: int) -> list[Core]:
    """The problems without floating atoms, or none if they are too large together."""
    nominal = [len(axis.mass) for axis in (core.rows, core.cols) if not axis.ordinals]
    if core.contradictory or max(nominal, default=0) > MOST_NOMINAL_ATOMS:
        return []
    # The side with fewer partitions is the one to branch on.
    if partition_counts(core.rows).sum() < partition_counts(core.cols).sum():
        core = core.transposed()
    room = most_blocks // (family_size(core.rows) * family_size(core.cols))
    cores = list(islice(with_both_pinned(core), room + 1))
    return cores if len(cores) <= room else []


def prove_block_sum(
    problem: GroupingProblem,
    cores: list[Core],
    best: Incumbent[Grouping],
    budget: Budget,
    search_width: SearchWidth,
    proof: str,
) -> None:
    """Search each number of column groups, the one with the highest upper bound first."""
    cutoff = SumCutoff(problem)

    def search() -> Steps:
        yield Step(0, best.solution)
        parts = [BlockSum(problem, core) for core in cores]
        for part in parts:
            yield from part.prepare()
        tasks = [
            (bound, part, width)
            for part in parts
            for width, bound in enumerate(part.upper_bounds.max(0).tolist())
        ]
        for bound, part, width in sorted(tasks, key=lambda task: -task[0]):
            if bound > cutoff.objective:
                prove_objective(problem.measure, bound, best, "the best groups for each set")
                yield from search_width(part, width, cutoff)

    bound_by_monotony(problem, best)
    for step in search():
        if step.found:
            best.offer(step.found)
            cutoff.raise_to(step.found)
        if best.closed or budget.expired():
            return
    best.prove_exhausted(proof)


class _Node(NamedTuple):
    upper_bounds: Floats  # on the objective, for each number of row groups
    groups: list[int]  # the column sets chosen so far
    state: int


def _branch(part: BlockSum, width: int, cutoff: SumCutoff) -> Steps:
    """Depth first, and the child with the highest upper bound first."""
    rows, cols, fewest = part.rows, part.cols, part.core.rows.fewest
    stack = [_Node(part.upper_bounds[:, width], [], cols.whole)]
    while stack:
        node = stack.pop()
        heights = np.flatnonzero(node.upper_bounds > cutoff.objective)
        if not len(heights):
            continue
        so_far, left = part.terms[node.groups].sum(0), width - len(node.groups)
        if not left:
            row_sets = yield from _best_sets(rows, so_far, int(node.upper_bounds.argmax()))
            row_groups = np.argmax([part.blocks.rows.members(each) for each in row_sets], 0)
            col_groups = np.argmax([part.blocks.cols.members(each) for each in node.groups], 0)
            yield Step(0, part.core.solution(row_groups, col_groups))
            continue
        options = np.flatnonzero(cols.before == node.state)
        groups, states = cols.group[options], cols.after[options]
        credits = so_far + part.terms[groups] + part.ahead[left - 1, states]
        viable = np.flatnonzero(credits.max(1) > -np.inf)
        sums = yield from _best_sums(rows, np.ascontiguousarray(credits[viable].T), heights[-1])
        bounds = sums[:, rows.whole].T / part.divisors[: len(sums), width]
        bounds[:, :fewest] = -np.inf
        for child in bounds.max(1).argsort(kind="stable"):
            chosen = [*node.groups, groups[viable[child]]]
            stack.append(_Node(bounds[child], chosen, states[viable[child]]))


def _best_sets(choices: Choices, weights: Floats, count: int) -> Generator[Step, None, list[int]]:
    """The heaviest partition into `count` sets."""
    sums = yield from _best_sums(choices, weights.reshape(-1, 1), count)
    state, sets = choices.whole, []
    for left in reversed(range(count)):
        options = np.flatnonzero(choices.before == state)
        totals = weights[choices.group[options]] + sums[left, choices.after[options], 0]
        chosen = options[totals.argmax()]
        sets.append(int(choices.group[chosen]))
        state = choices.after[chosen]
    return sets


def _best_sums(choices: Choices, weights: Floats, most: int) -> Generator[Step, None, Floats]:
    """`sums[m, state, c]` is the best partition of a state into m sets, by `weights[set, c]`."""
    sums = np.full((most + 1, choices.whole + 1, weights.shape[1]), -np.inf)
    sums[0, 0] = 0.0
    work = _SUMS_PER_STEP
    for count in range(most):
        _add_one_set(choices, weights, sums[count], sums[count + 1])
        if (work := work + len(choices.group) * weights.shape[1]) >= _SUMS_PER_STEP:
            yield Step(work)
            work = 0
    return sums


@lean_kernel
def _add_one_set(choices: Choices, weights: Floats, fewer: Floats, more: Floats) -> None:
    """more[state] = max over its choices of weights[group] + fewer[state without the group]."""
    for index in range(len(choices.group)):
        weight, rest = weights[choices.group[index]], fewer[choices.after[index]]
        sums = more[choices.before[index]]
        for column in range(len(sums)):
            sums[column] = max(sums[column], weight[column] + rest[column])
