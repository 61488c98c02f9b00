"""The subset DP: the smallest tree over each subset of leaves, and the trees close to the optimum.

    cells(S) = min over partitions of S into two parts T or more of
               (the product of cardinality(T)) + (the sum of cells(T))

See "The proof" in docs/methods/hierarchy.md.

Cells grow with every cardinality. So if `cardinalities` are lower bounds, the DP's value is a
lower bound; for a complete table they are exact, and so is the value.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Bools, Ints
from gapless.exact.hierarchy.skeletons import Skeleton, joined

# The subset of the leaves below each node but the root, in preorder.
Shape = tuple[int, ...]

_SUBSETS_A_POLL = 64


class _Subsets(NamedTuple):
    """Subsets are bit masks. A way to feed a subset to a table is a partition into its inputs.

    Ways `starts[s]:starts[s + 1]` belong to subset s. Each has the product of its inputs'
    cardinalities, and the cells below them.
    """

    cardinality: Ints
    cells: Ints  # of the smallest tree over the subset
    useful: Bools  # whether a concept over the subset beats feeding it in parts
    starts: Ints
    products: Ints
    below: Ints


def sums_over_subsets(amounts: Sequence[int]) -> Ints:
    sums = np.zeros(1, np.int64)
    for amount in amounts:
        sums = np.concatenate([sums, sums + amount])
    return sums


def assembled(
    leaves: Sequence[Skeleton], shape: Shape, cardinalities: Ints | None = None
) -> Skeleton:
    """The tree of a shape. Its concepts have their subsets' `cardinalities`, or else two values."""
    parts = iter(shape)

    def tree(subset: int) -> Skeleton:
        if subset.bit_count() == 1:
            return leaves[subset.bit_length() - 1]
        inputs, rest = [], subset
        while rest:
            rest ^= (part := next(parts))
            inputs.append(tree(part))
        return joined(inputs, 2 if cardinalities is None else int(cardinalities[subset]))

    return tree(2 ** len(leaves) - 1)


def dp_cost(leaves: int) -> int:
    """About the nanoseconds of a solution: a call, and a step for each part of each subset."""
    return 40_000 + 2 * int(3**leaves)


class SubsetDP:
    """`cells` has the fewest for each subset at the `cardinalities` that were last solved for."""

    def __init__(self, leaves: Sequence[Skeleton]) -> None:
        count = 2 ** len(leaves)
        self.cardinalities, self.cells = np.zeros((2, count), np.int64)
        self.cells[1 << np.arange(len(leaves))] = [leaf.cells for leaf in leaves]
        useful, starts = np.zeros(count, np.bool_), np.zeros(count + 1, np.int64)
        ways = np.empty((2, 2 * count), np.int64)
        self._subsets = _Subsets(self.cardinalities, self.cells, useful, starts, *ways)
        self._found = np.empty((count // 2, 2), np.int64)
        self._cutoff = 0

    def solve(self, cardinalities: Ints, cutoff: int, budget: Budget) -> bool:
        """`cells` are exact below `cutoff`. False means a stop, after which they mean nothing."""
        if cutoff <= self._cutoff and np.array_equal(cardinalities, self.cardinalities):
            return True
        self.cardinalities[:], self._cutoff = cardinalities, 0
        while not _solve(self._subsets, cutoff, budget.flag):
            if budget.expired():
                return False
            products, below = np.empty((2, 2 * len(self._subsets.below)), np.int64)
            self._subsets = self._subsets._replace(products=products, below=below)
        self._cutoff = cutoff
        return True

    def shapes(self, most: int, first: Shape = ()) -> Iterator[tuple[Shape, int]]:
        """Every shape of at most `most` cells, with its cells, in ascending order from `first` on.

        The DP's values leave no dead end. Both functions here extend the start of a shape.
        """

        def trees(start: Shape, subset: int, most: int) -> Iterable[tuple[Shape, int]]:
            if subset.bit_count() == 1:
                return [(start, int(self.cells[subset]))]
            return tables(start, subset, 1, most)

        def tables(start: Shape, rest: int, product: int, most: int) -> Iterator[tuple[Shape, int]]:
            """The ways to feed `rest` to a table whose inputs so far have this `product`."""
            if not rest:
                yield start, product
                return
            count = _first_inputs(self._subsets, rest, product, most, self._found)
            for part, allowance in self._found[:count].tolist():
                if (*start, part) < first[: len(start) + 1]:
                    continue
                grown = product * int(self.cardinalities[part])
                for longer, inner in trees((*start, part), part, allowance):
                    for shape, others in tables(longer, rest ^ part, grown, most - inner):
                        yield shape, inner + others

        return tables((), len(self.cells) - 1, 1, most)


@inlined
def _add_way(products: Ints, below: Ints, start: int, end: int, product: int, cells: int) -> int:
    """Keep only ways that can still win, and return their new end, or -1 if this one cannot.

    With further inputs of product q, a way costs (cells + product) + product * (q - 1).
    """
    for way in range(start, end):
        if products[way] <= product and below[way] + products[way] <= cells + product:
            return -1
    kept = start
    for way in range(start, end):
        if products[way] < product or below[way] + products[way] < cells + product:
            products[kept], below[kept] = products[way], below[way]
            kept += 1
    products[kept], below[kept] = product, cells
    return kept + 1


@kernel
def _solve(subsets: _Subsets, cutoff: int, flag: Ints) -> bool:
    """Fails if it is stopped, or runs out of room for ways.

    A way of a subset is a part `first`, which holds its lowest leaf, and a way of the `rest`.
    """
    cardinality, cells, useful, starts, products, below = subsets
    for subset in range(1, len(cells)):
        if subset % _SUBSETS_A_POLL == 0 and should_stop(flag):
            return False
        start = end = starts[subset]
        others = rest = subset & (subset - 1)
        if others:
            cells[subset] = cutoff
        while rest:
            first = subset ^ rest
            if useful[first]:
                for way in range(starts[rest], starts[rest + 1]):
                    product, inner = products[way] * cardinality[first], below[way] + cells[first]
                    if product + inner < cutoff and end < len(below):
                        cells[subset] = min(cells[subset], product + inner)
                        grown = _add_way(products, below, start, end, product, inner)
                        end = end if grown < 0 else grown
            rest = (rest - 1) & others
        if end == len(below):
            return False
        # The last way is the whole subset as one concept.
        grown = -1
        if cells[subset] < cutoff:
            grown = _add_way(products, below, start, end, cardinality[subset], cells[subset])
        useful[subset] = grown >= 0
        starts[subset + 1] = grown if useful[subset] else end
    return True


@kernel
def _first_inputs(subsets: _Subsets, subset: int, product: int, most: int, found: Ints) -> int:
    """List the parts of `subset` that can be the next input, each with the cells it may have.

    They ascend, and hold the first leaf. `product` is that of the inputs before it.
    """
    cardinality, cells, _, starts, products, below = subsets
    others, count = subset & (subset - 1), 0
    rest = others
    while True:
        part = subset ^ rest
        grown = product * cardinality[part]
        allowance = most - grown if not rest and product > 1 else -1
        if grown <= most:
            for way in range(starts[rest], starts[rest + 1]):
                allowance = max(allowance, most - below[way] - products[way] * grown)
        if cells[part] <= allowance:
            found[count, 0], found[count, 1] = part, allowance
            count += 1
        if not rest:
            return count
        rest = (rest - 1) & others
