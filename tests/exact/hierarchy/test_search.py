from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from brute_force.exact import wide_weights
from brute_force.hierarchy import fewest_cells, fewest_cells_complete, random_table, records

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy import auto, projection
from gapless.exact.hierarchy.column_counts import distinct_columns
from gapless.exact.hierarchy.exhaustive import exhaustive
from gapless.exact.hierarchy.leaves import Leaves
from gapless.exact.hierarchy.search import search
from gapless.exact.hierarchy.skeletons import Skeleton, joined
from gapless.heuristics.hierarchy.row_hashes import is_needed
from gapless.instances.generators.hierarchy import planted_hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.solving.solve import solve


def solved(problem, heuristic="none", exact="search", max_polls=None, workers=1):
    with Budget(workers=workers, max_polls=max_polls) as budget:
        return solve(problem, budget, heuristic, exact)


def assert_proven(problem, optimum):
    """From no start, and from HINT's."""
    results = [solved(problem, heuristic) for heuristic in ("none", "hint")]
    for result in results:
        assert (result.value, result.status) == (optimum, "optimal")
        assert problem.score(problem.parse(result.solution)) == optimum
    return results[0]


def random_labels(seed):
    """Sparse tables without structure, on which the subset DP alone is too hopeful."""
    random = np.random.default_rng(seed)
    sizes = [2, 3, 3, 2]
    rows, _ = random_table(random, sizes, 16)
    return rows, random.integers(2, size=len(rows)).tolist(), sizes


def test_complete_tables_match_brute_force():
    for seed in range(80):
        random = np.random.default_rng(seed)
        sizes = random.choice([1, 2, 2, 3, 4, 7], random.integers(1, 6)).tolist()
        table = (*random_table(random, sizes), sizes)
        assert_proven(Decomposition(records(*table)), fewest_cells_complete(*table))


@pytest.mark.parametrize("fixed", [(), (0, 1)])
def test_partial_tables_match_brute_force(fixed):
    for seed in range(50):
        random = np.random.default_rng(seed)
        sizes = random.choice([1, 2, 2, 3, 3, 6], random.integers(3, 5)).tolist()
        table = (*random_table(random, sizes, random.integers(6, 20)), sizes)
        problem = Decomposition(records(*table), fixed={"k": ["x0", "x1"]} if fixed else None)
        assert_proven(problem, fewest_cells(*table, fixed))


def test_exhaustion_matches_brute_force():
    for seed in range(60):
        random = np.random.default_rng(seed)
        sizes = random.choice([1, 2, 2, 3, 3, 6], random.integers(1, 5)).tolist()
        table = random_labels(seed) if seed < 15 else (*random_table(random, sizes, 14), sizes)
        result = solved(Decomposition(records(*table)), exact="exhaustive")
        assert (result.value, result.status) == (fewest_cells(*table), "optimal")


@pytest.mark.parametrize("greedy_first", [True, False])
def test_sat_matches_brute_force(greedy_first, monkeypatch):
    if not greedy_first:
        monkeypatch.setattr(projection, "colored_tables", lambda *_: None)
        monkeypatch.setattr(projection, "least_colors", lambda *_: 1)
    tables = map(random_labels, range(15))
    results = [assert_proven(Decomposition(records(*t)), fewest_cells(*t)) for t in tables]
    assert any("SAT" in result.exact.proof for result in results)


@pytest.mark.parametrize("exact", ["search", "auto"])
@pytest.mark.parametrize("count", [None, 16])
def test_a_stop_leaves_the_optimum_between_value_and_bound(exact, count):
    for seed in range(3):
        random, sizes = np.random.default_rng(seed), [2, 3, 3, 2]
        rows, _ = random_table(random, sizes, count)
        table = rows, random.integers(2, size=len(rows)).tolist(), sizes
        optimum = fewest_cells(*table) if count else fewest_cells_complete(*table)
        problem, stops = Decomposition(records(*table)), 0
        for polls in (*range(30), *range(30, 300, 23)):
            result = solved(problem, exact=exact, max_polls=polls, workers=1 + polls % 2)
            assert result.exact.bound <= optimum <= (result.value or optimum)
            stops += result.status != "optimal"
        assert stops


@pytest.mark.parametrize("exact", ["search", "auto"])
def test_a_stop_at_once_leaves_the_cells_of_the_attributes_needed(exact):
    rows = list(np.ndindex(3, 3, 3))
    problem = Decomposition(records(rows, [sum(row) % 3 for row in rows]))
    assert solved(problem, exact=exact, max_polls=0).exact.bound == 2 * (3 + 3 + 3) - 4


@pytest.mark.parametrize("seed", range(6))
def test_weights_of_any_size_change_no_optimum(seed):
    random, sizes = np.random.default_rng(seed), [2, 3, 2, 2]
    table = (*random_table(random, sizes, 14), sizes)
    weighted = replace(records(*table), weights=wide_weights(random, len(table[0]), 1e19) / 7)
    assert_proven(Decomposition(weighted), fewest_cells(*table))


@pytest.mark.parametrize(("spare", "cells"), [([], 144), ([2], 48), ([1], 36), ([2, 2], 40)])
def test_idle_attributes_let_a_table_merge_values(spare, cells):
    sizes = [12, 12, *spare]
    rows = list(product(*map(range, sizes)))
    classes = [row[0] % 2 + 2 * row[1] for row in rows]
    assert fewest_cells_complete(rows, classes, sizes) == cells
    assert_proven(Decomposition(records(rows, classes, sizes)), cells)


def test_the_leaves_bound_never_exceeds_a_complete_tables_optimum():
    for seed in range(40):
        random = np.random.default_rng(seed)
        sizes = random.choice([1, 2, 3, 9], 4).tolist()
        table = (*random_table(random, sizes), sizes)
        problem = Decomposition(records(*table))
        needed = [index for index in range(4) if is_needed(problem.examples, index)]
        assert Leaves(problem).lower_bound(needed) <= fewest_cells_complete(*table)


def test_hashed_columns_are_counted_exactly():
    examples = Decomposition(planted_hierarchy(6, 3, seed=4)).examples
    counts = distinct_columns(examples, Budget())
    for mask in range(1, 64):
        matrix, _ = examples.matrix([index for index in range(6) if mask >> index & 1])
        assert counts[mask] == matrix.equal_columns.size


def test_a_large_sample_is_bounded_by_some_of_its_rows():
    result = solved(Decomposition(planted_hierarchy(8, 3, share=0.8)))
    assert (result.value, result.status) == (7 * 9, "optimal")


def test_too_many_attributes_leave_a_bound_and_no_proof(monkeypatch):
    monkeypatch.setattr(projection, "MOST_LEAVES_PARTIAL", 4)
    result = solved(Decomposition(planted_hierarchy(6, 3, share=0.5)), "hint")
    assert (result.status, result.exact.bound) == ("feasible", 2 * 18 - 4)
    assert not result.stopped


@pytest.mark.parametrize("heuristic", ["none", "hint"])
def test_too_many_cells_leave_a_bound_and_no_proof(heuristic, monkeypatch):
    monkeypatch.setattr("gapless.exact.hierarchy.search.MAX_CELLS", 30)
    result = solved(Decomposition(planted_hierarchy(5, 3)), heuristic)
    assert (result.status, result.exact.bound) == (
        "unknown" if heuristic == "none" else "feasible",
        30,
    )


def test_too_many_attributes_without_a_first_solution_are_not_infeasible(monkeypatch):
    monkeypatch.setattr(projection, "MOST_LEAVES_PARTIAL", 4)
    result = solved(Decomposition(planted_hierarchy(6, 3, share=0.5)))
    assert (result.status, result.exact.bound) == ("unknown", 2 * 18 - 4)


def test_walks_improve_on_hint_where_the_search_has_not_finished(monkeypatch):
    monkeypatch.setattr(auto, "_HEAD_START", 0)
    monkeypatch.setattr(auto, "MOST_VALUES", 0)
    problem = Decomposition(planted_hierarchy(8, 3, share=0.02))
    result = solved(problem, "hint", "auto", max_polls=8000)
    assert result.exact.bound < result.value < result.heuristic.value


def test_a_start_one_cell_above_the_optimum_cuts_off_nothing_better(monkeypatch):
    # With the weakest cardinalities, the optimum is reached only by widening concepts.
    monkeypatch.setattr(projection, "colored_tables", lambda *_: None)
    monkeypatch.setattr(projection, "least_colors", lambda *_: 1)
    for table in map(random_labels, range(15)):
        problem, optimum = Decomposition(records(*table)), fewest_cells(*table)
        best = Incumbent(problem)
        best.value = optimum + 1
        search(problem, best, Budget(workers=1))
        assert (best.value, best.bound) == (optimum, optimum)


def test_exhaustion_finds_a_tree_one_cell_below_the_cutoff():
    for table in map(random_labels, range(8)):
        problem, optimum = Decomposition(records(*table)), fewest_cells(*table)
        best = Incumbent(problem, cutoff=optimum + 1)
        exhaustive(problem, best, Budget())
        assert best.value == optimum


def test_a_concept_with_a_value_for_each_cell_grows_only_after_an_input():
    a, b, c = (Skeleton(2, attribute=index) for index in range(3))
    inner = joined([a, b], 2)
    assert list(joined([inner, c], 3).first_to_widen()) == [joined([inner, c], 3)]
    assert list(joined([inner, c], 4).first_to_widen()) == [inner]
    assert list(joined([joined([a, b], 4), c], 8).first_to_widen()) == []
