"""Bottom-up merging, with a priority queue that holds each set's best partner."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.heuristics.summary.unions import Unions
from gapless.problems.summary.problem import DIGITS, Sets, Summary

# A set keeps this many partners, and counts again only once all those are taken.
_PARTNERS = 64


class _Merge(NamedTuple):
    """Merges sort by falling gain, and then by the first attributes of their sets."""

    loss: float
    firsts: tuple[int, int]
    blocks: tuple[int, int]
    # A block's size changes whenever the block does, and so tells whether the merge still stands.
    sizes: tuple[int, int]


def greedy(problem: Summary, budget: Budget) -> Sets:
    """From single attributes, merge the two sets that save most, until no merge saves anything."""
    unions = Unions(problem)
    members = [[block] for block in range(len(unions))]
    first, sizes = unions.original.copy(), unions.sizes

    def merges(block: int) -> Iterator[_Merge]:
        """A block's merges that gain, the best first, with partners that have not changed since."""
        size, more = len(members[block]), True
        while more and size < problem.most:
            others, gains = unions.gains(members[block], [block])
            gains = gains.round(DIGITS)
            others, gains = others[gains > 0], gains[gains > 0]
            more = len(others) > _PARTNERS
            best = np.lexsort((first[others], -gains))[:_PARTNERS]
            others, gains = others[best], gains[best]
            for other, gain, its_size in zip(others, gains, sizes[others], strict=True):
                if sizes[other] == its_size:
                    low, high = sorted((first.item(block), first.item(other)))
                    yield _Merge(-float(gain), (low, high), (block, int(other)), (size, its_size))

    partners = [merges(block) for block in range(len(unions))]
    queue: list[_Merge] = []

    def queue_next(block: int) -> None:
        if merge := next(partners[block], None):
            heapq.heappush(queue, merge)

    for block in range(len(unions)):
        if budget.expired():
            break
        queue_next(block)
    while queue and not budget.expired():
        merge = heapq.heappop(queue)
        block, other = merge.blocks
        if sizes[block] != merge.sizes[0]:
            continue
        if sizes[other] == merge.sizes[1]:
            members[block], members[other] = members[block] + members[other], []
            first[block] = merge.firsts[0]
            unions.merge(block, other, members[block])
            partners[block] = merges(block)
        queue_next(block)
    # After a stop, the merges that are known to gain are still made, as they take no counting.
    for merge in sorted(queue):
        block, other = merge.blocks
        if (len(members[block]), len(members[other])) == merge.sizes:
            members[block], members[other] = members[block] + members[other], []
    return [unions.original[each].tolist() for each in members if len(each) > 1]
