"""Scores every grouping, one at a time. It takes any measure, and crossed predictors too."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.core.errors import InputError, InvalidSolutionError
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Solution
from gapless.exact.grouping.partitions import partitions
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.posing import axes_of, from_atoms, is_contradictory
from gapless.problems.grouping.association import AssociationProblem
from gapless.problems.grouping.measure import Measure

# Sums of a user's terms are trusted to this part of their magnitude.
ROUNDING = 1e-12


def exhaustive(
    problem: AssociationProblem[Solution], best: Incumbent[Solution], budget: Budget
) -> None:
    if is_contradictory(problem):
        return best.prove_exhausted("the constraints")
    bound_by_monotony(problem, best)
    for groups in groupings(axes_of(problem)):
        if best.closed or budget.expired():
            return None
        with suppress(InvalidSolutionError):
            best.offer(from_atoms(problem, groups))
    return best.prove_exhausted("exhaustion")


def bound_by_monotony(problem: AssociationProblem[Solution], best: Incumbent[Solution]) -> None:
    """If merging never raises a measure, the finest table bounds all. It takes no search."""
    measure, axes = problem.measure, axes_of(problem)
    if not measure.monotone:
        return
    counts = problem.merged(from_atoms(problem, [np.arange(len(axis.mass)) for axis in axes]))
    if measure.group and measure.columns not in (None, counts.shape[1]):
        return  # Its terms are defined only once the columns are merged.
    if measure.function:
        bound = measure.of(counts)
    else:
        total, (rows, cols) = math.fsum(measure.terms(counts).flat), counts.shape
        shapes = product(range(2, rows + 1), range(axes[-1].fewest, cols + 1))
        bound = max(total / measure.divisor_of(*shape) for shape in shapes)
    # An infeasible table bounds nothing.
    if bound > -math.inf:
        prove_objective(measure, bound, best, "the unmerged table")


def prove_objective(measure: Measure, bound: float, best: Incumbent[Any], proof: str) -> None:
    """Prove a bound on what goes into the measure's transform."""
    if (value := value_bound(measure, bound)) is not None:
        best.prove(value if best.cutoff is None else max(value, best.cutoff), proof)


def value_bound(measure: Measure, bound: float) -> float | None:
    """A transform need not be defined for a number that no table reaches. Then there is none."""
    with suppress(InputError):
        value = measure.transformed(bound + ROUNDING * abs(bound))
        return value if value > -math.inf else None
    return None


def groupings(axes: Sequence[Axis]) -> Iterator[list[Ints]]:
    """Unlike `itertools.product`, this never holds all partitions of a side."""
    if not axes:
        yield []
        return
    for count in range(axes[0].fewest, axes[0].most + 1):
        for groups in partitions(axes[0], count, False):
            for others in groupings(axes[1:]):
                yield [np.array(groups), *others]
