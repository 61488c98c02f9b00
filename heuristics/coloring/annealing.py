"""Simulated annealing for the fewest errors with k colors."""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Codes, Floats, Ints
from gapless.heuristics.coloring.tabu import draw
from gapless.problems.coloring.matrix import ColumnEntries, PartitionMatrix

_GRAIN = 2**30


class TableG(NamedTuple):
    """The examples of the columns that are placed, by row, color and class."""

    counts: Floats
    top: Floats  # the largest count of each row and color: its examples that come out right

    @classmethod
    def empty(cls, matrix: PartitionMatrix, k: int) -> "TableG":
        return cls(np.zeros((matrix.height, k, matrix.classes)), np.zeros((matrix.height, k)))


@inlined
def shift(table: TableG, entries: ColumnEntries, column: int, color: int, sign: float) -> float:
    """Add a column to a color, or with `sign` -1 take it out. Returns the change in `top`."""
    counts, top = table
    starts, rows, labels, weights = entries
    change = 0.0
    for entry in range(starts[column], starts[column + 1]):
        row, largest = rows[entry], 0.0
        counts[row, color, labels[entry]] += sign * weights[entry]
        for label in range(counts.shape[2]):
            largest = max(largest, counts[row, color, label])
        change += largest - top[row, color]
        top[row, color] = largest
    return change


@inlined
def added_errors(table: TableG, entries: ColumnEntries, column: int, color: int) -> float:
    """How many more errors there would be with the column added to the color."""
    counts, top = table
    starts, rows, labels, weights = entries
    errors, gain, row = 0.0, 0.0, -1
    for entry in range(starts[column], starts[column + 1]):
        if rows[entry] != row:
            errors, gain, row = errors - gain, 0.0, rows[entry]
        errors += weights[entry]
        gain = max(gain, counts[row, color, labels[entry]] + weights[entry] - top[row, color])
    return errors - gain


class Annealing(NamedTuple):
    """A state of a run. `heat` is in errors, and falls by `cooling` with each of `sweeps` left."""

    colors: Codes
    heat: float
    cooling: float
    sweeps: int
    seed: int

    @classmethod
    def start(cls, colors: Codes, heat: float, sweeps: int, seed: int) -> "Annealing":
        """A run in which the heat falls to a tenth."""
        return cls(colors, heat, 0.1 ** (1 / sweeps), sweeps, seed)

    def advanced(
        self, matrix: PartitionMatrix, k: int, sweeps: int, flag: Ints
    ) -> tuple["Annealing", Codes]:
        """The state after so many sweeps, and the best coloring met on the way."""
        colors, best, random = self.colors.copy(), self.colors.copy(), np.array([self.seed])
        table, entries = TableG.empty(matrix, k), matrix.by_column()
        _anneal(table, entries, colors, best, self.heat, self.cooling, sweeps, random, flag)
        heat = self.heat * self.cooling**sweeps
        return Annealing(colors, heat, self.cooling, self.sweeps - sweeps, int(random[0])), best


@kernel
def _anneal(
    table: TableG,
    entries: ColumnEntries,
    colors: Codes,
    best: Codes,
    heat: float,
    cooling: float,
    sweeps: int,
    random: Ints,
    flag: Ints,
) -> None:
    for column in range(len(colors)):
        shift(table, entries, column, colors[column], 1.0)
    gained = 0.0  # over the best so far
    for _ in range(sweeps):
        heat *= cooling
        for column in range(len(colors)):
            if should_stop(flag):
                return
            gained += shift(table, entries, column, colors[column], -1.0)
            # The least cost under Gumbel noise is a draw from the Boltzmann distribution.
            least = np.inf
            for color in range(table.top.shape[1]):
                noise = math.log(-math.log((draw(random, _GRAIN) + 0.5) / _GRAIN))
                cost = added_errors(table, entries, column, color) + heat * noise
                if cost < least:
                    colors[column], least = color, cost
            gained += shift(table, entries, column, colors[column], 1.0)
            if gained > 0:
                gained = 0.0
                for each in range(len(colors)):
                    best[each] = colors[each]
