"""Lists the shapes of trees over some leaves, by their cells at the least cardinalities."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from gapless.exact.hierarchy.leaves import share
from gapless.exact.hierarchy.nodes import Cardinalities, Shapes, Subsets
from gapless.exact.hierarchy.projection import Projection
from gapless.exact.hierarchy.skeletons import Skeleton
from gapless.exact.hierarchy.subset_dp import SubsetDP, assembled, dp_cost, sums_over_subsets
from gapless.search.tasks import MILLISECOND, Method, Open, Race, Task

# There may be billions of shapes with equal cells, of which the first has tables. So a task lists
# few before they are tried, and the first task for some number of cells fewer still.
SHAPES_A_TASK, _FIRST_SHAPES = 16, 3
# Subsets are shared out in tasks of about this effort, unless the turn has room for them all.
SUBSETS_EFFORT = 10 * MILLISECOND
# About the nanoseconds that it takes to list a shape.
_SHAPE_COST = 20_000
# A worker keeps this many solved DPs, as the search comes back to each for every number of cells.
_DPS_KEPT = 64


def next_shapes(
    node: Shapes, projection: Projection, leaves: Sequence[Skeleton], cutoff: int
) -> Iterator[Open]:
    """Tasks for a node's first shapes, and for the rest of it.

    On a partial table, a subset's cardinality counts as 2 until a tree in reach could use it. So a
    shape is listed only once all its subsets are known, and thus for just one number of cells.
    """
    turn, singles = projection.turn, 1 << np.arange(len(leaves))
    dp = turn.own("subset DPs", None, lambda: lru_cache(_DPS_KEPT)(SubsetDP))(tuple(leaves))
    cardinalities = None
    while True:
        values = projection.subset_values(leaves)
        values[singles] = [leaf.cardinality for leaf in leaves]
        values[0] = values[-1] = 2  # The root's values are no table's input.
        before, cardinalities = cardinalities, np.maximum(2, values)
        if not node.first and (before is None or (cardinalities != before).any()):
            turn.spend(dp_cost(len(leaves)))
        if not dp.solve(cardinalities, cutoff, turn.budget):
            return
        if node.first or values.all():
            break
        # Above a subset's concept, the other leaves cost at least their shares.
        outside = sums_over_subsets([share(leaf) for leaf in leaves])[::-1]
        wanted = np.flatnonzero((values == 0) & (dp.cells + outside <= node.cells))
        if not len(wanted):
            break
        # Small subsets go first, as their bounds put many large ones out of reach.
        sizes = np.bitwise_count(wanted)
        subsets = wanted[sizes == sizes.min()].tolist()
        if len(subsets) * projection.subset_cost > max(turn.effort, SUBSETS_EFFORT):
            yield _shared_out(node, subsets, 1 + SUBSETS_EFFORT // projection.subset_cost)
            return
        projection.learn_subset_values(leaves, subsets)
        if turn.effort <= 0 or turn.budget.stopped:
            yield Task(node)
            return
    fewest_cells = int(dp.cells[-1])
    # The DP of a complete table may be long, and another worker would have to solve it again.
    cells = max(node.cells, fewest_cells) if projection.is_counted else node.cells
    if cells < cutoff:
        yield from _listed(node._replace(cells=cells), dp, projection, leaves)
    if not node.first and (more := max(cells + 1, fewest_cells)) < cutoff:
        yield Task(node._replace(cells=more), more)


def _shared_out(node: Shapes, subsets: list[int], size: int) -> Race:
    parts = [tuple(subsets[start : start + size]) for start in range(0, len(subsets), size)]
    return Race([Method([Task(Subsets(node.used, part)) for part in parts])], then=[Task(node)])


def _listed(
    node: Shapes, dp: SubsetDP, projection: Projection, leaves: Sequence[Skeleton]
) -> Iterator[Task]:
    turn, listed = projection.turn, 0
    most = SHAPES_A_TASK if node.first else _FIRST_SHAPES
    for passed, (shape, cells) in enumerate(dp.shapes(node.cells, node.first)):
        if listed == most or (passed > most and turn.effort <= 0):
            yield Task(node._replace(first=shape), node.cells)
            return
        turn.spend(_SHAPE_COST)
        if cells == node.cells:
            tree = assembled(leaves, shape, dp.cardinalities)
            values = tuple(concept.cardinality for concept in tree.concepts())
            yield Task(Cardinalities(node.used, node.merged, shape, values), cells)
            listed += 1
