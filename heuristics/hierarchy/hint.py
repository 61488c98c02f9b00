"""HINT (Zupan, Bohanec, Demsar and Bratko): split tables greedily, from the attributes upward."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gapless.core.arrays import Numbered, combine
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.problem import Json
from gapless.heuristics.hierarchy.draft import MAX_CELLS, finish, is_attribute, tabulate
from gapless.heuristics.hierarchy.partitions import Partition, Selector, Settings, is_narrow
from gapless.heuristics.hierarchy.row_hashes import redundant
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.fixed import fixed_attributes
from gapless.problems.hierarchy.model import Concept, Hierarchy, Node, attributes_of
from gapless.problems.hierarchy.problem import Decomposition

# What can be done in the moment that a stopped run has left.
_MOST_CELLS_AFTER_A_STOP = MAX_CELLS // 20
_MOST_VALUES_AFTER_A_STOP = 200_000
_SECONDS_AFTER_A_STOP = 0.3
_ROUGH_CELLS = 1000


def hint(
    problem: Decomposition, budget: Budget, settings: Settings | None = None
) -> Hierarchy | None:
    """A stop may find the table too large to write down. Then a quicker method stands in: after
    the stop if the input is small, and otherwise from before the run."""
    settings = settings or Settings()
    run, pairs = Hint(problem, settings, budget), Settings(2, m=settings.m)
    if len(problem.examples) * problem.size <= _MOST_VALUES_AFTER_A_STOP:
        if found := run.hierarchy(problem.examples):
            return found
        hurried = Hint(problem, pairs, Budget(_SECONDS_AFTER_A_STOP))
        return hurried.hierarchy(problem.examples) or run.rough()
    rough, paired, examples = run.rough(), None, run.prepared(problem.examples)
    if settings != pairs and examples.combinations > _MOST_CELLS_AFTER_A_STOP:
        with suppress(InputError):
            paired = Hint(problem, pairs, budget).finished(examples)
    found = None if budget.stopped and (paired or rough) else run.finished(examples)
    return (paired or found or rough) if budget.stopped else found


@dataclass
class Hint:
    """Subclasses may override `choose` and `relevance`, which are its two greedy choices."""

    problem: Decomposition
    settings: Settings
    budget: Budget

    def hierarchy(self, examples: Examples) -> Hierarchy | None:
        return self.finished(self.prepared(examples))

    def finished(self, prepared: Examples) -> Hierarchy | None:
        root = self.decomposed(prepared, self.problem.noisy)
        if root is None:
            return None
        hierarchy = finish(self.problem, root, hurried=bool(self.budget.stopped))
        return replace(hierarchy, learned={"m": self.settings.m})

    def rough(self) -> Hierarchy | None:
        """Where errors are allowed: a small table of the most informative inputs of a sample."""
        if not self.problem.noisy:
            return None
        examples = self.problem.examples
        stride = len(examples) * self.problem.size // _MOST_VALUES_AFTER_A_STOP + 1
        sample = examples.subset(np.arange(0, len(examples), stride))
        kept = sorted(fixed_attributes(self.problem.fixed))
        for key in sorted(sample.inputs, key=lambda key: -self.relevance(sample, key)):
            if key not in kept and sample.cells([*kept, key]) <= _ROUGH_CELLS:
                kept.append(key)
        return Hint(self.problem, self.settings, Budget(max_polls=0)).hierarchy(sample.on(kept))

    def first_splits(self, count: int) -> list[Json]:
        """The best partitions of the prepared table, including those that save no cells."""
        problem, examples = self.problem, self.prepared(self.problem.examples)

        def name(node: Node) -> str:
            if isinstance(node, int):
                return problem.attributes[node].name
            return node.name or name(node.inputs[0])

        return [
            {"bound": list(map(name, partition.bound))}
            | ({"shared": list(map(name, partition.shared))} if problem.overlap else {})
            | ({"expected_gain": partition.gain} if problem.noisy else {})
            | {"colors": partition.concept.size, "cells": partition.cells}
            | {"cells_saved": examples.combinations - partition.cells}
            for partition in islice(self.selector(problem.noisy).ranked(examples, math.inf), count)
        ]

    def selector(self, noisy: bool) -> Selector:
        return Selector(self.settings, self.budget, self.problem.overlap, noisy)

    def choose(self, ranked: Iterator[Partition]) -> Partition | None:
        return next(ranked, None)

    def relevance(self, examples: Examples, key: Node) -> float:
        """The mutual information of an input and the class, apart from a constant."""
        values = examples.inputs[key]
        joint = combine([values, examples.labels], len(examples))
        counts = [np.bincount(side.codes, examples.counts) for side in (joint, values)]
        with_class, alone = (each @ np.log(each, where=each > 0, out=each * 0) for each in counts)
        return round(float((with_class - alone) / examples.counts.sum()), 9)

    def prepared(self, examples: Examples) -> Examples:
        """The table without its redundant attributes, and with the concepts that the user fixed."""
        examples = self._reduced(examples, self.problem.noisy)
        drafts: dict[str, Concept] = {}
        for name, inputs in self.problem.fixed.items():
            bound = tuple(each if isinstance(each, int) else drafts[each] for each in inputs)
            codes, colors = self.selector(self.problem.noisy).split(examples, bound).concept
            concept = Numbered(codes, max(colors, 2))
            drafts[name] = tabulate(examples, bound, concept, name)
            examples = examples.replaced(bound, {drafts[name]: concept})
        return examples

    def decomposed(self, examples: Examples, noisy: bool) -> Concept | None:
        selector = self.selector(noisy)
        while partition := self.choose(selector.ranked(examples, examples.combinations)):
            examples = self._applied(examples, partition)
            if noisy:
                examples = self._reduced(examples, noisy)
        if self.budget.stopped and examples.combinations > _MOST_CELLS_AFTER_A_STOP:
            return None
        if noisy:
            examples = _likeliest(examples, self.settings.m)
        return tabulate(examples, list(examples.inputs), examples.labels)

    def _applied(self, examples: Examples, partition: Partition) -> Examples:
        """The table G. The table H is decomposed in its turn."""
        bound, concept = partition.bound, partition.concept
        table = Examples.distinct({key: examples.inputs[key] for key in bound}, concept)
        draft = self.decomposed(table, noisy=False) or tabulate(table, bound, table.labels)
        return examples.replaced(set(bound) - set(partition.shared), {draft: concept})

    def _reduced(self, examples: Examples, noisy: bool) -> Examples:
        """Drop redundant inputs, the least informative first. With noise, also merge values."""
        if self.budget.stopped:
            return examples
        protected = fixed_attributes(self.problem.fixed)
        free = [key for key in examples.inputs if protected.isdisjoint(attributes_of(key))]
        free.sort(key=lambda key: self.relevance(examples, key))
        if not noisy:
            gone = set(redundant(examples, (key for key in free if not self.budget.expired())))
            return examples.replaced(gone, {}) if gone else examples
        for key in free:
            if not self.budget.expired() and is_narrow(examples, (key,)):
                examples = self._with_values_merged(examples, key)
        return examples

    def _with_values_merged(self, examples: Examples, key: Node) -> Examples:
        merged = self.selector(noisy=True).split(examples, (key,)).concept
        if merged.size == 1:
            return examples.replaced([key], {})
        if merged.size == examples.numbered([key]).size:
            return examples
        if is_attribute(key):
            # An attribute counts with all its values.
            merged = Numbered(merged.codes, examples.inputs[key].size)
        return examples.replaced([key], {tabulate(examples, [key], merged): merged})


def _likeliest(examples: Examples, m: float) -> Examples:
    """For each combination of inputs, only the class with the highest m-estimate."""
    shares = np.bincount(examples.labels.codes, examples.counts) / examples.counts.sum()
    support = examples.counts + max(m, 1e-9) * shares[examples.labels.codes]
    cell = examples.numbered(examples.inputs).codes
    order = np.lexsort((-support, cell))
    return examples.subset(order[np.diff(cell[order], prepend=-1) > 0])
