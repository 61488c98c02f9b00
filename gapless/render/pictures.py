"""What all pictures share: style, saving, and the drawing of trees."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from gapless.core.files import written_whole
from gapless.render.blocks import Tree, printable

EXACT_COLOR = "#1f5fa8"
_LABEL_WIDTH = 22
# For the scripts that matplotlib's own font lacks: the usual ones on Linux, macOS and Windows.
_CJK_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")


@contextmanager
def picture_style() -> Iterator[None]:
    """Draw and save inside this, so that a label with dollar signs stays text."""
    installed = {font.name for font in fontManager.ttflist}
    with matplotlib.rc_context(
        {
            "font.family": ["sans-serif", *(name for name in _CJK_FONTS if name in installed)],
            "text.parse_math": False,
            "text.usetex": False,
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.constrained_layout.use": True,
            "svg.hashsalt": "gapless",
        }
    ):
        yield


def save_figure(figure: Figure, path: str | Path) -> None:
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=130, bbox_inches="tight")


def draw_trees(trees: Sequence[Tree]) -> Figure:
    """Trees one below another, growing to the right, so that every leaf has a line of its own."""
    figure = Figure()
    axes = figure.add_subplot()
    axes.set_axis_off()
    height, width = 0.0, 0.0
    step = 2.0 if any(child.edge for tree in trees for child in tree.children) else 1.2
    box = {"boxstyle": "round", "facecolor": "#eaf1f9", "edgecolor": EXACT_COLOR}

    def place(tree: Tree, x: float, arrow: str) -> Text:
        nonlocal height, width
        children = [place(child, x + step, arrow) for child in tree.children]
        label, edge = _wrapped(tree.label), _wrapped(tree.edge)
        if children:
            y = (children[0].get_position()[1] + children[-1].get_position()[1]) / 2
        else:
            room = 0.35 + 0.16 * max(label.count("\n"), edge.count("\n"))
            y, height, width = height + room / 2, height + room, max(width, x)
        node = axes.text(x, y, label, ha="center", va="center", bbox=box)
        for child, text in zip(tree.children, children, strict=True):
            link = {"arrowstyle": arrow, "color": "gray"}
            axes.annotate("", (0, 0.5), (1, 0.5), text, node, link, zorder=1)
            if child.edge:
                backdrop = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                at = (x + 0.55 * step, 0.4 * y + 0.6 * text.get_position()[1])
                axes.text(*at, _wrapped(child.edge), ha="center", va="center", bbox=backdrop)
        return node

    for tree in trees:
        place(tree, 0.0, "<-" if tree.upward else "->")
        height += 0.3
    axes.set(xlim=(-0.6, width + 0.6), ylim=(height - 0.2, -0.1))
    figure.set_size_inches(1.8 * (width + 1.2), min(height + 0.2, 200))
    return figure


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), _LABEL_WIDTH, max_lines=5, placeholder=" ...")
