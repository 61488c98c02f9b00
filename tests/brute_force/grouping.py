"""Two-way grouping from the definitions, and random problems to try it on."""

import itertools
import re
from fractions import Fraction

import numpy as np
from brute_force.exact import exactly, log, sqrt, wide_weights

from gapless.core.data import Table, Variable
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules

BLOCK_MEASURES = ["tschuprow", "cramer", "gk-tau", "theil-u"]
RANKED_MEASURES = ["gamma", "tau-b", "tau-c", "somers-d"]
# A measure's place in this list seeds its random problems.
MEASURES = [*BLOCK_MEASURES, *RANKED_MEASURES, "mutual-information"]
BLOCK_MEASURES += ["mutual-information"]
TRENDS = ["rising", "falling", "peak", "valley", "best"]


def table_of(counts):
    counts = np.array(counts, dtype=float)
    rows, cols = (tuple(range(size)) for size in counts.shape)
    return Table(counts, Variable("rows", rows), Variable("cols", cols))


def measure(name, table):
    """In the arithmetic of the table's numbers: floats, or decimals."""
    total = sum(map(sum, table))
    one = total / total
    rows = [sum(row) / total for row in table]
    cols = [sum(col) / total for col in zip(*table, strict=True)]
    cells = [(i, j, n / total) for i, row in enumerate(table) for j, n in enumerate(row)]
    row_gini, col_gini = (1 - sum(share**2 for share in side) for side in (rows, cols))
    least = min(len(rows), len(cols))
    if name in ("tschuprow", "cramer"):
        phi2 = sum((p - rows[i] * cols[j]) ** 2 / (rows[i] * cols[j]) for i, j, p in cells)
        freedom = sqrt(one * (len(rows) - 1) * (len(cols) - 1))
        return sqrt(phi2 / (least - 1 if name == "cramer" else freedom))
    if name == "gk-tau":
        return (sum(p**2 / rows[i] for i, _, p in cells) - (1 - col_gini)) / col_gini
    if name in ("theil-u", "mutual-information"):
        information = sum(p * log(p / (rows[i] * cols[j])) for i, j, p in cells if p)
        entropy = -sum(share * log(share) for share in cols)
        return information / (entropy if name == "theil-u" else log(2 * one))
    if name == "information-value":
        if len(cols) != 2 or not all(map(all, table)):
            return None
        shares = [(a / total / cols[0], b / total / cols[1]) for a, b in table]
        return sum((p - q) * log(p / q) for p, q in shares)
    concordant = 2 * sum(p * q for i, j, p in cells for a, b, q in cells if a > i and b > j)
    discordant = 2 * sum(p * q for i, j, p in cells for a, b, q in cells if a > i and b < j)
    divisors = {
        "gamma": concordant + discordant,
        "tau-b": sqrt(row_gini * col_gini),
        "tau-c": one * (least - 1) / least,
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
            and all(
                margin[group].sum() / margin.sum() >= min_share * (1 - 1e-12) for group in groups
            )
        ):
            yield groups


def trends_of(problem, rows, cols):
    """The trends that hold for these groups, in rational arithmetic."""
    counts, (rules, _) = problem.table.counts, problem.rules
    if not (rules.ordinal and np.count_nonzero(counts.sum(0)) == 2):
        counts, rules, rows = counts.T, problem.rules[1], cols
    floating = set(() if rules.unmerged else rules.floating or ())
    first, second = ([*map(Fraction, col)] for col in counts.T if col.any())
    rates = [
        sum(second[i] for i in group) / sum(first[i] + second[i] for i in group)
        for group in rows
        if set(group) - floating
    ]
    steps = "".join("u" if a < b else "d" for a, b in itertools.pairwise(rates) if a != b)
    patterns = ["u*", "d*", "u*d*", "d*u*", "u*d*|d*u*"]
    return [name for name, each in zip(TRENDS, patterns, strict=True) if re.fullmatch(each, steps)]


def groupings(problem, *, exact=False, measure=measure):
    """Every feasible pair of partitions, with its value."""
    counts, name = problem.table.counts, problem.measure.name
    counts = exactly(counts) if exact else counts
    shares = problem.min_share, problem.min_share * problem.share_binds_cols
    row_choices, col_choices = (
        list(side_partitions(margin, rules, share, name in RANKED_MEASURES))
        for margin, rules, share in zip(
            (counts.sum(1), counts.sum(0)), problem.rules, shares, strict=True
        )
    )
    for rows in row_choices:
        lines = [counts[group].sum(0).tolist() for group in rows]
        for cols in col_choices:
            if problem.trend and problem.trend not in trends_of(problem, rows, cols):
                continue
            merged = [[sum(line[j] for j in group) for group in cols] for line in lines]
            if min(map(min, merged)) >= problem.min_cell * (1 - 1e-12):
                value = measure(name, merged)
                if value is not None:
                    yield rows, cols, float(value)


def optimum(problem, *, exact=False):
    return max((value for _, _, value in groupings(problem, exact=exact)), default=None)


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


def wide_counts(random, rows, cols, ratio):
    """Counts whose total is up to `ratio` times the least, as integers, fractions or shares."""
    counts = random_counts(random, rows, cols).astype(float)
    large = np.floor(ratio ** random.choice([0.4, 0.6, 0.8, 1, 1]) / counts.sum() / 100) + 1
    some_rows, some_cols = random.random((rows, 1)) < 0.6, random.random(cols) < 0.5
    match random.integers(7):
        case 0:  # One class holds nearly all cases.
            counts[:, 0] = (counts[:, 0] + some_rows[:, 0]) * large
        case 1:
            counts[0] *= large
        case 2:
            counts *= np.where(some_rows & some_cols, large, 1)
        case 3:
            counts *= wide_weights(random, (rows, cols), large)
        case 4:  # Near ties: a few cases away from independence.
            counts += np.outer(*(random.integers(1, 3, n) for n in (rows, cols))) * large
        case 5:  # Near ties: a few cases away from equally good splits.
            counts += (np.arange(rows)[:, None] % 3 == np.arange(cols) % 3) * large
        case 6:
            counts *= np.outer(*(wide_weights(random, n, large**0.5) for n in (rows, cols)))
    counts = counts[random.permutation(rows)][:, random.permutation(cols)]
    return counts / random.choice([1, 1, 7, counts.sum()])


def wide_problem(seed, name, ratio, sizes=(5, 4)):
    """Half of the problems have no constraints but the order and a largest shape."""
    random = np.random.default_rng([seed, MEASURES.index(name)])
    sizes = [size - int(random.integers(3 if size > 3 else 1)) for size in sizes]
    counts = wide_counts(random, *sizes, ratio)
    ordinal = [name in RANKED_MEASURES or bool(random.random() < 0.3) for _ in sizes]
    if seed % 2:
        rules = [Rules(ordinal=each, most=random.choice([None, 2, 3])) for each in ordinal]
        return GroupingProblem(table_of(counts), name, *rules)
    least = counts[counts > 0].min()
    return GroupingProblem(
        table_of(counts),
        name,
        *(random_rules(random, *side) for side in zip(sizes, ordinal, strict=True)),
        min_share=random.choice([0, 0, 0, 0.11, 7.77 * least / counts.sum()]),
        min_cell=random.choice([0, 0, 0, least, 3.33 * least]),
    )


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
