"""The compiled exact search, with what keeps a long run useful: better solutions and bounds."""

from functools import partial

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping import steps
from gapless.exact.grouping.by_blocks.blocks import search_by_blocks
from gapless.exact.grouping.by_blocks.ordinal_sides import decide_grid
from gapless.exact.grouping.by_blocks.own_measure import search_uncompiled
from gapless.exact.grouping.by_shape.race import search_by_shape
from gapless.exact.grouping.dinkelbach import Cutoff, follow, free_bounds, offer_a_start
from gapless.exact.grouping.families import family_size
from gapless.exact.grouping.steps import Runner, Step, Steps, forever, race
from gapless.heuristics.grouping.local import LocalSearch
from gapless.heuristics.grouping.shared.objective import value_of
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import allowed_shapes, spectral_bounds
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import PHI2

MOST_GRID_BLOCKS = 12_000_000
# Smaller tables are solved in less time than a local search takes to start.
_FEW_CELLS = 120
_FIRST_CLIMBS = 32
# The effort that better solutions get, and better bounds, for each unit that the proof gets.
_SIDE_SHARE = 0.15
# The part of the gap that each better bound closes. Larger steps soon cost as much as the proof.
_TIGHTENING = 1 / 8


def search(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    if not problem.measure.compiled:
        search_uncompiled(problem, best, budget)
        return
    offer_a_start(problem, best, budget)
    cutoff = Cutoff(problem, best)
    upper_bounds = free_bounds(cutoff, budget)
    tightening = Runner(
        _tighten(problem, upper_bounds, best, budget), 200 * steps.QUANTUM, _SIDE_SHARE
    )
    runners = [*_runners(upper_bounds, cutoff, budget), tightening]
    follow(race(runners), upper_bounds, cutoff, budget, "branch and bound")


def exceeds(problem: GroupingProblem, value: float, budget: Budget, seconds: float) -> bool | None:
    """Whether some grouping scores above `value`, or None if time runs out first.

    That is often far quicker to tell than the optimum is to find.
    """
    if not problem.measure.compiled:
        best = Incumbent(problem)
        with budget.part(seconds) as part:
            search_uncompiled(problem, best, part)
        if best.value is not None and best.value > value:
            return True
        return False if best.closed else None
    upper_bounds, cutoff = (
        spectral_bounds(core_of(problem)),
        Cutoff(problem, Incumbent(problem), value),
    )
    if upper_bounds.max() <= cutoff.objective:
        return False
    deadline = budget.elapsed + seconds
    for step in race(_runners(upper_bounds, cutoff, budget)):
        if any(problem.score(solution) > value for solution in step.solutions):
            return True
        if budget.expired() or budget.elapsed > deadline:
            return None
    return False


def _runners(upper_bounds: Floats, cutoff: Cutoff, budget: Budget) -> list[Runner]:
    """The proof, and the local search that supplies its first solution and better ones later."""
    problem = cutoff.problem
    small = min(core_of(problem).p.shape) <= 4 or problem.size <= _FEW_CELLS
    improving = forever(_improve(problem, cutoff.best, budget))
    return [
        Runner(improving, 2 * steps.QUANTUM if small else 0, _SIDE_SHARE),
        Runner(_dinkelbach_test(upper_bounds, cutoff, budget)),
    ]


def _dinkelbach_test(upper_bounds: Floats, cutoff: Cutoff, budget: Budget) -> Steps:
    """End once nothing beats the cutoff, and lower the upper bounds to it."""
    core, ordinal_measure = core_of(cutoff.problem), cutoff.problem.measure.ordinal
    rows, cols = core.p.shape
    fits = family_size(core.rows) * family_size(core.cols) <= MOST_GRID_BLOCKS
    if ordinal_measure and not fits:
        yield from forever()
    elif ordinal_measure or (fits and core.rows.ordinals == rows and core.cols.ordinals == cols):
        shapes = upper_bounds > cutoff.objective if core.traits & PHI2 else allowed_shapes(core)
        if cols > rows:
            core, shapes = core.transposed(), shapes.T
        yield from search_by_blocks(core, shapes, cutoff, partial(decide_grid, budget))
        np.minimum(upper_bounds, cutoff.objective, out=upper_bounds)
    else:
        yield from search_by_shape(core, upper_bounds, cutoff, budget)


def _improve(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> Steps:
    """Local search: a first burst that takes no turn from the proof, then its share."""
    local, known, burst = LocalSearch(problem, budget.seed), None, 0
    for number, effort in enumerate(local.climbs(best.solution)):
        burst += effort
        free = number < _FIRST_CLIMBS and burst < 10 * steps.QUANTUM
        yield Step(0 if free else effort, None if local.best is known else local.best)
        known = local.best


def _tighten(
    problem: GroupingProblem, upper_bounds: Floats, best: Incumbent[Grouping], budget: Budget
) -> Steps:
    """Rule out ever lower values above the best. Each is a bound, far cheaper than the proof."""
    while True:
        bound = value_of(problem.measure.traits, float(upper_bounds.max()))
        lower = bound - (bound - (best.cutoff or 0)) * _TIGHTENING
        yield from _dinkelbach_test(upper_bounds, Cutoff(problem, best, lower), budget)
        yield Step(steps.QUANTUM)
