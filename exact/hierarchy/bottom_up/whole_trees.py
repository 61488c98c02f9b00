"""Finds the tables of a subtree over all the leaves, which has survived its sweep."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gapless.exact.hierarchy.bottom_up.backtracking import (
    REFUTED,
    UNDECIDED,
    Stack,
    decide,
    new_stack,
)
from gapless.exact.hierarchy.bottom_up.pairs import blocks_of, pairs_of, with_rivals
from gapless.exact.hierarchy.bottom_up.subtrees import LEAF, SIDE_BY_SIDE, Tokens
from gapless.exact.hierarchy.leaves import Attributes, Leaves
from gapless.exact.hierarchy.nodes import Cardinalities
from gapless.exact.hierarchy.projection import Projection
from gapless.exact.hierarchy.skeletons import Skeleton, joined
from gapless.exact.hierarchy.subset_dp import Shape
from gapless.exact.hierarchy.tables import Tables, clashes_under, drafted, pass_cost
from gapless.heuristics.hierarchy.draft import finish
from gapless.search.tasks import Expansion, Task

# After so many rounds, or one of so many steps, SAT takes over.
_MOST_ROUNDS, MOST_STEPS = 20, 20_000_000
_ALL_FROZEN = -1


class WholeTree(NamedTuple):
    """The one tree that `tokens` spell, with the mergers of the attributes `merged`."""

    used: Attributes
    merged: Attributes
    tokens: Tokens


def whole_tree(tokens: Tokens, used: Attributes, leaves: Leaves) -> Iterator[Task]:
    """There is none if its mergers lack idle attributes. They may cost more than a sweep counts."""
    constant = LEAF + len(used)
    merging = sorted(one - LEAF for one, after in pairwise(tokens.tolist()) if after == constant)
    node = WholeTree(used, tuple(used[leaf] for leaf in merging), tokens)
    if leaves.mergers(used, node.merged) is not None:
        yield Task(node, _spelled(node, leaves)[0].cells)


def solve_whole(node: WholeTree, projection: Projection, leaves: Leaves) -> Expansion:
    """Each round adds examples that the last one's tables got wrong."""
    examples, everything = projection.examples, 2 ** len(node.used) - 1
    (tree, shape), pairs = _spelled(node, leaves), pairs_of(projection)
    blocks = blocks_of(pairs, everything)
    for _ in range(_MOST_ROUNDS):
        stack = new_stack(len(blocks))
        lines = node.tokens[np.newaxis].copy()
        (verdict,) = yield from decide(lines, blocks, pairs.first_rows, True, MOST_STEPS, stack)
        yield 4 * pass_cost(examples)
        if verdict == REFUTED:
            return
        if verdict == UNDECIDED:
            break
        tables = _tables(tree, node.tokens, stack)
        if not len(clashes := clashes_under(tree.inputs, tables, examples)):
            projection.turn.offer(finish(projection.problem, drafted(tree, tables, examples)))
            return
        wrong = with_rivals(pairs, examples, node.used, np.unique(clashes))
        blocks = np.concatenate([blocks_of(wrong, everything)[:1], blocks])
    values = tuple(concept.cardinality for concept in tree.concepts())
    yield Task(Cardinalities(node.used, node.merged, shape, values, _ALL_FROZEN))


def _tables(tree: Skeleton, tokens: Tokens, stack: Stack) -> Tables:
    starts = stack.nodes["cell"][np.flatnonzero((tokens > SIDE_BY_SIDE) & (tokens < LEAF))]
    tables = {}
    for concept, start in zip(tree.concepts(), starts, strict=True):
        cells = stack.chosen[start : start + concept.combinations].astype(np.int32)
        tables[concept] = cells.reshape([source.cardinality for source in concept.inputs])
    return tables


def _spelled(node: WholeTree, leaves: Leaves) -> tuple[Skeleton, Shape]:
    bare = leaves.all(node.used, node.merged, lambda _: 2)
    # Each entry has some inputs side by side: their trees, their leaves and their shapes.
    stack: list[tuple[list[Skeleton], int, Shape]] = []
    for token in filter(None, node.tokens.tolist()):
        if token >= LEAF:
            leaf = token - LEAF
            stack.append((bare[leaf : leaf + 1], 1 << leaf, (1 << leaf,)))
            continue
        (others, rest, later), (inputs, first, shape) = stack.pop(), stack.pop()
        both = first | rest
        if not others:
            stack.append(([inputs[0]._replace(cardinality=token)], first, shape))
        elif token == SIDE_BY_SIDE:
            stack.append((inputs + others, both, shape + later))
        else:
            stack.append(([joined(inputs + others, token)], both, (both, *shape, *later)))
    (root,), _, shape = stack.pop()
    return root, shape[1:]
