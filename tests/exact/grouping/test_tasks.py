"""The two-way search in short turns: every kind of task is split, stopped and resumed."""

from collections import Counter

import numpy as np
import pytest
from brute_force.grouping import groupings, optimum, random_problem, table_of

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping import search
from gapless.exact.grouping.by_blocks import ordinal_sides
from gapless.exact.grouping.by_blocks.own_measure import SumCutoff
from gapless.exact.grouping.by_shape import completion, group_scores, peeling, plans, subset_dp
from gapless.exact.grouping.two_way import TwoWay
from gapless.instances.generators.grouping import noise
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.search.turn import Turn
from gapless.solving.solve import solve
from gapless.testing import check_solver


def shaped(groups, **more):
    return Rules(fewest=groups, most=groups, **more)


@pytest.fixture
def unaided(monkeypatch):
    """Small tables take the paths of large ones, with no help from the local search."""
    monkeypatch.setattr(search, "_climb", lambda *_: iter(()))
    monkeypatch.setattr(group_scores, "_FEW_ROWS", 0)
    monkeypatch.setattr(plans, "_FEW_PARTITIONS", 0.5)


# For each way of listing: the table's size, the rules of its rows and columns, and the settings.
PEELING = [(plans, "FEW_COLUMNS", 0), (plans, "table_effort", lambda *_: 1e18)]
PRICED = [*PEELING, (peeling, "PRICED_ATOMS", range(99))]
WAYS = {
    "multipliers": ((4, 7), shaped(3), shaped(4), [*PRICED, (peeling, "TRIAL_EFFORT", 0)]),
    "trial": ((4, 6), shaped(3), shaped(3), PRICED),
    "peeling": ((4, 7), shaped(3), shaped(4), PEELING),
    "subsets": ((4, 7), shaped(3), shaped(4), []),
    "cuts": (
        (5, 8),
        shaped(3),
        shaped(
            4,
            ordinal=True,
        ),
        [(subset_dp, "BATCH", 3)],
    ),
    "floating": ((5, 6), shaped(3), shaped(3, ordinal=True, floating=[2, 4]), []),
    "k-means": ((7, 4), shaped(4), shaped(3), []),
    "lagrangian": (
        (7, 4),
        shaped(3),
        shaped(3),
        [(completion.Completion, "_patience", lambda _: 1)],
    ),
}


def posed(way, monkeypatch):
    (height, width), rows, cols, settings = WAYS[way]
    for setting in settings:
        monkeypatch.setattr(*setting)
    return GroupingProblem(
        table_of(noise(rows=height, cols=width, seed=1).counts), "tschuprow", rows, cols
    )


def offered_above_a_cutoff(problem, monkeypatch):
    """150 groupings beat it. None is kept, so it stays, and a lost or a repeated branch shows."""
    cutoff = np.sort([value for *_, value in groupings(problem)])[-151:-149].mean()
    offered = Counter()

    def note(_, solution, turn):
        offered[tuple(map(tuple, problem.numbered(solution)))] += 1

    monkeypatch.setattr(TwoWay, "offer", note)
    for effort in (300, 30_000):
        offered.clear()
        search.search(problem, Incumbent(problem, cutoff=cutoff), Budget(workers=1, effort=effort))
        yield offered


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("way", WAYS)
def test_the_tasks_hold_each_grouping_above_the_cutoff_once(way, monkeypatch):
    problem = posed(way, monkeypatch)
    monkeypatch.setattr(plans, "_preference", lambda _, shapes: (True, shapes.flipped, 0))
    monkeypatch.setattr(plans, "_handicapped", lambda rival: rival._replace(delay=1e18))
    for offered in offered_above_a_cutoff(problem, monkeypatch):
        assert len(offered) == 150
        # A floating atom may have any host in its group.
        assert max(offered.values()) == 1 or way == "floating"


@pytest.mark.usefixtures("unaided")
def test_the_shapes_that_a_losing_plan_took_along_are_still_searched(monkeypatch):
    monkeypatch.setattr(plans, "_handicapped", lambda rival: rival._replace(share=1e9))
    problem = GroupingProblem(noise(rows=5, cols=5), "tschuprow", Rules(fewest=3), Rules(fewest=3))
    for offered in offered_above_a_cutoff(problem, monkeypatch):
        assert len(offered) == 150


def test_the_tasks_of_two_ordinal_sides_hold_each_branch_once(monkeypatch):
    """Where nothing is pruned, each cut of the columns costs the same, however it is split."""
    rules = shaped(2, ordinal=True), shaped(4, ordinal=True)
    problem, efforts = GroupingProblem(noise(rows=9, cols=9), "gamma", *rules), []
    branch = ordinal_sides._branch

    def unpruned(grid, *others):
        ahead = grid.ahead.copy()
        ahead[:, :-1] = 9
        efforts.append(branch(grid._replace(ahead=ahead), *others))
        return efforts[-1]

    def total(effort):
        efforts.clear()
        search.search(problem, Incumbent(problem, cutoff=0.9), Budget(workers=1, effort=effort))
        return sum(efforts), len(efforts)

    monkeypatch.setattr(ordinal_sides, "_branch", unpruned)
    (whole, calls), (split, more_calls) = total(None), total(300)
    assert (split, calls) == (whole, 2)
    assert more_calls > 20


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("way", WAYS)
def test_each_listing_keeps_the_contract(way, monkeypatch):
    problem = posed(way, monkeypatch)
    check_solver(problem, "exact", "search", optimum(problem))


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize(("measure", "floating"), [("tschuprow", []), ("tau-b", [1])])
def test_two_ordinal_sides_keep_the_contract(measure, floating):
    rules = Rules(ordinal=True, floating=floating), Rules(ordinal=True, fewest=3)
    problem = GroupingProblem(table_of(noise(rows=5, cols=6, seed=2).counts), measure, *rules)
    check_solver(problem, "exact", "search", optimum(problem))


def test_a_sum_over_blocks_keeps_the_contract(scheduler):
    wavy = Measure("wavy", block=lambda p, row, col: np.sin(40 * p + 9 * row) * col)
    problem = GroupingProblem(noise(rows=4, cols=5), wavy)
    best = solve(problem, Budget(workers=1), "none", "exhaustive").value
    check_solver(problem, "exact", "search", best, (10, 40), scheduler)


def test_a_cluster_keeps_the_contract(scheduler):
    problem = GroupingProblem(noise(rows=5, cols=7), "tschuprow", shaped(3), shaped(4))
    check_solver(problem, "exact", "search", optimum(problem), (10,), scheduler)


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("workers", [1, 2, 3])
@pytest.mark.parametrize("measure", ["tschuprow", "cramer", "theil-u", "tau-b"])
def test_races_and_tightening_keep_the_optimum(measure, workers, monkeypatch):
    monkeypatch.setattr(plans, "FEW_COLUMNS", 0)
    monkeypatch.setattr(plans, "HEAD_START", 0)
    monkeypatch.setattr(plans, "_HANDICAP", 0.5)
    monkeypatch.setattr(search, "_TIGHTENING_DELAY", 0)
    monkeypatch.setattr(search, "_TIGHTENING_SHARE", 2)
    for seed in range(6):
        problem = random_problem(seed, measure)
        result = solve(problem, Budget(workers=workers, effort=2000), "none", "search")
        assert result.status in ("optimal", "infeasible")
        assert result.value == pytest.approx(optimum(problem), abs=1e-9)


def test_a_long_run_tightens_its_bound(monkeypatch):
    monkeypatch.setattr(search, "_TIGHTENING_DELAY", 0)
    problem = GroupingProblem(noise(rows=30, cols=30), "tschuprow", shaped(2), shaped(2))
    result = solve(problem, Budget(workers=1, effort=10**5, max_polls=1500), "none", "search")
    bounds = [bound for *_, bound in result.exact.trace]
    assert result.value < bounds[-1] < bounds[0] * 0.99


def test_the_tasks_of_a_sum_over_blocks_reach_each_partition_of_the_columns(monkeypatch):
    offered = Counter()
    monkeypatch.setattr(SumCutoff, "raise_to", lambda *_: None)
    monkeypatch.setattr(Turn, "offer", lambda _, found: offered.update([tuple(found.cols)]))
    problem = GroupingProblem(noise(rows=6, cols=5), Measure("flat", block=lambda p, *_: p))
    search.search(problem, Incumbent(problem), Budget(workers=1, effort=1000))
    assert list(offered.values()) == [1] * 51  # Bell's number for 5, less the single group
