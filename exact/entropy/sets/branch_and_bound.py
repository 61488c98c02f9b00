"""Branch and bound for the sets of one size with the lowest, or the highest, entropy.

The bounds are derived in docs/entropy.md, under "Sets".
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.counting.bitsets import pack_columns
from gapless.exact.entropy.counting.conditional_bounds import least_conditional_entropies
from gapless.exact.entropy.counting.partition import push, seek, stacked
from gapless.exact.entropy.sets.frames import Frames, extend, new_frames, open_frame, sort_frame
from gapless.exact.entropy.top_patterns import TopPatterns
from gapless.problems.entropy.problem import LowestPatterns

# The chain bound takes a pass over the rows, which pays when this many attributes are to come.
_CHAIN_FROM = 4


class Bounds(NamedTuple):
    """A cost is the entropy, or for the highest sets its negative. Branches are as in `search`."""

    lowest: bool
    length: int
    original: Ints
    # The root's branches are dealt to the workers in turn.
    worker: int
    workers: int
    # The least that each attribute adds to any set, and for each k the sum of the k least.
    least_gain: Floats
    least_sum: Floats
    entropy_of_all: float
    # cost[depth, position] is a lower bound on the cost of the sets in that branch.
    cost: Floats
    # Scratch space of `_bound_lowest`.
    smallest_terms: Floats


def rank_sets(problem: LowestPatterns, ranking: TopPatterns, budget: Budget) -> float:
    """Fill the ranking, and return a bound on the cost of the sets that a stop left unseen."""
    (data, original), length, lowest = ranking.project(), problem.length, problem.sense == "min"
    if len(data) < length:
        return math.inf
    least_gain = np.zeros(len(data))
    if lowest and length > 2:
        least_gain = least_conditional_entropies(data, length - 1, budget)
    least_sum = np.append(0.0, np.sort(least_gain)[:length].cumsum())
    columns = pack_columns(data)

    def work(own: TopPatterns, worker: int) -> float:
        frames = new_frames(data, columns, length)
        if len(frames.path) <= length:
            raise MemoryError
        bounds = Bounds(
            lowest,
            length,
            original,
            worker,
            budget.workers,
            least_gain,
            least_sum,
            entropy_of_all=float(stacked(frames.partition, np.arange(len(data)))[-1]),
            cost=np.full(frames.gains.shape, -math.inf),
            smallest_terms=np.zeros(length + 1),
        )
        outlet = own.outlet()
        while not budget.stopped:
            done = _branch(bounds, frames, outlet.buffer, own.cutoff, budget.flag)
            own.add_batch(outlet.drain())
            if done:
                return math.inf
        # What is unseen lies in the root's current branch, or in those whose turn has not come.
        in_turn = bounds.cost[0, : len(data) - length + 1][:: -problem.sign]
        open_branches = in_turn[max(frames.cursor[0] - 1, 0) :]
        # The branches have no bounds of their own before the first step.
        any_set = least_sum[length] if lowest else -bounds.entropy_of_all
        return float(max(open_branches.min(), any_set))

    return ranking.in_parallel(budget, work)


@inlined
def _bound_lowest(bounds: Bounds, frames: Frames, depth: int) -> None:
    """By the chain rule, what a branch adds is the sum of H(c | the set, its later candidates).

    Each term is at least c's least gain, and at least H(c | the set, all later candidates). So a
    branch adds its first candidate's term and the `missing - 1` smallest terms after that. It also
    adds the first candidate's whole gain and the least gains of any `missing - 1` attributes.
    """
    missing, smallest = bounds.length - depth, bounds.smallest_terms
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
            height = partition.height[0]
            term = max(term, partition.entropy[height] - partition.entropy[height - 1])
        later_terms, inserted = 0.0, term
        for index in range(missing - 1):
            held = smallest[index]
            later_terms += held
            smallest[index], inserted = min(held, inserted), max(held, inserted)
        by_gain = frames.gains[depth, position] + bounds.least_sum[missing - 1]
        bounds.cost[depth, position] = frames.entropy[depth] + max(term + later_terms, by_gain)


@inlined
def _bound_highest(bounds: Bounds, frames: Frames, depth: int) -> None:
    """Entropy is submodular, so a branch adds at most its largest gains, which are its first."""
    missing = bounds.length - depth
    for position in range(frames.width[depth] - missing + 1):
        most = frames.entropy[depth]
        for index in range(position, position + missing):
            most += frames.gains[depth, index]
        bounds.cost[depth, position] = -min(most, bounds.entropy_of_all)


@lean_kernel
def _branch(bounds: Bounds, frames: Frames, buffer: Buffer, cutoff: float, flag: Ints) -> bool:
    """Emit the sets that cost at most `cutoff`. It returns true when done, not stopped or full."""
    depth = frames.depth[0]
    while depth >= 0 and not (should_stop(flag) or is_full(buffer, bounds.length)):
        missing, turn, size = bounds.length - depth, frames.cursor[depth], depth + 1
        last = frames.width[depth] - missing  # Later branches have too few candidates.
        if turn > last:
            depth -= 1
            continue
        if turn == 0:
            sort_frame(frames, depth)
            if bounds.lowest:
                _bound_lowest(bounds, frames, depth)
            else:
                _bound_highest(bounds, frames, depth)
        frames.cursor[depth] += 1
        # The most promising branches come first.
        chosen = last - turn if bounds.lowest else turn
        owned = depth > 0 or turn % bounds.workers == bounds.worker
        if not owned or bounds.cost[depth, chosen] > cutoff:
            continue
        extend(frames, depth, chosen)
        if missing == 1:
            emit(buffer, frames.path, size, bounds.original, frames.entropy[size], 0.0)
        else:
            # A candidate of the next frame must leave room for `missing - 2` more attributes.
            limit = cutoff - bounds.least_sum[missing - 2] if bounds.lowest else math.inf
            open_frame(frames, depth, chosen, chosen + 1, limit)
            depth = size
    frames.depth[0] = depth
    return depth < 0  # type: ignore[no-any-return]
