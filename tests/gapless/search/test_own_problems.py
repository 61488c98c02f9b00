"""What a checkpoint makes of a user's code and data, wherever they are kept."""

import io
import multiprocessing
import sys
import threading
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, invalidate_caches

import pytest
from knapsack import DepthFirst, Knapsack, Prefix, solver

import gapless
from gapless.search.callables import Wire, is_installed
from gapless.search.fingerprint import fingerprint
from gapless.solving.plugins import load_plugin
from gapless.solving.solve import solve


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module beside the user's script."""
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def write(name, code):
        names.append(name)
        (tmp_path / f"{name}.py").write_text(code)
        invalidate_caches()

    yield write
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "code",
    [
        "import own_data\ndef worth(): return own_data.PRICE",
        "import own_helper\ndef worth(): return own_helper.price()",
        "def worth():\n from own_data import PRICE\n return PRICE",
    ],
)
def test_data_in_a_helper_module_count(module, code):
    module("own_data", "PRICE = 1")
    module("own_helper", "import own_data\ndef price(): return own_data.PRICE")
    module("own_script", code)
    worth = import_module("own_script").worth
    before = fingerprint(worth)
    assert worth() == 1
    assert fingerprint(worth) == before
    sys.modules["own_data"].PRICE = 2
    assert fingerprint(worth) != before


def test_a_global_that_only_shares_an_attributes_name_does_not_count():
    script = {"__name__": "own_script", "start": 1.5}
    exec("def first(problem): return problem.start", script)
    before = fingerprint(script["first"])
    script["start"] = 2.5
    assert fingerprint(script["first"]) == before


def test_what_hides_beside_the_items_counts():
    def marked(price):
        def worth():
            pass

        worth.price = price
        return worth

    kinds = [marked, lambda n: defaultdict(lambda: n), lambda n: io.StringIO(str(n))]
    for kind in [*kinds, lambda n: n << 20_000]:
        assert fingerprint(kind(1)) == fingerprint(kind(1)) != fingerprint(kind(2))


def test_a_plugin_whose_name_is_taken_is_still_the_users(tmp_path):
    def loaded(price):
        (file := tmp_path / "json.py").write_text(f"def worth(): return {price}")
        return load_plugin(file).worth

    assert fingerprint(loaded(1)) != fingerprint(loaded(2))
    assert b"_make_function" in Wire.packing(loaded(1))[0]


def test_a_script_below_pythons_prefix_is_no_library():
    assert is_installed(pytest.__file__)
    assert is_installed(threading.__file__)
    assert not is_installed(f"{sys.prefix}/src/app/script.py")


class Remembering(Knapsack):
    @cached_property
    def scores(self):
        return {}

    def score(self, solution):
        return self.scores.setdefault(tuple(solution), super().score(solution))


def test_a_problem_that_has_filled_its_caches_is_the_same_problem(tmp_path):
    options = {"exact": solver(DepthFirst), "checkpoint": tmp_path / "checkpoint.json"}
    problem = Remembering(6, 0)
    gapless.solve(problem, **options)
    for same in (problem, problem, Remembering(6, 0)):
        assert gapless.solve(same, **options).exact.earlier
    assert gapless.solve(Remembering(6, 0), heuristic=lambda _: (0,) * 6, **options).exact.earlier
    problem.room += 1
    with pytest.raises(gapless.InputError, match="another input"):
        gapless.solve(problem, **options)


def test_searches_of_two_subproblems_keep_their_tasks_apart(tmp_path):
    class Open(gapless.Ledger):
        def prove(self, unseen, proof):
            pass

    def by_cases(problem, best, budget):
        gapless.run_search(DepthFirst(Knapsack(6, 0, room=0.2)), best, budget, Open(best))
        budget.checkpoint.save()
        gapless.run_search(DepthFirst(Knapsack(6, 0)), best, budget)

    result = gapless.solve(Knapsack(6, 0), exact=by_cases, checkpoint=tmp_path / "checkpoint.json")
    assert result.value == Knapsack(6, 0).optimum()


def test_a_search_that_is_not_known_again_says_so(tmp_path):
    def marked(problem, best, budget):
        search = DepthFirst(problem)
        search.workers = budget.workers
        gapless.run_search(search, best, budget)

    options = {"exact": marked, "checkpoint": tmp_path / "checkpoint.json"}
    assert not gapless.solve(Knapsack(6, 0), time_limit=0, workers=1, **options).notes
    assert "began anew" in gapless.solve(Knapsack(6, 0), workers=2, **options).notes[0]


def test_a_node_that_cannot_be_stored_does_not_cost_the_result(tmp_path):
    @dataclass
    class Node:
        depth: int

    class Stuck(gapless.Search):
        def roots(self):
            return [gapless.Task(Node(0))]

        def expand(self, node, turn):
            turn.offer((0, 0, 0))
            yield gapless.Task(node, stuck=True)

    with pytest.raises(OSError, match=r"cannot hold a .*Node.*module$") as fault:
        gapless.solve(Knapsack(3, 0), exact=solver(Stuck), checkpoint=tmp_path / "checkpoint.json")
    assert fault.value.result.value == 0


def test_objects_that_are_nested_too_deeply_are_refused_in_a_line(tmp_path):
    problem = Knapsack(3, 0)
    for _ in range(2000):
        problem.chain = [getattr(problem, "chain", None)]
    with pytest.raises(gapless.InputError, match="nested too deeply"):
        gapless.solve(problem, exact=solver(DepthFirst), checkpoint=tmp_path / "checkpoint.json")


def test_a_problem_that_refuses_pickling_in_its_own_way_is_solved_here():
    problem = Knapsack(6, 0)
    problem.lock = multiprocessing.Lock()
    with gapless.Budget(60, workers=2, effort=100_000) as budget:
        result = solve(problem, budget, "none", solver(DepthFirst))
    assert (result.status, result.value) == ("optimal", problem.optimum())


class Returning(DepthFirst):
    def expand(self, node, turn):
        if len(node.chosen) > self.items:
            yield gapless.Task(node)
        return list(super().expand(node, turn))


class Unlisted(DepthFirst):
    def expand(self, node, turn):
        return gapless.Task(Prefix((1,)))


@pytest.mark.parametrize("search", [Returning, Unlisted])
def test_tasks_that_are_returned_by_mistake_prove_nothing(search):
    with pytest.raises(gapless.SolverError, match="`expand`"):
        gapless.solve(Knapsack(4, 0), exact=solver(search))
