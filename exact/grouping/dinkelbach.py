"""The Dinkelbach test: does some grouping's gain exceed the cutoff times its divisor?

The objective is a ratio, but that question is linear. Each solution found raises the cutoff, and a
test that finds none proves an upper bound. This file holds the cutoff, and reports such bounds.
"""

from dataclasses import dataclass

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.steps import Steps
from gapless.heuristics.grouping.reach import feasible_grouping
from gapless.heuristics.grouping.shared.objective import objective_of, value_of
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import SLOW_SPECTRUM_CELLS, spectral_bounds
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping

# Searches look for values higher by this much, so that ties and rounding cannot hold them up.
MARGIN = 1e-10
_SLOW_START_CELLS = 10_000


@dataclass
class Cutoff:
    """The best value so far or, in order to prove a bound, the higher value `at_least`."""

    problem: GroupingProblem
    best: Incumbent[Grouping]
    at_least: float = -1.0

    @property
    def value(self) -> float:
        """Negative while any feasible grouping would do."""
        found = self.best.cutoff
        return self.at_least if found is None else max(self.at_least, found + MARGIN)

    @property
    def objective(self) -> float:
        return objective_of(self.problem.measure.traits, self.value)


def offer_a_start(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    """Any feasible grouping, if a stop came before the first solution or may well do so."""
    needed = best.cutoff is None and (budget.stopped or problem.size > _SLOW_START_CELLS)
    if needed and (start := feasible_grouping(core_of(problem))):
        best.offer(start)


def report(upper_bounds: Floats, cutoff: Cutoff, proof: str) -> None:
    """Prove the highest of the upper bounds."""
    best, highest = cutoff.best, float(upper_bounds.max())
    if highest < 0:
        best.prove_exhausted(proof)
    else:
        bound = value_of(cutoff.problem.measure.traits, highest)
        best.prove(max(bound, best.cutoff or 0), proof)


def free_bounds(cutoff: Cutoff, budget: Budget) -> Floats:
    """Prove and return the bounds that take no search, even after a stop."""

    def proven(proof: str, rough: bool) -> Floats:
        upper_bounds = spectral_bounds(core_of(cutoff.problem), rough=rough)
        report(upper_bounds, cutoff, proof if upper_bounds.max() >= 0 else "the constraints")
        return upper_bounds

    if cutoff.problem.size > SLOW_SPECTRUM_CELLS:
        upper_bounds = proven("the phi2 of the whole table", rough=True)
        if budget.stopped:
            return upper_bounds
    return proven("the singular values", rough=False)


def follow(search: Steps, upper_bounds: Floats, cutoff: Cutoff, budget: Budget, proof: str) -> None:
    """Run a search that lowers the upper bounds, and report solutions and bounds as they come."""
    best = cutoff.best
    if best.closed or budget.expired():
        return
    unreported = 0.0
    for step in search:
        for solution in step.solutions:
            best.offer(solution)
        # A kernel that was stopped leaves no valid answer, so the search may not go on from it.
        if best.closed or budget.expired():
            break
        if (unreported := unreported + step.effort) > 1e6 + 10 * upper_bounds.size:
            report(upper_bounds, cutoff, proof)
            unreported = 0.0
    report(upper_bounds, cutoff, proof)
