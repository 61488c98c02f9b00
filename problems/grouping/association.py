"""What grouping a table and grouping several predictors share: the merged table is judged alike."""

from abc import abstractmethod

import numpy as np

from gapless.problems.data import Floats
from gapless.problems.errors import InvalidSolutionError
from gapless.problems.grouping.core import SLACK
from gapless.problems.grouping.measures import Measure
from gapless.problems.precision import check_range
from gapless.problems.problem import Problem, Solution


class AssociationProblem(Problem[Solution]):
    """Merge `counts`, whose proportions are `shares`, so as to maximize `measure`."""

    name = "grouping"
    sense = "max"

    measure: Measure
    counts: Floats
    shares: Floats
    min_share: float
    min_cell: float
    # `min_share` always binds the groups of rows.
    share_binds_cols = True

    @property
    def objective(self) -> str:
        return self.measure.title

    @property
    def size(self) -> int:
        return self.counts.size

    @property
    def least_share(self) -> float:
        return self.min_share * (1 - SLACK)

    @property
    def least_col_share(self) -> float:
        return self.least_share if self.share_binds_cols else 0.0

    @property
    def least_cell(self) -> float:
        """`min_cell` as a share of the cases, whose total may overflow."""
        return self.min_cell / float(self.counts.max()) * float(self.shares.max()) * (1 - SLACK)

    def score(self, solution: Solution) -> float:
        return self.measure.of(self._checked_shares(solution))

    def allows(self, solution: Solution) -> bool:
        """Whether a solution satisfies every constraint."""
        try:
            self._checked_shares(solution)
        except InvalidSolutionError:
            return False
        return True

    def plain_bound(self) -> float:
        return 1.0

    @abstractmethod
    def _merged_shares(self, solution: Solution) -> Floats:
        """The merged table, once the groups are checked against the rules of their sides."""

    def _check_margins(self, row: str, column: str) -> None:
        """Refuse a table past the range of exact results. Single cells may be however small."""
        for axis, noun in ((1, row), (0, column)):
            # Every margin has cases, even one whose share underflows.
            check_range(np.maximum(self.shares.sum(axis), np.finfo(float).tiny), noun)

    def _checked_shares(self, solution: Solution) -> Floats:
        shares = self._merged_shares(solution)
        # Twice the solvers' slack, so that rounding cannot make the two disagree.
        if self.min_share:
            least = shares.sum(1).min()
            if self.share_binds_cols:
                least = min(least, shares.sum(0).min())
            if least < self.least_share * (1 - SLACK):
                raise InvalidSolutionError(f"a group holds less than {self.min_share} of the cases")
        if self.min_cell and shares.min() < self.least_cell * (1 - SLACK):
            raise InvalidSolutionError(f"a cell holds less than {self.min_cell:g}")
        return shares
