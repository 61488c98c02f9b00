"""A random walk that only calls the measure: a way out of dead ends, and a slow local search."""

from typing import Any

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.core.problem import Solution
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.posing import axes_of, from_atoms
from gapless.problems.grouping.association import AssociationProblem
from gapless.problems.grouping.crossed import CrossedProblem
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping, merge_table

_STEPS_PER_ATOM = 80
_MOST_CELL_VISITS = 100_000_000
# The part of the steps that are taken although they lead away from feasibility.
_DETOURS = 0.05
# A column too many for the measure counts as this many infeasible terms, so that it goes first.
_FAULTS_PER_COLUMN = 3


def walk(
    problem: AssociationProblem[Solution],
    budget: Budget,
    start: list[Ints] | None = None,
    attempt: int = 0,
) -> Solution | None:
    """From these groups of atoms or the coarsest, step toward feasibility and then upward."""
    axes, random = axes_of(problem), np.random.default_rng(budget.seed + attempt)
    groups = start or [np.arange(len(axis.mass)).clip(max=axis.fewest - 1) for axis in axes]
    atoms = [
        (side, atom)
        for side, axis in enumerate(axes)
        for atom in range(len(axis.mass) if axis.fewest < len(axis.mass) else 0)
    ]
    visits = problem.size + len(problem.counts) * len(axes)
    steps = min(_STEPS_PER_ATOM * len(atoms), _MOST_CELL_VISITS // visits)
    rank = _rank(problem, groups)
    for _ in range(steps):
        if budget.expired():
            break
        side, atom = atoms[random.integers(len(atoms))]
        trial = groups.copy()
        trial[side] = _moved(axes[side], groups[side], atom, random)
        reached = _rank(problem, trial)
        if reached <= rank or (rank[0] and random.random() < _DETOURS):
            groups, rank = trial, reached
    return None if rank[0] else from_atoms(problem, groups)


def _moved(axis: Axis, groups: Ints, atom: int, random: np.random.Generator) -> Ints:
    """The atom in another group. On an ordinal side it takes along one end of its group."""
    groups, new = groups.copy(), groups.max() + 1
    if atom >= axis.ordinals:
        groups[atom] = random.integers(new + 1)
    else:
        way = random.choice([-1, 1])
        ahead = groups[: axis.ordinals][atom::way]
        run = np.count_nonzero(ahead == ahead[0])
        ahead[:run] = ahead[run] if run < len(ahead) and random.random() < 0.6 else new
    return np.unique(groups, return_inverse=True)[1]


def _rank(problem: AssociationProblem[Any], groups: list[Ints]) -> tuple[float, float]:
    """How far these groups of atoms are from feasible and, if they are, their negated value."""
    solution = rows, cols = from_atoms(problem, groups)
    violation = 0.0
    if isinstance(problem, CrossedProblem):
        rows = problem.rows_of(rows)[0]
        height = int(rows.max()) + 1
        violation += max(problem.shape.fewest - height, height - problem.most_rows, 0)
    shares = merge_table(problem.shares, rows, cols)
    for axis, each in zip(axes_of(problem), groups, strict=True):
        count = int(each.max()) + 1
        violation += max(axis.fewest - count, count - axis.most, 0)
        violation += int(np.equal(*each[axis.cannot_link.T]).sum())
    margins = shares.sum(1)
    if problem.share_binds_cols:
        margins = np.concatenate([shares.sum(0), margins])
    for held, least in ((margins, problem.least_share), (shares, problem.least_cell)):
        if least:
            violation += float((1 - held / least).clip(0).sum())
    if not violation and isinstance(problem, GroupingProblem) and problem.trend:
        # Fewer groups are likelier to follow it.
        keeps_trend = problem.keeps_trend(*problem.numbered(Grouping(rows, cols)))
        violation = 0.0 if keeps_trend else 1 - 1 / shares.size
    if violation:
        return violation, 0.0
    measure = problem.measure
    return rank_of_table(measure, shares if measure.compiled else problem.merged(solution))


def rank_of_table(measure: Measure, counts: Floats) -> tuple[float, float]:
    """How far a table is from feasible for the measure, and its negated value. Lower is better."""
    if (value := measure.of(counts)) > -np.inf:
        return 0.0, -value
    # Below 1, so that the walk mends the constraints first.
    if measure.columns not in (None, counts.shape[1]):
        faults = len(counts) + _FAULTS_PER_COLUMN * counts.shape[1]
    else:
        faults = 0 if measure.function else int(np.isinf(measure.terms(counts)).sum())
    return (faults + 1) / (faults + 2), 0.0
