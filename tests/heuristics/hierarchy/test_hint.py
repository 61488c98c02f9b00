from itertools import islice, product

import numpy as np
import pytest
from brute_force.hierarchy import random_table, records

from gapless.core.budget import Budget
from gapless.exact.coloring.auto import exact_colors
from gapless.heuristics.hierarchy import partitions, row_hashes
from gapless.heuristics.hierarchy.hint import hint
from gapless.heuristics.hierarchy.partitions import Selector, Settings
from gapless.heuristics.hierarchy.rebuilding import rebuilt
from gapless.heuristics.hierarchy.tuning import tuned_hint
from gapless.instances.generators.hierarchy import planted_hierarchy, planted_truth
from gapless.problems.hierarchy.problem import Decomposition


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        (Settings(), {}),
        (Settings(2, "cells"), {}),
        (Settings(4, colorer=exact_colors), {}),
        (Settings(), {"overlap": 2}),
        (Settings(), {"fixed": {"p": ["x0", "x1"], "q": ["p", "x3"]}}),
        (Settings(m=0), {"noisy": True}),
        (Settings(m=0), {"noisy": True, "overlap": 1, "fixed": {"p": ["x0", "x1"]}}),
    ],
)
def test_every_variant_reproduces_consistent_examples(settings, options):
    for seed in range(25):
        random = np.random.default_rng(seed)
        sizes = random.choice([1, 2, 3, 4], 5).tolist()
        table = random_table(random, sizes, random.integers(1, 150))
        problem = Decomposition(records(*table, sizes), **options)
        hierarchy = hint(problem, Budget(), settings)
        assert problem.errors(hierarchy) == 0
        assert problem.score(problem.parse(problem.describe(hierarchy))) == hierarchy.cells


@pytest.mark.parametrize("selection", ["colors", "cells"])
def test_skipping_by_bounds_ranks_as_coloring_everything_does(selection, monkeypatch):
    monkeypatch.setattr(row_hashes, "SAMPLE_SIZE", 40)
    examples = Decomposition(planted_hierarchy(6, 3, share=0.3)).examples
    ranked = list(Selector(Settings(3, selection), Budget()).ranked(examples, np.inf))
    ranks = [(each.concept.size * (selection == "colors"), each.cells) for each in ranked]
    assert len({each.bound for each in ranked}) == 15 + 20
    assert ranks == sorted(ranks)


def test_a_table_is_split_only_if_that_lowers_the_cells():
    rows = list(product(range(2), repeat=3))
    parity = Decomposition(records(rows, [sum(row) % 2 for row in rows]))
    assert hint(parity, Budget()).structure() == "(x0 x1 x2)"


def test_the_new_concept_is_decomposed_too():
    rows = list(product(range(3), repeat=4))
    problem = Decomposition(records(rows, [(min(row[:3]) > 0) + 2 * row[3] for row in rows]))
    assert hint(problem, Budget()).structure() == "(((x0 x1) x2) x3)"


def test_overlap_shares_an_attribute_that_no_tree_can():
    rows = list(product(range(4), repeat=5))
    left, right = np.random.default_rng(0).integers(2, size=(2, 4, 4, 4))
    classes = [left[a, b, s] + 2 * right[s, c, d] for a, b, s, c, d in rows]
    disjoint, shared = (
        hint(Decomposition(records(rows, classes), overlap=overlap), Budget()) for overlap in (0, 1)
    )
    assert shared.cells < disjoint.cells
    assert shared.structure().count("x2") > 1


def test_minimal_error_recovers_a_planted_hierarchy_under_noise():
    problem = Decomposition(planted_hierarchy(8, 3, share=0.5, noise=0.05), noisy=True)
    hierarchy, clean = hint(problem, Budget(), Settings(m=0.25)), planted_hierarchy(8, 3)
    assert hierarchy.distance(planted_truth(8, 3)) == 0
    assert (hierarchy.classify(clean.codes()) == clean.target.codes).all()


def test_cross_validation_lowers_m_where_the_usual_one_merges_too_much():
    problem = Decomposition(planted_hierarchy(6, 3), noisy=True)
    tuned = tuned_hint(problem, Budget(), Settings())
    assert tuned.learned["m"] < Settings.m
    assert problem.errors(tuned) == 0 < problem.errors(hint(problem, Budget()))


@pytest.mark.parametrize("noisy", [False, True])
def test_a_stop_gives_a_valid_hierarchy(noisy):
    problem = Decomposition(planted_hierarchy(5, 3, share=0.5), noisy=noisy)
    for polls in range(0, 150, 7):
        budget = Budget(max_polls=polls)
        hierarchy = tuned_hint(problem, budget, Settings()) if noisy else hint(problem, budget)
        assert problem.score(hierarchy) <= 3**5


def test_rebuilding_repairs_a_hierarchy_that_makes_errors():
    problem = Decomposition(planted_hierarchy(6, 3, share=0.3, noise=0.02))
    walk = rebuilt(problem, planted_truth(6, 3), Budget(), np.random.default_rng(0))
    assert [problem.errors(found) for found, _ in islice(walk, 10)] == [0] * 10


def test_a_stop_on_a_wide_table_still_gives_a_hierarchy(monkeypatch):
    monkeypatch.setattr("gapless.heuristics.hierarchy.hint._SECONDS_AFTER_A_STOP", np.inf)
    problem = Decomposition(planted_hierarchy(20, 3, share=1e-7))
    assert problem.score(hint(problem, Budget(max_polls=0))) < 1000


@pytest.mark.parametrize("noisy", [False, True])
def test_a_sparse_matrix_splits_alike_without_its_lone_rows(noisy, monkeypatch):
    examples = Decomposition(planted_hierarchy(12, 3, share=0.01)).examples
    # With m = 0 the shares of the classes, which lone rows change a little, play no part.
    selector, bounds = Selector(Settings(m=0), Budget(), noisy=noisy), [(0, 1), (2, 7), (3, 4, 9)]
    assert all(row_hashes.is_sparse(examples, bound) for bound in bounds)

    def outcomes():
        splits = [selector.split(examples, bound) for bound in bounds]
        return [(split.concept.codes.tolist(), split.gain) for split in splits]

    quick = outcomes()
    monkeypatch.setattr(partitions, "is_sparse", lambda *_: False)
    assert quick == outcomes()


@pytest.mark.parametrize("noisy", [False, True])
def test_a_sparse_matrix_may_have_only_lone_rows(noisy):
    examples = Decomposition(planted_hierarchy(36, 3, share=3e-14)).examples
    assert row_hashes.is_sparse(examples, (0, 1))
    assert Selector(Settings(), Budget(), noisy=noisy).split(examples, (0, 1)).concept.size == 1


def test_pairs_stand_in_when_a_large_run_is_stopped(monkeypatch):
    monkeypatch.setattr("gapless.heuristics.hierarchy.hint._MOST_VALUES_AFTER_A_STOP", 0)
    monkeypatch.setattr("gapless.heuristics.hierarchy.hint._MOST_CELLS_AFTER_A_STOP", 100)
    problem, counting = Decomposition(planted_hierarchy(7, 3)), Budget(max_polls=10**6)
    paired = hint(problem, counting, Settings(2))
    budget = Budget(max_polls=10**6 + 10 - int(counting.flag[0]))
    assert problem.score(hint(problem, budget)) == paired.cells
    assert budget.stopped


@pytest.mark.parametrize("fixed", [{}, {"kept": ["x1", "x2"]}])
def test_a_noisy_run_on_a_large_wide_table_always_has_a_hierarchy(fixed):
    problem = Decomposition(planted_hierarchy(20, 3, share=5e-6), noisy=True, fixed=fixed)
    hierarchy = tuned_hint(problem, Budget(max_polls=0), Settings())
    assert problem.score(hierarchy) < 1100


def test_a_stop_late_in_the_tuning_keeps_the_best_m():
    problem = Decomposition(planted_hierarchy(5, 3, share=0.7, noise=0.05), noisy=True)
    counting = Budget(max_polls=10**6)
    tuned = tuned_hint(problem, counting, Settings()).learned["m"]
    budget = Budget(max_polls=10**6 - 3 - int(counting.flag[0]))
    hierarchy = tuned_hint(problem, budget, Settings())
    assert budget.stopped
    assert hierarchy.learned["m"] == tuned != Settings.m
    assert problem.score(hierarchy) <= 3**5
