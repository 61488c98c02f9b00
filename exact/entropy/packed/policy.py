"""When a search turns to packed cells. A run that does not, imports no more of them than this."""

import numpy as np

from gapless.problems.entropy.attributes import Attributes
from gapless.search.tasks import MILLISECOND

# The general search goes alone for this long, so that easy instances compile nothing more.
HEAD_START = 200 * MILLISECOND
# After that, packed cells get this many times its effort.
PACKED_SHARE = 32.0

# The attributes in one vector.
LANES = 8
# A row is there once for each unit of its weight. Counts must be exact as 32-bit floats, and
# past a word for each row, the partition is cheaper.
_MOST_ROWS, _MOST_COPIES = 1 << 22, 64
# The last level then has 2^12 cells, and nearly as many words.
_MOST_LEVELS = 13
# The most 8-byte entries in one table.
_ROOM = 1 << 24
# The overlaps of all pairs are counted in one step, which this many words keep under a second.
_MOST_PAIR_WORDS = 1 << 29


def packed_shape(data: Attributes, levels: int) -> tuple[int, int, int]:
    """The most cells, words and lanes of a level. Packing writes up to two words past its end."""
    cells = min(2 ** (levels - 1), len(data.weights) + 1)
    return cells, data.total // 64 + cells + 2, len(data) + -len(data) % LANES


def can_pack(data: Attributes, levels: int) -> bool:
    _, words, lanes = packed_shape(data, levels)
    return (
        bool((np.diff(data.first_item) <= 1).all())
        and data.total <= min(_MOST_ROWS, _MOST_COPIES * len(data.weights))
        and levels <= _MOST_LEVELS
        and max(levels * words, lanes) * lanes <= _ROOM
        and lanes**2 * (data.total // 64) <= _MOST_PAIR_WORDS
    )
