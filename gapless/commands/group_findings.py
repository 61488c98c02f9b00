"""What an analyst should know of any grouping: what it keeps, and whether a group is tiny."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.core.errors import counted, listed
from gapless.core.result import LiveResult
from gapless.problems.grouping.retained import chi2_share
from gapless.problems.grouping.side import Side

TINY_SHARE = 0.01
# The usual least count for trusting a share. It matters in tables of under 500 cases.
TINY_CASES = 5
# The usual least share of a bin in a scorecard.
_ADVISED_SHARE = 0.05
_MOST_NAMED = 3


def add_findings(result: LiveResult) -> None:
    for each in (result, *result.parts):
        if isinstance(each, LiveResult) and each.best is not None:
            each.details["chi2_share"] = chi2_share(each.instance, each.best)
    if result.best is not None and (tiny := list(_tiny_groups(result.instance, result.best))):
        result.notes.append(_tiny_note(result.instance, tiny))


def _tiny_groups(problem: Any, solution: Any) -> Iterator[str]:
    cases = _cases(problem.counts)
    least = max(TINY_SHARE, _share_of_few_cases(cases))
    for side, groups, category_shares in _sides(problem, solution):
        if side.fewest == len(side) > 2:
            continue  # The user has left this side as it is.
        shares = np.bincount(groups, category_shares)
        for group in np.flatnonzero(shares < least).tolist():
            labels = [side.labels[category] for category in np.flatnonzero(groups == group)]
            size = f"{shares[group]:.2%}" if shares[group] >= 0.00005 else "under 0.01%"
            if cases:
                size = f"{counted(round(shares[group] * cases), 'case')}, {size}"
            yield f"{listed(labels, _MOST_NAMED)} ({size})"


def _cases(counts: Floats) -> int | None:
    """The number of cases, unless the cells are weights or shares."""
    are_counts = counts.max() < 2**53 and (counts == np.floor(counts)).all()
    return int(counts.sum()) if are_counts else None


def _share_of_few_cases(cases: int | None) -> float:
    """In a table of a few dozen cases every group has few, and only a lone case stands out."""
    if not cases:
        return 0.0
    return min((TINY_CASES - 0.5) / cases, _ADVISED_SHARE)


def _sides(problem: Any, solution: Any) -> Iterator[tuple[Side, Ints, Floats]]:
    """Each variable, with its categories' groups and their shares of the cases."""
    rows, cols = problem.numbered(solution)
    row_shares = problem.shares.sum(1)
    if problem.variant == "crossed":
        for side, groups, categories in zip(problem.sides, rows, problem.cells, strict=True):
            yield side, groups, np.bincount(categories, row_shares).astype(float)
    else:
        yield problem.rows, rows, row_shares
    yield problem.cols, cols, problem.shares.sum(0)


def _tiny_note(problem: Any, tiny: list[str]) -> str:
    subject = "a group is" if len(tiny) == 1 else f"{len(tiny):,} groups are"
    named = "; ".join(tiny[:_MOST_NAMED]) + ("; ..." if len(tiny) > _MOST_NAMED else "")
    way_out = f"--min-share {_ADVISED_SHARE} asks for larger groups"
    if problem.variant == "table":
        way_out += ", and --measure mdl for those that the data support"
    return f"{subject} tiny: {named}. {way_out}"
