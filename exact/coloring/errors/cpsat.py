"""The fewest errors with k colors as a CP-SAT model."""

import math
from collections.abc import Iterator
from itertools import compress, pairwise

import numpy as np
from ortools.sat.python import cp_model

from gapless.core.arrays import by_appearance
from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.errors.reduction import ReducedMatrix
from gapless.exact.cpsat import name_outcome, run_cpsat
from gapless.problems.coloring.problem import FewestErrors

# CP-SAT cannot be stopped while it loads a model, which takes too long past this size.
MAX_CLAUSES = 400_000
MAX_EXPORTED_CLAUSES = 5_000_000
_ORDERED_COLUMNS = 30
_CLAUSE_COST = 8000
# Disjoint sets of entries that cannot all be right give far better bounds than the linear program.
_BY_CORES = {
    "optimize_with_core": True,
    "linearization_level": 0,
    "num_workers": 1,
    "interleave_search": False,
    "cover_optimization": False,
    "core_minimization_level": 1,
}


class ErrorsModel:
    """Each column takes a color, and each cell of G a class. An entry is wrong unless the cell of
    its row and its column's color has its class."""

    def __init__(self, reduced: ReducedMatrix) -> None:
        self.reduced, self.model = reduced, cp_model.CpModel()
        self.clauses = len(reduced.matrix.rows) * reduced.k
        weights = np.bincount(reduced.matrix.columns, reduced.matrix.counts, reduced.matrix.width)
        self._by_weight = np.argsort(-weights, kind="stable")
        self._takes: list[list[cp_model.IntVar]] = []
        self._says: list[dict[int, list[cp_model.IntVar]]] = []
        self._wrong: list[cp_model.IntVar] = []

    def build(self) -> Iterator[int]:
        """Add a little to the model for each item, which is the effort that this took."""
        model, matrix, colors = self.model, self.reduced.matrix, range(self.reduced.k)
        for column in range(matrix.width):
            self._takes.append([model.new_bool_var(f"x{column}_{color}") for color in colors])
            model.add_exactly_one(self._takes[-1])
            yield len(colors) * _CLAUSE_COST
        # Colors are numbered as they first occur along the heaviest columns.
        heaviest = [self._takes[column] for column in self._by_weight[:_ORDERED_COLUMNS]]
        for place, takes in enumerate(heaviest):
            for color in colors[1:]:
                model.add_bool_or(~takes[color], *(other[color - 1] for other in heaviest[:place]))
        wrong = self._wrong
        for row, (first, end) in enumerate(pairwise(matrix.row_starts.tolist())):
            says = {
                label: [model.new_bool_var(f"g{row}_{color}_{label}") for color in colors]
                for label in dict.fromkeys(matrix.labels[first:end].tolist())
            }
            self._says.append(says)
            for cell in zip(*says.values(), strict=True):
                model.add_exactly_one(cell)
            for entry in range(first, end):
                wrong.append(model.new_bool_var(f"wrong{entry}"))
                takes, right = self._takes[matrix.columns[entry]], says[matrix.labels[entry]]
                for color in colors:
                    model.add_bool_or(~takes[color], right[color], wrong[-1])
                yield len(colors) * _CLAUSE_COST
        model.minimize(cp_model.LinearExpr.weighted_sum(wrong, matrix.counts.astype(int).tolist()))

    def solve(self, start: Codes, budget: Budget, seconds: float = math.inf) -> tuple[Codes, int]:
        """The solution and the bound reached within so many of CP-SAT's deterministic seconds."""
        self._hint(self.reduced.colors(start))
        outcome = run_cpsat(self.model, budget, **_BY_CORES, max_deterministic_time=seconds)
        if not outcome.found:
            return start, 0
        taken = [list(map(outcome.solver.boolean_value, row)) for row in self._takes]
        return self.reduced.solution(np.argmax(taken, axis=1)), round(outcome.bound or 0)

    def _hint(self, colors: Codes) -> None:
        """Without a first solution, a search by cores that is stopped would report no bound."""
        colors = by_appearance(colors[self._by_weight]).codes[self._by_weight.argsort()]
        matrix = self.reduced.matrix
        counts = np.zeros((matrix.height, self.reduced.k, matrix.classes))
        counts[matrix.rows, :, matrix.labels] = 1  # Only a class of the row can be its majority.
        np.add.at(counts, (matrix.rows, colors[matrix.columns], matrix.labels), matrix.counts)
        majority = counts.argmax(axis=2)
        missed = majority[matrix.rows, colors[matrix.columns]] != matrix.labels
        holding = [
            *(takes[color] for takes, color in zip(self._takes, colors.tolist(), strict=True)),
            *(
                says[label][color]
                for says, labels in zip(self._says, majority.tolist(), strict=True)
                for color, label in enumerate(labels)
            ),
            *compress(self._wrong, missed),
        ]
        values = np.zeros(len(self.model.proto.variables), np.int64)
        values[[variable.index for variable in holding]] = 1
        self.model.clear_hints()  # type: ignore[no-untyped-call]
        self.model.proto.solution_hint.vars.extend(range(len(values)))
        self.model.proto.solution_hint.values.extend(values.tolist())


def cpsat(problem: FewestErrors, best: Incumbent[Codes], budget: Budget) -> None:
    model = ErrorsModel(ReducedMatrix.started(problem, best))
    if best.closed:
        return
    if model.clauses > MAX_CLAUSES:
        raise InputError("the model is too large for --exact cpsat; use auto")
    for _ in model.build():
        if budget.expired():
            return
    solution, bound = model.solve(np.asarray(best.solution), budget)
    best.offer(solution)
    best.prove(bound, "CP-SAT")


def exported_model(problem: FewestErrors, value: float | None) -> cp_model.CpModel:
    model = ErrorsModel(ReducedMatrix(problem))
    if model.clauses > MAX_EXPORTED_CLAUSES:
        raise InputError(f"the model would have more than {MAX_EXPORTED_CLAUSES:,} clauses")
    for _ in model.build():
        pass
    name_outcome(model.model, value, f"{value or 0:.0f}", "It counts the errors.")
    return model.model
