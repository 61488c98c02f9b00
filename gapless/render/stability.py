"""A bootstrap as text: how often categories share a group."""

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.core.problem import Json
from gapless.problems.grouping.side import Side
from gapless.render.blocks import Block, Grid
from gapless.render.shown import ShownResult

# A line of this many percentages fits a terminal. A longer side shows its least stable categories.
_MOST_IN_MATRIX = 13
_MOST_LISTED = 12


def blocks(result: ShownResult) -> list[Block]:
    if not (found := result.details.get("bootstrap")):
        return []
    shown: list[Block] = ["", _summary(found)]
    for prefix, side, groups, together in sides(result) if found["grouped"] else ():
        names = [f"{prefix}{g + 1}: {label}" for g, label in zip(groups, side.labels, strict=True)]
        grid = _matrix if len(side) <= _MOST_IN_MATRIX else _least_stable
        shown.append(grid(side.variable.name or f"{side.kind}s", names, groups, together))
    return shown


def sides(result: ShownResult) -> list[tuple[str, Side, Ints, Floats]]:
    """Each side's letter, its categories' groups, and their shares of draws spent together."""
    problem, found = result.instance, result.details["bootstrap"]
    rows, cols = problem.numbered(result.best)
    return [
        ("R", problem.rows, rows, np.array(found["rows"]["together"], float)),
        ("C", problem.cols, cols, np.array(found["cols"]["together"], float)),
    ]


def _summary(found: Json) -> str:
    text = f"bootstrap: {found['grouped']:,} of {found['draws']:,} draws gave a grouping"
    return f"{text}; {found['unfinished']:,} were not finished" if found["unfinished"] else text


def _matrix(name: str, names: list[str], groups: Ints, together: Floats) -> Grid:
    order = groups.argsort(kind="stable")
    rows = [
        [place + 1, names[category], *map(_percent, together[category, order[:place]])]
        + [None] * (len(order) - 1 - place)
        for place, category in enumerate(order)
    ]
    title = f"Draws in which two of {name} share a group (%)"
    return Grid(title, ["", "category", *range(1, len(order))], rows, labels=2)


def _least_stable(name: str, names: list[str], groups: Ints, together: Floats) -> Block:
    same_group = groups[:, None] == groups
    # How often a draw differs from the result on a pair.
    differs = np.nan_to_num(np.where(same_group, 1 - together, together))
    outside = np.nan_to_num(np.where(same_group, np.nan, together), nan=-1)
    if not (unstable := np.count_nonzero(differs.any(1))):
        return f"Every draw groups {name} alike"
    rows: list[list[object]] = []
    for category in np.argsort(-differs.sum(1), kind="stable")[: min(unstable, _MOST_LISTED)]:
        fellows = together[category, same_group[category] & (np.arange(len(groups)) != category)]
        fellows = fellows[~np.isnan(fellows)]
        stays = _percent(fellows.mean()) if len(fellows) else None
        nearest = int(outside[category].argmax())
        joins = outside[category, nearest]
        outsider = [names[nearest], _percent(joins)] if joins > 0 else [None, None]
        rows.append([names[category], stays, *outsider])
    title = f"The least stable of {name}: draws in which they share a group (%)"
    return Grid(title, ["category", "with its group", "nearest outsider", "with that"], rows)


def _percent(share: float) -> int | None:
    return None if np.isnan(share) else round(100 * share)
