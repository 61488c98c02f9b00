"""Finds the lines of a table, or the values of counts in long form, that sum others."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from gapless.core.data import MISSING, Bools, Floats, Label
from gapless.core.errors import InputError

TOTAL = re.compile(
    r"((grand|row|col|column|sub)[ _-]?)?(totals?|sum)( general| général| geral)?:?|all|margins?"
    r"|overall|both sexes|summe|gesamt(ergebnis)?|insgesamt|totale( complessivo)?|(eind)?totaal"
    r"|somme|suma|summa|итого|всего|общий итог|合計|総計|合计|总计|Σ",
    re.IGNORECASE,
)
_TOTAL_WORD = re.compile(rf"(?<!\w)({TOTAL.pattern})(?!\w)", re.IGNORECASE)
# Small counts add up by accident. A run of lines must beat these odds to raise the question.
_ODDS = 1000


def find_totals(
    counts: Floats,
    labels: Sequence[str],
    kind: str,
    say: str | None,
    notes: list[str],
    cut: bool = False,
) -> Bools:
    """The rows that are totals. `say` is --totals, and `kind` what the user calls a row.

    A total has both the label and the sums; the user decides on one that has only either.
    If the user has `cut` other rows, a total includes them still.
    """
    if say == "keep":
        return np.zeros(len(labels), dtype=bool)
    worded = np.array([bool(_TOTAL_WORD.search(label)) for label in labels], dtype=bool)
    named = worded.copy()
    named[worded] = names_total([*compress(labels, worded)])
    totals = _labelled_sums(counts, worded, named, cut)
    for place in np.flatnonzero(named & ~totals).tolist():
        totals[place], label = say == "drop", labels[place]
        if not say and "total" in label.lower():
            raise InputError(
                f"the {kind} {label!r} is not the sum of the others; "
                "correct it, --ignore any subtotals, or say --totals drop or --totals keep"
            )
        if not say:
            notes.append(f"kept the {kind} {label!r}, which is not the sum of the others")
    rest = np.flatnonzero(~totals)
    unlabelled = len(rest) and labels[rest[-1]] == MISSING  # Then two parts suffice.
    for place in rest[_unlabelled_sums(counts[rest], 2 if unlabelled else 3)]:
        if not say:
            raise InputError(
                f"the {kind} {labels[place]!r} sums others: say --totals drop if it is a total, "
                "or --totals keep if it is a category"
            )
        totals[place] = True
    notes += [f"left out the total {kind} {label!r}" for label in compress(labels, totals)]
    return totals


def names_total(labels: Sequence[Label]) -> Bools:
    return np.array([bool(TOTAL.fullmatch(str(label))) for label in labels], dtype=bool)


def _labelled_sums(counts: Floats, worded: Bools, named: Bools, cut: bool) -> Bools:
    """The rows that sum others, of those `named` a total or `worded` with such a name."""
    if not worded.any() or (~named).sum() < 2:
        return np.zeros(len(counts), dtype=bool)
    # A label like 'All ages' is less sure than 'Total', so its sums must be exact.
    exact = _equal(2 * counts, counts[~named].sum(axis=0)) & (len(counts) > 2)
    sums: Bools = exact | (_sums_a_run(counts, ~worded, 1) & ((~worded).sum() > 1))
    rounding = _rounding_error(counts)
    for parts in (~named, ~worded):
        excess = counts - counts[parts].sum(axis=0)
        sums |= named & ((-excess if cut else abs(excess)).max(axis=1) <= rounding)
    sums &= worded
    return sums


def _unlabelled_sums(counts: Floats, fewest: int) -> Bools:
    """The rows that sum `fewest` or more others: all the rest, or their neighbors."""
    if counts.any(axis=1).sum() <= fewest or counts.any(axis=0).sum() < 2:
        return np.zeros(len(counts), dtype=bool)
    whole = _equal(2 * counts, counts.sum(axis=0))
    unlikely = np.log1p(counts).sum(axis=1) > np.log(_ODDS * len(counts))
    sums: Bools = whole | (unlikely & _sums_a_run(counts, ~whole, fewest))
    return sums


def _sums_a_run(counts: Floats, parts: Bools, fewest: int) -> Bools:
    """The rows that equal the sum of `fewest` or more of the `parts` just above or below them."""
    found = np.zeros(len(counts), dtype=bool)
    sizes = counts.sum(axis=1)
    for rows in (np.arange(len(counts)), np.arange(len(counts))[::-1]):
        rows = rows[sizes[rows] > 0]
        # The sizes give the only run that can fit, so few rows need comparing cell by cell.
        before = np.concatenate([[0], np.cumsum(sizes[rows] * parts[rows])])
        begins = before[:-1] - sizes[rows]
        first = np.searchsorted(before, begins - 1e-9 * sizes[rows])
        fits = abs(before[first] - begins) <= 1e-9 * sizes[rows]
        for last in np.flatnonzero(fits & (np.arange(len(rows)) - first >= fewest)):
            run = rows[first[last] : last]
            found[rows[last]] |= _equal(counts[rows[last]], counts[run[parts[run]]].sum(axis=0))
    return found


def _equal(counts: Floats, sums: Floats) -> Any:
    """For each row."""
    return (abs(counts - sums) <= 1e-12 * sums).all(axis=-1)


def _rounding_error(counts: Floats) -> float:
    """How far a printed total can be from the sum of its printed parts."""
    digits = next((d for d in range(9) if (counts == np.round(counts, d)).all()), 9)
    return float(len(counts) * 0.5 * 10.0**-digits + 1e-12 * counts.max())
