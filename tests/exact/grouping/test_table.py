import functools

import numpy as np
import pytest
from brute_force.grouping import (
    BLOCK_MEASURES,
    MEASURES,
    groupings,
    optimum,
    random_counts,
    random_problem,
    table_of,
)
from outcomes import assert_proves

from gapless import registry
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.exact.grouping import search
from gapless.exact.grouping.by_blocks.cpsat import export
from gapless.exact.grouping.by_shape import completion, group_scores, peeling, plans
from gapless.exact.grouping.by_shape.fincke_pohst import enumeration_for, factorize, next_subset
from gapless.heuristics.grouping.shared.objective import value_of
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import spectral_bounds
from gapless.instances.generators.grouping import noise
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.solving.solve import solve

SEEDS = range(24)
LIMITS = {"workers": 1}
# The effort of a turn that splits even a small table's search.
TINY = 2000


@functools.cache
def solved(seed, measure):
    problem = random_problem(seed, measure)
    return problem, optimum(problem)


def run(problem, exact="search", **limits):
    """From no start, so that the exact solver has to find the optimum itself."""
    with Budget(**LIMITS | limits) as budget:
        return solve(problem, budget, "none", exact)


@pytest.fixture(params=["listed", "tabled", "peeled", "priced"])
def listing(request, monkeypatch):
    """Forces each way of listing partitions, in tiny steps and without the local search."""
    monkeypatch.setattr(search, "_climb", lambda *_: iter(()))
    if request.param != "listed":
        monkeypatch.setitem(LIMITS, "effort", TINY)
        monkeypatch.setattr(search, "MOST_GRID_BLOCKS", 0)
        monkeypatch.setattr(group_scores, "_FEW_ROWS", 0)
        monkeypatch.setattr(plans, "_FEW_PARTITIONS", 0.5)
    if request.param in ("peeled", "priced"):
        monkeypatch.setattr(plans, "FEW_COLUMNS", 0)
    if request.param == "priced":
        monkeypatch.setattr(peeling, "PRICED_ATOMS", range(99))
        monkeypatch.setattr(peeling, "TRIAL_EFFORT", 0)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("exact", "count"), [("search", 24), ("exhaustive", 12), ("cpsat", 4)])
def test_solvers_match_brute_force(measure, exact, count):
    if exact == "cpsat" and measure in BLOCK_MEASURES:
        count = len(SEEDS)
    for seed in SEEDS[:count]:
        problem, best = solved(seed, measure)
        assert_proves(run(problem, exact), best)


@pytest.mark.parametrize("measure", BLOCK_MEASURES)
def test_every_listing_matches_brute_force(measure, listing):
    for seed in SEEDS:
        problem, best = solved(seed, measure)
        assert_proves(run(problem), best)


@pytest.mark.parametrize("measure", BLOCK_MEASURES)
def test_tall_tables_under_a_least_share(measure, listing):
    for seed in range(4):
        counts = random_counts(np.random.default_rng(seed), 8, 3)
        problem = GroupingProblem(table_of(counts), measure, Rules(most=3), min_share=0.3)
        assert_proves(run(problem), run(problem, "exhaustive").value)


@pytest.mark.parametrize("measure", ["tschuprow", "cramer"])
def test_the_bounds_on_clusterings_keep_the_optimum(measure, listing, monkeypatch):
    monkeypatch.setattr(completion.Completion, "_patience", lambda _: 1)
    for seed in SEEDS:
        problem, best = solved(seed, measure)
        assert_proves(run(problem), best)


def test_a_tall_table_with_structure_is_proven():
    random = np.random.default_rng(0)
    odds = np.exp(random.normal(0, 0.7, (300, 4)))
    counts = random.multinomial(80, odds / odds.sum(1, keepdims=True)).astype(float)
    assert run(GroupingProblem(table_of(counts)), max_polls=5000).status == "optimal"


@pytest.mark.parametrize(("exact", "size"), [("search", 120), ("exhaustive", 120), ("cpsat", 6)])
def test_a_solver_stopped_at_once_has_a_solution(exact, size):
    problem = GroupingProblem(noise(rows=size, cols=size), rows=Rules(fewest=3, most=3))
    assert problem.allows(run(problem, exact, max_polls=0).best)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("exact", ["search", "exhaustive", "cpsat"])
def test_a_stopped_solver_brackets_the_optimum(measure, exact):
    for seed in SEEDS[: 2 if exact == "cpsat" else 6]:
        problem, best = solved(seed, measure)
        for polls in (0, 40, 120) if exact == "cpsat" else (0, 2, 5, 11):
            result = run(problem, exact, max_polls=polls, effort=TINY)
            if best is None:
                assert result.value is None
            else:
                assert (result.value or 0) - 1e-9 <= best <= result.exact.bound + 1e-9


@pytest.mark.parametrize("measure", BLOCK_MEASURES)
def test_no_grouping_exceeds_its_shapes_upper_bound(measure):
    for seed in SEEDS[:9:3]:
        problem, _ = solved(seed, measure)
        upper_bounds = spectral_bounds(core_of(problem))
        for rows, cols, value in groupings(problem):
            if (upper_bound := upper_bounds[len(rows), len(cols)]) >= 0:
                assert value <= value_of(problem.measure.traits, upper_bound) + 1e-9


def test_the_enumeration_finds_exactly_the_subsets_inside_the_sphere():
    size, constant = 11, -12.0
    form = np.triu(np.random.default_rng(0).normal(size=(size + 1, size + 1)), 1)
    form += form.T
    signs = 2.0 * (np.arange(1, 2 << size, 2)[:, None] >> np.arange(size + 1) & 1) - 1
    expected = {tuple(s) for s in signs if constant + s @ form @ s >= 0}
    enumeration = enumeration_for(1, size)
    enumeration.factor[0] = form
    enumeration.most_inside[0] = enumeration.most_outside[0] = enumeration.most_members[0] = np.inf
    factorize(enumeration, 0, size, constant)
    found = set()
    while next_subset(enumeration, 0, size, False, 10**9)[0]:
        found.add(tuple(enumeration.sign[0, : size + 1]))
    assert found == expected


@pytest.mark.parametrize("measure", MEASURES)
def test_a_tiny_group_is_not_lost_to_rounding(measure):
    counts = np.array([[3, 1, 0, 0], [1, 5, 2, 0], [0, 2, 7, 1], [0, 0, 1, 2]], dtype=float)
    counts[1:3, 1:3] *= 1e11
    for ordinal in (True, False)[: 1 + (measure in BLOCK_MEASURES)]:
        problem = GroupingProblem(table_of(counts), measure, *[Rules(ordinal=ordinal)] * 2)
        assert_proves(run(problem), run(problem, "exhaustive").value)


def test_exceeds_tells_the_sides_of_the_optimum_apart():
    for measure in MEASURES:
        problem, best = solved(0, measure)
        assert search.exceeds(problem, best - 1e-7, Budget(workers=1), np.inf) is True
        assert search.exceeds(problem, best + 1e-7, Budget(workers=1), np.inf) is False


def test_exceeds_sees_a_tie_that_meets_the_bound():
    """A permutation test asks so. The singular value of a 2x2 table is its only value."""
    for seed in range(20):
        problem = GroupingProblem(noise(rows=2, cols=2, seed=seed))
        assert search.exceeds(problem, optimum(problem) - 1e-9, Budget(workers=1), np.inf) is True


def test_a_table_past_reach_gets_a_solution_and_a_bound():
    result = run(GroupingProblem(noise(rows=60, cols=50)), max_polls=20)
    assert (result.status, result.stopped) == ("feasible", "time")
    assert 0 < result.value < result.exact.bound < 0.2


@pytest.mark.parametrize(("offset", "feasible"), [(0, True), (1e-6, False)])
def test_the_exported_model_reaches_the_optimum_and_no_more(offset, feasible):
    from gapless.exact.cpsat import run_cpsat

    problem = GroupingProblem(noise(rows=4, cols=4))
    outcome = run_cpsat(export(problem, optimum(problem) + offset), Budget(workers=1))
    assert (outcome.finished, outcome.found) == (True, feasible)


@pytest.mark.parametrize("measure", ["tschuprow", "cramer", "gk-tau", "theil-u"])
@pytest.mark.parametrize(("offset", "confirmed"), [(0, True), (-1e-7, False)])
def test_the_exported_model_says_which_outcome_confirms_a_value(measure, offset, confirmed):
    from gapless.exact.cpsat import run_cpsat

    problem = GroupingProblem(noise(rows=4, cols=4), registry.measures[measure])
    model = export(problem, optimum(problem) + offset)
    assert "OPTIMAL with an objective of 0 or less confirms" in model.name
    outcome = run_cpsat(model, Budget(workers=1))
    assert (outcome.finished, outcome.found, outcome.bound <= 0) == (True, True, confirmed)


def test_cpsat_refuses_a_table_too_large_for_its_model():
    with pytest.raises(InputError, match="use --exact search"):
        run(GroupingProblem(noise(rows=20, cols=20)), "cpsat")


@functools.cache
def solved_with_rare_columns(seed, measure):
    """The least share binds the rows alone, and some column is too rare to meet it."""
    plain = random_problem(seed, measure)
    counts = plain.table.counts.copy()
    counts[:, seed % counts.shape[1]] /= 8
    problem = GroupingProblem(
        table_of(counts), measure, *plain.rules, min_share=0.2, share_binds_cols=False
    )
    return problem, optimum(problem)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("exact", "count"), [("search", 24), ("exhaustive", 12), ("cpsat", 3)])
def test_a_least_share_may_bind_the_rows_alone(measure, exact, count):
    for seed in SEEDS[:count]:
        problem, best = solved_with_rare_columns(seed, measure)
        assert_proves(run(problem, exact), best)


@pytest.mark.parametrize("measure", BLOCK_MEASURES)
def test_every_listing_lets_a_least_share_bind_the_rows_alone(measure, listing):
    for seed in SEEDS:
        problem, best = solved_with_rare_columns(seed, measure)
        assert_proves(run(problem), best)
