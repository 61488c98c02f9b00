"""An ordinal side against two classes, under a trend. See docs/grouping-mdl.md, "A trend"."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.heuristics.grouping.mdl.atoms import atom_sizes
from gapless.heuristics.grouping.shared.interval_dp import Candidates
from gapless.heuristics.grouping.shared.one_side import OneSide, upright_core
from gapless.problems.grouping.mdl import NATS_PER_BIT, MdlProblem
from gapless.problems.grouping.mdl_criterion import log_binomial, row_dependences
from gapless.problems.grouping.solution import Grouping


def trend_cuts(problem: MdlProblem, budget: Budget) -> Iterator[Grouping]:
    """Feasible groupings. Unless the budget runs out, the best of 2x2 or more is among them."""
    core = upright_core(problem)
    if core.contradictory or core.cols.mass.min() < core.min_col_share:
        return
    line = _Line(problem, core)
    if (free := line.shortest(budget)) is None:
        return
    yield free
    counts = np.arange(core.rows.fewest, line.most + 1)
    shapes = (2, counts) if core.flipped else (counts, 2)
    prices = problem.shape_lengths(*shapes) / NATS_PER_BIT
    # No cut has better groups than `free`, so one can win only by the price of its shape.
    best = problem.score(free)
    bounds = best + prices[free[core.flipped].max() + 1 - counts[0]] - prices
    for place in np.argsort(-bounds, kind="stable"):
        if bounds[place] <= best or budget.expired():
            return
        if (found := line.with_groups(int(counts[place])).shortest(budget)) is not None:
            best = max(best, problem.score(found))
            yield found


class _Line(OneSide):
    def with_groups(self, count: int) -> "_Line":
        rows = self.core.rows._replace(fewest=count, most=count)
        return replace(self, core=self.core._replace(rows=rows))

    def shortest(self, budget: Budget) -> Grouping | None:
        """The best cut, leaving out the shape's term."""
        groups = self._cut(self._savings, budget)
        return None if groups is None else self.solution(groups)

    def _savings(self, each: Candidates) -> Floats:
        before, floating = self._sizes
        sizes = before[each.end] - before[each.start] + floating[each.joining]
        spreads = log_binomial(each.cells.sum(1), sizes - 1)
        return row_dependences(each.cells, self.totals / self.totals.sum()) - spreads

    @cached_property
    def _sizes(self) -> tuple[Floats, Floats]:
        """The categories before each cut, and in each set of floating atoms."""
        line, floating = np.split(atom_sizes(self.core.rows), [self.core.rows.ordinals])
        members = np.arange(1 << len(floating))[:, None] >> np.arange(len(floating)) & 1
        return np.append(0, line.cumsum()), members @ floating
