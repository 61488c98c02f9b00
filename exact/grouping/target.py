"""What a search has to beat, and the reporting of what it finds and proves."""

from dataclasses import dataclass

from gapless.exact.grouping.steps import Steps
from gapless.heuristics.grouping.reach import feasible_grouping
from gapless.heuristics.grouping.shared.objective import merit_of, value_of
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import SLOW_SPECTRUM_CELLS, spectral_ceilings
from gapless.problems.budget import Budget
from gapless.problems.data import Floats
from gapless.problems.grouping.core import Grouping
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.incumbent import Incumbent

# Searches look for values higher by this much, so that ties and rounding cannot hold them up.
MARGIN = 1e-10
_SLOW_START_CELLS = 10_000


@dataclass
class Target:
    """The best value so far or, in order to prove a bound, a higher `floor`."""

    problem: GroupingProblem
    best: Incumbent[Grouping]
    floor: float = -1.0

    @property
    def value(self) -> float:
        """Negative while any feasible grouping would do."""
        found = self.best.cutoff
        return self.floor if found is None else max(self.floor, found + MARGIN)

    @property
    def merit(self) -> float:
        return merit_of(self.problem.measure.traits, self.value)


def offer_a_start(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    """Any feasible grouping, if a stop came before the first solution or may well do so."""
    needed = best.cutoff is None and (budget.stopped or problem.size > _SLOW_START_CELLS)
    if needed and (start := feasible_grouping(core_of(problem))):
        best.offer(start)


def report(ceilings: Floats, target: Target, proof: str) -> None:
    """Prove the highest of the ceilings."""
    best, highest = target.best, float(ceilings.max())
    if highest < 0:
        best.prove_exhausted(proof)
    else:
        bound = value_of(target.problem.measure.traits, highest)
        best.prove(max(bound, best.cutoff or 0), proof)


def first_ceilings(target: Target, budget: Budget) -> Floats:
    """Prove and return the bounds that take no search, even after a stop."""

    def proven(proof: str, rough: bool) -> Floats:
        ceilings = spectral_ceilings(core_of(target.problem), rough=rough)
        report(ceilings, target, proof if ceilings.max() >= 0 else "the constraints")
        return ceilings

    if target.problem.size > SLOW_SPECTRUM_CELLS:
        ceilings = proven("the phi2 of the whole table", rough=True)
        if budget.stopped:
            return ceilings
    return proven("the singular values", rough=False)


def follow(search: Steps, ceilings: Floats, target: Target, budget: Budget, proof: str) -> None:
    """Run a search that lowers the ceilings, and report its solutions and bounds as they come."""
    best = target.best
    if best.closed or budget.expired():
        return
    unreported = 0.0
    for step in search:
        for solution in step.solutions:
            best.offer(solution)
        # A kernel that was stopped leaves no valid answer, so the search may not go on from it.
        if best.closed or budget.expired():
            break
        if (unreported := unreported + step.effort) > 1e6 + 10 * ceilings.size:
            report(ceilings, target, proof)
            unreported = 0.0
    report(ceilings, target, proof)
