"""Draws a partition matrix, or an adjacency matrix, with the members of each color together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gapless.core.arrays import Numbered
from gapless.problems.coloring.problem import ColoringProblem
from gapless.problems.coloring.step import DecompositionStep
from gapless.render.blocks import joined, printable
from gapless.render.pictures import EXACT_COLOR

_MOST_PIXELS = 800
_MOST_LABELS = 48
_MOST_CLASSES = 20
_INCHES_PER_LABEL = 0.15


def draw(problem: ColoringProblem, colors: Numbered) -> Figure:
    figure = Figure()
    axes = figure.add_subplot(title=printable(problem.title))
    order = np.argsort(colors.codes, kind="stable")
    place, labels = order.argsort(), [problem.labels[member] for member in order]
    ends = np.bincount(colors.codes).cumsum()
    if isinstance(problem.subject, DecompositionStep):
        _draw_matrix(axes, problem.subject, place)
        _label(axes.xaxis, [joined(label) for label in labels])
    else:
        graph, shape = problem.graph, (problem.size, problem.size)
        _paint(axes, shape, place[graph.tails()], place[graph.neighbors], 0, [EXACT_COLOR])
        axes.set(xlabel="vertices by color; a mark is an edge")
        axes.hlines(ends[:-1], 0, problem.size, color="black", linewidth=0.6)
        _label(axes.xaxis, labels)
        _label(axes.yaxis, labels)
    axes.vlines(ends[:-1], 0, 1, "black", linewidth=1, transform=axes.get_xaxis_transform())
    axes.tick_params(axis="x", labelrotation=90)
    _make_room(figure, axes)
    if colors.size <= _MOST_LABELS:
        above = axes.secondary_xaxis("top")
        above.set_xticks(ends - np.diff(ends, prepend=0) / 2, map(str, range(1, colors.size + 1)))
        above.set_xlabel("color")
    return figure


def _make_room(figure: Figure, axes: Axes) -> None:
    """Every label gets a line of its own, however much the other axis's labels take away."""
    across, down = (
        [t.get_text() for t in axis.get_ticklabels()] for axis in (axes.xaxis, axes.yaxis)
    )

    def inches(stacked: list[str], lengthwise: list[str]) -> float:
        longest = max(map(len, lengthwise), default=0)
        return _INCHES_PER_LABEL * (len(stacked) + longest / 2)

    figure.set_size_inches(max(8, 2 + inches(across, down)), max(6.5, 1.2 + inches(down, across)))


def _draw_matrix(axes: Axes, step: DecompositionStep, place: Any) -> None:
    matrix, classes = step.matrix, step.target.values[:_MOST_CLASSES]
    palette = colormaps["tab10" if len(classes) <= 10 else "tab20"](range(len(classes)))
    # The most frequent class of a cell is painted last.
    order = np.argsort(matrix.counts, kind="stable")
    cells = matrix.rows[order], place[matrix.columns[order]]
    _paint(
        axes, (matrix.height, matrix.width), *cells, matrix.labels[order] % len(classes), palette
    )
    axes.set(xlabel=printable(joined(step.bound.names)), ylabel=printable(joined(step.free.names)))
    _label(axes.yaxis, [joined(values) for values in step.free.combinations()])
    patches, names = [Patch(color=color) for color in palette], list(map(printable, classes))
    if matrix.cells.size < matrix.height * matrix.width:
        patches.append(Patch(facecolor="white", edgecolor="gray"))
        names.append("no example")
    title = printable(step.target.name)
    axes.legend(patches, names, title=title, loc="upper left", bbox_to_anchor=(1, 1))


def _paint(
    axes: Axes, shape: tuple[int, int], rows: Any, columns: Any, shades: Any, palette: Any
) -> None:
    height, width = np.minimum(shape, _MOST_PIXELS)
    pixels = np.full((height, width), np.nan)
    pixels[rows * height // shape[0], columns * width // shape[1]] = shades
    axes.imshow(
        pixels,
        ListedColormap(palette),
        aspect="auto",
        interpolation="nearest",
        extent=(0, shape[1], shape[0], 0),
        vmin=-0.5,
        vmax=len(palette) - 0.5,
    )


def _label(axis: Axis, labels: Sequence[object]) -> None:
    shown = labels if len(labels) <= _MOST_LABELS else []
    axis.set_ticks(np.arange(len(shown)) + 0.5, [printable(label)[:40] for label in shown])
