"""An mdl problem without floating atoms, as each of its two sides sees it."""

from functools import cached_property

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.families import Family, Intervals, family_of, family_size
from gapless.exact.grouping.mdl.shape_bounds import ShapeBounds
from gapless.exact.grouping.mdl.stirling import leading
from gapless.heuristics.grouping.mdl.atoms import atom_counts, atom_sizes
from gapless.heuristics.grouping.shared.atoms import Axis, Core
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.mdl_terms import factorial_table, log_factorial
from gapless.problems.grouping.solution import Grouping, merge_table

# A side is tabulated up to this many sets, which is 18 nominal atoms or 723 ordinal ones, and up to
# this many cells in those sets, which take 160 MB.
MOST_SETS, MOST_CELLS = 1 << 18, 20_000_000
# So many stay in the cache, and spare copies of all those cells.
_BATCH_CELLS = 1 << 16
# A difference of running sums may be short by this part of the total. The problem decides.
_SUM_ERROR = 1e-13
# Hill climbing on a long nominal side holds its squared atoms times the other side's in one array.
_MOST_CLIMBING_CELLS, _MOST_CLIMBING_ATOMS = 10_000_000, 500


class Side:
    """The side is the rows of `core` and of `counts`, and matrices by shape are [its, the other's].

    A set of atoms is known by its index in `family`. Only a side that `is_tabulated` has those.
    """

    def __init__(self, problem: MdlProblem, core: Core, bounds: ShapeBounds) -> None:
        self.core, self.axis = core, core.rows
        self.counts = atom_counts(problem, core)
        self.sizes = atom_sizes(core.rows)
        self.factorials = factorial_table(problem.counts)
        self.least_cell, self.least_cases = (
            max(0.0, share - _SUM_ERROR) * problem.cases
            for share in (core.min_cell, core.min_row_share)
        )
        self.fixed, self.remainders = (
            each.T if core.flipped else each for each in (bounds.fixed, bounds.remainders)
        )
        self.other_overheads = bounds.overheads[not core.flipped]
        # What a one-sided bound adds to the `entropies` and the remainders of this side's groups.
        other_side = leading(self.counts.sum(0)).sum() + self.other_overheads
        self.one_sided: Floats = self.fixed - other_side

    @property
    def is_tabulated(self) -> bool:
        sets = family_size(self.axis)
        return sets <= MOST_SETS and sets * self.counts.shape[1] <= MOST_CELLS

    @property
    def can_be_clustered(self) -> bool:
        atoms = len(self.sizes)
        fits = atoms <= _MOST_CLIMBING_ATOMS and atoms * self.counts.size <= _MOST_CLIMBING_CELLS
        return fits and not self.axis.ordinals

    @cached_property
    def family(self) -> Family:
        return family_of(self.axis)

    @cached_property
    def cells(self) -> Floats:
        """Each set's cases in each atom of the other side."""
        return self.family.sums(self.counts)

    @cached_property
    def lengths(self) -> Floats:
        """What each set adds to the length as a group. It is infinite if the set cannot be one."""
        least = max(self.core.min_row_share, self.core.cols.fewest * self.core.min_cell)
        lengths = self.group_lengths(self.cells.sum(1), self.family.sums(self.sizes))
        return np.where(self.family.allowed(least), lengths, np.inf)

    @cached_property
    def entropies(self) -> Floats:
        """Each set's sum of e(n) over the unmerged other side, less its length."""
        return self._leading_sums - self.lengths

    @cached_property
    def _leading_sums(self) -> Floats:
        batches = np.array_split(self.cells, 1 + self.cells.size // _BATCH_CELLS)
        return np.concatenate([leading(batch).sum(1) for batch in batches])

    @cached_property
    def information_lost(self) -> Floats:
        """What merging each set alone takes off the unmerged table's information."""
        alone = leading(self.counts).sum(1) - leading(self.counts.sum(1))
        merged = self._leading_sums - leading(self.cells.sum(1))
        lost: Floats = self.family.sums(alone) - merged
        return lost

    def log_factorials(self, counts: Floats) -> Floats:
        terms = np.array(counts, dtype=float, order="C")
        _to_log_factorials(terms.reshape(-1), self.factorials)
        return terms

    def group_lengths(self, cases: Floats, sizes: Floats) -> Floats:
        fewer = (sizes - 1).clip(0)
        return self.log_factorials(cases + fewer) - self.log_factorials(fewer)

    def block_terms(self, cells: Floats) -> Floats:
        """What blocks add to the value. It is minus infinity for those with too few cases."""
        terms = self.log_factorials(cells)
        if self.least_cell:
            terms[cells < self.least_cell] = -np.inf
        return terms

    def by_shape(self, sums: Floats) -> Floats:
        """The one-sided bound as [height, width], from the best sums of `entropies` by count."""
        upper: Floats = sums[:, None] + self.one_sided + self.remainders
        return upper.T if self.core.flipped else upper

    def against(self, others: Ints) -> Floats:
        """Each atom's cases in these groups of the other side."""
        return merge_table(self.counts, np.arange(len(self.counts)), others)

    def fixed_with(self, others: Ints) -> Floats:
        """By its own number of groups, the value before its terms if the other side has these."""
        sizes = np.bincount(others[self.core.cols.atom_of]).astype(float)
        lengths = self.group_lengths(self.against(others).sum(0), sizes)
        fixed: Floats = self.fixed[:, len(sizes)] - lengths.sum()
        return fixed

    def members(self, sets: Ints) -> Floats:
        """A line of 0 and 1 for each set."""
        atoms, family = np.arange(len(self.sizes)), self.family
        if isinstance(family, Intervals):
            inside = (family.starts[sets, None] <= atoms) & (atoms < family.ends[sets, None])
            return np.asarray(inside, dtype=float)
        bits: Floats = (sets[:, None] >> atoms & 1).astype(float)
        return bits

    def groups(self, path: Ints) -> Ints:
        """The group of each atom in the partition into these sets."""
        groups: Ints = self.members(path).argmax(0)
        return groups

    def solution(self, own: Ints, others: Ints) -> Grouping:
        return self.core.solution(own, others)


def sides_of(problem: MdlProblem, core: Core, bounds: ShapeBounds) -> tuple[Side, Side]:
    """The rows and the columns. Nominal atoms rise by mass, so the heavy ones are placed first."""
    core = core.merged(_ranks(core.rows), _ranks(core.cols))
    return Side(problem, core, bounds), Side(problem, core.transposed(), bounds)


def _ranks(axis: Axis) -> Ints:
    return (
        np.arange(len(axis.mass)) if axis.ordinals else axis.mass.argsort(kind="stable").argsort()
    )


@lean_kernel
def _to_log_factorials(counts: Floats, table: Floats) -> None:
    for index in range(len(counts)):
        counts[index] = log_factorial(counts[index], table)
