"""Summaries from their definition. Rows are tuples of labels, and attributes their positions."""

from collections import Counter
from functools import cache
from itertools import combinations
from math import log, log1p, log2


def cost(rows, attributes, weights=None):
    weighted = [(row, w) for row, w in zip(rows, weights or [1] * len(rows), strict=True) if w]
    counts = Counter()
    for row, weight in weighted:
        counts[tuple(row[j] for j in attributes)] += weight
    n = sum(counts.values())
    data = sum(count * log1p((n - count) / count) for count in counts.values()) / log(2)
    naming = sum(log2(len({row[j] for row, _ in weighted})) for j in attributes)
    return data + len(counts) * naming + (len(counts) - 1) / 2 * log2(n)


def saved(rows, sets, weights=None):
    alone = sum(cost(rows, [j], weights) for members in sets for j in members)
    return alone - sum(cost(rows, members, weights) for members in sets)


def optimum(rows, max_size=None, weights=None):
    """The most bits that any partition saves."""
    worth = cache(lambda members: saved(rows, [members], weights))

    @cache
    def best(left):
        if not left:
            return 0.0
        first, *rest = left
        return max(
            worth((first, *others)) + best(tuple(j for j in rest if j not in others))
            for size in range(min(max_size or len(left), len(left)))
            for others in combinations(rest, size)
        )

    return best(tuple(range(len(rows[0]))))


def greedy(rows, max_size=None, weights=None):
    """The sets that merging ends with. Of merges that tie, the first is made."""
    price = cache(lambda members: cost(rows, members, weights))
    sets = [(j,) for j in range(len(rows[0]))]
    while True:
        gains = {
            (a, b): price(a) + price(b) - price(a + b)
            for a, b in combinations(sets, 2)
            if len(a + b) <= (max_size or len(rows[0]))
        }
        most = max(gains.values(), default=0)
        if most < 1e-7:
            return sets
        a, b = next(pair for pair, gain in gains.items() if gain > most - 1e-7)
        sets = sorted([*(each for each in sets if each not in (a, b)), tuple(sorted(a + b))])


def random_rows(random, length, width, most_values=3):
    """Noisy functions of earlier columns, with now and then a constant or an identifier."""
    columns = []
    for _ in range(width):
        values, kind = random.randint(2, most_values), random.random()
        if kind < 0.08:
            column = [0] * length if kind < 0.05 else list(range(length))
        elif kind < 0.3 or not columns:
            skew = [random.random() ** 2 + 0.02 for _ in range(values)]
            column = random.choices(range(values), skew, k=length)
        else:
            parents = random.sample(columns, min(len(columns), random.randint(1, 2)))
            noise = random.choice([0, 0.03, 0.1, 0.3])
            column = [
                random.randrange(values) if random.random() < noise else sum(inputs) % values
                for inputs in zip(*parents, strict=True)
            ]
        columns.append(column)
    random.shuffle(columns)
    return list(zip(*columns, strict=True))
