"""Lagrange multipliers for the columns, under which few color classes have a low reduced cost.

One class is drawn from the Boltzmann distribution of the reduced costs, over and over. A column's
multiplier rises while it is in less than one draw in k, and falls otherwise. That is stochastic
gradient ascent on a smoothed dual of the set partitioning program.
"""

import math
from collections.abc import Generator

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import kernel, should_stop
from gapless.core.data import Bools, Floats, Ints
from gapless.heuristics.coloring.annealing import TableG, added_errors, shift
from gapless.heuristics.coloring.tabu import draw
from gapless.problems.coloring.matrix import ColumnEntries, PartitionMatrix

# Any multipliers give valid bounds, so these constants only change the size of the search.
# The temperature, as a share of a column's Euclidean length. Twice this made 1.5 times the nodes.
_HEAT = 0.07
# The step sizes of the stages, as shares of the temperature.
_RATES = np.geomspace(0.3, 0.0005, 20)
# A stage has at most so many sweeps over the columns, and looks at about so many entries at most.
_SWEEPS, _STAGE_ENTRIES = 1000, 1_000_000
_ENTRY_COST = 8  # in nanoseconds
# Sums of whole counts and of multiples of this have no rounding error.
_UNIT = 1 / 64
_GRAIN = 2**30


def multipliers_for(
    matrix: PartitionMatrix, k: int, budget: Budget
) -> Generator[int, None, Floats]:
    """Yields the effort of each stage."""
    table, entries = TableG.empty(matrix, 1), matrix.by_column()
    inside, multipliers = np.zeros(matrix.width, np.bool_), np.zeros(matrix.width)
    heat = _HEAT * math.sqrt(np.square(matrix.counts).sum() / matrix.width)
    sweeps, random = min(_SWEEPS, 1 + _STAGE_ENTRIES // len(matrix.rows)), np.array([budget.seed])
    for rate in _RATES * heat:
        _ascend(table, entries, inside, multipliers, k, heat, rate, sweeps, random, budget.flag)
        yield sweeps * len(matrix.rows) * _ENTRY_COST
    return np.round(multipliers / _UNIT) * _UNIT


@kernel
def _ascend(
    table: TableG,
    entries: ColumnEntries,
    inside: Bools,
    multipliers: Floats,
    k: int,
    heat: float,
    rate: float,
    sweeps: int,
    random: Ints,
    flag: Ints,
) -> None:
    """Gibbs sampling. Invariant: the table holds the columns that are `inside` the class."""
    for _ in range(sweeps):
        if should_stop(flag):
            return
        for column in range(len(inside)):
            if inside[column]:
                shift(table, entries, column, 0, -1.0)
            cost = added_errors(table, entries, column, 0) - multipliers[column]
            chance = 1 / (1 + math.exp(cost / heat))
            inside[column] = draw(random, _GRAIN) < chance * _GRAIN
            if inside[column]:
                shift(table, entries, column, 0, 1.0)
            multipliers[column] += rate * (1 / k - chance)
