"""Exact pricing: a branch and bound that lists the sets whose reduced gain is above a threshold.

docs/methods/summary.md, "Pricing", derives the three rules that prune.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.counting.bitsets import (
    Bitsets,
    Columns,
    counting_effort,
    entropy_with,
    new_bitsets,
    split_cells,
)
from gapless.exact.entropy.counting.partition import (
    GAINS_A_PUSH,
    Partition,
    new_partition,
    refinement,
    seek,
)
from gapless.exact.summary.costs import Costs, Instance, Members, Pool, set_cost

# A call goes this many attributes deep, and lists about this many sets, before it hands back.
_FRAMES, _MOST_FOUND = 32, 4096
# The chain rule costs three times the counting. It pays where sets may grow by this many more.
_LEAST_ROOM_TO_CHAIN = 4
# In nanoseconds, as measured: one candidate in a child's bound, and one listed set.
_BOUND_EFFORT, _FOUND_EFFORT = 4, 1500


class Branch(NamedTuple):
    """The sets that add one or more of the candidates to the path."""

    path: Members
    candidates: Members


class _Query(NamedTuple):
    """A set's reduced gain is its members' `worth` less its cost."""

    worth: Floats
    # A set with this many cells does better without the attribute.
    cell_limit: Floats
    threshold: float
    most: int


class _Stack(NamedTuple):
    """Frame f extends the path by f attributes. Its first `open_count` candidates are left."""

    path: Ints
    open_count: Ints
    candidates: Ints
    # By frame and attribute, for the frame's set with that attribute: its cost, entropy and cells.
    cost: Floats
    entropy: Floats
    cells: Ints
    # The attribute's bits given the frame's set and all earlier candidates, or 0 if not counted.
    chained: Floats
    # The frame's own entropy, and room for its set followed by its candidates.
    own_entropy: Floats
    chain: Ints


class _Found(NamedTuple):
    """Set i is `members[starts[i]:starts[i + 1]]`."""

    members: Ints
    starts: Ints
    saved: Floats


class Pricer:
    """One thread's scratch space."""

    def __init__(self, instance: Instance, columns: Columns) -> None:
        self.instance = instance
        self._partition = new_partition(instance.data)
        self._bitsets = new_bitsets(instance.data, columns)
        size, shape = instance.size, (_FRAMES + 1, instance.size)
        self._stack = _Stack(
            path=np.zeros(size, dtype=np.int64),
            open_count=np.zeros(_FRAMES + 1, dtype=np.int64),
            candidates=np.zeros(shape, dtype=np.int64),
            cost=np.zeros(shape),
            entropy=np.zeros(shape),
            cells=np.zeros(shape, dtype=np.int64),
            chained=np.zeros(shape),
            own_entropy=np.zeros(_FRAMES + 1),
            chain=np.zeros(size, dtype=np.int64),
        )

    def search(
        self, branch: Branch, prices: Floats, threshold: float, effort: float, flag: Ints
    ) -> tuple[Pool, list[Branch], float]:
        """The sets found, the branches left open once `effort` is spent, and the effort spent."""
        costs, stack, depth = self.instance.costs, self._stack, len(branch.path)
        worth = costs.alone - prices
        cell_limit = (worth + np.clip(-threshold, 0, prices)) / costs.value_bits
        query = _Query(worth, cell_limit, float(threshold), self.instance.most)
        stack.path[:depth], stack.open_count[0] = branch.path, len(branch.candidates)
        stack.candidates[0, : stack.open_count[0]] = branch.candidates
        room = _MOST_FOUND + 2 * len(branch.candidates)
        found = _Found(
            members=np.empty(room * min(query.most, depth + _FRAMES + 1), dtype=np.int64),
            starts=np.zeros(room + 1, dtype=np.int64),
            saved=np.empty(room),
        )
        frames, listed, spent = _descend(
            self._partition, self._bitsets, costs, query, stack, found, depth, float(effort), flag
        )
        members = found.members[: found.starts[listed]].tolist()
        spans = pairwise(found.starts[: listed + 1].tolist())
        sets = (tuple(sorted(members[start:stop])) for start, stop in spans)
        left = [
            Branch(
                tuple(stack.path[: depth + frame].tolist()),
                tuple(stack.candidates[frame, : stack.open_count[frame]].tolist()),
            )
            for frame in reversed(range(frames))
            if stack.open_count[frame]
        ]
        pool = dict(zip(sets, found.saved[:listed].tolist(), strict=True))
        return pool, left, spent + _FOUND_EFFORT * listed


@lean_kernel
def _descend(
    partition: Partition,
    bitsets: Bitsets,
    costs: Costs,
    query: _Query,
    stack: _Stack,
    found: _Found,
    depth: int,
    effort: float,
    flag: Ints,
) -> tuple[int, int, float]:
    """Depth first from frame 0. Returns the frames left open, the sets listed and the effort."""
    path, frame, listed, spent = stack.path, 0, 0, 0.0
    _replay(partition, bitsets, stack, depth)
    while not should_stop(flag):
        length = depth + frame
        spent += _count(partition, bitsets, costs, stack, frame, length)
        listed = _sift(costs, query, stack, found, frame, length, listed)
        if query.most - length >= _LEAST_ROOM_TO_CHAIN:
            spent += _chain(partition, costs, stack, frame, length)
        # Branch on the last candidate, which adds most to the cost. Its sets draw on those before.
        while frame >= 0:
            if stack.open_count[frame] == 0:
                frame -= 1
                continue
            stack.open_count[frame] -= 1
            path[depth + frame] = stack.candidates[frame, stack.open_count[frame]]
            spent += _BOUND_EFFORT * stack.open_count[frame]
            if _open_child(costs, query, stack, frame, depth + frame):
                break
        if frame < 0:
            break
        frame += 1
        if spent > effort or frame == _FRAMES or listed > _MOST_FOUND:
            return frame + 1, listed, spent
    return 0, listed, spent


@inlined
def _replay(partition: Partition, bitsets: Bitsets, stack: _Stack, depth: int) -> None:
    """Bring the bitsets to where they would be, had the search come down the task's path."""
    path, candidates = stack.path, stack.candidates[0]
    for level in range(1, depth):
        if split_cells(bitsets, level - 1, path[level - 1]):
            for index in range(level, depth + stack.open_count[0]):
                later = path[index] if index < depth else candidates[index - depth]
                entropy_with(bitsets, level, later, partition.terms, partition.total)
    seek(partition, path, depth)
    stack.own_entropy[0] = partition.entropy[depth]


@lean_kernel
def _count(
    partition: Partition, bitsets: Bitsets, costs: Costs, stack: _Stack, frame: int, length: int
) -> float:
    """The entropy and the cells of the frame's set with each candidate. Returns the effort."""
    entropy, cells, spent = stack.entropy[frame], stack.cells[frame], 0.0
    candidates = stack.candidates[frame, : stack.open_count[frame]]
    if length and split_cells(bitsets, length - 1, stack.path[length - 1]):
        own_cells, mass = bitsets.cell_count[length], bitsets.mass[length]
        for added in candidates:
            entropy[added] = entropy_with(bitsets, length, added, partition.terms, partition.total)
            ones, split = bitsets.ones[length, added], 0
            for cell in range(own_cells):
                split += (ones[cell] > 0) & (ones[cell] < mass[cell])
            cells[added] = own_cells + split
        return (len(candidates) + GAINS_A_PUSH) * counting_effort(bitsets, length)
    seek(partition, stack.path, length)
    for added in candidates:
        gained, new_cells = refinement(partition, added)
        entropy[added] = partition.entropy[length] + gained
        cells[added] = partition.cell_count[length] + new_cells
        spent += costs.efforts[added]
    return spent + (GAINS_A_PUSH * costs.efforts[stack.path[length - 1]] if length else 0.0)


@inlined
def _totals(costs: Costs, query: _Query, path: Ints, length: int) -> tuple[float, float, float]:
    """The worth and the value bits of `path[:length]`, and the least of its cell limits."""
    worth, bits, cell_limit = 0.0, 0.0, np.inf
    for member in path[:length]:
        worth += query.worth[member]
        bits += costs.value_bits[member]
        cell_limit = min(cell_limit, query.cell_limit[member])
    return worth, bits, cell_limit


@lean_kernel
def _sift(
    costs: Costs, query: _Query, stack: _Stack, found: _Found, frame: int, length: int, listed: int
) -> int:
    """List the extensions above the threshold, and sort those that may grow by their cost."""
    worth, bits, cell_limit = _totals(costs, query, stack.path, length)
    candidates, costs_with, kept = stack.candidates[frame], stack.cost[frame], 0
    for index in range(stack.open_count[frame]):
        added = candidates[index]
        cells = stack.cells[frame, added]
        if cells >= min(cell_limit, query.cell_limit[added]):
            continue
        cost = set_cost(costs, stack.entropy[frame, added], cells, bits + costs.value_bits[added])
        if length and worth + query.worth[added] - cost > query.threshold:
            start, alone = found.starts[listed], 0.0
            for position in range(length + 1):
                member = stack.path[position] if position < length else added
                found.members[start + position] = member
                alone += costs.alone[member]
            found.starts[listed + 1], found.saved[listed] = start + length + 1, alone - cost
            listed += alone > cost
        if length + 1 < query.most:
            costs_with[added], stack.chained[frame, added] = cost, 0.0
            place, kept = kept, kept + 1
            while place and costs_with[candidates[place - 1]] > cost:
                candidates[place] = candidates[place - 1]
                place -= 1
            candidates[place] = added
    stack.open_count[frame] = kept
    return listed


@inlined
def _chain(partition: Partition, costs: Costs, stack: _Stack, frame: int, length: int) -> float:
    """Stack the candidates on the frame's set, for their conditional entropies."""
    chain, end, spent = stack.chain, length + stack.open_count[frame], 0.0
    for height in range(end):
        is_own = height < length
        chain[height] = stack.path[height] if is_own else stack.candidates[frame, height - length]
    seek(partition, chain, end)
    for height in range(length, end):
        gained = partition.entropy[height + 1] - partition.entropy[height]
        stack.chained[frame, chain[height]] = costs.cases * gained
        spent += GAINS_A_PUSH * costs.efforts[chain[height]]
    return spent


@lean_kernel
def _open_child(costs: Costs, query: _Query, stack: _Stack, frame: int, length: int) -> bool:
    """Fill the next frame for `path[:length + 1]`, unless no superset is above the threshold."""
    newest, room = stack.path[length], query.most - length - 1
    worth, _, _ = _totals(costs, query, stack.path, length + 1)
    cells, chained = stack.cells[frame], stack.chained[frame]
    earlier = stack.candidates[frame, : stack.open_count[frame]]
    # What further attributes must add to the reduced gain, and the most that they can add.
    lacking = query.threshold - (worth - stack.cost[frame, newest])
    total = largest = 0.0
    own_bits = costs.cases * (stack.entropy[frame, newest] - stack.own_entropy[frame])
    by_chain_rule = own_bits - chained[newest]
    for added in earlier:
        most_added = query.worth[added] - max(cells[newest], cells[added]) * costs.value_bits[added]
        total, largest = total + max(most_added, 0.0), max(largest, most_added)
        by_chain_rule += max(most_added - chained[added], 0.0)
    if min(total, by_chain_rule) <= lacking:
        return False
    count = 0
    for added in earlier:
        most_added = query.worth[added] - max(cells[newest], cells[added]) * costs.value_bits[added]
        by_others = min(total - max(most_added, 0.0), (room - 1) * largest)
        if cells[newest] < query.cell_limit[added] and most_added + by_others > lacking:
            stack.candidates[frame + 1, count] = added
            count += 1
    stack.open_count[frame + 1], stack.own_entropy[frame + 1] = count, stack.entropy[frame, newest]
    return count > 0
