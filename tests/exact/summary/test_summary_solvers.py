"""The exact solvers for summaries, and each of their bounds, against brute force."""

import math
import random
from itertools import combinations

import numpy as np
import pytest
from brute_force import summary as truth

import gapless
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.entropy.counting.bitsets import pack_columns
from gapless.exact.entropy.counting.partition import new_partition
from gapless.exact.summary import generation, listing, packing, relaxation, search
from gapless.exact.summary.auto import auto, columns
from gapless.exact.summary.costs import Instance
from gapless.exact.summary.exhaustive import exhaustive
from gapless.exact.summary.pricing import Branch, Pricer
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.summary.problem import Summary
from gapless.testing import check_solver

CLOSE = 1e-7


def baskets(chance, length, width):
    """0/1 rows in which overlapping topics bring their items along."""
    topics = [chance.sample(range(width), chance.randint(2, 4)) for _ in range(width)]
    rate, noise = chance.choice([0.02, 0.1]), chance.choice([0.01, 0.1])
    rows = []
    for _ in range(length):
        held = {item for topic in topics if chance.random() < rate for item in topic}
        rows.append(tuple(int((j in held) != (chance.random() < noise)) for j in range(width)))
    return rows


def posed(rows, max_size=None, weights=None):
    values = [tuple(sorted(set(column))) for column in zip(*rows, strict=True)]
    table = np.array(rows)
    holders = [np.flatnonzero(table[:, j] == v) for j, each in enumerate(values) for v in each[1:]]
    whole = np.array(weights or [1] * len(rows))
    return Summary(
        Attributes.of_items(map(str, range(len(values))), values, holders, whole), max_size
    )


def case(seed, width=7):
    """Rows, a cap and weights: many-valued or sparse, by turns."""
    chance = random.Random(seed)
    if seed % 2:
        rows = baskets(chance, chance.choice([60, 250]), width)
    else:
        rows = truth.random_rows(chance, chance.choice([8, 40, 120]), width, chance.randint(2, 5))
    weights = [1, *chance.choices([0, 1, 2, 30], k=len(rows) - 1)] if seed % 3 == 0 else None
    return rows, chance.choice([None, None, 2, 3, 4]), weights


def run(solver, problem, **limits):
    best = Incumbent(problem)
    solver(problem, best, Budget(workers=1, **limits))
    return best


def assert_brackets(best, optimum):
    assert (best.value or 0) <= optimum + CLOSE
    assert best.bound >= optimum - CLOSE


@pytest.mark.parametrize("seed", range(30))
def test_solvers_match_brute_force_finished_and_stopped(seed):
    given = case(seed)
    problem, optimum = posed(*given), truth.optimum(*given)
    for solver in (auto, columns, exhaustive):
        best = run(solver, problem)
        assert best.closed
        assert best.value == pytest.approx(optimum, abs=CLOSE)
        for polls in (0, 3 + seed, 60 + 5 * seed):
            assert_brackets(run(solver, problem, max_polls=polls), optimum)


@pytest.mark.parametrize(
    "settings",
    [
        {"_MOST_SWEEPS": 0},
        {"_MOST_SWEEPS": 0, "_MOST_LISTED": 3},
        {
            "_MOST_SWEEPS": 1,
            "_DELAY": 0,
            "_SHORT_LISTING": 0,
            "_SLOW_PAIRS": 0,
            "_PATIENCE": 0,
            "_WIDEST": 8,
            "_SHARE_BESIDE_LONG": 20,
            "_FIRST_STEP": 0.5,
        },
    ],
    ids=["no heuristic pricing", "overflowing listing", "tightening"],
)
def test_paths_of_hard_instances(settings, monkeypatch):
    for name, value in settings.items():
        [module] = (each for each in (generation, listing, search) if hasattr(each, name))
        monkeypatch.setattr(module, name, value)
    for seed in range(3, 9):
        rows, max_size, weights = case(seed, width=9)
        problem = posed(rows, max_size, weights)
        optimum = run(exhaustive, problem).value
        best = run(columns, problem, effort=20_000)
        assert_brackets(best, optimum)
        assert best.closed or "_MOST_LISTED" in settings


@pytest.mark.parametrize("seed", range(8))
def test_one_row_with_nearly_all_of_a_vast_weight(seed):
    rows, max_size, _ = case(seed, width=6)
    weights = [10 ** (14 - seed % 4)] + [1] * (len(rows) - 1)
    problem, optimum = posed(rows, max_size, weights), truth.optimum(rows, max_size, weights)
    for solver in (columns, exhaustive):
        best = run(solver, problem)
        assert best.closed
        assert best.value == pytest.approx(optimum, abs=CLOSE, rel=0)
    instance = Instance(problem)
    saved = savings_by_definition(instance, rows, weights)
    pricer = Pricer(instance, pack_columns(instance.data))
    found = listed(pricer, np.zeros(instance.size), 0, math.inf)
    exactly = {members: saved[members] for members in found}
    assert found == pytest.approx(exactly, abs=instance.noise, rel=0)
    assert instance.precise(found) == pytest.approx(exactly, abs=CLOSE, rel=0)


def test_sets_that_a_short_listing_leaves_out_stay_in_the_bound(monkeypatch):
    monkeypatch.setattr(search, "_REACH", 0)
    monkeypatch.setattr(generation, "_trials", lambda *_: iter(()))
    monkeypatch.setattr(generation, "_offer", lambda *_: None)
    # The relaxation takes half of each pair of copies. The optimum also joins the two left over.
    rows = [(a, a, a, b, b, b) for a, b in [(0, 0), (1, 1)] * 40 + [(0, 1), (1, 0)] * 10]
    best = run(columns, posed(rows, 2))
    assert best.value + 1 < truth.optimum(rows, 2) < best.bound


@pytest.mark.parametrize("solver", ["columns", "exhaustive"])
def test_contract_where_the_relaxation_has_a_gap(solver):
    rows = [(a, a, a, b, b, b) for a in (0, 1) for b in (0, 1)] * 10
    check_solver(posed(rows, 2), "exact", solver, truth.optimum(rows, 2))


def savings_by_definition(instance, rows, weights):
    cost = lambda members: truth.cost(rows, instance.original[list(members)].tolist(), weights)  # noqa: E731
    alone = [cost([a]) for a in range(instance.size)]
    return {
        members: sum(alone[a] for a in members) - cost(members)
        for size in range(1, instance.most + 1)
        for members in combinations(range(instance.size), size)
    }


def listed(pricer, prices, threshold, effort):
    found, branches = {}, [Branch((), tuple(range(pricer.instance.size)))]
    while branches:
        more, left, _ = pricer.search(branches.pop(), prices, threshold, effort, Budget().flag)
        found |= more
        branches += left
    return found


@pytest.mark.parametrize("seed", range(24))
def test_pricing_misses_no_set_that_matters(seed):
    rows, max_size, weights = case(seed, width=8)
    instance, chance = Instance(posed(rows, max_size, weights)), np.random.default_rng(seed)
    saved = savings_by_definition(instance, rows, weights)
    safe = instance.safe_prices(new_partition(instance.data))
    assert relaxation.reduced_gains(saved, safe).max() < CLOSE
    needed = {
        members
        for members in saved
        if len(members) > 1
        and all(
            saved[members] > saved[less] + CLOSE for less in combinations(members, len(members) - 1)
        )
    }
    pricer = Pricer(instance, pack_columns(instance.data))
    for trial in range(12):
        prices = safe * chance.random(instance.size) ** (trial % 3) * chance.random()
        prices = relaxation.raised(prices, saved) if trial % 4 else prices
        loss = chance.choice([0, 0.01, 0.2]) * safe.mean()
        found = listed(pricer, prices, -loss, effort=math.inf if trial % 2 else 0)
        assert found == pytest.approx({members: saved[members] for members in found}, abs=CLOSE)
        gains = relaxation.reduced_gains(saved, relaxation.raised(prices, found))
        for members, gain in zip(saved, gains, strict=True):
            is_missed = members in needed and members not in found
            assert gain < (-loss if is_missed else 0) + CLOSE


def test_safe_prices_are_tight_for_copies_under_a_cap():
    instance = Instance(posed([(0,) * 6, (1,) * 6] * 500, max_size=2))
    safe = instance.safe_prices(new_partition(instance.data))
    assert 0 <= safe[:2].sum() - instance.problem.saved([0, 1]) < 3


def test_sparse_cases_reach_the_bitsets():
    instances = (Instance(posed(*case(seed, width=8))) for seed in range(24))
    assert sum(pack_columns(each.data).most_cells > 0 for each in instances) >= 3


def test_a_set_deeper_than_the_frames():
    instance = Instance(posed([(0,) * 40, (1,) * 40] * 30))
    whole = instance.problem.saved(range(40))
    pricer = Pricer(instance, pack_columns(instance.data))
    found = listed(pricer, np.full(40, whole / 40), -0.01, math.inf)
    assert found == {tuple(range(40)): pytest.approx(whole)}


def best_by_recursion(pool, left):
    inside = (members for members in pool if left.issuperset(members))
    return max(
        (pool[each] + best_by_recursion(pool, left - set(each)) for each in inside), default=0
    )


@pytest.mark.parametrize("tries", [0, 10**6], ids=["CP-SAT", "short search"])
def test_packing_tells_near_ties_apart(tries, monkeypatch):
    monkeypatch.setattr(packing, "_MOST_TRIES", tries)
    for seed in range(8):
        chance = random.Random(seed)
        sets = chance.sample([*combinations(range(7), 2), *combinations(range(7), 3)], 14)
        pool = {each: 1e4 * (len(each) - 1) + 1e-6 * chance.randrange(9) for each in sets}
        prices = relaxation.raised(relaxation.relax(pool, 7, Budget()).prices, pool)
        chosen = packing.best_packing(pool, prices, {}, Budget(workers=1))
        value = sum(pool.get(members, 0) for members in chosen.sets)
        assert value == pytest.approx(best_by_recursion(pool, set(range(7))), abs=CLOSE, rel=0)
        assert chosen.bound <= value


def test_one_set_may_lose_nearly_the_whole_gap():
    pool, start = {(0, 1): 10.0}, {(1, 2): 9.99}
    chosen = packing.best_packing(pool, np.array([0, 11.0, 0]), start, Budget())
    assert (0, 1) in chosen.sets


def test_coarse_rounding_is_carried_into_the_bound(monkeypatch):
    monkeypatch.setattr(packing, "_MOST_TRIES", 0)
    monkeypatch.setattr(packing, "_LARGEST_SUM", 12)
    for seed in range(8):
        chance = random.Random(seed)
        pool = {each: chance.uniform(5, 9) for each in combinations(range(5), 2)}
        chosen = packing.best_packing(pool, np.full(5, 4.5), {}, Budget(workers=1))
        assert chosen.bound >= best_by_recursion(pool, set(range(5))) - CLOSE


@pytest.mark.parametrize("most_dense", [0, 100])
def test_the_relaxation_has_central_prices(most_dense, monkeypatch):
    monkeypatch.setattr(relaxation, "_MOST_DENSE", most_dense)
    pool = {(0, 1): 2.0, (1, 2): 2.0, (0, 2): 2.0, (3, 4): 6.0}
    prices, taken, _ = relaxation.relax(pool, 6, Budget())
    assert prices == pytest.approx([1, 1, 1, 3, 3, 0], abs=1e-4)
    assert taken == pytest.approx([0.5, 0.5, 0.5, 1], abs=1e-4)


@pytest.mark.parametrize(
    "rows", [[(0, 0)], [(0, 0), (0, 1)], [(0,), (1,)], [(0, 0), (0, 1), (1, 0), (1, 1)]]
)
@pytest.mark.parametrize("solver", [columns, exhaustive])
def test_data_with_nothing_to_save(rows, solver):
    best = run(solver, posed(rows))
    assert best.closed
    assert best.value == 0


def test_the_dynamic_program_refuses_wide_data():
    with pytest.raises(InputError, match="up to 22 attributes"):
        run(exhaustive, posed([(0,) * 23, (1,) * 23]))


@pytest.mark.parametrize("solver", ["columns", "exhaustive"])
def test_vote(solver):
    result = gapless.summarize("vote", exact=solver, workers=1)
    assert (result.status, round(result.value, 5)) == ("optimal", 1149.74623)
