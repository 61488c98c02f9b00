"""The shapes that a best grouping may have. Matrices are indexed by [row groups, column groups]."""

import numpy as np

from gapless.core.data import Bools, Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Axis, Core
from gapless.heuristics.grouping.shared.margins import largest_shape
from gapless.heuristics.grouping.shared.objective import LN_2
from gapless.problems.grouping.measures import standardized_residuals
from gapless.problems.grouping.traits import (
    GINI,
    INFORMATION,
    ORDINAL,
    OVER_COL_SPREAD,
    OVER_LEAST_FREEDOM,
    OVER_LN_2,
    OVER_MEAN_FREEDOM,
    OVER_MOST_PAIRS,
)

# The singular values of a larger table take long, and nothing can stop their computation.
SLOW_SPECTRUM_CELLS = 500_000
# What rounding the shares may move a singular value by, however small it is.
_SINGULAR_ERROR = 1e-14
# What rounding may move a column's information by, for each unit of its share.
_GAIN_ERROR = 1e-11
# More ranges than this lower the bound on Theil's U by about 1% at most.
_SHARE_RANGES = 500


def allowed_shapes(core: Core) -> Bools:
    """The shapes that the user's limits on the number of groups allow."""
    allowed = np.zeros((len(core.p) + 1, core.p.shape[1] + 1), dtype=np.bool_)
    allowed[core.rows.fewest : core.rows.most + 1, core.cols.fewest : core.cols.most + 1] = True
    return allowed


def candidate_shapes(core: Core) -> Bools:
    """Allowed shapes, among which one holds an optimum."""
    shapes = allowed_shapes(core)
    rows, cols = np.arange(len(shapes))[:, None], np.arange(shapes.shape[1])
    if core.limits_sizes:
        most_rows, most_cols = largest_shape(core)
        shapes &= (rows <= most_rows) & (cols <= most_cols)
        shapes &= rows * cols * core.min_cell <= 1
    # Splitting a group never lowers the gain, so it is free wherever the divisor stays the same.
    elif core.traits & OVER_LEAST_FREEDOM:
        shapes &= (rows < cols) | (rows == core.rows.most)
        shapes &= (cols < rows) | (cols == core.cols.most)
    elif core.traits & OVER_COL_SPREAD:
        shapes &= rows == core.rows.most
    elif core.traits & OVER_LN_2:
        shapes &= (rows == core.rows.most) & (cols == core.cols.most)
    # These two are weighted means of what each group scores against the rest of its side.
    if core.traits & GINI and _may_pool(core.cols):
        shapes &= cols == 2
    if core.traits & OVER_LEAST_FREEDOM:
        if _may_pool(core.cols):
            shapes &= (cols == 2) | (cols > rows)
        if _may_pool(core.rows):
            shapes &= (rows == 2) | (rows > cols)
    return shapes


def _may_pool(axis: Axis) -> bool:
    """Whether all groups but any one may be merged."""
    return axis.fewest == 2 and not axis.ordinals and not len(axis.cannot_link)


def shape_divisors(core: Core) -> Floats:
    """Each shape's divisor, or 0 for a measure whose divisor depends on the groups themselves."""
    rows = np.maximum(np.arange(len(core.p) + 1.0), 2)[:, None]
    cols = np.maximum(np.arange(core.p.shape[1] + 1.0), 2)
    if core.traits & OVER_MEAN_FREEDOM:
        root: Floats = np.sqrt((rows - 1) * (cols - 1))
        return root
    least: Floats = np.minimum(rows, cols)
    if core.traits & OVER_LEAST_FREEDOM:
        return least - 1
    if core.traits & OVER_LN_2:
        return np.full_like(least, LN_2)
    return 1 - 1 / least if core.traits & OVER_MOST_PAIRS else np.zeros_like(least)


def unit_bounds(core: Core) -> Floats:
    """The end of the objective's range for each candidate shape, and minus infinity for others."""
    shapes = candidate_shapes(core)
    highest = np.log2(_shorter_sides(shapes)) if core.traits & OVER_LN_2 else 1.0
    return np.where(shapes, highest, -np.inf)


def _shorter_sides(shapes: Bools) -> Ints:
    sides: Ints = np.minimum.outer(np.arange(len(shapes)), np.arange(shapes.shape[1])).clip(2)
    return sides


def most_bits(phi2: Floats) -> Floats:
    """A bound on mutual information for each entry of `most_phi2`, by Jensen's inequality."""
    bits: Floats = np.log1p(phi2) / LN_2
    return bits


def most_phi2(residuals: Floats, *, rough: bool = False) -> Floats:
    """The spectral bound: entry m - 2 is the most phi2 of a merged table whose shorter side is m.

    Merging projects the standardized residuals, so it keeps at most their top m - 1 squared
    singular values. A `rough` bound takes one pass, as it puts all of phi2 on the first value.
    The last two axes of `residuals` are a table.
    """
    if residuals.shape[-2] >= residuals.shape[-1]:
        residuals = residuals.swapaxes(-2, -1)
    if rough:
        squares = np.zeros(residuals.shape[:-1])
        squares[..., 0] = np.square(residuals).sum((-2, -1))
    else:
        squares = np.linalg.eigvalsh(residuals @ residuals.swapaxes(-2, -1))[..., ::-1].clip(0, 1)
    bounds: Floats = ((np.sqrt(squares) + _SINGULAR_ERROR) ** 2 * (1 + 1e-12)).cumsum(-1)
    return bounds


def column_gains(cells: Floats, row_mass: Floats) -> Floats:
    """Each column's part of the mutual information, for shares by [column, row]."""
    ratios = np.where(cells > 0, cells / np.outer(cells.sum(1), row_mass), 1)
    gains: Floats = (cells * np.log(ratios)).sum(1)
    return gains


def _most_theil_u(core: Core, first_square: float) -> float:
    """The most information that a column group can have for its entropy, over ranges of its share.

    See docs/methods/information.md, "Without a search".
    """
    mass = core.cols.mass
    shares = np.geomspace(max(mass.min(), core.min_col_share), 1, _SHARE_RANGES + 1)
    low, high = shares[:-1], shares[1:]
    spectral = np.log1p(first_square * (1 / low - 1)) / -np.log(low)
    gains = column_gains(core.p.T, core.rows.mass) + _GAIN_ERROR * mass
    order = np.argsort(-gains / mass)
    sizes, worths = (np.append(0, each[order].cumsum()) for each in (mass, gains))
    packed = np.interp(low, sizes, worths)
    knapsack = np.append(packed[:-1] / low[:-1] / -np.log(high[:-1]), np.inf)
    return float(np.minimum(spectral, knapsack).max())


def spectral_bounds(core: Core, *, rough: bool = False) -> Floats:
    """A bound on the objective of each candidate shape, and minus infinity for the others.

    Goodman-Kruskal tau is a mean of phi2 over tables with two columns, so it is at most the
    first squared singular value.
    """
    shapes = candidate_shapes(core)
    if core.traits & ORDINAL or not shapes.any():
        return unit_bounds(core)
    phi2 = most_phi2(standardized_residuals(core.p), rough=rough)
    if core.traits & OVER_LN_2:
        return np.where(shapes, most_bits(phi2)[_shorter_sides(shapes) - 2], -np.inf)
    if core.traits & INFORMATION:
        return np.where(shapes, _most_theil_u(core, phi2[0]), -np.inf)
    if core.traits & GINI:
        return np.where(shapes, phi2[0], -np.inf)
    return np.where(shapes, phi2[_shorter_sides(shapes) - 2] / shape_divisors(core), -np.inf)
