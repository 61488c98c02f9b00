"""What a tree is built from, and how few cells it can have with those leaves.

A table of two inputs or more, each with two values or more, has at least 2 * (their sum) - 4
cells. Summed over a tree, each concept's 2 * 2 pays for one table's 4. So a tree has at least
2 * (the sum of its leaves' cardinalities) - 4 cells: each leaf has a share in this bound.

Nodes of one value escape that. They never lower the cells, except as the idle input of a table that
merges an attribute's values. Such mergers are therefore leaves, priced with their idle inputs.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations

from gapless.exact.hierarchy.skeletons import Skeleton, joined, table_cells
from gapless.problems.hierarchy.fixed import fixed_attributes
from gapless.problems.hierarchy.problem import Decomposition

Attributes = tuple[int, ...]
Sizes = tuple[int, ...]


def share(leaf: Skeleton) -> int:
    return leaf.cells + 2 * leaf.cardinality


class Leaves:
    """Attributes are given by index. `free` ones are in no fixed concept, and come by size."""

    def __init__(self, problem: Decomposition) -> None:
        self._fixed = problem.fixed
        self._plain = [
            Skeleton(len(a.values), attribute=i) for i, a in enumerate(problem.attributes)
        ]
        self.in_fixed = fixed_attributes(problem.fixed)
        self.free = sorted(set(range(problem.size)) - self.in_fixed, key=self.size)
        self.varying = [index for index in self.free if self.size(index) > 1]
        cheapest = [self.size(index) for index in self.free[:2]]
        self._shares = {}
        for index in self.free:
            merger = min(table_cells(self.size(index), cheapest[:count]) for count in (1, 2))
            self._shares[index] = min(2 * self.size(index), merger + 4)
        self._fixed_shares = sum(map(share, self._fixed_trees(lambda _: 2)))

    def size(self, attribute: int) -> int:
        return self._plain[attribute].cardinality

    def lower_bound(self, used: Sequence[int], mergers: Sequence[Skeleton] = ()) -> int:
        """Valid for every tree with these free attributes and mergers, or with more of either."""
        if len(used) < 2 and not self._fixed:
            return self.size(used[0]) if used else 1
        extra = sum(share(merger) - self._shares[merger.attributes()[0]] for merger in mergers)
        return sum(self._shares[index] for index in used) + self._fixed_shares + extra - 4

    def mergers(self, used: Sequence[int], merged: Sequence[int]) -> list[Skeleton] | None:
        """Mergers of two values, with the cheapest idle inputs, if enough attributes are spare."""
        if not merged:
            return []
        spare = [index for index in self.free if index not in used][: 2 * len(merged)]
        if len(spare) < len(merged):
            return None
        _, partners = _cheapest_partners((*map(self.size, merged),), (*map(self.size, spare),))

        def take(size: int) -> Skeleton:
            return self._plain[spare.pop([self.size(index) for index in spare].index(size))]

        return [
            joined([self._plain[index]], 2, tuple(map(take, sizes)))
            for index, sizes in zip(merged, partners, strict=True)
        ]

    def all(
        self, used: Sequence[int], merged: Sequence[int], least: Callable[[list[int]], int]
    ) -> list[Skeleton]:
        """The leaves, where `least` bounds the cardinality of a concept of some attributes."""
        leaves = {index: self._plain[index] for index in used}
        for merger in self.mergers(used, merged) or ():
            leaves[merger.attributes()[0]] = merger._replace(cardinality=least(merger.attributes()))
        return [*leaves.values(), *self._fixed_trees(least)]

    def _fixed_trees(self, least: Callable[[list[int]], int]) -> list[Skeleton]:
        trees: dict[str, Skeleton] = {}
        for name, sources in self._fixed.items():
            inputs = [self._plain[s] if isinstance(s, int) else trees.pop(s) for s in sources]
            attributes = [index for source in inputs for index in source.attributes()]
            trees[name] = joined(inputs, least(attributes), fixed_name=name)
        return list(trees.values())


@lru_cache(maxsize=100_000)
def _cheapest_partners(merged: Sizes, spare: Sizes) -> tuple[int, tuple[Sizes, ...]]:
    """The cells of the mergers, and the cardinalities of each one's idle attributes."""
    if not merged:
        return 0, ()
    options = []
    for count in (1, 2) if len(spare) > len(merged) else (1,):
        for idle in set(combinations(spare, count)):
            left = list(spare)
            for size in idle:
                left.remove(size)
            cells, partners = _cheapest_partners(merged[1:], tuple(left))
            options.append((cells + table_cells(merged[0], idle), (idle, *partners)))
    return min(options)
