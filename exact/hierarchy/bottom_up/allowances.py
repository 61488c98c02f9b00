"""How many cells a subtree may have, if the whole tree is to stay within a threshold.

An inside pass bounds the cells of each subset's subtrees, and an outside pass those of the rest.
A width is multiplied by 2 or more further up. So a subtree that is no wider than another, and has
no more cells + 2 * width, is as good in any place, and each subset keeps only a short front.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, lean_kernel
from gapless.core.data import Ints
from gapless.exact.hierarchy.bottom_up.subtrees import Limits, largest

# More cells than any threshold.
NEVER = 10_000


class Fronts(NamedTuple):
    """Subset s has entries `starts[s]:starts[s + 1]`. Its share is the least cells + 2 * width."""

    starts: Ints
    widths: Limits
    cells: Limits
    shares: Limits


def allowances(fewest: Limits, cells: int, horizon: int) -> tuple[int, Limits | None]:
    """The least threshold from `cells` on that a tree may meet, and the cells that it allows each
    subset and width. There are none if it is past the `horizon`.

    `fewest` has lower bounds for widths up to half the horizon, and is raised. The root counts as a
    concept of width 2.
    """
    subsets, widths = fewest.shape
    entries = np.empty((2, fewest.size), np.int16)
    starts, shares = np.zeros(subsets + 1, np.int64), np.empty(subsets, np.int16)
    fronts = Fronts(starts, entries[0], entries[1], shares)
    scratch, splits = np.empty((2, widths), np.int64), np.empty(subsets, np.int64)
    _inside(fewest, fronts, horizon, scratch[0], splits)
    if (threshold := max(cells, int(fewest[-1, 2]))) > horizon:
        return horizon + 1, None
    allowed = np.full_like(fewest, -1)
    _outside(fewest, fronts, threshold, allowed, scratch[0], scratch[1], splits)
    return threshold, allowed


def allowances_cost(leaves: int) -> int:
    """About its nanoseconds: a call, and some for each subset and each of their splits."""
    return 100_000 + 500 * int(2**leaves) + 5 * int(3**leaves)


@inlined
def _splits_within(cells: int, subset: int, shares: Limits, splits: Ints) -> Ints:
    """The splits whose parts may fit in so many cells, each as the part without the lowest leaf."""
    others = rest = subset & (subset - 1)
    count = 0
    while rest:
        splits[count] = rest
        # A product is at least twice the sum of its factors, less 4.
        count += shares[subset ^ rest] + shares[rest] - 4 <= cells
        rest = (rest - 1) & others
    return splits[:count]


@lean_kernel
def _inside(
    fewest: Limits, fronts: Fronts, threshold: int, side_by_side: Ints, splits: Ints
) -> None:
    """Bounds above the threshold are left at one more than it."""
    starts, widths, cells, shares = fronts
    for subset in range(1, len(fewest)):
        table = threshold + 1 if subset & (subset - 1) else 0
        for width in range(len(side_by_side)):
            side_by_side[width] = NEVER
        for rest in _splits_within(threshold, subset, shares, splits):
            first = subset ^ rest
            for one in range(starts[first], starts[first + 1]):
                for other in range(starts[rest], starts[rest + 1]):
                    product, below = widths[one] * widths[other], cells[one] + cells[other]
                    table = min(table, below + product)
                    if product < len(side_by_side):
                        side_by_side[product] = min(side_by_side[product], below + 2 * product)
        end, share, without_table = starts[subset], NEVER, NEVER
        for width in range(2, len(side_by_side)):
            if subset < len(fewest) - 1:
                without_table = min(without_table, side_by_side[width])
            least = max(fewest[subset, width], min(table, without_table - 2 * width))
            fewest[subset, width] = least
            if least + 2 * width < share:
                widths[end], cells[end], share = width, least, least + 2 * width
                end += 1
        starts[subset + 1], shares[subset] = end, share


@lean_kernel
def _outside(
    fewest: Limits,
    fronts: Fronts,
    threshold: int,
    allowed: Limits,
    slopes: Ints,
    rooms: Ints,
    splits: Ints,
) -> None:
    """Each place that a subset may have allows it `room - slope * width` cells.

    Until its turn comes, a subset's line of `allowed` has the most room for each slope.
    """
    starts, widths, cells, shares = fronts
    for subset in range(len(fewest) - 1, 0, -1):
        places = _settle(fewest[subset], allowed[subset], slopes, rooms)
        if subset == len(fewest) - 1:
            allowed[subset, 2] = threshold
        most = largest(allowed[subset])
        if most < 0:
            continue
        limit = most
        for place in range(places):
            limit = max(limit, rooms[place] - 4 * (slopes[place] - 1))
        for rest in _splits_within(limit, subset, shares, splits):
            first = subset ^ rest
            for one in range(starts[first], starts[first + 1]):
                for other in range(starts[rest], starts[rest + 1]):
                    product, below = widths[one] * widths[other], cells[one] + cells[other]
                    # The two feed the subset's own table, or else one further up.
                    for place in range(-1, places):
                        slope, room = (1, most) if place < 0 else (slopes[place], rooms[place])
                        if below + slope * product <= room:
                            _allow(allowed[first], slope * widths[other], room - cells[other])
                            _allow(allowed[rest], slope * widths[one], room - cells[one])


@inlined
def _allow(rooms: Limits, slope: int, room: int) -> None:
    rooms[slope] = max(rooms[slope], room)


@inlined
def _settle(fewest: Limits, allowed: Limits, slopes: Ints, rooms: Ints) -> int:
    """List the places that no other beats, and turn a line of `allowed` into cells by width."""
    places, best = 0, -1
    for slope in range(2, len(allowed)):
        if allowed[slope] - 2 * slope > best:
            slopes[places], rooms[places] = slope, allowed[slope]
            best = allowed[slope] - 2 * slope
            places += 1
    for width in range(2, len(allowed)):
        most = -1
        for place in range(places):
            most = max(most, rooms[place] - slopes[place] * width)
        allowed[width] = most if most >= fewest[width] else -1
    return places
