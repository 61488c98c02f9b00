"""An experiment's four pictures: gap distribution, gap against size, cactus plot and profile."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gapless.render.blocks import printable
from gapless.study.evidence import Trial
from gapless.study.statistics import by_solver, grouped

_SHORTEST_SECONDS = 1e-5
_MOST_SIZES = 15
_SIZES = {"grouping": "cells", "coloring": "columns or vertices"}


def experiment_figure(name: str, trials: Sequence[Trial]) -> Figure:
    figure = Figure(figsize=(10, 6.4))
    figure.suptitle(printable(name), fontweight="bold")
    distribution, growth, cactus, profile = figure.subplots(2, 2).flat
    fastest = {
        question: min(map(_seconds, group))
        for question, group in grouped(
            (trial for trial in trials if trial.solved), lambda trial: trial.record.question
        ).items()
    }
    slowest = max((_seconds(t) / fastest[t.record.question] for t in trials if t.solved), default=1)
    solvers = [(s, *pair) for s in ("heuristic", "exact") for pair in by_solver(trials, s).items()]
    lines = []
    for number, (side, _, group) in enumerate(solvers):
        color, style = f"C{number % 10}", "-" if side == "heuristic" else "--"
        if side == "heuristic":
            _draw_distribution(distribution, group, color)
            _draw_growth(growth, group, color)
        solved = [trial for trial in group if trial.solved]
        counts = np.arange(len(solved) + 1)
        times = sorted(map(_seconds, solved))
        marker = "." if len(solved) < 30 else ""
        lines += cactus.plot(counts[1:], times, style, marker=marker, color=color)
        ratios = sorted(_seconds(trial) / fastest[trial.record.question] for trial in solved)
        shares = np.append(counts, len(solved)) / len(group)
        profile.step([1, *ratios, 20 * slowest], shares, style, color=color, where="post")
    _label(distribution, "Gap distribution", "gap", "instances with a larger gap")
    problem = next((trial.record.result.problem for trial in trials if trial.record.result), "")
    _label(
        growth, "Gap against size", _SIZES.get(problem, "attributes"), "mean gap (shaded: unproven)"
    )
    _label(cactus, "Cactus plot", "instances solved", "seconds for one instance")
    _label(profile, "Performance profile", "times the fastest solver's time", "instances solved")
    for axis in (distribution.xaxis, distribution.yaxis, growth.yaxis, profile.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    distribution.set(xlim=(0, None), ylim=(-0.02, 1.02))
    cactus.set(yscale="log" if fastest else "linear")
    for axis in (cactus.xaxis, growth.xaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    profile.set(xscale="log", xlim=(0.95, max(10, slowest) * 1.5), ylim=(-0.02, 1.02))
    # The default labels of a logarithmic axis are mathematics, which is off to keep names text.
    for axis in (cactus.yaxis, profile.xaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    growth.set(ylim=(0, None))
    goals = {"heuristic": "reaches the optimum", "exact": "proves it"}
    names = [f" {printable(solver)} ({goals[side]})" for side, solver, _ in solvers]
    figure.legend(lines, names, loc="outside lower center", ncols=min(len(names), 4), frameon=False)
    return figure


def _draw_distribution(axes: Axes, trials: Sequence[Trial], color: str) -> None:
    least, most = np.sort([trial.gap for trial in trials], axis=0).T
    gaps = np.unique([0, *least, *most, max(1.05 * most[-1], 0.01)])
    sure, possible = (1 - np.searchsorted(end, gaps, "right") / len(end) for end in (least, most))
    axes.step(gaps, sure, color=color, where="post")
    axes.fill_between(gaps, sure, possible, color=color, alpha=0.2, step="post", linewidth=0)


def _draw_growth(axes: Axes, trials: Sequence[Trial], color: str) -> None:
    sized = np.array([(t.optimum.size, *t.gap) for t in trials if t.optimum.size is not None])
    if not len(sized):
        return
    edges = np.unique(sized[:, 0])
    if len(edges) > _MOST_SIZES:
        edges = np.unique(np.quantile(sized[:, 0], np.linspace(0, 1, 8, endpoint=False)))
    bins = np.digitize(sized[:, 0], edges)
    sizes, least, most = np.transpose([sized[bins == b].mean(axis=0) for b in np.unique(bins)])
    axes.plot(sizes, least, "o-", color=color, markersize=4)
    axes.fill_between(sizes, least, most, color=color, alpha=0.2, linewidth=0)


def _label(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.grid(alpha=0.25)


def _seconds(trial: Trial) -> float:
    return max(trial.seconds, _SHORTEST_SECONDS)
