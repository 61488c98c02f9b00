"""Colors a dense graph, or proves that it cannot be done, as a cover by independent sets.

Each color of a coloring lies within a maximal independent set, so only those are needed. The bound
is derived in docs/methods/coloring.md, under "Set cover".
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import starts_of
from gapless.core.data import Bools, Codes, Floats, Ints
from gapless.exact.coloring.bracket import Bracket, Refuted
from gapless.exact.coloring.clique_search import Bitsets, CliqueSearch, Piece
from gapless.exact.coloring.set_cover_bound import Sets, Weighing, reweigh
from gapless.problems.coloring.graph import sublists
from gapless.search.tasks import MILLISECOND, Expansion

_MAX_ORDER = 3000
# Where colors are larger than this on average, the independent sets are far too many.
_MAX_COLOR_SIZE = 20
_MAX_MEMBERS = 40_000_000
_FEW_MEMBERS = 1_000_000
_MEMBER_BYTES = 40
# The nanoseconds that a node spends in NumPy, and that it takes to copy a member of a set.
_NODE_COST, _MEMBER_COST = 50_000, 5
# The most that slack, or a long list of sets, may scale an effort's weight.
_MOST_WEIGHT = 4
# Weights are improved again before branching if the slack fell below this share of what it was.
_PROGRESS = 0.8
# For so long the most promising set always goes first, as that finds a cover soonest.
_DIVING = 3000 * MILLISECOND


def suits_sets(bracket: Bracket) -> bool:
    """Whether the graph is small and dense enough to be worked on by its independent sets."""
    return bracket.graph.order <= min(_MAX_ORDER, _MAX_COLOR_SIZE * bracket.upper)


class ByCover(NamedTuple):
    """First find a largest independent set."""

    def expand(self, bracket: Bracket) -> Expansion:
        if suits_sets(bracket):
            colors = bracket.colors
            bracket.learn("independent set", np.flatnonzero(colors == np.bincount(colors).argmax()))
            yield bracket.stage([bracket.task(_LargestSet())], then=_Decide())


class _LargestSet(NamedTuple):
    piece: Piece | None = None

    def expand(self, bracket: Bracket) -> Expansion:
        min_size, turn = len(bracket.known("independent set")) + 1, bracket.turn
        search = CliqueSearch(_complement(bracket), min_size, rising=True, piece=self.piece)
        found, steps = search.largest(turn.effort, turn.budget.flag)
        bracket.learn("independent set", found)
        # If no set is larger, so many colors are needed. That may be all that is left to prove.
        needed = -(-bracket.graph.order // len(bracket.known("independent set")))
        turn.spend(steps, 1 / _MOST_WEIGHT if needed >= bracket.upper else 1)
        yield from (bracket.task(_LargestSet(piece)) for piece in search.pieces())


class _Decide(NamedTuple):
    """Ask whether `lower` sets are enough. The root for fewer sets has weights to start from."""

    earlier: "_Cover | None" = None

    def expand(self, bracket: Bracket) -> Expansion:
        order, largest = bracket.graph.order, len(bracket.known("independent set"))
        bracket.prove(-(-order // largest), f"independent sets of at most {largest} vertices")
        if bracket.closed:
            return
        k, root = bracket.lower, self.earlier
        # The other k - 1 colors leave at least this many vertices to each one.
        min_size = max(1, order - (k - 1) * largest)
        if root is None or root.min_size != min_size:
            listing = _Listing(bracket, min_size)
            room = min(_MAX_MEMBERS, bracket.turn.budget.free_memory() // _MEMBER_BYTES)
            for effort in listing:
                if listing.members > room:
                    return
                # The longer the list, the less likely it is to be of use.
                bracket.turn.spend(effort, min(_MOST_WEIGHT, 1 + listing.members // _FEW_MEMBERS))
                yield 0
                if bracket.is_settled(k):
                    yield bracket.task(self)
                    return
            count = len(bracket.table("sets", listing.joined, min_size)[0]) - 1
            weights = root.weights if root else np.full(order, 1 / largest)
            sets, shares = np.arange(count, dtype=np.int32), np.zeros(count, np.float32)
            root = _Cover(k, min_size, sets, shares, weights, np.full(order, -1, np.int32), k)
        root, children = root._replace(k=k, left=k).branched(bracket)
        proof = f"set cover: no {k} independent sets cover the graph"
        yield bracket.stage([*map(bracket.task, children)], then=Refuted(k, proof, _Decide(root)))


def _complement(bracket: Bracket) -> Bitsets:
    graph = bracket.graph
    return bracket.table(
        "complement", lambda: Bitsets.of(~graph.dense() & ~np.eye(graph.order, dtype=np.bool_))
    )


class _Listing:
    """The maximal independent sets of `min_size` vertices or more.

    They can be too many to send or store, so each worker lists them for itself.
    """

    def __init__(self, bracket: Bracket, min_size: int) -> None:
        self._search = CliqueSearch(_complement(bracket), min_size, rising=False)
        self._budget = bracket.turn.budget
        self._sizes: list[Ints] = [np.empty(0, np.int64)]
        self._lists: list[Codes] = [np.empty(0, np.int32)]
        self.members = 0

    def __iter__(self) -> Iterator[int]:
        """List a few more for each item, which is the effort that this took."""
        while not self._search.finished and not self._budget.stopped:
            sizes, members, steps = self._search.advance(MILLISECOND, self._budget.flag)
            self._sizes.append(sizes)
            self._lists.append(members)
            self.members += len(members)
            yield steps + _MEMBER_COST * len(members)

    def joined(self) -> tuple[Ints, Codes]:
        """The starts and members of all the sets."""
        for _ in self:
            pass
        return starts_of(np.concatenate(self._sizes)), np.concatenate(self._lists)


class _Cover(NamedTuple):
    """Cover the vertices whose color is -1 with `left` more of k sets.

    `sets` are places in the list for `min_size`. `slack` is that of the parent, and `root_slack`
    the least before any set was taken.
    """

    k: int
    min_size: int
    sets: Codes
    shares: NDArray[np.float32]
    weights: Floats
    colors: Codes
    left: int
    slack: float = np.inf
    root_slack: float = np.inf

    def expand(self, bracket: Bracket) -> Expansion:
        if bracket.is_settled(self.k):
            return
        if (self.colors >= 0).all():
            bracket.offer(self.colors)
        elif self.left:
            yield from map(bracket.task, self.branched(bracket)[1])

    def branched(self, bracket: Bracket) -> tuple["_Cover", list["_Cover"]]:
        """This node with better weights, and nodes that together hold all its covers."""
        turn, uncovered = bracket.turn, self.colors < 0
        listed = bracket.table(
            "sets", lambda: _Listing(bracket, self.min_size).joined(), self.min_size
        )
        if turn.budget.stopped:
            return self, []  # The list may be incomplete.
        renamed = np.where(uncovered, np.arange(len(uncovered), dtype=np.int32), -1)
        sets = Sets(*sublists(*listed, self.sets, renamed), self.shares.astype(np.float64))
        weights = self.weights * uncovered
        weighing = reweigh(sets, weights, uncovered, self.left, turn.budget.flag)
        root_slack = self.root_slack
        if self.left == self.k:
            root_slack = min(root_slack, weighing.slack)
        # The less slack there is, the likelier the search is to end, so it gets more turns.
        weight = min(max(root_slack, 1 / _MOST_WEIGHT), _MOST_WEIGHT)
        effort = _NODE_COST + weighing.steps + _MEMBER_COST * len(sets.members)
        turn.spend(effort, weight)
        spent = bracket.tally(f"cover effort for {self.k}", effort)
        improved = self._replace(shares=sets.shares.astype(np.float32), weights=weights)
        if weighing.slack < 0:
            return improved, []
        parent = improved._replace(slack=weighing.slack, root_slack=root_slack)
        if weighing.slack < _PROGRESS * self.slack:
            return improved, [parent._keeping(weighing.totals >= weighing.least_total)]
        children = parent._children(sets, weighing)
        # While workers lack tasks, doing without one set after another leaves them one for each.
        return improved, children[::-1] if turn.pieces > 2 and spent > _DIVING else children

    def _children(self, sets: Sets, weighing: Weighing) -> list["_Cover"]:
        starts, members, shares = sets
        room = weighing.totals - weighing.least_total
        kept = room >= 0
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
        without, colors = self._keeping(kept), self.colors.copy()
        colors[members[starts[chosen] : starts[chosen + 1]]] = self.left - 1
        taken = without._replace(colors=colors, left=self.left - 1)
        return [taken, without] if len(holders) > 1 else [taken]

    def _keeping(self, kept: Bools) -> "_Cover":
        return self._replace(sets=self.sets[kept], shares=self.shares[kept])
