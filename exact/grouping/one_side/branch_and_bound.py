"""Nominal rows against two columns, under constraints: branch on the row that a cut divides."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.by_blocks.own_measure import SumCutoff
from gapless.exact.grouping.dinkelbach import MARGIN
from gapless.exact.grouping.exhaustive.one_by_one import value_bound
from gapless.exact.grouping.one_side.lorenz_bound import LorenzBound, Relaxed
from gapless.heuristics.grouping.shared.one_side import OneSide
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import merge_table
from gapless.search.tasks import Expansion, Search, Task
from gapless.search.turn import Turn

# The bound's work grows with the cube of the groups. With more, the sorted rows' bound has to do.
_MOST_GROUPS = 50
# Windows are split once narrowing them leaves this part of the corners.
_SLOW_NARROWING = 0.7
# The effort of a node that its bound rules out, for each cut.
_PRUNED_EFFORT = 100_000


class Node(NamedTuple):
    """A partition of the columns, and for each cut the least and the most mass below it.

    Each decision holds a row and its label.
    """

    side: int
    windows: Floats
    decisions: tuple[tuple[int, int], ...] = ()


class LorenzSearch(Search[GroupingProblem]):
    """The weakest bound goes first, and from there it dives for a solution."""

    best_first = True

    def __init__(self, problem: GroupingProblem, sides: list[OneSide], bounds: list[float]) -> None:
        super().__init__(problem)
        self.sides, self.bounds = sides, bounds

    def roots(self) -> list[Task]:
        roots = []
        for number, (side, bound) in enumerate(zip(self.sides, self.bounds, strict=True)):
            value, fewest = value_bound(self.problem.measure, bound), side.core.rows.fewest
            for count in range(fewest, min(side.most, max(fewest, _MOST_GROUPS + 1)) + 1):
                windows = np.tile([0, math.inf], (count + 1, 1))
                roots.append(Task(Node(number, windows), value, stuck=count > _MOST_GROUPS))
        return roots

    def expand(self, node: Node, turn: Turn) -> Expansion:
        rows = turn.shared("rows", node.side, lambda: _Rows(self.sides[node.side]))
        cutoff, known, is_root = SumCutoff(self.problem), None, node.windows[-1, 1] == math.inf
        while not turn.budget.expired():
            if turn.solution is not known:
                cutoff.raise_to(known := turn.solution)
            # A transform may magnify a small difference, so only rounding then counts as a tie.
            objective = cutoff.objective + (0 if self.problem.measure.transform else MARGIN)
            children, bound = rows.branch(node, objective, turn)
            if not children:
                return
            value = value_bound(self.problem.measure, bound)
            # Every number of groups gets its bound before any dive.
            if is_root or turn.effort <= 0:
                yield from (Task(child, value) for child in children)
                return
            node, *others = children
            yield from (Task(other, value) for other in others)


class _Rows(LorenzBound):
    def branch(self, node: Node, cutoff: float, turn: Turn) -> tuple[list[Node], float]:
        """A node's children, the likeliest first, and their bound. Good roundings are offered."""
        lowest, highest = self._ranges(node)
        if not self._may_fill(lowest, highest, len(node.windows) - 1) or not (
            relaxed := self.relax(lowest, highest, node.windows, cutoff)
        ):
            turn.spend(_PRUNED_EFFORT * len(node.windows))
            return [], -math.inf
        turn.spend(relaxed.effort)
        node = node._replace(windows=relaxed.windows)
        if relaxed.corners.any():
            return self._narrowed(node, relaxed), relaxed.bound
        below = self._parts_below(relaxed, highest)
        labels = (below < 0.5).sum(0) - 1
        self._offer(labels, cutoff, turn)
        if (lowest == highest).all():
            return [], -math.inf
        row, cut = self._most_divided(below, labels, lowest, highest)
        likeliest = cut - below[cut, row]
        options = sorted(range(lowest[row], highest[row] + 1), key=lambda g: abs(g - likeliest))
        children = [node._replace(decisions=(*node.decisions, (row, label))) for label in options]
        return children, relaxed.bound

    def _may_fill(self, lowest: Ints, highest: Ints, count: int) -> bool:
        """Whether each row has a label left, and each group may get a row for each needed cell."""
        is_placed = lowest == highest
        return not (lowest > highest).any() and all(
            len(set(lowest[holds & is_placed].tolist())) + (holds & ~is_placed).sum() >= count
            for holds in self.cells.T[self.least_cells > 0] > 0
        )

    @cached_property
    def _apart(self) -> Ints:
        pairs: Ints = self.order.argsort()[self.side.core.rows.cannot_link]
        return pairs

    @cached_property
    def _kinds(self) -> Ints:
        """Rows of one kind can trade places, so some optimum has their labels in their order."""
        keys = np.column_stack([self.mass, self.cells[:, 1], np.zeros(len(self.mass))])
        keys[(self.cells >= self.least_cells).all(1), 1] = -1
        keys[self._apart.ravel(), 2] = 1 + self._apart.ravel()
        return np.unique(keys, axis=0, return_inverse=True)[1].ravel()

    def _ranges(self, node: Node) -> tuple[Ints, Ints]:
        """The lowest and the highest label of each row."""
        kinds, count = self._kinds, len(node.windows) - 1
        lowest, highest = np.zeros(len(kinds), dtype=np.int64), np.full(len(kinds), count - 1)
        for row, label in node.decisions:
            lowest[row] = highest[row] = label
        # The offsets keep a running maximum within each kind.
        by_kind = self._by_kind
        offsets = count * kinds[by_kind]
        lowest[by_kind] = np.maximum.accumulate(lowest[by_kind] + offsets) - offsets
        highest[by_kind] = np.minimum.accumulate((highest[by_kind] + offsets)[::-1])[::-1] - offsets
        for pair in self._apart.tolist():
            for row, other in (pair, pair[::-1]):
                if lowest[other] == highest[other]:
                    lowest[row] += lowest[row] == lowest[other]
                    highest[row] -= highest[row] == lowest[other]
        return lowest, highest

    @cached_property
    def _by_kind(self) -> Ints:
        return self._kinds.argsort(kind="stable")

    def _narrowed(self, node: Node, relaxed: Relaxed) -> list[Node]:
        """Tangents stood in for a curve, so its window must shrink before a row is chosen."""
        cut = int(relaxed.corners.argmax())
        curve, (low, high) = relaxed.curves[cut], node.windows[cut]
        bends = curve.mass[1:-1][np.diff(self.rates[curve.free]) > 0]
        inside = bends[(low < bends) & (bends < high)]
        # Rounding may add a segment at each end of a window.
        if not len(inside) or len(inside) + 2 < _SLOW_NARROWING * relaxed.corners[cut]:
            return [node]
        middle = inside[len(inside) // 2]
        halves = [node._replace(windows=node.windows.copy()) for _ in range(2)]
        halves[0].windows[cut, 1] = halves[1].windows[cut, 0] = middle
        return halves if relaxed.masses[cut] <= middle else halves[::-1]

    def _parts_below(self, relaxed: Relaxed, highest: Ints) -> Floats:
        """[cut, row]: how much of the row lies below the cut."""
        below = (highest < np.arange(len(relaxed.curves))[:, None]).astype(float)
        for parts, curve, mass in zip(below, relaxed.curves, relaxed.masses, strict=True):
            parts[curve.free] = ((mass - curve.mass[:-1]) / self.mass[curve.free]).clip(0, 1)
        return below

    def _offer(self, labels: Ints, cutoff: float, turn: Turn) -> None:
        groups = np.empty_like(labels)
        groups[self.order] = np.unique(labels, return_inverse=True)[1]
        side, cells = self.side, merge_table(self.side.cells, groups, np.arange(2))
        is_good = (
            cells.sum(1).min() >= side.least_group and side.terms(cells).sum() > cutoff - MARGIN
        )
        if is_good and side.problem.allows(solution := side.solution(groups)):
            turn.offer(solution)

    def _most_divided(
        self, below: Floats, labels: Ints, lowest: Ints, highest: Ints
    ) -> tuple[int, int]:
        """The row and the cut to branch on."""
        cuts = np.arange(len(below))[:, None]
        is_free = (lowest < cuts) & (cuts <= highest)
        # A row is at fault where a cut divides it, or has more of it than the next one has.
        faults = np.minimum(below, 1 - below)
        faults[:-1] = np.maximum(faults[:-1], below[:-1] - below[1:])
        clashing = self._apart[np.equal(*labels[self._apart.T])].ravel()
        faults[labels[clashing], clashing] = faults[labels[clashing] + 1, clashing] = math.inf
        cut, row = np.unravel_index(np.where(is_free, faults * self.mass, -1).argmax(), below.shape)
        return int(row), int(cut)
