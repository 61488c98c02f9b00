"""How stable a grouping is: re-solve tables whose cases are drawn from it with replacement."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gapless.commands.group_permutations import patience
from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.core.errors import InputError, counted
from gapless.core.problem import Json
from gapless.core.result import LiveResult
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Side
from gapless.solving.solve import solve
from gapless.solving.solvers import solver_name

if TYPE_CHECKING:
    from gapless.commands.group import Group

# The result holds a figure for each pair: a million of them are 6 MB of JSON.
MOST_CATEGORIES = 1_000
# Enough to tell apart the shares of 10,000 draws.
_DIGITS = 4


def check_pairs_fit(problem: GroupingProblem) -> None:
    for side in (problem.rows, problem.cols):
        if len(side) > MOST_CATEGORIES:
            raise InputError(
                f"--bootstrap takes at most {MOST_CATEGORIES:,} categories a side, and the table "
                f"has {counted(len(side), side.kind)}"
            )


def bootstrap(problem: GroupingProblem, command: "Group", budget: Budget) -> Json:
    """`unfinished` draws were stopped or not begun. A stopped one counts with its best grouping."""
    draws, random = command.bootstrap, np.random.default_rng(budget.seed)
    counts = problem.table.counts
    rows, cols = _Pairs(problem.rows), _Pairs(problem.cols)
    solve_draw = _solver(command)
    begun = grouped = finished = 0
    budget.activity = lambda: f"bootstrap draw {begun:,} of {draws:,}"
    while begun < draws and not budget.expired():
        seconds = patience(budget, draws - begun)
        begun += 1
        cells = random.multinomial(int(counts.sum()), counts.ravel() / counts.sum())
        drawn = cells.reshape(counts.shape).astype(float)
        if min(np.count_nonzero(drawn.sum(axis)) for axis in (0, 1)) < 2:
            finished += 1  # It has nothing to group.
            continue
        varied = problem.with_counts(drawn)
        with budget.part(seconds, workers=budget.workers) as part:
            result = solve_draw(varied, part)
        finished += not result.stopped
        if result.best is not None:
            grouped += 1
            rows.add(varied.rows, result.best.rows)
            cols.add(varied.cols, result.best.cols)
    return {
        "draws": draws,
        "grouped": grouped,
        "unfinished": draws - finished,
        "rows": rows.describe(),
        "cols": cols.describe(),
    }


def _solver(command: "Group") -> Callable[[GroupingProblem, Budget], LiveResult]:
    """The side whose solution the result shows. A draw needs no gap, and so no other side."""
    heuristic = command.heuristic if solver_name(command.exact) == "none" else "none"
    return lambda problem, budget: solve(problem, budget, heuristic, command.exact)


class _Pairs:
    """For each pair of a side's categories, the draws that had both, and that joined them."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.present = np.zeros((len(side), len(side)), np.int32)
        self.joined = np.zeros_like(self.present)

    def add(self, drawn: Side, groups: Ints) -> None:
        places, groups = np.searchsorted(self.side.kept, drawn.kept), np.asarray(groups)
        pairs = np.ix_(places, places)
        self.present[pairs] += 1
        self.joined[pairs] += groups[:, None] == groups

    def describe(self) -> Json:
        together = (self.joined / np.maximum(self.present, 1)).round(_DIGITS).astype(object)
        together[self.present == 0] = None
        return {"labels": self.side.labels, "together": together.tolist()}
