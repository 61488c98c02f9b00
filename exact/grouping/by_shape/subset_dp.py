"""Lists the column partitions that may win, from a table of every group's score.

A dynamic program gives the best sum of scores for whatever is left of the columns, so the listing
never enters a dead end.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.by_shape.completion import BATCH, Completion, Part
from gapless.exact.grouping.by_shape.group_scores import Scorer, score_groups
from gapless.exact.grouping.families import (
    Family,
    Hosts,
    Intervals,
    Subsets,
    columns_pinned,
    host_of_each,
    next_hosts,
)
from gapless.exact.grouping.splitting import (
    STEP,
    Pausing,
    spend,
    without_pause,
)
from gapless.heuristics.grouping.shared.atoms import Core

# Each group's score, and the best sums for what is left of the columns.
Tables: TypeAlias = tuple[Floats, Floats]


class Tabulation(NamedTuple):
    """The whole listing, or its part in which the first floating columns have these hosts.

    The tables are too large to travel, so this pauses while it fills them.
    """

    hosts: Hosts = ()

    def expand(self, work: Completion) -> Iterator[Part | float]:
        if further := next_hosts(work.core, self.hosts):
            yield from map(Tabulation, further)
            return
        core, width = columns_pinned(work.core, self.hosts), work.shapes.width
        if core.contradictory or width > core.p.shape[1]:
            return
        tables = yield from _tabulate(work, core)
        if core.cols.ordinals:
            whole = Cuts(self.hosts, np.zeros((1, 1), dtype=np.int64), np.zeros(1))
            yield from whole.listed(work, tables)
        else:
            yield from SubsetRange((len(tables[0]) - 1,), 0).listed(work, tables)


class Cuts(NamedTuple):
    """For ordinal columns: the partitions that begin with any row of `cuts`, and their sums."""

    hosts: Hosts
    cuts: Ints
    sums: Floats

    def expand(self, work: Completion) -> Iterator[Part]:
        return self.listed(work, _kept(work, self.hosts))

    def listed(self, work: Completion, tables: Tables) -> Iterator[Part]:
        (scores, rest), stack = tables, [self]
        atoms = host_of_each(work.core.cols, self.hosts)
        while stack:
            _, cuts, sums = stack.pop()
            left: list[Part] = []
            if groups := work.shapes.width + 1 - cuts.shape[1]:
                extended = sums[:, None] + scores[cuts[:, -1]]
                prefix, end = np.nonzero(extended + rest[groups - 1] > 0)
                cuts, sums = np.column_stack([cuts[prefix], end]), extended[prefix, end]
                batches = (slice(at, at + BATCH) for at in range(0, len(sums), BATCH))
                stack += [Cuts(self.hosts, cuts[batch], sums[batch]) for batch in batches]
                spend(work.turn, 30_000 + 3 * extended.size)
            else:
                work.turn.spend(cuts.size * len(atoms))
                left = work.complete((cuts[:, 1:, None] <= atoms).sum(1))
            if left or work.is_spent:
                _kept(work, self.hosts, lambda: tables)
                yield from (*left, *reversed(stack))
                return


class _SubsetStack(NamedTuple):
    """For each group so far: the atoms that were left, its own atoms, and the sum before it.

    Each depth goes down through the sets, as far as its `lowest`. `depth` is -1 at the end.
    """

    left: Ints
    chosen: Ints
    lowest: Ints
    sums: Floats
    depth: Ints


class SubsetRange(NamedTuple):
    """For nominal columns: the partitions that begin with all sets of `path` but the last.

    Their next set, as a number, is below that last one and at least `lowest`.
    """

    path: tuple[int, ...]
    lowest: int

    def expand(self, work: Completion) -> Iterator[Part]:
        return self.listed(work, _kept(work, ()))

    def listed(self, work: Completion, tables: Tables) -> Iterator[Part]:
        (scores, rest), turn, width = tables, work.turn, work.shapes.width
        left, chosen, lowest = np.zeros((3, width), dtype=np.int64)
        stack = _SubsetStack(left, chosen, lowest, np.zeros(width), np.array([len(self.path) - 1]))
        left[0] = len(scores) - 1
        for depth, group in enumerate(self.path[:-1]):
            chosen[depth] = lowest[depth] = group
            left[depth + 1] = left[depth] ^ group
            stack.sums[depth + 1] = stack.sums[depth] + scores[group]
        chosen[len(self.path) - 1], lowest[len(self.path) - 1] = self.path[-1], self.lowest
        while stack.depth[0] >= 0:
            batch = np.empty((BATCH, work.core.p.shape[1]), dtype=np.int64)
            count, effort = _next_partitions(scores, rest, stack, batch, work.allowance)
            spend(turn, effort)
            yield from (unfinished := work.complete(batch[:count]))
            if stack.depth[0] >= 0 and (unfinished or work.is_spent):
                _kept(work, (), lambda: tables)
                yield from self._rest(stack, turn.pieces)
                return

    def _rest(self, stack: _SubsetStack, pieces: int) -> Iterator["SubsetRange"]:
        first, chosen = len(self.path) - 1, stack.chosen.tolist()
        for depth in range(stack.depth[0], first, -1):
            yield SubsetRange(tuple(chosen[: depth + 1]), 0)
        # The largest range is cut where each of its set's highest atoms drops out.
        group = chosen[first]
        highest = {group >> bit << bit for bit in range(group.bit_length())}
        cuts = sorted(each for each in highest if self.lowest < each < group)[: pieces - 1]
        for below, lowest in pairwise([group, *reversed(cuts), self.lowest]):
            yield SubsetRange((*self.path[:-1], below), lowest)


def _kept(work: Completion, hosts: Hosts, build: Callable[[], Tables] | None = None) -> Tables:
    """The tables in this worker's cache. One that has not made them makes them again."""

    def again() -> Tables:
        return without_pause(_tabulate(work, columns_pinned(work.core, hosts)), work.turn.budget)

    return work.turn.shared(work.cache_name("subset DP"), (work.plan, hosts), build or again)


def _tabulate(work: Completion, core: Core) -> Pausing[Tables]:
    tabulate = _cut_tables if core.cols.ordinals else _subset_tables
    return tabulate(core, work.scorer, work.shapes.width)


def _scores(core: Core, scorer: Scorer, family: Family) -> Pausing[Floats]:
    cells = family.sums(core.p.T)
    scores = np.where(family.allowed(core.min_col_share), 0.0, -np.inf)
    size = max(1, STEP // scorer.effort)
    for start in range(0, len(cells), size):
        part = slice(start, start + size)
        sets = np.ascontiguousarray(cells[part]), family.mass[part], family.others[part]
        score_groups(core, scorer, *sets, scores[part])
        yield len(scores[part]) * scorer.effort
    return scores


def _cut_tables(core: Core, scorer: Scorer, width: int) -> Pausing[Tables]:
    """`rest[m, j]` is the best sum for m groups that start at atom j."""
    family, atoms = Intervals(core.cols), core.p.shape[1]
    scores = np.full((atoms + 1, atoms + 1), -np.inf)
    scores[family.starts, family.ends] = yield from _scores(core, scorer, family)
    rest = np.full((width, atoms + 1), -np.inf)
    rest[0, atoms] = 0
    for left in range(1, width):
        rest[left] = (scores + rest[left - 1]).max(1)
        yield scores.size
    return scores, rest


def _subset_tables(core: Core, scorer: Scorer, width: int) -> Pausing[Tables]:
    """`rest[m - 1, s]` is the best sum for the set s in m groups.

    The first group holds the last atom, so `rest` needs only the sets without it.
    """
    scores = yield from _scores(core, scorer, Subsets(core.cols))
    half = len(scores) // 2
    rest = np.empty((width - 1, half))
    rest[0] = scores[:half]
    for layer in range(1, width - 1):
        done = 0
        while done < half:
            done, effort = _extend(scores, rest[layer - 1], rest[layer], done, STEP)
            yield effort
    return scores, rest


@lean_kernel
def _extend(scores: Floats, fewer: Floats, more: Floats, done: int, limit: int) -> tuple[int, int]:
    """Fill `more` from `done` on: each set's best sum with one group more than in `fewer`."""
    effort = 0
    while done < len(more) and effort < limit:
        # Some group holds the set's lowest atom, so the rest is a subset of its other atoms.
        others = rest = done & (done - 1)
        best = -np.inf
        while rest:
            best = max(best, scores[done ^ rest] + fewer[rest])
            rest = (rest - 1) & others
            effort += 2
        more[done] = best
        done += 1
    return done, effort


@lean_kernel
def _next_partitions(
    scores: Floats,
    rest: Floats,
    stack: _SubsetStack,
    batch: Ints,
    limit: int,
) -> tuple[int, int]:
    """Fill `batch` with the next partitions. Each group holds the highest atom that is left."""
    left, chosen, sums = stack.left, stack.chosen, stack.sums
    depth, effort, count, last = stack.depth[0], 0, 0, len(left) - 1
    while depth >= 0 and count < len(batch) and effort < limit:
        effort += 3
        if chosen[depth] <= stack.lowest[depth]:
            depth -= 1
            continue
        group = chosen[depth] = (chosen[depth] - 1) & left[depth]
        remainder = left[depth] ^ group
        if group < remainder:
            depth -= 1
            continue
        total = sums[depth] + scores[group]
        if total + rest[last - depth - 1, remainder] <= 0:
            continue
        left[depth + 1] = chosen[depth + 1] = remainder
        sums[depth + 1] = total
        if depth + 1 < last:
            depth += 1
            continue
        for number in range(len(chosen)):
            for atom in range(batch.shape[1]):
                if chosen[number] >> atom & 1:
                    batch[count, atom] = number
        count += 1
    stack.depth[0] = depth
    return count, effort
