"""What is proven without a search, and what a stop must keep."""

import numpy as np
import pandas as pd
import pytest
from brute_force.grouping import groupings, random_counts, random_rules, table_of

import gapless
from gapless.commands.group_frontier import solve_shapes
from gapless.core.budget import Budget
from gapless.exact.grouping import dinkelbach
from gapless.heuristics.grouping.shared.margins import largest_shape
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import most_phi2
from gapless.instances.generators.grouping import noise
from gapless.problems.grouping.measures import standardized_residuals
from gapless.problems.grouping.problem import GroupingProblem
from gapless.solving.solve import solve


def one_heavy_row():
    counts = np.random.default_rng(0).integers(5, 30, (42, 12)).astype(float)
    counts[20] *= 9 * counts.sum() / counts[20].sum()
    return counts


@pytest.mark.parametrize("exact", ["search", "exhaustive", "cpsat"])
@pytest.mark.parametrize("ordinal", ["none", "rows", "both"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_share_that_the_margins_cannot_meet_needs_no_search(exact, ordinal, step):
    counts = one_heavy_row().T if step < 0 else one_heavy_row()
    options = {"shape": "4x4", "min_share": 0.05, "ordinal": ordinal, "time_limit": 0}
    result = gapless.group(counts, exact=exact, **options)
    assert (result.status, result.stopped) == ("infeasible", None)


def test_a_least_cell_that_a_rare_class_cannot_meet_needs_no_search():
    counts = np.column_stack([np.arange(60) + 100, np.zeros(60)])
    counts[:5, 1] = 40, 1, 1, 1, 1
    assert gapless.group(counts, shape="3x2", min_cell=3, time_limit=0).status == "infeasible"
    assert gapless.group(counts, shape="2x2", min_cell=3).status == "optimal"


def test_the_frontier_tells_which_shapes_the_margins_rule_out():
    result = gapless.group(one_heavy_row(), min_share=0.05, frontier=True, time_limit=0)
    ruled_out = {part.details["shape"][0] for part in result.parts if part.status == "infeasible"}
    assert ruled_out == {3, 4, 5}


def test_crossed_predictors_count_their_groups_too():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(12, size=(2000, 3)), columns=["a", "b", "y"])
    frame.loc[:1799, ["a", "b"]] = 0
    options = {"rows": ["a", "b"], "cols": "y", "min_share": 0.05, "time_limit": 0}
    assert gapless.group(frame, shape="4x4", **options).status == "infeasible"
    assert gapless.group(frame, shape="2x2", **options).status != "infeasible"


@pytest.mark.parametrize("seed", range(40))
def test_no_feasible_grouping_is_larger_than_the_margins_allow(seed):
    random = np.random.default_rng(seed)
    counts = random_counts(random, 6, 3)
    rules = [random_rules(random, size, bool(seed % 2)) for size in counts.shape]
    # Limits that some group meets exactly.
    limits = [{"min_share": counts[0].sum() / counts.sum()}, {"min_cell": counts[0, 0]}]
    problem = GroupingProblem(table_of(counts), "cramer", *rules, **limits[seed // 2 % 2])
    most_rows, most_cols = largest_shape(core_of(problem))
    for rows, cols, _ in groupings(problem):
        assert len(rows) <= most_rows
        assert len(cols) <= most_cols


@pytest.mark.parametrize(("exact", "size"), [("search", 60), ("exhaustive", 60), ("cpsat", 6)])
def test_no_time_at_all_leaves_the_spectral_bound(exact, size):
    result = gapless.group(noise(rows=size, cols=size).counts, exact=exact, time_limit=0)
    assert (result.stopped, result.exact.proof) == ("time", "the singular values")
    assert result.exact.bound < 0.5


def test_a_table_too_large_for_its_spectrum_keeps_a_rough_bound(monkeypatch):
    monkeypatch.setattr(dinkelbach, "SLOW_SPECTRUM_CELLS", 0)
    counts = noise(rows=7, cols=7).counts
    stopped = gapless.group(counts, time_limit=0)
    assert stopped.exact.proof == "the phi2 of the whole table"
    assert gapless.group(counts).value <= stopped.exact.bound < 0.5


def test_a_second_try_at_a_shape_loses_nothing_of_the_first():
    problem = GroupingProblem(noise(rows=5, cols=5))
    optimal = solve(problem.with_shape(2, 2), Budget(workers=1))
    tries = []

    def try_shape(shaped, budget):
        """Only the first try has a solution, and only the second a tight bound."""
        if shaped.rows.most > 2:
            return solve(shaped, budget)
        tries.append(shaped)

        def stopped(_, best, budget):
            best.prove(optimal.value, "a bound") if tries[1:] else best.offer(optimal.best)
            budget.stop("time")

        return solve(shaped, budget, "none", stopped)

    first, *_ = solve_shapes(problem, [(2, 2), (3, 2), (3, 3)], try_shape, Budget(1e6, workers=1))
    assert len(tries) == 2
    assert (first.status, first.value, first.stopped) == ("optimal", optimal.value, None)


@pytest.mark.parametrize("width", [2, 3, 6])
def test_the_rough_bound_is_no_tighter_than_the_spectral_one(width):
    """With two columns all of phi2 is on the first singular value, so the two must agree."""
    counts = np.random.default_rng(width).integers(1, 50, (7, width))
    residuals = standardized_residuals(counts / counts.sum())
    rough, spectral = most_phi2(residuals, rough=True), most_phi2(residuals)
    assert (rough >= spectral - 1e-12).all()
    assert rough[0] == pytest.approx(spectral[-1])
