"""Rules out shape after shape: lists the partitions of one side, and completes each on the other.

Which side and which listing are quickest is hard to foresee, so the candidates race.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats, Ints
from gapless.exact.grouping import steps
from gapless.exact.grouping.by_shape.completion import completed, rows_form_line
from gapless.exact.grouping.by_shape.group_scores import Scorer, Shapes, scorer_for
from gapless.exact.grouping.by_shape.line_dp import table_shape
from gapless.exact.grouping.by_shape.peeling import peel
from gapless.exact.grouping.by_shape.subset_dp import (
    Listing,
    list_cuts,
    list_subsets,
    subsets_effort,
)
from gapless.exact.grouping.dinkelbach import Cutoff
from gapless.exact.grouping.families import family_size, with_columns_pinned
from gapless.exact.grouping.partitions import feasible_among, partitions_of
from gapless.exact.grouping.steps import Runner, Step, Steps, forever, in_parts, race
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.shape_bounds import shape_divisors
from gapless.problems.grouping.traits import INFORMATION, PHI2

# Up to this many columns, a table of all subsets is quicker than peeling.
FEW_COLUMNS = 9
_MOST_PEELED = 250
_MOST_TABLE_CELLS = 30_000_000
_FEW_PARTITIONS = 300
_FEW_ROWS = 12
# The rest only steer the order of the work, and were tuned on the benchmarks' tables.
# A listing is redone once the cutoff has risen by this part.
_STALE_RISE = 0.02
# Taller shapes share a listing if their divisor is at most this many times the first one's.
_SHARED_DIVISOR = 1.08
# They add at most this many row groups for each of the first shape's, and this many more, which
# keeps the dynamic program's table small.
_TALLER_PER_ROW, _TALLER_ANYWAY = 4, 24
# The subset DP, once it starts, gets this many times the effort of peeling.
_SUBSET_DP_SHARE = 4
# The less promising side starts this many times later, and runs this many times slower.
_HANDICAP = 3


@dataclass
class Plan:
    """Shapes to rule out by listing the columns of `core`, and the bounds that this lowers."""

    core: Core
    shapes: Shapes
    upper_bounds: Floats
    cutoff: Cutoff
    budget: Budget

    @property
    def log_partitions(self) -> float:
        """Roughly, the logarithm of the number of column partitions."""
        atoms, width = len(self.core.cols.mass), self.shapes.width
        if self.core.cols.ordinals:
            floating = atoms - self.core.cols.ordinals
            return math.log(math.comb(atoms - 1, width - 1)) + floating * math.log(width)
        most = atoms * math.log(width) - math.lgamma(width + 1)
        return min(most, (atoms - width) * math.log(atoms * width / 2))

    @property
    def is_easy(self) -> bool:
        """Whether the partitions are few, and each is quick to complete."""
        quick = len(self.core.p) <= _FEW_ROWS or rows_form_line(self.core, self.shapes)
        return quick and self.log_partitions <= math.log(_FEW_PARTITIONS)

    def runners(self) -> list[Runner]:
        core, (rows, cols) = self.core, self.core.p.shape
        line_cells = math.prod(table_shape(core, self.shapes.most))
        if rows_form_line(core, self.shapes) and line_cells > _MOST_TABLE_CELLS:
            return []
        if self.is_easy or self.shapes.width == cols:
            every = _all_partitions(cols, core.cols.ordinals, self.shapes.width)
            every = feasible_among(every, core.cols, core.min_col_share)
            return [Runner(self._completed(core, lambda *_: iter([(0, every)])))]
        tabled = Runner(self._repeated(self._tabled))
        fits = family_size(core.cols) * (rows + self.shapes.width) <= _MOST_TABLE_CELLS
        if core.cols.ordinals or cols <= FEW_COLUMNS or (core.traits & INFORMATION and fits):
            return [tabled] if fits else []
        runners = [Runner(self._repeated(self._peeled))] if cols <= _MOST_PEELED else []
        if fits:
            tabled.delay = subsets_effort(core, self._scorer(core), self.shapes.width) / 2
            tabled.share = _SUBSET_DP_SHARE
            runners.append(tabled)
        return runners

    def record_success(self) -> None:
        width, fewest, most = self.shapes
        proven = self.upper_bounds[fewest : most + 1, width]
        np.minimum(proven, self.cutoff.objective, out=proven)

    def _repeated(self, attempt: Callable[[float], Steps]) -> Steps:
        """A listing for a lower cutoff stays valid, but is worth redoing once that lags far."""
        while True:
            objective = self.cutoff.objective
            for step in attempt(objective):
                yield step
                if step.found and self.cutoff.objective > objective + _STALE_RISE * abs(objective):
                    break
            else:
                return

    def _scorer(self, core: Core, objective: float = 0.0) -> Scorer:
        return scorer_for(core, self.shapes, objective, self.budget.flag)

    def _tabled(self, objective: float) -> Steps:
        for core in with_columns_pinned(self.core):
            if self.shapes.width <= core.p.shape[1]:
                prepare = list_cuts if core.cols.ordinals else list_subsets
                listing = yield from prepare(core, self._scorer(core, objective), self.shapes.width)
                yield from in_parts(partial(self._completed, core, listing), self.budget)

    def _peeled(self, objective: float) -> Steps:
        def listing(part: int, parts: int) -> Iterator[tuple[float, Ints]]:
            return peel(
                self.core, self._scorer(self.core, objective), self.shapes.width, part, parts
            )

        return in_parts(partial(self._completed, self.core, listing), self.budget)

    def _completed(self, core: Core, listing: Listing, part: int = 0, parts: int = 1) -> Steps:
        return completed(core, self.shapes, listing(part, parts), self.cutoff, self.budget.flag)


def search_by_shape(core: Core, upper_bounds: Floats, cutoff: Cutoff, budget: Budget) -> Steps:
    """Lower every shape's upper bound to the cutoff, the smallest shapes first."""
    divisors = shape_divisors(core)
    sides = [(core, upper_bounds, divisors)]
    if core.traits & PHI2:
        # These measures are symmetric, so nothing else changes with the sides.
        sides.append((core.transposed(), upper_bounds.T, divisors.T))
    shapes = np.argwhere(upper_bounds > cutoff.objective)
    for shape in shapes[np.argsort((shapes - 1).prod(1), kind="stable")]:
        if upper_bounds[shape[0], shape[1]] <= cutoff.objective:
            continue
        plans = [
            _plan(*side, int(rows), int(cols), cutoff, budget)
            for side, (rows, cols) in zip(sides, (shape, shape[::-1]), strict=False)
        ]
        plans.sort(key=_preference)
        entries: list[tuple[Plan, Runner]] = []
        for plan in plans:
            second = bool(entries)
            for runner in [] if second and plans[0].is_easy else plan.runners():
                if second:
                    runner.share /= _HANDICAP
                    runner.delay = _HANDICAP * (runner.delay + steps.QUANTUM)
                entries.append((plan, runner))
        winner = yield from race([runner for _, runner in entries] or [Runner(forever())])
        entries[winner][0].record_success()
        yield Step(100_000 + upper_bounds.size)


def _plan(
    core: Core,
    upper_bounds: Floats,
    divisors: Floats,
    rows: int,
    cols: int,
    cutoff: Cutoff,
    budget: Budget,
) -> Plan:
    """Take along the taller shapes that need hardly more gain, or all if the job is small."""
    plan = Plan(core, Shapes(cols, rows, rows), upper_bounds, cutoff, budget)
    taller = upper_bounds[rows:, cols] > cutoff.objective
    small = len(core.p) <= _FEW_ROWS and core.p.shape[1] <= FEW_COLUMNS
    if not (small or plan.is_easy):
        taller &= divisors[rows:, cols] <= _SHARED_DIVISOR * divisors[rows, cols]
    taller[_TALLER_PER_ROW * rows + _TALLER_ANYWAY :] = False
    plan.shapes = Shapes(cols, rows, rows + int(np.flatnonzero(taller)[-1]))
    return plan


def _preference(plan: Plan) -> tuple[bool, int, float]:
    """A short listing, then the side with fewer groups, on which the scores are tightest."""
    return not plan.is_easy, 0 if plan.is_easy else plan.shapes.width, plan.log_partitions


@lru_cache(maxsize=256)
def _all_partitions(atoms: int, ordinals: int, width: int) -> Ints:
    return np.array(list(partitions_of(atoms, ordinals, width, atoms)), dtype=np.int64)
