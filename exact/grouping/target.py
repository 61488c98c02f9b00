"""What a search has to beat, and what is proven about each shape."""

from dataclasses import dataclass

import numpy as np

from gapless.exact.grouping.steps import Steps
from gapless.problems.budget import Budget
from gapless.problems.data import Floats
from gapless.problems.grouping.core import Core, Grouping
from gapless.problems.grouping.measures import GK_TAU, THEIL_U, standardized_residuals
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.shapes import candidate_shapes, shape_divisors
from gapless.problems.grouping.terms import merit_of, value_of
from gapless.problems.incumbent import Incumbent

# Searches look for values higher by this much, so that ties and rounding cannot hold them up.
MARGIN = 1e-10


@dataclass
class Target:
    """The best value so far or, in order to prove a bound, a higher `floor`."""

    problem: GroupingProblem
    best: Incumbent[Grouping]
    floor: float = -1.0

    @property
    def value(self) -> float:
        """Negative while any feasible grouping would do."""
        found = self.best.value
        return self.floor if found is None else max(self.floor, found + MARGIN)

    @property
    def merit(self) -> float:
        return merit_of(self.problem.measure.code, self.value)


def follow(search: Steps, ceilings: Floats, target: Target, budget: Budget, proof: str) -> None:
    """Run a search that lowers the ceilings, and report its solutions and bounds as they come."""
    best = target.best

    def report(proof: str) -> None:
        highest = float(ceilings.max())
        if highest < 0:
            best.prove_exhausted(proof)
        else:
            bound = value_of(target.problem.measure.code, highest)
            best.prove(max(bound, best.value or 0), proof)

    report("the singular values" if ceilings.max() >= 0 else "the constraints")
    if best.closed or budget.expired():
        return
    unreported = 0.0
    for step in search:
        if step.found:
            best.offer(step.found)
        # A kernel that was stopped leaves no valid answer, so the search may not go on from it.
        if best.closed or budget.expired():
            break
        if (unreported := unreported + step.effort) > 1e6 + 10 * ceilings.size:
            report(proof)
            unreported = 0.0
    report(proof)


def spectral_ceilings(core: Core) -> Floats:
    """A bound on the merit of each candidate shape, and minus infinity for the others.

    Merging projects the standardized residuals, so a k x l table keeps at most their top
    min(k, l) - 1 squared singular values. Goodman-Kruskal tau is a mean of phi2 over tables with
    two columns, so it is at most the first, s. A column group of share C has chi-squared
    divergence at most s (1 - C) / C from the rows' margin, and so information at most
    C log(1 + s (1 - C) / C). Against its entropy, -C log C, that is highest for the least C.
    """
    shapes = candidate_shapes(core)
    if core.measure > THEIL_U or not shapes.any():
        return np.where(shapes, 1.0, -np.inf)
    residuals = standardized_residuals(core.p if len(core.p) < core.p.shape[1] else core.p.T)
    squares = np.linalg.eigvalsh(residuals @ residuals.T)[::-1].clip(0) * (1 + 1e-12)
    if core.measure == THEIL_U:
        least = max(core.cols.mass.min(), core.min_share)
        return np.where(shapes, np.log1p(squares[0] * (1 / least - 1)) / -np.log(least), -np.inf)
    if core.measure == GK_TAU:
        return np.where(shapes, squares[0], -np.inf)
    groups = np.minimum.outer(np.arange(len(shapes)), np.arange(shapes.shape[1]))
    return np.where(shapes, squares.cumsum()[groups.clip(2) - 2] / shape_divisors(core), -np.inf)
