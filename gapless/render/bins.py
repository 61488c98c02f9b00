"""One column's result in a `CategoryGrouper`: its groups, with their shares."""

from typing import TYPE_CHECKING

import numpy as np

from gapless.core.errors import InputError
from gapless.problems.induction.bins import BinningProblem
from gapless.render.blocks import Block
from gapless.render.grouping import group_grid
from gapless.render.shown import ShownResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TRENDS = {
    None: "",
    "rising": " if rising",
    "falling": " if falling",
    "peak": " with a peak",
    "valley": " with a valley",
    "best": " with one turn",
}


def blocks(result: ShownResult) -> list[Block]:
    problem: BinningProblem = result.instance
    if result.best is None:
        return []
    prebins = problem.prebins
    sizes = np.bincount(prebins.numbered(result.best), prebins.counts.sum(1))
    groups = problem.describe(result.best)["rows"]
    penalties = (
        f"{each:.3g} a cut{f' and {once:.3g} once' if once else ''}{_TRENDS[trend]}"
        for trend, each, once in problem.penalties
    )
    return [
        group_grid(prebins.predictor.variable.name, "R", groups, sizes / sizes.sum()),
        f"penalty: {'; '.join(penalties)}",
    ]


def figure(result: ShownResult) -> "Figure":
    raise InputError("a column's bins are drawn by its grouper: `grouper.plot(name)`")
