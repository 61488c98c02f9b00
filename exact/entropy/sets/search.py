"""Lists the low sets, or one side of their border, depth first.

The search tree is that of Eclat. A node is a low set with a frame of candidates, the attributes
that may join it. The branch at a position adds that candidate, and below it only later ones, so
each set is met once. Two rules cut the last branches off a frame: `_count_tail` and
`_end_of_maximal`. They are derived in docs/entropy.md, under "Sets".
"""

import math
from collections import Counter
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import inlined, lean_kernel, should_stop
from gapless.core.data import Ints
from gapless.exact.entropy.buffer import Buffer, emit, is_full
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.counting.bitsets import Columns, pack_columns
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.sets.frames import Frames, extend, new_frames, open_frame, sort_frame
from gapless.exact.entropy.sets.minimal_high import minimal_of
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration

LOW, MAXIMAL, MINIMAL_HIGH = range(3)
_WANTED = {None: LOW, "maximal": MAXIMAL, "minimal-high": MINIMAL_HIGH}
FINISHED, PAUSED, TOO_DEEP = range(3)
# Below this many attributes, workers share out pairs, as single attributes would split unevenly.
_FEW_ATTRIBUTES = 200


class Query(NamedTuple):
    """Which sets are wanted, and each attribute's index in the problem."""

    wanted: int
    threshold: float
    max_size: int
    original: Ints


class Share(NamedTuple):
    """Every worker visits the sets of up to `size` attributes, and they own them in turn."""

    worker: int
    workers: int
    size: int
    turn: Ints


class Tally(NamedTuple):
    """What one worker has found."""

    # The sets that were visited, by size.
    visited: Ints
    # tails[d, t] counts the sets of size d to which any choice of t candidates may be added.
    tails: Ints
    largest: Ints
    largest_size: Ints


def search_sets(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    tallies: list[Tally] = []
    if problem.border != "minimal-high":
        collector.counters.append(lambda: _counts(list(tallies), problem.most))
    columns = pack_columns(relevant(problem).data)
    finished = collector.share(partial(_work, collector, columns, tallies))
    return "exhaustive search" if finished else None


search = lister(search_sets)


def _work(collector: Collector, columns: Columns, tallies: list[Tally], worker: int) -> bool:
    """Run one worker's share, emptying its buffer at each pause. Says whether it finished."""
    problem, budget, workers = collector.problem, collector.budget, collector.workers
    data, original = relevant(problem)
    query = Query(_WANTED[problem.border], problem.limit, problem.most, original)
    shared_size = 2 if len(data) < _FEW_ATTRIBUTES and problem.most > 2 else 1
    share = Share(worker, workers, shared_size if workers > 1 else 0, np.zeros(1, dtype=np.int64))
    frames = new_frames(data, columns, problem.most)
    tally = Tally(
        visited=np.zeros(len(frames.path), dtype=np.int64),
        tails=np.zeros((len(frames.path), len(data) + 1), dtype=np.int64),
        largest=np.zeros(len(data), dtype=np.int64),
        largest_size=np.zeros(1, dtype=np.int64),
    )
    tallies.append(tally)
    outlet, outcome = collector.outlet(problem.most), PAUSED
    wants_high = query.wanted == MINIMAL_HIGH
    while outcome == PAUSED and not budget.stopped:
        cutoff = math.inf if wants_high else collector.saved_cutoff(worker)
        outcome = _search(query, share, tally, frames, outlet.buffer, cutoff, budget.flag)
        collector.note_low(Pattern(tuple(tally.largest[: tally.largest_size[0]].tolist())), worker)
        if wants_high:
            collector.add(minimal_of(outlet.drain(), problem, frames.partition, budget), worker)
        else:
            collector.show(outlet.drain(), worker)
    if outcome == TOO_DEEP:
        budget.stop("memory")
    # A stop makes `minimal_of` drop the sets that it has not checked.
    return outcome == FINISHED and not (wants_high and budget.stopped)


@lean_kernel
def _search(
    query: Query,
    share: Share,
    tally: Tally,
    frames: Frames,
    buffer: Buffer,
    saved_cutoff: float,
    flag: Ints,
) -> int:
    """Go on from where `frames` stands. Of the low sets, emit those that save above the cutoff.

    Invariant: `frames.path[:depth]` is low, and its frame holds these candidates:

    - for LOW, the later ones with which it stays low;
    - for MAXIMAL, the earlier ones too, so a set is maximal if and only if its frame is empty;
    - for MINIMAL_HIGH, all later ones. One that makes the set high ends its branch and is emitted,
      and `minimal_of` then checks the other subsets.
    """
    depth, outcome = frames.depth[0], FINISHED
    frame_limit = math.inf if query.wanted == MINIMAL_HIGH else query.threshold
    while depth >= 0:
        if should_stop(flag) or is_full(buffer, query.max_size):
            outcome = PAUSED
            break
        if frames.end[depth] < 0:  # This frame is new.
            sort_frame(frames, depth)
            if query.wanted == MAXIMAL:
                frames.end[depth] = _end_of_maximal(query, frames, depth)
            elif depth < share.size:  # Every worker comes here, and would count the same tail.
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
        frames.cursor[depth] += 1
        owned = size > share.size or _takes_turn(share)
        if size == share.size and not owned:
            continue
        extend(frames, depth, chosen)
        entropy = frames.entropy[size]
        saved = frames.independent[size] - entropy
        is_high = query.wanted == MINIMAL_HIGH and entropy > query.threshold

        # Find what can join the new set.
        start = 0 if query.wanted == MAXIMAL else chosen + 1
        has_candidates = False
        if not is_high and size < query.max_size and start < frames.width[depth]:
            open_frame(frames, depth, chosen, start, frame_limit)
            has_candidates = frames.width[size] > 0

        # Record it, and descend.
        if owned and not (query.wanted == MAXIMAL and has_candidates):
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
def _takes_turn(share: Share) -> bool:
    """Whether the next shared set is this worker's. Ask once for each."""
    share.turn[0] += 1
    return share.turn[0] % share.workers == share.worker  # type: ignore[no-any-return]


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


def _counts(tallies: list[Tally], max_size: int) -> Counter[int]:
    """The sets by size, in Python's integers, as a tail can stand for more than 2^63.

    A tail of t candidates stands for C(t, k) sets with k more attributes. Constant attributes leave
    thousands of lengths t with equal counts, so the sum is taken by parts:

        sum over t of tails[t] C(t, k) = sum over n of (tails[n - 1] - tails[n]) C(n, k + 1).
    """
    if not tallies:
        return Counter()
    visited = np.sum([tally.visited for tally in tallies], axis=0)
    counts = Counter(dict(enumerate(visited.tolist())))
    sizes = np.flatnonzero(visited).max(initial=0) + 1
    tails = reduce(np.add, (tally.tails[:sizes] for tally in tallies))
    drops = -np.diff(tails, prepend=0, append=0)
    for size, n in np.argwhere(drops).tolist():
        term = int(drops[size, n]) * n
        for k in range(1, min(n - 1, max_size - size) + 1):
            term = term * (n - k) // (k + 1)  # The drop times C(n, k + 1).
            counts[size + k] += term
    return counts
