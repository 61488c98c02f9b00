"""Bottom-up merging, with a priority queue of each set's best partners."""

import heapq
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.heuristics.summary.unions import Unions
from gapless.problems.summary.problem import DIGITS, Sets, Summary

# A set queues this many partners, and looks for more only once all those are taken.
_PARTNERS = 8


class _Merge(NamedTuple):
    """Merges sort by falling gain, and then by the first attributes of their sets."""

    loss: float
    firsts: tuple[int, int]
    blocks: tuple[int, int]
    # A block grows whenever it changes, so its size tells whether the merge still stands.
    sizes: tuple[int, int]
    last_queued: bool


def greedy(problem: Summary, budget: Budget) -> Sets:
    """From single attributes, merge the two sets that save most, until no merge saves anything."""
    unions = Unions(problem)
    members = [[block] for block in range(len(unions))]
    first = unions.original.copy()
    queue: list[_Merge] = []

    def queue_partners(block: int) -> None:
        if len(members[block]) >= problem.most:
            return
        others, gains = unions.gains(members[block], [block])
        gains = gains.round(DIGITS)
        others, gains = others[gains > 0], gains[gains > 0]
        for rank, place in enumerate(np.lexsort((first[others], -gains))[:_PARTNERS], start=1):
            other = others.item(place)
            low, high = sorted((first.item(block), first.item(other)))
            sizes = len(members[block]), len(members[other])
            merge = _Merge(
                -gains.item(place), (low, high), (block, other), sizes, rank == _PARTNERS
            )
            heapq.heappush(queue, merge)

    for block in range(len(unions)):
        if budget.expired():
            return []
        queue_partners(block)
    while queue:
        merge = heapq.heappop(queue)
        block, other = merge.blocks
        possible = len(members[other]) == merge.sizes[1]
        if len(members[block]) != merge.sizes[0] or not (possible or merge.last_queued):
            continue
        if budget.expired():
            break
        if possible:
            members[block], members[other] = members[block] + members[other], []
            first[block] = merge.firsts[0]
            unions.merge(block, other, members[block])
        queue_partners(block)
    return [unions.original[each].tolist() for each in members if len(each) > 1]
