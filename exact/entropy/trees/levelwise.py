"""The papers' method for trees: those of height one first, then their combinations, by height."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from gapless.core.budget import Budget
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.counting.partition import new_partition
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.trees.branches import Stars, Widener, all_caps, low_links
from gapless.problems.entropy.patterns import tree_of
from gapless.problems.entropy.problem import Enumeration

_BLOCK = 2048


class Rooted(NamedTuple):
    """A low tree. `excess` is its score less its root's entropy, and `members` a bit mask."""

    excess: float
    height: int
    root: int
    members: int
    links: tuple[tuple[int, int], ...] = ()


class _Combiner:
    def __init__(self, problem: Enumeration, budget: Budget) -> None:
        self.problem, self.budget, self.most = problem, budget, problem.most
        self.entropies = relevant(problem).data.entropies.tolist()
        self.slack = [problem.limit - entropy for entropy in self.entropies]
        # The trees found so far at each root, by rising excess.
        self.at: list[list[Rooted]] = [[] for _ in self.entropies]

    def stars(self) -> Iterator[Rooted]:
        """The low trees of height one."""
        if self.problem.kind == "u-tree":
            yield from self._branches()
            return
        edges: list[list[Rooted]] = [[] for _ in self.entropies]
        for edge in self._branches():
            edges[edge.root].append(edge)
        for at_root in map(sorted, edges):
            for index, edge in enumerate(at_root):
                yield from self._unions(edge, at_root[index + 1 :])

    def _blocks(self) -> Iterator[Stars]:
        """The low branches of one child, of two, and so on. A stop ends them early."""
        data, limit, budget = relevant(self.problem).data, self.problem.limit, self.budget
        waiting = deque(low_links(data, limit, budget))
        yield from waiting
        if self.problem.kind == "u-tree" and self.most > 2:
            widener, partition = Widener(data, all_caps(data, budget), limit), new_partition(data)
            while waiting and waiting[0].width + 1 < self.most and not budget.stopped:
                stars = waiting.popleft()
                taken, blocks, _ = widener.step(stars, partition, math.inf, budget)
                if taken < len(stars.parent):
                    waiting.appendleft(stars.where(slice(taken, None)))
                waiting += blocks
                yield from blocks

    def _branches(self) -> Iterator[Rooted]:
        for stars in self._blocks():
            for row, root, excess in zip(*stars, strict=True):
                if self.budget.stopped:
                    return
                if excess <= self.slack[root] and self.most > 1:
                    links = tuple((int(root), child) for child in row.tolist())
                    members = sum(1 << node for node in [int(root), *row.tolist()])
                    yield Rooted(float(excess), 1, int(root), members, links)

    def _unions(self, star: Rooted, others: list[Rooted]) -> Iterator[Rooted]:
        """A D-tree of height one is a set of edges, whose costs add up."""
        yield star
        if star.members.bit_count() >= self.most:
            return
        for index, other in enumerate(others):
            if star.excess + other.excess > self.slack[star.root]:
                break
            yield from self._unions(_joined(star, other, 1), others[index + 1 :])

    def taller(self, tree: Rooted, leaves: list[int], height: int) -> Iterator[Rooted]:
        """The trees of this height that come from putting a known tree at each of `leaves`."""
        if not leaves:
            if tree.height == height:
                yield tree
            return
        for below in self.at[leaves[0]]:
            if tree.excess + below.excess > self.slack[tree.root] or self.budget.stopped:
                break
            disjoint = tree.members & below.members == 1 << below.root
            if disjoint and (tree.members | below.members).bit_count() <= self.most:
                joined = _joined(tree, below, max(tree.height, below.height + 1))
                yield from self.taller(joined, leaves[1:], height)


def _joined(tree: Rooted, other: Rooted, height: int) -> Rooted:
    members, links = tree.members | other.members, tree.links + other.links
    return Rooted(tree.excess + other.excess, height, tree.root, members, links)


@lister
def levelwise(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    combiner = _Combiner(problem, budget)

    def collected(trees: Iterator[Rooted]) -> list[Rooted]:
        found: list[Rooted] = []
        while not budget.expired() and (block := list(islice(trees, _BLOCK))):
            found += block
            # A D-tree turns up at each of its nodes, and is listed from the lowest.
            patterns = {
                tree_of(tree.root, tree.links): combiner.entropies[tree.root] + tree.excess
                for tree in block
                if problem.kind == "u-tree" or tree.members % (1 << tree.root) == 0
            }
            collector.add_patterns(patterns)
        return found

    level = collected(Rooted(0.0, 0, root, 1 << root) for root in range(len(combiner.at)))
    stars = collected(combiner.stars())
    level += stars
    while stars and level and not budget.stopped:
        height = level[-1].height + 1
        for tree in level:
            combiner.at[tree.root].append(tree)
        for trees in combiner.at:
            trees.sort(key=lambda tree: tree.excess)
        level = collected(
            tree
            for star in stars
            if not budget.stopped
            for tree in combiner.taller(star, [child for _, child in star.links], height)
        )
    return None if budget.stopped else "levelwise search"
