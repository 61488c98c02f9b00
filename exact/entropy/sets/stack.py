"""A task of a search over sets: a prefix, and the branches that are left of some frames above it.

It holds its candidates, as they depend on the cutoff under which their frame was opened.
"""

from typing import NamedTuple

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.entropy.counting.bitsets import counting_effort, entropy_with, split_cells
from gapless.exact.entropy.sets.frames import Frames
from gapless.exact.entropy.tasks import cut


class Stack(NamedTuple):
    """The `Frames` from `base` up to `len(path)`. Every worker has the root's candidates."""

    base: int
    path: Ints
    entropy: Floats
    independent: Floats
    width: Ints
    first: Ints
    cursor: Ints
    end: Ints
    candidates: Ints
    gains: Floats
    costs: Floats


def handed_back(frames: Frames, pieces: int) -> list[Stack]:
    """All that a kernel has left, in depth-first order."""
    levels = range(frames.base[0], frames.depth[0] + 1)
    deep, cuts = cut(levels, lambda level: int(frames.end[level] - frames.cursor[level]), pieces)
    stacks = [_copied(frames, deep[0], deep[-1])] if deep else []
    for level, start, stop in cuts:
        stack = _copied(frames, level, level)
        stack.cursor[0], stack.end[0] = frames.cursor[level] + start, frames.cursor[level] + stop
        stacks.append(stack)
    return stacks


def _copied(frames: Frames, base: int, depth: int) -> Stack:
    levels, past_root = slice(base, depth + 1), slice(max(base, 1), depth + 1)
    widest = frames.width[past_root.start]  # Frames only narrow on the way up.
    return Stack(
        base,
        frames.path[:depth].copy(),
        frames.entropy[levels].copy(),
        frames.independent[levels].copy(),
        frames.width[levels].copy(),
        frames.first[levels].copy(),
        frames.cursor[levels].copy(),
        frames.end[levels].copy(),
        frames.candidates[past_root, :widest].copy(),
        frames.gains[past_root, :widest].copy(),
        frames.costs[levels, : frames.width[base]].copy(),
    )


def restore(frames: Frames, stack: Stack | None) -> float:
    """Stand where the stack does, or with None at the start. It returns its effort."""
    if stack is None:
        frames.base[0] = frames.depth[0] = frames.cursor[0] = 0
        frames.end[0] = -1
        return 0.0
    base, depth, widest = stack.base, len(stack.path), stack.candidates.shape[1]
    levels, past_root = slice(base, depth + 1), slice(max(base, 1), depth + 1)
    frames.base[0], frames.depth[0], frames.path[:depth] = base, depth, stack.path
    frames.entropy[levels], frames.independent[levels] = stack.entropy, stack.independent
    frames.width[levels], frames.first[levels] = stack.width, stack.first
    frames.cursor[levels], frames.end[levels] = stack.cursor, stack.end
    frames.candidates[past_root, :widest] = stack.candidates
    frames.gains[past_root, :widest] = stack.gains
    frames.costs[levels, : stack.costs.shape[1]] = stack.costs
    return _restore_bitsets(frames) if depth else 0.0


@lean_kernel
def _restore_bitsets(frames: Frames) -> float:
    """Each level counts from the one before, for all attributes that may still join the set."""
    bitsets, terms, total = frames.bitsets, frames.partition.terms, frames.partition.total
    base, effort = frames.base[0], 0.0
    for level in range(1, frames.depth[0] + 1):
        if split_cells(bitsets, level - 1, frames.path[level - 1]):
            frame = max(level, base)
            for position in range(level, frame):
                entropy_with(bitsets, level, frames.path[position], terms, total)
            for position in range(frames.width[frame]):
                entropy_with(bitsets, level, frames.candidates[frame, position], terms, total)
            effort += (frame - level + frames.width[frame]) * counting_effort(bitsets, level)
    return effort
