"""Lists low trees by joining their branches depth first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.exact.entropy.collector import Collector, Finding, by_size, lister
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.gatherer import Gatherer
from gapless.exact.entropy.tasks import PatternSearch, check_order, checksum, followed_by
from gapless.exact.entropy.trees.branch_table import table_of
from gapless.exact.entropy.trees.branches import Stars, Widener, all_caps, count_of, low_links
from gapless.exact.entropy.trees.depth_first import new_tree, plant
from gapless.exact.entropy.trees.levels import Span, levels_up_to, widen
from gapless.exact.entropy.trees.stack import Joiner, Roots, Stack
from gapless.problems.entropy.problem import Enumeration
from gapless.search.tasks import MILLISECOND, Open, Task
from gapless.search.turn import Turn

# With this many branches at hand, the trees that they suffice for are listed before more are found.
_MANY_BRANCHES = 200_000


class Stage(NamedTuple):
    """The branches up to `width` are known, and the trees of up to `listed` nodes are listed."""

    width: int
    listed: int


class Widening(NamedTuple):
    width: int
    span: Span


class Joining(NamedTuple):
    """Trees of `min_size` to `max_size` nodes, from the branches up to `width`."""

    width: int
    min_size: int
    max_size: int
    part: Roots | Stack


class TreeListing(PatternSearch[Enumeration]):
    """A node is a `Stage` that is to begin, or a part of one's work."""

    thread_warm_up = 5 * MILLISECOND

    def roots(self) -> list[Task]:
        return [Task(Stage(width=1, listed=0))]

    def expand(self, node: Stage | Widening | Joining, turn: Turn) -> Iterator[Open]:
        links, order = turn.shared("links", (), lambda: self._links(turn.budget))
        if turn.budget.stopped:
            return
        check_order(turn, "links", order)
        levels = turn.shared("levels", node.width, lambda: levels_up_to(node.width, links, turn))
        if isinstance(node, Widening):
            yield from self._widen(node, levels[-1], turn)
        elif isinstance(node, Joining):
            yield from self._join(node, levels, turn)
        else:
            yield from self._begin(node, levels, turn)

    def _begin(self, stage: Stage, levels: list[list[Stars]], turn: Turn) -> list[Open]:
        (width, listed), most, count = stage, self.problem.most, count_of(levels[-1])
        # The highest entropies go first: their trees are the ones worth seeing after a stop.
        roots = Roots(0, self.problem.low_attributes)
        # A U-tree of k nodes has no branch of more than k - 1 children.
        ready = width + 1
        if self.problem.kind == "d-tree" or not count or ready >= most:
            return [*self._join(Joining(width, listed + 1, most, roots), levels, turn)]
        if count > _MANY_BRANCHES and listed < ready:
            left = self._join(Joining(width, listed + 1, ready, roots), levels, turn)
            return [followed_by(left, Task(Stage(width, ready)))]
        left = self._widen(Widening(width, Span(0, count)), levels[-1], turn)
        return [followed_by(left, Task(Stage(width + 1, listed)))]

    def _links(self, budget: Budget) -> tuple[list[Stars], int]:
        data, original = relevant(self.problem)
        links = list(low_links(data, self.problem.limit, budget))
        return links, checksum(original, *(each.parent for each in links))

    def _widen(self, node: Widening, level: list[Stars], turn: Turn) -> list[Task]:
        data, limit = relevant(self.problem).data, self.problem.limit
        caps = turn.shared("caps", (), lambda: all_caps(data, turn.budget))
        left = widen(Widener(data, caps, limit), level, node.span, turn)
        return [Task(node._replace(span=span)) for span in left]

    def _join(self, node: Joining, levels: list[list[Stars]], turn: Turn) -> list[Task]:
        problem, projection = self.problem, relevant(self.problem)
        count = len(projection.data)
        table = turn.shared("table", node.width, lambda: table_of(levels, count, turn.budget))
        if table is None:
            return []
        check_order(turn, ("table", node.width), table.order)
        tree = new_tree(projection, problem.kind, node.min_size, node.max_size)
        gatherer = Gatherer(problem, turn, node.max_size)
        joiner = Joiner(
            tree,
            table.branches,
            roots=np.arange(count),
            least=tree.own_entropy,
            plant=lambda root: plant(tree, root),
            cutoffs=lambda: (problem.limit, gatherer.least_merit),
        )
        left = joiner.join(node.part, gatherer, turn)
        turn.report(Finding(by_size(tree.counts), gatherer.finish()))
        return [Task(node._replace(part=part)) for part in left]


@lister
def search(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    return collector.run(TreeListing(problem))
