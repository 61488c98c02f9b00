"""Greedy binning: the best cut, again and again, as a tree on one column would make them."""

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.problems.induction.bins import BinningProblem

# So many groups take no time, and are made even after a stop.
_QUICK_GROUPS = 32


def greedy(problem: BinningProblem, budget: Budget) -> Ints | None:
    """Each step adds a group, while that pays or there are too few. It places missing anew."""
    rows = len(problem.prebins.counts)
    groups, value = np.zeros(rows, np.int64), 0.0
    for size in range(2, min(problem.most or rows, rows) + 1):
        if size > _QUICK_GROUPS and budget.expired():
            break
        candidates, values = _with_one_more_group(problem, groups, size)
        if values.max() <= (value if size > problem.fewest else -np.inf):
            break
        groups, value = candidates[values.argmax()], values.max()
    return groups if groups.max() + 1 >= problem.fewest else None


def _with_one_more_group(problem: BinningProblem, groups: Ints, size: int) -> tuple[Ints, Floats]:
    counts, runs = problem.prebins.counts, groups[: problem.ordered]
    uncut = np.flatnonzero(runs[1:] == runs[:-1])
    cut_once_more = runs + (np.arange(len(runs)) > uncut[:, None])
    candidates, values = [], []
    for each in filter(len, (cut_once_more, runs[None])):
        length = int(each[0, -1]) + 1
        if not size - problem.prebins.floats <= length <= size:
            continue
        if problem.prebins.floats:
            homes = np.arange(size) if length == size else np.array([length])
            each = np.column_stack([each.repeat(len(homes), 0), np.tile(homes, len(each))])
        candidates.append(each)
        values.append(problem.values((each[:, None] == np.arange(size)[:, None]) @ counts, length))
    return np.concatenate(candidates), np.concatenate(values)
