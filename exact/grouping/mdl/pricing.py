"""Finds the sets of a long nominal side whose *excess*, the score less the multipliers, is high.

One depth-first search serves two bounds on what more atoms add: Russian dolls, and for few columns
the linear bound of a box. See "A long nominal side" in docs/methods/mdl.md.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.mdl.boxes import lines_of, whole_box
from gapless.exact.grouping.mdl.points import Points, Scorer, distinct
from gapless.exact.grouping.splitting import CALL_EFFORT, STEP, Pausing
from gapless.problems.grouping.mdl_terms import log_factorial

# The boxes grow exponentially with the columns, and the dolls' nodes with the atoms in a group. So
# boxes serve for the first many columns, and up to the second if a group has more atoms than that.
ALWAYS_BOXED, MOST_BOXED = 3, 6
# A box is searched once its size adds less than this many nats to the atoms that matter.
_BOX_ERROR = 0.15
# A listing allows this part of a box's slack on top, since halving could not rule that box out.
_SLACK_PART = 0.3
# The boxes times atoms in one batch.
_BATCH_CELLS = 1 << 15
# That of a node, for each of its columns.
_COLUMN_EFFORT = 10
# What a search is for: a doll, the best set, or all sets above the threshold.
_DOLL, _BEST, _ALL = range(3)


class _Bound(NamedTuple):
    """The first j atoms add at most `ahead[j]` to a set's part, which starts at `base`.

    In a box, that part is the sum of the atoms' `gains`. With no gains it is the convex part of the
    excess, and the remainder is bounded by the `running` sums of the cells.
    """

    base: float
    gains: Floats
    ahead: Floats
    running: Floats


class _Stack(NamedTuple):
    """At each depth: the atom last tried, and the sums and the part of the set above it."""

    atoms: Ints
    cells: Floats
    multipliers: Floats
    parts: Floats


class Pricing:
    """The searches under multipliers that were fitted for so many groups."""

    def __init__(self, scorer: Scorer, multipliers: Floats, groups: int) -> None:
        self.scorer, self.points, self.multipliers = scorer, scorer.points, multipliers
        most_columns = max(ALWAYS_BOXED, min(MOST_BOXED, scorer.atoms // groups - 1))
        self.is_boxed = (
            self.points.has_remainders and self.points.cells.shape[1] <= most_columns + 1
        )
        self.running = self.points.cells.cumsum(0)
        depths = scorer.atoms + 1
        sums = np.zeros((depths, self.points.cells.shape[1])), np.zeros(depths), np.zeros(depths)
        self.stack = _Stack(np.zeros(depths, dtype=np.int64), *sums)
        self.dolls: _Bound | None = None
        self.threshold, self.found, self.count = 0.0, np.empty((0, scorer.atoms)), 0

    def best(self, known: float) -> Pausing[tuple[float, Floats]]:
        """The highest excess, if that is above `known`, and some sets that are."""
        yield from self._find(_BEST, known, self.scorer.atoms)
        return self.threshold, self.found[: self.count]

    def above(self, threshold: float, most: int) -> Pausing[Floats | None]:
        """All sets whose excess is above the threshold, or None if there are too many."""
        yield from self._find(_ALL, threshold, most + 1)
        return self.found[: self.count] if self.count <= most else None

    def _find(self, goal: int, threshold: float, room: int) -> Pausing[None]:
        if not self.is_boxed and self.dolls is None:
            self.dolls = yield from self._dolls()
        self.threshold, self.found, self.count = threshold, np.zeros((room, self.scorer.atoms)), 0
        yield from self._by_boxes(goal) if self.dolls is None else self._search(goal, self.dolls)

    def _dolls(self) -> Pausing[_Bound]:
        """For each j, the highest convex part of the excess of a set of the first j atoms."""
        dolls = _Bound(0.0, np.empty(0), np.zeros(self.scorer.atoms + 1), self.running)
        self.threshold = 0.0
        for atoms in range(1, self.scorer.atoms + 1):
            yield from self._search(_DOLL, dolls, atoms)
            dolls.ahead[atoms] = self.threshold
        return dolls

    def _by_boxes(self, goal: int) -> Pausing[None]:
        stack, size = [whole_box(self.points.cells)], max(1, _BATCH_CELLS // self.scorer.atoms)
        while stack:
            boxes, lines = lines_of(stack.pop(), self.scorer, self.multipliers)
            yield 200_000 + 40 * lines.gains.size
            slack = lines.highest - self.threshold
            errors = (lines.errors * (lines.gains > -slack[:, None])).sum(1)
            is_small = errors < _BOX_ERROR + (goal == _ALL) * _SLACK_PART * slack
            for box in np.flatnonzero(is_small & (slack > 0)).tolist():
                gains = lines.gains[box]
                ahead = np.append(0, gains.clip(0).cumsum())
                yield from self._search(goal, _Bound(lines.base[box], gains, ahead, self.running))
                if goal == _ALL and self.count == len(self.found):
                    return
                if goal == _ALL and self.count > len(self.found) // 2:
                    self._drop_repeats()
            halves = boxes.only(~is_small & (slack > 0)).halved()
            stack += [halves.only(slice(at, at + size)) for at in range(0, len(halves.low), size)]
        if goal == _ALL:
            self._drop_repeats()

    def _drop_repeats(self) -> None:
        """Neighboring boxes find the same sets."""
        kept = self.found[distinct(self.found[: self.count])]
        self.found[: len(kept)], self.count = kept, len(kept)

    def _search(self, goal: int, bound: _Bound, atoms: int = 0) -> Pausing[None]:
        """Through the sets of all atoms, or for a doll of the first `atoms`."""
        self.stack.atoms[0], self.stack.parts[0] = atoms or self.scorer.atoms, bound.base
        given, depth = (goal, self.points, self.multipliers, bound, self.stack, self.found), 0
        while depth >= 0:
            state = depth, self.count, float(self.threshold)
            depth, self.count, self.threshold, effort = _search(*given, *state)
            yield CALL_EFFORT + effort


@lean_kernel
def _search(
    goal: int,
    points: Points,
    multipliers: Floats,
    bound: _Bound,
    stack: _Stack,
    found: Floats,
    depth: int,
    count: int,
    threshold: float,
) -> tuple[int, int, float, int]:
    """Add ever lower atoms. Returns the last three arguments, with a depth of -1 at the end."""
    atoms, width, effort = stack.atoms, points.cells.shape[1], 0
    in_box = len(bound.gains) > 0
    while depth >= 0 and effort < STEP:
        effort += 15 if in_box else _COLUMN_EFFORT * width
        atom = atoms[depth] = atoms[depth] - 1
        most = stack.parts[depth] + bound.ahead[atom + 1]
        if not (depth or in_box):
            most = math.inf  # The empty set has no remainder to bound, and a doll none before it.
        elif atom >= 0 and goal != _DOLL and not in_box:
            most += _most_remainder(points, stack.cells[depth], bound.running[atom])
        if atom < 0 or most <= threshold:
            # The sets without a doll's highest atom make the doll before it.
            depth = -1 if goal == _DOLL and depth == 1 else depth - 1
            continue
        is_apart = False
        for above in range(depth):
            is_apart |= points.clashes[atom, atoms[above]]
        if is_apart:
            continue
        depth += 1
        atoms[depth], cells = atom, stack.cells[depth]
        for column in range(width):
            cells[column] = stack.cells[depth - 1, column] + points.cells[atom, column]
        stack.multipliers[depth] = stack.multipliers[depth - 1] + multipliers[atom]
        if in_box:
            stack.parts[depth] = stack.parts[depth - 1] + bound.gains[atom]
            if stack.parts[depth] <= threshold:
                continue
        else:
            stack.parts[depth] = _convex(cells) - stack.multipliers[depth]
        if goal == _DOLL:
            threshold = max(threshold, stack.parts[depth])
            continue
        excess = _score(points, cells) - stack.multipliers[depth]
        if excess <= threshold:
            continue
        line = found[count % len(found)]
        for each in range(len(line)):
            line[each] = 0
        for above in range(depth):
            line[atoms[above]] = 1
        count += 1
        if goal == _BEST:
            threshold = excess
        elif count == len(found):
            depth = -1
    return depth, count, threshold, effort


@lean_kernel
def _leading(count: float) -> float:
    return count * (math.log(count) - 1) if count > 0 else 0.0


@lean_kernel
def _convex(cells: Floats) -> float:
    total = convex = 0.0
    for count in cells:
        total += count
        convex += _leading(count)
    return convex - _leading(total)


@lean_kernel
def _score(points: Points, cells: Floats) -> float:
    size, table, cases, score = cells[-1], points.factorials, 0.0, 0.0
    for count in cells[:-1]:
        if count < points.least_cell:
            return -math.inf
        cases += count
        score += log_factorial(count, table) if points.has_remainders else _leading(count)
    if cases < points.least_cases:
        return -math.inf
    return score + log_factorial(size - 1, table) - log_factorial(cases + size - 1, table)


@lean_kernel
def _most_remainder(points: Points, cells: Floats, more: Floats) -> float:
    """A bound on the score less its convex part, for a set that grows by at most `more`.

    ln n! - e(n) rises with n, and ln (n - 1)! - e(n) falls.
    """
    size, total, table = cells[-1], cells[-1] + more[-1], points.factorials
    remainder = log_factorial(size - 1, table) - _leading(size)
    for column in range(len(cells) - 1):
        count = cells[column] + more[column]
        total += count
        if points.has_remainders:
            remainder += log_factorial(count, table) - _leading(count)
    return remainder - log_factorial(total - 1, table) + _leading(total)
