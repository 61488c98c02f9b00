"""From a problem to the solvers' arrays, and from groups of atoms back to a solution."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from gapless.core.data import Ints
from gapless.core.problem import Solution
from gapless.heuristics.grouping.shared.atoms import Axis, Core, axis_of
from gapless.heuristics.grouping.shared.margins import lacks_cases, most_groups
from gapless.problems.grouping.association import AssociationProblem
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping, merge_table
from gapless.problems.grouping.traits import ORDINAL
from gapless.problems.grouping.trend import MIRRORED

Posed = TypeVar("Posed")


def _once_per_problem(pose: Callable[[Any], Posed]) -> Callable[[Any], Posed]:
    known: WeakKeyDictionary[Any, Posed] = WeakKeyDictionary()

    @wraps(pose)
    def posed(problem: Any) -> Posed:
        return known.get(problem) or known.setdefault(problem, pose(problem))

    return posed


def _limits(problem: AssociationProblem[Any]) -> tuple[float, float, float]:
    return problem.least_share, problem.least_col_share, problem.least_cell


@_once_per_problem
def core_of(problem: GroupingProblem) -> Core:
    shares, traits = problem.shares, problem.measure.traits
    rows, cols = axis_of(problem.rows, shares.sum(1)), axis_of(problem.cols, shares.sum(0))
    if traits & ORDINAL:
        rows, cols = (axis._replace(most=min(axis.most, axis.ordinals)) for axis in (rows, cols))
    p = merge_table(shares, rows.atom_of, cols.atom_of)
    core = Core(p, rows, cols, traits, *_limits(problem))
    return core._replace(rows=rows._replace(most=0)) if lacks_cases(core) else core


@_once_per_problem
def axes_of(problem: GroupingProblem | CrossedProblem) -> list[Axis]:
    """The atoms of the rows, or of each predictor, and then those of the columns."""
    if isinstance(problem, GroupingProblem):
        return [core_of(problem).rows, core_of(problem).cols]
    masses = [np.bincount(cells, problem.shares.sum(1)) for cells in problem.cells]
    sides = zip([*problem.sides, problem.cols], [*masses, problem.shares.sum(0)], strict=True)
    return [axis_of(side, mass.astype(float)) for side, mass in sides]


def trend_by_atoms(problem: GroupingProblem) -> str | None:
    """The trend, if it binds, of the classes' second atom. A floating class is always that one."""
    if not (problem.trend and problem.trend_binds):
        return None
    classes = axes_of(problem)[1 - problem.trend_axis]
    return MIRRORED[problem.trend] if classes.atom_of[0] else problem.trend


def from_atoms(problem: AssociationProblem[Solution], groups: Sequence[Ints]) -> Solution:
    """The solution for groups of the atoms of each axis."""
    *rows, cols = (each[axis.atom_of] for each, axis in zip(groups, axes_of(problem), strict=True))
    two_way = isinstance(problem, GroupingProblem)
    return cast(Solution, Grouping(rows[0], cols) if two_way else CrossedGrouping(rows, cols))


def is_contradictory(problem: AssociationProblem[Any]) -> bool:
    """Whether the rules and the margins show at once that nothing is feasible."""
    if isinstance(problem, GroupingProblem):
        return core_of(problem).contradictory
    assert isinstance(problem, CrossedProblem)
    *predictors, target = axes_of(problem)
    least_row = max(problem.least_share, target.fewest * problem.least_cell)
    groups = [most_groups(axis, axis.mass, least_row) for axis in predictors]
    if any(most < axis.fewest for most, axis in zip(groups, predictors, strict=True)):
        return True
    most = min(problem.most_rows, math.prod(groups))
    if not least_row:
        return most < problem.shape.fewest or target.most < target.fewest
    # The merged table's rows are groups of combinations, though not just any.
    mass, no_pairs = problem.shares.sum(1), np.empty((0, 2), dtype=np.int64)
    each = np.arange(len(mass))
    p = merge_table(problem.shares, each, target.atom_of)
    rows = Axis(each, mass, 0, problem.shape.fewest, most, no_pairs)
    traits = problem.measure.traits
    return lacks_cases(Core(p, rows, target, traits, *_limits(problem)))
