"""The problem that `CategoryGrouper` states, against every solution of its definition."""

import math
from itertools import islice, pairwise, product

import numpy as np
import pytest

from gapless.core.budget import Budget
from gapless.core.data import Variable
from gapless.core.incumbent import Incumbent
from gapless.exact.induction.bins import search
from gapless.heuristics.induction.bins import greedy
from gapless.problems.induction.bins import BinningProblem, Penalty
from gapless.problems.induction.likelihood import Classes
from gapless.problems.induction.prebins import Prebins
from gapless.problems.induction.tables import Predictor


def random_problem(seed):
    rng = np.random.default_rng(seed)
    rows, classes, floats = rng.integers(2, 8), rng.choice([2, 2, 3]), rng.random() < 0.4
    counts = rng.integers(rng.choice([4, 30, 3000]), size=(rows, classes)).astype(float)
    counts[np.arange(rows), rng.integers(classes, size=rows)] += 1
    counts[0] += counts.sum(0) == 0
    numbers = np.append(np.arange(rows - 1.0), np.nan if floats else rows)
    predictor = Predictor(Variable("x", tuple(range(rows)), numbers=numbers), True, True)
    trends = [None, "rising", "falling", "peak", "valley", "best"] if classes == 2 else [None]
    penalties = [
        Penalty(trends[rng.integers(len(trends))], rng.choice([0, 0.2, 2]), once)
        for once in (0, *rng.choice([0, 1, 4], rng.integers(3)))
    ]
    fewest = min(rng.choice([1, 1, 2, 3]), rows)
    return BinningProblem(
        Prebins(predictor, np.arange(rows), counts),
        Classes(Variable("y", tuple(range(classes))), counts.sum(0)),
        penalties,
        fewest=int(fewest),
        most=rng.choice([None, int(fewest + rng.integers(3))]),
        min_share=rng.choice([0, 0, 0.17]),
    )


def has_trend(table, trend):
    signs = "".join(
        "-+"[int(a[0] * b[1] > a[1] * b[0])]
        for a, b in pairwise(table)
        if a[0] * b[1] != a[1] * b[0]
    )
    peak, valley = "-+" not in signs, "+-" not in signs
    fits = {"rising": "-" not in signs, "falling": "+" not in signs, "peak": peak, "valley": valley}
    return fits.get(trend, peak or valley)


def value(problem, groups):
    counts = problem.prebins.counts
    table = [counts[np.equal(groups, group)].sum(0) for group in range(max(groups) + 1)]
    if not problem.fewest <= len(table) <= (problem.most or len(table)):
        return -math.inf
    if min(map(sum, table)) < problem.min_share * counts.sum():
        return -math.inf
    if len(table) == 1:
        return 0
    shares, total = counts.sum(0) / counts.sum(), 0
    for row in table:
        total += sum(n * math.log(n / sum(row) / p) for n, p in zip(row, shares, strict=True) if n)
        total -= 6 / (1 + sum(row))
    in_order = table[: groups[problem.ordered - 1] + 1]
    paid = [
        once + each * (len(table) - 1)
        for trend, each, once in problem.penalties
        if trend is None or has_trend(in_order, trend)
    ]
    return total - min(paid, default=math.inf)


def solutions(problem):
    for cuts in product([0, 1], repeat=problem.ordered - 1):
        runs = np.cumsum([0, *cuts]).tolist()
        homes = [[home] for home in range(runs[-1] + 2)] if problem.prebins.floats else [[]]
        yield from (runs + home for home in homes)


def optimum(problem):
    return max(value(problem, groups) for groups in solutions(problem))


@pytest.mark.parametrize("polls", [None, 1, 2, 3])
def test_the_search_agrees_with_brute_force_finished_and_stopped(polls):
    for seed in range(60 if polls else 400):
        problem = random_problem(seed)
        expected, best = optimum(problem), Incumbent(problem)
        if polls:  # Only a column that has groups heeds a stop.
            splits = (s for s in solutions(problem) if any(s) and value(problem, s) > -math.inf)
            for groups in islice(splits, 1):
                best.offer(np.array(groups))
        elif seed % 2 and (quick := greedy(problem, Budget())) is not None:
            best.offer(quick)
            assert best.value == pytest.approx(value(problem, quick.tolist()))
        search(problem, best, Budget(max_polls=polls))
        assert best.closed or polls
        assert best.infeasible == (expected == -math.inf)
        if not best.infeasible:
            assert best.bound >= expected - 1e-9
            assert not best.closed or best.value == pytest.approx(expected)


def test_the_greedy_finds_two_groups_whenever_there_are_any():
    for seed in range(100):
        problem = random_problem(seed)
        problem.fewest = problem.most = 2
        groups = greedy(problem, Budget())
        found = -math.inf if groups is None else problem.score(groups)
        assert found == pytest.approx(optimum(problem))
