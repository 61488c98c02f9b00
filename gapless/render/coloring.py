"""Shows a coloring: the partition matrix with the tables G and H, or a graph's colors."""

from typing import TYPE_CHECKING, Any

import numpy as np

from gapless.core.arrays import Numbered
from gapless.core.errors import InputError, counted
from gapless.problems.coloring.matrix import PartitionMatrix
from gapless.problems.coloring.step import DecompositionStep
from gapless.render.blocks import Block, Grid, joined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gapless.render.shown import ShownResult

_MOST_ROWS, _MOST_COLUMNS = 30, 16
_MOST_COLORS = 50
# With the color and its size, a line has at most 100 characters.
_MEMBERS_WIDTH = 82
_BLANK = "-"


def blocks(result: "ShownResult") -> list[Block]:
    problem = result.instance
    if result.best is None or not problem.size:
        return []
    colors = problem.tidied(result.best)
    step = problem.subject
    if not isinstance(step, DecompositionStep):
        return _members("Colors", "vertices", [str(label) for label in problem.labels], colors)
    heads = [joined(label) for label in problem.labels]
    small = step.matrix.height <= _MOST_ROWS
    shown: list[Block] = []
    if small and problem.size <= _MOST_COLUMNS:
        rows = [*_rows(step, step.matrix), ["color", *(str(color + 1) for color in colors.codes)]]
        corner = f"{joined(step.free.names)} \\ {joined(step.bound.names)}"
        shown.append(Grid("Partition matrix", [corner, *heads], rows))
    title = f"H({', '.join(step.bound.names)})"
    shown += _members(title, joined(step.bound.names), heads, colors)
    if small and colors.size <= _MOST_COLUMNS:
        title = f"{step.target.name} = G({', '.join([*step.free.names, 'H'])})"
        header = [f"{joined(step.free.names)} \\ H", *map(str, range(1, colors.size + 1))]
        shown.append(Grid(title, header, _rows(step, step.matrix.merged(colors.codes), True)))
    return shown


def figure(result: "ShownResult") -> "Figure":
    from gapless.render.coloring_picture import draw

    if result.best is None or not result.instance.size:
        raise InputError("this result has nothing to draw")
    return draw(result.instance, result.instance.tidied(result.best))


def graph(result: "ShownResult") -> Any:
    """The conflict graph. Each node has its `color`, counted from 0 as in the solution's list."""
    import networkx as nx

    problem, conflicts = result.instance, nx.Graph()
    labels = problem.labels
    conflicts.add_nodes_from(labels)
    conflicts.add_edges_from((labels[u], labels[v]) for u, v in problem.graph.edges().tolist())
    if result.best is not None:
        colors = problem.tidied(result.best).codes.tolist()
        nx.set_node_attributes(conflicts, dict(zip(labels, colors, strict=True)), "color")
    return conflicts


def _members(title: str, heading: str, labels: list[str], colors: Numbered) -> list[Block]:
    rows = []
    for color in range(min(colors.size, _MOST_COLORS)):
        members = np.flatnonzero(colors.codes == color)
        names = [labels[member] for member in members[:_MEMBERS_WIDTH]]
        rows.append([color + 1, len(members), _fitted(names)])
    table = Grid(title, ["color", "size", heading], rows)
    hidden = colors.size - len(rows)
    return [table, f"and {counted(hidden, 'more color')}; --json lists all"] if hidden else [table]


def _fitted(names: list[str]) -> str:
    """As many names as fit in a line, and one at least."""
    line, count = "  ".join(names), len(names)
    while len(line) > _MEMBERS_WIDTH and count > 1:
        count -= 1
        line = "  ".join([*names[:count], "..."])
    return line


def _rows(
    step: DecompositionStep, matrix: PartitionMatrix, majority: bool = False
) -> list[list[str]]:
    """A cell shows its classes, the most frequent first, or only that one."""
    cells: list[list[list[str]]] = [[[] for _ in range(matrix.width)] for _ in range(matrix.height)]
    for entry in np.argsort(-matrix.counts, kind="stable"):
        label = step.target.values[matrix.labels[entry]]
        cells[matrix.rows[entry]][matrix.columns[entry]].append(str(label))
    return [
        [joined(values), *("/".join(cell[: 1 if majority else None]) or _BLANK for cell in row)]
        for values, row in zip(step.free.combinations(), cells, strict=True)
    ]
