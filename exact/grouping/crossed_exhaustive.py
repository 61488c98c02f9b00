"""Scores every grouping of crossed predictors. It checks the search on small inputs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from gapless.exact.grouping.exhaustive import partitions
from gapless.problems.budget import Budget
from gapless.problems.data import Ints
from gapless.problems.errors import InvalidSolutionError
from gapless.problems.grouping.core import Axis
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem
from gapless.problems.incumbent import Incumbent


def exhaustive(problem: CrossedProblem, best: Incumbent[CrossedGrouping], budget: Budget) -> None:
    for groups in _groupings(problem.axes):
        if budget.expired():
            return
        with suppress(InvalidSolutionError):
            best.offer(problem.from_atoms(groups))
    best.prove_exhausted("exhaustion")


def _groupings(axes: Sequence[Axis]) -> Iterator[list[Ints]]:
    """Unlike `itertools.product`, this never holds all partitions of a side."""
    if not axes:
        yield []
        return
    for count in range(axes[0].fewest, axes[0].most + 1):
        for groups in partitions(axes[0], count, False):
            for others in _groupings(axes[1:]):
                yield [np.array(groups), *others]
