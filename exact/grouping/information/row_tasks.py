"""Completes partitions of the columns. Where clustering the rows is slow, rectangles race it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.by_shape.completion import Clusterings, Completion, Partitions
from gapless.exact.grouping.by_shape.group_scores import Shapes
from gapless.exact.grouping.by_shape.plans import EVERY, Plan
from gapless.exact.grouping.by_shape.sweep import Listing
from gapless.exact.grouping.dinkelbach import Cutoff
from gapless.exact.grouping.information.columns import ROUNDING
from gapless.exact.grouping.information.rectangles import next_choice, rectangles_for, root
from gapless.exact.grouping.splitting import allowance, in_pieces, spend
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import LN_2
from gapless.problems.grouping.traits import OVER_LN_2
from gapless.search.tasks import MILLISECOND, Method, Open, Race, Task
from gapless.search.turn import Turn

# A clustering gets this effort, and as much again in the race, before the rectangles start.
PATIENCE = 3 * MILLISECOND
# Few clusterings that outlast that ever end, so they get only this share of the race.
_CLUSTERING_SHARE = 0.25
# For mutual information the groups are large, and past so many free coordinates clustering is
# the likelier to end. It then gets this share.
_FEW_COORDINATES, _LEADING_SHARE = 8, 8.0
# Past so many free coordinates in all profiles, rectangles are hopeless. So they are with two rows
# a group or fewer, where many choices nearly tie.
_MOST_COORDINATES = 36
_CALL_EFFORT = 80_000


class Unfinished(NamedTuple):
    """Partitions of the columns, each with all its groupings of the rows."""

    at_least: float
    batch: Ints

    def expand(self, table: TwoWay, turn: Turn) -> Iterator[Open]:
        widths = self.batch.max(1) + 1
        for width in np.unique(widths).tolist():
            yield from self._of_width(table, turn, width, self.batch[widths == width])

    def _of_width(self, table: TwoWay, turn: Turn, width: int, batch: Ints) -> Iterator[Open]:
        objective = Cutoff(table.problem, turn, self.at_least).objective
        flipped = table.lists_rows
        upper_bounds = table.upper_bounds.T if flipped else table.upper_bounds
        heights = np.flatnonzero(upper_bounds[:, width] > objective)
        if not len(heights):
            return
        shapes = Shapes(width, int(heights[0]), int(heights[-1]), flipped)
        plan = Plan(shapes, EVERY, self.at_least, objective)
        while len(batch):
            left = Completion(table, plan, turn, max(turn.effort - PATIENCE, 0)).complete(batch)
            batch, begun = batch[:0], defaultdict(list)
            for part in left:
                if isinstance(part, Partitions):
                    batch = np.vstack([batch, part.batch])
                else:
                    assert isinstance(part, Clusterings)
                    begun[tuple(part.cols)].append(Task(Listing(plan, part)))
            for cols, tasks in begun.items():
                yield from self._raced(tasks, table.side(flipped), shapes, np.array(cols))
            if len(batch) and turn.effort <= 0:
                yield from (
                    Task(self._replace(batch=each)) for each in in_pieces(batch, turn.pieces)
                )
                return

    def _raced(self, begun: list[Task], core: Core, shapes: Shapes, cols: Ints) -> Iterator[Open]:
        coordinates = shapes.most * (shapes.width - 1)
        if len(core.p) <= 2 * shapes.most or coordinates > _MOST_COORDINATES:
            yield from begun
            return
        rectangles = [Task(RowProfiles(self.at_least, shapes, cols, None))]
        leads = core.traits & OVER_LN_2 and coordinates > _FEW_COORDINATES
        share, delay = _LEADING_SHARE if leads else _CLUSTERING_SHARE, PATIENCE / _CLUSTERING_SHARE
        yield Race([Method(begun, share), Method(rectangles, delay=delay)])


class RowProfiles(NamedTuple):
    """For one partition of the columns, the row groups whose profiles lie in `nodes`, or all."""

    at_least: float
    shapes: Shapes
    cols: Ints
    nodes: Floats | None

    def expand(self, table: TwoWay, turn: Turn) -> Iterator[Task]:
        core, cutoff = table.side(self.shapes.flipped), Cutoff(table.problem, turn, self.at_least)
        cells = (self.cols == np.arange(self.shapes.width)[:, None]) @ core.p.T
        nodes = root(cells, self.shapes.most) if self.nodes is None else self.nodes
        search, size = rectangles_for(cells, nodes), len(nodes)
        rounding = ROUNDING * sum(core.p.shape)
        divisor = LN_2 if core.traits & OVER_LN_2 else search.col_entropy
        while size:
            before = cutoff.value
            size, found, effort = next_choice(
                search, size, before * divisor, rounding, allowance(turn)
            )
            if found:
                solution = core.solution(_with_groups(search.choice, self.shapes.fewest), self.cols)
                if table.problem.allows(solution):
                    table.offer(solution, turn)
            spend(turn, _CALL_EFFORT + effort)
            if found and cutoff.value == before:
                # The rows' constraints bind, or rounding hides the answer. Clustering must tell.
                yield Task(self._replace(nodes=search.stack[:size].copy()), stuck=True)
                return
            if size and (turn.effort <= 0 or size == len(search.stack)):
                # The nodes at the bottom of the stack are the large ones, and each makes a piece.
                parts = np.split(search.stack[:size], range(1, min(turn.pieces, size)))
                yield from (Task(self._replace(nodes=part.copy())) for part in reversed(parts))
                return


def _with_groups(rows: Ints, fewest: int) -> Ints:
    """Split off rows until there are enough groups, which never lowers the information."""
    rows = rows.copy()
    while np.count_nonzero(sizes := np.bincount(rows)) < fewest:
        rows[(rows == sizes.argmax()).argmax()] = len(sizes)
    return rows
