"""A crossed grouping: each predictor's groups, the target's, and the merged table."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gapless.core.data import Variable
from gapless.core.errors import InputError, listed
from gapless.problems.grouping.crossed import CrossedProblem
from gapless.problems.grouping.side import Rules
from gapless.problems.grouping.solution import Grouping, merge_table
from gapless.render import grouping
from gapless.render.blocks import Block, Grid
from gapless.render.shown import ShownResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def blocks(result: ShownResult) -> list[Block]:
    problem: CrossedProblem = result.instance
    if result.best is None:
        return []
    rows, cols = problem.numbered(result.best)
    row_of, examples = problem.rows_of(rows)
    shown: list[Block] = []
    # For each predictor that is split, the name of its group in each row of the merged table.
    keys: dict[str, list[str]] = {}
    for side, groups, cells in zip(problem.sides, rows, problem.cells, strict=True):
        if groups.any():
            name, shares = (
                side.variable.name,
                merge_table(problem.shares, groups[cells], cols).sum(1),
            )
            shown.append(grouping.group_grid(name, "G", side.describe(groups), shares))
            keys[name] = [f"G{group + 1}" for group in groups[cells[examples]].tolist()]
    shares = merge_table(problem.shares, row_of, cols).sum(0)
    target = problem.cols
    shown.append(grouping.group_grid(target.variable.name, "C", target.describe(cols), shares))
    if len(examples) <= grouping.MOST_GROUPS and len(keys) + len(shares) <= grouping.MOST_COLUMNS:
        header = [*keys, *(f"C{number + 1}" for number in range(len(shares)))]
        counts = problem.merged(result.best).tolist()
        lines = zip(*keys.values(), counts, strict=True)
        table = [[*key, *map(grouping._count, row)] for *key, row in lines]
        shown.append(Grid("Merged table", header, table))
    if collapsed := [name for name in problem.names if name not in keys]:
        shown += ["", f"collapsed to one group: {listed(collapsed, 60)}"]
    return shown


def figure(result: ShownResult) -> "Figure":
    """The picture of the two-way table whose rows cross the values of the split predictors."""
    problem: CrossedProblem = result.instance
    if result.best is None:
        raise InputError("this result has nothing to draw")
    rows, cols = problem.numbered(result.best)
    split = [index for index, groups in enumerate(rows) if groups.any()]
    unmerged = [np.arange(len(groups)) * groups.any() for groups in rows]
    fine_row, examples = problem.rows_of(unmerged)
    labels = tuple(
        " / ".join(str(problem.sides[j].labels[problem.cells[j][cell]]) for j in split)
        for cell in examples
    )
    name = " / ".join(problem.sides[j].variable.name for j in split)
    table = problem.two_way(fine_row, Variable(name, labels), Rules(floating=()))
    solution = Grouping(problem.rows_of(rows)[0][examples], cols)
    return grouping.figure(replace(result, instance=table, best=solution))
