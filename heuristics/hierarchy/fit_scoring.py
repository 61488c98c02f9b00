"""Fits and scores soft hierarchies on one set of examples, and counts the work."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gapless.heuristics.hierarchy.fit_lanes import LANES, lane_array
from gapless.heuristics.hierarchy.fit_messages import Workspace
from gapless.heuristics.hierarchy.fit_order import monotone_saving
from gapless.heuristics.hierarchy.fit_tables import (
    GRAFT_STEPS,
    PRIOR_WEIGHT,
    fit_tables,
    try_grafts,
)
from gapless.heuristics.hierarchy.fit_tree import Fork, Layout, Leaf, Node, lay_out
from gapless.problems.budget import Budget
from gapless.problems.data import Codes, Floats, Ints

# The most values that the concepts of a tree may have together, beside those for the classes.
CONCEPT_ROWS = 160
SOFTNESS_COST = 0.7

# Work is counted in nominal seconds: for a call, a table entry's step, and that step on a block.
_CALL_WORK, _ENTRY_WORK, _BLOCK_WORK = 2e-4, 3e-8, 7e-9
_LEAST_STARTING_NOISE = 0.01


class Sample(NamedTuple):
    """Distinct examples. `codes` has a line for each attribute, which has `sizes` values."""

    codes: Codes
    sizes: Sequence[int]
    labels: Codes
    classes: int
    weights: Floats

    def subset(self, chosen: Ints) -> "Sample":
        return self._replace(
            codes=self.codes[:, chosen], labels=self.labels[chosen], weights=self.weights[chosen]
        )


class Model(NamedTuple):
    """A tree, and what its score rests on.

    `class_order` lists the classes from low to high if tables are taken to be monotone, and is
    empty if not. `noise` is the share of labels that are drawn at random.
    """

    tree: Fork
    class_order: tuple[int, ...] = ()
    softness_cost: float = SOFTNESS_COST
    noise: float = 0.1
    score: float = -math.inf


class Fitter:
    def __init__(self, sample: Sample, budget: Budget) -> None:
        self.classes = sample.classes
        self.budget = budget
        self.work = 0.0
        self.leaves = [
            Leaf(attribute, np.bincount(codes, sample.weights, size) / sample.weights.sum())
            for attribute, (codes, size) in enumerate(zip(sample.codes, sample.sizes, strict=True))
        ]
        self._rows = list(accumulate(sample.sizes, initial=0))
        self._space = _workspace(sample, self._rows)

    def fit(self, model: Model, needed: float = -math.inf) -> Model | None:
        """The model with fitted tables and a score, or None if it falls short of `needed`."""
        layout = lay_out([model.tree], self._rows)
        if layout.free_row > self._space.inside.shape[1]:
            return None
        cost = self._structure_cost(layout, monotone=bool(model.class_order))
        score, noise, steps = fit_tables(
            np.array(layout.plan),
            layout.tables,
            max(model.noise, _LEAST_STARTING_NOISE),
            model.softness_cost,
            np.array(model.class_order, dtype=np.int64),
            needed + cost,
            self._space,
            self.budget.flag,
        )
        self._count(steps * len(layout.tables))
        if score - cost < needed:
            return None
        tree = model.tree.with_tables(layout.tables)
        return Model(tree, model.class_order, model.softness_cost, noise, score - cost)

    def refit(self, model: Model) -> Model:
        """Fit a model whose tree is known to have room."""
        fitted = self.fit(model)
        assert fitted is not None
        return fitted

    def error_rate(self, model: Model) -> float:
        """The share of the examples whose label gets less than an even chance."""
        self.refit(model)
        weights = self._space.weights
        return float(weights[self._space.likelihoods < 0.5].sum() / weights.sum())

    def grafts(self, model: Model, branch: Node) -> tuple[Floats, list[Fork]]:
        """For each node of the tree, a concept that joins it with the branch, and its promise."""
        layout = lay_out([model.tree, branch], self._rows)
        nodes = [node for _, node in model.tree.nodes]
        if layout.free_row + max(node.size for node in nodes) > self._space.inside.shape[1]:
            return np.empty(0), []
        starts = list(accumulate((node.size**2 * branch.size for node in nodes), initial=0))
        lines = [
            (row, node.size, layout.rows[-1], branch.size, layout.free_row, node.size, start)
            for node, row, start in zip(nodes, layout.rows, starts, strict=False)
        ]
        tables = np.empty(starts[-1], np.float32)
        scores = try_grafts(
            np.array(layout.plan),
            layout.tables,
            model.noise,
            np.array(lines),
            tables,
            model.softness_cost,
            self._space,
        )
        self._count(GRAFT_STEPS * len(tables) + len(layout.tables))
        return scores, [
            Fork(node, branch, tables[start:end].reshape(node.size, branch.size, node.size))
            for node, start, end in zip(nodes, starts, starts[1:], strict=False)
        ]

    def _structure_cost(self, layout: Layout, monotone: bool) -> float:
        """The nats that name the attributes in use and, for monotone tables, order their values."""
        available = len(self.leaves)
        cost = math.log(math.comb(available, min(len(layout.plan) + 1, available // 2)))
        if monotone:
            for left, left_size, right, right_size, _, size, _ in layout.plan:
                orders = math.lgamma(left_size + 1) if left < self._rows[-1] else 0.0
                orders += math.lgamma(right_size + 1) if right < self._rows[-1] else 0.0
                cost += PRIOR_WEIGHT * (orders - monotone_saving(left_size, right_size, size))
        return cost

    def _count(self, entry_steps: int) -> None:
        self.work += _CALL_WORK + entry_steps * (
            _ENTRY_WORK + _BLOCK_WORK * len(self._space.inside)
        )


def _workspace(sample: Sample, first_rows: Sequence[int]) -> Workspace:
    examples, rows = len(sample.labels), first_rows[-1] + CONCEPT_ROWS + 3 * sample.classes
    inside, labels = lane_array(examples, rows), lane_array(examples, sample.classes)
    weights = lane_array(examples, 1)
    block, lane = np.divmod(np.arange(examples), LANES)
    for first_row, codes in zip(first_rows, sample.codes, strict=False):
        inside[block, first_row + codes, lane] = 1
    labels[block, sample.labels, lane] = 1
    weights[block, 0, lane] = sample.weights
    outside, likelihoods = lane_array(examples, rows), lane_array(examples, 1)
    return Workspace(inside, outside, labels, weights, likelihoods, first_rows[-1])
