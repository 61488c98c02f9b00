"""The two models of the decomposed `cpsat`, each against brute force."""

import numpy as np
import pytest
from brute_force.grouping import BLOCK_MEASURES, random_counts, table_of

import gapless
from gapless.core.budget import Budget
from gapless.exact.grouping.benders import decomposition
from gapless.exact.grouping.benders.gains import most_gains
from gapless.exact.grouping.benders.set_partitioning import SetPartitioning
from gapless.exact.grouping.cpsat import cpsat
from gapless.exact.grouping.families import Subsets
from gapless.exact.grouping.partitions import partitions_of
from gapless.heuristics.grouping.shared.objective import row_gains
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.solving.solve import solve

ATOMS = 7


def random_core(seed, measure="tschuprow", ordinal=False):
    counts = random_counts(np.random.default_rng(seed), ATOMS, 3) + 0.1
    return core_of(GroupingProblem(table_of(counts), measure, Rules(ordinal=ordinal)))


def partitions_as_sets(count, ordinals=0):
    groups = np.array(list(partitions_of(ATOMS, ordinals, count, ATOMS)))
    return np.sort((groups[:, None] == np.arange(count)[:, None]) @ (1 << np.arange(ATOMS)))


@pytest.mark.parametrize("seed", range(8))
def test_set_partitioning_lists_all_above_a_cutoff_and_finds_the_heaviest(seed):
    random, count = np.random.default_rng(seed), 2 + seed % 4
    family = Subsets(random_core(seed).rows)
    weights = random.normal(size=2**ATOMS).round(1 + seed % 2 * 9) * 10.0 ** (6 * seed - 20)
    weights[(random.random(2**ATOMS) < 0.2) | (family.mass == 0)] = -np.inf
    every = partitions_as_sets(count)
    totals = weights[every].sum(1)
    model = SetPartitioning(family, family.sums(np.eye(ATOMS)) > 0, weights, count, Budget())
    model.relax(enough=-np.inf)
    assert model.bound >= totals.max()
    tenth = np.sort(totals)[-10]
    cutoff = tenth - 1e-9 * abs(totals.max())
    assert sorted(map(list, model.above(cutoff))) == sorted(map(list, every[totals > cutoff]))
    heaviest = model.heaviest(cutoff, [])
    second = model.heaviest(cutoff, [heaviest])
    assert weights[[heaviest, second]].sum(1) == pytest.approx(np.sort(totals)[:-3:-1], abs=0)


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize("measure", BLOCK_MEASURES)
def test_a_score_is_the_best_that_any_row_groups_give(measure, ordinal):
    core = random_core(0, measure, ordinal)
    rows, cols = Subsets(core.rows), Subsets(core.cols)
    cells = cols.sums(core.p.T)
    scores = most_gains(core, cells, cols.mass, Budget())
    for column in range(1, len(cells) - 1):
        own = rows.sums(cells[column][:, None])
        gains = row_gains(core.traits, False, own, rows.mass, cols.mass[[column]])
        for count in (2, 3, 5):
            best = gains[partitions_as_sets(count, ATOMS * ordinal)].sum(1).max()
            assert scores[count, column] == pytest.approx(best, rel=1e-12)


@pytest.mark.parametrize("measure", BLOCK_MEASURES)
@pytest.mark.parametrize("options", [{}, {"shape": "3x4"}, {"shape": "4x3", "min_share": 0.12}])
def test_bands_lose_no_partition(measure, options, monkeypatch):
    monkeypatch.setattr(decomposition, "_FIRST_SETS", 2)
    for seed in range(3):
        table = f"noise:rows=6,cols=6,seed={seed}"
        expected = gapless.group(table, measure=measure, exact="exhaustive", **options)
        with Budget() as budget:
            result = solve(expected.instance, budget, "none", "cpsat")
        assert (result.status, result.value) == (expected.status, pytest.approx(expected.value))
        if expected.value is not None:
            # Nothing but the optimum beats this cutoff, so no rule may be tight by even a little.
            best = gapless.Incumbent(expected.instance, cutoff=expected.value - 1e-7)
            cpsat(expected.instance, best, Budget())
            assert best.value == pytest.approx(expected.value, abs=1e-9)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("mobility_erikson_ew", {}),
        ("noise:rows=11,cols=11", {}),
        ("adult_country_income", {}),
        ("adult_country_income", {"shape": "5x2"}),
        ("noise:rows=2,cols=30", {"shape": "2x3"}),
        ("noise:rows=25,cols=5", {"measure": "theil-u"}),
        ("noise:rows=25,cols=5", {"shape": "3x2", "measure": "gk-tau"}),
    ],
)
def test_larger_tables_agree_with_the_search(table, options):
    result = gapless.group(table, exact="cpsat", heuristic="none", **options)
    assert result.status == "optimal"
    assert result.value == pytest.approx(gapless.group(table, **options).value, abs=1e-9)
