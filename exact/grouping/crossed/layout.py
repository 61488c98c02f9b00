"""The arrays that the search over crossed predictors works on."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gapless.core.data import Bools, Codes, Floats, Ints
from gapless.heuristics.grouping.shared.posing import axes_of, from_atoms
from gapless.problems.grouping.crossed import CrossedGrouping, CrossedProblem, combinations
from gapless.problems.grouping.solution import merge_table
from gapless.problems.grouping.traits import Traits

# The two kinds of table that follow the search.
FINE, COARSE = 0, 1
# An entry's shares by column are followed by these two numbers.
TOTAL, GAIN = -2, -1


class Space(NamedTuple):
    """Predictor j owns the atoms from `start[j]` to `start[j + 1]`.

    Cells are the combinations that have cases, sorted with the last predictor varying slowest.
    """

    p: Floats  # [cell, target atom]
    atom: Codes  # [predictor, cell]
    suffix: Codes  # [predictor, cell]: the same for cells that agree on all later predictors
    start: Ints
    is_ordinal: Bools  # [atom]
    cannot_link: Ints  # pairs of atoms, the lower first
    fewest: Ints  # [predictor]: groups; one that needs two or more cannot be left out
    last_needed: int  # the last such predictor, or -1
    complete: bool  # whether every combination has cases
    traits: Traits
    min_share: float
    min_cell: float


class Goal(NamedTuple):
    """The tables wanted from one call."""

    fewest_rows: int
    most_rows: int
    cols: int
    skip_single: bool  # whether splits of one predictor alone are known already


class Tables(NamedTuple):
    """Sparse tables, indexed by [table, entry]. An entry is one atom within one context.

    A context is a row made so far and, in a fine table, a combination of the later predictors.
    Table 0 holds the cells; predictor j has the fine table 2j + 1 and the coarse table 2j + 2.
    """

    size: Ints
    cell: Codes  # one of the cells that it sums
    row: Codes
    previous: Codes  # the entry of the context's next lower atom, or -1
    following: Codes  # the atom's next entry, or -1
    first: Codes  # [FINE or COARSE, atom]: where that list begins
    home: Codes  # for each entry of the table that this one was summed from, where it went
    own: Floats  # the shares by column, then TOTAL and GAIN
    pooled: Floats  # the same, with the context's lower atoms of the same group added
    merged_row: Codes  # in a coarse table, the row that the entry falls in once it is placed


class Path(NamedTuple):
    """The search's stack. Position `atom + j` holds the state before an atom of j is placed.

    As a list of choices, it has at `start[j] + j` whether j is split, and then its atoms' groups.
    """

    group: Ints  # [atom]
    groups: Ints  # [position]
    rows: Ints  # [position]
    gain: Floats  # [FINE or COARSE, position]
    cursor: Ints  # [predictor]: the atom being placed
    parent: Ints  # [predictor]: the split predictor before it, or -1
    rows_before: Ints  # [predictor]
    col_mass: Floats
    col_spread: Floats  # one cell
    order: Codes  # scratch, by entry
    source_row: Codes  # scratch, by entry
    latest: Codes  # scratch, by row
    best_objective: Floats
    best_group: Ints  # [atom]
    paused_at: Ints  # one cell: the predictor at which to go on, or -1 between targets
    fixed: Ints  # one cell: how many choices must stay
    effort: Ints  # one cell


class Layout:
    """A problem's predictors and atoms in the order of the search.

    The longest predictor comes last, where only small coarse tables are left. Heavy atoms come
    first, as they decide most. Predictors that are not among `sides` stay collapsed.
    """

    def __init__(self, problem: CrossedProblem, sides: Iterable[int]) -> None:
        self.problem = problem
        self.order = sorted(sides, key=lambda side: len(axes_of(problem)[side].mass))
        axes = [axes_of(problem)[side] for side in self.order]
        sizes = [len(axis.mass) for axis in axes]
        start = np.cumsum([0, *sizes])
        # For each predictor in the search's order, the place of each of its atoms.
        self.places = [
            first + axis.placing_order().argsort() for first, axis in zip(start, axes, strict=False)
        ]
        atoms = [
            places[axis.atom_of[problem.cells[side]]]
            for places, axis, side in zip(self.places, axes, self.order, strict=True)
        ]
        cell_of, examples = combinations(atoms[::-1])
        atom = np.array([each[examples] for each in atoms], dtype=np.int32)
        suffix = np.zeros_like(atom)
        changes = np.logical_or.accumulate(atom[:0:-1, 1:] != atom[:0:-1, :-1])
        suffix[:-1, 1:] = changes[::-1].cumsum(1)
        cannot_link = [
            places[axis.cannot_link] for places, axis in zip(self.places, axes, strict=True)
        ]
        fewest = np.array([max(axis.fewest, 1 + bool(len(axis.cannot_link))) for axis in axes])
        self.space = Space(
            p=merge_table(problem.shares, cell_of, axes_of(problem)[-1].atom_of),
            atom=atom,
            suffix=suffix,
            start=start,
            is_ordinal=np.concatenate([np.arange(len(axis.mass)) < axis.ordinals for axis in axes]),
            cannot_link=np.sort(np.concatenate(cannot_link), axis=1),
            fewest=fewest,
            last_needed=int(np.flatnonzero(fewest > 1).max(initial=-1)),
            complete=len(examples) == math.prod(sizes),
            traits=problem.measure.traits,
            min_share=float(problem.least_share),
            min_cell=float(problem.least_cell),
        )

    def solution(self, groups: Ints, cols: Ints) -> CrossedGrouping:
        """The problem's solution, from the group of each place and of each target atom."""
        rows = [np.zeros(len(axis.mass), dtype=np.int64) for axis in axes_of(self.problem)[:-1]]
        for side, places in zip(self.order, self.places, strict=True):
            rows[side] = groups[places]
        return from_atoms(self.problem, [*rows, cols])

    def choices(self, path: Path) -> tuple[Ints, Bools]:
        """Those of a search that has paused, and which of them have siblings left."""
        space, j = self.space, int(path.paused_at[0])
        choices, lowest = np.zeros((2, path.cursor[j] + j + 2), dtype=np.int64)
        while j >= 0:
            atoms = np.arange(space.start[j], path.cursor[j] + 1)
            choices[space.start[j] + j], choices[atoms + j + 1] = 1, path.group[atoms]
            lowest[space.start[j] + j] = space.fewest[j] > 1 or j + 1 == len(space.fewest)
            lowest[atoms + j + 1] = space.is_ordinal[atoms] * (path.groups[atoms + j] - 1).clip(0)
            j = int(path.parent[j])
        return choices, choices > lowest

    def bytes_needed(self, cols: int) -> int:
        predictors, cells = self.space.atom.shape
        return int((2 * predictors + 1) * cells * (16 * (cols + 2) + 24))

    def workspace(self, cols: int) -> tuple[Tables, Path]:
        predictors, cells = self.space.atom.shape
        atoms, entries = int(self.space.start[-1]), (2 * predictors + 1, cells)
        links = ("cell", "row", "previous", "following", "home", "merged_row")
        tables = Tables(
            size=np.empty(entries[0], np.int64),
            first=np.empty((2, atoms), np.int32),
            own=np.empty((*entries, cols + 2)),
            pooled=np.empty((*entries, cols + 2)),
            **{name: np.empty(entries, np.int32) for name in links},
        )
        path = Path(
            group=np.empty(atoms, np.int64),
            groups=np.empty(atoms + predictors, np.int64),
            rows=np.empty(atoms + predictors, np.int64),
            gain=np.empty((2, atoms + predictors)),
            cursor=np.empty(predictors, np.int64),
            parent=np.empty(predictors, np.int64),
            rows_before=np.empty(predictors, np.int64),
            col_mass=np.empty(cols),
            col_spread=np.empty(1),
            order=np.empty(cells, np.int32),
            source_row=np.empty(cells, np.int32),
            latest=np.empty(cells, np.int32),
            best_objective=np.empty(1),
            best_group=np.empty(atoms, np.int64),
            **{name: np.empty(1, np.int64) for name in ("paused_at", "fixed", "effort")},
        )
        return tables, path
