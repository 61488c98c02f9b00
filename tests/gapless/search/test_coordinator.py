"""The search core against brute force, on every executor."""

import os
import threading

import pytest
from knapsack import (
    BestFirst,
    DepthFirst,
    Knapsack,
    Packings,
    Racing,
    RacingOnThreads,
    count,
    solver,
)

import gapless
from gapless import Method, Race, Task
from gapless.solving.solve import solve
from gapless.testing import check_solver

SEARCHES = [DepthFirst, BestFirst, Racing, RacingOnThreads]


def run(problem, search, workers=1, effort=None):
    with gapless.Budget(60, workers=workers, effort=effort) as budget:
        return solve(problem, budget, "none", solver(search))


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(
    ("seed", "sense", "room"), [(0, "max", 0.5), (1, "min", 0.4), (2, "max", -1)]
)
def test_a_search_keeps_the_contract(search, seed, sense, room):
    problem = Knapsack(9, seed, sense, room)
    assert check_solver(problem, "exact", solver(search), problem.optimum()).exact.tasks


@pytest.mark.parametrize("search", [BestFirst, Racing])
def test_a_search_keeps_the_contract_on_a_cluster(search, scheduler):
    problem = Knapsack(9, 3)
    check_solver(problem, "exact", solver(search), problem.optimum(), (3, 40), scheduler)


def test_a_count_is_exact_on_every_executor_and_through_checkpoints(scheduler):
    problem = Packings(8, 0)
    whole = check_solver(problem, "exact", count, problem.optimum(), (3, 10, 40), scheduler)
    assert whole.count == len(problem.solutions())


@pytest.mark.parametrize("search", [BestFirst, RacingOnThreads])
@pytest.mark.parametrize("workers", [2, 3, 7])
@pytest.mark.parametrize("effort", [1, 120_000, 900_000])
def test_a_parallel_run_repeats_every_step(search, workers, effort):
    problem = Knapsack(8, effort)
    first, again = (run(problem, search, workers, effort) for _ in range(2))
    assert first.value == problem.optimum()
    assert first.exact.tasks == again.exact.tasks
    assert [step[1:] for step in first.exact.trace] == [step[1:] for step in again.exact.trace]


def test_the_trace_has_each_improvement_and_ends_with_the_result():
    result = run(Knapsack(10, 0), BestFirst, effort=200_000)
    seconds, values, bounds = zip(*result.exact.trace, strict=True)
    assert len(seconds) > 10
    assert list(seconds) == sorted(seconds)
    assert list(bounds) == sorted(bounds, reverse=True)
    assert values[-1] == bounds[-1] == result.value


def test_a_heuristic_has_a_trace_of_its_improvements():
    def rising(problem):
        yield from [(0, 0, 0), (0, 0, 0), (1, 0, 0)]

    problem = Knapsack(3, 0)
    trace = gapless.solve(problem, heuristic=rising).heuristic.trace
    assert [step[1:] for step in trace] == [[0, None], [problem.profits[0], None]]


class Places(DepthFirst):
    def expand(self, node, turn):
        turn.learn((os.getpid(), threading.get_ident()), True)
        return super().expand(node, turn)

    def proof(self, known):
        processes = {key[0] for key in known if isinstance(key, tuple)}
        return "here" if processes <= {os.getpid()} else "elsewhere"


def test_an_easy_instance_starts_no_worker_and_a_hard_one_does():
    assert run(Knapsack(6, 0), Places, workers=2).exact.proof == "here"
    assert run(Knapsack(6, 0), Places, workers=2, effort=100_000).exact.proof == "elsewhere"


def test_a_problem_that_cannot_be_sent_is_solved_here_and_refused_for_a_cluster(scheduler):
    problem = Knapsack(12, 0)
    problem.lock = threading.Lock()
    result = run(problem, Places, workers=2, effort=1_000_000)
    assert result.exact.proof == "here"
    assert "could not use all workers" in result.notes[0]
    with pytest.raises(gapless.InputError, match="cannot go to a cluster"):
        gapless.solve(problem, exact=solver(Places), scheduler=scheduler)


class LateRace(RacingOnThreads):
    """Its race has shorter turns than the run has come to."""

    first_effort = 100_000


def test_workers_take_over_in_the_midst_of_a_race():
    problem = Knapsack(11, 0)
    assert run(problem, LateRace, workers=2).value == problem.optimum()


class Stuck(DepthFirst):
    def roots(self):
        helper = Method([Task("done")], proves=False)
        return [Task("wide", 1000, stuck=True), Race([helper], bound=500), *super().roots()]

    def expand(self, node, turn):
        return [] if node == "done" else super().expand(node, turn)


def test_what_no_method_can_finish_stays_open_with_its_bound():
    problem = Knapsack(6, 0)
    result = run(problem, Stuck)
    assert (result.status, result.value, result.exact.bound) == (
        "feasible",
        problem.optimum(),
        1000,
    )


class StoppedKernel(DepthFirst):
    pauses = True

    def expand(self, node, turn):
        turn.offer((0,) * 6)
        turn.prove(900, "a valid step")
        yield 1
        turn.budget.stop("memory")
        turn.prove(0, "what a stopped kernel left behind")


def test_what_a_task_claims_after_a_stop_is_dropped():
    result = run(Knapsack(6, 0), StoppedKernel)
    assert (result.value, result.exact.bound, result.stopped) == (0, 900, "memory")


class Faulty(DepthFirst):
    def expand(self, node, turn):
        if len(node.chosen) == 3:
            raise KeyError("lost")
        return super().expand(node, turn)


class FaultyOnThreads(Faulty):
    frees_gil = True


class Numbered(DepthFirst):
    def expand(self, node, turn):
        yield 1


class Bare(DepthFirst):
    def expand(self, node, turn):
        return [(1, 2)]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("search", "message"),
    [
        (Faulty, r"KeyError\('lost'\) in (test_coordinator.py|`expand`), line"),
        (FaultyOnThreads, r"KeyError\('lost'\) in test_coordinator.py"),
        (Bare, "must be given as a `Task`"),
        (Numbered, "must be given as a `Task`"),
    ],
)
def test_a_fault_in_a_task_is_named(search, message, workers):
    with pytest.raises(gapless.SolverError, match=message):
        run(Knapsack(6, 0), search, workers, effort=1)
