"""Iterated HINT: keep some concepts of a hierarchy, and rebuild the rest with random choices."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from gapless.heuristics.hierarchy.draft import Draft, Node
from gapless.heuristics.hierarchy.hint import Hint
from gapless.heuristics.hierarchy.partitions import Partition, Settings
from gapless.problems.arrays import Numbered
from gapless.problems.budget import Budget
from gapless.problems.errors import InputError
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

_SETTINGS = (Settings(2, "colors"), Settings(2, "cells"))
_CHANCE_OF_THE_BEST = 0.7
_PATIENCE = 60


def rebuilt(
    problem: Decomposition, start: Hierarchy | None, budget: Budget, random: np.random.Generator
) -> Iterator[Hierarchy | None]:
    """A walk through hierarchies that ends when it stalls. `start` may misclassify examples."""
    current, idle = start, 0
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
        yield found


class _RandomHint(Hint):
    def __init__(
        self,
        problem: Decomposition,
        settings: Settings,
        budget: Budget,
        random: np.random.Generator,
    ) -> None:
        super().__init__(problem, settings, budget)
        self.random = random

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
    kept: dict[int, Node] = {index: index for index in examples.inputs}
    chance = random.uniform(0.5, 1)
    for node, concept in enumerate(hierarchy.concepts[:-1], len(kept)):
        if all(source in kept for source in concept.inputs) and random.random() < chance:
            sources = tuple(kept[source] for source in concept.inputs)
            draft = Draft(sources, concept.cardinality, concept.table)
            inputs = {key: codes for key, codes in examples.inputs.items() if key not in sources}
            inputs[draft] = Numbered(values[node], concept.cardinality)
            if (split := replace(examples, inputs=inputs)).consistent:
                examples, kept[node] = split, draft
    return examples.on(examples.inputs)
