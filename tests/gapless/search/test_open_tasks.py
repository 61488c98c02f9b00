"""Whose turn it is, where a best-first search has races that its next steps wait for."""

from types import SimpleNamespace

import pytest

from gapless.search.open_tasks import OpenMethod
from gapless.search.sense import Sense
from gapless.search.tasks import Method, Race, Task
from gapless.search.worker import Ranks


def ordered_bounds(parts, sense):
    """Those of the tasks that get a turn, one each, while no reply comes."""
    sense = Sense(sense)
    root = OpenMethod(Method(parts), sense, Ranks(SimpleNamespace(best_first=True), sense))
    bounds = []
    while (route := root.next_route()) is not None:
        method = route[-1][1] if route else root
        tasks, _ = method.take(1, ())
        method.ordered.append(SimpleNamespace(tasks=tasks))
        bounds.append(abs(tasks[0].bound))
    return bounds


def stage(bound, tasks):
    parts = [Task(number, bound) for number in range(tasks)]
    return Race([Method(parts)], [Task("sequel", bound)], bound)


@pytest.mark.parametrize(("sense", "sign"), [("min", 1), ("max", -1)])
def test_the_weakest_bound_goes_first_and_work_ahead_of_it_gets_one_turn(sense, sign):
    parts = [stage(7 * sign, 3), stage(6 * sign, 3), Task("alone", 5 * sign), stage(5 * sign, 2)]
    assert ordered_bounds(parts, sense) == [5, 5, 5, 6]


def test_a_stuck_task_holds_nothing_back():
    assert ordered_bounds([Task("stuck", 1, stuck=True), stage(6, 3)], "min") == [6, 6, 6]


def test_without_races_every_task_gets_a_turn():
    assert ordered_bounds([Task(bound, bound) for bound in (7, 5, 6)], "min") == [5, 6, 7]
