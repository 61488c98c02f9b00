"""Pictures of a grouping: residual heat maps before and after, the frontier and the bootstrap."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from gapless.core.data import Floats, Ints, Label
from gapless.core.errors import InputError
from gapless.problems.grouping.measure import proportions
from gapless.problems.grouping.measures import standardized_residuals
from gapless.problems.grouping.problem import GroupingProblem
from gapless.render import stability
from gapless.render.blocks import printable
from gapless.render.shown import ShownResult

_MOST_TICKS = 60
_MOST_NUMBERS = 100
_MOST_NUMBERED_COLUMNS = 12
_LABEL_WIDTH = 26
# The lines of text that fit along the merged table's rows, and along its columns.
_LABEL_LINES = 20, 12


def draw_grouping(result: ShownResult) -> Figure:
    if result.best is None:
        raise InputError("there is no solution to draw")
    height = float(np.clip(3.5 + 0.14 * len(result.instance.rows), 5, 12))
    panels: list[tuple[float, Callable[[Figure | SubFigure, ShownResult], None]]]
    panels = [(height, _draw_tables)]
    if result.parts:
        panels.insert(0, (4.0, _draw_frontier))
    if result.details.get("bootstrap"):
        panels.append((max(height, 5.5), _draw_stability))
    heights = [inches for inches, _ in panels]
    figure = Figure(figsize=(13, sum(heights)))
    places = figure.add_gridspec(len(panels), height_ratios=heights)
    for index, (_, draw) in enumerate(panels):
        draw(figure.add_subfigure(places[index]) if len(panels) > 1 else figure, result)
    return figure


def _draw_frontier(figure: Figure | SubFigure, result: ShownResult) -> None:
    """A line for each number of column groups. A whisker runs up to the bound of an open shape."""
    axes = figure.add_subplot()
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
    sides = groups["rows"], groups["cols"]
    labels = ([_shortened(label) for group in side for label in group] for side in sides)
    figure.colorbar(_heat_map(before, in_order, *labels), ax=before, shrink=0.7)
    _outline(before, rows, cols)
    image = _heat_map(
        after, problem.merged(result.best), *map(_group_names, "RC", sides, _LABEL_LINES)
    )
    figure.colorbar(image, ax=after, shrink=0.7, label="Pearson residual")
    name = printable(problem.objective)
    before.set_title(_before_merging(problem, name))
    after.set_title(f"After: {name} = {result.value:.4f}")
    before.set(ylabel=printable(problem.table.rows.name), xlabel=printable(problem.table.cols.name))


def _before_merging(problem: GroupingProblem, name: str) -> str:
    if problem.variant == "mdl":
        return "Before"  # Its value is that of a grouping, and the constraints may forbid this one.
    unmerged = problem.measure.of(problem.counts)
    return f"Before: {name} = {unmerged:.4f}" if unmerged > -np.inf else "Before: infeasible"


def _draw_stability(figure: Figure | SubFigure, result: ShownResult) -> None:
    both = figure.subplots(1, 2, width_ratios=[3, 2])
    for axes, (_, side, groups, together) in zip(both, stability.sides(result), strict=True):
        order = groups.argsort(kind="stable")
        labels = [_shortened(side.labels[category]) for category in order]
        image = _cells(axes, together[np.ix_(order, order)], labels, labels, "Blues", (0, 1))
        _outline(axes, groups, groups)
        axes.set_title(f"Bootstrap of {printable(side.variable.name or f'{side.kind}s')}")
    figure.colorbar(image, ax=both[1], shrink=0.7, label="share of draws in one group")


def _outline(axes: Axes, rows: Ints, cols: Ints) -> None:
    """Lines between the groups, thin enough not to hide the cells of a long side."""
    for groups, draw in ((rows, axes.axhline), (cols, axes.axvline)):
        width = float(np.clip(_MOST_TICKS / (groups.max() + 1) / 4, 0.1, 2))
        for edge in np.bincount(groups).cumsum()[:-1]:
            draw(edge - 0.5, color="black", linewidth=width)


def _shortened(label: Label) -> str:
    """Long labels often differ only at their ends, so the middle goes."""
    text = printable(str(label))
    return text if len(text) <= _LABEL_WIDTH else f"{text[: _LABEL_WIDTH - 9]}\u2026{text[-8:]}"


def _group_names(prefix: str, groups: list[list[Label]], all_lines: int) -> list[str]:
    """Each group's name in the printed result, with as many of its labels as there is room for."""
    room, names = max(1, min(4, all_lines // len(groups))), []
    for number, labels in enumerate(groups, start=1):
        lines = [f"{prefix}{number}: {_shortened(labels[0])}"]
        for shown, text in enumerate(map(_shortened, labels[1:]), start=1):
            if len(lines[-1]) + len(text) < _LABEL_WIDTH:
                lines[-1] += f", {text}"
            elif len(lines) < room:
                lines[-1] += ","
                lines.append(text)
            else:
                lines[-1] += f" +{len(labels) - shown:,}"
                break
        names.append("\n".join(lines))
    return names


def _heat_map(axes: Axes, counts: Floats, rows: Sequence[str], cols: Sequence[str]) -> AxesImage:
    """Color shows the residual, and the number the count."""
    residuals = standardized_residuals(proportions(counts)) * np.sqrt(counts.sum())
    limit = max(np.abs(residuals).max(), 1e-6)
    image = _cells(axes, residuals, rows, cols, "RdBu", (-limit, limit))
    if counts.size <= _MOST_NUMBERS and len(cols) <= _MOST_NUMBERED_COLUMNS:
        for (row, col), count in np.ndenumerate(counts):
            color = "white" if abs(residuals[row, col]) > 0.6 * limit else "black"
            text = f"{count:,.0f}" if 1e3 <= count < 1e9 else f"{count:.4g}"
            axes.text(col, row, text, ha="center", va="center", color=color, size=8)
    return image


def _cells(
    axes: Axes,
    values: Floats,
    rows: Sequence[str],
    cols: Sequence[str],
    colors: str,
    limits: tuple[float, float],
) -> AxesImage:
    # By default matplotlib smooths in both directions once either side is long.
    image = axes.imshow(values, colors, clim=limits, aspect="auto", interpolation="nearest")
    for axis, names in ((axes.yaxis, rows), (axes.xaxis, cols)):
        step = -(-len(names) // _MOST_TICKS)
        axis.set_ticks(range(0, len(names), step), names[::step], size=9 if len(names) < 36 else 7)
    widest = max(len(line) for name in cols for line in name.split("\n"))
    axes.tick_params("x", labelrotation=90 if widest * len(cols) > 40 else 0)
    axes.spines[:].set_visible(True)
    return image
