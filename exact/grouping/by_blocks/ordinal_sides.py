"""Branch and bound for two ordinal sides: branch on the columns' cuts, and solve for the rows'.

At a node, the columns up to some cut are grouped. Each row interval is credited with its blocks
so far, plus the most it could get by cutting the remaining columns in its own way. The best cut of
the rows over those credits is a bound, and it is exact once no columns remain.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel
from gapless.core.data import Bools, Floats, Ints
from gapless.exact.grouping import steps
from gapless.exact.grouping.by_blocks.blocks import Blocks
from gapless.exact.grouping.families import Intervals
from gapless.exact.grouping.steps import Step, Steps, in_parts
from gapless.heuristics.grouping.shared.atoms import Core

# What the credits for remaining columns may be off by.
_ROUNDING = 1e-13


class _Grid(NamedTuple):
    """`excess[J, I]` is a block's, and `ahead[m, j, I]` the credit for m groups from column j on.

    `gain_cutoffs[k]` is what k row groups must exceed; if `open_ended`, its last entry holds
    for more groups too. A `width` of 0 allows any number of column groups.
    """

    excess: Floats
    ahead: Floats
    row_first: Ints
    col_first: Ints
    gain_cutoffs: Floats
    open_ended: bool
    width: int


class _CutStack(NamedTuple):
    """For each depth: its cut, the row intervals' excesses so far, and the row counts still open.

    `best[k, end]` is the most credit for k groups of the rows before `end`. The best solution so
    far starts its groups where `row_cuts` and `col_cuts` say, and has the excess `lead`.
    """

    cuts: Ints
    sums: Floats
    fewest: Ints
    most: Ints
    credit: Floats
    best: Floats
    row_cuts: Ints
    col_cuts: Ints
    lead: Floats
    depth: Ints


def decide_grid(
    budget: Budget, blocks: Blocks, excess: Floats, gain_cutoffs: Floats, shapes: Bools
) -> Steps:
    rows, cols = blocks.rows, blocks.cols
    assert isinstance(rows, Intervals)
    assert isinstance(cols, Intervals)
    widths = np.flatnonzero(shapes.any(0)).tolist()
    if not widths:
        return
    gain_cutoffs = np.where(shapes, gain_cutoffs, np.inf)
    any_width = len(widths) > 1 and (gain_cutoffs[:, 2:] == gain_cutoffs[:, 2:3]).all()
    # Moving excess among the blocks of one column group changes no total. What the group has with
    # unmerged rows is spread evenly, so that the row intervals agree better on the cuts.
    unmerged = excess[:, rows.first[:-1]]
    evened = excess + rows.sums((np.outer(unmerged.sum(1), blocks.core.rows.mass) - unmerged).T).T
    evened[~blocks.allowed] = excess[~blocks.allowed] = -np.inf
    atoms = blocks.core.p.shape[1]
    ahead = np.full((1 if any_width else widths[-1], atoms + 1, len(rows.mass)), -np.inf)
    ahead[0, atoms] = 0
    for start in reversed(range(1, atoms)):
        groups = evened[cols.first[start] : cols.first[start + 1]]
        for left in range(not any_width, min(len(ahead), atoms - start + 1)):
            ahead[left, start] = (groups + ahead[max(left - 1, 0), start + 1 :]).max(0)
        yield Step(len(ahead) * (groups.size + 3000))
    for width in [0] if any_width else widths:
        grid = _Grid(
            excess, ahead, rows.first, cols.first, *_trimmed(gain_cutoffs[:, width or 2]), width
        )
        yield from in_parts(partial(_search, blocks.core, grid), budget)
        shapes[:, width or slice(None)] = False


def _trimmed(gain_cutoffs: Floats) -> tuple[Floats, bool]:
    """The cutoffs up to where they stop changing, and whether more groups are possible."""
    last = int(np.flatnonzero(gain_cutoffs != gain_cutoffs[-1])[-1])
    open_ended = bool(gain_cutoffs[-1] < np.inf)
    return gain_cutoffs[: last + 1 + open_ended].copy(), open_ended


def _search(core: Core, grid: _Grid, part: int, parts: int) -> Steps:
    (rows, cols), intervals = core.p.shape, grid.excess.shape[1]
    cuts, fewest, most = np.zeros((3, cols + 2), dtype=np.int64)
    fewest[0], most[0] = np.isfinite(grid.gain_cutoffs).argmax(), len(grid.gain_cutoffs) - 1
    stack = _CutStack(
        cuts,
        np.zeros((cols + 1, intervals)),
        fewest,
        most,
        np.empty(intervals),
        np.empty((len(grid.gain_cutoffs), rows + 1)),
        np.zeros(rows, dtype=np.int64),
        np.zeros(cols, dtype=np.int64),
        np.zeros(1),
        np.ones(1, dtype=np.int64),
    )
    while stack.depth[0] > 0 and not stack.lead[0]:
        effort = _branch(grid, stack, part, parts, steps.QUANTUM)
        found = core.solution(stack.row_cuts.cumsum() - 1, stack.col_cuts.cumsum() - 1)
        yield Step(effort, found if stack.lead[0] else None)


@lean_kernel
def _branch(grid: _Grid, stack: _CutStack, part: int, parts: int, limit: int) -> int:
    cuts, sums, credit, best = stack.cuts, stack.sums, stack.credit, stack.best
    cols, depth, effort = len(grid.col_first) - 1, stack.depth[0], 0
    while depth > 0 and effort < limit:
        cuts[depth] += 1
        start, end, left = cuts[depth - 1], cuts[depth], max(grid.width - depth, 0)
        if grid.width == depth:
            end = cuts[depth] = max(end, cols)
        if end + left > cols:
            depth -= 1
            continue
        if start <= cols // 3 < end and _owner(cuts, depth, parts) != part:
            continue
        added, ahead = grid.excess[grid.col_first[start] + end - start - 1], grid.ahead[left, end]
        for interval in range(len(credit)):
            sums[depth, interval] = sums[depth - 1, interval] + added[interval]
            credit[interval] = sums[depth, interval] + ahead[interval]
        effort += _cut_rows(grid, stack, stack.fewest[depth - 1], stack.most[depth - 1])
        fewest = most = 0
        for k in range(stack.fewest[depth - 1], stack.most[depth - 1] + 1):
            excess = best[k, -1] - grid.gain_cutoffs[k]
            if end == cols and excess > stack.lead[0]:
                stack.lead[0] = excess
                _keep(grid, stack, depth, k)
            elif end < cols and excess > stack.lead[0] - _ROUNDING:
                fewest, most = fewest or k, k
        if most:
            stack.fewest[depth], stack.most[depth] = fewest, most
            depth += 1
            cuts[depth] = end
    stack.depth[0] = depth
    return effort


@lean_kernel
def _owner(cuts: Ints, depth: int, parts: int) -> int:
    key = 0
    for level in range(1, depth + 1):
        key = (31 * key + cuts[level]) % 1009
    return key % parts


@lean_kernel
def _cut_rows(grid: _Grid, stack: _CutStack, fewest: int, most: int) -> int:
    """Fill `stack.best` wherever that can lead to `fewest` to `most` groups. Returns the effort."""
    best, credit = stack.best, stack.credit
    top, rows = len(best) - 1, best.shape[1] - 1
    repeats = grid.open_ended and most == top
    for k in range(most + 1):
        for end in range(rows + 1):
            best[k, end] = -np.inf
    best[0, 0] = 0.0
    effort = 2 * len(credit)
    for k in range(most + repeats):
        after = min(k + 1, top)
        # Each of the groups that must follow needs a row.
        last = rows - max(fewest - after, 0)
        for start in range(k, last if k else 1):
            so_far = best[k, start]
            # Unsigned indices spare the loop a check that would keep it from being vectorized.
            source, place = np.uint64(grid.row_first[start]), np.uint64(start + 1)
            for step in range(np.uint64(last - start)):
                total = so_far + credit[source + step]
                best[after, place + step] = max(best[after, place + step], total)
            effort += 5 + (last - start) // 2
    return effort


@lean_kernel
def _keep(grid: _Grid, stack: _CutStack, depth: int, k: int) -> None:
    """Note the columns' cuts, and trace the rows' back through `stack.best`."""
    best = stack.best
    for col in range(len(stack.col_cuts)):
        stack.col_cuts[col] = 0
    for level in range(depth):
        stack.col_cuts[stack.cuts[level]] = 1
    end = len(stack.row_cuts)
    for start in range(end - 1, -1, -1):
        credit = stack.credit[grid.row_first[start] + end - start - 1]
        fewer = best[k - 1, start] + credit == best[k, end]
        same = grid.open_ended and k == len(best) - 1 and best[k, start] + credit == best[k, end]
        stack.row_cuts[start] = fewer or same
        if fewer or same:
            end, k = start, k - fewer
