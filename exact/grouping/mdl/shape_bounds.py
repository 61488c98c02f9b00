"""Bounds on each shape's value, in nats, that take no search.

Merging never raises the information, which is the terms in e of `stirling`. See "Bounds for a
shape" in docs/methods/mdl.md.
"""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.dinkelbach import offer_a_start
from gapless.exact.grouping.mdl.cliques import cliques
from gapless.exact.grouping.mdl.stirling import REMAINDER_ERROR, leading, remainder_above
from gapless.heuristics.grouping.mdl.atoms import atom_counts
from gapless.heuristics.grouping.shared.margins import largest_shape
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import NATS_PER_BIT, MdlProblem
from gapless.problems.grouping.mdl_criterion import log_binomial
from gapless.problems.grouping.solution import Grouping

# Past these sizes the singular values, and the program over sorted categories, take over 0.1 s.
_MOST_SPECTRUM_CELLS = 250_000
_MOST_SORTED = 300
# The shapes' lengths take some twenty arrays, so a large table's come in batches.
_BATCH_SHAPES = 1 << 15


def even_remainders(problem: MdlProblem) -> Floats:
    """For each shape, a bound on the sum of s over its blocks: that of equal blocks."""
    heights, widths = (np.arange(side.most + 1) for side in (problem.rows, problem.cols))
    filled = np.outer(heights, widths).clip(1, np.count_nonzero(problem.counts))
    sums: Floats = filled * remainder_above(problem.cases / filled)
    return sums


def least_overheads(margin: Floats, most: int) -> Floats:
    """For 0 to `most` groups of these categories, a lower bound on their summed overheads.

    A group's overhead is its length less e(n): ln C(n + m - 1, m - 1) + s(n).
    """
    if len(margin) > _MOST_SORTED:
        counts = np.arange(most + 1)
        alone = (np.log1p(margin) + margin * np.log1p(1 / margin)).sum()
        return np.asarray(alone - counts * (np.log1p(margin.sum() / counts.clip(1)) / 2 + 1 / 12))
    # The overhead is concave in n, so the best groups are intervals of the sorted categories.
    running = np.append(0, np.sort(margin).cumsum())
    starts, ends = np.triu_indices(len(running), 1)
    cases = running[ends] - running[starts]
    overheads = np.full((len(running), len(running)), np.inf)
    overheads[starts, ends] = log_binomial(cases, ends - starts - 1) + remainder_above(cases)
    sums, least = overheads[0], [np.inf]
    for _ in range(most):
        least.append(sums[-1])
        sums = (sums[:, None] + overheads).min(0)
    bounds: Floats = np.array(least) - REMAINDER_ERROR * np.arange(most + 1)
    return bounds


class ShapeBounds:
    """The parts of the bounds that depend on the shape alone. Matrices are [height, width].

    `fixed` is the value of a grouping before its groups' and blocks' terms, or minus infinity for
    a shape that is ruled out. `unmerged` bounds the whole value by the information of the unmerged
    table, and `upper` by that or by the singular values.
    """

    def __init__(self, problem: MdlProblem) -> None:
        core, counts = core_of(problem), problem.counts
        self.remainders = even_remainders(problem)
        self.fixed = np.full(self.remainders.shape, -np.inf)
        most_rows, most_cols = largest_shape(core)
        fewest = [max([axis.fewest, *map(len, cliques(axis))]) for axis in (core.rows, core.cols)]
        heights = np.arange(fewest[0], most_rows + 1)[:, None]
        widths = np.arange(fewest[1], most_cols + 1)
        for batch in np.array_split(heights, 1 + heights.size * widths.size // _BATCH_SHAPES):
            fixed = problem.null_length - problem.shape_lengths(batch, widths)
            self.fixed[batch, widths] = np.where(batch * widths * core.min_cell > 1, -np.inf, fixed)
        self.overheads = (
            least_overheads(counts.sum(1), problem.rows.most),
            least_overheads(counts.sum(0), problem.cols.most),
        )
        independent = self.fixed + self.remainders - leading(np.array(problem.cases))
        independent -= self.overheads[0][:, None] + self.overheads[1]
        atoms = atom_counts(problem)
        information = leading(atoms).sum() + leading(np.array(problem.cases))
        information -= leading(atoms.sum(0)).sum() + leading(atoms.sum(1)).sum()
        self.unmerged: Floats = independent + information
        # The blocks save at least nothing, and the cases are spread over the categories at a cost
        # of at most ln C(N + v, v) on a side of v.
        spreads = log_binomial(problem.cases, counts.shape).sum()
        lowest = self.fixed[self.fixed > -np.inf].min(initial=problem.null_length)
        self.least = float(lowest - spreads - math.lgamma(problem.cases + 1) - 1)
        self.upper = self.unmerged
        if atoms.size <= _MOST_SPECTRUM_CELLS:
            spectral = problem.cases * _information_by_rank(core.p, self.fixed.shape)
            self.upper = np.minimum(self.unmerged, independent + spectral)


def _information_by_rank(shares: Floats, shape: tuple[int, ...]) -> Floats:
    """The information is at most ln(1 + phi2), and k groups keep k - 1 singular values of phi2."""
    expected = np.outer(shares.sum(1), shares.sum(0))
    values = np.linalg.svd((shares - expected) / np.sqrt(expected), compute_uv=False)
    kept = np.append(0, (values**2).cumsum())
    ranks = np.minimum.outer(np.arange(shape[0]), np.arange(shape[1])) - 1
    nats: Floats = np.log1p(kept[ranks.clip(0, len(values))])
    return nats


def in_bits(problem: MdlProblem, bound: float) -> float:
    return float(bound + problem.rounding) / NATS_PER_BIT


def bound_without_search(
    problem: MdlProblem, best: Incumbent[Grouping], budget: Budget
) -> ShapeBounds | None:
    """Offer a first solution and prove a bound, even after a stop. None means that is all."""
    if problem.unassociated is not None:
        best.offer(problem.unassociated)
    bounds = None if core_of(problem).contradictory else ShapeBounds(problem)
    if bounds is None or bounds.upper.max() == -np.inf:
        best.prove_exhausted("the constraints")
        return None
    offer_a_start(problem, best, budget)
    best.prove_unseen(in_bits(problem, bounds.upper.max()), "the information of the whole table")
    return bounds
