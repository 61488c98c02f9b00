"""A measure as a sum over blocks, for the solvers that see both sides at once.

A block is a row group crossed with a column group. For a fixed cutoff, beating it is a linear
question: is the sum of the blocks' excesses above what the shape needs? That holds for ordinal
measures too, since the pairs that start in a block depend only on where the block lies.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import kernel
from gapless.core.data import Bools, Floats
from gapless.exact.grouping.dinkelbach import MARGIN
from gapless.exact.grouping.families import Intervals, family_of
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import block_gain, group_spreads
from gapless.problems.grouping.measure import proportions
from gapless.problems.grouping.measures import gini
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import (
    ORDINAL,
    OVER_COL_SPREAD,
    OVER_MEAN_SPREAD,
    OVER_ROW_SPREAD,
    OVER_UNTIED_PAIRS,
    Traits,
)


class Form(NamedTuple):
    """An ordinal measure's sign and, for tau-b, a range of sqrt(column spread / row spread).

    The test is for values that beat the cutoff by `margin`, which outweighs its rounding.
    """

    sign: int = 1
    low: float = 1.0
    high: float = 1.0
    margin: float = 0.0


class Blocks:
    """Every block of a problem without floating atoms. Matrices are [column set, row set]."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self.rows, self.cols = rows, cols = family_of(core.rows), family_of(core.cols)
        cells = np.ascontiguousarray(cols.sums(rows.sums(core.p).T))
        self.allowed: Bools = cols.allowed(core.min_col_share)[:, None] & rows.allowed(
            core.min_row_share
        )
        self.allowed &= cells >= core.min_cell
        if not core.traits:
            return  # `BlockSum` calls the measure.
        if not core.traits & ORDINAL:
            self.gain = _gains(core.traits, core.flipped, cells, rows.mass, cols.mass)
            return
        assert isinstance(rows, Intervals)
        assert isinstance(cols, Intervals)
        below = rows.after(core.p).T
        concordant, discordant = 2 * cells * cols.after(below), 2 * cells * cols.before(below)
        self.gain, self.untied = concordant - discordant, concordant + discordant

    def excess(self, objective: float, form: Form) -> Floats:
        """Each block's gain less the cutoff times its part of the divisor."""
        traits, rows, cols = self.core.traits, self.rows, self.cols
        excess: Floats = form.sign * self.gain
        if traits & OVER_UNTIED_PAIRS:
            excess -= objective * self.untied
        row_weight, col_weight = self._spread_weights(form)
        # A group's spread is shared among its blocks in proportion to the other side's masses.
        if row_weight:
            spreads = group_spreads(traits, rows.mass, rows.others)
            excess -= np.outer(cols.mass, objective * row_weight * spreads)
        if col_weight:
            spreads = group_spreads(traits, cols.mass, cols.others)
            excess -= np.outer(objective * col_weight * spreads, rows.mass)
        return excess

    def _spread_weights(self, form: Form) -> tuple[float, float]:
        traits = self.core.traits
        if traits & OVER_MEAN_SPREAD:
            # This chord lies below the root of the spreads' product within the form's range.
            return form.low * form.high / (form.low + form.high), 1 / (form.low + form.high)
        weights = bool(traits & OVER_ROW_SPREAD), bool(traits & OVER_COL_SPREAD)
        return weights[::-1] if self.core.flipped else weights


@kernel
def _gains(traits: Traits, flipped: bool, cells: Floats, rows: Floats, cols: Floats) -> Floats:
    gains = np.zeros(cells.shape)
    for j in range(len(cols)):
        for i in range(len(rows)):
            if rows[i] > 0 and cols[j] > 0:
                gains[j, i] = block_gain(traits, flipped, cells[j, i], rows[i], cols[j])
    return gains


def forms_of(blocks: Blocks) -> list[Form]:
    core = blocks.core
    if not core.traits & ORDINAL:
        return [Form()]
    # A side's spread is below 1, and at least that of its smallest atom against the rest.
    low, high = math.sqrt(core.cols.mass.min()), 1 / math.sqrt(core.rows.mass.min())
    likely = 1 if blocks.gain[blocks.allowed].sum() >= 0 else -1
    return [Form(-likely, low, high), Form(likely, low, high)]


def refined(form: Form, problem: GroupingProblem, flipped: bool, solution: Grouping) -> list[Form]:
    """What replaces a form whose test was passed by a solution that does not beat the cutoff."""
    if problem.measure.traits & OVER_MEAN_SPREAD:
        merged = proportions(problem.merged(solution))
        ratio = math.sqrt(gini(merged.sum(0)) / gini(merged.sum(1)))
        ratio = 1 / ratio if flipped else ratio
        if form.low * (1 + 1e-12) < ratio < form.high * (1 - 1e-12):
            # The chord let it through. On the ends of its range it is exact.
            return [form._replace(high=ratio), form._replace(low=ratio)]
    # Rounding let it through. The bound that is proven rises with the margin.
    return [form._replace(margin=2 * form.margin + MARGIN)]
