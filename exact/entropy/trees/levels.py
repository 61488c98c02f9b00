"""A U-tree's branches, width by width. Scoring them is often most of the work, so tasks share it.

A task widens a range of one level's branches, and every worker learns the outcome as a fact.
"""

from typing import NamedTuple

from gapless.exact.entropy.counting.partition import new_partition
from gapless.exact.entropy.tasks import even_ranges
from gapless.exact.entropy.trees.branches import Stars, Widener, count_of
from gapless.search.turn import Turn


class Span(NamedTuple):
    """Places among the branches of one width."""

    start: int
    stop: int


def levels_up_to(width: int, links: list[Stars], turn: Turn) -> list[list[Stars]]:
    """The blocks of each width. All levels before that width must be widened whole."""
    levels = [links]
    for narrower in range(1, width):
        level, start, count = [], 0, count_of(levels[-1])
        while start < count:
            start, blocks = turn.known["widened", narrower, start]
            level += blocks
        levels.append(level)
    return levels


def widen(widener: Widener, level: list[Stars], span: Span, turn: Turn) -> list[Span]:
    """Work on a span of a level, and return what is left of it."""
    partition = turn.own("partition", (), lambda: new_partition(widener.data))
    (start, stop), first = span, 0
    found: list[Stars] = []
    for block in level:
        while first <= start < min(stop, first + len(block.parent)):
            if turn.budget.stopped or (turn.effort <= 0 and start > span.start):
                break
            stars = block.where(slice(start - first, stop - first))
            step = widener.step(stars, partition, turn.effort, turn.budget)
            turn.spend(step.effort)
            start, found = start + step.taken, found + step.blocks
        first += len(block.parent)
    if start > span.start:
        turn.learn(("widened", level[0].width, span.start), (start, found))
    return [Span(*each) for each in even_ranges(start, stop, turn.pieces)]
