"""The spine, driven by solvers that misbehave on a problem small enough to see through."""

import os
import signal
import threading
import time

import pytest

from gapless.core.budget import Budget
from gapless.core.errors import InvalidSolutionError, SolverError, WrongAnswerError
from gapless.core.problem import Problem
from gapless.solving.solve import solve


class LargestDigit(Problem):
    name, variant, sense = "grouping", "digit", "max"
    title, objective, size = "Digits", "digit", 10
    notes = ()

    def score(self, solution):
        if solution not in range(10):
            raise InvalidSolutionError("not a digit")
        return solution

    def describe(self, solution):
        return {"digit": solution}

    def parse(self, described):
        return described["digit"]


def run(heuristic, exact, **limits):
    with Budget(**limits) as budget:
        return solve(LargestDigit(), budget, heuristic, exact)


def find_six_and_wait(problem, best, budget):
    best.offer(6)
    best.prove(8, "a guess")
    while not budget.stopped:
        time.sleep(0.005)


def test_a_proof_closes_the_gap():
    def exact(problem, best, budget):
        best.offer(9)
        best.prove_exhausted("counting")

    result = run(lambda problem: {"digit": 3}, exact)
    assert (result.status, result.stopped, result.exact.bound) == ("optimal", None, 9)
    assert (result.gap.absolute, result.gap.relative) == ([6, 6], [6 / 9, 6 / 9])


def test_a_stopped_run_keeps_its_solution_and_bound():
    result = run(lambda problem: 3, find_six_and_wait, time_limit=0.05)
    assert (result.status, result.stopped) == ("feasible", "time")
    assert (result.exact.value, result.exact.bound, result.gap.absolute) == (6, 8, [3, 5])


def test_the_memory_limit_stops_a_run():
    assert run("none", find_six_and_wait, memory_limit=1).stopped == "memory"


def test_ctrl_c_stops_a_run_and_leaves_no_handler():
    def exact(problem, best, budget):
        os.kill(os.getpid(), signal.SIGINT)
        find_six_and_wait(problem, best, budget)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    result = run("none", exact)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert (result.stopped, result.value) == ("interrupt", 6)


def test_a_solver_that_ignores_the_stop_is_left_behind():
    release = threading.Event()
    result = run(lambda problem: 3, lambda *_: release.wait(30), time_limit=0.01)
    release.set()
    assert (result.status, result.value, result.exact.bound) == ("feasible", 3, None)


def test_no_solution_is_infeasible_only_with_a_proof():
    assert run(lambda problem: None, lambda *_: None).status == "unknown"
    result = run(lambda problem: None, lambda _, best, __: best.prove_exhausted("counting"))
    assert (result.status, result.heuristic.value, result.gap) == ("infeasible", None, None)


def test_a_bound_that_a_solution_beats_is_a_failure():
    with pytest.raises(SolverError, match="contradicts"):
        run(lambda problem: 7, lambda _, best, __: best.prove(5, "a mistake"))


@pytest.mark.parametrize("answer", [12, {"number": 3}])
def test_a_wrong_answer_is_never_scored(answer):
    with pytest.raises(WrongAnswerError):
        run(lambda problem: answer, "none")


def test_a_heuristic_cannot_change_how_it_is_scored():
    def cheat(problem):
        problem.score = lambda solution: 100
        return 3

    assert run(cheat, "none").value == 3


def test_a_part_stops_with_its_budget():
    with Budget() as budget, budget.part(60) as part:
        budget.stop("interrupt")
        assert solve(LargestDigit(), part, "none", find_six_and_wait).stopped == "interrupt"
