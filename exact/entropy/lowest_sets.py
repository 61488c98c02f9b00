"""Branch and bound for the sets of one size with the lowest, or the highest, entropy."""

import math
from typing import NamedTuple

import numpy as np

from gapless.exact.entropy.bitsets import Bitsets, new_bitsets, pack_columns
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.floors import conditional_floors, smallest_sums
from gapless.exact.entropy.frames import Frames, new_frames, open_frame, sort_frame
from gapless.exact.entropy.ranking import Ranking
from gapless.problems.budget import Budget
from gapless.problems.compiled import inlined, lean_kernel, should_stop
from gapless.problems.data import Floats, Ints
from gapless.problems.entropy.partition import Partition, new_partition, push, seek, stacked
from gapless.problems.entropy.problem import LowestPatterns

# The chain bound takes a pass over the rows, which pays when this many attributes are to come.
_CHAIN_FROM = 4


class Bounds(NamedTuple):
    """The branch at a position takes that candidate, and otherwise only later ones."""

    sign: int
    length: int
    label: Ints
    # The root's branches are dealt to the workers in turn.
    worker: int
    workers: int
    # The least that each attribute adds to a set, and the sums of the k least of those.
    floors: Floats
    rest: Floats
    # The entropy of all attributes together.
    ceiling: float
    # cost[depth, position] is at most the cost of any set in that branch.
    cost: Floats
    bounded: Ints
    least_terms: Floats


def rank_sets(problem: LowestPatterns, ranking: Ranking, budget: Budget) -> float:
    """Fill the ranking, and return a bound on the cost of the sets that a stop left unseen."""
    (data, label), length = ranking.project(), problem.length
    if len(data) < length:
        return math.inf
    floors = np.zeros(len(data))
    if problem.sense == "min" and length > 2:
        floors = conditional_floors(data, length - 1, budget)
    columns = pack_columns(data)

    def work(own: Ranking, worker: int) -> float:
        frames, partition = new_frames(data, length), new_partition(data)
        if len(frames.path) <= length:
            raise MemoryError
        bounds = Bounds(
            problem.sign,
            length,
            label,
            worker,
            budget.workers,
            floors,
            rest=smallest_sums(floors, length),
            ceiling=float(stacked(partition, np.arange(len(data)))[-1]),
            cost=np.full(frames.gains.shape, -math.inf),
            bounded=np.zeros(length + 1, dtype=np.int64),
            least_terms=np.zeros(length + 1),
        )
        bitsets, outlet = new_bitsets(data, columns), own.outlet()
        while not budget.stopped:
            done = _branch(
                bounds, frames, partition, bitsets, outlet.buffer, own.limit, budget.flag
            )
            own.add_batch(outlet.drain())
            if done:
                return math.inf
        in_turn = bounds.cost[0, : len(data) - length + 1][:: -problem.sign]
        # The branches have no bounds of their own before the first step.
        any_set = bounds.rest[length] if problem.sense == "min" else -bounds.ceiling
        return float(max(in_turn[max(frames.cursor[0] - 1, 0) :].min(), any_set))

    return ranking.in_parallel(budget, work)


@inlined
def _bound_lowest(bounds: Bounds, frames: Frames, partition: Partition, depth: int) -> None:
    """By the chain rule, what a branch adds is the sum of H(c | the set, its later candidates).

    Each term is at least c's floor, and at least H(c | the set, all later candidates). The first
    candidate may also be charged its whole gain, if the others are charged only their floors.
    """
    need, least = bounds.length - depth, bounds.least_terms
    chained = need >= _CHAIN_FROM
    if chained:
        seek(partition, frames.path, depth)
    for index in range(need):
        least[index] = math.inf
    for position in range(frames.width[depth] - 1, -1, -1):
        attribute = frames.candidates[depth, position]
        own = bounds.floors[attribute]
        if chained:
            push(partition, attribute)
            height = partition.height[0]
            own = max(own, partition.entropy[height] - partition.entropy[height - 1])
        others, carried = 0.0, own
        for index in range(need - 1):
            others += least[index]
            least[index], carried = min(least[index], carried), max(least[index], carried)
        added = max(own + others, frames.gains[depth, position] + bounds.rest[need - 1])
        bounds.cost[depth, position] = frames.entropy[depth] + added


@inlined
def _bound_highest(bounds: Bounds, frames: Frames, depth: int) -> None:
    """Entropy is submodular, so a branch adds at most its largest gains, which are its first."""
    need = bounds.length - depth
    for position in range(frames.width[depth] - need + 1):
        most = frames.entropy[depth]
        for index in range(position, position + need):
            most += frames.gains[depth, index]
        bounds.cost[depth, position] = -min(most, bounds.ceiling)


@lean_kernel
def _branch(
    bounds: Bounds,
    frames: Frames,
    partition: Partition,
    bitsets: Bitsets,
    buffer: Buffer,
    limit: float,
    flag: Ints,
) -> bool:
    """Emit the sets that cost at most `limit`. It returns true when done, not stopped or full."""
    depth, lowest = frames.depth[0], bounds.sign > 0
    while depth >= 0 and not (should_stop(flag) or is_full(buffer, bounds.length)):
        need, turn, size = bounds.length - depth, frames.cursor[depth], depth + 1
        last = frames.width[depth] - need
        if turn > last:
            depth -= 1
            continue
        if not bounds.bounded[depth]:
            bounds.bounded[depth] = True
            sort_frame(frames, depth)
            if lowest:
                _bound_lowest(bounds, frames, partition, depth)
            else:
                _bound_highest(bounds, frames, depth)
        # The most promising branches come first.
        chosen, frames.cursor[depth] = last - turn if lowest else turn, turn + 1
        mine = depth > 0 or turn % bounds.workers == bounds.worker
        if not mine or bounds.cost[depth, chosen] > limit:
            continue
        frames.path[depth] = frames.candidates[depth, chosen]
        frames.entropy[size] = frames.entropy[depth] + frames.gains[depth, chosen]
        if need == 1:
            emit(buffer, frames.path, size, bounds.label, frames.entropy[size], 0.0)
        else:
            within = limit - bounds.rest[need - 2] if lowest else math.inf
            open_frame(frames, partition, bitsets, depth, chosen, chosen + 1, within)
            depth, bounds.bounded[size] = size, False
    frames.depth[0] = depth
    return depth < 0  # type: ignore[no-any-return]
