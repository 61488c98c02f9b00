"""The Dinkelbach test: does some grouping's gain exceed the cutoff times its divisor?

The objective is a ratio, but that question is linear. Each solution found raises the cutoff, and a
test that finds none proves an upper bound. This file holds the cutoff, and reports such bounds.
"""

from dataclasses import dataclass

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.core.incumbent import Incumbent
from gapless.heuristics.grouping.reach import feasible_grouping
from gapless.heuristics.grouping.shared.objective import objective_of, value_of
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import SLOW_SPECTRUM_CELLS, spectral_bounds
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping
from gapless.search.turn import Turn

# Searches look for values higher by this much, so that ties and rounding cannot hold them up.
MARGIN = 1e-10
_SLOW_START_CELLS = 10_000


@dataclass
class Cutoff:
    """The best value so far or, in order to prove a bound, the higher value `at_least`."""

    problem: GroupingProblem
    best: Incumbent[Grouping] | Turn
    at_least: float = -1.0

    @property
    def value(self) -> float:
        """Negative while any feasible grouping would do."""
        found = self.best.cutoff
        return self.at_least if found is None else max(self.at_least, found + MARGIN)

    @property
    def objective(self) -> float:
        return objective_of(self.problem.measure.traits, self.value)


def offer_a_start(
    problem: GroupingProblem, best: Incumbent[Grouping] | Turn, budget: Budget
) -> None:
    """Any feasible grouping, if a stop came before the first solution or may well do so."""
    needed = best.cutoff is None and (budget.stopped or problem.size > _SLOW_START_CELLS)
    if needed and (start := feasible_grouping(core_of(problem))) and problem.allows(start):
        best.offer(start)


def report(
    problem: GroupingProblem, upper_bounds: Floats, best: Incumbent[Grouping], proof: str
) -> None:
    """Prove the highest of the upper bounds."""
    if (highest := float(upper_bounds.max())) < 0:
        best.prove_exhausted(proof)
    else:
        best.prove(max(value_of(problem.measure.traits, highest), best.cutoff or 0), proof)


def free_bounds(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> Floats:
    """Prove and return the bounds that take no search, even after a stop."""

    def proven(proof: str, rough: bool) -> Floats:
        upper_bounds = spectral_bounds(core_of(problem), rough=rough)
        report(problem, upper_bounds, best, proof if upper_bounds.max() >= 0 else "the constraints")
        return upper_bounds

    if problem.size > SLOW_SPECTRUM_CELLS:
        upper_bounds = proven("the phi2 of the whole table", rough=True)
        if budget.stopped:
            return upper_bounds
    return proven("the singular values", rough=False)
