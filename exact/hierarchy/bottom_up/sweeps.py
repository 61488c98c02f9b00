"""The tasks. A sweep lists the subtrees within a threshold of cells, one size after another."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gapless.core.data import Ints
from gapless.exact.hierarchy.bottom_up.allowances import NEVER, allowances, allowances_cost
from gapless.exact.hierarchy.bottom_up.backtracking import REFUTED, Stack, decide, new_stack
from gapless.exact.hierarchy.bottom_up.colors import needed_colors
from gapless.exact.hierarchy.bottom_up.pairs import blocks_of, pairs_of
from gapless.exact.hierarchy.bottom_up.subtrees import (
    LEAF,
    Limits,
    Subtrees,
    blank,
    combined,
    united,
)
from gapless.exact.hierarchy.bottom_up.whole_trees import WholeTree, solve_whole, whole_tree
from gapless.exact.hierarchy.leaves import Attributes, Leaves
from gapless.exact.hierarchy.projection import Projection
from gapless.exact.hierarchy.shapes import SUBSETS_EFFORT
from gapless.search.tasks import MILLISECOND, Expansion, Method, Race, Task

# A width is at most half the threshold, and has to fit in a token.
MOST_CELLS = 2 * LEAF - 1
# A threshold that no tree can meet rises by up to so many cells at once.
_LOOKAHEAD = 8
# A subtree that is undecided after about 0.7 s stays on the list, and burdens all built on it.
MOST_STEPS = 50_000_000
# About the nanoseconds of finding a subset's pairs, and those that each block of them adds.
_PAIRS_COST, _BLOCK_COST = 30_000, 20_000
# Those of the quickest candidates.
_CANDIDATE_COST = 10_000
# About those of a step of `needed_colors`, and of all its steps for one example.
_COLOR_STEP_COST, _EXAMPLE_COST = 10, 25
# A stage that is likely to take longer is shared out.
_LONGEST_UNSHARED = 40 * MILLISECOND
# The candidates of one size are shared out in this many tasks, unless those would be too small.
_MOST_BATCHES, SMALLEST_BATCH = 64, 16


class Sweep(NamedTuple):
    """The trees over `used` with `cells` or more.

    `subtrees` holds all that have tables, no needless concept, and no more cells than are `listed`.
    """

    used: Attributes
    cells: int
    subtrees: Subtrees
    listed: Limits


class Colors(NamedTuple):
    """Subsets of the leaves, whose least widths a sweep is waiting for."""

    used: Attributes
    subsets: Ints


class Batch(NamedTuple):
    """Candidates to refute. Which of them survive becomes a fact."""

    used: Attributes
    number: int
    candidates: Subtrees


class Level(NamedTuple):
    """A sweep that is waiting for the batches of its `candidates`, which have `size` leaves."""

    sweep: Sweep
    allowed: Limits
    size: int
    candidates: Subtrees

    @property
    def used(self) -> Attributes:
        return self.sweep.used


class Stage(NamedTuple):
    """Parts whose facts the sequel reads. They replace those of the stage before, so that stage's
    sequel must be a finished task by then."""

    used: Attributes
    parts: Sequence[Colors | Batch]
    sequel: Sweep | Level
    cells: int


def first_sweep(projection: Projection, leaves: Leaves, cells: int) -> Task:
    """Its subtrees are the attributes, and their mergers with the cheapest idle inputs."""
    used, found = projection.used, []
    for leaf, attribute in enumerate(used):
        size = leaves.size(attribute)
        found.append((leaf, (size, 0, 0), [LEAF + leaf]))
        for merger in leaves.mergers(used, [attribute]) or () if size > 2 else ():
            for width in range(projection.least_values([attribute]), size):
                tokens = [LEAF + leaf, LEAF + len(used), width]
                found.append((leaf, (width, merger.cells, size), tokens))
    subtrees = blank(len(found), len(used))
    for line, (leaf, numbers, tokens) in enumerate(found):
        subtrees.subsets[line] = 1 << leaf
        subtrees.widths[line], subtrees.cells[line], subtrees.combinations[line] = numbers
        subtrees.tokens[line, : len(tokens)] = tokens
    return Task(Sweep(used, cells, subtrees, np.zeros((2 ** len(used), 0), np.int16)), cells)


def expand(
    node: Sweep | Stage | Colors | Batch | Level | WholeTree, projection: Projection, leaves: Leaves
) -> Expansion:
    match node:
        case Sweep():
            return [_begin(node, projection)]
        case Stage():
            return _work_off(node, projection)
        case Colors():
            return _color(node, projection)
        case Batch():
            return _refute(node, projection, new_stack())
        case Level():
            return _go_on(node, projection, leaves)
    return solve_whole(node, projection, leaves)


def _begin(node: Sweep, projection: Projection) -> Task:
    """A subset's least width counts as 2 until a tree in reach could use it."""
    if node.cells > MOST_CELLS:
        return Task(node, stuck=True)
    turn, count = projection.turn, len(node.used)
    colors = turn.known.get(("colors", node.used), np.zeros(2**count, np.uint8)).copy()
    colors[1 << np.arange(count)] = colors[-1] = 2
    horizon = min(node.cells + _LOOKAHEAD, MOST_CELLS)
    threshold, allowed = allowances(_fewest(node, colors, horizon), node.cells, horizon)
    turn.spend(allowances_cost(count))
    node = node._replace(cells=threshold)
    if allowed is None or not turn.wants(threshold):
        return Task(node, threshold)
    if len(wanted := np.flatnonzero((colors == 0) & (allowed >= 0).any(axis=1))):
        # Small subsets go first, as their bounds put many large ones out of reach.
        cost, sizes = _EXAMPLE_COST * len(projection.examples), np.bitwise_count(wanted)
        largest = np.sort(sizes)[: 1 + 2 * allowances_cost(count) // cost][-1]
        wanted = wanted[sizes <= largest]
        parts = np.array_split(wanted, min(1 + len(wanted) * cost // SUBSETS_EFFORT, len(wanted)))
        colorings = [Colors(node.used, part) for part in parts]
        return Task(Stage(node.used, colorings, node, threshold), threshold)
    widths = max(np.flatnonzero((allowed >= 0).any(axis=0))[-1] + 1, node.listed.shape[1])
    sweep = node._replace(listed=_resized(node.listed, widths))
    return _next_level(sweep, _resized(allowed, widths), 1)


def _fewest(node: Sweep, colors: Ints, horizon: int) -> Limits:
    """Lower bounds by subset and width. A subtree is on the list, or larger than those listed."""
    widths, subtrees = horizon // 2 + 1, node.subtrees
    fewest = _resized(node.listed, widths) + np.int16(1)
    fewest[1 << np.arange(len(node.used))] = NEVER
    narrow = subtrees.taken((subtrees.widths < widths) & (subtrees.cells < NEVER))
    np.minimum.at(fewest, (narrow.subsets, narrow.widths), narrow.cells.astype(np.int16))
    fewest[np.arange(widths) < colors[:, np.newaxis]] = NEVER
    return fewest


def _resized(limits: Limits, widths: int) -> Limits:
    resized = np.full((len(limits), widths), -1, np.int16)
    resized[:, : limits.shape[1]] = limits[:, :widths]
    return resized


def _color(node: Colors, projection: Projection) -> Iterator[float]:
    examples, turn = projection.examples, projection.turn
    codes = np.array([examples.inputs[attribute].codes for attribute in node.used])
    colors = np.zeros(2 ** len(node.used), np.uint8)
    colors[node.subsets], steps = needed_colors(codes, examples.labels.codes, node.subsets)
    turn.learn(("colors", node.used), colors)
    yield _COLOR_STEP_COST * steps


def _next_level(sweep: Sweep, allowed: Limits, done: int) -> Task:
    """The next size that has candidates, or else the next sweep."""
    subsets = np.flatnonzero((allowed > sweep.listed).any(axis=1))
    for size in range(done + 1, len(sweep.used) + 1):
        chosen = subsets[np.bitwise_count(subsets) == size]
        if (candidates := combined(sweep.subtrees, chosen, sweep.listed, allowed)) is None:
            return Task("too many subtrees", sweep.cells, stuck=True)
        if batches := _batches(candidates):
            tasks = [Batch(sweep.used, n, candidates.taken(each)) for n, each in enumerate(batches)]
            level = Level(sweep, allowed, size, candidates)
            return Task(Stage(sweep.used, tasks, level, sweep.cells), sweep.cells)
    listed = np.maximum(sweep.listed, allowed)
    return Task(sweep._replace(cells=sweep.cells + 1, listed=listed), sweep.cells + 1)


def _work_off(stage: Stage, projection: Projection) -> Expansion:
    """Most stages take less than a message to a worker, so the first parts show if it is long."""
    _, parts, sequel, cells = stage
    left, spent, stack = list(parts), 0.0, new_stack()
    most = min(projection.turn.effort, _LONGEST_UNSHARED)
    while left and spent * len(parts) <= most * (len(parts) - len(left)):
        node = left.pop(0)
        for cost in (
            _color(node, projection)
            if isinstance(node, Colors)
            else _refute(node, projection, stack)
        ):
            spent += cost
            yield cost
    then = Task(sequel, cells)
    yield Race([Method([Task(node, cells) for node in left])], [then], cells) if left else then


def _batches(candidates: Subtrees) -> list[slice]:
    count = len(candidates.cells)
    length = max(SMALLEST_BATCH, -(-count // _MOST_BATCHES))
    return [slice(start, start + length) for start in range(0, count, length)]


def _refute(node: Batch, projection: Projection, stack: Stack) -> Iterator[float]:
    turn, (subsets, *_, tokens) = projection.turn, node.candidates
    pairs, survives = pairs_of(projection), np.zeros(len(subsets), np.bool_)
    for start, end in pairwise(
        [*np.flatnonzero(np.diff(subsets, prepend=0)).tolist(), len(subsets)]
    ):
        subset = int(subsets[start])
        blocks, is_root = blocks_of(pairs, subset), subset.bit_count() == len(node.used)
        yield _PAIRS_COST + _BLOCK_COST * len(blocks)
        lines = tokens[start:end]
        verdicts = yield from decide(lines, blocks, pairs.first_rows, is_root, MOST_STEPS, stack)
        survives[start:end] = verdicts != REFUTED
    turn.learn(("survivors", node.used, node.number), survives)


def _go_on(node: Level, projection: Projection, leaves: Leaves) -> Expansion:
    sweep, known = node.sweep, projection.turn.known
    numbers = range(len(_batches(node.candidates)))
    survives = np.concatenate([known["survivors", sweep.used, number] for number in numbers])
    survivors = node.candidates.taken(survives)
    if node.size < len(sweep.used):
        sweep = sweep._replace(subtrees=united(sweep.subtrees, survivors))
    else:
        for tokens in survivors.tokens:
            yield from whole_tree(tokens, sweep.used, leaves)
    if _CANDIDATE_COST * len(survives) < allowances_cost(len(sweep.used)):
        yield _next_level(sweep, node.allowed, node.size)
        return
    # What has been refuted leaves fewer cells to the larger subtrees, so they are allowed anew.
    is_done = np.bitwise_count(np.arange(len(node.allowed)))[:, np.newaxis] <= node.size
    listed = np.where(is_done, np.maximum(sweep.listed, node.allowed), sweep.listed)
    yield Task(sweep._replace(listed=listed), sweep.cells)
