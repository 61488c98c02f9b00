"""Branch and bound for the sets of one size with the lowest, or the highest, entropy.

The bounds are derived in docs/methods/entropy.md, under "Sets".
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.counting.bitsets import Columns, pack_columns
from gapless.exact.entropy.counting.conditional_bounds import least_conditional_entropies
from gapless.exact.entropy.counting.partition import (
    GAINS_A_PUSH,
    new_partition,
    push,
    seek,
    stacked,
)
from gapless.exact.entropy.counting.projection import contenders
from gapless.exact.entropy.gatherer import Gatherer
from gapless.exact.entropy.packed.policy import HEAD_START, PACKED_SHARE, can_pack
from gapless.exact.entropy.sets.frames import (
    BRANCH_EFFORT,
    Frames,
    extend,
    new_frames,
    open_frame,
    sort_frame,
)
from gapless.exact.entropy.sets.stack import Stack, handed_back, restore
from gapless.exact.entropy.tasks import (
    FINISHED,
    OUT_OF_EFFORT,
    PAUSED,
    PatternSearch,
    check_order,
    checksum,
)
from gapless.exact.entropy.top_patterns import report_wide_beam, wide_beam_effort
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.problem import LowestPatterns
from gapless.search.tasks import MILLISECOND, Method, Open, Race, Task
from gapless.search.turn import Turn

if TYPE_CHECKING:
    from gapless.exact.entropy.packed.subtrees import Subtree

# The chain bound takes a pass over the rows, which pays when this many attributes are to come.
_CHAIN_FROM = 4
# The rounds' cutoffs, as shares of the best known. Each round takes a few times the one before.
_ROUNDS = (0.3, 0.45, 0.6, 0.69, 0.77, 0.85)
# Without packed cells, rounds only raise the bound. They then start later, with a small share.
_BOUNDING_SHARE, _BOUNDING_DELAY = 0.25, 2000 * MILLISECOND


class Bounds(NamedTuple):
    """A cost is the entropy, or for the highest sets its negative. Branches are as in `search`."""

    lowest: bool
    length: int
    original: Ints
    # The least that each attribute adds to any set, and for each k the sum of the k least.
    least_gain: Floats
    least_sum: Floats
    entropy_of_all: float


class Branches(NamedTuple):
    """Sets within `cutoff`. The cutoff at the start of the search has chosen the attributes."""

    first_cutoff: float
    cutoff: float
    stack: Stack | None = None


class PackedBranches(NamedTuple):
    first_cutoff: float
    cutoff: float
    part: "Subtree | None" = None


class Round(NamedTuple):
    """A search under one of the rising cutoffs, which is a bound once that ends, and all later."""

    first_cutoff: float
    number: int
    is_packed: bool


class _Tables(NamedTuple):
    data: Attributes
    columns: Columns
    bounds: Bounds


class SetRanking(PatternSearch[LowestPatterns]):
    """A node is `Branches`, `PackedBranches`, a `Round`, or None for the whole search."""

    thread_warm_up = 2 * MILLISECOND

    def roots(self) -> list[Task]:
        return [Task(None, self.problem.plain_bound())]

    def expand(self, node: Branches | PackedBranches | Round | None, turn: Turn) -> Iterator[Open]:
        if node is None:
            yield self._race(-turn.advice.least_merit)
        elif isinstance(node, Round):
            yield self._round(node, turn)
        elif isinstance(node, Branches):
            yield from self._search(node, turn)
        else:
            from gapless.exact.entropy.packed.sets import search_subtree

            for left in search_subtree(self.problem, *node, turn):
                yield Task(node._replace(part=left))

    def _race(self, first_cutoff: float) -> Open:
        """Depth first, the weakest open bound hardly rises. So rounds join a long search."""
        whole = Task(Branches(first_cutoff, math.inf))
        if self.problem.sense == "max":
            return whole
        is_packed = can_pack(self.problem.data, self.problem.length)
        share, delay = (
            (PACKED_SHARE, HEAD_START) if is_packed else (_BOUNDING_SHARE, _BOUNDING_DELAY)
        )
        first_round = Task(Round(first_cutoff, 0, is_packed))
        rounds = Method([first_round], share, delay + wide_beam_effort(self.problem))
        return Race([Method([whole]), rounds])

    def _round(self, current: Round, turn: Turn) -> Open:
        (first_cutoff, number, is_packed), known = current, -turn.advice.least_merit
        if number == 0:
            report_wide_beam(self.problem, turn)
        if number < len(_ROUNDS) and math.isfinite(known):
            cutoff = _ROUNDS[number] * known
            node = (PackedBranches if is_packed else Branches)(first_cutoff, cutoff)
            sequel = Task(current._replace(number=number + 1), cutoff)
            return Race([Method([Task(node)])], then=[sequel])
        # Without packed cells, the last round is the search that has the larger share.
        return Task(PackedBranches(first_cutoff, math.inf), stuck=not is_packed)

    def _search(self, node: Branches, turn: Turn) -> Iterator[Task]:
        problem, (first_cutoff, cutoff, stack) = self.problem, node
        tables = turn.shared("tables", (), lambda: self._tables(first_cutoff, turn.budget))
        if tables is None or turn.budget.stopped:
            return
        data, columns, bounds = tables
        frames = turn.own(
            "frames", (), lambda: new_frames(data, columns, problem.length, bounded=True)
        )
        if len(frames.path) <= problem.length:
            raise MemoryError
        check_order(turn, "attributes", checksum(bounds.original[frames.candidates[0]]))
        gatherer = Gatherer(problem, turn, problem.length, restore(frames, stack))
        scratch, effort, flag = np.empty(problem.length), gatherer.effort, turn.budget.flag
        outcome = gatherer.run(
            lambda buffer: _branch(
                bounds, frames, scratch, buffer, min(cutoff, -gatherer.least_merit), effort, flag
            )
        )
        for batch in gatherer.finish():
            turn.report(batch)
        for left in handed_back(frames, turn.pieces) if outcome == OUT_OF_EFFORT else ():
            yield Task(node._replace(stack=left), problem.sign * _least_cost(left))

    def _tables(self, cutoff: float, budget: Budget) -> _Tables | None:
        """None if too few attributes are within the cutoff."""
        length, lowest = self.problem.length, self.problem.sense == "min"
        data, original = contenders(self.problem, cutoff)
        if len(data) < length:
            return None
        least_gain = np.zeros(len(data))
        if lowest and length > 2:
            least_gain = least_conditional_entropies(data, length - 1, budget)
        least_sum = np.append(0.0, np.sort(least_gain)[:length].cumsum())
        of_all = 0.0 if lowest else float(stacked(new_partition(data), np.arange(len(data)))[-1])
        bounds = Bounds(lowest, length, original, least_gain, least_sum, of_all)
        return _Tables(data, pack_columns(data), bounds)


def _least_cost(stack: Stack) -> float:
    left = zip(stack.costs, stack.cursor.tolist(), stack.end.tolist(), strict=True)
    return min(float(costs[start:stop].min()) for costs, start, stop in left if start < stop)


@inlined
def _bound_lowest(bounds: Bounds, frames: Frames, depth: int, smallest: Floats) -> float:
    """By the chain rule, what a branch adds is the sum of H(c | the set, its later candidates).

    Each term is at least c's least gain, and at least H(c | the set, all later candidates). So a
    branch adds its first candidate's term and the `missing - 1` smallest terms after that. It also
    adds the first candidate's whole gain and the least gains of any `missing - 1` attributes.

    It returns its effort.
    """
    missing, effort = bounds.length - depth, 0.0
    last = frames.width[depth] - missing
    partition, chained = frames.partition, missing >= _CHAIN_FROM
    if chained:
        seek(partition, frames.path, depth)
    for index in range(missing):
        smallest[index] = math.inf
    # Invariant: `smallest` holds the smallest terms after `position`, in rising order.
    for position in range(frames.width[depth] - 1, -1, -1):
        attribute = frames.candidates[depth, position]
        term = bounds.least_gain[attribute]
        if chained:
            push(partition, attribute)
            effort += GAINS_A_PUSH * frames.gain_effort[attribute]
            height = partition.height[0]
            term = max(term, partition.entropy[height] - partition.entropy[height - 1])
        later_terms, inserted = 0.0, term
        for index in range(missing - 1):
            held = smallest[index]
            later_terms += held
            smallest[index], inserted = min(held, inserted), max(held, inserted)
        by_gain = frames.gains[depth, position] + bounds.least_sum[missing - 1]
        if position <= last:
            added = max(term + later_terms, by_gain)
            frames.costs[depth, last - position] = frames.entropy[depth] + added
    return effort


@inlined
def _bound_highest(bounds: Bounds, frames: Frames, depth: int) -> None:
    """Entropy is submodular, so a branch adds at most its largest gains, which are its first."""
    missing = bounds.length - depth
    for position in range(frames.width[depth] - missing + 1):
        most = frames.entropy[depth]
        for index in range(position, position + missing):
            most += frames.gains[depth, index]
        frames.costs[depth, position] = -min(most, bounds.entropy_of_all)


@inlined
def _bound_frame(bounds: Bounds, frames: Frames, depth: int, scratch: Floats) -> float:
    """Give a new frame its branches and their costs, in the order of their turns."""
    # Later branches have too few candidates.
    frames.end[depth] = max(frames.width[depth] - (bounds.length - depth) + 1, 0)
    effort = 0.0
    if frames.end[depth]:
        sort_frame(frames, depth)
        if bounds.lowest:
            effort = _bound_lowest(bounds, frames, depth, scratch)
        else:
            _bound_highest(bounds, frames, depth)
    if depth:  # The bound of the branch below holds here too.
        inherited = frames.costs[depth - 1, frames.cursor[depth - 1] - 1]
        for turn in range(frames.end[depth]):
            frames.costs[depth, turn] = max(frames.costs[depth, turn], inherited)
    return effort


@lean_kernel
def _branch(
    bounds: Bounds,
    frames: Frames,
    scratch: Floats,
    buffer: Buffer,
    cutoff: float,
    effort: Floats,
    flag: Ints,
) -> int:
    """Go on from where `frames` stands, and emit the sets that cost at most `cutoff`."""
    depth, outcome = frames.depth[0], FINISHED
    while depth >= frames.base[0]:
        if should_stop(flag) or is_full(buffer, bounds.length):
            outcome = PAUSED
            break
        if frames.end[depth] < 0:
            effort[0] -= _bound_frame(bounds, frames, depth, scratch)
        missing, turn, size = bounds.length - depth, frames.cursor[depth], depth + 1
        if turn >= frames.end[depth]:
            depth -= 1
            continue
        if frames.costs[depth, turn] > cutoff:
            frames.cursor[depth] += 1
            continue
        if effort[0] <= 0:
            outcome = OUT_OF_EFFORT
            break
        effort[0] -= BRANCH_EFFORT
        frames.cursor[depth] += 1
        # The most promising branches come first.
        chosen = frames.width[depth] - missing - turn if bounds.lowest else turn
        extend(frames, depth, chosen)
        if missing == 1:
            emit(buffer, frames.path, size, bounds.original, frames.entropy[size], 0.0)
        else:
            # A candidate of the next frame must leave room for `missing - 2` more attributes.
            limit = cutoff - bounds.least_sum[missing - 2] if bounds.lowest else math.inf
            open_frame(frames, depth, chosen, chosen + 1, limit, effort)
            depth = size
    frames.depth[0] = depth
    return outcome
