"""A grouping as text: each side's groups with their shares, and the merged table."""

import importlib
from typing import TYPE_CHECKING, Any

from gapless.core.data import Floats, Label
from gapless.core.errors import InputError, listed
from gapless.problems.grouping.association import AssociationProblem
from gapless.problems.grouping.measure import proportions
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.retained import chi2_share
from gapless.render import stability
from gapless.render.blocks import Block, Grid
from gapless.render.overview import gap_text
from gapless.render.shown import ShownResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_GROUPS = 40
MOST_LABELS = 60
MOST_COLUMNS = 12
_OTHER_VIEWS = {"crossed": "crossed", "tree": "induction", "split": "induction", "bins": "bins"}


def blocks(result: ShownResult) -> list[Block]:
    view = _other_view(result)
    shown = view.blocks(result) if view else _groups(result)
    if result.best is not None and isinstance(result.instance, AssociationProblem):
        shown = [*_kept(result), *shown]
    if result.options.get("frontier"):
        shown = [*shown, _frontier(result)]
    return [*shown, *_significance(result), *stability.blocks(result)]


def _kept(result: ShownResult) -> list[Block]:
    if result.instance.merged(result.best).size == 1:
        if result.status == "optimal":
            return ["no association: no grouping saves more bits than it costs"]
        return ["no association found"]
    if (share := chi2_share(result.instance, result.best)) is None:
        return ["keeps: the table's chi-squared is 0, so there is nothing to keep"]
    return [f"keeps: {share:.1%} of the table's chi-squared"]


def _groups(result: ShownResult) -> list[Block]:
    problem: GroupingProblem = result.instance
    if result.best is None:
        return []
    solution = problem.describe(result.best)
    if (merged := problem.merged(result.best)).size == 1:
        return []
    shares = proportions(merged)
    shown: list[Block] = [
        group_grid(problem.table.rows.name or "rows", "R", solution["rows"], shares.sum(1)),
        group_grid(problem.table.cols.name or "columns", "C", solution["cols"], shares.sum(0)),
    ]
    if len(merged) <= MOST_GROUPS and merged.shape[1] <= MOST_COLUMNS:
        header = ["", *(f"C{number + 1}" for number in range(merged.shape[1]))]
        rows = [[f"R{number + 1}", *map(_count, row)] for number, row in enumerate(merged.tolist())]
        shown.append(Grid("Merged table", header, rows))
    if "trend" in solution:
        classes = problem.rows if problem.trend_axis else problem.cols
        shown.insert(0, f"trend: {solution['trend']}, in the rate of {classes.labels[1]}")
    if "sign" in solution:
        direction = "rise" if solution["sign"] > 0 else "fall"
        signed = problem.measure.signed(merged)
        shown.insert(0, f"signed value: {signed:+.6g} (the columns {direction} with the rows)")
    return shown


def _frontier(result: ShownResult) -> Grid:
    quick = result.heuristic.solver if result.heuristic else "heuristic"
    rows = [
        [
            "{}x{}".format(*part.details["shape"]),
            part.heuristic and part.heuristic.value,
            part.exact and part.exact.value,
            part.exact and part.exact.bound,
            gap_text(part.gap),
            _percent(share) if (share := part.details.get("chi2_share")) is not None else None,
            part.status,
        ]
        for part in result.parts
    ]
    return Grid("Frontier", ["shape", quick, "best", "bound", "gap", "chi2 kept", "status"], rows)


def _significance(result: ShownResult) -> list[Block]:
    if not (test := result.details.get("permutations")):
        return []
    p = " to ".join(dict.fromkeys(f"{end:.4g}" for end in test["p"]))
    undecided = f", {test['undecided']:,} undecided" if test["undecided"] else ""
    return [
        "",
        f"p-value: {p} ({test['reaching']:,} of {test['draws']:,} tables drawn with the same "
        f"margins score as high{undecided})",
    ]


def figure(result: ShownResult) -> "Figure":
    if view := _other_view(result):
        drawn: Figure = view.figure(result)
        return drawn
    from gapless.render.grouping_pictures import draw_grouping

    return draw_grouping(result)


def graph(result: ShownResult) -> Any:
    if result.instance.variant != "tree":
        raise InputError("this result has no graph")
    return _other_view(result).graph(result)


def recode(result: ShownResult, records: Any, rows: str | None, cols: str | None) -> Any:
    from gapless.render import recoding

    if not isinstance(result.instance, AssociationProblem):
        raise InputError("only a result of `group` can recode records; a tree has `predict`")
    return recoding.recode(result, records, rows, cols)


def _other_view(result: ShownResult) -> Any:
    """The module that shows this result, unless it is that of a two-way table."""
    name = _OTHER_VIEWS.get(result.instance.variant)
    return name and importlib.import_module(f"gapless.render.{name}")


def group_grid(name: str, prefix: str, groups: list[list[Label]], shares: Floats) -> Grid:
    rows: list[list[object]] = [
        [f"{prefix}{number + 1}", _percent(share), listed(labels, MOST_LABELS)]
        for number, (labels, share) in enumerate(zip(groups, shares, strict=True))
    ]
    if len(rows) > MOST_GROUPS:
        rows[MOST_GROUPS:] = [["...", "", f"{len(rows) - MOST_GROUPS:,} more groups"]]
    return Grid(f"Groups of {name}", ["group", "share", "categories"], rows)


def _percent(share: float) -> str:
    return f"{share:6.1%}" if share >= 0.0005 else " <0.1%"


def _count(count: float) -> float:
    return int(count) if count.is_integer() and count < 1e15 else count
