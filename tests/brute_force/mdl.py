"""The MODL criterion from its definition, its optimum by exhaustion, and random problems."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from brute_force.grouping import (
    TRENDS,
    random_counts,
    random_rules,
    set_partitions,
    side_partitions,
    table_of,
    trends_of,
)

from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.side import Rules


def log_factorial(n):
    return math.lgamma(n + 1)


def log_choose(n, k):
    return log_factorial(n) - log_factorial(k) - log_factorial(n - k)


@cache
def stirling(size, groups):
    if not size or not groups:
        return int(size == groups)
    return groups * stirling(size - 1, groups) + stirling(size - 1, groups - 1)


@cache
def partition_count(size, groups, ordinal, floating):
    if not ordinal:
        return sum(stirling(size, each) for each in range(1, groups + 1))
    if not floating:
        return math.comb(size - 1, groups - 1)

    def is_interval(group):
        scale = [item for item in group if item >= floating]
        return not scale or max(scale) - min(scale) < len(scale)

    partitions = set_partitions(list(range(size)))
    return sum(len(each) == groups and all(map(is_interval, each)) for each in partitions)


def length(problem, rows, cols):
    """In nats, for groups that are lists of indices into the whole table."""
    counts = problem.table.counts
    cases, blocks = counts.sum(), len(rows) * len(cols)
    terms = [log_choose(cases + blocks - 1, blocks - 1)]
    for row in rows:
        line = counts[row].sum(0).tolist()
        terms += [-log_factorial(sum(line[j] for j in col)) for col in cols]
    margins = counts.sum(1).tolist(), counts.sum(0).tolist()
    for groups, margin, rules in zip((rows, cols), margins, problem.rules, strict=True):
        floating = 0 if rules.unmerged else sum(margin[i] > 0 for i in rules.floating or ())
        size = sum(map(len, groups))
        terms.append(math.log(partition_count(size, len(groups), rules.ordinal, floating)))
        for group in groups:
            held = sum(margin[item] for item in group)
            terms += [log_choose(held + len(group) - 1, len(group) - 1), log_factorial(held)]
    return math.fsum(terms)


def bits_saved(problem, rows, cols):
    whole = ([[item for group in groups for item in group]] for groups in (rows, cols))
    return (length(problem, *whole) - length(problem, rows, cols)) / math.log(2)


def groupings(problem):
    """Every feasible pair of partitions, with its value."""
    counts = problem.table.counts
    shares = problem.min_share, problem.min_share * problem.share_binds_cols
    row_choices, col_choices = (
        list(side_partitions(margin, rules, share, False))
        for margin, rules, share in zip(
            (counts.sum(1), counts.sum(0)), problem.rules, shares, strict=True
        )
    )
    least = problem.min_cell * (1 - 1e-12)
    for rows in row_choices:
        for cols in col_choices:
            if (len(rows) == 1) != (len(cols) == 1):
                continue
            if problem.trend and problem.trend not in trends_of(problem, rows, cols):
                continue
            if not least or all(counts[r][:, c].sum() >= least for r in rows for c in cols):
                yield rows, cols, bits_saved(problem, rows, cols)


def optimum(problem):
    return max((value for _, _, value in groupings(problem)), default=None)


def planted_counts(random, rows, cols, cases, blocks=(3, 3)):
    """Cases drawn from a table of blocks, with uneven margins."""
    rates = random.gamma(1.0, size=blocks)
    rates = rates[random.integers(blocks[0], size=rows)][:, random.integers(blocks[1], size=cols)]
    rates *= np.outer(random.gamma(3.0, size=rows), random.gamma(3.0, size=cols))
    return random.poisson(rates * cases / rates.sum())


def random_problem(seed, most=5):
    """A third of the problems have no constraints but the order. A fifth have fractions."""
    random = np.random.default_rng([seed, 1948])
    sizes = [max(2, most - int(random.choice([0, 0, 0, 1, 1, 2, 3]))) for _ in range(2)]
    counts = random_counts(random, *sizes) * random.choice([1, 1, 3])
    if random.random() < 0.4:
        counts = (counts > 0) + planted_counts(random, *sizes, random.choice([60, 300, 2000]))
    if random.random() < 0.2:
        counts = counts * 1.37
    ordinal = [bool(random.random() < 0.4) for _ in sizes]
    if seed % 3 == 0:
        rules = [Rules(ordinal=each, fewest=1) for each in ordinal]
        return MdlProblem(table_of(counts), "mdl", *rules)
    rules = [random_rules(random, *side) for side in zip(sizes, ordinal, strict=True)]
    if random.random() < 0.8:
        rules = [replace(each, fewest=1) if each.fewest == 2 else each for each in rules]
    return MdlProblem(
        table_of(counts),
        "mdl",
        *rules,
        min_share=random.choice([0, 0, 0.1, 0.25]),
        min_cell=random.choice([0, 0, 0, 1, counts.sum() // 12]),
    )


def trend_problem(seed, size=7):
    """An ordinal side, of rows or of columns, against two classes."""
    random = np.random.default_rng([seed, 1978])
    counts = 1 + random.poisson(random.gamma(2.0, size=(size, 2)) * random.choice([2, 5, 10, 100]))
    line = random_rules(random, size, True) if seed % 2 else Rules(ordinal=True)
    rules = [replace(line, fewest=1) if line.fewest == 2 else line, Rules(fewest=1)]
    if random.random() < 0.3:
        counts, rules = counts.T, rules[::-1]
    return MdlProblem(
        table_of(counts),
        "mdl",
        *rules,
        min_share=random.choice([0, 0, 0, 0.1, 0.25, 0.45]),
        min_cell=random.choice([0, 0, 0, counts.sum() // 15]),
        trend=TRENDS[seed % len(TRENDS)],
    )
