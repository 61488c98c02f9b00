"""One run of the annealing: its schedule, its examples, and its trees as hierarchies."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from gapless.core.data import Codes, Ints
from gapless.heuristics.hierarchy.annealing import MOST_VALUES
from gapless.heuristics.hierarchy.annealing.chain import Chain, Terms, advance
from gapless.heuristics.hierarchy.annealing.moves import MOST_TOUCHED, Scratch
from gapless.heuristics.hierarchy.annealing.recoloring import new_matrix
from gapless.heuristics.hierarchy.annealing.trees import (
    LEFT,
    NONE,
    PARENT,
    ROWS,
    SIZE,
    Sets,
    Tree,
)
from gapless.heuristics.hierarchy.bits import BITS, WORDS, empty_sets
from gapless.heuristics.hierarchy.draft import finish
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Concept, Hierarchy, Node
from gapless.problems.hierarchy.problem import Decomposition

# About the nanoseconds of a step of the chain, and of Python's part in a stretch of them.
_STEP_COST, _STRETCH_COST = 3, 300_000
# Those of one node's value in one example, outside the kernels.
_VALUE_COST = 4
# Between stretches of so many steps, the schedule goes on and wrong examples are taken in.
_STRETCH = 1_000_000
# Prices and temperatures are in cells. Each run draws its own from these ranges, as the price at
# which a tree takes shape depends on the data. The first is for one block of examples.
_FIRST_PRICES, _FIRST_PRICES_FROM_A_TREE, _LAST_PRICES = (0.4, 1.2), (1.5, 8.0), (8.0, 60.0)
_FIRST_TEMPERATURES, _LAST_TEMPERATURES = (3.0, 5.0), (1.2, 2.0)
# A narrow run first holds for this share of its effort, at a price that lets a tree keep its size.
_HELD_SHARE, _HELD_PRICES = 0.6, (1.3, 2.2)
# Meanwhile an attribute earns about the cells that join it to the tree, and concepts stay narrow.
_REBATES, _WIDEST = (6.0, 20.0), (4, 5, 5, 6, 7)
# A tree so many times the cutoff has begun to learn its errors by heart, and the run is given up.
_OVERGROWN = 1.3
# A run on many examples works on one of these numbers of blocks.
_BLOCKS = (2, 2, 2, 4, 4, 8)
# A tree with fewer errors is nearly right. Then up to so many wrong examples are taken in.
_FEW_ERRORS = 16
# The blocks have room for at least so many to count twice.
_FEWEST_SPARE_PLACES = 8
# A move passes over all the tables, so trees with more would hardly change.
_MOST_CONCEPTS = 64


def annealed(
    problem: Decomposition,
    start: Hierarchy | None,
    effort: float,
    cutoff: Callable[[], int],
    random: np.random.Generator,
    narrow: bool = False,
) -> Iterator[tuple[Hierarchy | None, float]]:
    """After each stretch, a hierarchy without errors that beats the cutoff if any, and the effort.

    The run begins with `start` if that fits in the kernels' tables, and else with two attributes.
    A `narrow` one is for few examples, on which others drop attributes or learn them by heart.
    """
    examples = problem.examples
    tree = _tree_of(start.root, examples) if start else None
    first_prices = _HELD_PRICES if narrow else _FIRST_PRICES_FROM_A_TREE if tree else _FIRST_PRICES
    tree = tree or _random_stump(examples, random)
    sample = _Sample(examples, len(tree.links), random)
    ranges = [[first_prices, _FIRST_TEMPERATURES], [_LAST_PRICES, _LAST_TEMPERATURES]]
    first, last = np.exp(random.uniform(*np.moveaxis(np.log(ranges), 2, 0)))
    first[0] /= math.sqrt(min(len(examples) / BITS, len(sample.sets.values)))
    order, touched = np.zeros(len(tree.links), np.int64), np.zeros(MOST_TOUCHED, np.int64)
    scratch = Scratch(order, touched, random.integers(2**63, size=1, dtype=np.uint64))
    trial = Tree(tree.links.copy(), tree.tables.copy(), tree.attributes)
    chain, spent = Chain(tree, trial, sample.sets, new_matrix(), scratch), 0.0
    terms, held = Terms(*first), 0.0
    if narrow:
        terms = terms._replace(rebate=random.uniform(*_REBATES), widest=int(random.choice(_WIDEST)))
        held = _HELD_SHARE * effort
    while spent < effort:
        if spent >= held:
            terms = Terms(*first * (last / first) ** ((spent - held) / (effort - held)))
        cells, errors, steps = advance(chain, terms, cutoff(), _STRETCH)
        found, cost = None, _STEP_COST * steps + _STRETCH_COST
        if errors < _FEW_ERRORS:
            classes = _values(tree, tree.links[-1, LEFT], examples)
            cost += _VALUE_COST * len(examples) * int((tree.links[:, PARENT] != NONE).sum())
            if len(wrong := np.flatnonzero(classes != examples.labels.codes)):
                sample.take_in(wrong)
            elif cells < cutoff():
                found = finish(problem, _concept(tree, tree.links[-1, LEFT]))
        spent += cost
        yield found, cost
        if cells > _OVERGROWN * cutoff():
            return


class _Sample:
    """The examples that the chain sees. Those that it gets wrong take the places of others.

    If there is room for all, they take only the spare places, and so count more than once.
    """

    def __init__(self, examples: Examples, nodes: int, random: np.random.Generator) -> None:
        self._columns, self._random = [*examples.inputs.values(), examples.labels], random
        labels, needed = (
            examples.labels.codes,
            math.ceil((len(examples) + _FEWEST_SPARE_PLACES) / BITS),
        )
        blocks = min(int(random.choice(_BLOCKS)), needed)
        self._lasting = len(labels) if blocks == needed else 0
        # A rare class says more with each of its examples.
        chances = np.bincount(labels)[labels] ** -0.5
        size = min(blocks * BITS, len(labels))
        self._chosen = np.full(blocks * BITS, NONE)
        self._chosen[:size] = random.choice(len(labels), size, False, chances / chances.sum())
        self.sets = Sets(*empty_sets(2 * blocks * nodes * ROWS).reshape(2, blocks, -1, WORDS))
        self._write()

    def take_in(self, wrong: Ints) -> None:
        wrong = self._random.permutation(wrong)[:_FEW_ERRORS]
        self._chosen[self._random.integers(self._lasting, len(self._chosen), len(wrong))] = wrong
        self._write()

    def _write(self) -> None:
        values, suited = (each.reshape(len(each), -1, ROWS, WORDS) for each in self.sets)
        codes = np.array([column.codes[self._chosen] for column in self._columns], np.int8)
        codes[:, self._chosen == NONE] = NONE
        most = max(column.size for column in self._columns)
        has_value = codes[:, np.newaxis] == np.arange(most, dtype=np.int8)[:, np.newaxis]
        bits = np.packbits(has_value, axis=2).view(np.uint64).reshape(len(codes), most, -1, WORDS)
        values[:, : len(codes) - 1, :most] = bits[:-1].transpose(2, 0, 1, 3)
        suited[:, -1, :most] = bits[-1].swapaxes(0, 1)


def _random_stump(examples: Examples, random: np.random.Generator) -> Tree:
    pair = random.choice(len(examples.inputs), 2, replace=False).tolist()
    table = np.zeros([examples.inputs[attribute].size for attribute in pair], np.int32)
    tree = _tree_of(Concept(tuple(pair), examples.labels.size, table), examples)
    assert tree is not None
    return tree


def _tree_of(root: Concept, examples: Examples) -> Tree | None:
    """None if it has too many concepts, or a table that is too large."""
    attributes = len(examples.inputs)
    top = attributes + min(attributes - 1, _MOST_CONCEPTS)
    links = np.full((top + 1, SIZE + 1), NONE)
    links[:, SIZE] = examples.labels.size
    links[:attributes, SIZE] = [values.size for values in examples.inputs.values()]
    tree = Tree(links, np.zeros((top, MOST_VALUES**2), np.uint8), attributes)
    free = list(range(attributes, top))

    def entered(node: Node) -> int:
        if isinstance(node, int):
            return node
        left, *others = map(entered, node.inputs)
        for place, right in enumerate(others, 1):
            if NONE in (left, right) or not free:
                return NONE
            size = links[left, SIZE] * links[right, SIZE]
            table, size = (
                (node.table, node.cardinality) if place == len(others) else (np.arange(size), size)
            )
            if size > MOST_VALUES:
                return NONE
            links[join := free.pop()] = left, right, NONE, size
            links[[left, right], PARENT], left = join, join
            tree.tables[join, : table.size] = table.ravel()
        return left

    if len(root.inputs) < 2 or (entry := entered(root)) == NONE:
        return None
    links[top, LEFT], links[entry, PARENT] = entry, top
    return tree


def _values(tree: Tree, node: int, examples: Examples) -> Codes:
    left, right, _, _ = tree.links[node].tolist()
    if left == NONE:
        return examples.inputs[node].codes
    cells = _values(tree, left, examples) * int(tree.links[right, SIZE]) + _values(
        tree, right, examples
    )
    values: Codes = tree.tables[node].astype(np.int32).take(cells)
    return values


def _concept(tree: Tree, node: int) -> Concept:
    """The inputs of a concept that has no cells take its place."""
    sources = tree.links[node, :PARENT].tolist()
    shape = tree.links[sources, SIZE]
    table = tree.tables[node, : shape.prod()].astype(np.int32).reshape(shape)
    inputs: list[Node] = []
    for source in sources:
        if source < tree.attributes:
            inputs.append(source)
            continue
        concept = _concept(tree, source)
        if concept.cardinality < tree.links[tree.links[source, :PARENT], SIZE].prod():
            inputs.append(concept)
        else:
            table = table.take(concept.table, axis=len(inputs))
            inputs += concept.inputs
    return Concept(tuple(inputs), int(tree.links[node, SIZE]), table)
