"""An ordinal side against two classes, under a trend. See docs/grouping-mdl.md, "A trend"."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.heuristics.grouping.mdl.atoms import atom_sizes
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.interval_dp import Candidates
from gapless.heuristics.grouping.shared.one_side import OneSide, upright_core
from gapless.problems.grouping.mdl import NATS_PER_BIT, MdlProblem
from gapless.problems.grouping.mdl_criterion import row_savings
from gapless.problems.grouping.solution import Grouping

# A run over more atoms than the first takes seconds, and one over the second a few hundredths.
LONG_LINE, COARSE_LINE = 1000, 200


def trend_cuts(problem: MdlProblem, budget: Budget) -> Iterator[Grouping]:
    """Feasible groupings. Unless the budget runs out, the best of 2x2 or more is among them."""
    core = upright_core(problem)
    if core.rows.ordinals > LONG_LINE and not core.contradictory:
        yield from _cuts(problem, _coarse(core), budget)
    yield from _cuts(problem, core, budget)


def _coarse(core: Core) -> Core:
    """With neighbors merged into atoms of about equal mass, for a first answer."""
    line, floating = np.split(core.rows.mass, [core.rows.ordinals])
    quantiles = ((line.cumsum() - line / 2) / line.sum() * COARSE_LINE).astype(np.int64)
    is_start = np.append(np.diff(quantiles, prepend=-1) > 0, np.ones(len(floating), dtype=np.bool_))
    # The later atom of a pair that must stay apart opens an atom of its own.
    is_start[core.rows.cannot_link.max(1)] = True
    return core.merged(is_start.cumsum() - 1, np.arange(2))


def _cuts(problem: MdlProblem, core: Core, budget: Budget) -> Iterator[Grouping]:
    if core.contradictory or core.cols.mass.min() < core.min_col_share:
        return
    line = _Line(problem, core)
    counts = np.arange(core.rows.fewest, line.most + 1)
    prices = problem.shape_lengths(*((2, counts) if core.flipped else (counts, 2))) / NATS_PER_BIT
    bounds, best = np.full(len(counts), np.inf), -np.inf
    octaves: set[int] = set()
    while bounds.max(initial=-np.inf) > best and not budget.expired():
        place = int(bounds.argmax())
        count = int(counts[place])
        # Lagrangian runs: at no price, which rules out the large counts, and then at the prices'
        # slope, which changes so slowly that one run serves a doubling of the count.
        octave = count.bit_length() if octaves else 0
        if octave not in octaves and place + 1 < len(counts):
            octaves.add(octave)
            slope = prices[place + 1] - prices[place] if octave else 0.0
            if (found := line.shortest(slope * NATS_PER_BIT, budget)) is None:
                return
            # No cut beats this one at that price a group, so another wins only by its shape's.
            place, excess = found[core.flipped].max() + 1 - counts[0], prices - slope * counts
            bounds = np.minimum(bounds, problem.score(found) + excess[place] - excess)
        else:
            found = line.with_groups(count).shortest(0.0, budget)
        bounds[place] = -np.inf
        if found is not None:
            best = max(best, problem.score(found))
            yield found


class _Line(OneSide):
    def with_groups(self, count: int) -> "_Line":
        rows = self.core.rows._replace(fewest=count, most=count)
        return replace(self, core=self.core._replace(rows=rows))

    def shortest(self, price: float, budget: Budget) -> Grouping | None:
        """The best cut, with these nats for each group in place of the shape's term."""
        groups = self._cut(lambda each: self._savings(each) - price, budget)
        return None if groups is None else self.solution(groups)

    def _savings(self, each: Candidates) -> Floats:
        before, floating = self._sizes
        sizes = before[each.end] - before[each.start] + floating[each.joining]
        return row_savings(each.cells, sizes, self.totals / self.totals.sum())

    @cached_property
    def _sizes(self) -> tuple[Floats, Floats]:
        """The categories before each cut, and in each set of floating atoms."""
        line, floating = np.split(atom_sizes(self.core.rows), [self.core.rows.ordinals])
        members = np.arange(1 << len(floating))[:, None] >> np.arange(len(floating)) & 1
        return np.append(0, line.cumsum()), members @ floating
