"""Tasks that need one costly fact, and local searches beside a proof that has few tasks."""

import pytest
from knapsack import DepthFirst, Knapsack, Prefix, solver

import gapless
from gapless import Method, Race, Task
from gapless.solving.solve import solve
from gapless.testing import check_solver


class Memoizing(DepthFirst):
    """Every prefix needs a fact about its length, which takes several pauses to work out."""

    best_first = frees_gil = pauses = True

    def expand(self, node, turn):
        if (key := len(node.chosen)) not in turn.known:
            if not turn.holds(key):
                yield Task(node, needs=key)
                return
            self.note(key)
            yield from [100_000] * 3
            turn.learn(key, True)
        yield from super().expand(node, turn)

    def note(self, key):
        pass


def test_a_search_whose_tasks_wait_keeps_the_contract():
    problem = Knapsack(9, 0)
    check_solver(problem, "exact", solver(Memoizing), problem.optimum())


@pytest.mark.parametrize("workers", [1, 3])
def test_a_fact_that_is_held_is_worked_out_once(workers, monkeypatch):
    problem, keys = Knapsack(9, 1), []
    monkeypatch.setattr(Memoizing, "note", keys.append)
    with gapless.Budget(60, workers=workers, effort=100_000) as budget:
        assert solve(problem, budget, "none", solver(Memoizing)).value == problem.optimum()
    assert sorted(keys) == list(range(10))


def test_idle_workers_do_not_start_a_local_search_before_its_time():
    class Delayed(DepthFirst):
        frees_gil = True

        def roots(self):
            late = Method([Task("sample")], delay=1e12, proves=False)
            return [Race([Method([Task(Prefix(()))]), late])]

        def expand(self, node, turn):
            expanded.add(type(node))
            return super().expand(node, turn)

    expanded = set()
    with gapless.Budget(60, workers=3, effort=100_000) as budget:
        assert solve(Knapsack(6, 0), budget, "none", solver(Delayed)).status == "optimal"
    assert expanded == {Prefix}
