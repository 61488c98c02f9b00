"""The fewest errors with k colors as a CP-SAT model."""

import math
from itertools import pairwise

import numpy as np
from ortools.sat.python import cp_model

from gapless.exact.coloring.errors_core import ErrorsCore
from gapless.exact.coloring.turns import Work, run
from gapless.exact.cpsat import run_cpsat
from gapless.problems.budget import Budget
from gapless.problems.coloring.problem import FewestErrors
from gapless.problems.data import Codes
from gapless.problems.errors import InputError
from gapless.problems.incumbent import Incumbent

MAX_CLAUSES = 2_000_000
_ORDERED_COLUMNS = 30
_CLAUSE_COST = 5000


class ErrorsModel:
    """Each column takes a color, and each cell of G a class. An entry is wrong unless the cell of
    its row and its column's color has its class."""

    def __init__(self, core: ErrorsCore) -> None:
        self.core, self.model = core, cp_model.CpModel()
        self.takes: list[list[cp_model.IntVar]] = []
        self.fits = len(core.matrix.rows) * core.k <= MAX_CLAUSES

    def build(self) -> Work:
        model, matrix, colors = self.model, self.core.matrix, range(self.core.k)
        for column in range(matrix.width):
            self.takes.append([model.new_bool_var(f"x{column}_{color}") for color in colors])
            model.add_exactly_one(self.takes[-1])
            yield len(colors) * _CLAUSE_COST
        self._break_symmetry()
        wrong = []
        for row, (first, end) in enumerate(pairwise(matrix.row_starts.tolist())):
            says = {
                label: [model.new_bool_var(f"g{row}_{color}_{label}") for color in colors]
                for label in np.unique(matrix.labels[first:end]).tolist()
            }
            for cell in zip(*says.values(), strict=True):
                model.add_exactly_one(cell)
            for entry in range(first, end):
                wrong.append(model.new_bool_var(f"wrong{entry}"))
                pairs = zip(self.takes[matrix.columns[entry]], says[matrix.labels[entry]], strict=True)
                for taken, right in pairs:
                    model.add_bool_or(~taken, right, wrong[-1])
                yield len(colors) * _CLAUSE_COST
        model.minimize(cp_model.LinearExpr.weighted_sum(wrong, matrix.counts.astype(int).tolist()))

    def solve(self, best: Incumbent[Codes], budget: Budget, **parameters: object) -> None:
        outcome = run_cpsat(self.model, budget, **PARAMS, **parameters)
        if outcome.found:
            taken = [list(map(outcome.solver.boolean_value, row)) for row in self.takes]
            self.core.offer(np.argmax(taken, axis=1).astype(np.int32), best)
        if outcome.bound is not None:
            best.prove(math.ceil(outcome.bound - 1e-6), "CP-SAT")

    def _break_symmetry(self) -> None:
        """Number the colors as they first occur along the heaviest columns."""
        matrix = self.core.matrix
        weights = np.bincount(matrix.columns, matrix.counts, matrix.width)
        heaviest = [self.takes[i] for i in np.argsort(-weights, kind="stable")[:_ORDERED_COLUMNS]]
        for place, takes in enumerate(heaviest):
            for color in range(1, len(takes)):
                earlier = [other[color - 1] for other in heaviest[:place]]
                self.model.add_bool_or(~takes[color], *earlier)

PARAMS={}

def cpsat(problem: FewestErrors, best: Incumbent[Codes], budget: Budget) -> None:
    model = ErrorsModel(ErrorsCore.started(problem, best))
    if best.closed:
        return
    if not model.fits:
        problem.notes.append("the model is too large for CP-SAT")
        return
    run(model.build(), budget)
    model.solve(best, budget)


def exported_model(problem: FewestErrors, value: float | None) -> cp_model.CpModel:
    model = ErrorsModel(ErrorsCore(problem))
    if not model.fits:
        raise InputError(f"the model would have more than {MAX_CLAUSES:,} clauses")
    run(model.build(), Budget())
    return model.model
