"""The annealing's own counts against those of its hierarchies, and what it finds."""

import numpy as np
import pytest
from brute_force.hierarchy import fewest_cells, random_table, records

from gapless.core.budget import Budget
from gapless.heuristics.hierarchy.annealing import runs
from gapless.heuristics.hierarchy.hint import hint
from gapless.instances.generators.hierarchy import planted_hierarchy
from gapless.problems.hierarchy.problem import Decomposition

MILLISECOND = 1_000_000


def fewest_found(problem, milliseconds, seed=0, start=None, narrow=False):
    cells, random = [10**6], np.random.default_rng(seed)
    for found, _ in runs.annealed(
        problem, start, milliseconds * MILLISECOND, lambda: cells[-1], random, narrow
    ):
        if found:
            assert problem.score(found) < cells[-1]
            cells.append(found.cells)
    return cells[-1]


@pytest.fixture
def _short_stretches(monkeypatch):
    monkeypatch.setattr(runs, "_STRETCH", 100_000)


@pytest.mark.usefixtures("_short_stretches")
@pytest.mark.parametrize("sizes", [[2, 3], [1, 3, 2, 6], [32, 3, 2], [20, 2, 4, 3], [3] * 7])
@pytest.mark.parametrize("narrow", [False, True])
def test_the_chain_counts_the_cells_and_errors_of_its_tree(sizes, narrow, monkeypatch):
    def checked(chain, *others):
        cells, errors, steps = advance(chain, *others)
        tree = problem.hierarchy(runs._concept(chain.kept, chain.kept.links[-1, 0]))
        assert errors == problem.errors(tree)
        assert cells >= tree.cells
        equal.append(cells == tree.cells)
        return cells, errors, steps

    advance, equal = runs.advance, []
    monkeypatch.setattr(runs, "advance", checked)
    monkeypatch.setattr(runs, "_FEW_ERRORS", 0)
    random = np.random.default_rng(0)
    rows = np.unique(random.integers(sizes, size=(700, len(sizes))), axis=0)
    classes = (rows[:, 0] * rows[:, 1] + rows[:, -1]) % 19
    problem = Decomposition(records(rows.tolist(), classes.tolist(), sizes))
    fewest_found(problem, 30, narrow=narrow)
    assert np.mean(equal) > 0.9


@pytest.mark.usefixtures("_short_stretches")
def test_small_tables_mostly_get_their_optimum():
    excess = []
    for seed in range(20):
        random, sizes = np.random.default_rng(seed), [2, 3, 3, 2]
        rows, _ = random_table(random, sizes, 16)
        table = rows, random.integers(2, size=len(rows)).tolist(), sizes
        excess.append(fewest_found(Decomposition(records(*table)), 20) - fewest_cells(*table))
    assert min(excess) == np.median(excess) == 0


@pytest.mark.usefixtures("_short_stretches")
def test_constant_attributes_and_mergers_give_valid_hierarchies():
    for seed in range(40):
        random = np.random.default_rng(seed)
        sizes = random.choice([1, 1, 2, 3, 6, 9], random.integers(2, 5)).tolist()
        problem = Decomposition(records(*random_table(random, sizes, 25), sizes))
        fewest_found(problem, 5, seed, hint(problem, Budget()) if seed % 2 else None)
        fewest_found(problem, 5, seed, narrow=True)


@pytest.mark.parametrize(("attributes", "share"), [(9, 0.02), (9, 0.4)])
def test_a_planted_tree_is_found_from_few_examples_and_from_more_than_a_run_sees(attributes, share):
    problem = Decomposition(planted_hierarchy(attributes, 3, share=share))
    assert min(fewest_found(problem, 150, seed) for seed in range(3)) <= 9 * (attributes - 1)


def test_a_narrow_run_neither_drops_attributes_nor_learns_by_heart_until_it_lets_go(monkeypatch):
    def watched(chain, terms, *others):
        outcome = advance(chain, terms, *others)
        if terms.rebate:
            held.append(problem.hierarchy(runs._concept(chain.kept, chain.kept.links[-1, 0])))
            assert max(concept.cardinality for concept in held[-1].concepts) <= terms.widest
        return outcome

    advance, held = runs.advance, []
    monkeypatch.setattr(runs, "advance", watched)
    random, sizes = np.random.default_rng(0), [3] * 10
    rows = np.unique(random.integers(sizes, size=(300, len(sizes))), axis=0)
    classes = random.choice(4, len(rows), p=[0.7, 0.1, 0.1, 0.1])
    problem = Decomposition(records(rows.tolist(), classes.tolist(), sizes))
    assert min(fewest_found(problem, 150, seed, narrow=True) for seed in range(3)) < 10**6
    assert np.mean([len(tree.used) for tree in held]) > 9


def test_a_hierarchy_with_wide_tables_comes_back_from_the_kernels_as_it_was():
    problem = Decomposition(planted_hierarchy(6, 3, share=0.1, seed=4))
    start = hint(problem, Budget())
    assert max(len(concept.inputs) for concept in start.concepts) > 2
    tree = runs._tree_of(start.root, problem.examples)
    again = problem.hierarchy(runs._concept(tree, tree.links[-1, 0]))
    assert (again.structure(), problem.score(again)) == (start.structure(), start.cells)
    assert fewest_found(problem, 1, start=start) <= start.cells


def test_a_start_with_too_large_a_table_is_left_aside():
    random, sizes = np.random.default_rng(0), [7, 7, 7]
    rows = list(np.ndindex(*sizes))
    problem = Decomposition(records(rows, random.integers(9, size=len(rows)).tolist(), sizes))
    start = hint(problem, Budget())
    assert runs._tree_of(start.root, problem.examples) is None
    assert fewest_found(problem, 5, start=start) >= start.cells
