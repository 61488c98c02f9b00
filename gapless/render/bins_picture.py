"""Bin tables as pictures: each bin's share of the cases, beside its rate or mean."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gapless.core.errors import InputError
from gapless.render.blocks import printable
from gapless.render.pictures import EXACT_COLOR

MOST_COLUMNS = 60
# Classes past the commonest few are not drawn; there would be no telling their colors apart.
MOST_CLASSES = 10
_LABEL_WIDTH = 34
_PANEL_INCHES, _BIN_INCHES, _MARGIN_INCHES = 7.0, 0.26, 1.0


def draw_bins(tables: Sequence[pd.DataFrame], ordered: Sequence[bool]) -> Figure:
    """A panel for each column, with a row for each bin. Lines join those that are ordered."""
    if len(tables) > MOST_COLUMNS:
        raise InputError(f"a picture holds {MOST_COLUMNS} columns; name the one to draw")
    across = 1 if len(tables) <= 3 else 2
    down = math.ceil(len(tables) / across)
    tallest = [max(map(len, tables[row * across : (row + 1) * across])) for row in range(down)]
    inches = np.array(tallest) * _BIN_INCHES
    height = min(float(inches.sum()) + down * _MARGIN_INCHES, 200)
    figure = Figure(figsize=(_PANEL_INCHES * across, height))
    grid = figure.add_gridspec(down, 2 * across, height_ratios=inches, width_ratios=[1, 2] * across)
    for index, table in enumerate(tables):
        shares, rates = (figure.add_subplot(grid[2 * index + side]) for side in (0, 1))
        _draw_shares(shares, table)
        if index:
            rates.sharex(figure.axes[1])
        _draw_rates(rates, table, "o-" if ordered[index] else "o", with_legend=index == 0)
        for axes in (shares, rates):
            axes.set_ylim(tallest[index // across] - 0.5, -0.5)
    return figure


def _draw_shares(axes: Axes, table: pd.DataFrame) -> None:
    axes.barh(table.index, table["share"], color="#c5cdd6")
    axes.set_yticks(table.index, [_short(label) for label in table["bin"]])
    axes.set_xlabel("share of cases")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _draw_rates(axes: Axes, table: pd.DataFrame, style: str, with_legend: bool) -> None:
    title, note = _short(table["column"].iloc[0]), table["note"].iloc[0]
    if note:
        title += f": {_short(note, 2 * _LABEL_WIDTH)}"
    elif "iv" in table:
        title += f" (IV {table['iv'].sum():.3f})"
    axes.set_title(title, loc="left")
    axes.set_yticks(table.index, [""] * len(table))
    counts = table.filter(regex="^count_").rename(columns=lambda name: name.removeprefix("count_"))
    if "woe" in table:
        name = "mean" if "mean" in table else "rate"
        axes.plot(table[name], table.index, style, color=EXACT_COLOR)
        axes.axvline(table[name] @ table["share"], color="gray", linestyle=":")
        axes.set_xlabel("mean" if name == "mean" else f"rate of {_short(counts.columns[-1])}")
        return
    classes = counts.sum().nlargest(MOST_CLASSES).index
    lines = axes.plot(counts[classes].div(table["count"], axis=0), table.index, style)
    axes.set_xlabel("rate of each class")
    if with_legend:
        axes.legend(lines, map(_short, classes), loc="upper left", bbox_to_anchor=(1, 1))


def _short(label: object, width: int = _LABEL_WIDTH) -> str:
    text = printable(label)
    return text if len(text) <= width else f"{text[: width - 3]}..."
