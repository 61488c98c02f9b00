"""Two-way grouping from the definitions, and random problems to try it on."""

import itertools
import math

import numpy as np

from gapless.problems.data import Table, Variable
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules

BLOCK_MEASURES = ["tschuprow", "cramer", "gk-tau", "theil-u"]
RANKED_MEASURES = ["gamma", "tau-b", "tau-c", "somers-d"]
MEASURES = BLOCK_MEASURES + RANKED_MEASURES


def table_of(counts):
    counts = np.array(counts, dtype=float)
    rows, cols = (tuple(range(size)) for size in counts.shape)
    return Table(counts, Variable("rows", rows), Variable("cols", cols))


def measure(name, table):
    total = sum(map(sum, table))
    rows = [sum(row) / total for row in table]
    cols = [sum(col) / total for col in zip(*table, strict=True)]
    cells = [(i, j, n / total) for i, row in enumerate(table) for j, n in enumerate(row)]
    row_gini, col_gini = (1 - sum(share**2 for share in side) for side in (rows, cols))
    least = min(len(rows), len(cols))
    if name in ("tschuprow", "cramer"):
        phi2 = sum((p - rows[i] * cols[j]) ** 2 / (rows[i] * cols[j]) for i, j, p in cells)
        freedom = math.sqrt((len(rows) - 1) * (len(cols) - 1))
        return math.sqrt(phi2 / (least - 1 if name == "cramer" else freedom))
    if name == "gk-tau":
        return (sum(p**2 / rows[i] for i, _, p in cells) - (1 - col_gini)) / col_gini
    if name == "theil-u":
        information = sum(p * math.log(p / (rows[i] * cols[j])) for i, j, p in cells if p)
        return information / -sum(share * math.log(share) for share in cols)
    concordant = 2 * sum(p * q for i, j, p in cells for a, b, q in cells if a > i and b > j)
    discordant = 2 * sum(p * q for i, j, p in cells for a, b, q in cells if a > i and b < j)
    divisors = {
        "gamma": concordant + discordant,
        "tau-b": math.sqrt(row_gini * col_gini),
        "tau-c": (least - 1) / least,
        "somers-d": row_gini,
    }
    return abs(concordant - discordant) / divisors[name]


def set_partitions(items):
    if not items:
        yield []
        return
    for rest in set_partitions(items[1:]):
        yield [[items[0]], *rest]
        for index, group in enumerate(rest):
            yield [*rest[:index], [items[0], *group], *rest[index + 1 :]]


def side_partitions(margin, rules, min_share, ranked):
    """The feasible partitions of the categories that have cases, in the order of the scale."""
    items = [index for index, count in enumerate(margin) if count]
    floating = () if rules.unmerged else rules.floating or ()
    scale = [item for item in items if item not in floating]
    for groups in set_partitions(items):
        group_of = {item: number for number, group in enumerate(groups) for item in group}
        if rules.ordinal:
            runs = [number for number, _ in itertools.groupby(group_of[item] for item in scale)]
            if len(set(runs)) < len(runs) or (ranked and len(runs) < len(groups)):
                continue
            groups = [groups[n] for n in dict.fromkeys([*runs, *range(len(groups))])]

        def met(labels, group_of=group_of):
            return [group_of[label] for label in labels if label in group_of]

        if (
            rules.fewest <= len(groups) <= (rules.most or len(items))
            and (not rules.unmerged or len(groups) == len(items))
            and all(len(set(met(labels))) <= 1 for labels in rules.together)
            and all(len(set(met(labels))) == len(met(labels)) for labels in rules.apart)
            and all(margin[group].sum() >= min_share * margin.sum() - 1e-9 for group in groups)
        ):
            yield groups


def groupings(problem):
    """Every feasible pair of partitions, with its value."""
    counts, name = problem.table.counts, problem.measure.name
    row_choices, col_choices = (
        list(side_partitions(margin, rules, problem.min_share, name in RANKED_MEASURES))
        for margin, rules in zip((counts.sum(1), counts.sum(0)), problem.rules, strict=True)
    )
    for rows in row_choices:
        lines = [counts[group].sum(0).tolist() for group in rows]
        for cols in col_choices:
            merged = [[sum(line[j] for j in group) for group in cols] for line in lines]
            if min(map(min, merged)) >= problem.min_cell:
                yield rows, cols, measure(name, merged)


def optimum(problem):
    return max((value for _, _, value in groupings(problem)), default=None)


def random_counts(random, rows, cols):
    """Noise, zeros, ties, skewed margins, or a diagonal whose optimum is larger than 2x2."""
    while True:
        counts = random.integers(0, 30, (rows, cols))
        match random.integers(5):
            case 1:
                counts *= random.random((rows, cols)) < 0.5
            case 2:
                counts = counts % 3
            case 3:
                counts *= np.outer(
                    8 ** random.integers(0, 4, rows), 8 ** random.integers(0, 3, cols)
                )
            case 4:
                counts = counts // 6 + 20 * (np.arange(rows)[:, None] % 4 == np.arange(cols) % 4)
        if min(np.count_nonzero(counts.sum(0)), np.count_nonzero(counts.sum(1))) >= 2:
            return counts


def random_rules(random, size, ordinal):
    def sometimes(chance, value, otherwise=None):
        return value if random.random() < chance else otherwise

    def some(count):
        return random.choice(size, min(count, size), replace=False).tolist()

    fewest = sometimes(0.3, int(random.integers(2, size + 1)), 2)
    return Rules(
        ordinal=ordinal,
        fewest=fewest,
        most=sometimes(0.4, fewest + int(random.integers(2))),
        unmerged=random.random() < 0.05,
        together=sometimes(0.15, [some(2)], []),
        apart=sometimes(0.2, [some(random.integers(2, 4))], []),
        floating=sometimes(0.3 * ordinal, some(random.integers(1, 3))),
    )


def random_problem(seed, name, most=5):
    """A third of the problems have no constraints but the order."""
    random = np.random.default_rng([seed, MEASURES.index(name)])
    sizes = (most - random.choice(most - 1, 2, p=_favoring_first(most - 1))).tolist()
    counts = random_counts(random, *sizes)
    ordinal = [name in RANKED_MEASURES or bool(random.random() < 0.4) for _ in sizes]
    if seed % 3 == 0:
        return GroupingProblem(table_of(counts), name, *(Rules(ordinal=each) for each in ordinal))
    return GroupingProblem(
        table_of(counts),
        name,
        *(random_rules(random, *side) for side in zip(sizes, ordinal, strict=True)),
        min_share=random.choice([0, 0, 0.1, 0.25]),
        min_cell=random.choice([0, 0, 0, 1, counts.sum() // 12]),
    )


def _favoring_first(choices):
    weights = 0.5 ** np.arange(choices)
    return weights / weights.sum()
