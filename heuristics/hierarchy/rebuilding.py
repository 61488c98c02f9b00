"""Iterated HINT: keep some concepts of a hierarchy, and rebuild the rest with random choices."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from gapless.core.arrays import Numbered
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.heuristics.hierarchy.draft import tabulate
from gapless.heuristics.hierarchy.hint import Hint
from gapless.heuristics.hierarchy.partitions import Partition, Settings
from gapless.heuristics.hierarchy.regrouping import (
    Group,
    corrected,
    groups_below,
    informative_groups,
)
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Hierarchy, Node, attributes_of
from gapless.problems.hierarchy.problem import Decomposition

# Pairs are the quickest to rank, and the walk needs many rebuilds.
_SETTINGS = (Settings(2, "colors"), Settings(2, "cells"))
# A step takes the best split with this chance, else the next best with this chance, and so on.
_CHANCE_OF_THE_BEST = 0.7
# The rebuilds in a row that may bring no gain.
_PATIENCE = 60
# The chance that a step regroups a hierarchy's subtrees, if it makes errors and if it makes none.
_CHANCE_TO_MEND, _CHANCE_TO_REGROUP = 0.5, 0.15
# That of seeking new groups, which takes as long as ten steps. It needs many examples, and pays
# only while the hierarchy has few of them for each of its cells.
_CHANCE_OF_NEW_GROUPS, _FEWEST_EXAMPLES, _FEW_EXAMPLES_A_CELL = 0.15, 1000, 15
# A new group has up to so many values more than there are classes, until it is colored anew.
_SPARE_VALUES = 3
# The examples that each cell of a group then has on average are drawn from this range.
_EXAMPLES_A_CELL = (5, 80)


def rebuilt(
    problem: Decomposition,
    start: Hierarchy | None,
    budget: Budget,
    random: np.random.Generator,
    idle: int = 0,
) -> Iterator[tuple[Hierarchy | None, int]]:
    """A walk through hierarchies that ends when it stalls. `start` may misclassify examples.

    It yields where it is, and its `idle` steps since the last gain. It can go on from those.
    """
    current = start
    cells = start.cells if start and not problem.errors(start) else math.inf
    while idle < _PATIENCE:
        run = _RandomHint(problem, _SETTINGS[random.integers(len(_SETTINGS))], budget, random)
        found = None
        # A table may come out too large to hold.
        with suppress(InputError):
            found = run.hierarchy(_beginning(run, current, cells))
        idle = 0 if found and found.cells < cells else idle + 1
        if found and found.cells <= cells:
            current, cells = found, found.cells
        yield current, idle


@dataclass
class _RandomHint(Hint):
    random: np.random.Generator

    def choose(self, ranked: Iterator[Partition]) -> Partition | None:
        first = list(islice(ranked, self.random.geometric(_CHANCE_OF_THE_BEST)))
        return first[-1] if first else None

    def relevance(self, examples: Examples, key: Node) -> float:
        return self.random.random() + (not isinstance(key, int))


def _beginning(run: _RandomHint, current: Hierarchy | None, cells: float) -> Examples:
    """The examples that a step starts from. `cells` is infinite if `current` makes errors."""
    problem, examples, random = run.problem, run.problem.examples, run.random
    if problem.fixed:
        return examples
    most_cells = len(examples) / np.exp(random.uniform(*np.log(_EXAMPLES_A_CELL)))
    guesses = {}
    is_poor = _FEWEST_EXAMPLES <= len(examples) < cells * _FEW_EXAMPLES_A_CELL
    if is_poor and random.random() < _CHANCE_OF_NEW_GROUPS:
        size = examples.labels.size + int(random.integers(1, _SPARE_VALUES + 1))
        for group in informative_groups(examples, most_cells):
            codes, columns = examples.numbered(group)
            guesses[group] = Numbered(random.integers(size, size=columns)[codes], size)
    elif not current:
        return examples
    elif random.random() < (_CHANCE_TO_MEND if cells == math.inf else _CHANCE_TO_REGROUP):
        outputs = current.evaluate(problem.codes(current))
        for concept in groups_below(current.root, examples, most_cells):
            group = tuple(sorted(attributes_of(concept)))
            guesses[group] = Numbered(outputs[concept], concept.cardinality)
    else:
        return _partly_decomposed(problem, current, random)
    return _regrouped(run, corrected(examples, guesses))


def _partly_decomposed(
    problem: Decomposition, hierarchy: Hierarchy, random: np.random.Generator
) -> Examples:
    """The examples after some of the hierarchy's splits: none that makes two of them conflict."""
    values, examples = hierarchy.evaluate(problem.codes(hierarchy)), problem.examples
    chance = random.uniform(0.5, 1)
    for concept in hierarchy.concepts[:-1]:
        if all(source in examples.inputs for source in concept.inputs) and random.random() < chance:
            output = Numbered(values[concept], concept.cardinality)
            if (split := _swapped(examples, concept.inputs, {concept: output})).consistent:
                examples = split
    return examples.on(examples.inputs)


def _regrouped(run: _RandomHint, values: dict[Group, Numbered]) -> Examples:
    """The examples after each group whose values cause no conflict has been decomposed anew.

    Beside the others' values a group's partition matrix is dense, so that HINT colors it well.
    """
    problem, examples = run.problem, run.problem.examples
    groups = sorted(values, key=lambda _: run.random.random())
    for group in groups:
        if (split := _swapped(examples, group, {group: values[group]})).consistent:
            examples = split
    for group in (group for group in groups if group in examples.inputs):
        own = {attribute: problem.examples.inputs[attribute] for attribute in group}
        beside = _swapped(examples, [group], own)
        beside = beside.on(beside.inputs)
        colors = run.selector(noisy=False).split(beside, group).concept
        table = Examples.distinct({key: beside.inputs[key] for key in group}, colors)
        flat = tabulate(table, group, table.labels)
        output = Numbered(flat.table[tuple(each.codes for each in own.values())], colors.size)
        examples = _swapped(examples, [group], {run.decomposed(table, noisy=False) or flat: output})
    return examples.on(examples.inputs)


def _swapped(examples: Examples, keys: Collection[Any], new: Mapping[Any, Numbered]) -> Examples:
    """Other inputs in the place of some. Examples that become equal are not joined."""
    kept = {key: values for key, values in examples.inputs.items() if key not in keys}
    return replace(examples, inputs={**kept, **new})
