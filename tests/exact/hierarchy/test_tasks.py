"""The search when it is split everywhere, shared out, stopped and resumed."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations, product
from unittest.mock import Mock

import numpy as np
import pytest
from brute_force.hierarchy import fewest_cells, fewest_cells_complete, random_table, records, splits

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy import auto, projection, search, shapes
from gapless.heuristics.hierarchy.annealing import runs
from gapless.heuristics.hierarchy.hint import hint
from gapless.instances.generators.hierarchy import planted_hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.search.checkpoint import Checkpoint
from gapless.search.executors import Threads
from gapless.solving.solve import solve
from gapless.testing import check_solver


@pytest.fixture(autouse=True)
def _small_tasks(monkeypatch):
    monkeypatch.setattr(search, "_FREE_COST", 0)
    monkeypatch.setattr(shapes, "SHAPES_A_TASK", 2)
    monkeypatch.setattr(shapes, "SUBSETS_EFFORT", 100_000)


@pytest.fixture
def _early_walks(monkeypatch):
    monkeypatch.setattr(auto, "_HEAD_START", 0)
    monkeypatch.setattr(auto.SearchWithWalks, "_step_cost", 300_000)
    monkeypatch.setattr(auto, "_WALKS_BESIDE_ANNEALING", 1)
    monkeypatch.setattr(auto, "_HEAD_STARTS_BEFORE_LATE_WALKS", 1)
    monkeypatch.setattr(runs, "_STRETCH", 20_000)
    monkeypatch.setattr(auto, "_FIRST_RUN", 1_000_000)


def short_turns(workers, effort=200_000, **options):
    """Threads stand in for processes, as they start at once and see what a test has patched."""
    budget = Budget(workers=workers, effort=effort, **options)
    budget.executor = Threads if workers > 1 else None
    return budget


def solved(problem, budget, exact="search"):
    with budget:
        return solve(problem, budget, "none", exact)


def random_labels(seed, sizes=(2, 3, 3, 2), count=16):
    random = np.random.default_rng(seed)
    rows, _ = random_table(random, sizes, count)
    return rows, random.integers(2, size=len(rows)).tolist(), list(sizes)


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_short_turns_match_brute_force(workers):
    for seed in range(workers, 30, 3):
        random, fixed = np.random.default_rng(seed), (0, 1) if seed % 4 == 0 else ()
        sizes = random.choice([1, 2, 3, 3, 6], 4).tolist()
        table = (*random_table(random, sizes, 14), sizes) if seed % 2 else random_labels(seed)
        problem = Decomposition(records(*table), fixed={"k": ["x0", "x1"]} if fixed else None)
        result = solved(problem, short_turns(workers))
        assert (result.value, result.status) == (fewest_cells(*table, fixed), "optimal")


@pytest.mark.parametrize("merged", [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2)])
def test_each_choice_of_mergers_is_reached(merged):
    sizes = [7, 7, 7, 1, 1]
    rows = list(np.ndindex(*sizes))
    kept = [2 if index in merged else 7 for index in range(3)]
    classes = [int(np.ravel_multi_index(np.mod(row[:3], kept), kept)) for row in rows]
    result = solved(Decomposition(records(rows, classes, sizes)), short_turns(2))
    assert (result.value, result.status) == (fewest_cells_complete(rows, classes, sizes), "optimal")


def concepts_over(subset, most):
    """Each binary attribute or concept of at most so many cells: its name, values and cells."""
    if len(subset) == 1:
        return [(subset[0], 2, 0)]
    return [
        ((values, inputs), values, cells)
        for inputs, own, cells in tables_over(subset, most)
        for values in range(2, own + 1)
    ]


def tables_over(subset, most):
    for parts in splits(subset):
        for inputs in product(*(concepts_over(part, most - 4) for part in parts)):
            names, values, below = zip(*inputs, strict=True)
            if (cells := math.prod(values) + sum(below)) <= most:
                yield frozenset(names), math.prod(values), cells


def name_of(node):
    return (
        (node.cardinality, frozenset(map(name_of, node.inputs))) if node.inputs else node.attribute
    )


@pytest.mark.parametrize(("workers", "effort"), [(1, 10**9), (1, 1), (3, 200_000)])
def test_where_no_tree_has_tables_each_is_tried_once(workers, effort, monkeypatch):
    def refuted(self, tree):
        tried[name_of(tree)[1]] += 1
        yield 1
        return list(tree.concepts())[:-1]

    monkeypatch.setattr(search, "_MOST_EXAMPLES_TO_SWEEP", 0)
    monkeypatch.setattr(projection.Projection, "conflict_set", refuted)
    monkeypatch.setattr(projection, "least_colors", lambda *_: 1)
    rows = [(0, 0, 0, 0, 0), (0, 1, 1, 1, 0), (1, 0, 1, 0, 1), (1, 1, 0, 1, 1), (1, 1, 1, 0, 0)]
    problem, tried, most = Decomposition(records(rows, range(5))), Counter(), 20
    best = Incumbent(problem, cutoff=most + 1)
    search.search(problem, best, short_turns(workers, effort))
    subsets = [subset for size in range(6) for subset in combinations(range(5), size)]
    enough = [each for each in subsets if len({tuple(np.take(r, each)) for r in rows if each}) == 5]
    assert tried == Counter(inputs for each in enough for inputs, *_ in tables_over(each, most))
    assert best.bound == most + 1


def test_workers_do_not_solve_a_subtree_twice(monkeypatch):
    def colored(examples, forest):
        forests[tuple(examples.inputs), forest] += 1

    forests = Counter()
    monkeypatch.setattr(projection, "colored_tables", colored)
    monkeypatch.setattr(projection, "least_colors", lambda *_: 1)
    problem = Decomposition(records(*random_labels(0, (2, 2, 2, 2, 3), 24)))
    # A new solution wakes all tasks that wait, and this cutoff leaves none to find.
    best = Incumbent(problem, cutoff=24)
    search.search(problem, best, short_turns(3, effort=3_000_000))
    assert (best.value, best.bound) == (None, 24)
    assert len(forests) > 10
    assert set(forests.values()) == {1}


@pytest.mark.usefixtures("_early_walks")
@pytest.mark.parametrize(("exact", "count"), [("search", None), ("auto", 16)])
def test_the_contract_holds_on_processes_and_on_a_cluster(exact, count, scheduler):
    table = random_labels(1, count=count)
    optimum = fewest_cells(*table) if count else fewest_cells_complete(*table)
    check_solver(Decomposition(records(*table)), "exact", exact, optimum, (3, 40), scheduler)


@pytest.mark.usefixtures("_early_walks")
def test_every_kind_of_task_goes_on_from_a_checkpoint(monkeypatch):
    # With the weakest cardinalities, many trees are open for long.
    monkeypatch.setattr(projection, "least_colors", lambda *_: 1)
    monkeypatch.setattr(auto, "_PATIENCE", 1)
    table, texts = random_labels(3, (2, 3, 3, 3, 2), 20), [""]
    problem = Decomposition(records(*table))
    optimum = solved(problem, Budget(workers=1), "exhaustive").value
    for polls in range(2, 1000, 2):
        budget = short_turns(1, max_polls=polls)
        budget.checkpoint = Checkpoint(texts[-1])
        result = solved(problem, budget, "auto")
        assert result.exact.bound <= optimum <= result.value
        texts.append(budget.checkpoint.text())
        if result.status == "optimal":
            break
    assert (result.value, result.status) == (optimum, "optimal")
    kinds = ["Start", "AttributeSets", "Mergers", "Shapes", "Subsets", "Cardinalities"]
    kinds += ["Walk", "Annealing"]
    assert [kind for kind in kinds if not any(f":{kind}" in text for text in texts)] == []


@pytest.mark.usefixtures("_early_walks")
def test_annealing_goes_on_where_the_search_has_given_up(monkeypatch):
    monkeypatch.setattr(projection, "MOST_LEAVES_PARTIAL", 2)
    monkeypatch.setattr(auto, "_WALKERS", 0)
    monkeypatch.setattr(auto, "_FIRST_RUN", 20_000_000)
    problem = Decomposition(planted_hierarchy(6, 3, share=0.1, seed=4))
    first, again = (solved(problem, short_turns(1, max_polls=1500), "auto") for _ in range(2))
    assert first.status == "feasible"
    assert first.value < hint(problem, Budget()).cells
    assert first.solution == again.solution


@pytest.mark.usefixtures("_early_walks")
def test_walks_can_follow_a_first_solution_whose_attributes_come_in_another_order():
    table = records(*random_labels(0, (2, 3, 4, 5), 30))
    turned = Decomposition(replace(table, attributes=table.attributes[::-1]))
    problem, budget = Decomposition(table), short_turns(1, max_polls=1500)
    first = solved(turned, Budget(max_polls=200), "auto").best
    budget.first_solutions = lambda _: [first]
    assert solved(problem, budget, "auto").value <= first.cells


@pytest.mark.parametrize(
    ("cells", "bound", "is_by_heart"), [(150, 70, True), (150, 120, False), (60, 20, False)]
)
def test_annealing_is_slowed_unless_the_best_tree_is_learned_by_heart(
    cells, bound, is_by_heart, monkeypatch
):
    def annealed(problem, start, effort, cutoff, random, narrow):
        assert narrow == is_by_heart
        yield None, 1

    monkeypatch.setattr(runs, "annealed", annealed)
    search = auto.SearchWithWalks(Decomposition(planted_hierarchy(7, 3, share=0.1)))
    turn = Mock(cutoff=cells, bound=bound, budget=Budget(), known=defaultdict(lambda: 10**12))
    list(search.expand(auto.Annealing(0, 0), turn))
    assert (turn.spend.call_args.kwargs.get("weight", 1) == 1) == is_by_heart
