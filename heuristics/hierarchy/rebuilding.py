"""Iterated HINT: keep some concepts of a hierarchy, and rebuild the rest with random choices."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from gapless.heuristics.hierarchy.draft import Draft, Node
from gapless.heuristics.hierarchy.hint import Hint
from gapless.heuristics.hierarchy.partitions import Partition, Settings
from gapless.problems.budget import Budget
from gapless.problems.coloring.matrix import Numbered
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

_SETTINGS = (Settings(2, "colors"), Settings(2, "cells"))
_CHANCE_OF_THE_BEST = 0.7
_PATIENCE = 100


def rebuilt(
    problem: Decomposition, start: Hierarchy | None, budget: Budget
) -> Iterator[Hierarchy | None]:
    """An endless walk through hierarchies, which starts anew when it has stalled."""
    random = np.random.default_rng(budget.seed)
    current, improved = start, 0
    for step in count():
        settings = _SETTINGS[random.integers(len(_SETTINGS))]
        if step - improved > _PATIENCE or problem.fixed:
            current = None
        examples = _partly_decomposed(problem, current, random) if current else problem.examples
        found = _RandomHint(problem, settings, budget, random).hierarchy(examples)
        if found and (current is None or found.cells < current.cells):
            improved = step
        if found and (current is None or found.cells <= current.cells):
            current = found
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
    """The examples after some of the hierarchy's splits. A concept needs those below it."""
    values = hierarchy.evaluate(problem.codes(hierarchy))
    inputs = dict(problem.examples.inputs)
    kept: dict[int, Node] = {index: index for index in inputs}
    chance = random.uniform(0.5, 1)
    for node, concept in enumerate(hierarchy.concepts[:-1], len(kept)):
        if all(source in kept for source in concept.inputs) and random.random() < chance:
            sources = tuple(kept[source] for source in concept.inputs)
            kept[node] = Draft(sources, concept.cardinality, concept.table)
            inputs = {key: codes for key, codes in inputs.items() if key not in sources}
            inputs[kept[node]] = Numbered(values[node], concept.cardinality)
    return Examples.distinct(inputs, problem.examples.labels, problem.examples.counts)
