"""A walk to a feasible grouping of several predictors, for when merging runs into a dead end."""

import numpy as np

from gapless.problems.budget import Budget
from gapless.problems.data import Ints
from gapless.problems.grouping.core import Axis, merge_table
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem

_STEPS_PER_ATOM = 80
_MOST_CELL_VISITS = 100_000_000
# The part of the steps that are taken although they lead away from feasibility.
_DETOURS = 0.05


def walk(problem: CrossedProblem, budget: Budget) -> CrossedGrouping | None:
    """From the coarsest groups, take random steps toward feasibility and then upward."""
    axes, random = problem.axes, np.random.default_rng(budget.seed)
    groups = [np.arange(len(axis.mass)).clip(max=axis.fewest - 1) for axis in axes]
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
    return None if rank[0] else problem.from_atoms(groups)


def _moved(axis: Axis, groups: Ints, atom: int, random: np.random.Generator) -> Ints:
    """The atom in another group. On a scale it takes along all up to one end of its group."""
    groups, new = groups.copy(), groups.max() + 1
    if atom >= axis.scale:
        groups[atom] = random.integers(new + 1)
    else:
        way = random.choice([-1, 1])
        ahead = groups[: axis.scale][atom::way]
        run = np.count_nonzero(ahead == ahead[0])
        ahead[:run] = ahead[run] if run < len(ahead) and random.random() < 0.6 else new
    return np.unique(groups, return_inverse=True)[1]


def _rank(problem: CrossedProblem, groups: list[Ints]) -> tuple[float, float]:
    """How far these groups of atoms are from feasible and, if they are, their negated value."""
    rows, cols = problem.from_atoms(groups)
    shares = merge_table(problem.shares, problem.rows_of(rows)[0], cols)
    violation: float = max(problem.shape.fewest - len(shares), len(shares) - problem.most_rows, 0)
    for axis, each in zip(problem.axes, groups, strict=True):
        count = int(each.max()) + 1
        violation += max(axis.fewest - count, count - axis.most, 0)
        violation += int(np.equal(*each[axis.apart.T]).sum())
    margins = np.concatenate([shares.sum(0), shares.sum(1)])
    for held, least in ((margins, problem.least_share), (shares, problem.least_cell)):
        if least:
            violation += float((1 - held / least).clip(0).sum())
    return violation, 0.0 if violation else -problem.measure.of(shares)
