"""`local` where the measure adds up along one side: the lines that stand for it, cut anew."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.core.problem import TOLERANCE
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.one_side import OneSide, adds_up_along_a_side, upright_core
from gapless.heuristics.grouping.shared.sorted_lines import sorted_lines
from gapless.problems.grouping.measures import standardized_residuals
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import SLACK, Grouping, merge_table

# The splits of the columns in two that are tried, and the orders of nominal rows for each.
_MOST_SPLITS, _MOST_ORDERS = 8, 4
# The program over intervals takes milliseconds for so many cuts. Each floating row halves them.
_COARSE_CUTS = 256
# `local` ends after so many rounds without a gain.
_PATIENCE = 2
# The same for each nominal row, when their order is shaken. A round takes under a millisecond.
_SHAKES_PER_ROW, _MOST_SHAKES = 4, 200


def binning_lines(problem: GroupingProblem) -> list[OneSide]:
    """The ordinal sides that stand for a problem, if it is of this kind."""
    if not adds_up_along_a_side(problem) or (core := upright_core(problem)).contradictory:
        return []
    lines = []
    for side in (OneSide(problem, each) for each in _with_fixed_columns(core)):
        if side.core.rows.ordinals:
            lines.append(side)
        elif side.sorts:
            lines += islice(sorted_lines(side), _MOST_ORDERS)
    return lines


def _with_fixed_columns(core: Core) -> Iterator[Core]:
    """For two column groups: the cuts of the columns' order, or of their first principal axis."""
    atoms, cols = core.p.shape[1], core.cols
    if cols.fewest == atoms:
        yield core
    elif cols.most == 2:
        residuals, place = standardized_residuals(core.p), np.arange(atoms)
        if not cols.ordinals:
            axis = np.linalg.svd(residuals, full_matrices=False)[2][0]
            place = (axis / np.sqrt(cols.mass)).argsort(kind="stable").argsort()
        splits = place >= np.arange(1, cols.ordinals or atoms)[:, None]
        splits = splits != splits[:, :1]
        shares = splits @ cols.mass
        spreads = np.maximum(shares * (1 - shares), SLACK)
        phi2 = np.square(splits * np.sqrt(cols.mass) @ residuals.T).sum(1) / spreads
        best_first = splits[np.argsort(-phi2, kind="stable")].astype(np.int64)
        merged = (core.merged(np.arange(len(core.p)), split) for split in best_first)
        allowed = (
            each
            for each in merged
            if not each.contradictory and each.cols.mass.min() >= core.min_col_share
        )
        yield from islice(allowed, _MOST_SPLITS)


def best_of(problem: GroupingProblem, found: list[Grouping]) -> Grouping | None:
    return max(found, key=problem.score, default=None) if found[1:] else next(iter(found), None)


def coarse_bins(lines: list[OneSide]) -> Grouping | None:
    """A way out of a dead end, which is quick enough to take after a stop."""
    found = [each for line in lines for each in _among(line, _quantiles(line, 0.0), None)]
    return best_of(lines[0].problem, found) if lines else None


def improved_bins(
    lines: list[OneSide], best: Grouping | None, budget: Budget
) -> Iterator[Grouping]:
    """Ever better groupings, from new cuts of each line and then from new orders of the best."""
    value, leader = -math.inf if best is None else lines[0].problem.score(best), None
    for line in lines:
        for found in _recut(line, budget):
            if (reached := line.problem.score(found)) >= value - TOLERANCE:
                leader = line, found
            if reached > value:
                yield found
                value = reached
    if leader:
        yield from _reordered(*leader, budget)


def _recut(side: OneSide, budget: Budget) -> Iterator[Grouping]:
    """Large-neighborhood search: the best of the present cuts, some near them, and quantiles."""
    ordinals, atom_of = side.core.rows.ordinals, side.core.rows.atom_of
    random, best, failures = np.random.default_rng(budget.seed), -math.inf, 0
    present = near = np.empty(0, dtype=np.int64)
    while failures < _PATIENCE and len(present) <= _COARSE_CUTS and not budget.expired():
        cuts = np.unique(np.concatenate([present, near, _quantiles(side, random.random())]))
        failures += 1
        for solution in _among(side, cuts, budget):
            if (value := side.problem.score(solution)) > best:
                best, failures = value, 0
                yield solution
                groups = np.empty(len(side.cells), dtype=np.int64)
                groups[atom_of] = solution[side.core.flipped]
                present = 1 + np.flatnonzero(np.diff(groups[:ordinals]))
        if len(cuts) == ordinals - 1:
            return
        reach = max(1, _COARSE_CUTS // (2 * len(present) + 1))
        near = (present[:, None] + np.arange(-reach, reach + 1)).ravel().clip(1, ordinals - 1)


def _reordered(side: OneSide, start: Grouping, budget: Budget) -> Iterator[Grouping]:
    """For nominal rows under constraints: shake the order within each group, and cut anew.

    The present groups stay intervals, so a round loses nothing. Its best cut may trade rows.
    """
    atoms, problem = len(side.cells), side.problem
    if upright_core(problem).rows.ordinals or not side.core.constrained or atoms > _COARSE_CUTS:
        return
    rates = side.cells[:, 1] / side.cells.sum(1)
    random, best, failures = np.random.default_rng(budget.seed), problem.score(start), 0
    while failures < min(_SHAKES_PER_ROW * atoms, _MOST_SHAKES) and not budget.expired():
        groups = np.empty(atoms, dtype=np.int64)
        groups[side.core.rows.atom_of] = start.rows
        cells = merge_table(side.cells, groups, np.arange(2))
        places = (cells[:, 1] / cells.sum(1)).argsort().argsort()[groups]
        # Every other round, a row or two first hop to the next group.
        hops = random.integers(atoms, size=failures % 2 * random.integers(1, 3))
        places[hops] += random.choice([-1, 1], len(hops))
        noise = random.normal(size=atoms) * rates.std() * random.random() ** 2
        failures += 1
        for found in side.lined_up(np.lexsort((rates + noise, places))).best_cuts(budget):
            if (value := problem.score(found)) > best + TOLERANCE:
                start, best, failures = found, value, 0
                yield found


def _quantiles(side: OneSide, shift: float) -> Ints:
    """Cuts by the cases and by the rows, and those that keep rows apart. A short line has all."""
    rows = side.core.rows
    count = _COARSE_CUTS >> (len(rows.mass) - rows.ordinals + 1) // 2
    if rows.ordinals <= max(count, 2 * rows.fewest):
        return np.arange(1, rows.ordinals)
    count = max(count // 2, rows.fewest)
    steps, held = (np.arange(count) + shift) / count, rows.mass[: rows.ordinals].cumsum()
    cuts = [held.searchsorted(steps * held[-1]), steps * rows.ordinals, rows.cannot_link.ravel()]
    return np.unique(np.concatenate(cuts).astype(np.int64).clip(1, rows.ordinals - 1))


def _among(side: OneSide, cuts: Ints, budget: Budget | None) -> Iterator[Grouping]:
    ordinals, atoms = side.core.rows.ordinals, np.arange(len(side.cells))
    line = cuts.searchsorted(atoms[:ordinals], side="right")
    groups = np.concatenate([line, atoms[ordinals:] - ordinals + len(cuts) + 1])
    return side.merged(groups).best_cuts(budget)
