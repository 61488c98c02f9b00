"""Iterated HINT: keep some concepts of a hierarchy, and rebuild the rest with random choices."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gapless.core.arrays import Numbered
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.heuristics.hierarchy.hint import Hint
from gapless.heuristics.hierarchy.partitions import Partition, Settings
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Hierarchy, Node
from gapless.problems.hierarchy.problem import Decomposition

# Pairs are the quickest to rank, and the walk needs many rebuilds.
_SETTINGS = (Settings(2, "colors"), Settings(2, "cells"))
# A step takes the best split with this chance, else the next best with this chance, and so on.
_CHANCE_OF_THE_BEST = 0.7
# The rebuilds in a row that may bring no gain.
_PATIENCE = 60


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
        examples = problem.examples
        if current and not problem.fixed:
            examples = _partly_decomposed(problem, current, random)
        settings = _SETTINGS[random.integers(len(_SETTINGS))]
        found = None
        # A table may come out too large to hold.
        with suppress(InputError):
            found = _RandomHint(problem, settings, budget, random).hierarchy(examples)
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


def _partly_decomposed(
    problem: Decomposition, hierarchy: Hierarchy, random: np.random.Generator
) -> Examples:
    """The examples after some of the hierarchy's splits: none that makes two of them conflict."""
    values, examples = hierarchy.evaluate(problem.codes(hierarchy)), problem.examples
    chance = random.uniform(0.5, 1)
    for concept in hierarchy.concepts[:-1]:
        if all(source in examples.inputs for source in concept.inputs) and random.random() < chance:
            inputs = {
                key: each for key, each in examples.inputs.items() if key not in concept.inputs
            }
            inputs[concept] = Numbered(values[concept], concept.cardinality)
            if (split := replace(examples, inputs=inputs)).consistent:
                examples = split
    return examples.on(examples.inputs)
