"""Proofs for a user's sum over blocks, of which nothing else is known.

The objective is that sum over the shape's divisor. The search branches on the column groups. Each
set of rows is credited with its blocks so far, plus the most that it could get by grouping the
other columns in its own way. The best partition of the rows over those credits is an upper bound,
and is exact once no columns are left. See the end of docs/methods/grouping.md.
"""

import math
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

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
    value_bound,
)
from gapless.exact.grouping.families import Choices, family_size, with_both_pinned
from gapless.exact.grouping.partitions import partition_counts
from gapless.exact.grouping.splitting import Pausing, StoppedError, spend, without_pause
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import allowed_shapes
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping, merge_table
from gapless.search.coordinator import run_search
from gapless.search.tasks import Expansion, Search, Task
from gapless.search.turn import Turn

# Each block is a call into Python, of about a microsecond.
MOST_CALLS = 2_200_000
# The choices of a nominal side triple with each atom, and take 60 MB at this size.
MOST_NOMINAL_ATOMS = 14
# The calls between two polls, which take some hundredths of a second.
_CALLS_PER_POLL = 20_000
_NODE_EFFORT = 40_000
# The fact that holds the objective of the best solution.
_REACHED = "reached"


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

    def prepare(self) -> Pausing[None]:
        core, measure = self.core, self.problem.measure
        yield from self._call_measure()
        self.ahead = yield from best_sums(self.cols, self.terms, core.cols.most)
        credits = np.ascontiguousarray(self.ahead[:, self.cols.whole].T)
        sums = yield from best_sums(self.rows, credits, core.rows.most)
        for rows, cols in np.argwhere(allowed_shapes(core)).tolist():
            if (most := sums[rows, self.rows.whole, cols]) > -np.inf:
                divisor = measure.divisor_of(*((cols, rows) if core.flipped else (rows, cols)))
                self.divisors[rows, cols], self.upper_bounds[rows, cols] = divisor, most / divisor

    def _call_measure(self) -> Pausing[None]:
        """Shares come from sums of counts, so whole counts give the very numbers of `score`."""
        core, rows, cols = self.core, self.blocks.rows, self.blocks.cols
        counts = self.problem.counts.T if core.flipped else self.problem.counts
        counts = merge_table(counts, core.rows.atom_of, core.cols.atom_of)
        cells, total = cols.sums(rows.sums(counts).T), counts.sum()
        row_counts, col_counts = rows.sums(counts.sum(1)), cols.sums(counts.sum(0))
        allowed = np.argwhere(self.blocks.allowed)
        for start in range(0, len(allowed), _CALLS_PER_POLL):
            j, i = allowed[start : start + _CALLS_PER_POLL].T
            margins = [row_counts[i] / total, col_counts[j] / total][:: -1 if core.flipped else 1]
            self.terms[j, i] = self.problem.measure.terms_of(cells[j, i] / total, *margins)
            yield 0
        self.blocks.allowed &= self.terms > -np.inf


def search_uncompiled(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    """Branch and bound where the measure and the size allow it, and otherwise exhaustion."""
    if problem.measure.block and pinned_within(core_of(problem), MOST_CALLS):
        bound_by_monotony(problem, best)
        run_search(BlockSumSearch(problem), best, budget)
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


def block_sums(problem: GroupingProblem, cores: list[Core], budget: Budget) -> list[BlockSum]:
    parts = [BlockSum(problem, core) for core in cores]
    for part in parts:
        without_pause(part.prepare(), budget)
    return parts


def widths_by_bound(parts: list[BlockSum]) -> list[tuple[float, int, int]]:
    """The upper bound of each part and number of column groups, the highest first."""
    widths = [
        (bound, number, width)
        for number, part in enumerate(parts)
        for width, bound in enumerate(part.upper_bounds.max(0).tolist())
    ]
    return sorted(widths, key=lambda each: -each[0])


class Node(NamedTuple):
    part: int
    width: int
    upper_bounds: Floats  # on the objective, for each number of row groups
    groups: list[int]  # the column sets chosen so far
    state: int


class BlockSumSearch(Search[GroupingProblem]):
    """Depth first, and the child with the highest upper bound first.

    Threads serve, as they share the terms: each process would call the measure for every block.
    """

    frees_gil = True
    pauses = True

    def roots(self) -> list[Task]:
        return [Task(None)]

    def expand(self, node: Node | None, turn: Turn) -> Expansion:
        problem = self.problem

        def prepared() -> list[BlockSum]:
            return block_sums(problem, pinned_within(core_of(problem), MOST_CALLS), turn.budget)

        with suppress(StoppedError):
            parts = turn.shared("terms", None, prepared)
            cutoff = SumCutoff(problem, turn.known.get(_REACHED, -math.inf))
            if turn.solution is not None and _REACHED not in turn.known:
                cutoff.raise_to(turn.solution)
            left = _branch(parts[node.part], node, cutoff, turn) if node else _first_nodes(parts)
            turn.learn(_REACHED, cutoff.objective)
            for each in left:
                if (bound := float(each.upper_bounds.max())) > cutoff.objective:
                    yield Task(each, value_bound(problem.measure, bound))

    def merged(self, key: Hashable, old: Any, new: Any) -> Any:
        return max(old, new)


def _first_nodes(parts: list[BlockSum]) -> Iterator[Node]:
    for _, number, width in widths_by_bound(parts):
        part = parts[number]
        yield Node(number, width, part.upper_bounds[:, width].copy(), [], part.cols.whole)


def _branch(part: BlockSum, node: Node, cutoff: SumCutoff, turn: Turn) -> list[Node]:
    """Search below a node for one turn, and return the nodes that are left."""
    rows, cols, fewest, width = part.rows, part.cols, part.core.rows.fewest, node.width
    stack = [node]
    while stack:
        node = stack.pop()
        heights = np.flatnonzero(node.upper_bounds > cutoff.objective)
        if not len(heights):
            continue
        so_far, left = part.terms[node.groups].sum(0), width - len(node.groups)
        if not left:
            height = int(node.upper_bounds.argmax())
            row_sets = without_pause(best_sets(rows, so_far, height), turn.budget)
            row_groups = np.argmax([part.blocks.rows.members(each) for each in row_sets], 0)
            col_groups = np.argmax([part.blocks.cols.members(each) for each in node.groups], 0)
            turn.offer(solution := part.core.solution(row_groups, col_groups))
            cutoff.raise_to(solution)
            continue
        options = np.flatnonzero(cols.before == node.state)
        groups, states = cols.group[options], cols.after[options]
        credits = so_far + part.terms[groups] + part.ahead[left - 1, states]
        viable = np.flatnonzero(credits.max(1) > -np.inf)
        weights = np.ascontiguousarray(credits[viable].T)
        sums = without_pause(best_sums(rows, weights, heights[-1]), turn.budget)
        bounds = sums[:, rows.whole].T / part.divisors[: len(sums), width]
        bounds[:, :fewest] = -np.inf
        highest = bounds.max(1)
        for child in highest.argsort(kind="stable")[
            np.count_nonzero(highest <= cutoff.objective) :
        ]:
            chosen, state = [*node.groups, int(groups[viable[child]])], int(states[viable[child]])
            stack.append(Node(node.part, width, bounds[child], chosen, state))
        additions = int(heights[-1]) * len(rows.group) * len(viable)
        spend(turn, _NODE_EFFORT + 4 * credits.size + additions // 2)
        if turn.effort <= 0:
            break
    return stack[::-1]


def best_sets(choices: Choices, weights: Floats, count: int) -> Pausing[list[int]]:
    """The heaviest partition into `count` sets."""
    sums = yield from best_sums(choices, weights.reshape(-1, 1), count)
    state, sets = choices.whole, []
    for left in reversed(range(count)):
        options = np.flatnonzero(choices.before == state)
        totals = weights[choices.group[options]] + sums[left, choices.after[options], 0]
        chosen = options[totals.argmax()]
        sets.append(int(choices.group[chosen]))
        state = choices.after[chosen]
    return sets


def best_sums(choices: Choices, weights: Floats, most: int) -> Pausing[Floats]:
    """`sums[m, state, c]` is the best partition of a state into m sets, by `weights[set, c]`."""
    sums = np.full((most + 1, choices.whole + 1, weights.shape[1]), -np.inf)
    sums[0, 0] = 0.0
    for count in range(most):
        _add_one_set(choices, weights, sums[count], sums[count + 1])
        yield len(choices.group) * weights.shape[1]
    return sums


@lean_kernel
def _add_one_set(choices: Choices, weights: Floats, fewer: Floats, more: Floats) -> None:
    """more[state] = max over its choices of weights[group] + fewer[state without the group]."""
    for index in range(len(choices.group)):
        weight, rest = weights[choices.group[index]], fewer[choices.after[index]]
        sums = more[choices.before[index]]
        for column in range(len(sums)):
            sums[column] = max(sums[column], weight[column] + rest[column])
