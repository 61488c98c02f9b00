"""All branches in one table, sorted for the depth-first search. It is built block by block."""

from typing import NamedTuple

import numpy as np

from gapless.core.arrays import blocks_of, spans, starts_of
from gapless.core.budget import Budget
from gapless.core.data import Codes, Floats, Ints
from gapless.exact.entropy.tasks import checksum
from gapless.exact.entropy.trees.branches import Stars

_BLOCK = 1 << 17
_MOST_CHILDREN = np.iinfo(np.int32).max


class Branches(NamedTuple):
    """Node v's branches run from `first[v]` to `first[v + 1]`, by width and then by excess.

    Branch b has `children[offset[b]:offset[b + 1]]`, and those of its width end at `width_end[b]`.
    """

    first: Ints
    offset: Codes
    children: Codes
    excess: Floats
    width_end: Codes


class Table(NamedTuple):
    branches: Branches
    # The checksum of their order.
    order: int


def table_of(levels: list[list[Stars]], attributes: int, budget: Budget) -> Table | None:
    """The table, or None after a stop. A group is the branches of one node and one width."""
    blocks = [stars for level in levels for stars in level]
    widest = max((stars.width for stars in blocks), default=1)
    counts = np.zeros((attributes, widest), dtype=np.int64)
    for stars in blocks:
        counts[:, stars.width - 1] += np.bincount(stars.parent, minlength=attributes)
    sizes, widths = counts.ravel(), np.tile(np.arange(widest) + 1, attributes)
    starts, offsets = starts_of(sizes), starts_of(sizes * widths)
    # A branch takes two 4-byte indices and its excess, and each child one index.
    needed = 16 * starts[-1] + 4 * offsets[-1]
    if offsets[-1] > _MOST_CHILDREN or (offsets[-1] > _BLOCK and needed > budget.free_memory()):
        budget.stop("memory")
        return None
    table = Branches(
        first=starts[::widest].copy(),
        offset=np.zeros(starts[-1] + 1, dtype=np.int32),
        children=np.empty(offsets[-1], dtype=np.int32),
        excess=np.empty(starts[-1]),
        width_end=np.empty(starts[-1], dtype=np.int32),
    )
    filled = np.zeros_like(sizes)
    for stars in blocks:
        if budget.expired():
            return None
        order = np.argsort(stars.parent, kind="stable")
        group = stars.parent[order].astype(np.int64) * widest + stars.width - 1
        added = np.bincount(group, minlength=len(sizes))
        place = spans(filled, added)
        table.excess[starts[group] + place] = stars.excess[order]
        first_child = offsets[group] + place * stars.width
        table.children[first_child[:, None] + np.arange(stars.width)] = stars.children[order]
        filled += added
    for groups in blocks_of(sizes * widths, _BLOCK):
        if budget.expired():
            return None
        _sort_groups(table, starts[groups[0]], sizes[groups], widths[groups])
    return Table(table, checksum(table.first, table.children))


def _sort_groups(table: Branches, start: int, sizes: Ints, widths: Ints) -> None:
    """Finish the groups that follow branch `start`, once all before them are finished."""
    stop, width = start + sizes.sum(), np.repeat(widths, sizes)
    offsets = table.offset[start] + starts_of(width)
    table.offset[start : stop + 1] = offsets
    table.width_end[start:stop] = np.repeat(start + np.cumsum(sizes), sizes)
    order = np.lexsort((table.excess[start:stop], table.width_end[start:stop]))
    table.excess[start:stop] = table.excess[start:stop][order]
    table.children[offsets[0] : offsets[-1]] = table.children[spans(offsets[order], width)]
