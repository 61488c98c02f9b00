"""Lists the low sets, or one side of their border, depth first.

The search tree is that of Eclat. A node is a low set with a frame of candidates, the attributes
that may join it. The branch at a position adds that candidate, and below it only later ones, so
each set is met once. Two rules cut the last branches off a frame: `_count_tail` and
`_end_of_maximal`. They are derived in docs/methods/entropy.md, under "Sets".
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.collector import Collector, Finding, by_size, lister
from gapless.exact.entropy.counting.bitsets import pack_columns
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.gatherer import Gatherer
from gapless.exact.entropy.sets.frames import (
    BRANCH_EFFORT,
    Frames,
    extend,
    new_frames,
    open_frame,
    sort_frame,
)
from gapless.exact.entropy.sets.minimal_high import minimal_of
from gapless.exact.entropy.sets.stack import Stack, handed_back, restore
from gapless.exact.entropy.tails import NO_TAILS, taken_tails
from gapless.exact.entropy.tasks import (
    FINISHED,
    OUT_OF_EFFORT,
    PAUSED,
    TOO_DEEP,
    PatternSearch,
    check_order,
    checksum,
)
from gapless.problems.entropy.listing import joined
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration
from gapless.search.tasks import MILLISECOND, Task
from gapless.search.turn import Turn

LOW, MAXIMAL, MINIMAL_HIGH = range(3)
_WANTED = {None: LOW, "maximal": MAXIMAL, "minimal-high": MINIMAL_HIGH}


class Query(NamedTuple):
    """Which sets are wanted, and each attribute's index in the problem."""

    wanted: int
    threshold: float
    max_size: int
    original: Ints


class Tally(NamedTuple):
    """What one task has found."""

    # The sets that were visited, by size.
    visited: Ints
    # tails[d, t] counts the sets of size d to which any choice of t candidates may be added.
    tails: Ints
    largest: Ints
    largest_size: Ints


class SetListing(PatternSearch[Enumeration]):
    """A node is a `Stack`, or None for the whole search."""

    # Many counts take only a few milliseconds.
    thread_warm_up = MILLISECOND

    def roots(self) -> list[Task]:
        return [Task(None)]

    def expand(self, node: Stack | None, turn: Turn) -> Iterator[Task]:
        query, frames, tally, order = turn.own("workspace", (), lambda: self._workspace(turn))
        check_order(turn, "attributes", order)
        tally.visited[:] = tally.largest_size[0] = 0
        wants_high = query.wanted == MINIMAL_HIGH
        checking = float(frames.gain_effort.mean()) if wants_high else 0
        gatherer = Gatherer(self.problem, turn, query.max_size, restore(frames, node), checking)

        def kernel(buffer: Buffer) -> int:
            cutoff = math.inf if wants_high else gatherer.least_merit
            return _search(query, tally, frames, buffer, cutoff, gatherer.effort, turn.budget.flag)

        outcome = gatherer.run(kernel)
        if outcome == TOO_DEEP:
            turn.budget.stop("memory")
        if turn.budget.stopped:
            return
        batches = gatherer.finish()
        largest = Pattern(tuple(query.original[tally.largest[: tally.largest_size[0]]].tolist()))
        if not wants_high:
            counts = by_size(tally.visited)
            tails = taken_tails(tally.tails[: len(counts)]) if query.wanted == LOW else NO_TAILS
            turn.report(Finding(counts, batches, largest, tails))
        elif batches:
            minimal = minimal_of(joined(batches), self.problem, frames.partition, turn.budget)
            turn.report(Finding.of(minimal, largest))
        else:
            turn.report(Finding([], [], largest))
        if outcome == OUT_OF_EFFORT:
            yield from map(Task, handed_back(frames, turn.pieces))

    def _workspace(self, turn: Turn) -> tuple[Query, Frames, Tally, int]:
        problem, (data, original) = self.problem, relevant(self.problem)
        columns = turn.shared("columns", (), lambda: pack_columns(data))
        frames = new_frames(data, columns, problem.most, bounded=False)
        tally = Tally(
            visited=np.zeros(len(frames.path), dtype=np.int64),
            tails=np.zeros((len(frames.path), len(data) + 1), dtype=np.int64),
            largest=np.zeros(len(data), dtype=np.int64),
            largest_size=np.zeros(1, dtype=np.int64),
        )
        query = Query(_WANTED[problem.border], problem.limit, problem.most, original)
        return query, frames, tally, checksum(original[frames.candidates[0]])


@lister
def search(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    return collector.run(SetListing(problem))


@lean_kernel
def _search(
    query: Query,
    tally: Tally,
    frames: Frames,
    buffer: Buffer,
    saved_cutoff: float,
    effort: Floats,
    flag: Ints,
) -> int:
    """Go on from where `frames` stands. Of the low sets, emit those that save above the cutoff.

    Invariant: `frames.path[:depth]` is low, and its frame holds these candidates:

    - for LOW, the later ones with which it stays low;
    - for MAXIMAL, the earlier ones too, so a set is maximal if and only if its frame is empty;
    - for MINIMAL_HIGH, all later ones. One that makes the set high ends its branch and is emitted,
      and `minimal_of` then checks the other subsets.
    """
    base, depth, outcome = frames.base[0], frames.depth[0], FINISHED
    frame_limit = math.inf if query.wanted == MINIMAL_HIGH else query.threshold
    while depth >= base:
        if should_stop(flag) or is_full(buffer, query.max_size):
            outcome = PAUSED
            break
        if frames.end[depth] < 0:  # This frame is new.
            sort_frame(frames, depth)
            if query.wanted == MAXIMAL:
                frames.end[depth] = _end_of_maximal(query, frames, depth)
            elif saved_cutoff == -math.inf:  # Every set is wanted.
                frames.end[depth] = frames.width[depth]
            else:
                frames.end[depth] = _count_tail(query, tally, frames, depth, saved_cutoff)

        # Take the next branch, or backtrack.
        chosen, size = frames.cursor[depth], depth + 1
        if chosen >= frames.end[depth]:
            depth -= 1
            continue
        if size == len(frames.path):
            outcome = TOO_DEEP
            break
        if effort[0] <= 0:
            outcome = OUT_OF_EFFORT
            break
        effort[0] -= BRANCH_EFFORT
        frames.cursor[depth] += 1
        extend(frames, depth, chosen)
        entropy = frames.entropy[size]
        saved = frames.independent[size] - entropy
        is_high = query.wanted == MINIMAL_HIGH and entropy > query.threshold

        # Find what can join the new set.
        start = 0 if query.wanted == MAXIMAL else chosen + 1
        has_candidates = False
        if not is_high and size < query.max_size and start < frames.width[depth]:
            open_frame(frames, depth, chosen, start, frame_limit, effort)
            has_candidates = frames.width[size] > 0

        # Record it, and descend.
        if not (query.wanted == MAXIMAL and has_candidates):
            tally.visited[size] += 1
            if is_high or saved > saved_cutoff:
                emit(buffer, frames.path, size, query.original, entropy, saved)
        if not is_high:
            _note_if_largest(tally, frames, depth, chosen, 1)
        if has_candidates:
            depth = size
    frames.depth[0] = depth
    return outcome


@inlined
def _count_tail(query: Query, tally: Tally, frames: Frames, depth: int, saved_cutoff: float) -> int:
    """Count, without a visit, the longest tail of a frame that allows it. Returns its start.

    For the set X and any choice C of the tail's candidates,

        H(X + C) <= H(X) + the sum of C's gains, as entropy is submodular, and
        saved(X + C) <= saved(X) + the sum of C's own entropies.

    The first must be within the threshold, and the second within the cutoff. C has at most `room`
    members and gains fall along the frame, so the tail's first `room` gains are the worst case.
    """
    gains, width, room = frames.gains[depth], frames.width[depth], query.max_size - depth
    slack = query.threshold - frames.entropy[depth]
    most_saved = frames.independent[depth] - frames.entropy[depth]
    start = width
    while start > 0:
        joining = start - 1
        displaced = gains[joining + room] if joining + room < width else 0.0
        slack -= gains[joining] - displaced
        most_saved += frames.own_entropy[frames.candidates[depth, joining]]
        if slack < 0 or most_saved > saved_cutoff:
            break
        start = joining
    tally.tails[depth, width - start] += 1
    _note_if_largest(tally, frames, depth, start, min(room, width - start))
    return start  # type: ignore[no-any-return]


@inlined
def _end_of_maximal(query: Query, frames: Frames, depth: int) -> int:
    """The position from which on no branch of a frame holds a maximal set.

    A branch holds none if an earlier candidate could join each of its sets. That takes room for one
    more attribute, and a gain that is 0 or fits within the threshold beside all the branch's gains.
    """
    gains, first, width = frames.gains[depth], frames.first[depth], frames.width[depth]
    least_inherited = math.inf
    for position in range(first):
        least_inherited = min(least_inherited, gains[position])
    slack = query.threshold - frames.entropy[depth]
    end = width
    while end > first:
        branch = end - 1
        longest = depth + width - branch
        slack -= gains[branch]
        least_earlier = least_inherited
        if branch > first:  # From `first` on gains fall, so the nearest is the least.
            least_earlier = min(least_earlier, gains[branch - 1])
        if longest >= query.max_size or least_earlier > max(slack, 0.0):
            break
        end = branch
    return end  # type: ignore[no-any-return]


@inlined
def _note_if_largest(tally: Tally, frames: Frames, depth: int, start: int, added: int) -> None:
    """Consider a frame's set with `added` of its candidates, from position `start` on."""
    if depth + added > tally.largest_size[0]:
        tally.largest_size[0] = depth + added
        for position in range(depth):
            tally.largest[position] = frames.path[position]
        for position in range(added):
            tally.largest[depth + position] = frames.candidates[depth, start + position]
