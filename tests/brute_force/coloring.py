"""Colorings straight from the definitions, and small random inputs for them."""

from collections import Counter, defaultdict
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np

from gapless.commands.color import Color
from gapless.core.data import Column, Records
from gapless.instances.generators.coloring import planted_matrix


def chromatic_number(graph):
    """The first vertex's color is some independent set; the rest is the same question."""

    def independent_sets(chosen, candidates):
        yield chosen
        for place, vertex in enumerate(candidates):
            later = [other for other in candidates[place + 1 :] if other not in graph[vertex]]
            yield from independent_sets(chosen | {vertex}, later)

    @cache
    def fewest(left):
        if not left:
            return 0
        first = min(left)
        apart = [other for other in left if other != first and other not in graph[first]]
        return 1 + min(fewest(left - color) for color in independent_sets({first}, apart))

    return fewest(frozenset(graph))


def examples(records):
    """(row, column, class) of each record of a planted matrix."""
    columns = (*records.attributes, records.target)
    return list(zip(*(column.codes.tolist() for column in columns), strict=True))


def conflict_graph(examples):
    graph = nx.Graph()
    graph.add_nodes_from(sorted({column for _, column, _ in examples}))
    for (row, column, label), (other_row, other, other_label) in combinations(examples, 2):
        if row == other_row and label != other_label:
            graph.add_edge(column, other)
    return graph


def cells(examples, colors):
    found = defaultdict(Counter)
    for row, column, label in examples:
        found[row, colors[column]][label] += 1
    return found.values()


def errors(examples, colors):
    return sum(cell.total() - max(cell.values()) for cell in cells(examples, colors))


def expected_error(examples, colors, m):
    shares = Counter(label for *_, label in examples)
    return sum(
        cell.total()
        * (1 - max(cell[c] + m * n / len(examples) for c, n in shares.items()) / (cell.total() + m))
        for cell in cells(examples, colors)
    )


def partitions(length, most):
    found = [()]
    for _ in range(length):
        found = [(*c, new) for c in found for new in range(min(max(c, default=-1) + 2, most))]
    return found


def fewest_errors(examples, k):
    width = 1 + max(column for _, column, _ in examples)
    return min(errors(examples, colors) for colors in partitions(width, k))


def small_graph(seed):
    """Random graphs, and kinds whose largest clique is too small to be a proof."""
    random = np.random.default_rng(seed)

    def plain(most):
        order = int(random.integers(most // 2, most + 1))
        return nx.gnp_random_graph(order, random.uniform(0.2, 0.9), int(random.integers(10**6)))

    kinds = [
        lambda: plain(12),
        lambda: nx.mycielskian(plain(5)),
        lambda: nx.disjoint_union(nx.mycielskian(plain(3)), plain(6)),
        lambda: nx.full_join(nx.cycle_graph(5), nx.mycielskian(plain(3)), ("a", "b")),
        lambda: nx.complement(nx.random_regular_graph(3, 12, seed)),
        lambda: nx.complement(nx.disjoint_union(nx.cycle_graph(7), nx.cycle_graph(5))),
    ]
    graph = nx.convert_node_labels_to_integers(kinds[seed % len(kinds)]())
    shuffled = nx.empty_graph(len(graph))
    name = random.permutation(len(graph)).tolist()
    shuffled.add_edges_from((name[u], name[v]) for u, v in graph.edges if random.random() < 0.98)
    return shuffled


def small_records(seed, noisy=False):
    """A matrix with blanks or without. A noisy one has repeated and contradicting examples."""
    random = np.random.default_rng(seed)
    records = planted_matrix(
        rows=int(random.integers(3, 9)),
        cols=int(random.integers(3, 8 if noisy else 12)),
        colors=int(random.integers(2, 9)),
        classes=int(random.integers(2, 4)),
        share=float(random.choice([0.6, 0.8, 1])),
        seed=seed,
    )
    if not noisy or seed % 3 == 0:
        return records
    again = np.append(np.arange(len(records)), random.integers(len(records), size=30))
    codes = [column.codes[again] for column in (*records.attributes, records.target)]
    codes[-1][-12:] = random.permutation(codes[-1][-12:])
    row, col, target = (
        Column(name=column.name, values=column.values, codes=each)
        for column, each in zip((*records.attributes, records.target), codes, strict=True)
    )
    return Records((row, col), target, np.arange(1, len(again) + 1))


def pose(source, **options):
    return Color(bound=None if isinstance(source, nx.Graph) else "col", **options).pose(source)
