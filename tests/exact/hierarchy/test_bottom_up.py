"""The sweeps on their own, and each of their bounds, against brute force."""

from itertools import combinations, product

import numpy as np
import pytest
from brute_force.hierarchy import fewest_cells, has_tables, random_table, records

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy import search
from gapless.exact.hierarchy.bottom_up import backtracking, pairs, subtrees, sweeps, whole_trees
from gapless.exact.hierarchy.bottom_up.backtracking import (
    REFUTED,
    SOLVED,
    UNDECIDED,
    decide,
    new_stack,
)
from gapless.exact.hierarchy.bottom_up.colors import needed_colors
from gapless.exact.hierarchy.bottom_up.subtrees import LEAF, SIDE_BY_SIDE
from gapless.exact.hierarchy.nodes import Start
from gapless.instances.generators.hierarchy import planted_hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.search.checkpoint import Checkpoint
from gapless.search.coordinator import run_search
from gapless.search.executors import Threads
from gapless.search.tasks import Task
from gapless.solving.solve import solve


class Sweeps(search.HierarchySearch):
    def roots(self):
        return [Task(Start(0, (), bottom_up=True))]


class Shapes(search.HierarchySearch):
    def roots(self):
        return [Task(Start(0, ()))]


def outcome(method, problem, cutoff=None, **options):
    best = Incumbent(problem, cutoff=cutoff)
    with Budget(**{"workers": 1} | options) as budget:
        budget.executor = Threads if budget.workers > 1 else None
        run_search(method(problem), best, budget)
    return best.value, best.bound


def small_table(seed):
    """With idle attributes and merged values, or else without any structure."""
    random = np.random.default_rng(seed)
    sizes = random.choice([1, 2, 2, 3, 3, 6], 4).tolist() if seed % 2 else [2, 3, 3, 2]
    rows, classes = random_table(random, sizes, random.integers(8, 20))
    return rows, classes if seed % 2 else random.integers(2, size=len(rows)).tolist(), sizes


def larger_problem(seed):
    """Too large for brute force, but not for trying whole shapes, which is checked against that."""
    random = np.random.default_rng(seed)
    sizes = random.choice([2, 2, 3, 3, 4], 5).tolist()
    count = random.integers(15, 35) if seed % 3 else np.prod(sizes) // 2
    return Decomposition(records(*random_table(random, sizes, count, 3 + seed % 2), sizes))


@pytest.mark.parametrize("allows_anew", [False, True])
def test_sweeps_match_brute_force(allows_anew, monkeypatch):
    monkeypatch.setattr(sweeps, "_CANDIDATE_COST", 10**9 * allows_anew)
    for seed in range(30 * allows_anew, 30 * allows_anew + 30):
        table = small_table(seed)
        optimum = fewest_cells(*table)
        assert outcome(Sweeps, Decomposition(records(*table))) == (optimum, optimum)


def test_sweeps_match_whole_shapes_and_find_a_tree_one_cell_below_the_cutoff(monkeypatch):
    for seed in range(20):
        monkeypatch.setattr(sweeps, "_CANDIDATE_COST", 10**9 * (seed % 4 < 2))
        problem = larger_problem(seed)
        optimum, _ = outcome(Shapes, problem)
        assert outcome(Sweeps, problem, optimum + 1) == (optimum, optimum)


@pytest.mark.parametrize(("spare", "cells"), [([2], 48), ([1], 36), ([2, 2], 40)])
def test_idle_attributes_let_a_table_merge_values(spare, cells):
    sizes = [12, 12, *spare]
    rows = [row for row in product(*map(range, sizes)) if row[:2] != (0, 0)]
    classes = [row[0] % 2 + 2 * row[1] for row in rows]
    assert outcome(Sweeps, Decomposition(records(rows, classes, sizes))) == (cells, cells)


def test_a_concept_that_saves_one_cell_is_not_needless():
    rows = list(product(range(3), range(3), range(2)))[1:]
    classes = [2 * ((a * 3 + b) % 4) + c for a, b, c in rows]
    assert fewest_cells(rows, classes, [3, 3, 2]) == 3 * 3 + 4 * 2
    assert outcome(Sweeps, Decomposition(records(rows, classes))) == (17, 17)


@pytest.mark.parametrize("most_steps", [0, 30])
def test_sat_settles_what_stays_undecided(most_steps, monkeypatch):
    monkeypatch.setattr(sweeps, "MOST_STEPS", most_steps)
    monkeypatch.setattr(whole_trees, "MOST_STEPS", most_steps)
    for table in map(small_table, range(20)):
        assert outcome(Sweeps, Decomposition(records(*table))) == (fewest_cells(*table),) * 2


def test_a_whole_tree_is_fitted_to_the_examples_that_no_pair_holds(monkeypatch):
    monkeypatch.setattr(pairs, "MOST_PAIRS", 5)
    for table in map(small_table, range(20)):
        assert outcome(Sweeps, Decomposition(records(*table))) == (fewest_cells(*table),) * 2


@pytest.mark.parametrize("workers", [1, 3])
def test_a_stop_leaves_a_valid_bound(workers, monkeypatch):
    monkeypatch.setattr(sweeps, "SMALLEST_BATCH", 1)
    for table in map(small_table, (0, 2, 4)):
        problem, optimum = Decomposition(records(*table)), fewest_cells(*table)
        bounds = [
            outcome(Sweeps, problem, workers=workers, effort=100_000, max_polls=polls)[1] or 0
            for polls in (*range(2, 40, 2), None)
        ]
        assert max(bounds) == bounds[-1] == optimum
        assert len(set(bounds)) > 2


def test_sweeps_go_on_from_checkpoints(monkeypatch):
    monkeypatch.setattr(search, "_HEAD_START", 0)
    monkeypatch.setattr(search, "_TOP_DOWN_SHARE", 1e-6)
    table, texts = small_table(0), [""]
    for polls in range(2, 1000):
        with Budget(workers=1, effort=50_000, max_polls=polls) as budget:
            budget.checkpoint = Checkpoint(texts[-1])
            result = solve(Decomposition(records(*table)), budget, "none", "search")
        texts.append(budget.checkpoint.text())
        if result.status == "optimal":
            break
    assert (result.value, result.status) == (fewest_cells(*table), "optimal")
    assert "lists of subtrees" in result.exact.proof
    assert all(any(f":{kind}" in text for text in texts) for kind in ("Sweep", "Batch", "Level"))


@pytest.mark.parametrize(("module", "limit"), [(sweeps, "MOST_CELLS"), (subtrees, "MOST_SUBTREES")])
def test_sweeps_past_their_limits_leave_a_bound_and_no_proof(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 20 if limit == "MOST_CELLS" else -1)
    value, bound = outcome(Sweeps, Decomposition(planted_hierarchy(4, 3, share=0.9)))
    assert value is None
    assert 20 <= bound <= 27


def test_a_sparse_sample_of_a_planted_tree_is_proven():
    value, bound = outcome(Sweeps, Decomposition(planted_hierarchy(8, 3, share=0.05)))
    assert value == bound <= 7 * 9


def random_subtree(random, leaves, is_top=True):
    """Its tokens, and the inputs that it makes up as brute force writes them."""
    if len(leaves) == 1:
        return [LEAF + leaves[0]], (leaves[0],)
    cut = random.integers(1, len(leaves))
    (left, first), (right, rest) = (
        random_subtree(random, s, False) for s in (leaves[:cut], leaves[cut:])
    )
    if not is_top and random.random() < 0.2:
        return [*left, *right, SIDE_BY_SIDE], first + rest
    values = int(random.integers(2, 5))
    return [*left, *right, values], ((values, first + rest),)


def decided(lines, blocks, first_rows, is_root, stack):
    steps = decide(np.uint8(lines), blocks, first_rows, is_root, 10**9, stack)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value.tolist()


@pytest.mark.parametrize("at_once", [1, 10**6])
def test_backtracking_decides_as_brute_force_does_however_often_it_pauses(at_once, monkeypatch):
    monkeypatch.setattr(backtracking, "STEPS_AT_ONCE", at_once)
    verdicts, stack = [], new_stack()
    for seed in range(300):
        random, sizes = np.random.default_rng(seed), [2, 3, 2, 3]
        rows, _ = random_table(random, sizes, random.integers(10, 22))
        classes = [0, 1, *random.integers(2 + seed % 2, size=len(rows) - 2).tolist()]
        leaves = random.permutation(4)[: random.integers(2, 5)].tolist()
        tokens, inputs = random_subtree(random, leaves)
        is_root = len(leaves) == 4
        root = inputs[0][1] if is_root else (*inputs, *set(range(4)) - set(leaves))
        found = pairs.closest_pairs(
            Decomposition(records(rows, classes, sizes)).examples, (0, 1, 2, 3), Budget()
        )
        blocks = pairs.blocks_of(found, sum(1 << leaf for leaf in leaves))
        (verdict,) = decided([tokens], blocks, found.first_rows, is_root, stack)
        if len(blocks):
            assert verdict != UNDECIDED
            verdicts.append(verdict == SOLVED)
            assert verdicts[-1] == has_tables(root, sorted(zip(rows, classes, strict=True)))
    assert 0.2 < np.mean(verdicts) < 0.8


def test_a_refuted_subtree_takes_only_narrower_ones_over_its_inputs_with_it():
    """The class is (a + b) % 3 beside c and d, so only (a b) is a concept, with three values."""
    rows = list(product(range(3), range(3), range(2), range(2)))
    classes = [(a + b) % 3 + 3 * c + 6 * d for a, b, c, d in rows]
    examples = Decomposition(records(rows, classes)).examples
    found = pairs.closest_pairs(examples, (0, 1, 2, 3), Budget())
    a, b, c = LEAF, LEAF + 1, LEAF + 2
    verdicts = {
        (a, b, 3, c, 5, 0): REFUTED,
        (a, b, 3, c, 4, 0): REFUTED,
        (a, b, 3, c, SIDE_BY_SIDE, 0): SOLVED,
        (a, b, 3, c, 3, 0): REFUTED,
        (a, b, 3, c, 6, 0): SOLVED,
        (a, b, 4, c, 5, 0): REFUTED,
        (a, b, 3, c, 7, 0): SOLVED,
    }
    blocks = pairs.blocks_of(found, 0b111)
    assert decided([*verdicts], blocks, found.first_rows, False, new_stack()) == [
        *verdicts.values()
    ]


def test_a_stop_ends_the_search_for_pairs():
    examples, budget = Decomposition(records(*small_table(0))).examples, Budget()
    budget.stop("time")
    assert not pairs.closest_pairs(examples, (0, 1, 2, 3), budget).ends.size


def chromatic_number(rows, classes, bound):
    def parts(row):
        return tuple(row[bound]), tuple(np.delete(row, bound))

    def colorable(colors, count):
        if len(colors) == len(columns):
            return True
        column = columns[len(colors)]
        taken = {
            color for other, color in zip(columns, colors, strict=False) if {other, column} in edges
        }
        free = set(range(min(count, max(colors, default=-1) + 2))) - taken
        return any(colorable([*colors, color], count) for color in free)

    edges = {
        frozenset((one[0], other[0]))
        for (one, a), (other, b) in combinations(zip(map(parts, rows), classes, strict=True), 2)
        if a != b and one[1] == other[1]
    }
    columns = sorted(set().union(*edges))
    return next(count for count in range(2, 99) if colorable([], count))


def test_the_colors_needed_are_at_most_the_chromatic_number_and_mostly_equal():
    gaps = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        rows = np.array(random_table(random, [3, 4, 3, 2], random.integers(15, 50))[0])
        classes = random.integers(2 + seed % 3 if seed % 10 else 12, size=len(rows))
        subsets = np.array([1, 3, 5, 6, 9, 10, 12])
        for subset, colors in zip(subsets, needed_colors(rows.T, classes, subsets)[0], strict=True):
            bound = [leaf for leaf in range(4) if subset >> leaf & 1]
            gaps.append(chromatic_number(rows, classes, bound) - colors)
    assert min(gaps) == 0
    assert np.mean(gaps) < 0.05


def test_a_planted_coloring_is_never_refuted():
    """Each edge is a row of two classes. So many are hard to color without backtracking."""
    found = []
    for seed in range(200):
        random, colors = np.random.default_rng(seed), 3 + seed % 3
        edges = random.integers(5 * colors, size=(6 * colors**2, 2))
        edges = edges[edges[:, 0] % colors != edges[:, 1] % colors]
        codes = np.array([edges.ravel(), np.arange(edges.size) // 2])
        (needed,), _ = needed_colors(codes, np.arange(edges.size) % 2, np.array([1]))
        found.append(needed - colors)
    assert max(found) == 0
