"""Lists low sets depth first, and counts whole blocks of them without a visit."""

import math
from collections import Counter
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from gapless.exact.entropy.bitsets import Bitsets, Columns, new_bitsets, pack_columns
from gapless.exact.entropy.border import minimal_of
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.frames import (
    Frames,
    Share,
    new_frames,
    new_share,
    open_frame,
    owns,
    sort_frame,
)
from gapless.problems.budget import Budget
from gapless.problems.compiled import inlined, lean_kernel, should_stop
from gapless.problems.data import Floats, Ints
from gapless.problems.entropy.partition import Partition, new_partition
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration

LOW, MAXIMAL, HIGH = range(3)
_MODES = {None: LOW, "maximal": MAXIMAL, "minimal-high": HIGH}
FINISHED, PAUSED, TOO_DEEP = range(3)


class Walk(NamedTuple):
    """What is asked, and what has been counted."""

    mode: int
    limit: float
    most: int
    own_entropy: Floats
    label: Ints
    # For each frame: the sum of its set's own entropies, and where its branches end.
    apart: Floats
    end: Ints
    # The sets visited, by size.
    visited: Ints
    # blocks[d, t] counts the sets of size d to which any of t candidates may be added.
    blocks: Ints
    largest: Ints
    largest_size: Ints


def search_sets(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    walks: list[Walk] = []
    try:
        finished = collector.share(
            partial(_work, collector, pack_columns(problem.relevant.data), walks)
        )
    finally:
        if problem.border != "minimal-high" and walks:
            collector.tally(_counts(walks))
    return "exhaustive search" if finished else None


search = lister(search_sets)


def _work(collector: Collector, columns: Columns, walks: list[Walk], worker: int) -> bool:
    problem, budget = collector.problem, collector.budget
    data = problem.relevant.data
    frames, partition = new_frames(data, problem.most), new_partition(data)
    bitsets = new_bitsets(data, columns)
    share = new_share(worker, collector.workers, len(data), problem.most)
    walk, outlet = _new_walk(problem, frames), collector.outlet(problem.most)
    walks.append(walk)
    outcome = PAUSED
    while outcome == PAUSED and not budget.stopped:
        floor = math.inf if walk.mode == HIGH else collector.floor(worker)
        outcome = _walk(walk, frames, partition, bitsets, share, outlet.buffer, floor, budget.flag)
        batch = outlet.drain()
        if walk.mode == HIGH:
            collector.add(minimal_of(batch, problem, partition, budget), worker)
        else:
            collector.show(batch, worker)
    collector.note_low(Pattern(tuple(walk.largest[: walk.largest_size[0]].tolist())), worker)
    if outcome == TOO_DEEP:
        budget.stop("memory")
    return outcome == FINISHED and not (walk.mode == HIGH and budget.stopped)


def _new_walk(problem: Enumeration, frames: Frames) -> Walk:
    data, levels = problem.relevant.data, len(frames.path)
    return Walk(
        _MODES[problem.border],
        problem.limit,
        problem.most,
        data.entropies,
        problem.relevant.original,
        apart=np.zeros(levels),
        end=np.full(levels, -1),
        visited=np.zeros(levels, dtype=np.int64),
        blocks=np.zeros((levels, len(data) + 1), dtype=np.int64),
        largest=np.zeros(len(data), dtype=np.int64),
        largest_size=np.zeros(1, dtype=np.int64),
    )


def _counts(walks: list[Walk]) -> Counter[int]:
    """The sets by size, in Python's integers, as blocks can hold more than 2^63.

    Constant attributes leave long runs of tails with equally many blocks. The sum of C(t, k) over
    t < n is C(n, k + 1), so only the ends of the runs need binomials.
    """
    counts = Counter(dict(enumerate(np.sum([walk.visited for walk in walks], axis=0).tolist())))
    sizes = max(np.flatnonzero(walk.visited).max(initial=0) for walk in walks) + 1
    blocks = reduce(np.add, (walk.blocks[:sizes] for walk in walks))
    drops = -np.diff(blocks, prepend=0, append=0)
    for size, end in np.argwhere(drops).tolist():
        ways = int(drops[size, end]) * end
        for added in range(1, min(end - 1, walks[0].most - size) + 1):
            ways = ways * (end - added) // (added + 1)
            counts[size + added] += ways
    return counts


@inlined
def _note_size(walk: Walk, frames: Frames, depth: int, tail: int, added: int) -> None:
    """Remember the set with `added` candidates from position `tail` on, if it is the largest."""
    if depth + added > walk.largest_size[0]:
        walk.largest_size[0] = depth + added
        for position in range(depth):
            walk.largest[position] = frames.path[position]
        for position in range(added):
            walk.largest[depth + position] = frames.candidates[depth, tail + position]


@inlined
def _count_tail(walk: Walk, frames: Frames, depth: int, floor: float) -> int:
    """Count at once the last candidates that are low in any combination, and return the first.

    Entropy is submodular, so candidates add at most the sum of their gains. The sets of a block
    save at most what the set itself does plus their own entropies, which must not pass `floor`.
    """
    gains, count, room = frames.gains[depth], frames.width[depth], walk.most - depth
    tail, spare = count, walk.limit - frames.entropy[depth]
    saved = walk.apart[depth] - frames.entropy[depth]
    while tail > 0:
        spare += (gains[tail - 1 + room] if tail - 1 + room < count else 0.0) - gains[tail - 1]
        saved += walk.own_entropy[frames.candidates[depth, tail - 1]]
        if spare < 0 or saved > floor:
            break
        tail -= 1
    walk.blocks[depth, count - tail] += 1
    _note_size(walk, frames, depth, tail, min(room, count - tail))
    return tail  # type: ignore[no-any-return]


@inlined
def _maximal_end(walk: Walk, frames: Frames, depth: int) -> int:
    """The position from which on no branch holds a maximal set.

    That is so when an earlier candidate could join any set of the branch: because it has no
    gain, or because its gain and all of the branch's fit within the limit together.
    """
    gains, first, count = frames.gains[depth], frames.first[depth], frames.width[depth]
    cheapest = math.inf
    for position in range(first):
        cheapest = min(cheapest, gains[position])
    end, spare = count, walk.limit - frames.entropy[depth]
    while end > first and depth + count - end + 2 <= walk.most:
        spare -= gains[end - 1]
        earlier = min(cheapest, gains[end - 2]) if end - 1 > first else cheapest
        if earlier > max(spare, 0.0):
            break
        end -= 1
    return end  # type: ignore[no-any-return]


@lean_kernel
def _walk(
    walk: Walk,
    frames: Frames,
    partition: Partition,
    bitsets: Bitsets,
    share: Share,
    buffer: Buffer,
    floor: float,
    flag: Ints,
) -> int:
    """Go on until done, stopped or full. It emits the sets that save more than `floor`.

    A maximal set is one whose frame stays empty though earlier candidates are kept in it. For
    high sets, frames keep the candidates that are past the limit, and do not branch on them.
    """
    depth, outcome = frames.depth[0], FINISHED
    keep_within = math.inf if walk.mode == HIGH else walk.limit
    while depth >= 0:
        if should_stop(flag) or is_full(buffer, walk.most):
            outcome = PAUSED
            break
        if walk.end[depth] < 0:
            sort_frame(frames, depth)
            if walk.mode == MAXIMAL:
                walk.end[depth] = _maximal_end(walk, frames, depth)
            elif depth >= share.depth:
                walk.end[depth] = _count_tail(walk, frames, depth, floor)
            else:
                walk.end[depth] = frames.width[depth]
        chosen, size = frames.cursor[depth], depth + 1
        if chosen >= walk.end[depth]:
            depth -= 1
            continue
        if size == len(frames.path):
            outcome = TOO_DEEP
            break
        frames.cursor[depth] += 1
        mine = owns(share, size)
        if not mine and size == share.depth:
            continue
        attribute = frames.candidates[depth, chosen]
        entropy = frames.entropy[depth] + frames.gains[depth, chosen]
        apart = walk.apart[depth] + walk.own_entropy[attribute]
        frames.path[depth], frames.entropy[size], walk.apart[size] = attribute, entropy, apart
        low = walk.mode != HIGH or entropy <= walk.limit
        start = 0 if walk.mode == MAXIMAL else chosen + 1
        grows = low and size < walk.most and start < frames.width[depth]
        if grows:
            open_frame(frames, partition, bitsets, depth, chosen, start, keep_within)
            grows = frames.width[size] > 0
        if mine and not (grows and walk.mode == MAXIMAL):
            walk.visited[size] += 1
            if not low or apart - entropy > floor:
                emit(buffer, frames.path, size, walk.label, entropy, apart - entropy)
        if low:
            _note_size(walk, frames, depth, chosen, 1)
        if grows:
            depth, walk.end[size] = size, -1
    frames.depth[0] = depth
    return outcome
