"""Blocks as text for a terminal."""

import io
import shutil
from collections.abc import Iterable
from numbers import Real

import rich.box
import rich.table
import rich.tree
from rich.console import Console
from rich.text import Text

from gapless.render.blocks import Block, Grid, Tree, printable

# Output that is piped or captured has no width to fit.
_UNBOUNDED = (200, 24)


def to_text(blocks: Iterable[Block]) -> str:
    """Lines follow one another; tables and trees get a blank line above."""
    out = io.StringIO()
    console = Console(
        file=out,
        width=shutil.get_terminal_size(_UNBOUNDED).columns,
        color_system=None,
        force_jupyter=False,
    )
    for block in blocks:
        if isinstance(block, str):
            out.write(printable(block) + "\n")
        elif isinstance(block, Tree):
            out.write("\n")
            console.print(_tree(block))
        else:
            out.write(f"\n{printable(block.title)}\n" if block.title else "\n")
            console.print(_table(block))
    return "\n".join(line.rstrip() for line in out.getvalue().strip("\n").split("\n"))


def _table(grid: Grid) -> rich.table.Table:
    table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(grid.header):
        numeric = any(isinstance(row[index], Real) for row in grid.rows)
        table.add_column(
            Text(printable(name)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in grid.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _tree(tree: Tree) -> rich.tree.Tree:
    node = rich.tree.Tree(
        Text(printable(f"{tree.edge}: {tree.label}" if tree.edge else tree.label))
    )
    node.children = [_tree(child) for child in tree.children]
    return node
