"""The ways to rule out a shape: which side's partitions to list, and how.

Which is quickest is hard to foresee, so the candidates race.
"""

import math
from typing import NamedTuple

from gapless.core.data import Floats
from gapless.exact.grouping.by_shape.group_scores import Shapes, score_effort
from gapless.exact.grouping.by_shape.line_dp import table_shape
from gapless.exact.grouping.dinkelbach import Cutoff
from gapless.exact.grouping.families import family_size
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.problems.grouping.traits import INFORMATION, SYMMETRIC
from gapless.search.tasks import MILLISECOND

# The listings: all partitions, or those that may win by peeling or by the subset DP.
EVERY, PEELED, TABLED = "every", "peeled", "tabled"

# Up to this many columns, a table of all subsets is quicker than peeling.
FEW_COLUMNS = 9
_MOST_PEELED = 250
_MOST_TABLE_CELLS = 30_000_000
_FEW_PARTITIONS = 300
_FEW_ROWS = 12
# The rest only steer the order of the work, and were tuned on the benchmarks' tables.
# Taller shapes share a listing if their divisor is at most this many times the first one's.
_SHARED_DIVISOR = 1.08
# They add at most this many row groups for each of the first shape's, and this many more, which
# keeps the dynamic program's table small.
_TALLER_PER_ROW, _TALLER_ANYWAY = 4, 24
# The subset DP starts once peeling has cost as much as its tables will, and then gets this share.
_SUBSET_DP_SHARE = 4
# The less promising side starts this many times later, and runs this many times slower.
_HANDICAP = 3
HEAD_START = 10 * MILLISECOND


class Plan(NamedTuple):
    """Shapes to test against the cutoff or `at_least`. The listing is made for one `objective`."""

    shapes: Shapes
    listing: str
    at_least: float
    objective: float | None = None


class Rival(NamedTuple):
    """A plan, with its share and delay in the race."""

    plan: Plan
    share: float = 1.0
    delay: float = 0.0


def rivals_for(
    table: TwoWay, rows: int, cols: int, upper_bounds: Floats, cutoff: Cutoff
) -> list[Rival]:
    """The plans for a shape, the most promising first. There are none if it is past reach."""
    sides = [Shapes(cols, rows, rows, flipped=False)]
    if table.core.traits & SYMMETRIC:
        sides.append(Shapes(rows, cols, cols, flipped=True))
    preferences = {shapes: _preference(table.side(shapes.flipped), shapes) for shapes in sides}
    rivals: list[Rival] = []
    for shapes in sorted(sides, key=preferences.__getitem__):
        is_easy = not preferences[shapes][0]
        taller = _with_taller(table, shapes, is_easy, upper_bounds, cutoff.objective)
        own = _listings(table.side(shapes.flipped), taller, is_easy, cutoff.at_least)
        if own and is_easy and not rivals:
            return own
        rivals += [*map(_handicapped, own)] if rivals else own
    return rivals


def rows_form_line(core: Core, shapes: Shapes) -> bool:
    """Whether the dynamic program is exact for these rows."""
    plain = not (core.min_row_share or core.min_cell or len(core.rows.cannot_link))
    return shapes.fewest < len(core.p) and (core.rows.ordinals > 0 or (shapes.width == 2 and plain))


def table_effort(core: Core, shapes: Shapes) -> float:
    """The effort of the subset DP's tables."""
    atoms = core.p.shape[1]
    layer = atoms**2 if core.cols.ordinals else 3 ** (atoms - 1)
    return float(family_size(core.cols) * score_effort(core, shapes) + (shapes.width - 2) * layer)


def _handicapped(rival: Rival) -> Rival:
    return Rival(rival.plan, rival.share / _HANDICAP, _HANDICAP * (rival.delay + HEAD_START))


def _listings(core: Core, shapes: Shapes, is_easy: bool, at_least: float) -> list[Rival]:
    rows, cols = core.p.shape
    line_cells = math.prod(table_shape(core, shapes.most))
    if rows_form_line(core, shapes) and line_cells > _MOST_TABLE_CELLS:
        return []
    if shapes.width == cols or is_easy:
        return [Rival(Plan(shapes, EVERY, at_least))]
    tabled = Plan(shapes, TABLED, at_least)
    fits = family_size(core.cols) * (rows + shapes.width) <= _MOST_TABLE_CELLS
    if core.cols.ordinals or cols <= FEW_COLUMNS or (core.traits & INFORMATION and fits):
        return [Rival(tabled)] if fits else []
    rivals = [Rival(Plan(shapes, PEELED, at_least))] if cols <= _MOST_PEELED else []
    if fits:
        rivals.append(Rival(tabled, _SUBSET_DP_SHARE, table_effort(core, shapes)))
    return rivals


def _with_taller(
    table: TwoWay, shapes: Shapes, is_easy: bool, upper_bounds: Floats, objective: float
) -> Shapes:
    """Take along the taller shapes that need hardly more gain, or all if the job is small."""
    core, (width, rows, _, flipped) = table.side(shapes.flipped), shapes
    tallest = Shapes(width, rows, rows + _TALLER_PER_ROW * rows + _TALLER_ANYWAY - 1, flipped)
    taller = tallest.within(upper_bounds) > objective
    small = len(core.p) <= _FEW_ROWS and core.p.shape[1] <= FEW_COLUMNS
    if not (small or is_easy):
        divisors = tallest.within(table.divisors)
        taller &= divisors <= _SHARED_DIVISOR * divisors[0]
    return Shapes(width, rows, rows + int(taller.nonzero()[0][-1]), flipped)


def _preference(core: Core, shapes: Shapes) -> tuple[bool, int, float]:
    """An easy side goes first, then the one with fewer groups, on which the scores are tightest.

    A side is easy if its partitions are few, and each is quick to complete.
    """
    log_partitions = _log_partitions(core, shapes.width)
    is_quick = len(core.p) <= _FEW_ROWS or rows_form_line(core, shapes)
    is_easy = is_quick and log_partitions <= math.log(_FEW_PARTITIONS)
    return not is_easy, 0 if is_easy else shapes.width, log_partitions


def _log_partitions(core: Core, width: int) -> float:
    """Roughly, the logarithm of the number of column partitions."""
    atoms = len(core.cols.mass)
    if core.cols.ordinals:
        floating = atoms - core.cols.ordinals
        return math.log(math.comb(atoms - 1, width - 1)) + floating * math.log(width)
    most = atoms * math.log(width) - math.lgamma(width + 1)
    return min(most, (atoms - width) * math.log(atoms * width / 2))
