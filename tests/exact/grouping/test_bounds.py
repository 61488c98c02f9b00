"""The bounds for a fixed shape under phi2, each against all groupings of nine rows."""

import functools

import numpy as np
import pytest
from brute_force.grouping import set_partitions, table_of
from scipy.optimize import linprog

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping import search
from gapless.exact.grouping.by_shape import (
    bounded_k_means,
    completion,
    group_scores,
    lagrangian_tasks,
    peeling,
    plans,
)
from gapless.exact.grouping.by_shape.lagrangian import (
    SAVING,
    best_saving,
    cover,
    first_open,
    relaxation_for,
)
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.instances.generators.grouping import noise
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.solving.solve import solve

ROWS = 9
SEEDS = range(18)


@functools.cache
def all_groupings(groups):
    """Indexed by grouping, group and row."""
    chosen = [each for each in set_partitions(list(range(ROWS))) if len(each) == groups]
    return np.array([[np.isin(range(ROWS), group) for group in each] for each in chosen], float)


def drawn(seed, cols):
    """Shares with uneven rows, a number of groups, and a least share that they can meet."""
    random = np.random.default_rng(seed)
    p = np.exp(random.normal(0, 0.6, (ROWS, cols))) * random.uniform(0.05, 1, (ROWS, 1))
    groups = 2 + seed % 3
    return p / p.sum(), groups, (0.0, 0.4 / groups, 0.75 / groups)[seed // 3 % 3]


def gains(p, groups, least):
    """Each feasible grouping's phi2, by column."""
    merged = all_groupings(groups) @ p
    merged = merged[merged.sum(2).min(1) >= least]
    expected = merged.sum(2, keepdims=True) * p.sum(0)
    return ((merged - expected) ** 2 / expected).sum(1)


def shaped(groups):
    return Rules(fewest=groups, most=groups)


def relaxed_rows(p, groups, least):
    expected = np.outer(p.sum(1), p.sum(0))
    residuals = (p - expected) / np.sqrt(expected)
    points, ceilings = lagrangian_tasks.principal_points(residuals[None], p.sum(1), groups)
    relaxed = relaxation_for(points.shape[1], p.sum(1), least, groups, Budget().flag)
    return relaxed, points, ceilings[0]


@pytest.mark.parametrize("seed", range(45))
def test_a_score_is_the_best_gain_of_its_column_or_under_a_least_share_more(seed, monkeypatch):
    monkeypatch.setattr(group_scores, "_FEW_ROWS", 0)
    p, groups, least = drawn(seed, 4)
    core = core_of(GroupingProblem(table_of(p), min_share=least))
    shapes = group_scores.Shapes(4, groups, groups, flipped=False)
    scorer, scores = group_scores.scorer_for(core, shapes, 0.0, Budget().flag), np.zeros(4)
    group_scores.score_groups(core, scorer, p.T.copy(), p.sum(0), 1 - p.sum(0), scores)
    best = gains(p, groups, least).max(0)
    assert (scores >= best - 1e-12).all()
    assert least or scores == pytest.approx(best)


@pytest.mark.parametrize("cols", [3, 4, 8])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_lagrangian_bound_leaves_the_best_grouping_open(seed, cols):
    p, groups, least = drawn(seed, cols)
    relaxed, points, ceiling = relaxed_rows(p, groups, least)
    cost = ceiling - gains(p, groups, least).sum(1).max()
    # The second ascent starts where the first one ended.
    costs = np.array([cost / 3, cost * (1 + 1e-9)])
    done, gap, *_ = first_open(relaxed, np.vstack([points, points]), costs, 10**12)
    assert gap > 0
    assert done == 1 or cols == 8


@pytest.mark.parametrize("seed", SEEDS)
def test_the_best_saving_is_that_of_the_linear_program(seed):
    random = np.random.default_rng(seed)
    worth, mass = random.integers(-4, 2, ROWS).astype(float), random.dirichlet(np.ones(ROWS))
    least = random.uniform(0, 0.9)
    best = -linprog(-worth * mass, [-mass], [-least], bounds=(0, 1)).fun
    assert best_saving(worth, mass, least, -np.inf)[0] == pytest.approx(best)
    # The lists of boxes rely on the lift, even if the knapsack has stopped early.
    for enough in (-np.inf, best + 0.2):
        saving, lift, _ = best_saving(worth, mass, least, enough)
        assert saving == pytest.approx(mass @ np.maximum(worth + lift, 0) - lift * least)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_boxes_bound_what_any_group_saves(seed):
    p, groups, least = drawn(seed, 4)
    relaxed, points, ceiling = relaxed_rows(p, groups, least)
    relaxed.points[:] = points[0]
    relaxed.multipliers[:] = np.random.default_rng(seed).uniform(0, ceiling, ROWS)
    masses = (np.arange(1, 1 << ROWS)[:, None] >> np.arange(ROWS) & 1) * relaxed.mass
    masses = masses[masses.sum(1) >= least]
    costs = masses @ (points[0] ** 2).sum(0) - ((masses @ points[0].T) ** 2).sum(1) / masses.sum(1)
    best = (masses @ relaxed.multipliers - costs).max()
    boxes = np.empty((10_000, relaxed.pool.shape[1]))
    for error in (ceiling, ceiling / 30, ceiling / 1000):
        count, _ = cover(relaxed, best - 1e-12, error, 0.0, boxes)
        assert boxes[:count, SAVING].max() >= best - 1e-12


def count_offered(problem, cutoff, monkeypatch, effort=None):
    """How many groupings the search finds above a cutoff that never rises."""
    offered = set()
    monkeypatch.setattr(search, "_climb", lambda *_: iter(()))
    monkeypatch.setattr(
        TwoWay, "offer", lambda _, found, turn: offered.add(str(problem.numbered(found)))
    )
    search.search(problem, Incumbent(problem, cutoff=cutoff), Budget(workers=1, effort=effort))
    return len(offered)


@pytest.mark.parametrize(("cols", "lists_kept"), [(3, 12), (4, 12), (4, 2), (7, 12)])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_bounded_clustering_finds_all_above_the_cutoff(seed, cols, lists_kept, monkeypatch):
    monkeypatch.setattr(completion.Completion, "_patience", lambda _: 1)
    monkeypatch.setattr(plans, "_preference", lambda _, shapes: (shapes.flipped, 0, 0))
    monkeypatch.setattr(bounded_k_means, "_LISTS_KEPT", lists_kept)
    p, groups, least = drawn(seed, cols)
    problem = GroupingProblem(
        table_of(p),
        "tschuprow",
        shaped(groups),
        shaped(cols),
        min_share=least,
        share_binds_cols=False,
    )
    values = np.sort(gains(p, groups, least).sum(1) / np.sqrt((groups - 1) * (cols - 1))) ** 0.5
    for count, effort in ((1, None), (min(len(values), 12), 2000)):
        assert count_offered(problem, values[-count] - 1e-8, monkeypatch, effort) == count


@pytest.mark.parametrize("tiny", [1e-13, 1e-16, 1e-18, 2e-20])
@pytest.mark.parametrize("seed", range(6))
def test_tiny_distant_rows_do_not_swamp_the_others(seed, tiny, monkeypatch):
    """A row that has a column to itself lies 1 / sqrt(its share) away from the rest."""
    monkeypatch.setattr(completion.Completion, "_patience", lambda _: 1)
    monkeypatch.setattr(plans, "_preference", lambda _, shapes: (shapes.flipped, 0, 0))
    p, blocks = drawn(seed, 5)[0], 1 + seed % 2
    p[:blocks], p[:, :blocks] = 0, 0
    p[range(blocks), range(blocks)] = tiny
    p /= p.sum()
    problem = GroupingProblem(table_of(p), "tschuprow", shaped(4), shaped(5))
    values = np.sort(gains(p, 4, 0).sum(1) / np.sqrt(3 * 4)) ** 0.5
    assert count_offered(problem, values[-3] - 1e-9, monkeypatch) == 3


@pytest.mark.parametrize("seed", SEEDS)
def test_any_multipliers_leave_all_above_the_cutoff(seed, monkeypatch):
    """The rows are unmerged, so that the scores and the inequalities are tight."""
    p, _, least = drawn(seed, 5)
    groups = 3 + seed % 2
    problem = GroupingProblem(
        table_of(p.T), "tschuprow", shaped(5), shaped(groups), min_share=least / 4
    )
    values = np.sort(gains(p, groups, least / 4).sum(1) / np.sqrt(4 * (groups - 1))) ** 0.5
    monkeypatch.setattr(plans, "FEW_COLUMNS", 0)
    monkeypatch.setattr(plans, "table_effort", lambda *_: 1e18)
    monkeypatch.setattr(plans, "_preference", lambda _, shapes: (True, shapes.flipped, 0))
    monkeypatch.setattr(plans, "_handicapped", lambda rival: rival._replace(delay=1e18))
    monkeypatch.setattr(peeling, "PRICED_ATOMS", range(99))
    monkeypatch.setattr(peeling, "TRIAL_EFFORT", 0)
    if seed % 4 > 1:
        wild = np.random.default_rng(seed).normal(0, values[-1] ** 2, ROWS)
        monkeypatch.setattr(peeling, "multipliers_for", lambda *_: (wild, 0))
    assert count_offered(problem, values[-20] - 1e-8, monkeypatch) == 20


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("least_cell", [700, 3000])
def test_multipliers_pass_over_sets_that_no_row_groups_fit(least_cell):
    rows = Rules(ordinal=True, fewest=3, most=3, apart=[["r1", "r2"]])
    core = core_of(GroupingProblem(noise(rows=12, cols=14), "tschuprow", rows, min_cell=least_cell))
    shapes = group_scores.Shapes(3, 3, 3, flipped=False)
    scorer = group_scores.scorer_for(core, shapes, 0.002, Budget().flag)
    residuals = core.p - np.outer(core.rows.mass, core.cols.mass)
    gram = residuals.T @ (residuals / core.rows.mass[:, None])
    assert np.isfinite(peeling.multipliers_for(core, scorer, gram, 3)[0]).all()


def test_multipliers_prove_noise_of_22_by_22_in_few_steps():
    problem = GroupingProblem(noise(rows=22, cols=22, seed=102))
    assert solve(problem, Budget(workers=1, max_polls=3000)).status == "optimal"


def test_the_bounds_prove_a_long_ordered_side_under_a_least_share():
    rows, cols = np.linspace(-2, 2, 50)[:, None], np.linspace(-2, 2, 7)
    p = np.exp(rows * cols - 0.7 * (rows**2 + cols**2))
    counts = np.random.default_rng(0).poisson(20_000 * p / p.sum()).astype(float)
    problem = GroupingProblem(table_of(counts), "tschuprow", shaped(4), shaped(4), min_share=0.1)
    assert solve(problem, Budget(workers=1, max_polls=3000)).status == "optimal"
