"""Branch and bound for the lowest D-trees and U-trees of one size.

The work grows steeply with the cutoff, and the first one may be poor. So, as in iterative
deepening, the search starts just above a lower bound and raises it until enough trees have met it.
"""

import math
from collections.abc import Hashable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.counting.projection import Projection, contenders
from gapless.exact.entropy.gatherer import Gatherer
from gapless.exact.entropy.packed.policy import HEAD_START, PACKED_SHARE, can_pack
from gapless.exact.entropy.tasks import PatternSearch, check_order, checksum, followed_by
from gapless.exact.entropy.top_patterns import report_wide_beam, wide_beam_effort
from gapless.exact.entropy.trees.branch_table import Table, table_of
from gapless.exact.entropy.trees.branches import Stars, Widener, all_caps, count_of, low_links
from gapless.exact.entropy.trees.completion_bounds import completions
from gapless.exact.entropy.trees.depth_first import new_tree, plant
from gapless.exact.entropy.trees.levels import Span, levels_up_to, widen
from gapless.exact.entropy.trees.pruning import NO_RANKS, Pruning, edge_ranks, new_pruning
from gapless.exact.entropy.trees.stack import Joiner, Roots, Stack
from gapless.problems.entropy.patterns import TIE
from gapless.problems.entropy.problem import LowestPatterns
from gapless.search.tasks import Method, Open, Race, Task
from gapless.search.turn import Turn

if TYPE_CHECKING:
    from gapless.exact.entropy.packed.subtrees import Subtree

# The cutoff takes this many even steps from the lower bound to a known tree, then doubling ones.
_STEPS = 8
# Smaller trees are too few for rounds to pay.
_ROUNDS_FROM = 4
# From this size on, U-trees with two children a node go first. They are quick to search, and often
# lower the cutoff for the wide branches, whose number grows most steeply with it.
_NARROW_FIRST_FROM = 5
# The least step, as a share of the upper bound, so that doubling gets there in 20 rounds.
_LEAST_STEP = 1e-6
# In nanoseconds, for each pair of attributes: the bounds on one more node.
_PAIR_EFFORT = 20


class Round(NamedTuple):
    """The trees within `cutoff`. The cutoff at the search's start has chosen the attributes."""

    first_cutoff: float
    number: int
    cutoff: float


class Stage(NamedTuple):
    """A round's branches are known up to `width`. With a `part`, it is only that part's work."""

    round: Round
    width: int
    part: Span | Roots | Stack | None = None


class Scanning(NamedTuple):
    """A round on packed cells has done the scans before `step`. After the last, it joins.

    It is for the trees in which no node has more children than `widest`.
    """

    round: Round
    widest: int
    step: int
    part: "Subtree | Roots | Stack | None" = None


class _Start(NamedTuple):
    """What all rounds share."""

    projection: Projection
    links: list[Stars]
    # The information on each edge. For U-trees of three nodes or more, it is the caps.
    weights: Floats
    lower_bound: float
    cutoffs: list[float]


class _Links(NamedTuple):
    """A round's bounds on completions, and the links that they leave."""

    hanging: Floats
    blocks: list[Stars]
    order: int


class _Forest(NamedTuple):
    """What a round's trees are joined from, and for each root the least that its trees score."""

    table: Table
    weights: Floats
    ranks: Ints
    hanging: Floats
    least: Floats
    roots: Ints


class TreeRanking(PatternSearch[LowestPatterns]):
    """A node is a `Round` that is to begin, a `Stage` or `Scanning` of one, or None for all."""

    def roots(self) -> list[Task]:
        return [Task(None, self.problem.plain_bound())]

    def merged(self, key: Hashable, old: Any, new: Any) -> Any:
        """Each task of a scan learns the least of its own branches."""
        if isinstance(key, tuple) and key[0] == "least":
            return np.minimum(old, new) if (new < old).any() else old
        return new

    def expand(self, node: Round | Stage | Scanning | None, turn: Turn) -> Iterator[Open]:
        known = -turn.advice.least_merit
        current = node.round if isinstance(node, Stage | Scanning) else node
        first_cutoff = current.first_cutoff if current else known
        start = turn.shared("start", (), lambda: self._start(first_cutoff, turn.budget))
        if start is None:
            return
        if node is None:
            yield Task(Round(first_cutoff, 0, start.cutoffs[0]), start.lower_bound)
        elif isinstance(node, Round):
            turn.spend(_PAIR_EFFORT * self.problem.length * start.weights.size)
            # A round just short of the known cutoff would be done twice.
            is_last = known <= np.mean(start.cutoffs[node.number : node.number + 2])
            yield self._race(node._replace(cutoff=known) if is_last else node, start, turn)
        else:
            if isinstance(node, Scanning) and node.part is None and known < node.round.cutoff:
                node = node._replace(round=node.round._replace(cutoff=known))
            current, budget = node.round, turn.budget
            links = turn.shared("links", current, lambda: self._links(start, current, budget))
            if budget.stopped:
                return
            check_order(turn, ("links", current), links.order)
            if isinstance(node, Stage):
                yield from self._widen(node, start, links, turn)
            else:
                yield from self._scan(node, start, links, turn)

    def _race(self, current: Round, start: _Start, turn: Turn) -> Race:
        """The next round is needless once the ledger has enough trees, so it is a sequel."""
        methods, length = [Method([Task(Stage(current, width=1))])], self.problem.length
        is_wide = self.problem.kind == "u-tree" and length > 2
        if is_wide and can_pack(start.projection.data, length - 1):
            # However little the scans find, each takes a pass over the pairs for each size.
            least_effort = _PAIR_EFFORT * length**2 * start.weights.size / 2
            least_effort += wide_beam_effort(self.problem)
            delay = 0 if "is hard" in turn.known else HEAD_START + least_effort
            every_width = Task(Scanning(current, length - 1, 0))
            narrow = [Task(Scanning(current, 2, 0))] if length >= _NARROW_FIRST_FROM else []
            methods.append(Method([followed_by(narrow, every_width)], PACKED_SHARE, delay))
        if (number := current.number + 1) == len(start.cutoffs):
            return Race(methods)
        sequel = Round(current.first_cutoff, number, start.cutoffs[number])
        return Race(methods, then=[Task(sequel, current.cutoff)])

    def _widen(self, stage: Stage, start: _Start, links: _Links, turn: Turn) -> list[Open]:
        current, width, part = stage
        levels = turn.shared(
            "levels", (current, width), lambda: levels_up_to(width, links.blocks, turn)
        )
        if self.problem.kind == "u-tree" and levels[-1] and width < self.problem.length - 1:
            widener = Widener(start.projection.data, start.weights, current.cutoff, links.hanging)
            span = part if isinstance(part, Span) else Span(0, count_of(levels[-1]))
            left = [
                Task(Stage(current, width, each)) for each in widen(widener, levels[-1], span, turn)
            ]
            return [*left] if part else [followed_by(left, Task(Stage(current, width + 1)))]

        forest = turn.shared(
            "forest", current, lambda: self._forest(start, current, levels, -math.inf, turn.budget)
        )
        return self._join(stage, start, forest, turn)

    def _scan(self, stage: Scanning, start: _Start, links: _Links, turn: Turn) -> list[Open]:
        from gapless.exact.entropy.packed.subtrees import Subtree
        from gapless.exact.entropy.packed.trees import Scanner, Series

        current, widest, step, part = stage
        series, cutoff = Series(current.number, widest), current.cutoff
        if "is hard" not in turn.known:
            turn.learn("is hard", True)
            report_wide_beam(self.problem, turn)
        scanner = turn.shared(
            "scanner", (), lambda: Scanner(start.projection.data, start.links, self.problem.length)
        )
        if part is None:
            scanner.tighten(series, step, links.hanging, cutoff, turn)
        if step < len(scanner.steps(series)):
            assert part is None or isinstance(part, Subtree)
            parts = scanner.scan(series, step, cutoff, part, turn)
            left = [Task(stage._replace(part=each)) for each in parts]
            return [*left] if part else [followed_by(left, Task(stage._replace(step=step + 1)))]

        def build() -> _Forest | None:
            levels, hanging = scanner.outcome(series, links.blocks, cutoff, turn)
            return self._forest(start, current, levels, hanging, turn.budget)

        return self._join(stage, start, turn.shared("scanned forest", series, build), turn)

    def _start(self, cutoff: float, budget: Budget) -> _Start | None:
        """None after a stop, or if too few attributes are within the cutoff."""
        projection, length = contenders(self.problem, cutoff), self.problem.length
        data, entropies = projection.data, projection.data.entropies
        if len(data) < length:
            return None
        # No tree scores more than its nodes do apart.
        upper_bound = float(entropies[:length].sum()) + TIE
        links = list(low_links(data, min(cutoff, upper_bound), budget))
        is_wide = self.problem.kind == "u-tree" and length > 2
        weights = all_caps(data, budget) if is_wide else _edge_weights(links, entropies, budget)
        if budget.stopped:
            return None
        known = min(cutoff, float(entropies[-length:].sum()))
        least = entropies + completions(weights, entropies, length - 1, known, budget)[:, -1]
        lower_bound = min(float(least.min()), known) - TIE
        rising = _rising_cutoffs(lower_bound, known, upper_bound)
        cutoffs = list(rising) if length >= _ROUNDS_FROM else [upper_bound]
        return _Start(projection, links, weights, lower_bound, cutoffs)

    def _links(self, start: _Start, current: Round, budget: Budget) -> _Links:
        (data, original), more = start.projection, self.problem.length - 1
        hanging = completions(start.weights, data.entropies, more, current.cutoff, budget)
        fits = np.isfinite(hanging[:, -1])
        fitting = (
            each.where(fits[each.parent] & fits[each.children[:, 0]]) for each in start.links
        )
        blocks = [each for each in fitting if len(each.parent)]
        return _Links(hanging, blocks, checksum(original, *(each.parent for each in blocks)))

    def _forest(
        self,
        start: _Start,
        current: Round,
        levels: list[list[Stars]],
        known: Floats | float,
        budget: Budget,
    ) -> _Forest | None:
        """None after a stop. `known` has other bounds on what hangs below a node."""
        problem, entropies = self.problem, start.projection.data.entropies
        table = table_of(levels, len(entropies), budget)
        weights = _edge_weights([stars for level in levels for stars in level], entropies, budget)
        if table is None or budget.stopped:
            return None
        ranks = edge_ranks(weights) if problem.kind == "d-tree" else NO_RANKS
        hanging = completions(weights, entropies, problem.length - 1, current.cutoff, budget)
        hanging = np.maximum(hanging, known)
        least = entropies + hanging[:, -1]
        roots = np.argsort(least, kind="stable")[: (least <= current.cutoff + TIE).sum()]
        return _Forest(table, weights, ranks, hanging, least, roots)

    def _join(
        self, stage: Stage | Scanning, start: _Start, forest: _Forest | None, turn: Turn
    ) -> list[Open]:
        if forest is None:
            return []
        # Each way to a forest has a name of its own.
        current, name = stage.round, (type(stage).__name__, *stage[:2])
        check_order(turn, name, forest.table.order ^ checksum(forest.roots))
        part = stage.part or Roots(0, len(forest.roots))
        assert isinstance(part, Roots | Stack)
        problem, excluded = self.problem, np.isinf(forest.hanging.min(axis=1))
        tree = new_tree(start.projection, problem.kind, problem.length, problem.length)
        gatherer = Gatherer(problem, turn, problem.length)

        def pruning_for(root: int) -> Pruning:
            members = np.append(np.flatnonzero(~tree.used), root)
            if not tree.is_d_tree:  # One serves all roots, and must not depend on which came first.
                members.sort()
            tables = forest.ranks, forest.hanging, problem.top
            return new_pruning(forest.weights, tree.own_entropy, members, *tables)

        def planted(root: int) -> Pruning:
            plant(tree, root, excluded)
            # Each D-tree root leaves fewer attributes open, which tightens the bounds.
            key = name, root if tree.is_d_tree else None
            return turn.own("pruning", key, lambda: pruning_for(root))

        def cutoffs() -> tuple[float, float]:
            return min(-gatherer.least_merit, current.cutoff), -math.inf

        joiner = Joiner(tree, forest.table.branches, forest.roots, forest.least, planted, cutoffs)
        left = joiner.join(part, gatherer, turn)
        for batch in gatherer.finish():
            turn.report(batch)
        return [Task(stage._replace(part=each)) for each in left]


def _rising_cutoffs(least: float, known: float, upper_bound: float) -> Iterator[float]:
    step = max((known - least) / _STEPS, upper_bound * _LEAST_STEP, TIE)
    cutoff = least + step
    while cutoff < upper_bound:
        yield cutoff
        step *= 2 if cutoff >= known else 1
        cutoff += step
    yield upper_bound


def _edge_weights(blocks: list[Stars], entropies: Floats, budget: Budget) -> Floats:
    """`[parent, child]`, so that every branch's edges weigh at least the information in it.

    A pair's weight starts as its mutual information. Where a wider branch holds more than its
    edges weigh so far, they share the difference. After a stop, the weights are of no use.
    """
    weights = np.zeros((len(entropies), len(entropies)))
    for stars in takewhile(lambda _: not budget.stopped, blocks):
        edges = stars.parent[:, None], stars.children
        missing = entropies[stars.children].sum(axis=1) - stars.excess - weights[edges].sum(axis=1)
        np.maximum.at(weights, edges, weights[edges] + missing[:, None] / stars.width)
    return weights
