"""A column of weights, which may be counts in long form with their totals among them."""

from collections.abc import Sequence

import numpy as np

from gapless.core.data import Bools, Column, Floats
from gapless.core.errors import InputError
from gapless.instances.counts import read_counts
from gapless.instances.frames import Body, Frame
from gapless.instances.limits import MAX_TABLE_CELLS
from gapless.instances.reading import Reading
from gapless.instances.totals import find_totals, names_total

# Totals come with a few crossed variables, not with the many attributes of weighted cases.
_MOST_VARIABLES = 12


def weights_of(body: Body, frame: Frame, reading: Reading) -> Floats:
    """The last column as weights, times any that the format gives its rows."""
    column = body.columns[-1]
    counts, blanks = read_counts([column], frame, reading.decimal, lambda row: str(body.lines[row]))
    if blanks and not reading.blanks:
        raise InputError(blanks.refusal)
    weights = counts[:, 0] if body.weights is None else counts[:, 0] * body.weights
    if not weights.any():
        raise InputError(f"every weight in the column {column.name!r} is zero")
    return weights


def columns_with_totals(frame: Frame, unused: Sequence[int]) -> list[int]:
    """A total counts cases twice even if its variable is not in use."""
    if len(frame.names) > _MOST_VARIABLES:
        return []
    head = zip(unused, frame.head(unused), strict=True)
    return [place for place, column in head if names_total(column.values).any()]


def total_rows(
    variables: Sequence[Column], weights: Floats, reading: Reading, notes: list[str]
) -> Bools:
    """The rows with a value that sums the others, in the table of it by all other variables."""
    totals = np.zeros(len(weights), dtype=bool)
    if len(variables) > _MOST_VARIABLES:
        return totals
    named = [names_total(variable.values)[variable.codes] for variable in variables]
    for place, variable in enumerate(variables):
        # Margins may be given for one variable at a time, so each is checked without the others.
        inner = ~totals
        combinations = np.zeros(len(weights), dtype=np.int64)
        for other in (other for other in range(len(variables)) if other != place):
            inner &= ~named[other]
            combined = combinations * len(variables[other].values) + variables[other].codes
            combinations = np.unique(combined, return_inverse=True)[1]
        height, width = len(variable.values), int(combinations.max()) + 1
        if height * width > MAX_TABLE_CELLS or not inner.any():
            continue
        cells = variable.codes[inner].astype(np.int64) * width + combinations[inner]
        counts = np.bincount(cells, weights[inner], height * width).astype(np.float64)
        counts = counts.reshape(height, width)
        labels = list(map(str, variable.values))
        # A total that occurs only beside other totals, as the grand total does, sums everything.
        lone = names_total(variable.values) & ~counts.any(axis=1)
        counts[lone] = counts[~names_total(variable.values)].sum(axis=0)
        found = find_totals(counts, labels, f"{variable.name} value", reading.totals, notes)
        totals |= found[variable.codes]
    if totals.all():
        raise InputError("every row is a total; see --totals")
    return totals
