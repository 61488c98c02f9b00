"""Finds the lines of a table, or the values of counts in long form, that sum others."""

import re
from collections.abc import Sequence

import numpy as np

from gapless.problems.data import MISSING, Bools, Floats
from gapless.problems.errors import InputError

TOTAL = re.compile(
    r"((grand|row|col|column|sub)[ _-]?)?(totals?|sum)( general| général)?:?|all|margins?|overall"
    r"|summe|gesamt(ergebnis)?|insgesamt|totale|totaal|somme|suma|summa|итого|всего|合計|合计|总计|Σ",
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
    totals = np.zeros(len(labels), dtype=bool)
    if say == "keep":
        return totals
    worded = np.array([bool(_TOTAL_WORD.search(label)) for label in labels], dtype=bool)
    named = np.array(
        [word and bool(TOTAL.fullmatch(label)) for word, label in zip(worded, labels, strict=True)],
        dtype=bool,
    )
    rounding = _rounding_error(counts) if worded.any() else 0
    wholes = [counts[~named].sum(axis=0), counts[~worded].sum(axis=0)] if worded.any() else []
    runs = _sums_a_run(counts, ~worded, 1) if worded.any() else totals
    for place in np.flatnonzero(worded).tolist():
        label = labels[place]
        excess = counts[place] - wholes
        if named[place]:
            adds_up = (-excess if cut else abs(excess)).max(axis=1).min() <= rounding
            adds_up = adds_up and (~named).sum() > 1
        else:  # A label like 'All ages' is less sure, so its sums must be exact.
            adds_up = _equal(2 * counts[place], wholes[0]) or _equal(counts[place], wholes[1])
            adds_up = adds_up and len(labels) > 2
        totals[place] = (
            adds_up or (runs[place] and (~worded).sum() > 1) or (named[place] and say == "drop")
        )
        if named[place] and not totals[place]:
            if "total" in label.lower():
                raise InputError(
                    f"the {kind} {label!r} is not the sum of the others; "
                    "correct it, or say --totals drop or --totals keep"
                )
            notes.append(f"kept the {kind} {label!r}, which is not the sum of the others")
    rest = np.flatnonzero(~totals)
    sums = _unlabelled_sums(counts[rest])
    if len(rest) == 3 and labels[rest[-1]] == MISSING:  # Without any label, two parts suffice.
        sums[-1] = _equal(counts[rest[-1]], counts[rest[:-1]].sum(axis=0))
    for place in rest[sums]:
        if say is None:
            raise InputError(
                f"the {kind} {labels[place]!r} sums others: say --totals drop if it is a total, "
                "or --totals keep if it is a category"
            )
        totals[place] = True
    notes += [
        f"left out the total {kind} {labels[place]!r}" for place in np.flatnonzero(totals).tolist()
    ]
    return totals


def _unlabelled_sums(counts: Floats) -> Bools:
    """The rows that sum three or more others: all the rest, or their neighbors."""
    if np.count_nonzero(counts.any(axis=1)) < 4 or np.count_nonzero(counts.any(axis=0)) < 2:
        return np.zeros(len(counts), dtype=bool)
    whole = np.isclose(2 * counts, counts.sum(axis=0), rtol=1e-12, atol=0).all(axis=1)
    unlikely = np.log1p(counts).sum(axis=1) > np.log(_ODDS * len(counts))
    sums: Bools = whole | (unlikely & _sums_a_run(counts, ~whole, 3))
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


def _equal(counts: Floats, sums: Floats) -> bool:
    return bool((abs(counts - sums) <= 1e-12 * sums).all())


def _rounding_error(counts: Floats) -> float:
    """How far a printed total can be from the sum of its printed parts."""
    digits = next((d for d in range(9) if (counts == np.round(counts, d)).all()), 9)
    return float(len(counts) * 0.5 * 10.0**-digits + 1e-12 * counts.max())
