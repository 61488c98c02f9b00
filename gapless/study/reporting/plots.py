"""Draws curves for a paper's column. Solvers differ in marker and dash, as well as in color."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.image import imsave
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from gapless.core.data import Floats
from gapless.render.blocks import code_points, printable, wrapped
from gapless.render.pictures import picture_style
from gapless.study.reporting.samples import Sample

# Okabe and Ito's colors, less the yellow, which is too pale in grey. The three lengths have no
# common divisor, so a style returns only after 280 solvers.
_COLORS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "os^Dvx*+"
_DASHES = ("-", "--", "-.", ":", (0, (7, 1.5, 1, 1.5, 1, 1.5)))
_MARKERS_A_CURVE = 6
# Like Times. It comes with matplotlib, and a PDF with it takes half the time of one with DejaVu.
_PAPER_FONT = "STIXGeneral"

# In inches. A fixed layout takes a third of the time of one that measures every text.
_WIDTH, _AXES_HEIGHT, _LEGEND_LINE = 3.5, 1.9, 0.155
_LEFT, _RIGHT, _TOP, _BELOW = 0.7, 0.2, 0.1, 0.48
# A legend entry without its name: the sample of the curve, and the spaces beside it.
_HANDLE = 0.47
_DOTS_AN_INCH = 200


class Axis(NamedTuple):
    label: str
    scale: Literal["count", "percent", "share", "log", "log percent"]
    span: tuple[float, float] | None = None


class Curve(NamedTuple):
    """Steps that hold until the next `x`, or else points, which a NaN keeps from being joined."""

    sample: Sample
    x: Floats
    y: Floats
    steps: bool = True


class Plot(NamedTuple):
    caption: str
    across: Axis
    up: Axis
    curves: list[Curve]


@contextmanager
def paper_style(solvers: Sequence[str]) -> Iterator[None]:
    """Draw and save inside this."""
    with picture_style(), rc_context({"font.size": 8.5, "savefig.bbox": None}):
        rcParams["figure.constrained_layout.use"] = False
        rcParams["font.family"] = [_PAPER_FONT, *rcParams["font.family"]]
        # Publishers want Type 42, but matplotlib embeds the usual CJK fonts wrongly that way.
        own_fonts = _fonts()[:2]
        plain = all(_is_in(own_fonts, letter) for letter in _showable("".join(solvers)))
        rcParams["pdf.fonttype"] = 42 if plain else 3
        yield


def draw(plot: Plot, solvers: Sequence[str]) -> Figure:
    """A solver's place in `solvers` gives its style, which is thus the same in every figure."""
    names = [_legend_entry(curve.sample.name) for curve in plot.curves]
    widest = max(_inches(line) for name in names for line in name.split("\n"))
    columns = max(1, int(_WIDTH // (_HANDLE + widest)))
    lines = math.ceil(sum(name.count("\n") + 1 for name in names) / columns)
    bottom = _BELOW + _LEGEND_LINE * lines + 0.05
    height = bottom + _AXES_HEIGHT + _TOP
    figure = Figure(figsize=(_WIDTH, height), dpi=_DOTS_AN_INCH)
    axes = figure.add_axes(
        (_LEFT / _WIDTH, bottom / height, 1 - (_LEFT + _RIGHT) / _WIDTH, _AXES_HEIGHT / height)
    )
    handles = []
    for number, curve in enumerate(plot.curves):
        style = _style(solvers.index(curve.sample.name))
        # Markers are staggered, so that curves that coincide can still be told apart.
        offset = (number + 0.5) / len(plot.curves)
        handles += axes.plot([], [], **style)
        _draw_curve(axes, curve, plot.across, style, offset)
    axes.set(xlabel=plot.across.label, ylabel=plot.up.label)
    _scale(axes, "x", plot.across)
    _scale(axes, "y", plot.up)
    axes.grid(color="0.9", linewidth=0.5)
    spacing = {"handlelength": 2.7, "handletextpad": 0.5, "columnspacing": 1, "labelspacing": 0.3}
    # A legend hides a name that starts with an underscore.
    names = [f" {name}" if name.startswith("_") else name for name in names]
    figure.legend(
        handles,
        names,
        loc="lower center",
        ncols=columns,
        frameon=False,
        borderaxespad=0.1,
        **spacing,
    )
    return figure


def _legend_entry(name: str) -> str:
    text = _showable(name)
    # A line may hold wider letters than the name does on average.
    room = 0.85 * (_WIDTH - _HANDLE)
    share_of_a_line = room / max(_inches(text), room)
    return "\n".join(wrapped(text, max(1, int(len(text) * share_of_a_line))))


def _inches(text: str) -> float:
    points, _, _ = text_to_path.get_text_width_height_descent(text, FontProperties(), ismath=False)
    return points / 72


def _fonts() -> list[FT2Font]:
    return [
        get_font(findfont(FontProperties(family=[family]))) for family in rcParams["font.family"]
    ]


def _is_in(fonts: Sequence[FT2Font], letter: str) -> bool:
    return any(font.get_char_index(ord(letter)) for font in fonts)


def _showable(name: str) -> str:
    """With code points for the letters that no installed font has, which would all be boxes."""
    fonts = _fonts()
    stretches = groupby(printable(name), lambda letter: _is_in(fonts, letter))
    texts = ((shown, "".join(letters)) for shown, letters in stretches)
    return "".join(text if shown else f"[{code_points(text)}]" for shown, text in texts)


def _style(number: int) -> dict[str, Any]:
    return {
        "color": _COLORS[number % len(_COLORS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "linewidth": 1.1,
        "markersize": 4.5,
        "markerfacecolor": "none",
    }


def _draw_curve(
    axes: Axes, curve: Curve, across: Axis, style: dict[str, Any], offset: float
) -> None:
    if not curve.steps:
        marks_all = np.isnan(curve.x).any() or len(curve.x) <= 2 * _MARKERS_A_CURVE
        every = 1 if marks_all else len(curve.x) // _MARKERS_A_CURVE
        axes.plot(curve.x, curve.y, markevery=(int(offset * every), every), **style)
        return
    axes.plot(curve.x, curve.y, drawstyle="steps-post", markevery=[], **style)
    along = (np.arange(_MARKERS_A_CURVE) + offset) / _MARKERS_A_CURVE
    first, last = curve.x[0], curve.x[-1]
    x = first * (last / first) ** along if across.scale == "log" else first + (last - first) * along
    y = curve.y[np.searchsorted(curve.x, x, side="right") - 1]
    axes.plot(x, y, **style)[0].set_linestyle("")


def _scale(axes: Axes, name: Literal["x", "y"], wanted: Axis) -> None:
    axis = axes.xaxis if name == "x" else axes.yaxis
    limits = wanted.span
    if wanted.scale == "log":
        axes.set(**{f"{name}scale": "log"})
        low, high = limits or axis.get_view_interval()
        within_decade = (1, 2, 5) if high < 100 * low else (1,)
        axis.set_major_locator(LogLocator(subs=within_decade, numticks=7))
    elif wanted.scale == "log percent":
        # Linear below 0.1%, so that 0 has a place.
        axes.set_yscale("symlog", linthresh=0.001, linscale=0.5)
        axis.set_major_locator(FixedLocator([0, 0.001, 0.01, 0.1, 1]))
        lowest = axis.get_data_interval()[0]
        limits = 10 ** math.floor(math.log10(0.9 * lowest)) if lowest > 0.002 else -0.0002, 1.3
    else:
        whole = wanted.scale == "count"
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1))
        if not whole:
            top = 1 if wanted.scale == "share" else max(axis.get_data_interval()[1], 0.01)
            limits = -0.03 * top, 1.04 * top
    if limits:
        axes.set(**{f"{name}lim": limits})
    axis.set_minor_locator(NullLocator())
    # The default labels of a logarithmic axis are mathematics, which is off to keep names text.
    plain = wanted.scale in ("count", "log")
    axis.set_major_formatter(FuncFormatter(_number if plain else lambda x, _: f"{100 * x:zg}%"))


def _number(number: float, _: int) -> str:
    return f"{number:zg}".replace("e-0", "e-").replace("e+0", "e")


def pixels_of(figure: Figure) -> NDArray[np.uint8]:
    raw = io.BytesIO()
    figure.savefig(raw, format="rgba", dpi=_DOTS_AN_INCH)
    return np.frombuffer(raw.getvalue(), np.uint8).reshape(-1, int(_WIDTH * _DOTS_AN_INCH), 4)


def to_png(pixels: NDArray[np.uint8]) -> bytes:
    png = io.BytesIO()
    imsave(png, pixels, format="png", dpi=_DOTS_AN_INCH, pil_kwargs={"compress_level": 3})
    return png.getvalue()


def to_pdf(figure: Figure) -> bytes:
    pdf = io.BytesIO()
    # Without a date, the same study gives the same file.
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()


def side_by_side(pictures: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Two in a row, on white."""
    height, width, channels = np.max([picture.shape for picture in pictures], axis=0)
    sheet = np.full((height * math.ceil(len(pictures) / 2), 2 * width, channels), 255, np.uint8)
    for number, picture in enumerate(pictures):
        top, left = number // 2 * height, number % 2 * width
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet
