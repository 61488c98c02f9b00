"""Colors a dense graph, or proves that it cannot be done, as a cover by independent sets.

Each color of a coloring lies within a maximal independent set, so only those are needed. The bound
is derived in docs/coloring.md, under "Set cover".
"""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from gapless.core.arrays import starts_of
from gapless.core.budget import Budget
from gapless.core.data import Bools, Codes, Floats, Ints
from gapless.exact.coloring.bracket import Bracket
from gapless.exact.coloring.clique_search import CliqueSearch
from gapless.exact.coloring.set_cover_bound import Sets, Weighing, reweigh
from gapless.exact.turns import MILLISECOND, Work
from gapless.problems.coloring.graph import sublists

_MAX_ORDER = 3000
# Where colors are larger than this on average, the independent sets are far too many.
_MAX_COLOR_SIZE = 20
_MAX_MEMBERS = 40_000_000
_FEW_MEMBERS = 1_000_000
_MEMBER_BYTES = 40
# The nanoseconds that a node spends in NumPy, and the most that its slack may scale its cost.
_NODE_COST, _MOST_FAVOR = 50_000, 4
# Weights are improved again before branching if the slack fell below this share of what it was.
_PROGRESS = 0.8


@dataclass
class _Node:
    """Cover the vertices whose color is -1 with k of the sets, which hold no other vertices."""

    sets: Sets
    weights: Floats
    colors: Codes
    k: int
    slack: float = np.inf

    def keeping(self, kept: Bools) -> "_Node":
        chosen = np.flatnonzero(kept)
        renamed = np.where(self.colors < 0, np.arange(len(self.colors), dtype=np.int32), -1)
        lists = sublists(self.sets.starts, self.sets.members, chosen, renamed)
        weights = self.weights * (self.colors < 0)
        return replace(self, sets=Sets(*lists, self.sets.shares[chosen]), weights=weights)

    def children(self, weighing: Weighing) -> list["_Node"]:
        """Nodes that together hold all covers of this one, the most promising last."""
        starts, members, shares = self.sets
        room = weighing.totals - weighing.least_total
        kept = room >= 0
        if weighing.slack < _PROGRESS * self.slack:
            return [replace(self.keeping(kept), slack=weighing.slack)]
        # Branch on the vertex with the least choice, where a set counts by its room to spare.
        options = np.bincount(members, np.repeat(room**2 * kept, np.diff(starts)), len(self.colors))
        vertex = np.where(self.colors < 0, options, np.inf).argmin()
        holders = starts.searchsorted(np.flatnonzero(members == vertex), "right") - 1
        holders = holders[kept[holders]]
        if not len(holders):
            return []
        # One child takes that vertex's most promising set, and the other does without it.
        chosen = holders[(shares[holders] + room[holders]).argmax()]
        kept[chosen] = False
        colors = self.colors.copy()
        colors[members[starts[chosen] : starts[chosen + 1]]] = self.k - 1
        here = replace(self, slack=weighing.slack)
        taken = replace(here, colors=colors, k=self.k - 1).keeping(kept)
        return [here.keeping(kept), taken] if len(holders) > 1 else [taken]


def by_cover(bracket: Bracket, budget: Budget) -> Work:
    order = bracket.graph.order
    yield 2 * MILLISECOND + 10 * order**2
    if order > min(_MAX_ORDER, _MAX_COLOR_SIZE * bracket.upper):
        return
    apart = ~bracket.graph.dense() & ~np.eye(order, dtype=np.bool_)
    largest = int(np.bincount(bracket.colors).max())
    search = CliqueSearch(apart, largest + 1, rising=True)
    while not search.finished:
        sizes, _, steps = search.advance(MILLISECOND, budget.flag)
        largest = int(sizes.max(initial=largest))
        yield steps
    bracket.prove(-(-order // largest), f"independent sets of at most {largest} vertices")
    weights = np.full(order, 1 / largest)
    listed: dict[int, Sets | None] = {}

    def decide(k: int) -> Work:
        # The other k - 1 colors leave at least this many vertices to each one.
        min_size = max(1, order - (k - 1) * largest)
        if min_size not in listed:
            listed.clear()
            listed[min_size] = yield from _maximal_sets(apart, min_size, budget)
        if sets := listed[min_size]:
            root = _Node(sets, weights, np.full(order, -1, np.int32), k)
            yield from _search(root, bracket, budget.flag)

    yield from bracket.rising(decide)


def _maximal_sets(apart: Bools, min_size: int, budget: Budget) -> Generator[int, None, Sets | None]:
    """The maximal independent sets of `min_size` vertices or more, unless they are too many."""
    count, room = 0, min(_MAX_MEMBERS, budget.free_memory() // _MEMBER_BYTES)
    search = CliqueSearch(apart, min_size, rising=False)
    sizes: list[Ints] = []
    members: list[Codes] = []
    while not search.finished:
        new_sizes, new_members, steps = search.advance(MILLISECOND, budget.flag)
        sizes.append(new_sizes)
        members.append(new_members)
        count += len(new_members)
        if count > room:
            return None
        # The longer the list, the less likely it is to be of use.
        yield (steps + 5 * len(new_members)) * min(4, 1 + count // _FEW_MEMBERS)
    starts = starts_of(np.concatenate(sizes))
    return Sets(starts, np.concatenate(members), np.zeros(len(starts) - 1))


def _search(root: _Node, bracket: Bracket, flag: Ints) -> Work:
    stack, root_slack = [root], np.inf
    while stack:
        node = stack.pop()
        uncovered = node.colors < 0
        if not uncovered.any():
            bracket.offer(node.colors)
            return
        if node.k:
            weighing = reweigh(node.sets, node.weights, uncovered, node.k, flag)
            if weighing.slack >= 0:
                stack += node.children(weighing)
            if node.k == root.k:
                root_slack = min(root_slack, weighing.slack)
            # The less slack there is, the likelier the search is to end, so it gets more turns.
            factor = min(max(root_slack, 1 / _MOST_FAVOR), _MOST_FAVOR)
            yield int(factor * (_NODE_COST + weighing.steps + 5 * len(node.sets.members)))
    bracket.prove(root.k + 1, f"set cover: no {root.k} independent sets cover the graph")
