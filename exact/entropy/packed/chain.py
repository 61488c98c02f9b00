"""Bounds on sets of sparse attributes, by the chain rule in the order of the lanes.

The k-th lane of a set adds its entropy given k - 1 earlier ones, which their overlaps bound. That
is derived in docs/methods/entropy.md, under "Sets on packed cells".
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.packed.cells import Cells
from gapless.exact.entropy.packed.overlaps import least_part, most_taken
from gapless.exact.entropy.packed.screen import Screen

# An attribute comes early if so many earlier ones leave it this share of a rare attribute's rows.
# Both were tuned on words in news articles.
_COVERING, _LEFT = 3, 0.57
# The bounds pay if this share of the attributes come early. In dense data, few do.
_SPARSE = 0.4


class Chain(NamedTuple):
    taken: Ints
    # `[place, k]` is the least that a lane adds after k earlier ones, and that k earlier ones add.
    terms: Floats
    before: Floats
    # `[k]` is the least that the later lanes add, if k lanes come before them.
    after: Floats


def sparse_order(pairs: Ints, length: int) -> Ints | None:
    """An order of the lanes for attributes that come by falling entropy, or None if they are dense.

    It is by rising entropy, but an attribute that would spoil the bounds comes late, where it is a
    candidate in few branches.
    """
    early: list[int] = []
    late: list[int] = []
    for attribute in reversed(range(len(pairs))):
        left = pairs[attribute, attribute] - np.sort(pairs[attribute, early])[-_COVERING:].sum()
        (early if left >= _LEFT * pairs[-length, -length] else late).append(attribute)
    return np.array(early + late) if len(early) >= _SPARSE * len(pairs) else None


def taken_by_earlier(pairs: Ints, length: int) -> Ints:
    return most_taken(pairs, np.tri(len(pairs), dtype=bool), length - 1)


def new_chain(taken: Ints) -> Chain:
    columns, length, _ = taken.shape
    terms, before = np.zeros((2, columns + 1, length))
    before[0, 1:] = math.inf
    return Chain(taken, terms, before, np.zeros(length + 1))


@inlined
def bound_by_chain(
    chain: Chain,
    screen: Screen,
    cells: Cells,
    level: int,
    splitter: int,
    count: int,
    missing: int,
    slack: float,
    added: Floats,
) -> int:
    """Of the lanes within the screen, keep those of any `missing` that may add at most `slack`.

    It returns how many are left, and sets `added` to the least for the sets that end with each.
    """
    taken, terms, before, after = chain
    mass, last, end = cells.mass[level, 0] - int(cells.ones[level, 0, splitter]), missing - 1, 0
    for place in range(count):
        lane = np.uint64(screen.within[place])
        its_taken, ones = taken[np.uint64(cells.column[level, lane])], int(screen.first_ones[lane])
        for earlier in range(missing):
            terms[place, earlier] = least_part(cells.terms, mass, ones, its_taken, earlier)
        for earlier in range(last):
            with_it = before[place, earlier] + terms[place, earlier]
            before[place + 1, earlier + 1] = min(before[place, earlier + 1], with_it)
        # In the other cells, a set adds at least what its last lane does alone.
        elsewhere = max(screen.gains[lane] - terms[place, 0], 0.0)
        terms[place, last] += elsewhere
        if before[place, last] + terms[place, last] <= slack:
            end = place + 1

    for earlier in range(missing):
        after[earlier] = math.inf
    after[missing] = 0.0
    for place in range(end - 1, -1, -1):
        least = math.inf
        for earlier in range(missing):
            from_it = terms[place, earlier] + after[earlier + 1]
            least = min(least, before[place, earlier] + from_it)
            after[earlier] = min(after[earlier], from_it)
        if least > slack:
            screen.within[place] = -1
    kept = 0
    for place in range(end):
        screen.within[kept], added[kept] = (
            screen.within[place],
            before[place, last] + terms[place, last],
        )
        kept += screen.within[place] >= 0
    return kept
