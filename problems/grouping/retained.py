"""What a grouping keeps of its table, whichever measure chose it."""

from typing import Any

from gapless.core.data import Floats
from gapless.problems.grouping.association import AssociationProblem
from gapless.problems.grouping.measure import proportions
from gapless.problems.grouping.measures import standardized_residuals

# A residual is right to about 1e-16, so a phi2 below this may be nothing but rounding.
_LEAST_PHI2 = 1e-24


def chi2_share(problem: AssociationProblem[Any], solution: Any) -> float | None:
    """The merged table's chi-squared over the whole table's, or None if that is 0."""
    whole = _phi2(problem.shares)
    if whole < _LEAST_PHI2:
        return None
    return min(_phi2(proportions(problem.merged(solution))) / whole, 1.0)


def _phi2(shares: Floats) -> float:
    return float((standardized_residuals(shares) ** 2).sum())
