"""What grouping a table and grouping several predictors share: the merged table is judged alike."""

from abc import abstractmethod

import numpy as np

from gapless.core.data import Floats
from gapless.core.errors import InputError, InvalidSolutionError
from gapless.core.precision import check_range
from gapless.core.problem import Json, Problem, Solution
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.side import Side
from gapless.problems.grouping.solution import SLACK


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
        shares = self._checked_shares(solution)
        value = self.measure.of(shares if self.measure.compiled else self.merged(solution))
        if value == -np.inf:
            raise InvalidSolutionError(f"the merged table is infeasible for {self.measure.title}")
        return value

    def allows(self, solution: Solution) -> bool:
        """Whether a solution satisfies every constraint."""
        check = self._checked_shares if self.measure.compiled else self.score
        try:
            check(solution)
        except InvalidSolutionError:
            return False
        return True

    def plain_bound(self) -> float | None:
        return self.measure.bound_for(self.counts)

    def plain_proof(self) -> tuple[str, Json | None]:
        return ("the unmerged table", None) if self.measure.bound else super().plain_proof()

    @abstractmethod
    def merged(self, solution: Solution) -> Floats:
        """The counts of the merged table."""

    @abstractmethod
    def _merged_shares(self, solution: Solution) -> Floats:
        """The merged table, once the groups are checked against the rules of their sides."""

    def _fit_columns(self, cols: Side) -> None:
        """Give a measure that needs a certain number of column groups just that."""
        if not (needed := self.measure.columns):
            return
        need = f"{self.measure.name} needs {needed} column groups"
        if not cols.fewest <= needed <= cols.most:
            raise InputError(f"{need}, which the table or the options rule out")
        if len(cols) > needed:
            self.notes.append(f"{need}, so the {len(cols)} columns are merged")
        else:
            # The columns are then classes, not groups, and a class may well be rare.
            self.share_binds_cols = False
        cols.fewest = cols.most = needed

    def _check_margins(self, row: str, column: str) -> None:
        """Refuse a table past the range of exact results. Single cells may be however small."""
        if not self.measure.compiled and self.counts.max() > np.finfo(float).max / self.size:
            raise InputError(f"the counts are too large to add up for {self.measure.name}")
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
