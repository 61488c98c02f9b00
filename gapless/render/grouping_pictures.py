"""Pictures of a grouping: residual heat maps before and after, and the frontier."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from gapless.problems.data import Floats, Label
from gapless.problems.errors import InputError, listed
from gapless.problems.grouping.measures import proportions, standardized_residuals
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.result import Result
from gapless.render.blocks import printable
from gapless.render.shown import ShownResult

_MOST_TICKS = 60
_MOST_NUMBERS = 100


def draw_grouping(result: ShownResult) -> Figure:
    if result.best is None:
        raise InputError("there is no solution to draw")
    height = float(np.clip(2.5 + 0.14 * len(result.instance.rows), 4.5, 11))
    if not result.parts:
        figure = Figure(figsize=(12, height))
        _draw_tables(figure, result)
        return figure
    figure = Figure(figsize=(12, height + 4))
    places = figure.add_gridspec(2, height_ratios=[4, height])
    above, below = figure.add_subfigure(places[0]), figure.add_subfigure(places[1])
    draw_frontier(above.add_subplot(), result)
    _draw_tables(below, result)
    return figure


def draw_frontier(axes: Axes, result: Result) -> None:
    """A line for each number of column groups. A whisker runs up to the bound of an open shape."""
    parts = [part for part in result.parts if part.value is not None]
    for width in sorted({part.details["shape"][1] for part in parts}):
        line = [part for part in parts if part.details["shape"][1] == width]
        heights = [part.details["shape"][0] for part in line]
        values = np.array([part.value for part in line])
        color = axes.plot(heights, values, "o-", label=f"{width} column groups")[0].get_color()
        quick = np.array([part.heuristic and part.heuristic.value for part in line], dtype=float)
        axes.plot(heights, quick, "x:", color=color)
        bounds = np.array([part.exact and part.exact.bound for part in line], dtype=float)
        axes.vlines(heights, values, bounds, color=color, alpha=0.4)
    if result.heuristic:
        axes.plot([], [], "x:", color="gray", label=printable(result.heuristic.solver))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="row groups", ylabel=result.objective, title="Best value of each shape")
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_tables(figure: Figure | SubFigure, result: ShownResult) -> None:
    problem: GroupingProblem = result.instance
    rows, cols = problem.numbered(result.best)
    groups = problem.describe(result.best)
    before, after = figure.subplots(1, 2, width_ratios=[3, 2])
    in_order = problem.counts[np.ix_(rows.argsort(kind="stable"), cols.argsort(kind="stable"))]
    labels = ([[label] for group in groups[side] for label in group] for side in ("rows", "cols"))
    figure.colorbar(_heat_map(before, in_order, *labels), ax=before, shrink=0.7)
    for numbers, draw in ((rows, before.axhline), (cols, before.axvline)):
        for edge in np.bincount(numbers).cumsum()[:-1]:
            draw(edge - 0.5, color="black", linewidth=2)
    image = _heat_map(after, problem.merged(result.best), groups["rows"], groups["cols"])
    figure.colorbar(image, ax=after, shrink=0.7, label="Pearson residual")
    before.set_title(f"Before: {problem.objective} = {problem.measure.of(problem.counts):.4f}")
    after.set_title(f"After: {problem.objective} = {result.value:.4f}")
    before.set(ylabel=printable(problem.table.rows.name), xlabel=printable(problem.table.cols.name))


def _heat_map(
    axes: Axes, counts: Floats, rows: Sequence[list[Label]], cols: Sequence[list[Label]]
) -> AxesImage:
    """Color shows the residual, and the number the count."""
    residuals = standardized_residuals(proportions(counts)) * np.sqrt(counts.sum())
    limit = max(np.abs(residuals).max(), 1e-6)
    image = axes.imshow(residuals, "RdBu", vmin=-limit, vmax=limit, aspect="auto")
    for axis, groups in ((axes.yaxis, rows), (axes.xaxis, cols)):
        ticks = range(0, len(groups), -(-len(groups) // _MOST_TICKS))
        lines = max(1, min(4, 16 // len(groups)))
        names = [printable(listed(groups[tick])) for tick in ticks]
        axis.set_ticks(ticks, [textwrap.fill(name, 24, max_lines=lines) for name in names])
    axes.tick_params("x", labelrotation=90 if len(cols) > 2 else 0)
    axes.spines[:].set_visible(True)
    if counts.size <= _MOST_NUMBERS:
        for (row, col), count in np.ndenumerate(counts):
            color = "white" if abs(residuals[row, col]) > 0.6 * limit else "black"
            axes.text(col, row, f"{count:.6g}", ha="center", va="center", color=color, size=8)
    return image
