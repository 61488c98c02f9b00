"""The bounds for Theil's U, each against its definition, and the search that they make up."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from brute_force.grouping import (
    optimum,
    random_counts,
    random_problem,
    set_partitions,
    side_partitions,
    table_of,
    wide_problem,
)

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping import search
from gapless.exact.grouping.information import row_tasks, tasks
from gapless.exact.grouping.information.chord_bound import chord_bound, chords_for
from gapless.exact.grouping.information.columns import columns_of, groups_after
from gapless.exact.grouping.information.rectangles import next_choice, rectangles_for, root
from gapless.exact.grouping.information.x_log_x import x_log_x
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import spectral_bounds
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.search.turn import Turn
from gapless.solving.solve import solve
from gapless.testing import check_solver


def entropy(shares):
    return -sum(share * math.log(share) for share in shares.flat if share > 0)


def information(shares):
    return entropy(shares.sum(0)) + entropy(shares.sum(1)) - entropy(shares)


def merged_columns(shares, groups):
    return np.column_stack([shares[:, group].sum(1) for group in groups])


def full_counts(seed, rows, cols):
    """Of any kind, or as sparse as the chord bound likes, with no empty row or column."""
    random = np.random.default_rng(seed)
    counts = random_counts(random, rows, cols)
    if seed % 3 == 0:
        counts = counts * (random.random(counts.shape) < 0.25)
    each = np.arange(max(rows, cols))
    counts[each % rows, each % cols] += 1
    return counts


def groups_of(numbers):
    return [np.flatnonzero(numbers == number) for number in set(numbers)]


def as_sets(groups):
    return frozenset(map(frozenset, groups))


def shaped(groups, **more):
    return Rules(fewest=groups, most=groups, **more)


@pytest.fixture
def alone(monkeypatch):
    """Neither the local search nor the sweep over shapes helps."""
    monkeypatch.setattr(search, "_climb", lambda *_: iter(()))
    monkeypatch.setattr(tasks, "_sweep_effort", lambda _: None)


@pytest.fixture
def eager_rectangles(monkeypatch):
    monkeypatch.setattr(row_tasks, "PATIENCE", 0)
    monkeypatch.setattr(row_tasks, "allowance", lambda _: 30_000)
    monkeypatch.setattr(row_tasks, "_CLUSTERING_SHARE", 1e-6)


def test_x_log_x_is_as_exact_as_the_rounding_allowance_needs():
    numbers = np.concatenate([np.geomspace(1e-300, 1, 500), np.linspace(0.001, 1.001, 2000)])
    found = np.array([x_log_x(x) for x in numbers])
    assert found == pytest.approx(numbers * np.log(numbers), rel=2e-15, abs=4e-16)
    assert x_log_x(0.0) == 0


@pytest.mark.parametrize("seed", range(30))
def test_the_bound_without_a_search_holds_for_each_column_group(seed):
    counts = full_counts(seed, 5, 7)
    # One rare column far from the margin makes the knapsack nearly exact.
    counts = np.column_stack([counts * 50 + 10_000, np.eye(5)[0] * 20]) if seed % 2 else counts
    shares = counts / counts.sum()
    bound = spectral_bounds(core_of(GroupingProblem(table_of(counts), "theil-u"))).max()
    ratios = []
    for inside in list(itertools.product([0, 1], repeat=counts.shape[1]))[1:-1]:
        cells = shares @ inside
        own = entropy(cells.sum(keepdims=True))
        ratios.append((own - entropy(cells) - cells @ np.log(shares.sum(1))) / own)
    assert bound >= max(ratios)


@pytest.mark.parametrize("seed", range(24))
def test_the_chord_bound_holds_below_every_node(seed):
    # On a heavy diagonal, the best partitions fill every group that is still empty.
    counts = full_counts(seed, 6, 6) + 10_000 * np.eye(6) * (seed % 6 == 4)
    core = core_of(GroupingProblem(table_of(counts), "theil-u"))
    columns, rate, most = columns_of(core), [0, 0.2, 0.6, 0.95][seed % 4], 2 + seed % 5
    shares, best = core.p[:, columns.order], {}
    for groups in set_partitions(list(range(6))):
        if len(groups) <= most:
            merged, groups = merged_columns(shares, groups), sorted(groups)
            score = information(merged) - rate * entropy(merged.sum(0))
            path = [next(n for n, group in enumerate(groups) if j in group) for j in range(6)]
            for prefix in (tuple(path[:placed]) for placed in range(1, 7)):
                best[prefix] = max(score, best.get(prefix, score))
    for prefix, score in best.items():
        state, placed = groups_after(columns, 0, np.array(prefix)), len(prefix)
        state.opened[placed] = max(prefix) + 1
        for depth, group in enumerate(prefix):
            state.lines[depth + 1] = state.lines[state.slot[group]] + columns.lines[depth]
            state.slot[group] = depth + 1
        bound = chord_bound(columns, state, chords_for(columns, 0, most), placed, rate, -np.inf)
        assert bound >= score - columns.rounding
        if placed == 6 and max(prefix) + 1 == most:
            assert bound == pytest.approx(score, abs=1e-12)


@pytest.mark.usefixtures("alone")
@pytest.mark.parametrize("seed", range(12))
def test_each_doll_is_the_best_score_of_its_suffix(seed, monkeypatch):
    rules, rate = Rules(most=3, ordinal=seed % 4 == 1), [0.02, 0.15, 0.4][seed % 3]
    problem = GroupingProblem(table_of(full_counts(seed, 5, 7)), "theil-u", shaped(2), rules)
    core, dolls, learn = core_of(problem), {}, Turn.learn
    monkeypatch.setattr(Turn, "learn", lambda *a: (dolls.update([a[1:]]), learn(*a)))
    monkeypatch.setattr(tasks, "_DOLLS_HEAD_START", 1e12)
    monkeypatch.setattr(row_tasks.Unfinished, "expand", lambda *_: ())
    search.search(problem, Incumbent(problem, cutoff=rate), Budget(workers=1, effort=300))
    assert len(dolls) == 6 or TwoWay(problem, 0).highest < rate
    for doll, found in dolls.items():
        suffix, scores = core.p[:, columns_of(core).order[-doll.size :]], []
        for groups in side_partitions(suffix.sum(0), replace(rules, fewest=1), 0, ranked=False):
            merged, mass = merged_columns(suffix, groups), suffix.sum()
            gain = entropy(merged.sum(0)) - entropy(merged) - merged.sum(1) @ np.log(core.rows.mass)
            scores.append(gain - rate * mass * entropy(merged.sum(0) / mass))
        assert found == pytest.approx(max(scores), abs=1e-9)


@pytest.mark.usefixtures("alone")
@pytest.mark.parametrize("seed", range(36))
def test_the_listing_holds_each_partition_above_the_cutoff_once(seed, monkeypatch):
    counts = full_counts(seed, 4, 7)
    rules = [
        shaped(4),
        shaped(3),
        Rules(),
        Rules(fewest=3, most=5, apart=[[0, 1], [2, 6]]),
        Rules(fewest=3, ordinal=True, floating=[1, 5]),
    ][seed % 5]
    # A least share that some groups meet exactly.
    share = np.sort(counts.sum(0))[:2].sum() / counts.sum() * (seed % 4 == 0)
    if seed % 7 < 3:
        monkeypatch.setattr(tasks.DollSearch, "expand", lambda *_: ())
    problem = GroupingProblem(table_of(counts), "theil-u", shaped(2), rules, min_share=share)
    values = {}
    for groups in side_partitions(counts.sum(0), rules, share, ranked=False):
        merged = merged_columns(counts / counts.sum(), groups)
        values[as_sets(groups)] = information(merged) / entropy(merged.sum(0))
    # Just below some value, so that a bound which is a little too low loses that partition.
    cutoff = max(sorted(values.values())[-[1, 5, 40][seed % 3] :][:1], default=1) - 1e-8
    listed = Counter()

    def note(node, table, _):
        listed.update(as_sets(groups_of(cols)) for cols in node.batch[:, table.core.cols.atom_of])
        return ()

    monkeypatch.setattr(row_tasks.Unfinished, "expand", note)
    monkeypatch.setattr(tasks, "BATCH", 3)
    for effort in (None, 1000) if not core_of(problem).contradictory else ():
        listed.clear()
        search.search(problem, Incumbent(problem, cutoff=cutoff), Budget(workers=1, effort=effort))
        assert listed == {groups: 1 for groups, value in values.items() if value > cutoff}


@pytest.mark.parametrize("seed", range(40))
def test_rectangles_find_the_best_rows_and_rule_out_more(seed):
    groups, width = 2 + seed % 3, 2 + seed // 3 % 3
    shares = (counts := full_counts(seed, 7, width)) / counts.sum()
    best = max(
        information(merged_columns(shares.T, rows))
        for rows in set_partitions(list(range(7)))
        if len(rows) == groups
    )
    cells = np.ascontiguousarray(shares.T)
    rectangles = rectangles_for(cells, root(cells, groups))
    assert next_choice(rectangles, 1, best - 1e-11, 1e-13, 10**12)[1]
    rows = [np.flatnonzero(rectangles.choice == group) for group in range(groups)]
    assert information(merged_columns(cells, rows)) == pytest.approx(best, abs=2e-11)
    rectangles = rectangles_for(cells, root(cells, groups))
    assert next_choice(rectangles, 1, best + 1e-11, 1e-13, 10**12)[:2] == (0, False)


@pytest.mark.usefixtures("alone", "eager_rectangles")
@pytest.mark.parametrize("seed", range(140))
def test_the_search_finds_the_optimum_under_any_rules(seed):
    is_wide, name = seed % 3 == 2, "theil-u" if seed < 90 else "mutual-information"
    problem = wide_problem(seed, name, 1e17) if is_wide else random_problem(seed, name)
    result = solve(problem, Budget(workers=1, effort=[100, None][seed % 2]), "none", "search")
    assert result.status in ("optimal", "infeasible")
    assert result.value == pytest.approx(optimum(problem, exact=is_wide), abs=1e-9)


@pytest.mark.usefixtures("alone", "eager_rectangles")
@pytest.mark.parametrize(("seed", "share"), list(itertools.product(range(4), [0, 0.2])))
@pytest.mark.parametrize("name", ["theil-u", "mutual-information"])
def test_rectangles_race_the_clustering_whether_or_not_a_share_binds(
    seed, share, name, monkeypatch
):
    rules, calls = (shaped(3), shaped(3)), []
    counts = np.random.default_rng(seed).integers(0, 9, (7, 4)) ** 2
    # Mutual information lists the shorter side, whichever that is.
    counts = counts.T if name != "theil-u" and seed > 1 else counts
    problem = GroupingProblem(table_of(counts), name, *rules, min_share=share)
    monkeypatch.setattr(row_tasks, "next_choice", lambda *a: calls.append(0) or next_choice(*a))
    result = solve(problem, Budget(workers=1 + seed % 2, effort=200), "none", "search")
    assert result.value == pytest.approx(optimum(problem), abs=1e-9)
    assert calls or result.status == "infeasible"


@pytest.mark.usefixtures("alone", "eager_rectangles")
def test_it_keeps_the_contract_when_stopped_resumed_and_shared_out(scheduler):
    problem = GroupingProblem(table_of(full_counts(1, 6, 6)), "theil-u", shaped(3), shaped(3))
    check_solver(problem, "exact", "search", optimum(problem), (3, 10, 40), scheduler)


@pytest.mark.parametrize("head_start", [1, 3000])
@pytest.mark.parametrize("seed", range(6))
def test_either_side_of_the_race_with_the_sweep_may_go_first(seed, head_start, monkeypatch):
    monkeypatch.setattr(search, "_climb", lambda *_: iter(()))
    monkeypatch.setattr(tasks, "HEAD_START", head_start)
    monkeypatch.setattr(tasks, "_DOLLS_HEAD_START", 0)
    rules = shaped(3), shaped(3, ordinal=seed % 3 == 0)
    problem = GroupingProblem(table_of(full_counts(seed, 5, 5)), "theil-u", *rules)
    result = solve(problem, Budget(workers=1 + seed % 2, effort=500), "none", "search")
    assert result.status == "optimal"
    assert result.value == pytest.approx(optimum(problem), abs=1e-9)
