"""Refutes shape after shape: lists the partitions of one side, and completes each on the other.

Which side and which listing are quickest is hard to foresee, so the candidates race.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from gapless.exact.grouping import steps
from gapless.exact.grouping.completing import completed, rows_form_line
from gapless.exact.grouping.families import family_size, with_columns_pinned
from gapless.exact.grouping.partitions import feasible_among, partitions_of
from gapless.exact.grouping.peeling import peel
from gapless.exact.grouping.scores import Scorer, Shapes, scorer_for
from gapless.exact.grouping.segments import table_shape
from gapless.exact.grouping.steps import Runner, Step, Steps, forever, in_parts, race
from gapless.exact.grouping.tabled import Listing, list_cuts, list_subsets, subsets_effort
from gapless.exact.grouping.target import Target
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.shape_bounds import shape_divisors
from gapless.problems.budget import Budget
from gapless.problems.data import Floats, Ints

# Up to this many columns, a table of all subsets is quicker than peeling.
FEW_COLUMNS = 9
_MOST_PEELED = 250
_MOST_TABLE_CELLS = 30_000_000
_FEW_PARTITIONS = 300
_FEW_ROWS = 12


@dataclass
class Plan:
    """Shapes to refute by listing the columns of `core`, and the bounds that this lowers."""

    core: Core
    shapes: Shapes
    ceilings: Floats
    target: Target
    budget: Budget

    @property
    def log_partitions(self) -> float:
        """Roughly, the logarithm of the number of column partitions."""
        atoms, width = len(self.core.cols.mass), self.shapes.width
        if self.core.cols.scale:
            floating = atoms - self.core.cols.scale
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
            every = feasible_among(_all_partitions(cols, core.cols.scale, self.shapes.width), core)
            return [Runner(self._completed(core, lambda *_: iter([(0, every)])))]
        tabled = Runner(self._repeated(self._tabled))
        fits = family_size(core.cols) * (rows + self.shapes.width) <= _MOST_TABLE_CELLS
        if core.cols.scale or cols <= FEW_COLUMNS or (core.traits.information and fits):
            return [tabled] if fits else []
        runners = [Runner(self._repeated(self._peeled))] if cols <= _MOST_PEELED else []
        if fits:
            tabled.delay = subsets_effort(core, self._scorer(core), self.shapes.width) / 2
            tabled.share = 4
            runners.append(tabled)
        return runners

    def record_success(self) -> None:
        width, fewest, most = self.shapes
        proven = self.ceilings[fewest : most + 1, width]
        np.minimum(proven, self.target.merit, out=proven)

    def _repeated(self, attempt: Callable[[float], Steps]) -> Steps:
        """A listing for a lower target stays valid, but is worth redoing once that lags far."""
        while True:
            merit = self.target.merit
            for step in attempt(merit):
                yield step
                if step.found and self.target.merit > merit + 0.02 * abs(merit):
                    break
            else:
                return

    def _scorer(self, core: Core, merit: float = 0.0) -> Scorer:
        return scorer_for(core, self.shapes, merit, self.budget.flag)

    def _tabled(self, merit: float) -> Steps:
        for core in with_columns_pinned(self.core):
            if self.shapes.width <= core.p.shape[1]:
                prepare = list_cuts if core.cols.scale else list_subsets
                listing = yield from prepare(core, self._scorer(core, merit), self.shapes.width)
                yield from in_parts(partial(self._completed, core, listing), self.budget)

    def _peeled(self, merit: float) -> Steps:
        def listing(part: int, parts: int) -> Iterator[tuple[float, Ints]]:
            return peel(self.core, self._scorer(self.core, merit), self.shapes.width, part, parts)

        return in_parts(partial(self._completed, self.core, listing), self.budget)

    def _completed(self, core: Core, listing: Listing, part: int = 0, parts: int = 1) -> Steps:
        return completed(core, self.shapes, listing(part, parts), self.target, self.budget.flag)


def refute_by_shape(core: Core, ceilings: Floats, target: Target, budget: Budget) -> Steps:
    """Lower every shape's ceiling to the target, the smallest shapes first."""
    divisors = shape_divisors(core)
    sides = [(core, ceilings, divisors)]
    if core.traits.phi2:
        # These measures are symmetric, so nothing else changes with the sides.
        sides.append((core.transposed(), ceilings.T, divisors.T))
    shapes = np.argwhere(ceilings > target.merit)
    for shape in shapes[np.argsort((shapes - 1).prod(1), kind="stable")]:
        if ceilings[shape[0], shape[1]] <= target.merit:
            continue
        plans = [
            _plan(*side, int(rows), int(cols), target, budget)
            for side, (rows, cols) in zip(sides, (shape, shape[::-1]), strict=False)
        ]
        plans.sort(key=_preference)
        entries: list[tuple[Plan, Runner]] = []
        for plan in plans:
            second = bool(entries)
            for runner in [] if second and plans[0].is_easy else plan.runners():
                if second:
                    runner.share /= 3
                    runner.delay = 3 * runner.delay + 3 * steps.QUANTUM
                entries.append((plan, runner))
        winner = yield from race([runner for _, runner in entries] or [Runner(forever())])
        entries[winner][0].record_success()
        yield Step(100_000 + ceilings.size)


def _plan(
    core: Core,
    ceilings: Floats,
    divisors: Floats,
    rows: int,
    cols: int,
    target: Target,
    budget: Budget,
) -> Plan:
    """Take along the taller shapes that need hardly more gain, or all if the job is small."""
    plan = Plan(core, Shapes(cols, rows, rows), ceilings, target, budget)
    taller = ceilings[rows:, cols] > target.merit
    small = len(core.p) <= _FEW_ROWS and core.p.shape[1] <= FEW_COLUMNS
    if not (small or plan.is_easy):
        taller &= divisors[rows:, cols] <= 1.08 * divisors[rows, cols]
    taller[4 * rows + 24 :] = False
    plan.shapes = Shapes(cols, rows, rows + int(np.flatnonzero(taller)[-1]))
    return plan


def _preference(plan: Plan) -> tuple[bool, int, float]:
    """A short listing, then the side with fewer groups, on which the scores are tightest."""
    return not plan.is_easy, 0 if plan.is_easy else plan.shapes.width, plan.log_partitions


@lru_cache(maxsize=256)
def _all_partitions(atoms: int, scale: int, width: int) -> Ints:
    return np.array(list(partitions_of(atoms, scale, width, atoms)), dtype=np.int64)
