"""Low-entropy patterns straight from their definitions, and random data to try them on."""

from collections import Counter
from functools import cache
from itertools import combinations, product

import numpy as np
from brute_force.exact import exactly, log


class Truth:
    """Patterns are keyed as `key` keys a described one, for columns named by their index."""

    def __init__(self, rows, weights=None, *, exact=False):
        self.rows = np.asarray(rows).tolist()
        self.weights = [1] * len(self.rows) if weights is None else list(weights)
        if exact:
            self.weights = exactly(self.weights).tolist()
        self.width = len(self.rows[0])
        self.entropy = cache(self._entropy)

    def _entropy(self, columns):
        counts = Counter()
        for row, weight in zip(self.rows, self.weights, strict=True):
            counts[tuple(row[column] for column in columns)] += weight
        total = sum(counts.values())
        nats = -sum(n / total * log(n / total) for n in counts.values() if n)
        return float(nats / log(2 * total / total))

    def given(self, node, others):
        return self.entropy(frozenset([node, *others])) - self.entropy(frozenset(others))

    def scores(self, kind, size):
        """Every pattern of one size, with its score."""
        found = {}
        for nodes in combinations(range(self.width), size):
            if kind == "set":
                found[frozenset(nodes), frozenset()] = self.entropy(frozenset(nodes))
                continue
            for shape in _rooted_trees(size):
                links = [(nodes[parent], nodes[child]) for parent, child in shape]
                arrows = links if kind == "d-tree" else [link[::-1] for link in links]
                score = sum(self.given(v, [t for t, h in arrows if h == v]) for v in nodes)
                found[_key(kind, nodes, arrows)] = score
        return found

    def low(self, kind, threshold, max_size=None):
        return {
            pattern: score
            for pattern, score in self.up_to(kind, max_size).items()
            if score <= threshold + 1e-9
        }

    def up_to(self, kind, max_size=None):
        sizes = range(1, (max_size or self.width) + 1)
        return {key: score for size in sizes for key, score in self.scores(kind, size).items()}

    def maximal(self, threshold, max_size=None):
        low = self.low("set", threshold, max_size)
        return {key: low[key] for key in low if not any(key[0] < other for other, _ in low)}

    def minimal_high(self, threshold, max_size=None):
        low = {nodes for nodes, _ in self.low("set", threshold, max_size)} | {frozenset()}
        return {
            (nodes, edges): score
            for (nodes, edges), score in self.up_to("set", max_size).items()
            if nodes not in low and all(nodes - {node} in low for node in nodes)
        }


@cache
def _rooted_trees(size):
    """Each rooted tree on range(size) as (parent, child) pairs: all parent maps without a cycle."""
    trees = []
    for root in range(size):
        others = [node for node in range(size) if node != root]
        for parents in product(range(size), repeat=size - 1):
            up = dict(zip(others, parents, strict=True)) | {root: root}
            ends = set(range(size))
            for _ in range(size):
                ends = {up[node] for node in ends}
            if ends == {root}:
                trees.append(list(zip(parents, others, strict=True)))
    return trees


def _key(kind, nodes, arrows):
    return frozenset(nodes), frozenset(map(frozenset if kind == "d-tree" else tuple, arrows))


def key(kind, described):
    arrows = [(int(tail), int(head)) for tail, head in described.get("edges", [])]
    return _key(kind, map(int, described["attributes"]), arrows)


def random_data(seed, width):
    """Rows and weights with skew, ties, copies, complements, constants, parities and categories."""
    random = np.random.default_rng(seed)
    length = random.choice([1, 4, 12, 60, 400, 400])
    values = random.choice([2, 2, 2, 3, 7])
    columns = []
    for _ in range(width):
        fresh = random.integers(1, values, length) * (random.random(length) < random.random())
        first, second = ([*columns, fresh][random.integers(len(columns) + 1)] for _ in range(2))
        slip = random.random(length) < 0.1
        derived = [first, 1 - first % 2, 0 * fresh, (first + second) % 2, (first + slip) % 2]
        options = [*derived, np.maximum(first, second), *[fresh] * 5]
        columns.append(options[random.integers(len(options))])
    weights = [None, None, random.integers(0, 40, length), random.random(length) ** 3][seed % 4]
    if weights is not None:
        weights[0] += 1
    return np.column_stack(columns), weights
