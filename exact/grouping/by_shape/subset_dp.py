"""Lists the column partitions that may win, from a table of every group's score.

A dynamic program gives the best sum of scores for whatever is left of the columns, so the listing
never enters a dead end.
"""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping import steps
from gapless.exact.grouping.by_shape.fincke_pohst import owner_of
from gapless.exact.grouping.by_shape.group_scores import Scorer, score_groups
from gapless.exact.grouping.families import Family, Intervals, Subsets
from gapless.exact.grouping.steps import Step
from gapless.heuristics.grouping.shared.atoms import Core

# Part `p` of `n` of a listing: batches of partitions, each with the effort that it took.
Listing: TypeAlias = Callable[[int, int], Iterator[tuple[float, Ints]]]
Prepared: TypeAlias = Generator[Step, None, Listing]

BATCH = 256


def _scores(core: Core, scorer: Scorer, family: Family) -> Generator[Step, None, Floats]:
    cells = family.sums(core.p.T)
    scores = np.where(family.allowed(core.min_col_share), 0.0, -np.inf)
    size = max(1, steps.QUANTUM // scorer.effort)
    for start in range(0, len(cells), size):
        part = slice(start, start + size)
        sets = np.ascontiguousarray(cells[part]), family.mass[part], family.others[part]
        score_groups(core, scorer, *sets, scores[part])
        yield Step(len(scores[part]) * scorer.effort)
    return scores


def list_cuts(core: Core, scorer: Scorer, width: int) -> Prepared:
    """For ordinal columns. `rest[m, j]` is the best sum for m groups that start at atom j."""
    family, atoms = Intervals(core.cols), core.p.shape[1]
    scores = np.full((atoms + 1, atoms + 1), -np.inf)
    scores[family.starts, family.ends] = yield from _scores(core, scorer, family)
    rest = np.full((width, atoms + 1), -np.inf)
    rest[0, atoms] = 0
    for left in range(1, width):
        rest[left] = (scores + rest[left - 1]).max(1)
        yield Step(scores.size)

    def listing(part: int, parts: int) -> Iterator[tuple[float, Ints]]:
        stack = [(np.zeros((1, 1), dtype=np.int64), np.zeros(1))]
        while stack:
            cuts, sums = stack.pop()
            if (left := width + 1 - cuts.shape[1]) == 0:
                yield cuts.size * atoms, (cuts[:, 1:, None] <= np.arange(atoms)).sum(1)
                continue
            extended = sums[:, None] + scores[cuts[:, -1]]
            prefix, end = np.nonzero(extended + rest[left - 1] > 0)
            cuts, sums = np.column_stack([cuts[prefix], end]), extended[prefix, end]
            if left == max(width - 3, 2):
                mine = cuts.sum(1) % parts == part
                cuts, sums = cuts[mine], sums[mine]
            batches = (slice(at, at + BATCH) for at in range(0, len(sums), BATCH))
            stack.extend((cuts[batch], sums[batch]) for batch in batches)
            yield 30_000 + 3 * extended.size, np.empty((0, atoms), dtype=np.int64)

    return listing


class _SubsetStack(NamedTuple):
    """For each group so far: the atoms that were left, its own atoms, and the sum before it.

    `depth` is -1 at the end.
    """

    left: Ints
    chosen: Ints
    sums: Floats
    depth: Ints


def list_subsets(core: Core, scorer: Scorer, width: int) -> Prepared:
    """For nominal columns. `rest[m - 1, s]` is the best sum for the set s in m groups.

    The first group holds the last atom, so `rest` needs only the sets without it.
    """
    atoms = core.p.shape[1]
    scores = yield from _scores(core, scorer, Subsets(core.cols))
    half = len(scores) // 2
    rest = np.empty((width - 1, half))
    rest[0] = scores[:half]
    for layer in range(1, width - 1):
        done = 0
        while done < half:
            done, effort = _extend(scores, rest[layer - 1], rest[layer], done, steps.QUANTUM)
            yield Step(effort)

    def listing(part: int, parts: int) -> Iterator[tuple[float, Ints]]:
        left, chosen = np.zeros((2, width), dtype=np.int64)
        stack = _SubsetStack(left, chosen, np.zeros(width), np.zeros(1, dtype=np.int64))
        stack.left[0] = stack.chosen[0] = len(scores) - 1
        while stack.depth[0] >= 0:
            batch = np.empty((BATCH, atoms), dtype=np.int64)
            count, effort = _next_partitions(scores, rest, stack, part, parts, batch, steps.QUANTUM)
            yield effort, batch[:count]

    return listing


def subsets_effort(core: Core, scorer: Scorer, width: int) -> float:
    atoms = core.p.shape[1]
    return float(2**atoms * scorer.effort + (width - 2) * 3 ** (atoms - 1))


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
    part: int,
    parts: int,
    batch: Ints,
    limit: int,
) -> tuple[int, int]:
    """Fill `batch` with the next partitions. Each group holds the highest atom that is left."""
    left, chosen, sums = stack.left, stack.chosen, stack.sums
    depth, effort, count, last = stack.depth[0], 0, 0, len(left) - 1
    while depth >= 0 and count < len(batch) and effort < limit:
        effort += 3
        group = chosen[depth] = (chosen[depth] - 1) & left[depth]
        remainder = left[depth] ^ group
        if group < remainder:
            depth -= 1
            continue
        total = sums[depth] + scores[group]
        if total + rest[last - depth - 1, remainder] <= 0:
            continue
        if depth == 0 and owner_of(group, parts) != part:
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
