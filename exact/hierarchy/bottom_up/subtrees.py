"""Subtrees without their tables, as arrays, and the larger ones that they combine into."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import inlined, lean_kernel
from gapless.core.data import Codes, Ints

# A subtree is written in postfix, and ended by 0. `LEAF + i` is leaf i, and the one after the last
# is a constant. Any smaller token joins the two subtrees before it: in a table with so many values,
# or `SIDE_BY_SIDE` as inputs of one table further up.
Tokens: TypeAlias = NDArray[np.uint8]
SIDE_BY_SIDE, LEAF = 1, 232
# A number of cells for each subset of the leaves and each width, or -1 for none.
Limits: TypeAlias = NDArray[np.int16]
# So many take up to 160 MB.
MOST_SUBTREES = 2_000_000


class Subtrees(NamedTuple):
    """A line for each subtree. Its width is its values, or their product if it is side by side."""

    subsets: Codes
    widths: Codes
    cells: Codes
    combinations: Codes  # of the top table's inputs, or 0 if there is no such table
    tokens: Tokens

    def taken(self, chosen: NDArray[Any] | slice) -> "Subtrees":
        return Subtrees._make(np.ascontiguousarray(column[chosen]) for column in self)


def blank(count: int, leaves: int) -> Subtrees:
    """A leaf takes up to three tokens, if its values are merged, and one more to join it."""
    subsets, widths, cells, combinations = np.zeros((4, count), np.int32)
    return Subtrees(subsets, widths, cells, combinations, np.zeros((count, 4 * leaves), np.uint8))


def united(first: Subtrees, second: Subtrees) -> Subtrees:
    """Both, ordered by subset and then by cells."""
    columns: Iterable[tuple[Any, Any]] = zip(first, second, strict=True)
    both = Subtrees._make(map(np.concatenate, columns))
    return both.taken(np.lexsort((both.cells, both.subsets)))


def combined(parts: Subtrees, subsets: Ints, listed: Limits, allowed: Limits) -> Subtrees | None:
    """The subtrees over `subsets` that two `parts` make, with more cells than are `listed` and no
    more than are `allowed`. None if they are too many to hold."""
    leaves = parts.tokens.shape[1] // 4
    starts = np.searchsorted(parts.subsets, np.arange(2**leaves + 1))
    found = blank(0, leaves)
    if (count := _combine(parts, starts, subsets, listed, allowed, found)) > MOST_SUBTREES:
        return None
    if count:
        found = blank(count, leaves)
        _combine(parts, starts, subsets, listed, allowed, found)
    return found


@lean_kernel
def _combine(
    parts: Subtrees, starts: Ints, subsets: Ints, listed: Limits, allowed: Limits, found: Subtrees
) -> int:
    """Counts them, and writes them down if there is room. Of one pair, the widest comes first.

    The first part holds the lowest leaf and is a single input, so no subtree comes twice.
    """
    count, widest = 0, allowed.shape[1] - 1
    for subset in subsets:
        most = largest(allowed[subset])
        others = rest = subset & (subset - 1)
        while rest:
            for one in range(starts[subset ^ rest], starts[(subset ^ rest) + 1]):
                if not parts.combinations[one] and rest != others:
                    continue
                if count > MOST_SUBTREES:
                    return count
                for other in range(starts[rest], starts[rest + 1]):
                    below = parts.cells[one] + parts.cells[other]
                    if below > most:
                        break
                    product = parts.widths[one] * parts.widths[other]
                    has_needless = _is_needless(parts, one, product)
                    has_needless |= _is_needless(parts, other, product)
                    for width in range(min(product, widest), 1, -1):
                        own = 0 if width == product and subset < len(allowed) - 1 else product
                        if not listed[subset, width] < below + own <= allowed[subset, width]:
                            continue
                        if own and has_needless:
                            continue
                        if count < len(found.cells):
                            found.subsets[count], found.widths[count] = subset, width
                            found.cells[count], found.combinations[count] = below + own, own
                            end = _copy(parts.tokens[one], found.tokens[count], 0)
                            end = _copy(parts.tokens[other], found.tokens[count], end)
                            found.tokens[count, end] = width if own else SIDE_BY_SIDE
                        count += 1
            rest = (rest - 1) & others
    return count


@inlined
def largest(limits: Limits) -> int:
    most = -1
    for cells in limits:
        most = max(most, cells)
    return most


@inlined
def _is_needless(parts: Subtrees, part: int, cells: int) -> bool:
    """Whether a part's inputs could take its place in a table of `cells`, without adding any."""
    own, subset = parts.combinations[part], parts.subsets[part]
    is_merger = not subset & (subset - 1)
    return own > 0 and not is_merger and cells // parts.widths[part] * own <= cells + own


@inlined
def _copy(source: Tokens, target: Tokens, end: int) -> int:
    for token in source:
        if not token:
            break
        target[end] = token
        end += 1
    return end
