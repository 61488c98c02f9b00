"""The smallest hierarchy by trying every tree and every table, and small inputs to try it on."""

import math
from functools import cache
from itertools import combinations, compress, product

import numpy as np

from gapless.core.data import Column, Records


def records(rows, classes, sizes=None):
    """Records over x0, x1, ..., whose values are the numbers below `sizes`."""
    rows, classes = np.array(rows, np.int32), np.array(classes, np.int32)
    sizes = rows.max(axis=0) + 1 if sizes is None else sizes
    attributes = [
        Column(f"x{index}", tuple(range(size)), codes=rows[:, index].copy())
        for index, size in enumerate(sizes)
    ]
    target = Column("y", tuple(range(classes.max() + 1)), codes=classes)
    return Records(tuple(attributes), target, np.arange(1, len(rows) + 1))


def random_table(random, sizes, count=None, classes=3):
    """`count` rows, or all, of a random function that has merged values and idle attributes."""
    rows = np.array(list(product(*map(range, sizes))))
    nodes = [
        random.integers(random.choice([1, 2, 2, 4, 4]), size=s)[c]
        for s, c in zip(sizes, rows.T, strict=True)
    ]
    if random.random() < 0.5:
        nodes = list(rows.T)
    while len(nodes) > 1:
        random.shuffle(nodes)
        inputs = [nodes.pop() for _ in range(random.integers(2, min(3, len(nodes)) + 1))]
        table = random.integers(classes, size=[values.max() + 1 for values in inputs])
        nodes.append(table[tuple(inputs)])
    chosen = random.permutation(len(rows))[:count]
    return rows[chosen].tolist(), nodes[0][chosen].tolist()


def fewest_cells(rows, classes, sizes, fixed=()):
    """Try trees by their cells. A tree is an attribute, or a cardinality with some inputs."""

    def cardinality(tree):
        return sizes[tree] if isinstance(tree, int) else tree[0]

    def cells(inputs):
        below = sum(cells(tree[1]) for tree in inputs if not isinstance(tree, int))
        return below + math.prod(map(cardinality, inputs))

    def tables(subset):
        """The inputs of every table over a subset. The fixed attributes stay together."""
        for parts in splits(subset):
            together = not holds_fixed(subset) or any(map(holds_fixed, parts))
            if len(parts) == len(subset) if subset == fixed else together:
                yield from (t for t in product(*map(trees, parts)) if cells(t) <= most)

    @cache
    def trees(subset):
        if len(subset) == 1:
            return subset
        least = 2 if holds_fixed(subset) else 1
        return [
            (values, inputs)
            for inputs in tables(subset)
            for values in range(least, max(least, math.prod(map(cardinality, inputs))) + 1)
        ]

    def holds_fixed(subset):
        return bool(fixed) and set(fixed) <= set(subset)

    # The cells of one flat table, or at most those with the fixed concept below it.
    most = math.prod(sizes) * (3 if fixed else 1)
    roots = [
        inputs
        for subset in _subsets(len(sizes))
        if set(fixed) <= set(subset)
        for inputs in (tables(subset) if len(subset) > 1 else [subset])
    ]
    examples = sorted(zip(rows, classes, strict=True))
    return next(cells(root) for root in sorted(roots, key=cells) if has_tables(root, examples))


def has_tables(root, examples):
    """Go through the examples, and try every value for each cell that one of them reaches."""
    filled, answers = {}, {}

    def values(inputs, row):
        if not inputs:
            yield ()
            return
        for first in value(inputs[0], row):
            for others in values(inputs[1:], row):
                yield (first, *others)

    def value(tree, row):
        if isinstance(tree, int):
            yield row[tree]
            return
        table = filled.setdefault(tree, {})
        for cell in values(tree[1], row):
            if cell in table:
                yield table[cell]
                continue
            # Values that no cell has yet are interchangeable.
            for guess in range(min(tree[0], max(table.values(), default=-1) + 2)):
                table[cell] = guess
                yield guess
            del table[cell]

    def fits(place):
        if place == len(examples):
            return True
        row, label = examples[place]
        for cell in values(root, row):
            is_new = cell not in answers
            if answers.setdefault(cell, label) == label and fits(place + 1):
                return True
            if is_new:
                del answers[cell]
        return False

    return fits(0)


def fewest_cells_complete(rows, classes, sizes):
    """In a complete table, a concept needs one value for each distinct column, and no more."""
    table = np.zeros(sizes, int)
    table[tuple(np.array(rows).T)] = classes

    @cache
    def cardinality(subset):
        if len(subset) == 1:
            return sizes[subset[0]]
        columns = np.moveaxis(table, subset, range(len(subset)))
        return len(np.unique(columns.reshape(math.prod(sizes[a] for a in subset), -1), axis=0))

    @cache
    def cells(subset):
        if len(subset) == 1:
            return 0
        return min(
            math.prod(map(cardinality, parts)) + sum(map(cells, parts)) for parts in splits(subset)
        )

    needed = {a for a in range(len(sizes)) if (table != table.take([0], a)).any()}
    return min(
        cells(subset) if len(subset) > 1 else math.prod(sizes[a] for a in subset)
        for subset in _subsets(len(sizes))
        if needed <= set(subset)
    )


def _subsets(count):
    return [subset for size in range(count + 1) for subset in combinations(range(count), size)]


def splits(subset):
    """Each partition of a subset into two parts or more."""
    return [
        [tuple(compress(subset, (b == block for b in blocks))) for block in set(blocks)]
        for blocks in _partitions(len(subset))
        if max(blocks)
    ]


@cache
def _partitions(items):
    """Each way to put items into blocks, as a block number for each item."""
    if not items:
        return [()]
    shorter = _partitions(items - 1)
    return [(*start, block) for start in shorter for block in range(max(start, default=-1) + 2)]
