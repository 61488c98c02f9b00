"""Rules out lanes whose entropy, given the current set and one more attribute, is past a limit.

That entropy is a sum over cells with no negative part, so a few cells often show it. The bound on
a cell's part is derived in docs/methods/entropy.md, under "Packed cells".
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, lowest_bit
from gapless.core.data import Ints
from gapless.exact.entropy.packed.cells import Cells, pack
from gapless.exact.entropy.packed.lanes import Lanes, Singles, at_most, load, overlaps, splat, store
from gapless.exact.entropy.packed.policy import LANES

# A sum over 2^12 cells, in 32-bit floats, is off by less than 2^-11 of it.
_ROUNDED = 1 - 2.0**-10
# h(p) / q, for q = 4p(1 - p), is a series in 1 - q with positive terms. These are its first four.
_SERIES = np.polynomial.Polynomial([1, 0.2786, 0.1584, 0.1103])
_Q0, _Q1, _Q2, _Q3 = _SERIES(np.polynomial.Polynomial([1, -1])).coef.tolist()
# In nanoseconds, as measured: beginning a cell, and for a block of lanes, a cell and a word.
_CELL_EFFORT, _BLOCK_EFFORT, _WORD_EFFORT = 12.0, 8.0, 1.9


class Screen(NamedTuple):
    """The caller sets `limits`, to a negative one for each lane that it does not want."""

    limits: Singles
    # The lanes within their limits, and for each of those lanes a lower bound on its entropy.
    within: Ints
    gains: Singles
    # What each has of the first cell, outside the splitter's rarer value.
    first_ones: Singles
    # The first lanes of the blocks that are still in question.
    blocks: Ints


def new_screen(cells: Cells) -> Screen:
    limits, gains, first_ones = np.zeros((3, cells.bits.shape[2]), dtype=np.float32)
    within, blocks = np.zeros((2, len(limits)), dtype=np.int64)
    return Screen(limits, within, gains, first_ones, blocks)


@inlined
def _least_part(ones: Lanes, mass: np.float32, curvature: np.float32) -> Lanes:
    """At most mass h(ones / mass), but for rounding. `curvature` is 4 / mass^2."""
    q = ones * curvature * (splat(mass) - ones)
    return q * mass * ((q * _Q1 + _Q0) + q * q * (q * _Q3 + _Q2))


@inlined
def _curvature(mass: np.float32) -> np.float32:
    return np.float32(4) / (mass * mass) if mass else mass


@inlined
def apply_screen(
    screen: Screen, cells: Cells, level: int, splitter: int, first: int, width: int
) -> tuple[int, float]:
    """Bound H(a lane | the level's set, the splitter) for the lanes from `first` up to `width`.

    It returns how many are `within` their limits, and its effort.
    """
    limits, within, gains, first_ones, blocks = screen
    bits, first_word = cells.bits[level], cells.first_word[level]
    mask, scale = bits[:, splitter], np.float32(_ROUNDED / (len(cells.terms) - 1))
    for lane in range(width, width + -width % LANES):
        limits[lane] = -np.inf  # Its stale bits may give any number.
    active, effort = 0, 0.0
    for block in range(first, width, LANES):
        store(gains, block, splat(0))
        blocks[np.uint64(active)] = block
        active += at_most(splat(0), load(limits, block)) != 0
    for cell in range(cells.cell_count[level]):
        if active == 0:
            break
        effort += pack(cells, level, cell + 1)
        ones, start, stop = cells.ones[level, cell], first_word[cell], first_word[cell + 1]
        rare = ones[splitter]
        default = np.float32(cells.mass[level, cell]) - rare
        of_rare, of_default = _curvature(rare), _curvature(default)
        effort += _CELL_EFFORT + active * (_BLOCK_EFFORT + _WORD_EFFORT * (stop - start))
        earlier, active = active, 0
        for index in range(earlier):
            block = blocks[index]
            both = overlaps(bits, mask, start, stop, block)
            alone = load(ones, block) - both
            if cell == 0:
                store(first_ones, block, alone)
            added = _least_part(both, rare, of_rare) + _least_part(alone, default, of_default)
            gained = load(gains, block) + added * scale
            store(gains, block, gained)
            blocks[np.uint64(active)] = block
            active += at_most(gained, load(limits, block)) != 0
    count = 0
    for block in blocks[:active]:
        flags = at_most(load(gains, block), load(limits, block))
        while flags:
            within[np.uint64(count)] = block + lowest_bit(flags)
            count, flags = count + 1, flags & flags - np.uint64(1)
    return count, effort
