"""The summary's heuristics against brute force."""

import random
from itertools import product

import pytest
from brute_force import summary as brute

import gapless
from gapless.heuristics.summary.greedy import greedy
from gapless.heuristics.summary.local import local
from gapless.heuristics.summary.unions import Unions
from gapless.problems.summary.problem import Summary


def posed(rows, max_size=None, weights=None):
    columns = {f"a{j}": column for j, column in enumerate(zip(*rows, strict=True))}
    return Summary(gapless.read(columns, "attributes", weight=weights), max_size)


def instance(seed, width):
    chance = random.Random(seed)
    rows = brute.random_rows(chance, chance.choice([2, 12, 60, 150]), width, chance.randint(2, 4))
    choices = chance.choice([None, [0, 1, 2, 40], [0, 0.3, 1.7, 25.5]])
    weights = choices and [2, *chance.choices(choices, k=len(rows) - 1)]
    return rows, chance.choice([None, None, 2, 3]), weights


def sparse_instance(seed):
    """Items that seldom meet, so that many pairs gain or lose only by excluding each other."""
    chance = random.Random(seed)
    shares = [chance.random() ** 3 for _ in range(10)]
    held = chance.choices(range(10), shares, k=chance.choice([30, 200]))
    rows = [tuple(int(j == item or chance.random() < 0.003) for j in range(10)) for item in held]
    return rows, None, None


CASES = [instance(seed, 1 + seed % 9) for seed in range(45)] + list(map(sparse_instance, range(15)))


@pytest.mark.parametrize(("rows", "max_size", "weights"), CASES)
def test_the_greedy_is_the_one_defined(rows, max_size, weights):
    problem = posed(rows, max_size, weights)
    found = problem.ranked(greedy(problem, gapless.Budget()))
    assert sorted(map(tuple, found)) == brute.greedy(rows, max_size, weights)
    assert problem.score(found) == pytest.approx(brute.saved(rows, found, weights), abs=1e-8)


@pytest.mark.parametrize("seed", range(15))
def test_the_unions_that_are_left_out_save_nothing(seed):
    problem = posed(*sparse_instance(seed))
    unions = Unions(problem)
    for first in range(len(unions)):
        gains = dict(zip(*unions.gains([first], [first]), strict=True))
        for second in set(range(len(unions))) - {first}:
            saved = problem.saved(unions.original[[first, second]])
            assert gains[second] == pytest.approx(saved) if second in gains else saved <= 0


def test_a_set_whose_kept_partners_are_all_taken_finds_another(monkeypatch):
    monkeypatch.setattr("gapless.heuristics.summary.greedy._PARTNERS", 8)
    # Ten pairs of twins close themselves off, and leave the two noisy copies to each other.
    chance = random.Random(0)
    rows = []
    for cause in chance.choices([0, 1], k=300):
        twins = [cause ^ (chance.random() < 0.02) for _ in range(10)]
        rows.append((*twins, *twins, *(cause ^ (chance.random() < 0.25) for _ in range(2))))
    assert [20, 21] in map(sorted, greedy(posed(rows, 2), gapless.Budget()))


@pytest.mark.parametrize(("rows", "max_size", "weights"), CASES[:45])
def test_local_search_finds_a_small_optimum(rows, max_size, weights):
    problem = posed(rows, max_size, weights)
    values = [problem.score(each) for each in local(problem, gapless.Budget())]
    assert values == sorted(values)
    assert values[-1] == pytest.approx(brute.optimum(rows, max_size, weights), abs=1e-5)


def test_local_search_finds_a_parity_that_no_merge_starts():
    rows = [(*bits, sum(bits[:3]) % 2) for bits in product((0, 1), repeat=6)] * 4
    problem = posed(rows)
    first, *_, last = local(problem, gapless.Budget())
    assert (first, last) == ([], [[0, 1, 2, 6]])


@pytest.mark.parametrize(
    ("data", "max_size", "merged", "optimum"),
    [
        ("vote", None, 1114.35528, 1149.74623),
        ("vote", 2, 898.50431, 912.02101),
        ("tic_tac_toe", None, 103.15829, 133.25382),
        ("nursery_tenth", None, 1297.51835, 1297.51835),
    ],
)
def test_reference_values(data, max_size, merged, optimum):
    for heuristic, bits in {"greedy": merged, "local": optimum}.items():
        result = gapless.summarize(data, max_size=max_size, heuristic=heuristic, exact="none")
        assert result.value == pytest.approx(bits, abs=1e-5)


@pytest.mark.parametrize("polls", [0, 5, 20, 30, 60, 200])
def test_a_stopped_search_gives_a_valid_summary(polls):
    problem = Summary(gapless.read("vote", "attributes"), 3)
    budget = gapless.Budget(max_polls=polls)
    values = [problem.score(each) for each in local(problem, budget)]
    assert budget.stopped
    assert (values[0] > 0) == (polls > 0)
    assert values == sorted(values)
